//! `gpreg predict`: forecasts for a table of inputs, a block at a time.

use gp_core::nalgebra::DMatrix;
use gp_core::{Marginals, Observed, Queries as Inputs};

use super::queries::{Queries, note_outside};
use crate::error::{Error, Result};
use crate::model::{Fitted, Model, TOO_FAR};
use crate::options::Common;
use crate::table::{Block, TableWriter};

/// The columns that carry a law that is not normal, for `score`.
pub const LAW_COLUMNS: [&str; 3] = ["warped_mean", "warped_sd", "warp"];

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    queries: Queries,
    /// The probability between `lower` and `upper`
    #[arg(long, value_name = "P", default_value_t = 0.95, value_parser = probability)]
    level: f64,
    /// Leave the noise out: describe the function, not a new observation
    #[arg(long)]
    latent: bool,
    /// Add `quantile_P` for each of these probabilities
    #[arg(long, value_name = "P,Q", value_delimiter = ',', value_parser = probability)]
    quantiles: Vec<f64>,
    /// Add `above_T`, the probability of a value above each of these
    #[arg(long, value_name = "T,U", value_delimiter = ',', allow_hyphen_values = true, value_parser = finite)]
    above: Vec<f64>,
    /// Add `mean_NAME` and `sd_NAME` for each term of the kernel's sum, and for the baseline
    #[arg(long)]
    components: bool,
    /// Add `d_mean_d_NAME` and `d_sd_d_NAME` for each input
    #[arg(long)]
    gradient: bool,
}

fn finite(text: &str) -> Result<f64, &'static str> {
    text.trim()
        .parse()
        .ok()
        .filter(|value: &f64| value.is_finite())
        .ok_or("it must be a finite number")
}

fn probability(text: &str) -> Result<f64, &'static str> {
    finite(text)
        .ok()
        .filter(|&level| level > 0.0 && level < 1.0)
        .ok_or("it must lie between 0 and 1, such as 0.9")
}

pub fn run(args: &Args, common: &Common) -> Result<()> {
    let (model, table, output) = args.queries.open(common)?;
    let (predictor, columns) = (model.predictor(), &model.columns);
    if args.components || args.gradient {
        model.exact(
            if args.gradient { "--gradient" } else { "--components" },
            "leave it out, or fit with --method exact",
        )?;
    }
    if let Some(name) = columns.noise.as_ref().filter(|_| !args.latent) {
        let advice = "a new observation needs its own noise variance there; or pass --latent";
        table.header().column(name).map_err(|error| Error::Input(format!("{error}; {advice}")))?;
    }
    // With no rows there are still the columns' names.
    let nothing = forecast(
        &model,
        args,
        (&DMatrix::zeros(0, columns.inputs.len())).into(),
        columns.noise.as_ref().map(|_| Vec::new()),
    )?;
    let names: Vec<&str> = nothing.iter().map(|(name, _)| name.as_str()).collect();
    let warp = Some(predictor.warp())
        .filter(|warp| !warp.is_identity())
        .map(|warp| (LAW_COLUMNS[2], warp.to_string()));
    let mut writer = TableWriter::with_text(output, table.header(), &names, warp, &LAW_COLUMNS)?;
    let (mut rows, mut outside) = (0, 0);
    table.for_each_block(|block: &Block| {
        let (x, variances) = (columns.read_inputs(block)?, columns.read_variances(block)?);
        let noise = if args.latent { None } else { columns.read_noise(block)? };
        let added = forecast(&model, args, Inputs::uncertain(&x, variances.as_ref()), noise)
            .map_err(|error| match error {
                gp_core::Error::TooFar { row } => Error::Input(format!(
                    "{}, line {}: {TOO_FAR}",
                    block.header().file(),
                    block.line(row)
                )),
                other => other.into(),
            })?;
        (rows, outside) = (rows + x.nrows(), outside + predictor.count_outside(&x)?);
        writer.write(block, &added.iter().map(|(_, values)| values.as_slice()).collect::<Vec<_>>())
    })?;
    note_outside(&model, outside, rows);
    writer.finish()
}

/// New observations, with `noise` as their variances if the model's are known.
pub fn observe(model: &Model, at: Inputs<'_>, noise: Option<&[f64]>) -> gp_core::Result<Observed> {
    Ok(match noise {
        Some(variances) => model.predictor().latent(at)?.with_noise_variances(variances)?,
        None => model.predictor().observed(at)?,
    })
}

/// Each added column's name and values.
fn forecast(
    model: &Model,
    args: &Args,
    at: Inputs<'_>,
    noise: Option<Vec<f64>>,
) -> gp_core::Result<Vec<(String, Vec<f64>)>> {
    let x = at.x;
    let law: &Marginals = if args.latent {
        &*model.predictor().latent(at)?
    } else {
        &*observe(model, at, noise.as_deref())?
    };
    let (lower, upper) = law.interval(args.level)?;
    let first = [
        ("mean", law.mean().to_vec()),
        ("sd", law.std_dev().to_vec()),
        ("lower", lower),
        ("upper", upper),
    ];
    let mut columns = Vec::from(first.map(|(name, values)| (name.to_string(), values)));
    for &level in &args.quantiles {
        columns.push((format!("quantile_{level}"), law.quantiles(level)?));
    }
    columns.extend(
        args.above
            .iter()
            .map(|&threshold| (format!("above_{threshold}"), law.exceedance(threshold))),
    );
    if let (true, Fitted::Posterior(posterior)) = (args.components, &model.fitted) {
        let warped = if law.warp().is_identity() { "" } else { "warped_" };
        for part in posterior.components(x)? {
            columns.extend([
                (format!("{warped}mean_{}", part.name), part.mean),
                (format!("{warped}sd_{}", part.name), part.std_dev),
            ]);
        }
    }
    if let (true, Fitted::Posterior(posterior)) = (args.gradient, &model.fitted) {
        let slopes = match &noise {
            _ if args.latent => posterior.latent_slopes(x)?,
            Some(variances) => posterior.slopes_with_noise_variances(x, variances)?,
            None => posterior.observed_slopes(x)?,
        };
        for (what, slopes) in [("mean", &slopes.mean), ("sd", &slopes.std_dev)] {
            let each = model.columns.inputs.iter().zip(slopes.column_iter());
            let each = each.filter(|(input, _)| input.level().is_none());
            columns.extend(each.map(|(input, slope)| {
                (format!("d_{what}_d_{}", input.name), slope.iter().copied().collect())
            }));
        }
    }
    if !law.warp().is_identity() {
        columns.extend(
            LAW_COLUMNS
                .map(String::from)
                .into_iter()
                .zip([law.warped_mean().to_vec(), law.warped_std_dev().to_vec()]),
        );
    }
    Ok(columns)
}

//! `gpreg predict`: forecasts for a table of inputs, a block at a time.

use gp_core::nalgebra::DMatrix;
use gp_core::{Marginals, Posterior, Queries as Inputs};

use super::queries::{LAW_COLUMNS, Queries, explain, note_outside, start_table};
use crate::error::Result;
use crate::model::{Fitted, Model};
use crate::options::Common;

/// Columns of a result, each with its name.
type Added = Vec<(String, Vec<f64>)>;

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
    let value = text.trim().parse().ok();
    value.filter(|value: &f64| value.is_finite()).ok_or("it must be a finite number")
}

fn probability(text: &str) -> Result<f64, &'static str> {
    let level = finite(text).ok().filter(|&level| level > 0.0 && level < 1.0);
    level.ok_or("it must lie between 0 and 1, such as 0.9")
}

pub fn run(args: &Args, common: &Common) -> Result<()> {
    let (model, table, output) = args.queries.open(common)?;
    let (predictor, columns) = (model.predictor(), &model.columns);
    if args.components || args.gradient {
        let option = if args.gradient { "--gradient" } else { "--components" };
        model.exact(option, "leave it out, or fit with --method exact")?;
    }
    if let Some(name) = columns.noise.as_ref().filter(|_| !args.latent) {
        let advice = "a new observation needs its own noise variance there; or pass --latent";
        table.header().column(name).map_err(|error| error.advise(advice))?;
    }
    // A forecast of no rows has the columns' names.
    let no_rows = DMatrix::zeros(0, columns.inputs.len());
    let nothing =
        forecast(&model, args, (&no_rows).into(), columns.noise.as_ref().map(|_| &[][..]))?;
    let mut names: Vec<String> = nothing.into_iter().map(|(name, _)| name).collect();
    let warp = (!predictor.warp().is_identity()).then(|| predictor.warp().to_string());
    names.extend(warp.as_ref().map(|_| LAW_COLUMNS[2].into()));
    let mut writer = start_table(output, table.header(), names)?;
    let (mut rows, mut outside) = (0, 0);
    table.for_each_block(|block| {
        let (x, variances) = (columns.read_inputs(block)?, columns.read_variances(block)?);
        let noise = if args.latent { None } else { columns.read_noise(block)? };
        let at = Inputs::uncertain(&x, variances.as_ref());
        let added =
            forecast(&model, args, at, noise.as_deref()).map_err(|error| explain(error, block))?;
        rows += x.nrows();
        outside += predictor.count_outside(&x)?;
        let values: Vec<&[f64]> = added.iter().map(|(_, values)| values.as_slice()).collect();
        writer.write(block, &values, warp.as_deref())
    })?;
    note_outside(&model, outside, rows);
    writer.finish()
}

fn forecast(
    model: &Model,
    args: &Args,
    at: Inputs<'_>,
    noise: Option<&[f64]>,
) -> gp_core::Result<Added> {
    let law: &Marginals =
        if args.latent { &*model.predictor().latent(at)? } else { &*model.observe(at, noise)? };
    let (lower, upper) = law.interval(args.level)?;
    let mut added = vec![
        ("mean".into(), law.mean().to_vec()),
        ("sd".into(), law.std_dev().to_vec()),
        ("lower".into(), lower),
        ("upper".into(), upper),
    ];
    for &level in &args.quantiles {
        added.push((format!("quantile_{level}"), law.quantiles(level)?));
    }
    for &threshold in &args.above {
        added.push((format!("above_{threshold}"), law.exceedance(threshold)));
    }
    if let Fitted::Posterior(posterior) = &model.fitted {
        if args.components {
            added.extend(components(posterior, at.x)?);
        }
        if args.gradient {
            let slopes = match noise {
                _ if args.latent => posterior.latent_slopes(at.x)?,
                Some(variances) => posterior.slopes_with_noise_variances(at.x, variances)?,
                None => posterior.observed_slopes(at.x)?,
            };
            added.extend(by_input(model, "mean", &slopes.mean));
            added.extend(by_input(model, "sd", &slopes.std_dev));
        }
    }
    if !law.warp().is_identity() {
        added.push((LAW_COLUMNS[0].into(), law.warped_mean().to_vec()));
        added.push((LAW_COLUMNS[1].into(), law.warped_std_dev().to_vec()));
    }
    Ok(added)
}

fn components(posterior: &Posterior, x: &DMatrix<f64>) -> gp_core::Result<Added> {
    let warped = if posterior.warp().is_identity() { "" } else { "warped_" };
    let mut added = Vec::new();
    for part in posterior.components(x)? {
        added.push((format!("{warped}mean_{}", part.name), part.mean));
        added.push((format!("{warped}sd_{}", part.name), part.std_dev));
    }
    Ok(added)
}

/// The slopes of `what` along each input that is no level.
fn by_input(model: &Model, what: &str, slopes: &DMatrix<f64>) -> Added {
    let each = model.columns.inputs.iter().zip(slopes.column_iter());
    each.filter(|(input, _)| input.level().is_none())
        .map(|(input, slope)| (format!("d_{what}_d_{}", input.name), slope.as_slice().to_vec()))
        .collect()
}

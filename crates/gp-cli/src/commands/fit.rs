//! `gpreg fit`: from a table to a model.

use std::ops::ControlFlow;
use std::path::PathBuf;

use gp_core::kernels::{Param, fixed};
use gp_core::nalgebra::DMatrix;
use gp_core::{FitOptions, FitReport, Gp, Mean, Noise, Posterior, Progress};
use indicatif::{ProgressBar, ProgressStyle};

use crate::error::{Error, Result};
use crate::model::report::Report;
use crate::model::{Columns, Model, Rows};
use crate::options::Common;
use crate::output::{Output, protect_inputs};
use crate::table::{Block, Kind, Table};
use crate::text::{list, quote};

#[derive(clap::Args)]
pub struct Args {
    /// The training table; `-` for standard input
    file: PathBuf,
    /// The column to model
    #[arg(long, value_name = "COLUMN")]
    target: String,
    /// The columns to model it from; by default, all other columns of numbers or dates
    #[arg(long, value_name = "A,B,C", value_delimiter = ',')]
    inputs: Vec<String>,
    /// Sums and products of kernels, such as "rbf + rbf * periodic(period=fixed(1))". What is left out is taken from the data
    #[arg(long, value_name = "TEXT", default_value = "matern52")]
    kernel: String,
    /// What the function returns to away from the data
    #[arg(long, value_enum, default_value_t = MeanName::Constant)]
    mean: MeanName,
    /// The noise variance: a number to start from, fixed(V), column(NAME) for known ones, or varying; by default, fitted
    #[arg(long, value_name = "NOISE", allow_negative_numbers = true)]
    noise: Option<String>,
    /// Model a map of the target: log, box-cox, sinh-arcsinh or z-score, or a chain with commas between
    #[arg(long, value_name = "WARP")]
    warp: Option<String>,
    #[command(flatten)]
    search: Search,
    /// Keep every number as written
    #[arg(long, conflicts_with = "restarts")]
    no_optimize: bool,
    /// The kind of model
    #[arg(long, value_parser = ["exact"], default_value = "exact")]
    method: String,
    /// Also write a page with the tables and plots
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
}

/// How hard to search.
#[derive(clap::Args)]
pub struct Search {
    /// Starts beyond the first; by default, chosen from the problem
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(..=100_000))]
    restarts: Option<u32>,
}

#[derive(clap::ValueEnum, Clone, Copy)]
enum MeanName {
    /// Zero
    Zero,
    /// The training average, taken as known
    Average,
    /// An unknown constant
    Constant,
    /// An unknown plane
    Linear,
    /// An unknown quadratic
    Quadratic,
}

impl Search {
    pub fn options(&self, common: &Common) -> FitOptions {
        let options = FitOptions::default().seed(common.seed);
        self.restarts
            .into_iter()
            .fold(options, |options, restarts| options.restarts(restarts as usize))
    }
}

pub fn run(args: &Args, common: &Common) -> Result<()> {
    protect_inputs(&[&args.file], common.out.iter().chain(&args.report))?;
    let kernel = args.kernel.parse().map_err(|error| Error::option("--kernel", error))?;
    let warp = args
        .warp
        .as_deref()
        .unwrap_or("none")
        .parse()
        .map_err(|error| Error::option("--warp", error))?;
    let (noise, noise_column) = parse_noise(args.noise.as_deref().unwrap_or("auto"))?;
    let output = common.out.as_deref().map(Model::create).transpose()?;
    let page = args.report.as_deref().map(|path| Output::create(Some(path))).transpose()?;

    let asked: Vec<&str> =
        [args.target.as_str()].into_iter().chain(args.inputs.iter().map(String::as_str)).collect();
    let (mut block, mut notes) =
        (Table::open(&args.file, &asked, common.decimal)?.read_all()?, Vec::new());
    Columns::drop_missing(&args.target, &mut block, &mut notes)?;
    let columns = choose_columns(&block, args, noise_column, &mut notes)?;
    let Rows { x, y, noise: known, mut origins } = columns.read(&block)?;
    origins.keep_groups();
    drop(block);

    let mean = [Mean::Zero, Mean::Average, Mean::Constant, Mean::Linear, Mean::Quadratic]
        [args.mean as usize];
    let gp = Gp::new(kernel, known.map_or(noise, Noise::PerRow))?.with_mean(mean).with_warp(warp);
    let gp = gp.with_input_names(columns.names()).with_memory_limit(common.memory_limit());
    let options = args.search.options(common);
    let outcome = if args.no_optimize {
        gp.condition(&x, &y).map(|posterior| (posterior, None))
    } else {
        optimize(&gp, &x, &y, &options)
    };
    let (posterior, fit) = outcome.map_err(|error| origins.explain(error, &columns.target))?;

    let model = Model { posterior, columns, origins };
    notes.extend(output.is_none().then(|| "the model was not saved; --out FILE saves it".into()));
    let report = Report::new(&model, fit, notes);
    output.map_or(Ok(()), |output| model.save(output))?;
    page.map_or(Ok(()), |page| page.finish_with(&report.page()?.html()))?;
    report.print(common)
}

/// Fits, with a progress bar if standard error is a terminal.
pub fn optimize(
    gp: &Gp,
    x: &DMatrix<f64>,
    y: &[f64],
    options: &FitOptions,
) -> gp_core::Result<(Posterior, Option<FitReport>)> {
    let style = ProgressStyle::with_template("fitting {bar:30} {elapsed} {msg}")
        .unwrap_or_else(|_| ProgressStyle::default_bar());
    let bar = ProgressBar::new(1000).with_style(style);
    let outcome =
        gp.fit_with_progress(x, y, options, |&Progress { fraction, evaluations, best, .. }| {
            let best = best
                .map_or("on a sample of the rows".into(), |best| format!("log evidence {best:.3}"));
            bar.set_message(format!("{evaluations} evaluations, {best}"));
            bar.set_position((1000.0 * fraction) as u64);
            ControlFlow::Continue(())
        });
    bar.finish_and_clear();
    outcome.map(|(posterior, report)| (posterior, Some(report)))
}

/// The noise, or the column that holds it.
fn parse_noise(text: &str) -> Result<(Noise, Option<&str>)> {
    let within = |name: &str| {
        text.trim().strip_prefix(name)?.trim_start().strip_prefix('(')?.strip_suffix(')')
    };
    if let Some(column) = within("column") {
        return Ok((Noise::fitted(), Some(column.trim().trim_matches(['"', '\'']))));
    }
    let noise = match (text.trim(), within("varying"), text.parse::<Param>()) {
        ("varying", ..) => Noise::varying(),
        (_, Some(kernel), _) => {
            Noise::Varying(kernel.parse().map_err(|error| Error::option("--noise", error))?)
        }
        // No search can start from a variance of 0.
        (.., Ok(variance)) if variance == 0.0.into() => Noise::variance(fixed(0.0)),
        (.., Ok(variance)) => Noise::variance(variance),
        _ => {
            return Err(Error::option(
                "--noise",
                format!("{} is not a variance, fixed(V), column(NAME) or varying", quote(text)),
            ));
        }
    };
    Ok((noise, None))
}

fn choose_columns(
    block: &Block,
    args: &Args,
    noise: Option<&str>,
    notes: &mut Vec<String>,
) -> Result<Columns> {
    let (header, names) = (block.header(), block.header().names());
    let (target, noise) =
        (header.column(&args.target)?, noise.map(|name| header.column(name)).transpose()?);
    if noise == Some(target) {
        return Err(Error::option("--noise", "the target cannot be its own variance"));
    }
    let mut inputs: Vec<usize> =
        args.inputs.iter().map(|name| header.column(name)).collect::<Result<_>>()?;
    if let Some(place) = (0..inputs.len())
        .find(|&place| inputs[place] == target || inputs[..place].contains(&inputs[place]))
    {
        return Err(Error::option(
            "--inputs",
            format!("{} is the target, or is named twice", quote(&names[inputs[place]])),
        ));
    }
    if inputs.is_empty() {
        let others = (0..names.len()).filter(|&column| column != target && Some(column) != noise);
        let usable = |&column: &usize| {
            !names[column].is_empty() && matches!(block.kind(column), Kind::Number | Kind::Date)
        };
        let (kept, left): (Vec<usize>, Vec<usize>) = others.partition(usable);
        let left: Vec<&String> = left.iter().map(|&column| &names[column]).collect();
        notes.extend((!left.is_empty()).then(|| {
            format!("columns left out for having no name, numbers or dates: {}", list(&left))
        }));
        for &column in &kept {
            let advice =
                |error| Error::Input(format!("{error}; or choose the inputs with --inputs"));
            let values = block.numbers(column).map_err(advice)?;
            if kept.len() > 1
                && values.len() > 4
                && values[0] <= 1.0
                && values.windows(2).all(|pair| pair[1] == pair[0] + 1.0)
            {
                notes.push(format!(
                    "the input {} looks like a row number; --inputs can leave it out",
                    quote(&names[column])
                ));
            }
        }
        inputs = kept;
    }
    if inputs.is_empty() {
        return Err(Error::Input(format!(
            "{} has no column of numbers or dates besides the target",
            header.file()
        )));
    }
    let inputs = inputs
        .into_iter()
        .map(|column| (names[column].clone(), block.is_date(0, column)))
        .collect();
    Ok(Columns {
        target: names[target].clone(),
        inputs,
        noise: noise.map(|column| names[column].clone()),
    })
}

//! `gpreg fit`: from a table to a model.

mod columns;
mod network;
mod noise;

use std::fmt::Display;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::str::FromStr;

use gp_core::kernels::{Kernel, auto, matern52};
use gp_core::nalgebra::DMatrix;
use gp_core::{FitOptions, FitReport, Gp, Mean, Noise, Posterior, Progress, Solver};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::error::{Error, Result};
use crate::html::Page;
use crate::model::report::Report;
use crate::model::{Columns, Fitted, Model, Rows, drop_missing};
use crate::options::Common;
use crate::output::{Output, protect_inputs};
use crate::table::Table;
use network::Design;

#[derive(clap::Args)]
pub struct Args {
    /// The training table; `-` for standard input
    file: PathBuf,
    /// The column to model
    #[arg(long, value_name = "COLUMN")]
    target: String,
    /// The columns to model it from; by default, all other columns of numbers or dates. One of text is categorical
    #[arg(long, value_name = "A,B,C", value_delimiter = ',')]
    inputs: Vec<String>,
    /// Sums and products of kernels, such as "rbf + rbf * periodic(period=fixed(1))". What is left out is taken from the data; matern52 by default. A network takes one family
    #[arg(long, value_name = "TEXT")]
    kernel: Option<String>,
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
    #[arg(long, value_enum, default_value_t = MethodName::Auto)]
    method: MethodName,
    /// The neighbours of each point under --method vecchia; by default 30, or 60 for a composite kernel or more than three inputs
    #[arg(long, value_name = "M", value_parser = clap::value_parser!(u16).range(1..=Solver::MOST_NEIGHBOURS as i64))]
    neighbours: Option<u16>,
    /// Also write a page with the tables and plots
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    #[command(flatten)]
    network: network::Options,
}

#[derive(clap::ValueEnum, Clone, Copy)]
enum MethodName {
    /// Exact up to 5,000 distinct inputs or where the noise varies, and otherwise vecchia
    Auto,
    /// An exact Gaussian process
    Exact,
    /// The same model under Vecchia's approximation, for up to millions of rows
    Vecchia,
    /// One Gaussian process on inducing points, for many rows or uncertain inputs
    Vgp,
    /// A Gaussian process on another
    Deep,
    /// A Gaussian process on inputs that a random field deforms, for folded structures
    Walk,
}

/// How hard to search.
#[derive(clap::Args)]
pub struct Search {
    /// Starts beyond the first; by default, chosen from the problem
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(..=100_000))]
    restarts: Option<u32>,
}

#[derive(clap::ValueEnum, Clone, Copy, PartialEq)]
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
        match self.restarts {
            Some(restarts) => options.restarts(restarts as usize),
            None => options,
        }
    }
}

impl From<MeanName> for Mean {
    fn from(name: MeanName) -> Self {
        match name {
            MeanName::Zero => Self::Zero,
            MeanName::Average => Self::Average,
            MeanName::Constant => Self::Constant,
            MeanName::Linear => Self::Linear,
            MeanName::Quadratic => Self::Quadratic,
        }
    }
}

pub fn run(args: &Args, common: &Common) -> Result<()> {
    let inputs = [&args.file].into_iter().chain(&args.network.network);
    protect_inputs(inputs, common.out.iter().chain(&args.report))?;
    let kernel: Option<Kernel> =
        args.kernel.as_deref().map(|text| parse("--kernel", text)).transpose()?;
    let warp = parse("--warp", args.warp.as_deref().unwrap_or("none"))?;
    let (noise, noise_column) = noise::parse(args.noise.as_deref().unwrap_or("auto"))?;
    let solver = solver(args)?;
    let design =
        Design::new(args, kernel.clone(), &warp, noise_column.is_none().then_some(&noise))?;
    let output = common.out.as_deref().map(Model::create).transpose()?;
    let page = Output::if_asked(args.report.as_ref())?;

    let mut notes = Vec::new();
    let (columns, mut rows) = read(args, noise_column, common, &mut notes)?;
    let mut origins = std::mem::take(&mut rows.origins);
    origins.keep_groups(design.is_none());
    notes.extend(output.is_none().then(|| "the model was not saved; --out FILE saves it".into()));
    let explain = |error| origins.explain(error, &columns.target);

    // The model goes last of the files, so that it is replaced only if the others could be made.
    let finish = |model: &Model, report: Report<'_>, draw: &dyn Fn(&Report<'_>) -> Result<Page>| {
        page.map_or(Ok(()), |page| page.finish_with(&draw(&report)?.html()))?;
        output.map_or(Ok(()), |output| model.save(output))?;
        report.print(common)
    };
    if let Some(design) = design {
        let (network, fit) =
            design.fit(&rows, columns.names(), args, common).map_err(|error| match error {
                gp_deep::Error::Core(error) => explain(error),
                other => other.into(),
            })?;
        let model = Model { fitted: Fitted::Network(network.clone()), columns, origins };
        let report = Report::network(&model, &network, design.name(), &fit, notes)?;
        return finish(&model, report, &|report| report.network_page(&network, &rows));
    }

    let kernel = kernel.unwrap_or_else(|| matern52(auto()));
    let gp = Gp::new(kernel, rows.noise.map_or(noise, Noise::PerRow))?
        .with_mean(args.mean.into())
        .with_warp(warp)
        .with_solver(solver)
        .with_input_names(columns.names())
        .with_memory_limit(common.memory_limit());
    let outcome = match args.no_optimize {
        true => gp.condition(&rows.x, &rows.y).map(|posterior| (posterior, None)),
        false => optimize(&gp, &rows.x, &rows.y, &args.search.options(common)),
    };
    let (posterior, fit) = outcome.map_err(|error| match error {
        gp_core::Error::Memory { .. } if solver == Solver::Exact => {
            explain(error).advise("--method vecchia needs far less")
        }
        // The parameters are the only count that the options leave unchecked.
        gp_core::Error::Count { .. } => {
            explain(error).advise("write one length_scale for the inputs to share")
        }
        error => explain(error),
    })?;
    if solver == Solver::Automatic && posterior.neighbours().is_some() {
        notes.push(format!(
            "{} distinct inputs are many for an exact model, so this is Vecchia's approximation; --method exact overrides that",
            posterior.distinct_inputs()
        ));
    }
    let model = Model { fitted: Fitted::Posterior(Box::new(posterior)), columns, origins };
    let posterior = model.posterior("this report", "")?;
    let report = Report::posterior(&model, posterior, fit.as_ref(), notes);
    finish(&model, report, &|report| report.posterior_page(posterior))
}

/// The value of an option, from its text.
fn parse<T: FromStr<Err: Display>>(option: &str, text: &str) -> Result<T> {
    text.parse().map_err(|error| Error::option(option, error))
}

/// Chooses the columns of the training table, and reads its rows.
fn read(
    args: &Args,
    noise_column: Option<&str>,
    common: &Common,
    notes: &mut Vec<String>,
) -> Result<(Columns, Rows)> {
    let asked: Vec<_> =
        [&args.target].into_iter().chain(&args.inputs).map(String::as_str).collect();
    let mut block =
        Table::open(&args.file, &asked, common.spelling)?.read_within(common.memory_limit())?;
    drop_missing(&args.target, &mut block, notes)?;
    let columns = columns::choose(&block, args, noise_column, notes)?;
    columns.read(&block).map(|rows| (columns, rows))
}

/// How to solve the model, unless it is a network.
fn solver(args: &Args) -> Result<Solver> {
    match (args.method, args.neighbours.map(usize::from)) {
        (MethodName::Vecchia, neighbours) => Ok(Solver::Vecchia { neighbours }),
        (_, Some(_)) => Err(Error::option("--neighbours", "it is for --method vecchia")),
        (MethodName::Exact, None) => Ok(Solver::Exact),
        (_, None) => Ok(Solver::Automatic),
    }
}

/// A progress bar, if standard error is a terminal. It goes when it is dropped.
struct Bar(ProgressBar);

impl Bar {
    fn new() -> Self {
        let style = ProgressStyle::with_template("fitting {bar:30} {elapsed} {msg}")
            .unwrap_or_else(|_| ProgressStyle::default_bar());
        Self(ProgressBar::new(1000).with_style(style).with_finish(ProgressFinish::AndClear))
    }

    fn show(&self, fraction: f64, message: String) -> ControlFlow<()> {
        self.0.set_message(message);
        self.0.set_position((1000.0 * fraction) as u64);
        ControlFlow::Continue(())
    }
}

/// Fits an exact or a Vecchia model, with a progress bar.
pub fn optimize(
    gp: &Gp,
    x: &DMatrix<f64>,
    y: &[f64],
    options: &FitOptions,
) -> gp_core::Result<(Posterior, Option<FitReport>)> {
    let bar = Bar::new();
    let outcome =
        gp.fit_with_progress(x, y, options, |&Progress { fraction, evaluations, best, .. }| {
            let best = best
                .map_or("on a sample of the rows".into(), |best| format!("log evidence {best:.3}"));
            bar.show(fraction, format!("{evaluations} evaluations, {best}"))
        });
    outcome.map(|(posterior, report)| (posterior, Some(report)))
}

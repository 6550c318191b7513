//! `gpreg check`: scores a model on rows that it did not see.

mod report;
mod trial;

use std::path::PathBuf;

use super::fit::Search;
use super::reporting::Outputs;
use crate::error::Result;
use crate::model::Model;
use crate::options::Common;
use report::Report;
use trial::Trial;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("scheme"))]
pub struct Args {
    /// The model, from `gpreg fit`. By default each row is forecast from all the others
    model: PathBuf,
    /// Deal the rows into this many random folds, and forecast each from the others
    #[arg(long, value_name = "K", group = "scheme")]
    folds: Option<usize>,
    /// Forecast the rows that share a value in this column of the training table from the others
    #[arg(long, value_name = "COLUMN", group = "scheme")]
    group: Option<String>,
    /// Fit again for each fold or group: slower, but it shows overfitting. Alone, it makes ten folds
    #[arg(long, conflicts_with_all = ["test", "rolling"])]
    refit: bool,
    /// Forecast the rows of this table
    #[arg(long, value_name = "FILE", group = "scheme")]
    test: Option<PathBuf>,
    /// Forecast later rows from earlier ones alone, with a refit at each origin
    #[arg(long, group = "scheme")]
    rolling: bool,
    /// The input that orders the rows; by default the only one of dates, or else of numbers
    #[arg(long, value_name = "COLUMN", requires = "rolling")]
    time: Option<String>,
    /// How far ahead to forecast from each origin; by default the origins share the later half
    #[arg(long, value_name = "LENGTH", requires = "rolling")]
    horizon: Option<f64>,
    /// How many origins; 5 by default
    #[arg(long, value_name = "K", requires = "rolling")]
    origins: Option<usize>,
    #[command(flatten)]
    search: Search,
    /// Also write a page with the tables and plots
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
}

pub fn run(args: &Args, common: &Common) -> Result<()> {
    let inputs = [&args.model].into_iter().chain(&args.test);
    let outputs = Outputs::open(inputs, args.report.as_ref(), common)?;
    let model = Model::open(&args.model, common)?;
    let trial = Trial::run(&model, args, common)?;
    outputs.write(&Report::new(&model, &trial)?, common)
}

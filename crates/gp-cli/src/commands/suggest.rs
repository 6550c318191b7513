//! `gpreg suggest`: the rows to measure next.

use gp_core::Criterion;

use super::queries::{Queries, explain, start_table};
use crate::error::{Error, Result};
use crate::options::Common;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    queries: Queries,
    /// How many rows to pick. Each pick allows for those before it
    #[arg(long, value_name = "K", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..))]
    count: u32,
    /// What the measurements are for
    #[arg(long, value_enum, default_value_t = Goal::Learn)]
    goal: Goal,
}

#[derive(clap::ValueEnum, Clone, Copy)]
enum Goal {
    /// Measure where the function is least known
    Learn,
    /// Lower the average variance over all the candidates most; slower, and less drawn to the edges
    Map,
    /// Find the least value, by expected improvement
    Minimize,
    /// Find the greatest value, by expected improvement
    Maximize,
}

pub fn run(args: &Args, common: &Common) -> Result<()> {
    let (model, table, output) = args.queries.open(common)?;
    let posterior = model.exact("suggest", "`gpreg predict --latent` gives each candidate's sd")?;
    let mut block = table.read_within(common.memory_limit())?;
    let (x, count) = (model.columns.read_inputs(&block)?, args.count as usize);
    if count > x.nrows() {
        return Err(Error::Input(format!(
            "--count {count} is more than the {} candidates in {}",
            x.nrows(),
            block.header().file()
        )));
    }
    let (criterion, score) = match args.goal {
        Goal::Learn => (Criterion::Variance, "variance"),
        Goal::Map => (Criterion::IntegratedVariance, "variance_reduction"),
        Goal::Minimize => (Criterion::Minimize, "log_expected_improvement"),
        Goal::Maximize => (Criterion::Maximize, "log_expected_improvement"),
    };
    let picks = posterior.suggest(&x, count, criterion)?;
    let (rows, scores): (Vec<usize>, Vec<f64>) =
        picks.iter().map(|pick| (pick.row, pick.score)).unzip();
    block.select(&rows);
    let latent = posterior.predict_latent(&x.select_rows(&rows));
    let latent = latent.map_err(|error| explain(error, &block))?;
    let mut writer =
        start_table(output, block.header(), ["mean", "sd", score].map(String::from).into())?;
    writer.write(&block, &[latent.mean(), latent.std_dev(), &scores], None)?;
    writer.finish()
}

//! `gpreg sample`: joint draws of the function.

use super::queries::{Queries, explain, note_outside, start_table};
use crate::error::Result;
use crate::options::Common;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    queries: Queries,
    /// How many functions to draw
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=100_000))]
    draws: u32,
}

pub fn run(args: &Args, common: &Common) -> Result<()> {
    let (model, table, output) = args.queries.open(common)?;
    let block = table.read_within(common.memory_limit())?;
    let x = model.columns.read_inputs(&block)?;
    let variances = model.columns.read_variances(&block)?;
    let at = gp_core::Queries::uncertain(&x, variances.as_ref());
    let draws = model.predictor().draws(at, args.draws as usize, common.seed);
    let draws = draws.map_err(|error| explain(error, &block))?;
    note_outside(&model, model.predictor().count_outside(&x)?, x.nrows());
    let names = (1..=args.draws).map(|draw| format!("draw_{draw}")).collect();
    let mut writer = start_table(output, block.header(), names)?;
    let columns: Vec<&[f64]> = draws.as_slice().chunks(x.nrows().max(1)).collect();
    writer.write(&block, &columns, None)?;
    writer.finish()
}

//! `gpreg sample`: joint draws of the function.

use super::queries::{Queries, note_outside};
use crate::error::Result;
use crate::options::Common;
use crate::table::TableWriter;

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
    let block = table.read_all()?;
    let x = model.columns.read_inputs(&block)?;
    let variances = model.columns.read_variances(&block)?;
    let draws = model.predictor().draws(
        gp_core::Queries::uncertain(&x, variances.as_ref()),
        args.draws as usize,
        common.seed,
    )?;
    note_outside(&model, model.predictor().count_outside(&x)?, x.nrows());
    let names: Vec<String> = (1..=args.draws).map(|draw| format!("draw_{draw}")).collect();
    let mut writer = TableWriter::new(
        output,
        block.header(),
        &names.iter().map(String::as_str).collect::<Vec<_>>(),
    )?;
    writer.write(&block, &draws.as_slice().chunks(x.nrows().max(1)).collect::<Vec<_>>())?;
    writer.finish()
}

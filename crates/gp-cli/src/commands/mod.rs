//! The commands, one module each.

mod score;

use crate::error::Result;
use crate::options::Common;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Score forecasts from any model, and say what is wrong with them
    Score(score::Args),
}

impl Command {
    pub fn run(&self, common: &Common) -> Result<()> {
        match self {
            Self::Score(args) => score::run(args, common),
        }
    }
}

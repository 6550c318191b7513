//! The commands, one module each.

mod check;
mod fit;
mod predict;
mod queries;
mod reporting;
mod sample;
mod score;
mod suggest;
mod update;

use crate::error::Result;
use crate::options::Common;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Fit a model to a table, and save it with --out
    Fit(fit::Args),
    /// Add a forecast to each row of a table
    Predict(predict::Args),
    /// Score forecasts from any model, and say what is wrong with them
    Score(score::Args),
    /// Score a model on rows that it did not see
    Check(check::Args),
    /// Draw whole functions from a model at the rows of a table
    Sample(sample::Args),
    /// Pick the rows of a table to measure next
    Suggest(suggest::Args),
    /// Add rows to a model
    Update(update::Args),
}

impl Command {
    pub fn run(&self, common: &Common) -> Result<()> {
        match self {
            Self::Fit(args) => fit::run(args, common),
            Self::Predict(args) => predict::run(args, common),
            Self::Score(args) => score::run(args, common),
            Self::Check(args) => check::run(args, common),
            Self::Sample(args) => sample::run(args, common),
            Self::Suggest(args) => suggest::run(args, common),
            Self::Update(args) => update::run(args, common),
        }
    }
}

//! The pieces of the `gpreg` command: tables in, reports and plots out. It holds no mathematics.

mod commands;
pub mod error;
mod html;
mod model;
mod options;
mod output;
mod scorecard;
pub mod table;
mod text;

use std::process::ExitCode;

use clap::Parser;

/// Gaussian-process regression and forecast scoring on tables.
#[derive(Parser)]
#[command(name = "gpreg", version)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
    #[command(flatten)]
    common: options::Common,
}

/// Runs the command in the process's arguments.
pub fn run() -> ExitCode {
    let Cli { command, common } = Cli::parse();
    let threads = common.threads.map_or(0, usize::from);
    let outcome = gp_simd::threads::with_count(threads, || command.run(&common));
    match outcome.unwrap_or_else(|error| Err(error::Error::System(format!("threads: {error}")))) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => error.report(),
    }
}

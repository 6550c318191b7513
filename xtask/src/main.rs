//! The project's own tasks: `cargo xtask --help`.

mod bench;
mod gates;
mod install;
mod manual;
mod mixtures;
mod page;
mod workspace;

use std::path::PathBuf;

use clap::{Parser, Subcommand};
use gp_benches::large::SATELLITE_DIRECTORY;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
struct Call {
    #[command(subcommand)]
    task: Task,
    /// The directory of the satellite data. Without it, their gate and their benchmark are not run.
    #[arg(long, global = true, value_name = "DIRECTORY")]
    satellite: Option<PathBuf>,
}

#[derive(Subcommand)]
enum Task {
    /// Recomputes docs/gates.md, and fails if a figure misses its criterion or the page is stale.
    Gates(gates::Options),
    /// Times us and the peers, for docs/performance.md.
    Bench(bench::Options),
    /// Fits gp-deep's Matérn mixtures again, and fails if a stored table is clearly worse.
    Mixtures,
    /// Runs the shell examples of the README and of docs/.
    Manual(manual::Options),
    /// Installs and packages the last commit, and runs crates that depend on one of ours alone.
    Install,
    /// Takes one of `bench`'s measurements, as asked on standard input.
    #[command(hide = true)]
    Measure,
}

fn main() -> anyhow::Result<()> {
    let Call { task, satellite } = Call::parse();
    if let Some(directory) = satellite {
        SATELLITE_DIRECTORY.get_or_init(|| directory);
    }
    match task {
        Task::Gates(options) => gates::run(&options),
        Task::Bench(options) => bench::run(&options),
        Task::Mixtures => mixtures::run(),
        Task::Manual(options) => manual::run(&options),
        Task::Install => install::run(),
        Task::Measure => bench::measure(),
    }
}

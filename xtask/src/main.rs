//! The project's own tasks: `cargo xtask --help`.

mod bench;
mod gates;
mod mixtures;
mod page;
mod workspace;

use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Recomputes docs/gates.md, and fails if a figure misses its criterion or the page is stale.
    Gates(gates::Options),
    /// Times us and the peers, for docs/performance.md.
    Bench(bench::Options),
    /// Fits gp-deep's Matérn mixtures again, and fails if a stored table is clearly worse.
    Mixtures,
    /// Takes one of `bench`'s measurements, as asked on standard input.
    #[command(hide = true)]
    Measure,
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Gates(options) => gates::run(&options),
        Task::Bench(options) => bench::run(&options),
        Task::Mixtures => mixtures::run(),
        Task::Measure => bench::measure(),
    }
}

//! The project's own tasks: `cargo xtask --help`.

mod gates;
mod page;
mod workspace;

use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Recomputes docs/gates.md, and fails if a figure misses its criterion or the page is stale.
    Gates(gates::Options),
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Gates(options) => gates::run(&options),
    }
}

//! `cargo xtask gates`: the published figures, recomputed and judged.
//!
//! A gate is a function that fills a [`Section`], and a line in [`GATES`].

mod active_sampling;
mod california;
mod closed_forms;
mod defaults;
mod figure;
mod mauna_loa;
mod measures;
mod motorcycle;
mod networks;
mod section;
mod short_record;
mod simulations;
mod trend;
mod varying_noise;
mod vecchia;
mod verdict;

use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::page::{self, Page};
use crate::workspace;
use section::Section;

const PAGE: &str = "docs/gates.md";

struct Gate {
    name: &'static str,
    title: &'static str,
    compute: fn(&mut Section) -> Result<()>,
    /// Whether `--quick` runs it.
    quick: bool,
}

#[rustfmt::skip]
const GATES: &[Gate] = &[
    Gate { name: "closed-forms", title: "Closed forms", compute: closed_forms::compute, quick: true },
    Gate { name: "simulations", title: "Simulations", compute: simulations::compute, quick: true },
    Gate { name: "motorcycle", title: "Motorcycle", compute: motorcycle::compute, quick: true },
    Gate { name: "varying-noise", title: "Motorcycle, with noise that varies", compute: varying_noise::compute, quick: true },
    Gate { name: "mauna-loa", title: "Mauna Loa, 1958–2001", compute: mauna_loa::compute, quick: true },
    Gate { name: "trend", title: "Beating the 2012 forecast", compute: trend::compute, quick: true },
    Gate { name: "cut-offs", title: "Ten-year forecasts from other cut-offs", compute: trend::compute_cut_offs, quick: true },
    Gate { name: "short-record", title: "Mauna Loa, 2010–2017", compute: short_record::compute, quick: true },
    Gate { name: "active-sampling", title: "Active sampling", compute: active_sampling::compute, quick: true },
    Gate { name: "california", title: "California housing", compute: california::compute, quick: true },
    Gate { name: "defaults", title: "The default search on raw units", compute: defaults::compute, quick: true },
    Gate { name: "verdict", title: "The verdict's false alarms and power", compute: verdict::compute, quick: false },
    Gate { name: "california-all", title: "California housing, all the rows", compute: vecchia::compute_california, quick: false },
    Gate { name: "satellite", title: "Satellite temperatures", compute: vecchia::compute_satellite, quick: false },
    Gate { name: "million", title: "A million rows", compute: vecchia::compute_million, quick: false },
    Gate { name: "expected-kernel", title: "The expected kernel", compute: networks::expected_kernel::compute, quick: true },
    Gate { name: "operations", title: "The expected kernel through a network", compute: networks::operations::compute, quick: false },
    Gate { name: "walk-fields", title: "The walk against sampled fields", compute: networks::walk_fields::compute, quick: false },
    Gate { name: "second-moment", title: "The second moment at uncertain inputs", compute: networks::second_moment::compute, quick: false },
    Gate { name: "input-jitter", title: "The input jitter", compute: networks::input_jitter::compute, quick: false },
    Gate { name: "uncertain-inputs", title: "Training on uncertain inputs", compute: networks::uncertain_inputs::compute, quick: false },
    Gate { name: "folded", title: "The folded section", compute: networks::folded::compute, quick: false },
    Gate { name: "walk-price", title: "What prices the walk", compute: networks::walk_price::compute, quick: false },
    Gate { name: "against-exact", title: "Networks against an exact GP", compute: networks::against_exact::compute, quick: false },
    Gate { name: "reported-variance", title: "Reported variance against Monte Carlo", compute: networks::reported_variance::compute, quick: false },
    Gate { name: "two-layers", title: "Two layers on Walker Lake", compute: networks::two_layers::compute, quick: false },
    Gate { name: "jura", title: "Rock and metals in the Jura", compute: networks::jura::compute, quick: false },
    Gate { name: "network-defaults", title: "Network defaults", compute: networks::defaults::compute, quick: false },
];

#[derive(clap::Args)]
pub struct Options {
    /// One section; all by default.
    name: Option<String>,
    /// Refreshes the page instead of checking it.
    #[arg(long)]
    write: bool,
    /// Runs on LAPACK.
    #[arg(long)]
    openblas: bool,
    /// Leaves out the slow sections.
    #[arg(long, conflicts_with = "name")]
    quick: bool,
}

impl Options {
    fn wants(&self, gate: &Gate) -> bool {
        self.name.as_ref().map_or(gate.quick || !self.quick, |name| name == gate.name)
    }
}

pub fn run(options: &Options) -> Result<()> {
    page::check_name(options.name.as_deref(), GATES.iter().map(|gate| gate.name))?;
    if options.openblas && !cfg!(feature = "openblas") {
        let mut on_lapack = Command::new(workspace::build_self(true)?);
        let status = on_lapack.args(std::env::args_os().skip(1)).status()?;
        ensure!(status.success(), "the gates failed on LAPACK");
        return Ok(());
    }
    let titles = GATES.iter().map(|gate| gate.title);
    let mut page = Page::read(PAGE, include_str!("introduction.md"), titles)?;
    let mut stale = Vec::from_iter((!page.introduction_is_current()).then_some("the introduction"));
    let (mut passed, mut missed) = (0, Vec::new());
    for gate in GATES.iter().filter(|gate| options.wants(gate)) {
        let mut section = Section::default();
        (gate.compute)(&mut section).context(gate.name)?;
        let fresh = section.markdown();
        let body = figure::unmarked(&fresh);
        print!("## {} ({})\n\n{}", gate.title, gate.name, page::aligned(&body));
        if section.is_skipped {
            println!("{}: not run\n", gate.name);
            continue;
        }
        if !figure::agrees(&fresh, &page.replace(gate.title, &body)) {
            stale.push(gate.name);
        }
        for (quantity, met) in section.outcomes() {
            passed += usize::from(met);
            missed.extend((!met).then(|| format!("{}: {quantity}", gate.name)));
        }
    }
    if options.write {
        page.write()?;
    }
    println!("Back end: {}\ngates: {passed} passed, {} failed", gp_core::backend(), missed.len());
    ensure!(missed.is_empty(), "these figures miss their criteria:\n  {}", missed.join("\n  "));
    ensure!(
        options.write || stale.is_empty(),
        "{PAGE} is stale in {}; run `cargo xtask gates --write`",
        stale.join(", ")
    );
    Ok(())
}

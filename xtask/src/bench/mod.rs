//! `cargo xtask bench`: our speed beside the peers' and the floor.
//!
//! A section is a function that lists [`Row`]s, and a line in [`SECTIONS`]. Each of our measurements
//! runs in a process of its own: this program, built on one back end, as `xtask measure`.

mod commands;
mod contestant;
mod exact;
mod features;
mod floors;
mod memory;
mod networks;
mod report;
mod row;
mod scoring;
mod sequential;
mod session;
mod setup;
mod vecchia;

use std::io;

use anyhow::{Context, Result};

use crate::page::{self, Page};
use report::Contest;
use row::Row;
use session::Session;

const PAGE: &str = "docs/performance.md";

struct Section {
    name: &'static str,
    title: &'static str,
    method: &'static str,
    rows: fn() -> Vec<Row>,
    table: fn(&[Contest]) -> String,
}

#[rustfmt::skip]
const SECTIONS: &[Section] = &[
    Section { name: "evidence", title: "Evidence and gradient", method: exact::EVIDENCE, rows: exact::evidence_rows, table: report::times },
    Section { name: "fit", title: "Whole fits", method: exact::FIT, rows: exact::fit_rows, table: report::times },
    Section { name: "predict", title: "Prediction", method: exact::PREDICT, rows: exact::predict_rows, table: report::times },
    Section { name: "shapes", title: "Other kernels and shapes", method: exact::SHAPES, rows: exact::shape_rows, table: report::times },
    Section { name: "sequential", title: "Validation, updates and design", method: sequential::METHOD, rows: sequential::rows, table: report::times },
    Section { name: "features", title: "Other features", method: features::METHOD, rows: features::rows, table: report::times },
    Section { name: "satellite", title: "Vecchia's approximation against GPBoost", method: vecchia::SATELLITE, rows: vecchia::satellite_rows, table: report::times },
    Section { name: "million", title: "A million rows", method: vecchia::SCALE, rows: vecchia::scale_rows, table: vecchia::scale_table },
    Section { name: "choice", title: "Accuracy against time", method: vecchia::CHOICE, rows: vecchia::choice_rows, table: vecchia::choice_table },
    Section { name: "networks", title: "Training networks", method: networks::METHOD, rows: networks::rows, table: report::times },
    Section { name: "memory", title: "Memory", method: memory::METHOD, rows: memory::rows, table: report::amounts },
    Section { name: "scoring", title: "Scores", method: scoring::METHOD, rows: scoring::rows, table: report::times },
    Section { name: "commands", title: "Commands", method: commands::METHOD, rows: commands::rows, table: report::times },
];

#[derive(clap::Args)]
pub struct Options {
    /// One section; all by default.
    name: Option<String>,
    /// Refreshes those sections of the page.
    #[arg(long)]
    write: bool,
    /// Only the rows whose names contain this.
    #[arg(long, default_value = "", conflicts_with = "write", hide_default_value = true)]
    only: String,
    /// The numbers of threads.
    #[arg(long, value_delimiter = ',', default_value = "1,2", value_parser = clap::value_parser!(u16).range(1..))]
    threads: Vec<u16>,
    /// Installs and builds what is missing or out of date, and times nothing.
    #[arg(long)]
    setup_only: bool,
    /// Times what the last setup left, without checking that it is up to date.
    #[arg(long, conflicts_with = "setup_only")]
    no_setup: bool,
}

pub fn run(options: &Options) -> Result<()> {
    page::check_name(options.name.as_deref(), SECTIONS.iter().map(|section| section.name))?;
    if !options.no_setup {
        setup::prepare()?;
    }
    if options.setup_only {
        return Ok(());
    }
    let wanted = |section: &&Section| options.name.as_ref().is_none_or(|name| name == section.name);
    for section in SECTIONS.iter().filter(wanted) {
        let (mut session, mut contests) = (Session::default(), Vec::new());
        for &threads in &options.threads {
            for row in (section.rows)().into_iter().filter(|row| row.name.contains(&options.only)) {
                eprintln!("{}: {}, threads: {threads}", section.name, row.name);
                contests.push(session.contest(row, section.name, threads)?);
            }
        }
        if contests.is_empty() {
            continue;
        }
        let (table, conditions) = ((section.table)(&contests), session.conditions()?);
        let body = format!("{}\n\n{table}{conditions}\n", section.method);
        println!("## {} ({})\n\n{}", section.title, section.name, page::aligned(&body));
        if options.write {
            let titles = SECTIONS.iter().map(|section| section.title);
            let mut page = Page::read(PAGE, include_str!("introduction.md"), titles)?;
            page.replace(section.title, &body);
            page.write()?;
        }
    }
    Ok(())
}

/// Our side of the exchange in `benches/peers/protocol.py`, for one row.
pub fn measure() -> Result<()> {
    println!("{}", gp_core::backend());
    let request = io::stdin().lines().next().context("no request")??;
    let (section, name): (String, String) = serde_json::from_str(&request)?;
    let section = SECTIONS.iter().find(|known| known.name == section);
    let row = section.and_then(|section| (section.rows)().into_iter().find(|row| row.name == name));
    let measure = (row.context("no such row; run without --no-setup")?.ours)()?;
    println!("{}", serde_json::to_string(&[measure])?);
    Ok(())
}

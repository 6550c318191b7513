//! The options that every command takes.

use std::path::PathBuf;

use serde_json::Value;

use crate::table::Spelling;

/// The options that every command takes.
#[derive(clap::Args, Clone, Debug, Default)]
#[command(next_help_heading = "Options of every command")]
pub struct Common {
    /// Write the result to this file, which is replaced only on success
    #[arg(long, global = true, value_name = "FILE")]
    pub out: Option<PathBuf>,
    /// Print one JSON object in place of the report for people
    #[arg(long, global = true)]
    pub json: bool,
    /// The seed of whatever is random
    #[arg(long, global = true, value_name = "N", default_value_t = 0)]
    pub seed: u64,
    /// The number of threads; by default, one for each core
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    pub threads: Option<u16>,
    /// How the tables are spelled.
    #[command(flatten)]
    pub spelling: Spelling,
    /// Refuse a model that needs more memory than this; 8 by default
    #[arg(long, global = true, value_name = "GiB", value_parser = gibibytes)]
    memory_limit: Option<u64>,
}

impl Common {
    /// The memory limit in bytes.
    pub fn memory_limit(&self) -> u64 {
        self.memory_limit.unwrap_or(gp_core::DEFAULT_MEMORY_LIMIT)
    }

    /// A report in the form that was asked for.
    pub fn render(&self, json: impl FnOnce() -> Value, text: impl FnOnce() -> String) -> String {
        if self.json { format!("{:#}\n", json()) } else { text() }
    }
}

fn gibibytes(text: &str) -> Result<u64, &'static str> {
    let size = text
        .parse()
        .ok()
        .filter(|&size: &f64| size > 0.0)
        .ok_or("it must be a positive number of GiB")?;
    Ok((size * f64::from(1 << 30)) as u64)
}

//! `gpreg score`: verifies forecasts from any model.

mod against;
mod cases;
mod columns;
mod report;

use std::path::{Path, PathBuf};

use gp_scoring::Groups;

use super::reporting::Outputs;
use crate::error::{Error, Result};
use crate::options::Common;
use crate::table::Table;
use against::Rival;
use cases::Cases;
use columns::Columns;
use report::Report;

const MOST_GROUPS: usize = 10_000;

#[derive(clap::Args)]
pub struct Args {
    /// The table of forecasts and observations, in time order if they have one; `-` for standard input
    file: PathBuf,
    /// The column of what happened
    #[arg(long, value_name = "COLUMN")]
    observed: String,
    /// The column of the normal forecasts' means
    #[arg(long, value_name = "COLUMN", default_value = "mean", conflicts_with = "members")]
    mean: String,
    /// The column of their standard deviations
    #[arg(long, value_name = "COLUMN", default_value = "sd", conflicts_with = "members")]
    sd: String,
    /// Score an ensemble instead: its columns, or a prefix and `*`
    #[arg(long, value_name = "A,B,C", value_delimiter = ',')]
    members: Vec<String>,
    /// Also score each group of rows that share a value in this column
    #[arg(long, value_name = "COLUMN")]
    by: Option<String>,
    /// How much each row matters
    #[arg(long, value_name = "COLUMN")]
    weights: Option<String>,
    /// Compare with another system's forecasts of the same cases, in the same order
    #[arg(long, value_name = "OTHER.csv")]
    against: Option<PathBuf>,
    /// What to do about a missing value
    #[arg(long, value_enum, default_value_t = Missing::Error)]
    missing: Missing,
    /// Also write a page with the tables and plots
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
}

#[derive(clap::ValueEnum, Clone, Copy, PartialEq)]
enum Missing {
    /// Stop, and name the cell
    Error,
    /// Leave out the row, or the one member, and count it
    Omit,
}

impl Args {
    fn open(&self, path: &Path, common: &Common) -> Result<Table> {
        let named = [&self.observed, &self.mean, &self.sd].into_iter().chain(&self.members);
        Table::open(path, &named.map(String::as_str).collect::<Vec<_>>(), common.spelling)
    }
}

pub fn run(args: &Args, common: &Common) -> Result<()> {
    let inputs = [&args.file].into_iter().chain(&args.against);
    let outputs = Outputs::open(inputs, args.report.as_ref(), common)?;
    let table = args.open(&args.file, common)?;
    let header = table.header().clone();
    let columns = Columns::find(&header, args)?;
    let open_rival = |path| Rival::open(path, &columns, args, common);
    let mut rival = args.against.as_deref().map(open_rival).transpose()?;
    let mut groups = Groups::default();
    table.for_each_block(|block| {
        let cases = Cases::read(block, &columns, args.missing, None)?;
        groups.all.count_omitted(block.rows() - cases.rows.len());
        cases.with_forecast(false, |forecast| {
            let Some(by) = columns.by else {
                return groups.all.add(&cases.y, forecast, cases.weights.as_deref());
            };
            let keys: Vec<Vec<u8>> =
                cases.rows.iter().map(|&row| block.name(row, by).into()).collect();
            groups.add(&keys, &cases.y, forecast, cases.weights.as_deref())
        })?;
        if let Some(by) = columns.by.filter(|_| groups.each.len() > MOST_GROUPS) {
            let problem =
                format!("more than {MOST_GROUPS} groups by here; --by needs a coarser column");
            return Err(block.error(block.rows() - 1, by, problem));
        }
        rival.as_mut().map_or(Ok(()), |rival| rival.record(block, &cases))
    })?;

    let file = header.file();
    let nothing = format!("{file} has no complete row with a weight above 0 to score");
    let summary = groups.all.summary().map_err(|_| Error::Input(nothing))?;
    let rivalry = rival.map(|rival| rival.compare(file, args.missing, common.seed)).transpose()?;
    outputs.write(&Report::new(&header, &columns, summary, &groups, rivalry), common)
}

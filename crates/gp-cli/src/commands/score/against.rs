//! `--against`: pairs each row's CRPS with a rival's.

use std::path::Path;

use gp_scoring::{CompareOptions, Comparison, compare, crps};

use super::cases::Cases;
use super::columns::Columns;
use super::{Args, Missing};
use crate::error::{Error, Result};
use crate::options::Common;
use crate::table::{Block, Table};

const SAME_CASES: &str = "both must hold the same cases in the same order";

/// The rival's table, and what was recorded of each row of ours. A row that was left out is NaN.
pub struct Rival {
    table: Table,
    columns: Columns,
    /// Ensembles of different sizes are compared by the fair CRPS.
    fair: bool,
    y: Vec<f64>,
    scores: Vec<f64>,
    weights: Vec<f64>,
}

/// The outcome, on the `n` rows that both tables forecast.
pub struct Rivalry {
    pub file: String,
    pub n: usize,
    pub fair: bool,
    pub comparison: Comparison,
}

impl Rival {
    pub fn open(path: &Path, ours: &Columns, args: &Args, common: &Common) -> Result<Self> {
        if [path, &args.file] == [Path::new("-"); 2] {
            return Err(Error::Input("only one table can come from standard input".into()));
        }
        let table = args.open(path, common)?;
        let columns = Columns::find_in_rival(table.header(), args)?;
        let sizes = ours.law.ensemble_size().zip(columns.law.ensemble_size());
        let fair = sizes.is_some_and(|(ours, theirs)| ours != theirs && ours.min(theirs) > 1);
        Ok(Self { table, columns, fair, y: Vec::new(), scores: Vec::new(), weights: Vec::new() })
    }

    /// Records a block of our table.
    pub fn record(&mut self, block: &Block, cases: &Cases) -> Result<()> {
        self.scores.extend(row_scores(block, cases, self.fair)?);
        self.y.extend(by_row(block, cases, &cases.y));
        self.weights.extend(cases.weights.iter().flat_map(|weights| by_row(block, cases, weights)));
        Ok(())
    }

    /// Reads the rival's table, and compares.
    pub fn compare(self, our_file: &str, missing: Missing, seed: u64) -> Result<Rivalry> {
        let Self { table, columns, fair, y, scores, weights } = self;
        let file = table.header().file().to_string();
        let unequal = |side| {
            Error::Input(format!("{file} has {side} rows than {our_file}")).advise(SAME_CASES)
        };
        let mut theirs = Vec::with_capacity(y.len());
        table.for_each_block(|block| {
            let y =
                y.get(theirs.len()..theirs.len() + block.rows()).ok_or_else(|| unequal("more"))?;
            let cases = Cases::read(block, &columns, missing, Some(y))?;
            if let Some(column) = columns.observed {
                check_observations(block, column, &cases, y, our_file)?;
            }
            theirs.extend(row_scores(block, &cases, fair)?);
            Ok(())
        })?;
        if theirs.len() < y.len() {
            return Err(unequal("fewer"));
        }
        let paired = |values: &[f64]| -> Vec<f64> {
            let rows = values.iter().zip(scores.iter().zip(&theirs));
            rows.filter(|(_, (ours, theirs))| !ours.is_nan() && !theirs.is_nan())
                .map(|(&value, _)| value)
                .collect()
        };
        let (ours, weights) = (paired(&scores), paired(&weights));
        let options = CompareOptions {
            weights: (!weights.is_empty()).then_some(&weights),
            seed,
            ..Default::default()
        };
        let comparison = compare(&ours, &paired(&theirs), &options)
            .map_err(|error| Error::option(&format!("--against {file}"), error))?;
        Ok(Rivalry { file, n: ours.len(), fair, comparison })
    }
}

/// Refuses the first of a rival's observations that is not what we have in that row of `ours`.
fn check_observations(
    block: &Block,
    column: usize,
    cases: &Cases,
    ours: &[f64],
    our_file: &str,
) -> Result<()> {
    for (&row, &seen) in cases.rows.iter().zip(&cases.y) {
        // One table may have been saved with fewer digits.
        if (seen - ours[row]).abs() > 1e-5 * seen.abs() {
            let problem = format!("{seen} is {} in {our_file}", ours[row]);
            return Err(block.error(row, column, problem).advise(SAME_CASES));
        }
    }
    Ok(())
}

fn row_scores(block: &Block, cases: &Cases, fair: bool) -> Result<Vec<f64>> {
    match cases.with_forecast(fair, |forecast| crps(&cases.y, forecast).map(Vec::from)) {
        Ok(scores) => Ok(by_row(block, cases, &scores)),
        Err(gp_scoring::Error::Value { case, name, value, expected }) => {
            let problem = format!("{name} is {value}, but must be {expected}");
            Err(block.row_error(cases.rows[case], problem))
        }
        Err(error) => Err(error.into()),
    }
}

/// Spreads one value for each case over the block's rows.
fn by_row(block: &Block, cases: &Cases, values: &[f64]) -> Vec<f64> {
    let mut all = vec![f64::NAN; block.rows()];
    cases.rows.iter().zip(values).for_each(|(&row, &value)| all[row] = value);
    all
}

//! From the rows of a table to observations and forecasts.

use gp_core::{Observed, Warp};
use gp_scoring::{Ensemble, Forecast, Normal};

use super::Missing;
use super::columns::{Columns, Law};
use crate::error::Result;
use crate::model::TOO_FAR;
use crate::table::Block;

/// The rows of a block that can be scored.
pub struct Cases {
    pub rows: Vec<usize>,
    pub y: Vec<f64>,
    pub weights: Option<Vec<f64>>,
    forecasts: Forecasts,
}

enum Forecasts {
    Normal { mean: Vec<f64>, sd: Vec<f64> },
    Warped(Observed),
    Ensemble { members: Vec<f64>, size: usize },
}

impl Cases {
    /// Reads a block. `observed` stands in for a column that the table lacks.
    pub fn read(
        block: &Block,
        columns: &Columns,
        missing: Missing,
        observed: Option<&[f64]>,
    ) -> Result<Self> {
        let read = |column: usize| {
            let values = block.numbers_or_missing(column)?;
            if missing == Missing::Error {
                let problem = "the value is missing; fill it in, or pass --missing omit";
                block.refuse_any(column, &values, f64::is_nan, problem)?;
            }
            Ok(values)
        };
        let read_non_negative = |column: usize| {
            let values = read(column)?;
            let problem = "the value must not be negative";
            block.refuse_any(column, &values, |value| value < 0.0, problem).map(|()| values)
        };
        let y = columns.observed.map_or_else(|| Ok(observed.unwrap_or_default().to_vec()), read)?;
        let weights = columns.weights.map(read_non_negative).transpose()?;
        let complete = |has_forecast: &dyn Fn(usize) -> bool| -> Vec<usize> {
            if missing == Missing::Error {
                return (0..y.len()).collect();
            }
            let has_weight = |row: usize| weights.as_ref().is_none_or(|all| !all[row].is_nan());
            let is_whole = |&row: &usize| !y[row].is_nan() && has_weight(row) && has_forecast(row);
            (0..y.len()).filter(is_whole).collect()
        };
        let (rows, forecasts) = match &columns.law {
            &Law::Normal { mean, sd, warp } => {
                let (mean, sd) = (read(mean)?, read_non_negative(sd)?);
                let rows = complete(&|row| !mean[row].is_nan() && !sd[row].is_nan());
                let (mean, sd) = (select(mean, &rows), select(sd, &rows));
                let forecasts = match warp.filter(|_| !rows.is_empty()) {
                    Some(column) => Forecasts::Warped(warped(block, column, &rows, mean, sd)?),
                    None => Forecasts::Normal { mean, sd },
                };
                (rows, forecasts)
            }
            Law::Ensemble(members) => {
                let members =
                    members.iter().map(|&column| read(column)).collect::<Result<Vec<_>>>()?;
                let of_row = |row: usize| members.iter().map(move |member| member[row]);
                let rows = complete(&|row| of_row(row).any(|member| !member.is_nan()));
                let forecasts = Forecasts::Ensemble {
                    members: rows.iter().flat_map(|&row| of_row(row)).collect(),
                    size: members.len(),
                };
                (rows, forecasts)
            }
        };
        Ok(Self {
            y: select(y, &rows),
            weights: weights.map(|weights| select(weights, &rows)),
            rows,
            forecasts,
        })
    }

    /// Runs `work` on the forecasts, if there are any. `fair` picks an ensemble's fair CRPS.
    pub fn with_forecast<R: Default>(
        &self,
        fair: bool,
        work: impl FnOnce(&dyn Forecast) -> gp_scoring::Result<R>,
    ) -> gp_scoring::Result<R> {
        match &self.forecasts {
            _ if self.rows.is_empty() => Ok(R::default()),
            Forecasts::Normal { mean, sd } => work(&Normal::from_std_dev(mean, sd)?),
            Forecasts::Warped(forecast) => work(forecast),
            Forecasts::Ensemble { members, size } => {
                let ensemble = Ensemble::omitting_missing(members, *size)?;
                work(&if fair { ensemble.fair()? } else { ensemble })
            }
        }
    }
}

/// The forecasts that `gpreg predict` wrote for a model with a warp.
fn warped(
    block: &Block,
    column: usize,
    rows: &[usize],
    mean: Vec<f64>,
    sd: Vec<f64>,
) -> Result<Observed> {
    let text = block.bytes(rows[0], column);
    if let Some(&row) = rows.iter().find(|&&row| block.bytes(row, column) != text) {
        let problem = "the warp changes here; score each model's forecasts apart";
        return Err(block.error(row, column, problem));
    }
    let warp = String::from_utf8_lossy(text).parse::<Warp>();
    warp.and_then(|warp| Observed::from_warped(mean, sd, warp)).map_err(|error| match error {
        gp_core::Error::TooFar { row } => block.row_error(rows[row], TOO_FAR),
        error => block.error(rows[0], column, error),
    })
}

fn select(values: Vec<f64>, rows: &[usize]) -> Vec<f64> {
    if rows.len() == values.len() { values } else { rows.iter().map(|&row| values[row]).collect() }
}

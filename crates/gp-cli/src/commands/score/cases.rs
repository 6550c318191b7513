//! From the columns of a table to observations and forecasts.

use gp_core::{Observed, Warp};
use gp_scoring::{Ensemble, Forecast, Normal};

use super::{Args, Missing};
use crate::commands::predict::LAW_COLUMNS;
use crate::error::{Error, Result};
use crate::table::{Block, Header};
use crate::text::quote;

/// What each column is for.
pub struct Columns {
    /// Only a rival's table may lack it.
    pub observed: Option<usize>,
    pub law: Law,
    pub weights: Option<usize>,
    pub by: Option<usize>,
}

pub enum Law {
    /// Normal, after the warp in a column if there is one.
    Normal {
        mean: usize,
        sd: usize,
        warp: Option<usize>,
    },
    Ensemble(Vec<usize>),
}

impl Columns {
    pub fn find(header: &Header, args: &Args) -> Result<Self> {
        let optional =
            |name: &Option<String>| name.as_ref().map(|name| header.column(name)).transpose();
        let (observed, weights, by) =
            (Some(header.column(&args.observed)?), optional(&args.weights)?, optional(&args.by)?);
        let law = if args.members.is_empty() {
            Law::normal(header, args)?
        } else {
            Law::ensemble(header, args)?
        };
        Ok(Self { observed, law, weights, by })
    }

    /// A rival may be of another kind, and need not repeat the observations.
    pub fn find_in_rival(header: &Header, args: &Args) -> Result<Self> {
        let has = |name: &String| !header.matching(name).is_empty();
        let observed = has(&args.observed).then(|| header.column(&args.observed)).transpose()?;
        let law = match Law::ensemble(header, args) {
            Ok(Law::Ensemble(members)) if members.is_empty() => Law::normal(header, args)?,
            Err(_) if has(&args.mean) && has(&args.sd) => Law::normal(header, args)?,
            law => law?,
        };
        Ok(Self { observed, law, weights: None, by: None })
    }
}

impl Law {
    fn normal(header: &Header, args: &Args) -> Result<Self> {
        let advice = "name the forecasts' columns with --mean and --sd, or with --members";
        let column =
            |name| header.column(name).map_err(|error| Error::Input(format!("{error}; {advice}")));
        match LAW_COLUMNS.map(|name| header.column(name)) {
            [Ok(mean), Ok(sd), Ok(warp)] if args.mean == "mean" && args.sd == "sd" => {
                Ok(Self::Normal { mean, sd, warp: Some(warp) })
            }
            _ => Ok(Self::Normal { mean: column(&args.mean)?, sd: column(&args.sd)?, warp: None }),
        }
    }

    /// A `*` passes over the columns that have another job, and over a mean and sd beside the members.
    fn ensemble(header: &Header, args: &Args) -> Result<Self> {
        let others =
            [&args.observed, &args.mean, &args.sd].into_iter().chain(&args.weights).chain(&args.by);
        let taken: Vec<usize> = others.flat_map(|name| header.matching(name)).collect();
        let mut members = Vec::new();
        for name in &args.members {
            let mut matching = header.matching(name);
            matching.retain(|column| !taken.contains(column));
            if matching.is_empty() || !name.ends_with('*') {
                matching = vec![header.column(name)?];
            }
            members.extend(matching);
        }
        members.sort_unstable();
        members.dedup();
        if header.matching(&args.observed).iter().any(|observed| members.contains(observed)) {
            return Err(Error::Input(format!(
                "{} cannot be both --observed and one of --members",
                quote(&args.observed)
            )));
        }
        Ok(Self::Ensemble(members))
    }

    pub fn ensemble_size(&self) -> Option<usize> {
        if let Self::Ensemble(members) = self { Some(members.len()) } else { None }
    }
}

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
            match first(&values, f64::is_nan) {
                Some(row) if missing == Missing::Error => Err(block.error(
                    row,
                    column,
                    "the value is missing; fill it in, or pass --missing omit",
                )),
                _ => Ok(values),
            }
        };
        let read_non_negative = |column: usize| {
            let values = read(column)?;
            match first(&values, |value| value < 0.0) {
                Some(row) => {
                    Err(block.error(row, column, format!("{} must not be negative", values[row])))
                }
                None => Ok(values),
            }
        };
        let y = columns.observed.map_or_else(|| Ok(observed.unwrap_or_default().to_vec()), read)?;
        let weights = columns.weights.map(read_non_negative).transpose()?;
        let complete = |has_forecast: &dyn Fn(usize) -> bool| -> Vec<usize> {
            let has_weight =
                |row: usize| weights.as_ref().is_none_or(|weights| !weights[row].is_nan());
            if missing == Missing::Error {
                return (0..y.len()).collect();
            }
            (0..y.len())
                .filter(|&row| !y[row].is_nan() && has_weight(row) && has_forecast(row))
                .collect()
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
        return Err(block.error(
            row,
            column,
            "the warp changes here; score each model's forecasts apart",
        ));
    }
    let forecasts = String::from_utf8_lossy(text)
        .parse::<Warp>()
        .and_then(|warp| Observed::from_warped(mean, sd, warp));
    forecasts.map_err(|error| block.error(rows[0], column, error))
}

/// The first value that passes a test. Most blocks have none, and a count vectorises where a search does not.
fn first(values: &[f64], test: impl Fn(f64) -> bool) -> Option<usize> {
    let count: usize =
        gp_simd::vectorized!(values.iter().map(|&value| usize::from(test(value))).sum());
    if count == 0 { None } else { values.iter().position(|&value| test(value)) }
}

fn select(values: Vec<f64>, rows: &[usize]) -> Vec<f64> {
    if rows.len() == values.len() { values } else { rows.iter().map(|&row| values[row]).collect() }
}

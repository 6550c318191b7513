//! The ways to forecast rows that a model did not see.

use std::collections::HashMap;
use std::path::Path;

use gp_core::nalgebra::DMatrix;
use gp_core::{Posterior, Rolling, Validation};

use super::Args;
use crate::error::{Error, Result};
use crate::model::{Model, Origins, Reading};
use crate::options::Common;
use crate::text::{list, quote};

/// The folds of `--refit` alone.
const REFIT_FOLDS: usize = 10;

/// Held-out forecasts, and how they were made.
pub struct Trial {
    pub scheme: String,
    pub parts: Vec<Validation>,
    /// The rows, if they are not the model's own.
    pub test: Option<(DMatrix<f64>, Origins)>,
    /// The input that was rolled along.
    pub time: Option<usize>,
    pub notes: Vec<String>,
}

impl Trial {
    pub fn run(model: &Model, args: &Args, common: &Common) -> Result<Self> {
        match &args.test {
            Some(path) => Self::on_table(model, path, common),
            None if args.rolling => Self::rolling(model, args, common),
            None => Self::in_folds(model, args, common),
        }
    }

    fn new(scheme: String, parts: Vec<Validation>) -> Self {
        Self { scheme, parts, test: None, time: None, notes: Vec::new() }
    }

    fn on_table(model: &Model, path: &Path, common: &Common) -> Result<Self> {
        let mut notes = Vec::new();
        let rows = model.columns.read_table(path, common, &mut notes)?;
        let forecast = model
            .observe(rows.inputs(), rows.noise.as_deref())
            .map_err(|error| rows.origins.explain(error, &model.columns.target))?;
        let scheme = format!("the rows of {}", rows.origins.locate(0).0);
        let parts = vec![Validation::new(rows.y, forecast)?];
        Ok(Self { test: Some((rows.x, rows.origins)), notes, ..Self::new(scheme, parts) })
    }

    fn rolling(model: &Model, args: &Args, common: &Common) -> Result<Self> {
        let (posterior, time) = (posterior(model)?, time_input(model, args.time.as_deref())?);
        let plan = Rolling::along(time).options(args.search.options(common));
        let plan = args.origins.into_iter().fold(plan, Rolling::origins);
        let plan = args.horizon.into_iter().fold(plan, Rolling::horizon);
        let parts =
            posterior.rolling_origin(&plan).map_err(|error| explain(model, "--rolling", error))?;
        let name = &model.columns.inputs[time].name;
        let scheme = format!("forecasts from {} origins along {name}", parts.len());
        Ok(Self { time: Some(time), ..Self::new(scheme, parts) })
    }

    fn in_folds(model: &Model, args: &Args, common: &Common) -> Result<Self> {
        let posterior = posterior(model)?;
        let refit =
            |labels: &[usize]| posterior.refit_groups_out(labels, &args.search.options(common));
        let folds = args.folds.or(args.refit.then_some(model.rows().min(REFIT_FOLDS)));
        let (mut scheme, option, parts) = match (&args.group, folds) {
            (Some(name), _) => {
                let labels = group_labels(model, posterior, name)?;
                let parts = match args.refit {
                    true => refit(&labels),
                    false => posterior.leave_groups_out(&labels).map(|whole| vec![whole]),
                };
                (format!("leaving out each {name}"), "--group", parts)
            }
            (None, Some(folds)) => {
                let parts = match args.refit {
                    true => {
                        posterior.random_folds(folds, common.seed).and_then(|labels| refit(&labels))
                    }
                    false => posterior.k_fold(folds, common.seed).map(|whole| vec![whole]),
                };
                (format!("{folds} random folds"), "--folds", parts)
            }
            (None, None) => {
                let parts = posterior.leave_one_out().map(|whole| vec![whole]);
                ("leave-one-out".into(), "leave-one-out", parts)
            }
        };
        let parts = parts.map_err(|error| explain(model, option, error))?;
        let mut notes = vec![
            "this tests filling in between the data; --rolling tests going beyond them".into(),
        ];
        if args.refit {
            scheme += ", with a refit for each";
        } else if posterior.has_few_rows() {
            let note = "with so few rows for each parameter, this check can flatter a fitted \
                        model a great deal; add --refit";
            notes.push(note.into());
        }
        Ok(Self { notes, ..Self::new(scheme, parts) })
    }

    /// The inputs and targets that the parts' rows refer to.
    pub fn data<'a>(&'a self, model: &'a Model) -> Result<(&'a DMatrix<f64>, &'a [f64])> {
        match &self.test {
            Some((x, _)) => Ok((x, &self.parts[0].observed)),
            None => Ok(posterior(model)?.data()),
        }
    }
}

fn posterior(model: &Model) -> Result<&Posterior> {
    let instead = "hold some rows back, and check with --test FILE";
    model.posterior("a check on the training rows", instead)
}

/// Blames `option` for a count or a length, and otherwise names the line.
fn explain(model: &Model, option: &str, error: gp_core::Error) -> Error {
    use gp_core::Error::{Count, Horizon, TooFew};
    match error {
        Count { .. } | TooFew { .. } | Horizon { .. } => Error::option(option, error),
        error => model.origins.explain(error, &model.columns.target),
    }
}

/// Each row's group, by its value of an input, its level of a category, or another column.
fn group_labels(model: &Model, posterior: &Posterior, name: &str) -> Result<Vec<usize>> {
    let (inputs, x) = (model.columns.find_inputs(name), posterior.data().0);
    if inputs.is_empty() {
        return Ok(model.origins.group(name)?.to_vec());
    }
    let mut first_rows = HashMap::new();
    let label = |row: usize| {
        // Adding 0 makes −0 equal to 0.
        let values = inputs.iter().map(|&input| (x[(row, input)] + 0.0).to_bits());
        *first_rows.entry(values.collect::<Vec<_>>()).or_insert(row)
    };
    Ok((0..x.nrows()).map(label).collect())
}

/// The input that is named, or else the only one of dates, or else the only one that is no level.
fn time_input(model: &Model, asked: Option<&str>) -> Result<usize> {
    let columns = &model.columns;
    let reading = |kind: Reading| -> Vec<usize> {
        (0..columns.inputs.len()).filter(|&input| columns.inputs[input].reading == kind).collect()
    };
    let (found, problem) = match (asked, reading(Reading::Dates)) {
        (Some(name), _) => (columns.find_inputs(name), format!("{} is no input", quote(name))),
        (None, dates) => {
            let found = if dates.is_empty() { reading(Reading::Numbers) } else { dates };
            (found, "--rolling needs an order".into())
        }
    };
    let [time] = found[..] else {
        let advice = format!("give --time with one of {}", list(&columns.names()));
        return Err(Error::Input(problem).advise(advice));
    };
    Ok(time)
}

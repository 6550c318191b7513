//! The rows that a network learns from.

use gp_core::Queries;
use gp_kernels::{MAX_MAGNITUDE, Points};
use nalgebra::DMatrix;
use rand::seq::IteratorRandom;

use crate::error::check_shape;
use crate::graph::Variances;
use crate::ops::Chance;
use crate::{Error, Result};

/// Inputs and targets, a row for each point. NaN marks a missing target, and a categorical target
/// holds its class's number, from 0.
#[derive(Clone, Debug)]
pub struct Data<'a> {
    pub(crate) inputs: Queries<'a>,
    pub(crate) y: DMatrix<f64>,
    pub(crate) names: Vec<String>,
}

impl<'a> Data<'a> {
    /// Data with one target. The inputs are a matrix, or [`Queries::uncertain`].
    pub fn new(inputs: impl Into<Queries<'a>>, y: &[f64]) -> Self {
        Self::with_targets(inputs, DMatrix::from_column_slice(y.len(), 1, y))
    }

    /// Data with a column for each target.
    pub fn with_targets(inputs: impl Into<Queries<'a>>, y: DMatrix<f64>) -> Self {
        Self { inputs: inputs.into(), y, names: Vec::new() }
    }

    /// Names the inputs, for the roots that choose them by name.
    #[must_use]
    pub fn with_input_names(self, names: impl IntoIterator<Item: Into<String>>) -> Self {
        Self { names: names.into_iter().map(Into::into).collect(), ..self }
    }

    pub(crate) fn len(&self) -> usize {
        self.y.nrows()
    }

    /// Those that have their first.
    pub(crate) fn rows_with_a_target(&self) -> impl Iterator<Item = usize> {
        (0..self.len()).filter(|&row| !self.y[row].is_nan())
    }

    /// Up to `count` of those, at random.
    pub(crate) fn sample(&self, count: usize, seed: u64) -> Vec<usize> {
        self.rows_with_a_target().sample(&mut Chance::Sample.generator(seed, 0), count)
    }

    /// Runs `work` on a copy of these rows.
    pub(crate) fn with_rows<R>(&self, rows: &[usize], work: impl FnOnce(&Data<'_>) -> R) -> R {
        let x = self.inputs.x.select_rows(rows);
        let variances = self.inputs.variances.map(|variances| variances.select_rows(rows));
        let inputs = Queries::uncertain(&x, variances.as_ref());
        work(&Data { inputs, y: self.y.select_rows(rows), names: self.names.clone() })
    }

    pub(crate) fn check(&self, targets: usize) -> Result<()> {
        check_shape("the number of targets", self.inputs.x.nrows(), self.len())?;
        check_shape("the number of target columns", targets, self.y.ncols())?;
        if !self.names.is_empty() {
            check_shape("the number of input names", self.inputs.x.ncols(), self.names.len())?;
        }
        if self.y.is_empty() {
            return Err(gp_core::Error::NoData.into());
        }
        if let Some(place) = self.y.iter().position(|value| value.abs() > MAX_MAGNITUDE) {
            return Err(
                gp_core::Error::Target { row: place % self.len(), value: self.y[place] }.into()
            );
        }
        check_inputs(self.inputs).map(|_| ())
    }
}

/// Checks the values, and says what variances they come with.
pub(crate) fn check_inputs(Queries { x, variances, .. }: Queries<'_>) -> Result<Variances> {
    Points::check(x)?;
    let Some(variances) = variances else { return Ok(Variances::None) };
    check_shape("the rows of the input variances", x.nrows(), variances.nrows())?;
    check_shape("the columns of the input variances", x.ncols(), variances.ncols())?;
    if let Some(place) = variances.iter().position(|value| !(0.0..=MAX_MAGNITUDE).contains(value)) {
        return Err(Error::InputVariance {
            row: place % x.nrows(),
            column: place / x.nrows(),
            value: variances[place],
        });
    }
    let common = x.nrows() > 0
        && variances.column_iter().all(|column| column.iter().all(|&value| value == column[0]));
    Ok(if common { Variances::Common } else { Variances::PerRow })
}

/// The mean, and the population sd; 1 in place of an sd that is only rounding.
pub(crate) fn mean_and_sd(values: &[f64]) -> (f64, f64) {
    let (count, first) = (values.len() as f64, values.first().copied().unwrap_or(0.0));
    let mean = first + values.iter().map(|value| value - first).sum::<f64>() / count;
    let sd = (values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / count).sqrt();
    (mean, if sd.is_normal() && sd > 4.0 * f64::EPSILON * mean.abs() { sd } else { 1.0 })
}

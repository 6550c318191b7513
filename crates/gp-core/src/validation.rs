//! Forecasts of rows that a model had not seen, and what they say of it.

use gp_scoring::{Summary, Tally};

use crate::error::check_shape;
use crate::{Observed, Result};

/// Forecasts of rows that the model had not seen, with what happened.
#[derive(Clone, Debug)]
pub struct Validation {
    /// Which row each case is.
    pub rows: Vec<usize>,
    /// Its target.
    pub observed: Vec<f64>,
    /// Its forecast.
    pub forecast: Observed,
    /// Σρ/n and Σρ²/n over the errors' correlations ρ, where the model gives them.
    pub(crate) inflation: Option<(f64, f64)>,
}

impl Validation {
    /// Pairs forecasts with what happened, as for a test set. Rows count from 0.
    ///
    /// # Errors
    ///
    /// If their numbers differ.
    pub fn new(observed: Vec<f64>, forecast: Observed) -> Result<Self> {
        check_shape("the number of targets", forecast.mean().len(), observed.len())?;
        Ok(Self { rows: (0..observed.len()).collect(), observed, forecast, inflation: None })
    }

    /// The scores, the calibration and the verdict. For leave-one-out, random folds and rolling
    /// origins, the verdict allows for the correlation that the model itself expects between errors.
    /// Otherwise it estimates that from the order of the cases.
    ///
    /// # Errors
    ///
    /// If there are no cases, or a target is not finite.
    pub fn summary(&self) -> Result<Summary> {
        Self::summarize_all(std::slice::from_ref(self))
    }

    /// The [`summary`](Self::summary) of several validations as one series.
    ///
    /// # Errors
    ///
    /// Those of [`summary`](Self::summary).
    pub fn summarize_all(parts: &[Self]) -> Result<Summary> {
        let mut tally = Tally::default();
        parts.iter().try_for_each(|part| tally.add(&part.observed, &part.forecast, None))?;
        let cases: usize = parts.iter().map(|part| part.observed.len()).sum();
        let inflation = parts.iter().try_fold((0.0, 0.0), |sum, part| {
            let (share, (side, size)) =
                (part.observed.len() as f64 / cases as f64, part.inflation?);
            Some((sum.0 + share * side, sum.1 + share * size))
        });
        Ok(inflation
            .filter(|_| cases > 0)
            .map_or_else(|| tally.summary(), |(side, size)| tally.summary_given(side, size))?)
    }

    /// How far each target lies above its forecast's median, in the sd of a normal law with the
    /// same tail probability.
    pub fn standard_scores(&self) -> Vec<f64> {
        let score = |(&y, (mean, sd)): (&f64, (f64, f64))| {
            let gap = self.forecast.warp().edge(y) - mean;
            if gap == 0.0 { 0.0 } else { gap / sd }
        };
        self.observed.iter().zip(self.forecast.warped.pairs()).map(score).collect()
    }

    /// The `count` most surprising cases, worst first, each with its standard score.
    pub fn worst(&self, count: usize) -> Vec<(usize, f64)> {
        let mut cases: Vec<(usize, f64)> = self.standard_scores().into_iter().enumerate().collect();
        cases.sort_by(|a, b| b.1.abs().total_cmp(&a.1.abs()));
        cases.truncate(count);
        cases
    }
}

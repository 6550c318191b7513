//! Scores of any [`Forecast`], one for each case. Lower is better.

use std::ops::{Bound, Deref, RangeBounds};

use gp_simd::vectorized;

use crate::error::{FINITE, NON_NEGATIVE, check_length, require};
use crate::forecast::with_law;
use crate::series::sums;
use crate::{Error, Forecast, Result, blocks};

/// One value for each case. It dereferences to a slice.
#[derive(Clone, Debug, PartialEq)]
pub struct Scores(pub(crate) Vec<f64>);

impl Scores {
    /// The mean over the cases.
    pub fn mean(&self) -> f64 {
        // Scaling each term keeps the sum from overflowing.
        let share = 1.0 / self.len() as f64;
        sums(self, self, |score, _| [score * share])[0]
    }

    /// Σ wᵢ sᵢ / Σ wᵢ. A case of weight 0 does not count, even if its score is infinite.
    ///
    /// # Errors
    ///
    /// Unless there is one finite weight for each case, none negative and not all 0.
    pub fn weighted_mean(&self, weights: &[f64]) -> Result<f64> {
        NON_NEGATIVE.check("the weight", weights, self.len())?;
        let total: f64 = weights.iter().sum();
        require(total > 0.0, || Error::Empty)?;
        let counted = self.iter().zip(weights).filter(|&(_, &weight)| weight > 0.0);
        Ok(counted.map(|(score, weight)| score * (weight / total)).sum())
    }
}

impl Deref for Scores {
    type Target = [f64];

    fn deref(&self) -> &[f64] {
        &self.0
    }
}

impl From<Scores> for Vec<f64> {
    fn from(scores: Scores) -> Self {
        scores.0
    }
}

pub(crate) const OBSERVATION: &str = "the observation";

/// Checks the observations, and has `fill` write one value for each, a block at a time.
pub(crate) fn per_case(
    y: &[f64],
    forecast: &dyn Forecast,
    fill: impl Fn(&dyn Forecast, usize, &[f64], &mut [f64]) -> Result<()> + Sync,
) -> Result<Scores> {
    check_length(OBSERVATION, y.len(), forecast.cases())?;
    with_law(forecast, |law| {
        blocks::fill(y.len(), law.cost(), |block, out| {
            FINITE.check_block(OBSERVATION, block.start, &y[block.clone()])?;
            fill(law, block.start, &y[block], out)
        })
    })
}

/// The continuous ranked probability score, ∫ (F(x) − 1{x ≥ y})² dx, in the units of y.
///
/// # Errors
///
/// Unless there is one finite observation for each forecast.
pub fn crps(y: &[f64], forecast: &dyn Forecast) -> Result<Scores> {
    per_case(y, forecast, |law, first, y, out| {
        law.fill_crps(first, y, out);
        Ok(())
    })
}

/// The threshold-weighted CRPS: the integral of [`crps`] over `range` alone. It judges the forecast
/// of extremes properly, which scoring only the cases that turned out extreme does not.
///
/// ```
/// use gp_scoring::{Normal, crps, threshold_crps};
///
/// let (y, forecast) = ([31.0], Normal::from_std_dev(&[27.0], &[2.0])?);
/// let hot = threshold_crps(&y, &forecast, 30.0..)?[0];
/// let mild = threshold_crps(&y, &forecast, ..30.0)?[0];
/// assert!((hot + mild - crps(&y, &forecast)?[0]).abs() < 1e-12);
/// # Ok::<(), gp_scoring::Error>(())
/// ```
///
/// # Errors
///
/// As [`crps`], or if the range is empty.
pub fn threshold_crps(
    y: &[f64],
    forecast: &dyn Forecast,
    range: impl RangeBounds<f64>,
) -> Result<Scores> {
    let end = |bound: Bound<&f64>, unbounded| match bound {
        Bound::Included(&end) | Bound::Excluded(&end) => end,
        Bound::Unbounded => unbounded,
    };
    let low = end(range.start_bound(), f64::NEG_INFINITY);
    let high = end(range.end_bound(), f64::INFINITY);
    let expected = "below the upper one";
    require(low < high, || Error::Setting { name: "the lower threshold", value: low, expected })?;
    per_case(y, forecast, |law, first, y, out| {
        law.fill_threshold_crps(first, y, low..=high, out);
        Ok(())
    })
}

/// The log score, −ln p(y). It is infinite where the forecast rules the observation out.
///
/// # Errors
///
/// As [`crps`], or [`Error::NoDensity`].
pub fn log_score(y: &[f64], forecast: &dyn Forecast) -> Result<Scores> {
    per_case(y, forecast, |law, first, y, out| {
        law.fill_log_score(first, y, out);
        let undefined: u64 = vectorized!(out.iter().map(|score| u64::from(score.is_nan())).sum());
        require(undefined == 0, || Error::NoDensity {
            case: first + out.iter().take_while(|score| !score.is_nan()).count(),
        })
    })
}

/// The squared error of the forecast's mean. It is blind to the spread.
///
/// # Errors
///
/// As [`crps`], or if a forecast has no finite mean.
pub fn squared_error(y: &[f64], forecast: &dyn Forecast) -> Result<Scores> {
    check_length(OBSERVATION, y.len(), forecast.cases())?;
    with_law(forecast, |law| {
        blocks::fill(y.len(), law.cost(), |mut block, out| {
            let (first, y) = (block.start, &y[block.clone()]);
            law.fill_squared_error(first, y, out);
            // Finite errors prove that their inputs were finite.
            if FINITE.first_outside(out).is_none() {
                return Ok(());
            }
            FINITE.check_block(OBSERVATION, first, y)?;
            let mean = |case| [law.mean_and_std_dev(case).0];
            block.try_for_each(|case| FINITE.check_block("the forecast's mean", case, &mean(case)))
        })
    })
}

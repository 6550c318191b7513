//! The interface between forecasts and scores.

use std::ops::RangeInclusive;

use crate::{Ensemble, Normal, Result, quadrature};

/// A batch of forecasts of one number each.
///
/// Only [`cases`](Self::cases) and [`cdf`](Self::cdf) are required. The rest follows from the CDF by
/// bisection and quadrature; override what you know in closed form. The scoring functions check the
/// observations, and call the `fill_` methods on blocks of consecutive cases that start at `first`.
///
/// ```
/// struct Exponential(Vec<f64>);
///
/// impl gp_scoring::Forecast for Exponential {
///     fn cases(&self) -> usize {
///         self.0.len()
///     }
///     fn cdf(&self, case: usize, x: f64) -> f64 {
///         1.0 - (-x.max(0.0) / self.0[case]).exp()
///     }
/// }
///
/// let crps = gp_scoring::crps(&[0.0], &Exponential(vec![3.0]))?;
/// assert!((crps[0] - 1.5).abs() < 1e-9);
/// # Ok::<(), gp_scoring::Error>(())
/// ```
pub trait Forecast: Sync {
    /// The number of forecasts.
    fn cases(&self) -> usize;

    /// F(x) = P(Y ≤ x).
    fn cdf(&self, case: usize, x: f64) -> f64;

    /// The same forecasts as a [`Normal`], if that is what they are. The scoring functions then use
    /// its closed forms and vector code, and no other method of this type.
    ///
    /// # Errors
    ///
    /// Those of [`Normal::from_std_dev`].
    fn as_normal(&self) -> Result<Option<Normal<'_>>> {
        Ok(None)
    }

    /// The same forecasts as an [`Ensemble`], if that is what they are. A summary then has the fair
    /// CRPS, the rank histogram, and the spread-skill ratio's factor for the ensemble's size.
    fn as_ensemble(&self) -> Option<&Ensemble<'_>> {
        None
    }

    /// P(Y = x), which is 0 for a continuous law.
    fn mass(&self, _case: usize, _x: f64) -> f64 {
        0.0
    }

    /// The least x with F(x) ≥ `level`.
    fn quantile(&self, case: usize, level: f64) -> f64 {
        quadrature::invert(|x| self.cdf(case, x), level)
    }

    /// ln p(x), or `None` if the law has no density.
    fn log_density(&self, _case: usize, _x: f64) -> Option<f64> {
        None
    }

    /// The mean and the standard deviation.
    fn mean_and_std_dev(&self, case: usize) -> (f64, f64) {
        quadrature::mean_and_std_dev(self, case)
    }

    /// For forecasts that are known only at some levels, such as ensembles and sets of quantiles:
    /// those levels, in increasing order. Calibration is judged at them alone.
    fn known_levels(&self) -> Option<Vec<f64>> {
        None
    }

    /// Writes the CRPS of each observation in `y`.
    fn fill_crps(&self, first: usize, y: &[f64], out: &mut [f64]) {
        self.fill_threshold_crps(first, y, f64::NEG_INFINITY..=f64::INFINITY, out);
    }

    /// Writes the part of the CRPS integral that lies in `range`.
    fn fill_threshold_crps(
        &self,
        first: usize,
        y: &[f64],
        range: RangeInclusive<f64>,
        out: &mut [f64],
    ) {
        for (i, out) in out.iter_mut().enumerate() {
            *out = quadrature::crps(self, first + i, y[i], &range);
        }
    }

    /// Writes −ln p(y), or NaN where there is no density.
    fn fill_log_score(&self, first: usize, y: &[f64], out: &mut [f64]) {
        for (i, out) in out.iter_mut().enumerate() {
            *out = -self.log_density(first + i, y[i]).unwrap_or(f64::NAN);
        }
    }

    /// Writes the range of levels at which each observation falls, from P(Y < y) to P(Y ≤ y). For
    /// a calibrated forecast, a uniform draw from that range is uniform on (0, 1).
    fn fill_levels(&self, first: usize, y: &[f64], low: &mut [f64], high: &mut [f64]) {
        for (i, &y) in y.iter().enumerate() {
            high[i] = self.cdf(first + i, y);
            low[i] = high[i] - self.mass(first + i, y);
        }
    }

    /// Writes (mean − y)².
    fn fill_squared_error(&self, first: usize, y: &[f64], out: &mut [f64]) {
        for (i, out) in out.iter_mut().enumerate() {
            *out = (self.mean_and_std_dev(first + i).0 - y[i]).powi(2);
        }
    }

    /// Writes the means and the standard deviations.
    fn fill_moments(&self, first: usize, means: &mut [f64], std_devs: &mut [f64]) {
        for (i, (mean, std_dev)) in means.iter_mut().zip(std_devs).enumerate() {
            (*mean, *std_dev) = self.mean_and_std_dev(first + i);
        }
    }

    /// A rough time for one case's CRPS in nanoseconds, which decides whether threads are used.
    fn cost(&self) -> f64 {
        20_000.0
    }
}

/// Runs `work` on the fastest form of `forecast`.
pub(crate) fn with_law<R>(
    forecast: &dyn Forecast,
    work: impl FnOnce(&dyn Forecast) -> Result<R>,
) -> Result<R> {
    match forecast.as_normal()? {
        Some(normal) => work(&normal),
        None => work(forecast),
    }
}

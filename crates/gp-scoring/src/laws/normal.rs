//! Normal forecasts.

use std::f64::consts::SQRT_2;
use std::ops::RangeInclusive;

use crate::blocks::elementwise;
use crate::error::{FINITE, NON_NEGATIVE};
use crate::gaussian::{self, FRAC_1_SQRT_PI, standardize};
use crate::{Forecast, Result};

/// Y ~ N(mean, sd²). With z = (y − mean)/sd, the CRPS is sd · (z (2Φ(z) − 1) + 2φ(z) − 1/√π).
///
/// An sd of 0 is a point forecast: its CRPS is the absolute error, and it has no log score.
///
/// ```
/// let forecast = gp_scoring::Normal::from_std_dev(&[0.0, 2.0], &[1.0, 0.0])?;
/// let crps = gp_scoring::crps(&[0.0, 2.5], &forecast)?;
/// assert!((crps[0] - 0.233695).abs() < 1e-6 && crps[1] == 0.5);
/// # Ok::<(), gp_scoring::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Normal<'a> {
    pub(super) mean: &'a [f64],
    pub(super) sd: &'a [f64],
}

impl<'a> Normal<'a> {
    /// One mean and one standard deviation for each case.
    ///
    /// # Errors
    ///
    /// If the slices are empty or differ in length, a value is not finite, or an sd is negative.
    pub fn from_std_dev(mean: &'a [f64], sd: &'a [f64]) -> Result<Self> {
        FINITE.check("the mean", mean, mean.len())?;
        NON_NEGATIVE.check("the sd", sd, mean.len())?;
        Ok(Self { mean, sd })
    }

    /// The CDF of one normal law, for types that implement [`Forecast`] on top of it.
    pub fn cdf_of(mean: f64, sd: f64, x: f64) -> f64 {
        gp_simd::vectorized!(gaussian::cdf(standardize(x - mean, sd)))
    }

    /// The quantile of one normal law, for types that implement [`Forecast`] on top of it.
    pub fn quantile_of(mean: f64, sd: f64, level: f64) -> f64 {
        if sd == 0.0 { mean } else { mean + sd * gaussian::quantile(level) }
    }
}

impl Forecast for Normal<'_> {
    fn cases(&self) -> usize {
        self.mean.len()
    }

    fn cdf(&self, case: usize, x: f64) -> f64 {
        Self::cdf_of(self.mean[case], self.sd[case], x)
    }

    fn mass(&self, case: usize, x: f64) -> f64 {
        f64::from(self.sd[case] == 0.0 && x == self.mean[case])
    }

    fn quantile(&self, case: usize, level: f64) -> f64 {
        Self::quantile_of(self.mean[case], self.sd[case], level)
    }

    fn log_density(&self, case: usize, x: f64) -> Option<f64> {
        (self.sd[case] > 0.0).then(|| -gaussian::log_score(x - self.mean[case], self.sd[case]))
    }

    fn mean_and_std_dev(&self, case: usize) -> (f64, f64) {
        (self.mean[case], self.sd[case])
    }

    fn fill_crps(&self, first: usize, y: &[f64], out: &mut [f64]) {
        elementwise!(out, [y = y, mean = self.mean[first..], sd = self.sd[first..]], {
            sd.mul_add(-FRAC_1_SQRT_PI, gaussian::mean_absolute(y - mean, sd))
        });
    }

    fn fill_threshold_crps(
        &self,
        first: usize,
        y: &[f64],
        range: RangeInclusive<f64>,
        out: &mut [f64],
    ) {
        let (low, high) = range.into_inner();
        elementwise!(out, [y = y, mean = self.mean[first..], sd = self.sd[first..]], {
            let y = y.max(low).min(high);
            let below = squared_cdf_area(y - mean, sd) - squared_cdf_area(low - mean, sd);
            below + (squared_cdf_area(mean - y, sd) - squared_cdf_area(mean - high, sd))
        });
    }

    fn fill_log_score(&self, first: usize, y: &[f64], out: &mut [f64]) {
        elementwise!(out, [y = y, mean = self.mean[first..], sd = self.sd[first..]], {
            gaussian::log_score(y - mean, sd)
        });
    }

    fn fill_levels(&self, first: usize, y: &[f64], low: &mut [f64], high: &mut [f64]) {
        let (mean, sd) = (&self.mean[first..], &self.sd[first..]);
        elementwise!(high, [y = y, mean = mean, sd = sd], gaussian::cdf(standardize(y - mean, sd)));
        elementwise!(low, [high = high, sd = sd, y = y, mean = mean], {
            if (sd == 0.0) & (y == mean) { 0.0 } else { high }
        });
    }

    fn fill_squared_error(&self, first: usize, y: &[f64], out: &mut [f64]) {
        elementwise!(out, [y = y, mean = self.mean[first..]], (mean - y) * (mean - y));
    }

    fn fill_moments(&self, first: usize, means: &mut [f64], std_devs: &mut [f64]) {
        means.copy_from_slice(&self.mean[first..][..means.len()]);
        std_devs.copy_from_slice(&self.sd[first..][..std_devs.len()]);
    }

    fn cost(&self) -> f64 {
        2.0
    }
}

/// ∫ F² up to x for N(0, sd²): x Φ(z)² + sd (2 φ(z) Φ(z) − Φ(√2 z)/√π), with z = x / sd.
#[inline(always)]
fn squared_cdf_area(x: f64, sd: f64) -> f64 {
    let z = standardize(x, sd);
    let cdf = gaussian::cdf(z);
    let rest = 2.0 * gaussian::density(z) * cdf - FRAC_1_SQRT_PI * gaussian::cdf(SQRT_2 * z);
    if cdf == 0.0 { 0.0 } else { x * cdf * cdf + sd * rest }
}

//! Log-normal forecasts.

use std::f64::consts::FRAC_1_SQRT_2;

use gp_simd::{erfcx, exp, ln};

use crate::blocks::elementwise;
use crate::error::{FINITE, POSITIVE};
use crate::{Forecast, Normal, Result, gaussian};

/// ln Y ~ N(μ, σ²). With w = (ln y − μ)/σ, the CRPS is
/// y (2Φ(w) − 1) + 2 exp(μ + σ²/2) (Φ(−σ/√2) − Φ(w − σ)).
#[derive(Clone, Copy, Debug)]
pub struct LogNormal<'a> {
    log: Normal<'a>,
}

impl<'a> LogNormal<'a> {
    /// The mean and the standard deviation of ln Y, for each case.
    ///
    /// # Errors
    ///
    /// If the slices are empty or differ in length, a value is not finite, or an sd is not positive.
    pub fn from_log_std_dev(mean_log: &'a [f64], sd_log: &'a [f64]) -> Result<Self> {
        FINITE.check("the mean of the log", mean_log, mean_log.len())?;
        POSITIVE.check("the sd of the log", sd_log, mean_log.len())?;
        Ok(Self { log: Normal { mean: mean_log, sd: sd_log } })
    }
}

impl Forecast for LogNormal<'_> {
    fn cases(&self) -> usize {
        self.log.mean.len()
    }

    fn cdf(&self, case: usize, x: f64) -> f64 {
        self.log.cdf(case, x.max(0.0).ln())
    }

    fn quantile(&self, case: usize, level: f64) -> f64 {
        self.log.quantile(case, level).exp()
    }

    fn log_density(&self, case: usize, x: f64) -> Option<f64> {
        Some(if x > 0.0 { self.log.log_density(case, x.ln())? - x.ln() } else { f64::NEG_INFINITY })
    }

    fn mean_and_std_dev(&self, case: usize) -> (f64, f64) {
        let variance = self.log.sd[case].powi(2);
        let mean = (self.log.mean[case] + 0.5 * variance).exp();
        (mean, mean * variance.exp_m1().sqrt())
    }

    fn fill_crps(&self, first: usize, y: &[f64], out: &mut [f64]) {
        elementwise!(out, [y = y, mu = self.log.mean[first..], sigma = self.log.sd[first..]], {
            let w = (ln(y.max(0.0)) - mu) / sigma;
            // Each product of the mean and a tail of Φ is taken in one exponential, as the mean
            // alone overflows long before the score does.
            let spread = exp(mu + 0.25 * sigma * sigma) * erfcx(0.5 * sigma);
            let tail = y * exp(-0.5 * w * w) * erfcx((w - sigma).abs() * FRAC_1_SQRT_2);
            let below = if w < sigma { tail } else { 2.0 * exp(mu + 0.5 * sigma * sigma) - tail };
            y * (2.0 * gaussian::cdf(w) - 1.0) + spread - below
        });
    }

    fn fill_log_score(&self, first: usize, y: &[f64], out: &mut [f64]) {
        // Short loops keep the processor busier than one long one.
        let mut logs = vec![0.0; y.len()];
        elementwise!(&mut logs, [y = y], ln(y));
        let (mu, sigma) = (&self.log.mean[first..], &self.log.sd[first..]);
        elementwise!(out, [y = y, log = logs, mu = mu, sigma = sigma], {
            let score = gaussian::log_score(log - mu, sigma) + log;
            if y > 0.0 { score } else { f64::INFINITY }
        });
    }

    fn cost(&self) -> f64 {
        6.0
    }
}

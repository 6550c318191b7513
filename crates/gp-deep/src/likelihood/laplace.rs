//! The forecast under Laplace noise: a normal variable plus a Laplace one, taken back through a warp.

use std::f64::consts::FRAC_1_SQRT_2;

use gp_core::Warp;
use gp_scoring::{Forecast, Normal};
use gp_simd::{erfc, erfcx};

/// Forecasts of new observations under [`Likelihood::Laplace`](crate::Likelihood::Laplace).
#[derive(Clone, Debug)]
pub struct LaplaceForecast {
    pub(crate) mean: Vec<f64>,
    pub(crate) std_dev: Vec<f64>,
    pub(crate) scale: f64,
    pub(crate) warp: Warp,
}

impl LaplaceForecast {
    /// The standard score t of z, and the logs of A(±t) = exp(r²/2 ∓ t r) Φ(±t − r), with r = σ/b.
    fn tails(&self, case: usize, z: f64) -> (f64, [f64; 2]) {
        let sd = self.std_dev[case].max(1e-12 * self.scale);
        let (t, r) = ((z - self.mean[case]) / sd, sd / self.scale);
        let log_tail = |t: f64| match (r - t) * FRAC_1_SQRT_2 {
            u if u > 0.0 => (0.5 * erfcx(u)).ln() - 0.5 * t * t,
            u => (0.5 * erfc(u)).ln() + r * (0.5 * r - t),
        };
        (t, [t, -t].map(log_tail))
    }
}

impl Forecast for LaplaceForecast {
    fn cases(&self) -> usize {
        self.mean.len()
    }

    fn cdf(&self, case: usize, x: f64) -> f64 {
        let (t, [upper, lower]) = self.tails(case, self.warp.edge(x));
        (Normal::cdf_of(0.0, 1.0, t) - 0.5 * (upper.exp() - lower.exp())).clamp(0.0, 1.0)
    }

    fn mass(&self, case: usize, x: f64) -> f64 {
        if self.warp.forward(x).0 == f64::NEG_INFINITY { self.cdf(case, x) } else { 0.0 }
    }

    fn log_density(&self, case: usize, x: f64) -> Option<f64> {
        let (z, log_slope) = self.warp.forward(x);
        let (_, [a, b]) = self.tails(case, z);
        Some(if z.is_finite() {
            a.max(b) + (-(a - b).abs()).exp().ln_1p() - (2.0 * self.scale).ln() + log_slope
        } else {
            f64::NEG_INFINITY
        })
    }
}

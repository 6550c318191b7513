//! Helpers that several test files share.
#![allow(dead_code, reason = "each test file uses a part")]

use gp_scoring::Forecast;
use rand::{RngExt, rngs::StdRng};
use rand_distr::StandardNormal;

#[track_caller]
pub fn assert_close(got: f64, expected: f64, tolerance: f64) {
    assert!((got - expected).abs() <= tolerance * expected.abs(), "{got} against {expected}");
}

pub fn normals(rng: &mut StdRng, n: usize) -> Vec<f64> {
    autoregressive(rng, n, 0.0)
}

/// A stationary AR(1) series of standard normals.
pub fn autoregressive(rng: &mut StdRng, n: usize, correlation: f64) -> Vec<f64> {
    let mut state: f64 = rng.sample(StandardNormal);
    let innovation = (1.0 - correlation * correlation).sqrt();
    let next = |_| {
        state = correlation * state + innovation * rng.sample::<f64, _>(StandardNormal);
        state
    };
    (0..n).map(next).collect()
}

pub fn affine(values: &[f64], scale: f64, shift: f64) -> Vec<f64> {
    values.iter().map(|value| scale * value + shift).collect()
}

/// Hides everything but the CDF, so that the rest comes from quadrature.
pub struct CdfOnly<'a>(pub &'a dyn Forecast);

impl Forecast for CdfOnly<'_> {
    fn cases(&self) -> usize {
        self.0.cases()
    }

    fn cdf(&self, case: usize, x: f64) -> f64 {
        self.0.cdf(case, x)
    }
}

//! The standard normal law, in forms that vectorise and keep their accuracy in the tails.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI, SQRT_2};

use gp_simd::{erfc, erfcx, exp, ln};

pub(crate) const FRAC_1_SQRT_PI: f64 = 0.5 * FRAC_2_SQRT_PI;
pub(crate) const LN_SQRT_2PI: f64 = 0.918_938_533_204_672_8;

/// Φ(z).
#[inline(always)]
pub(crate) fn cdf(z: f64) -> f64 {
    0.5 * erfc(-z * FRAC_1_SQRT_2)
}

/// φ(z).
#[inline(always)]
pub(crate) fn density(z: f64) -> f64 {
    FRAC_1_SQRT_PI * FRAC_1_SQRT_2 * exp(-0.5 * z * z)
}

/// Φ⁻¹(level), which is infinite at 0 and 1.
pub(crate) fn quantile(level: f64) -> f64 {
    -SQRT_2 * statrs::function::erf::erfc_inv(2.0 * level)
}

/// `error / sd`, where a point forecast that is exactly right lies wholly at or below y.
#[inline(always)]
pub(crate) fn standardize(error: f64, sd: f64) -> f64 {
    if (error == 0.0) & (sd == 0.0) { f64::INFINITY } else { error / sd }
}

/// −ln p(error) under N(0, sd²), or NaN if sd is 0.
#[inline(always)]
pub(crate) fn log_score(error: f64, sd: f64) -> f64 {
    let z = error / sd;
    (0.5 * z).mul_add(z, ln(sd) + LN_SQRT_2PI)
}

/// E|X| for X ~ N(mean, sd²): |mean| + 2 sd (φ(z) − z Φ(−z)), with z = |mean| / sd.
#[inline(always)]
pub(crate) fn mean_absolute(mean: f64, sd: f64) -> f64 {
    let x = mean.abs() / sd * FRAC_1_SQRT_2;
    // The second term has vanished long before 26. The cap also takes the NaN of 0/0.
    let x = if x < 26.0 { x } else { 26.0 };
    let excess = SQRT_2 * exp(-x * x) * x.mul_add(-erfcx(x), FRAC_1_SQRT_PI);
    sd.mul_add(excess, mean.abs())
}

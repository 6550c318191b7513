//! The standard normal law.

use std::f64::consts::TAU;

use gp_scoring::Normal;

pub fn log_density(t: f64) -> f64 {
    -0.5 * (t * t + TAU.ln())
}

pub fn density(t: f64) -> f64 {
    log_density(t).exp()
}

pub fn cdf(t: f64) -> f64 {
    Normal::cdf_of(0.0, 1.0, t)
}

pub fn quantile(level: f64) -> f64 {
    Normal::quantile_of(0.0, 1.0, level)
}

/// log E[max(t + ε, 0)] = log(φ(t) + t Φ(t)), which stays finite far below 0.
pub fn log_improvement(t: f64) -> f64 {
    if t > -20.0 {
        return (density(t) + t * cdf(t)).ln();
    }
    let u = (t * t).recip();
    log_density(t) + (u * gp_simd::polynomial(u, &[1.0, -3.0, 15.0, -105.0, 945.0, -10_395.0])).ln()
}

//! The published models, with their starts and bounds. Each subtracts the targets' average, as
//! scikit-learn does.

use anyhow::Result;
use gp_core::kernels::{Kernel, Param, bounded, fixed, matern52, periodic, rbf};
use gp_core::{FitOptions, Gp, Mean, Noise, Posterior};

use crate::data::Data;

/// A free parameter that starts at `value`, within [10⁻⁵, 10⁷].
pub fn start(value: f64) -> Param {
    bounded(value, 1e-5..=1e7)
}

/// A model with [`Mean::Average`] and this noise variance.
pub fn centered(kernel: Kernel, noise: Param) -> Result<Gp> {
    Ok(Gp::new(kernel, Noise::variance(noise))?.with_mean(Mean::Average))
}

/// Fits from the written start alone.
pub fn fit_once(gp: &Gp, data: &Data) -> Result<Posterior> {
    Ok(gp.fit(&data.x, &data.y, &FitOptions::default().restarts(0))?.0)
}

/// Fits with the default restarts.
pub fn fit_with_restarts(gp: &Gp, data: &Data) -> Result<Posterior> {
    Ok(gp.fit(&data.x, &data.y, &FitOptions::default())?.0)
}

/// 4 · Per(1), with the period fixed at a year.
pub fn annual_cycle() -> Kernel {
    start(4.0) * periodic(start(1.0), fixed(1.0))
}

/// 2500 · RBF(50) + 4 · Per(1) · RBF(100) + 0.25 · RBF(1), with noise 0.04.
pub fn mauna_loa() -> Result<Gp> {
    let trend = (start(2500.0) * rbf(start(50.0))).named("trend");
    let season = (annual_cycle() * rbf(start(100.0))).named("season");
    let short = (start(0.25) * rbf(start(1.0))).named("short");
    centered(trend + season + short, start(0.04))
}

/// 1 · `family`(1), with noise 0.3, all within [10⁻³, 10³].
pub fn california(family: impl FnOnce(Param) -> Kernel) -> Result<Gp> {
    let start = |value| bounded(value, 1e-3..=1e3);
    centered(start(1.0) * family(start(1.0)), start(0.3))
}

/// The model of the speed comparisons: Matérn-5/2 with a length scale for each of eight inputs.
pub fn california_matern52() -> Result<Gp> {
    california(|scale| matern52([scale; 8]))
}

//! The motorcycle impact, with constant noise.

use anyhow::{Context, Result};
use gp_benches::data;
use gp_benches::models::{centered, fit_once, start};
use gp_core::kernels::{Kernel, Param, matern32, matern52, rbf};
use nalgebra::{DMatrix, DVector, dmatrix};

use super::Section;
use super::measures::parameter;

pub const EVIDENCE: f64 = -621.2373;

pub fn compute(section: &mut Section) -> Result<()> {
    section.text(
        "The first example of *Gaussian-Process Regression: A Prior Over Functions*, which gives no \
         figures for it. `mcycle.csv` is fitted with `2000·RBF(5)` and noise 500.",
    );
    let data = data::motorcycle()?;
    let fit = |family: fn(Param) -> Kernel| {
        fit_once(&centered(start(2000.0) * family(start(5.0)), start(500.0))?, &data)
    };
    let posterior = fit(rbf)?;
    section.row("Evidence", posterior.evidence().total(), 4).near(EVIDENCE, 0.001);
    for (quantity, name, decimals, reference) in [
        ("Variance, 1,000 g²", "rbf.variance", 2, 2.0579),
        ("Length scale, ms", "rbf.length_scale", 2, 5.2165),
        ("Noise, 1,000 g²", "noise.variance", 3, 0.50879),
    ] {
        let unit = if name.ends_with("variance") { 1000.0 } else { 1.0 };
        let ours = parameter(&posterior, name)? / unit;
        section.row(quantity, ours, decimals).near_percent(reference, 1.0);
    }

    let times = dmatrix![10.0; 20.0; 30.0; 40.0];
    let latent = posterior.predict_latent(&times)?;
    let references = [(1.95, 6.72), (-114.61, 5.64), (30.37, 6.55), (3.19, 7.19)];
    for (i, (mean, sd)) in references.into_iter().enumerate() {
        section.row(format!("Mean at {} ms", times[i]), latent.mean()[i], 2).near(mean, 0.05);
        section.row(format!("Latent sd at {} ms", times[i]), latent.std_dev()[i], 2).near(sd, 0.02);
    }

    let grid = DMatrix::from_fn(6001, 1, |step, _| step as f64 / 100.0);
    let curve = posterior.predict_mean(&grid)?;
    for (name, sign, height, time) in [("Dip", -1.0, -119.9, 21.2), ("Rebound", 1.0, 38.3, 31.8)] {
        let extreme =
            (0..curve.len()).max_by(|&a, &b| (sign * curve[a]).total_cmp(&(sign * curve[b])));
        let extreme = extreme.context("an empty grid")?;
        section.row(format!("{name}, g"), curve[extreme], 1).near(height, 0.2);
        section.row(format!("{name}, ms"), grid[extreme], 1).near(time, 0.2);
    }

    section.row("Evidence with `M52`", fit(matern52)?.evidence().total(), 4).near(-622.7212, 0.001);
    section.row("Evidence with `M32`", fit(matern32)?.evidence().total(), 4).near(-623.7845, 0.001);

    let held_out = posterior.leave_one_out()?.summary()?;
    section.row("Leave-one-out CRPS", held_out.crps, 3).near(12.808, 0.005);
    section
        .row("Leave-one-out log score", held_out.log_score.context("no density")?, 3)
        .near(4.57, 0.005);

    // Kernel ridge regression on every row, with λ = noise / variance, by nalgebra's LU.
    let ridge = parameter(&posterior, "noise.variance")? / parameter(&posterior, "rbf.variance")?;
    let (k, y) = (
        rbf(parameter(&posterior, "rbf.length_scale")?).matrix(&data.x)?,
        DVector::from_column_slice(&data.y),
    );
    let weights = (&k + DMatrix::from_diagonal_element(y.len(), y.len(), ridge))
        .lu()
        .solve(&y.add_scalar(-y.mean()));
    let gap = (k * weights.context("a singular system")?).add_scalar(y.mean())
        - DVector::from(posterior.predict_mean(&data.x)?);
    section
        .row("Largest gap between the mean and kernel ridge regression", gap.amax(), 9)
        .reference("4e-12")
        .require("< 1e-8", gap.amax() < 1e-8);
    Ok(())
}

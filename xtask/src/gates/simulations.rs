//! Calibration, sharpness and local maxima, on simulated data.

use std::f64::consts::{PI, SQRT_2};

use anyhow::Result;
use gp_benches::data::Csv;
use gp_benches::models::{fit_once, fit_with_restarts, start};
use gp_core::kernels::{fixed, rbf};
use gp_core::{Gp, Mean, Noise};
use gp_scoring::{Normal, coverage, crps, pit_histogram};
use rand::{RngExt, SeedableRng, rngs::StdRng};
use rand_distr::StandardNormal;

use super::Section;
use super::closed_forms::unit_model;
use super::measures::parameter;

pub fn compute(section: &mut Section) -> Result<()> {
    section.text("From *Gaussian processes, scoring rules and calibration*. The mean is zero.");
    calibration(section)?;
    sharpness(section)?;
    local_maxima(section)
}

fn calibration(section: &mut Section) -> Result<()> {
    section.text(
        "Each of the four functions in `sim_calibration.csv` is conditioned on its 150 training rows \
         with the true model, `1·RBF(1)` and noise 0.09. The 4,000 test rows are pooled, and scored \
         with the noise in the band (observed) and without it (latent).",
    );
    let file = Csv::open("sim_calibration")?;
    let [mut y, mut mean, mut observed_sd, mut latent_sd] = [const { Vec::new() }; 4];
    for function in ["0", "1", "2", "3"] {
        let rows = file.filter("function", function)?;
        let split = |name| rows.filter("split", name)?.data(&["x"], "y");
        let (train, test) = (split("train")?, split("test")?);
        let posterior = unit_model(0.09)?.condition(&train.x, &train.y)?;
        let observed = posterior.predict_observed(&test.x)?;
        y.extend_from_slice(&test.y);
        mean.extend_from_slice(observed.mean());
        observed_sd.extend_from_slice(observed.std_dev());
        latent_sd.extend_from_slice(posterior.predict_latent(&test.x)?.std_dev());
    }
    for (band, sd, shares, counts, bins) in [
        (
            "Observed",
            observed_sd,
            [0.504, 0.812, 0.953],
            [2016, 3248, 3813],
            [799, 831, 783, 809, 778],
        ),
        (
            "Latent",
            latent_sd,
            [0.147, 0.280, 0.404],
            [587, 1121, 1618],
            [1659, 256, 213, 250, 1622],
        ),
    ] {
        let forecast = Normal::from_std_dev(&mean, &sd)?;
        for ((percent, share), count) in [50.0, 80.0, 95.0].into_iter().zip(shares).zip(counts) {
            let ours = coverage(&y, &forecast, percent / 100.0)?.count;
            let row = section.row(format!("{band}: rows in the {percent}% band"), ours, 0);
            row.published(format!("{share:.3} of them")).near(f64::from(count), 1.0);
        }
        for ((bin, ours), count) in (1..).zip(pit_histogram(&y, &forecast, 5)?).zip(bins) {
            let row = section.row(format!("{band}: rows in PIT bin {bin} of 5"), ours, 0);
            row.published(count).near(f64::from(count), 1.0);
        }
    }
    Ok(())
}

fn sharpness(section: &mut Section) -> Result<()> {
    section.text(
        "With μ ~ N(0, 1) and y ~ N(μ, 1), both N(μ, 1) and the climatology N(0, 2) are calibrated. \
         The CRPS tells them apart, here over 10⁵ draws.",
    );
    let (cases, mut rng) = (100_000, StdRng::seed_from_u64(0));
    let mut draw = || rng.sample::<f64, _>(StandardNormal);
    let signal: Vec<f64> = (0..cases).map(|_| draw()).collect();
    let y: Vec<f64> = signal.iter().map(|signal| signal + draw()).collect();
    for (name, mean, sd, published, reference, exact) in [
        ("N(μ, 1)", signal, 1.0, 0.564, 0.566, "1/√π"),
        ("the climatology", vec![0.0; cases], SQRT_2, 0.798, 0.799, "√(2/π)"),
    ] {
        let ours = crps(&y, &Normal::from_std_dev(&mean, &vec![sd; cases])?)?.mean();
        let met = (ours - sd / PI.sqrt()).abs() <= 0.008;
        let row = section.row(format!("CRPS of {name}"), ours, 3);
        row.published(published).reference(reference).require(format!("{exact} ±0.008"), met);
    }
    Ok(())
}

fn local_maxima(section: &mut Section) -> Result<()> {
    section.text(
        "The evidence of `sim_two_optima.csv` has two maxima in ℓ, the only free parameter, when the \
         noise sd is 0.25, and one when it is 0.5. The source does not give its own ten points, so \
         its length scales differ.",
    );
    let data = Csv::open("sim_two_optima")?.data(&["x"], "y")?;
    for (noise_sd, from, restarts, published, length_scale, evidence) in [
        (0.25, 0.5, false, "0.84", 0.8768, -10.08967),
        (0.25, 8.0, false, "4.89", 4.9335, -10.59663),
        (0.25, 8.0, true, "", 0.8768, -10.08967),
        (0.5, 0.5, false, "", 4.9728, -8.67382),
        (0.5, 8.0, false, "", 4.9728, -8.67382),
    ] {
        let noise = Noise::variance(fixed(noise_sd * noise_sd));
        let gp = Gp::new(fixed(1.0) * rbf(start(from)), noise)?.with_mean(Mean::Zero);
        let posterior =
            if restarts { fit_with_restarts(&gp, &data) } else { fit_once(&gp, &data) }?;
        let how = if restarts { " with restarts" } else { "" };
        let name = format!("Noise sd {noise_sd}, from ℓ = {from}{how}");
        let ours = parameter(&posterior, "rbf.length_scale")?;
        section
            .row(format!("{name}: ℓ"), ours, 2)
            .published(published)
            .near_percent(length_scale, 1.0);
        section
            .row(format!("{name}: evidence"), posterior.evidence().total(), 4)
            .reference(evidence);
    }
    Ok(())
}

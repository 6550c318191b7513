//! The composite kernel on the long CO₂ record, and its failed forecast of 2012.

use anyhow::Result;
use gp_benches::models::fit_once;
use gp_benches::{data, models};
use gp_core::kernels::{constant, fixed};
use gp_core::{Gp, Mean, Noise};
use nalgebra::{DVector, dmatrix};

use super::Section;
use super::measures::parameter;

pub const EVIDENCE: f64 = -140.881;
pub const LEAST_EVIDENCE: f64 = -140.90;
pub const JANUARY_2012: f64 = 2012.041667;

pub fn compute(section: &mut Section) -> Result<()> {
    section.text(
        "From *Gaussian-Process Regression: A Prior Over Functions*. `co2_monthly_1958_2001.csv` is \
         fitted with `2500·RBF(50) + 4·Per(1)·RBF(100) + 0.25·RBF(1)` and noise 0.04, and forecasts \
         January 2012 in ppm. The evidence is nearly flat in the trend's length scale. The source \
         measures the miss against 393.8, which matches the mean of 2012; January itself was 393.07.",
    );
    let (data, date) = (data::mauna_loa()?, dmatrix![JANUARY_2012]);
    let posterior = fit_once(&models::mauna_loa()?, &data)?;
    let forecast = posterior.predict_observed(&date)?;
    let (mean, sd, (lower, upper)) =
        (forecast.mean()[0], forecast.std_dev()[0], forecast.interval(0.95)?);
    let scale = parameter(&posterior, "trend.rbf.length_scale")?;

    section
        .row("Evidence", posterior.evidence().total(), 3)
        .reference(EVIDENCE)
        .at_least(LEAST_EVIDENCE);
    section
        .row("Trend's length scale, years", scale, 1)
        .published(56)
        .reference(51.9)
        .between(48.0, 58.0);
    let parts = posterior.components(&data.x)?;
    let [trend, season, short, level] =
        [0, 1, 2, 3].map(|part| DVector::from_column_slice(&parts[part].mean));
    let (trend, fitted) = (&trend + &level, &trend + &season + &short + &level);
    section
        .row("Season, highest less lowest", season.max() - season.min(), 2)
        .published(6.6)
        .reference(6.46)
        .between(6.3, 6.7);
    section.row("Trend in the first month", trend[0], 2).near(315.16, 0.2);
    section.row("Trend in the last month", trend[trend.len() - 1], 2).near(371.32, 0.2);
    section.row("sd of the short term", short.variance().sqrt(), 3).near(0.488, 0.03);
    section
        .row(
            "sd of the residual",
            (DVector::from_column_slice(&data.y) - fitted).variance().sqrt(),
            3,
        )
        .near(0.22, 0.03);
    section.row("Forecast", mean, 2).published(385.9).reference(385.64).between(385.4, 386.0);
    section.row("Its sd", sd, 2).reference(1.38).between(1.30, 1.45);
    section.row("95% band, lower end", lower[0], 1).published(383.3).reference(382.9);
    section.row("95% band, upper end", upper[0], 1).published(388.6).reference(388.3);
    section
        .row("Miss against 393.8, in sd", (393.8 - mean) / sd, 1)
        .published(5.8)
        .reference(5.9)
        .between(5.5, 6.3);

    for (name, basis, published, reference) in [
        ("Least-squares line", Mean::Linear, "11.5 low", 382.329),
        ("Least-squares parabola", Mean::Quadratic, "within 1.4", 392.408),
    ] {
        // The mean's intercept absorbs a constant kernel, which leaves ordinary least squares.
        let gp = Gp::new(constant(fixed(1.0)), Noise::variance(fixed(1.0)))?.with_mean(basis);
        let ours = gp.condition(&data.x, &data.y)?.predict_mean(&date)?[0];
        section.row(name, ours, 3).published(published).near(reference, 0.01);
    }
    Ok(())
}

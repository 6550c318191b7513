//! The figures that several gates take from a fitted model.

use anyhow::{Context, Result};
use gp_benches::data::Data;
use gp_core::{Observed, Posterior};
use gp_scoring::{Coverage, coverage, crps, squared_error};

/// The value of the parameter with this name.
pub fn parameter(posterior: &Posterior, name: &str) -> Result<f64> {
    let parameters = posterior.parameters();
    let found = parameters.iter().find(|parameter| parameter.name == name);
    found.map(|parameter| parameter.value).with_context(|| {
        let names: Vec<&String> = parameters.iter().map(|parameter| &parameter.name).collect();
        format!("no parameter {name} among {names:?}")
    })
}

/// The restricted evidence for a basis in years / 20. Ours is for one in years, and dividing a
/// column by c adds log c.
pub fn evidence_in_units_of_20_years(posterior: &Posterior) -> f64 {
    let powers: usize = (0..posterior.coefficients().len()).sum();
    posterior.evidence().total() + powers as f64 * 20f64.ln()
}

/// The mean width of the 95% interval.
pub fn mean_width(forecast: &Observed) -> Result<f64> {
    let (lower, upper) = forecast.interval(0.95)?;
    Ok(upper.iter().zip(&lower).map(|(upper, lower)| upper - lower).sum::<f64>()
        / upper.len() as f64)
}

/// How a model forecasts held-out rows.
pub struct Skill {
    pub mse: f64,
    pub crps: f64,
    /// Of the central 50%, 90% and 95% intervals.
    pub coverage: [Coverage; 3],
    /// The mean width of the 95% interval.
    pub width: f64,
}

impl Skill {
    pub fn of(posterior: &Posterior, test: &Data) -> Result<Self> {
        Self::of_forecast(&test.y, &posterior.predict_observed(&test.x)?)
    }

    pub fn of_forecast(truth: &[f64], forecast: &Observed) -> Result<Self> {
        let covered = |level| coverage(truth, forecast, level);
        Ok(Self {
            mse: squared_error(truth, forecast)?.mean(),
            crps: crps(truth, forecast)?.mean(),
            coverage: [covered(0.5)?, covered(0.9)?, covered(0.95)?],
            width: mean_width(forecast)?,
        })
    }

    pub fn rmse(&self) -> f64 {
        self.mse.sqrt()
    }
}

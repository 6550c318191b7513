//! Summaries of samples, and of their errors.

use anyhow::Result;
use gp_core::Observed;
use gp_scoring::{Ensemble, Forecast, coverage, crps, squared_error};
use nalgebra::DMatrix;

use crate::gates::Section;
use crate::gates::section::Row;

pub fn mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let (sum, count) = values.into_iter().fold((0.0, 0.0), |(sum, n), x| (sum + x, n + 1.0));
    sum / count
}

/// The quantiles of a sample, interpolated linearly.
pub fn quantiles<const N: usize>(
    values: impl IntoIterator<Item = f64>,
    levels: [f64; N],
) -> [f64; N] {
    let mut sorted = Vec::from_iter(values);
    sorted.sort_by(f64::total_cmp);
    levels.map(|level| {
        let place = level * (sorted.len() - 1) as f64;
        let (below, above) = (sorted[place.floor() as usize], sorted[place.ceil() as usize]);
        below + place.fract() * (above - below)
    })
}

pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    quantiles(values, [0.5])[0]
}

/// The largest magnitude; NaN if any is.
pub fn largest(values: impl IntoIterator<Item = f64>) -> f64 {
    values.into_iter().map(f64::abs).max_by(f64::total_cmp).unwrap_or(f64::NAN)
}

/// mean |found − wanted| / mean |wanted|.
pub fn relative_error(found: &[f64], wanted: &[f64]) -> f64 {
    mean(found.iter().zip(wanted).map(|(a, b)| (a - b).abs()))
        / mean(wanted.iter().map(|b| b.abs()))
}

/// The share of `truth` within the central interval of its row of `samples`.
pub fn sample_coverage(truth: &[f64], samples: &DMatrix<f64>, level: f64) -> f64 {
    mean(truth.iter().zip(samples.row_iter()).map(|(y, row)| {
        let [low, high] = quantiles(row.iter().copied(), [0.5 - 0.5 * level, 0.5 + 0.5 * level]);
        f64::from((low..=high).contains(y))
    }))
}

/// How forecasts score.
#[derive(Clone, Copy)]
pub struct Accuracy {
    pub rmse: f64,
    pub crps: f64,
    /// Of the central 90% intervals.
    pub coverage: f64,
}

impl Accuracy {
    pub fn of(truth: &[f64], forecast: &dyn Forecast) -> Result<Self> {
        Ok(Self {
            rmse: squared_error(truth, forecast)?.mean().sqrt(),
            crps: crps(truth, forecast)?.mean(),
            coverage: coverage(truth, forecast, 0.9)?.fraction,
        })
    }

    /// `samples` has a row for each case.
    pub fn of_samples(truth: &[f64], samples: &DMatrix<f64>) -> Result<Self> {
        let by_case = samples.transpose();
        let scores = Self::of(truth, &Ensemble::new(by_case.as_slice(), samples.ncols())?)?;
        Ok(Self { coverage: sample_coverage(truth, samples, 0.9), ..scores })
    }

    /// Adds the rows of its RMSE, its coverage and its CRPS.
    pub fn report<'s>(
        self,
        section: &'s mut Section,
        model: &str,
        decimals: usize,
    ) -> &'s mut [Row; 3] {
        section.rows([
            (format!("{model}: RMSE"), self.rmse, decimals),
            (format!("{model}: 90% coverage"), self.coverage, 3),
            (format!("{model}: CRPS"), self.crps, decimals),
        ])
    }

    pub fn average(runs: &[Self]) -> Self {
        Self {
            rmse: mean(runs.iter().map(|run| run.rmse)),
            crps: mean(runs.iter().map(|run| run.crps)),
            coverage: mean(runs.iter().map(|run| run.coverage)),
        }
    }
}

/// The mean of z²: above 1, the forecasts are too narrow.
pub fn calibration(truth: &[f64], forecast: &Observed) -> f64 {
    let laws = forecast.mean().iter().zip(forecast.std_dev());
    mean(truth.iter().zip(laws).map(|(y, (mean, sd))| ((y - mean) / sd).powi(2)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantiles_interpolate_between_the_sorted_values() {
        assert_eq!(quantiles([4.0, 0.0, 2.0], [0.0, 0.25, 0.5, 1.0]), [0.0, 1.0, 2.0, 4.0]);
    }

    #[test]
    fn the_largest_error_does_not_hide_a_nan() {
        assert_eq!(largest([1.0, -3.0, 2.0]), 3.0);
        assert!(largest([1.0, -f64::NAN, 2.0]).is_nan());
    }
}

//! How a model forecasts the folded section's new holes.

use anyhow::Result;
use gp_benches::networks::folded::{Design, SAMPLES_IN_A_HOLE, STORED, Survey};
use gp_core::Predictor;
use gp_scoring::log_score;

use super::statistics::{calibration, mean, median};
use super::{exact_gp, for_each};

#[derive(Clone, Copy)]
pub struct HoleScores {
    /// The mean and the median, over the holes, of the sum of a hole's log densities.
    pub score: f64,
    pub median: f64,
    pub calibration: f64,
}

impl HoleScores {
    pub fn of(model: &impl Predictor, survey: &Survey) -> Result<Self> {
        let forecast = model.observed((&survey.test.x).into())?;
        let losses = log_score(&survey.test.y, &forecast)?;
        let holes = losses.chunks(SAMPLES_IN_A_HOLE).map(|hole| -hole.iter().sum::<f64>());
        Ok(Self {
            score: mean(holes.clone()),
            median: median(holes),
            calibration: calibration(&survey.test.y, &forecast),
        })
    }

    /// On each survey, from the first start.
    pub fn of_design(design: Design, surveys: &[Survey]) -> Result<Vec<Self>> {
        for_each(surveys, |survey| Self::of(&design.fit(survey, 0)?, survey))
    }

    pub fn of_exact_gp(surveys: &[Survey]) -> Result<Vec<Self>> {
        for_each(surveys, |survey| Self::of(&exact_gp(&survey.train)?, survey))
    }
}

pub fn mean_score(runs: &[HoleScores]) -> f64 {
    mean(runs.iter().map(|run| run.score))
}

pub fn stored_surveys() -> Result<Vec<Survey>> {
    STORED.into_iter().map(Survey::stored).collect()
}

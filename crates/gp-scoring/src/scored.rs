//! Everything that a tally takes from each case, column by column.

use std::ops::Range;

use crate::blocks::{self, elementwise};
use crate::error::{FINITE, NON_NEGATIVE, PROBABILITY};
use crate::forecast::with_law;
use crate::scores::OBSERVATION;
use crate::{Ensemble, Forecast, Result};

/// What the forecasts in one tally have in common.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Kind {
    pub ensemble: bool,
    pub known_levels: Option<Vec<f64>>,
}

/// The columns. One that a forecast does not define is NaN.
#[derive(Clone, Copy)]
pub(crate) enum Term {
    Error,
    SquaredError,
    StdDev,
    /// The squared error that the forecast expects of its mean.
    Variance,
    SquaredZ,
    LogScore,
    FairCrps,
    Crps,
    Observation,
    Weight,
    /// The range of levels at which the observation fell.
    Low,
    High,
    /// The middle of that range less ½, and the square of that.
    Side,
    Size,
    MissingMembers,
}

/// The first terms, of which a tally keeps only the mean.
pub(crate) const AVERAGED: usize = Term::FairCrps as usize + 1;
const TERMS: usize = Term::MissingMembers as usize + 1;

/// Some scored cases.
#[derive(Default)]
pub(crate) struct Scored(pub [Vec<f64>; TERMS]);

impl std::ops::Index<Term> for Scored {
    type Output = [f64];

    fn index(&self, term: Term) -> &[f64] {
        &self.0[term as usize]
    }
}

impl Scored {
    /// Scores every case, in blocks.
    pub fn all(
        y: &[f64],
        forecast: &dyn Forecast,
        weights: Option<&[f64]>,
    ) -> Result<(Kind, Vec<Self>)> {
        FINITE.check(OBSERVATION, y, forecast.cases())?;
        weights.map_or(Ok(()), |weights| NON_NEGATIVE.check("the weight", weights, y.len()))?;
        with_law(forecast, |law| {
            let fair = law.as_ensemble().and_then(|ensemble| ensemble.fair().ok());
            let score = |block: Range<usize>| {
                let weights = weights.map(|weights| &weights[block.clone()]);
                Self::block(block.start, &y[block], weights, law, fair.as_ref())
            };
            let blocks = blocks::map(y.len(), 3.0 * law.cost() + 5.0, score);
            let kind =
                Kind { ensemble: law.as_ensemble().is_some(), known_levels: law.known_levels() };
            Ok((kind, blocks.into_iter().collect::<Result<_>>()?))
        })
    }

    fn block(
        first: usize,
        y: &[f64],
        weights: Option<&[f64]>,
        law: &dyn Forecast,
        fair: Option<&Ensemble<'_>>,
    ) -> Result<Self> {
        let mut columns = std::array::from_fn(|_| vec![f64::NAN; y.len()]);
        let [
            error,
            squared_error,
            sd,
            variance,
            squared_z,
            log_score,
            fair_crps,
            crps,
            observation,
            weight,
            low,
            high,
            side,
            size,
            missing,
        ] = &mut columns;
        law.fill_levels(first, y, low, high);
        PROBABILITY.check_block("the forecast's CDF", first, high)?;
        law.fill_crps(first, y, crps);
        law.fill_log_score(first, y, log_score);
        fair.iter().for_each(|fair| fair.fill_crps(first, y, fair_crps));
        // `observation` holds the means until it is filled.
        law.fill_moments(first, observation, sd);
        elementwise!(error, [mean = observation, y = y], mean - y);
        elementwise!(squared_error, [error = error], error * error);
        elementwise!(variance, [sd = sd], sd * sd);
        elementwise!(side, [low = low, high = high], 0.5 * (low + high) - 0.5);
        elementwise!(size, [side = side], side * side);
        observation.copy_from_slice(y);
        match weights {
            Some(weights) => weight.copy_from_slice(weights),
            None => weight.fill(1.0),
        }
        if let Some(ensemble) = law.as_ensemble() {
            for i in 0..y.len() {
                variance[i] *= ensemble.size_factor(first + i);
                missing[i] = (ensemble.size() - ensemble.size_of(first + i)) as f64;
            }
        } else {
            missing.fill(0.0);
            elementwise!(squared_z, [error = error, sd = sd], {
                if sd > 0.0 { (error / sd).powi(2) } else { f64::NAN }
            });
        }
        Ok(Self(columns))
    }

    pub fn len(&self) -> usize {
        self.0[0].len()
    }

    /// Adds a copy of one case.
    pub fn push(&mut self, from: &Self, case: usize) {
        self.0.iter_mut().zip(&from.0).for_each(|(column, from)| column.push(from[case]));
    }
}

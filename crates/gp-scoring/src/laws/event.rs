//! Probabilities of events: the Brier score and the reliability diagram.

use crate::blocks::{self, elementwise};
use crate::error::{PROBABILITY, check_bins, check_length};
use crate::{Error, Forecast, Result, Scores};

/// The probability that an event happens, as a forecast of an outcome that is 1 or 0. Its CRPS is
/// the [`brier_score`].
#[derive(Clone, Copy, Debug)]
pub struct Event<'a>(&'a [f64]);

impl<'a> Event<'a> {
    /// One probability for each case.
    ///
    /// # Errors
    ///
    /// If there is none, or one is not from 0 to 1.
    pub fn new(probability: &'a [f64]) -> Result<Self> {
        PROBABILITY.check("the probability", probability, probability.len())?;
        Ok(Self(probability))
    }
}

impl Forecast for Event<'_> {
    fn cases(&self) -> usize {
        self.0.len()
    }

    fn cdf(&self, case: usize, x: f64) -> f64 {
        if x >= 1.0 { 1.0 } else { f64::from(x >= 0.0) * (1.0 - self.0[case]) }
    }

    fn mass(&self, case: usize, x: f64) -> f64 {
        if x == 1.0 { self.0[case] } else { f64::from(x == 0.0) * (1.0 - self.0[case]) }
    }

    /// The log of the outcome's probability.
    fn log_density(&self, case: usize, x: f64) -> Option<f64> {
        Some(if x == 0.0 { (-self.0[case]).ln_1p() } else { self.mass(case, x).ln() })
    }

    fn mean_and_std_dev(&self, case: usize) -> (f64, f64) {
        (self.0[case], (self.0[case] * (1.0 - self.0[case])).sqrt())
    }

    fn fill_crps(&self, first: usize, y: &[f64], out: &mut [f64]) {
        elementwise!(out, [y = y, p = self.0[first..]], {
            let within = y.clamp(0.0, 1.0);
            within * (1.0 - p).powi(2) + (1.0 - within) * p * p + (y - within).abs()
        });
    }

    fn cost(&self) -> f64 {
        1.0
    }
}

/// The Brier score, (p − outcome)², where the outcome is 1 if the event happened and 0 if not.
///
/// # Errors
///
/// If the slices are empty or differ in length, or a value is not an outcome or not a probability.
pub fn brier_score(outcome: &[f64], probability: &[f64]) -> Result<Scores> {
    check_length("the probability", probability.len(), outcome.len())?;
    let is_outcome = |y: f64| (y == 0.0) | (y == 1.0);
    blocks::fill(outcome.len(), 0.5, |block, out| {
        let (first, y, p) = (block.start, &outcome[block.clone()], &probability[block]);
        let valid = elementwise!(out, [y = y, p = p], {
            if is_outcome(y) & PROBABILITY.contains(p) { (p - y) * (p - y) } else { f64::NAN }
        });
        if valid {
            return Ok(());
        }
        PROBABILITY.check_block("the probability", first, p)?;
        let i = y.iter().take_while(|&&y| is_outcome(y)).count();
        Err(Error::Value { case: first + i, name: "the outcome", value: y[i], expected: "0 or 1" })
    })
}

/// The cases whose probability fell in one bin.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct ReliabilityBin {
    /// How many there were.
    pub count: usize,
    /// Their mean probability.
    pub probability: f64,
    /// How often the event happened.
    pub frequency: f64,
    /// The standard error of `frequency` for calibrated, independent forecasts.
    pub standard_error: f64,
}

/// A reliability diagram, and Murphy's split of the Brier score. If the probabilities in each bin
/// are equal, the score is `reliability − resolution + uncertainty`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Reliability {
    /// The bins that are not empty, in increasing order.
    pub bins: Vec<ReliabilityBin>,
    /// The mean of (probability − frequency)². Lower is better.
    pub reliability: f64,
    /// The mean of (frequency − base rate)². Higher is better.
    pub resolution: f64,
    /// The Brier score of the base rate.
    pub uncertainty: f64,
}

/// Compares probabilities with how often the event happened, in `bins` equal bins.
///
/// # Errors
///
/// As [`brier_score`], or unless there are from 1 to 1,000,000 bins.
pub fn reliability(outcome: &[f64], probability: &[f64], bins: usize) -> Result<Reliability> {
    check_bins(bins)?;
    brier_score(outcome, probability)?;
    let mut sums = vec![[0.0; 4]; bins];
    for (&y, &p) in outcome.iter().zip(probability) {
        let bin = &mut sums[((p * bins as f64) as usize).min(bins - 1)];
        bin.iter_mut().zip([1.0, p, y, p * (1.0 - p)]).for_each(|(sum, term)| *sum += term);
    }
    let bin = |[count, probability, events, variance]: [f64; 4]| ReliabilityBin {
        count: count as usize,
        probability: probability / count,
        frequency: events / count,
        standard_error: variance.sqrt() / count,
    };
    let bins: Vec<_> = sums.into_iter().filter(|sums| sums[0] > 0.0).map(bin).collect();
    let mean = |term: &dyn Fn(&ReliabilityBin) -> f64| {
        bins.iter().map(|bin| bin.count as f64 * term(bin)).sum::<f64>() / outcome.len() as f64
    };
    let base_rate = mean(&|bin| bin.frequency);
    Ok(Reliability {
        reliability: mean(&|bin| (bin.probability - bin.frequency).powi(2)),
        resolution: mean(&|bin| (bin.frequency - base_rate).powi(2)),
        uncertainty: base_rate * (1.0 - base_rate),
        bins,
    })
}

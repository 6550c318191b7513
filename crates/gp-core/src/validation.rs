//! Forecasts of rows that a model had not seen, and what they say of it.

use gp_scoring::{Summary, Tally};
use nalgebra::DMatrix;
use statrs::distribution::{ChiSquared, ContinuousCDF};

use crate::error::check_shape;
use crate::{Observed, Result};

/// The cases are cut into this many equal parts along an input, of at least `LEAST_CASES` each.
const PARTS: usize = 4;
const LEAST_CASES: usize = 5;
/// The chance of finding an uneven spread where there is none, over all the inputs.
const FALSE_ALARMS: f64 = 0.005;
/// A smaller ratio of spreads is not worth a word, however sure it is.
const LEAST_RATIO: f64 = 1.5;

/// Forecasts of rows that the model had not seen, with what happened.
#[derive(Clone, Debug)]
pub struct Validation {
    /// Which row each case is.
    pub rows: Vec<usize>,
    /// Its target.
    pub observed: Vec<f64>,
    /// Its forecast.
    pub forecast: Observed,
    /// Σρ/n and Σρ²/n over the errors' correlations ρ, where the model gives them.
    pub(crate) inflation: Option<(f64, f64)>,
}

/// Bands that are too wide at one end of an input and too narrow at another, which can average out
/// to a verdict of calibrated.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct UnevenSpread {
    /// The input.
    pub input: usize,
    /// The quarter of the cases with the smallest errors for their bands.
    pub least: Stretch,
    /// The quarter with the largest.
    pub most: Stretch,
}

/// A range of an input.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Stretch {
    /// Its ends.
    pub range: (f64, f64),
    /// The root mean square of the standard scores in it, which should be 1.
    pub spread: f64,
}

impl Validation {
    /// Pairs forecasts with what happened, as for a test set. Rows count from 0.
    ///
    /// # Errors
    ///
    /// If their numbers differ.
    pub fn new(observed: Vec<f64>, forecast: Observed) -> Result<Self> {
        check_shape("the number of targets", forecast.mean().len(), observed.len())?;
        Ok(Self { rows: (0..observed.len()).collect(), observed, forecast, inflation: None })
    }

    /// The scores, the calibration and the verdict. For leave-one-out, random folds and rolling
    /// origins, the verdict allows for the correlation that the model itself expects between errors.
    /// Otherwise it estimates that from the order of the cases.
    ///
    /// # Errors
    ///
    /// If there are no cases, or a target is not finite.
    pub fn summary(&self) -> Result<Summary> {
        Self::summarize_all(std::slice::from_ref(self))
    }

    /// The [`summary`](Self::summary) of several validations as one series.
    ///
    /// # Errors
    ///
    /// Those of [`summary`](Self::summary).
    pub fn summarize_all(parts: &[Self]) -> Result<Summary> {
        let mut tally = Tally::default();
        parts.iter().try_for_each(|part| tally.add(&part.observed, &part.forecast, None))?;
        let cases: usize = parts.iter().map(|part| part.observed.len()).sum();
        let inflation = parts.iter().try_fold((0.0, 0.0), |sum, part| {
            let (share, (side, size)) =
                (part.observed.len() as f64 / cases as f64, part.inflation?);
            Some((sum.0 + share * side, sum.1 + share * size))
        });
        Ok(inflation
            .filter(|_| cases > 0)
            .map_or_else(|| tally.summary(), |(side, size)| tally.summary_given(side, size))?)
    }

    /// How far each target lies above its forecast's median, in the sd of a normal law with the
    /// same tail probability.
    pub fn standard_scores(&self) -> Vec<f64> {
        let score = |(&y, (mean, sd)): (&f64, (f64, f64))| {
            let gap = self.forecast.warp().edge(y) - mean;
            if gap == 0.0 { 0.0 } else { gap / sd }
        };
        self.observed.iter().zip(self.forecast.warped.pairs()).map(score).collect()
    }

    /// The `count` most surprising cases, worst first, each with its standard score.
    pub fn worst(&self, count: usize) -> Vec<(usize, f64)> {
        let mut cases: Vec<(usize, f64)> = self.standard_scores().into_iter().enumerate().collect();
        cases.sort_by(|a, b| b.1.abs().total_cmp(&a.1.abs()));
        cases.truncate(count);
        cases
    }

    /// The input along which the size of the errors changes most, if it clearly does: a
    /// Kruskal–Wallis test of the standard scores' sizes between the quarters of each input. `x` has
    /// the inputs of [`rows`](Self::rows).
    pub fn uneven_spread(&self, x: &DMatrix<f64>) -> Option<UnevenSpread> {
        let scores = self.standard_scores();
        let count = scores.len();
        if count < PARTS * LEAST_CASES
            || self.rows.len() != count
            || self.rows.iter().any(|&row| row >= x.nrows())
        {
            return None;
        }
        let mut ranks = vec![0.0; count];
        for (rank, (case, _)) in self.worst(count).into_iter().enumerate() {
            ranks[case] = (rank as f64 + 0.5) / count as f64 - 0.5;
        }
        let test = |input: usize| {
            let at = |case: usize| x[(self.rows[case], input)];
            let mut order: Vec<usize> = (0..count).collect();
            order.sort_by(|&a, &b| at(a).total_cmp(&at(b)));
            // Equal values stay in one part.
            let mut ends: Vec<usize> = (1..=PARTS)
                .map(|part| at(order[part * count / PARTS - 1]))
                .map(|end| order.partition_point(|&case| at(case) <= end))
                .collect();
            ends.insert(0, 0);
            ends.dedup();
            let parts = ends
                .windows(2)
                .map(|ends| &order[ends[0]..ends[1]])
                .filter(|part| part.len() >= LEAST_CASES);
            let statistic: f64 = parts
                .clone()
                .map(|part| {
                    12.0 * part.iter().map(|&case| ranks[case]).sum::<f64>().powi(2)
                        / part.len() as f64
                })
                .sum();
            let stretch = |part: &[usize]| {
                let square =
                    part.iter().map(|&case| scores[case].powi(2)).sum::<f64>() / part.len() as f64;
                Stretch { range: (at(part[0]), at(part[part.len() - 1])), spread: square.sqrt() }
            };
            let mut stretches: Vec<Stretch> = parts.map(stretch).collect();
            stretches.sort_by(|a, b| a.spread.total_cmp(&b.spread));
            let law = ChiSquared::new(stretches.len() as f64 - 1.0).ok()?;
            let chance =
                law.sf(statistic / self.inflation.map_or(1.0, |(_, size)| size)) * x.ncols() as f64;
            let (most, least) = (stretches.pop()?, stretches.swap_remove(0));
            (chance < FALSE_ALARMS && most.spread > LEAST_RATIO * least.spread)
                .then_some((statistic, UnevenSpread { input, least, most }))
        };
        (0..x.ncols()).filter_map(test).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, uneven)| uneven)
    }
}

//! Forecasts given as quantiles or intervals, and their scores.

use std::ops::RangeInclusive;

use crate::blocks::{self, elementwise};
use crate::error::{FINITE, LEVEL, NON_NEGATIVE, cases_in, check_length, require};
use crate::scores::OBSERVATION;
use crate::{Error, Forecast, Result, Scores};

/// (1{y < q} − τ)(q − y).
#[inline(always)]
pub(crate) fn pinball(y: f64, quantile: f64, level: f64) -> f64 {
    let (above, below) = ((quantile - y) * (1.0 - level), (y - quantile) * level);
    if above > below { above } else { below }
}

/// The quantile (pinball) score of the quantiles q at level τ: (1{y < q} − τ)(q − y), with no factor 2.
///
/// # Errors
///
/// If the slices are empty, differ in length or are not finite, or the level is not between 0 and 1.
pub fn quantile_score(y: &[f64], quantile: &[f64], level: f64) -> Result<Scores> {
    LEVEL.check_setting("the level", level)?;
    check_length("the quantile", quantile.len(), y.len())?;
    blocks::fill(y.len(), 0.5, |block, out| {
        let (first, y, quantile) = (block.start, &y[block.clone()], &quantile[block]);
        if !elementwise!(out, [y = y, quantile = quantile], pinball(y, quantile, level)) {
            FINITE.check_block(OBSERVATION, first, y)?;
            FINITE.check_block("the quantile", first, quantile)?;
        }
        Ok(())
    })
}

/// The interval score of the central intervals [l, u] of `level` = 1 − α:
/// (u − l) + (2/α) (max(l − y, 0) + max(y − u, 0)).
///
/// ```
/// let score = gp_scoring::interval_score(&[0.0, 2.0], &[-1.0; 2], &[1.0; 2], 0.5)?;
/// assert_eq!(*score, [2.0, 6.0]);
/// # Ok::<(), gp_scoring::Error>(())
/// ```
///
/// # Errors
///
/// As [`quantile_score`], or if an interval ends before it starts.
pub fn interval_score(y: &[f64], lower: &[f64], upper: &[f64], level: f64) -> Result<Scores> {
    LEVEL.check_setting("the level", level)?;
    check_length("the lower end", lower.len(), y.len())?;
    check_length("the upper end", upper.len(), y.len())?;
    let penalty = 2.0 / (1.0 - level);
    blocks::fill(y.len(), 0.5, |block, out| {
        let first = block.start;
        let [y, lower, upper] = [y, lower, upper].map(|values| &values[block.clone()]);
        let finite = elementwise!(out, [y = y, lower = lower, upper = upper], {
            // Of the two gaps at most one is positive. A NaN in `y` passes through the second.
            let (above, below) = (y - upper, lower - y);
            let miss = if above > below { above } else { below };
            let score = penalty.mul_add(if miss < 0.0 { 0.0 } else { miss }, upper - lower);
            std::hint::select_unpredictable(lower <= upper, score, f64::NAN)
        });
        if !finite {
            FINITE.check_block(OBSERVATION, first, y)?;
            FINITE.check_block("the lower end", first, lower)?;
            FINITE.check_block("the upper end", first, upper)?;
            let widths: Vec<f64> = upper.iter().zip(lower).map(|(u, l)| u - l).collect();
            NON_NEGATIVE.check_block("the interval's width", first, &widths)?;
        }
        Ok(())
    })
}

/// The quantiles of each case at the same levels.
///
/// Its CRPS is twice the mean [`quantile_score`] over the levels, also called the weighted interval
/// score. That is proper, and tends to the CRPS as evenly spaced levels get closer. Calibration is
/// judged at the given levels. For the rest, the CDF is linear between the quantiles and has no tails.
#[derive(Clone, Copy, Debug)]
pub struct Quantiles<'a> {
    values: &'a [f64],
    levels: &'a [f64],
}

impl<'a> Quantiles<'a> {
    /// `values` holds the first case's quantile at each of `levels`, then the second's, and so on.
    ///
    /// # Errors
    ///
    /// If the lengths do not fit, the levels do not increase within (0, 1), or a case's quantiles
    /// are not finite or cross.
    pub fn new(values: &'a [f64], levels: &'a [f64]) -> Result<Self> {
        let cases = cases_in("a quantile", values, levels.len())?;
        levels.iter().try_for_each(|&level| LEVEL.check_setting("a level", level))?;
        for pair in levels.windows(2) {
            let (value, expected) = (pair[1], "above the one before it");
            require(pair[0] < value, || Error::Setting { name: "a level", value, expected })?;
        }
        FINITE.check_rows("a quantile", values, cases, levels.len())?;
        for (case, row) in values.chunks(levels.len()).enumerate() {
            if let Some(&[_, value]) = row.windows(2).find(|pair| pair[0] > pair[1]) {
                let expected = "at least the one before it";
                return Err(Error::Value { case, name: "a quantile", value, expected });
            }
        }
        Ok(Self { values, levels })
    }

    fn row(&self, case: usize) -> &[f64] {
        &self.values[case * self.levels.len()..][..self.levels.len()]
    }

    /// The straight pieces of the CDF, as ((x₀, F₀), (x₁, F₁)). The first and last are jumps.
    fn pieces(&self, case: usize) -> impl Iterator<Item = ((f64, f64), (f64, f64))> {
        let row = self.row(case);
        let knots = row.iter().copied().zip(self.levels.iter().copied());
        let starts = [(row[0], 0.0)].into_iter().chain(knots.clone());
        starts.zip(knots.chain([(row[row.len() - 1], 1.0)]))
    }
}

/// The value at x of the line through two points.
fn interpolate((x0, y0): (f64, f64), (x1, y1): (f64, f64), x: f64) -> f64 {
    y0 + (y1 - y0) * ((x - x0) / (x1 - x0))
}

impl Forecast for Quantiles<'_> {
    fn cases(&self) -> usize {
        self.values.len() / self.levels.len()
    }

    fn cdf(&self, case: usize, x: f64) -> f64 {
        match self.pieces(case).find(|(_, end)| x < end.0) {
            Some((start, end)) if x >= start.0 => interpolate(start, end, x),
            Some(_) => 0.0,
            None => 1.0,
        }
    }

    fn mass(&self, case: usize, x: f64) -> f64 {
        self.pieces(case).filter(|(a, b)| a.0 == x && b.0 == x).map(|(a, b)| b.1 - a.1).sum()
    }

    fn quantile(&self, case: usize, level: f64) -> f64 {
        let piece = self.pieces(case).find(|(_, end)| level <= end.1);
        piece.map_or(f64::NAN, |(a, b)| interpolate((a.1, a.0), (b.1, b.0), level))
    }

    fn mean_and_std_dev(&self, case: usize) -> (f64, f64) {
        let parts = || self.pieces(case).map(|(a, b)| (b.1 - a.1, a.0.midpoint(b.0), b.0 - a.0));
        let mean: f64 = parts().map(|(mass, centre, _)| mass * centre).sum();
        let terms =
            parts().map(|(mass, x, width)| mass * ((x - mean).powi(2) + width * width / 12.0));
        (mean, terms.sum::<f64>().sqrt())
    }

    fn known_levels(&self) -> Option<Vec<f64>> {
        Some(self.levels.to_vec())
    }

    fn fill_threshold_crps(
        &self,
        first: usize,
        y: &[f64],
        range: RangeInclusive<f64>,
        out: &mut [f64],
    ) {
        let clamp = |x: f64| x.max(*range.start()).min(*range.end());
        for (i, out) in out.iter_mut().enumerate() {
            let terms = self.row(first + i).iter().zip(self.levels);
            let sum: f64 = terms.map(|(&q, &level)| pinball(clamp(y[i]), clamp(q), level)).sum();
            *out = 2.0 * sum / self.levels.len() as f64;
        }
    }

    fn fill_levels(&self, first: usize, y: &[f64], low: &mut [f64], high: &mut [f64]) {
        for (i, &y) in y.iter().enumerate() {
            let row = self.row(first + i);
            low[i] = self.levels[..row.partition_point(|&q| q < y)].last().map_or(0.0, |&l| l);
            high[i] = self.levels.get(row.partition_point(|&q| q <= y)).map_or(1.0, |&l| l);
        }
    }

    fn cost(&self) -> f64 {
        self.levels.len() as f64
    }
}

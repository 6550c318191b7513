//! Ensembles: forecasts made of equally likely draws.

use std::ops::RangeInclusive;

use gp_simd::vectorized;

use super::quantiles::pinball;
use crate::columns::{Column, WIDTH, transpose};
use crate::error::{FINITE, cases_in, require};
use crate::{Error, Forecast, Result, sorting};

/// m members for each case. The CRPS is mean |xᵢ − y| − Σᵢⱼ |xᵢ − xⱼ| / (2m²): the *empirical* score,
/// of the members as they stand. [`fair`](Self::fair) gives the other one.
///
/// Calibration goes by the rank of the observation among the members, so a small ensemble drawn
/// from the right law is calibrated. Its sd is the sample's, with m − 1.
///
/// ```
/// use gp_scoring::{Ensemble, crps};
///
/// let ensemble = Ensemble::new(&[0.0, 1.0, 5.0], 3)?;
/// assert!((crps(&[2.0], &ensemble)?[0] - 8.0 / 9.0).abs() < 1e-15);
/// assert!((crps(&[2.0], &ensemble.fair()?)?[0] - 1.0 / 3.0).abs() < 1e-15);
/// # Ok::<(), gp_scoring::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Ensemble<'a> {
    members: &'a [f64],
    size: usize,
    missing: usize,
    fair: bool,
}

impl<'a> Ensemble<'a> {
    /// `members` holds the `size` members of the first case, then of the second, and so on.
    ///
    /// # Errors
    ///
    /// If it is empty, its length is not a multiple of `size`, or a member is not finite.
    pub fn new(members: &'a [f64], size: usize) -> Result<Self> {
        FINITE.check_rows("a member", members, cases_in("a member", members, size)?, size)?;
        Ok(Self { members, size, missing: 0, fair: false })
    }

    /// As [`new`](Self::new), but a member that is NaN is left out of its case.
    ///
    /// # Errors
    ///
    /// As [`new`](Self::new), or if a case has no member left.
    pub fn omitting_missing(members: &'a [f64], size: usize) -> Result<Self> {
        cases_in("a member", members, size)?;
        let missing = members.iter().filter(|member| member.is_nan()).count();
        if missing == 0 {
            return Self::new(members, size);
        }
        if let Some(i) = members.iter().position(|member| member.is_infinite()) {
            return Err(FINITE.error(i / size, "a member", members[i]));
        }
        let ensemble = Self { members, size, missing, fair: false };
        ensemble.require_members(1, "at least 1")?;
        Ok(ensemble)
    }

    /// The same ensemble under the *fair* CRPS, which divides by 2m(m − 1). It is an unbiased score
    /// of the law that the members came from, so use it to compare ensembles of different sizes.
    ///
    /// # Errors
    ///
    /// If a case has only one member.
    pub fn fair(&self) -> Result<Self> {
        self.require_members(2, "at least 2 for a fair score")?;
        Ok(Self { fair: true, ..*self })
    }

    /// The number of members of a complete case.
    pub fn size(&self) -> usize {
        self.size
    }

    /// The number of members that were left out, over all cases.
    pub fn missing_members(&self) -> usize {
        self.missing
    }

    fn require_members(&self, least: usize, expected: &'static str) -> Result<()> {
        let distinct_cases = if self.missing == 0 { 1 } else { self.cases() };
        (0..distinct_cases).try_for_each(|case| {
            let (name, size) = ("the number of members", self.size_of(case));
            require(size >= least, || Error::Value { case, name, value: size as f64, expected })
        })
    }

    fn row(&self, case: usize) -> &[f64] {
        &self.members[case * self.size..][..self.size]
    }

    fn present(&self, case: usize) -> impl Iterator<Item = f64> {
        self.row(case).iter().copied().filter(|member| !member.is_nan())
    }

    pub(crate) fn size_of(&self, case: usize) -> usize {
        if self.missing == 0 { self.size } else { self.present(case).count() }
    }

    /// (m + 1)/m: the mean of m members is itself uncertain, which adds 1/m of the variance.
    pub(crate) fn size_factor(&self, case: usize) -> f64 {
        1.0 + 1.0 / self.size_of(case) as f64
    }

    pub(crate) fn sorted(&self, case: usize) -> Vec<f64> {
        let mut members: Vec<f64> = self.present(case).collect();
        members.sort_unstable_by(f64::total_cmp);
        members
    }

    fn count(&self, case: usize, holds: impl Fn(f64) -> bool) -> f64 {
        self.row(case).iter().filter(|&&member| holds(member)).count() as f64
    }

    /// Both scores are twice the mean quantile score of the sorted members, at these levels. That
    /// sum has no negative term, so nothing cancels.
    fn levels(&self, size: usize) -> impl Iterator<Item = f64> + use<> {
        let (offset, span) = if self.fair { (0.0, size - 1) } else { (0.5, size) };
        (0..size).map(move |i| (i as f64 + offset) / span as f64)
    }

    /// The CRPS after `clamp` has been applied to the members and the observation.
    fn fill(&self, first: usize, y: &[f64], out: &mut [f64], clamp: impl Fn(f64) -> f64 + Copy) {
        if self.missing > 0 || self.size > sorting::LONGEST {
            for (i, out) in out.iter_mut().enumerate() {
                let sorted = self.sorted(first + i);
                let terms = sorted.iter().zip(self.levels(sorted.len()));
                let sum: f64 = terms.map(|(&x, level)| pinball(clamp(y[i]), clamp(x), level)).sum();
                *out = sum * (2.0 / sorted.len() as f64);
            }
            return;
        }
        let levels: Vec<f64> = self.levels(self.size).collect();
        let mut columns =
            vec![Column([f64::INFINITY; WIDTH]); self.size.next_multiple_of(sorting::GROUP)];
        vectorized!(for (chunk, out) in out.chunks_mut(WIDTH).enumerate() {
            let mut observed = [Column::default()];
            transpose(&y[chunk * WIDTH..], &mut observed);
            transpose(
                &self.members[(first + chunk * WIDTH) * self.size..],
                &mut columns[..self.size],
            );
            sorting::sort(&mut columns);
            let (observed, mut sum) = (observed[0].map(clamp), Column::default());
            for (column, &level) in columns.iter().zip(&levels) {
                sum = sum.add(observed.zip(column.map(clamp), |y, x| pinball(y, x, level)));
            }
            sum.map(|sum| sum * (2.0 / self.size as f64)).store(out);
        });
    }
}

impl Forecast for Ensemble<'_> {
    fn cases(&self) -> usize {
        self.members.len() / self.size
    }

    fn cdf(&self, case: usize, x: f64) -> f64 {
        self.count(case, |member| member <= x) / self.size_of(case) as f64
    }

    fn as_ensemble(&self) -> Option<&Ensemble<'_>> {
        Some(self)
    }

    fn mass(&self, case: usize, x: f64) -> f64 {
        self.count(case, |member| member == x) / self.size_of(case) as f64
    }

    fn quantile(&self, case: usize, level: f64) -> f64 {
        let sorted = self.sorted(case);
        sorted[((level * sorted.len() as f64).ceil() as usize).clamp(1, sorted.len()) - 1]
    }

    fn mean_and_std_dev(&self, case: usize) -> (f64, f64) {
        let size = self.size_of(case) as f64;
        // Measured from one member, so that equal members have an sd of exactly 0.
        let origin = self.present(case).next().unwrap_or_default();
        let mean = origin + self.present(case).map(|x| x - origin).sum::<f64>() / size;
        let squares: f64 = self.present(case).map(|x| (x - mean).powi(2)).sum();
        (mean, (squares / (size - 1.0).max(1.0)).sqrt())
    }

    fn known_levels(&self) -> Option<Vec<f64>> {
        Some((1..=self.size).map(|rank| rank as f64 / (self.size + 1) as f64).collect())
    }

    fn fill_crps(&self, first: usize, y: &[f64], out: &mut [f64]) {
        self.fill(first, y, out, |x| x);
    }

    fn fill_threshold_crps(
        &self,
        first: usize,
        y: &[f64],
        range: RangeInclusive<f64>,
        out: &mut [f64],
    ) {
        let (low, high) = range.into_inner();
        self.fill(first, y, out, |x| {
            if x < low {
                low
            } else if x > high {
                high
            } else {
                x
            }
        });
    }

    /// Each of the m + 1 ranks owns an equal range of levels, and a tie spans several ranks.
    fn fill_levels(&self, first: usize, y: &[f64], low: &mut [f64], high: &mut [f64]) {
        vectorized!(for (i, &y) in y.iter().enumerate() {
            let ranks = (self.size_of(first + i) + 1) as f64;
            low[i] = self.count(first + i, |member| member < y) / ranks;
            high[i] = (self.count(first + i, |member| member <= y) + 1.0) / ranks;
        });
    }

    fn cost(&self) -> f64 {
        self.size as f64
    }
}

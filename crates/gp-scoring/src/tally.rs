//! Accumulators for archives: one pass, bounded memory, and parts that merge.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::climatology::Climatology;
use crate::error::{FINITE, NON_NEGATIVE, PROBABILITY, check_length, require};
use crate::forecast::with_law;
use crate::histogram::Histogram;
use crate::scores::OBSERVATION;
use crate::series::{Series, add};
use crate::{Error, Forecast, Result, blocks};

/// Everything that a [`Summary`](crate::Summary) needs, in memory that does not grow with the cases.
///
/// Add cases in their natural order, so that serial correlation shows. With the feature `serde`, a
/// tally can be sent to another machine and [merged](Self::merge) there.
///
/// ```
/// use gp_scoring::{Normal, Tally};
///
/// let (mut january, mut february) = (Tally::default(), Tally::default());
/// january.add(&[0.3, 1.2], &Normal::from_std_dev(&[0.0, 1.0], &[0.5, 0.5])?, None)?;
/// february.add(&[2.9], &Normal::from_std_dev(&[2.0], &[1.0])?, None)?;
/// january.merge(&february)?;
/// assert_eq!(january.summary()?.n, 3);
/// # Ok::<(), gp_scoring::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Tally {
    pub(crate) kind: Option<Kind>,
    pub(crate) n: u64,
    pub(crate) omitted: u64,
    pub(crate) omitted_members: u64,
    /// The weighted sum of each [`Term`], over the cases where it is finite.
    sums: [f64; TERMS],
    /// For each term, the number of cases where it was infinite, and where it was undefined.
    infinite: [f64; TERMS],
    undefined: [f64; TERMS],
    pub(crate) crps: Series,
    /// The level of the observation less ½, and the size of that.
    pub(crate) side: Series,
    pub(crate) size: Series,
    pub(crate) histogram: Histogram,
    pub(crate) climatology: Climatology,
}

/// What the forecasts in one tally have in common.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Kind {
    pub ensemble: bool,
    pub known_levels: Option<Vec<f64>>,
}

/// The quantities that are averaged over the cases. One that a forecast does not define is NaN.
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
}
const TERMS: usize = Term::FairCrps as usize + 1;

/// One scored case.
struct Case {
    y: f64,
    weight: f64,
    crps: f64,
    low: f64,
    high: f64,
    missing_members: u64,
    terms: [f64; TERMS],
}

/// Scores every case. The result is in blocks.
fn score(
    y: &[f64],
    forecast: &dyn Forecast,
    weights: Option<&[f64]>,
) -> Result<(Kind, Vec<Vec<Case>>)> {
    FINITE.check(OBSERVATION, y, forecast.cases())?;
    weights.map_or(Ok(()), |weights| NON_NEGATIVE.check("the weight", weights, y.len()))?;
    with_law(forecast, |law| {
        let ensemble = law.as_ensemble();
        let fair = ensemble.and_then(|ensemble| ensemble.fair().ok());
        let score_block = |block: Range<usize>| {
            let (first, y) = (block.start, &y[block]);
            let [mut crps, mut fair_crps, mut log, mut low, mut high] =
                std::array::from_fn(|_| vec![f64::NAN; y.len()]);
            law.fill_crps(first, y, &mut crps);
            law.fill_log_score(first, y, &mut log);
            law.fill_levels(first, y, &mut low, &mut high);
            fair.iter().for_each(|fair| fair.fill_crps(first, y, &mut fair_crps));
            let case = |(i, &y): (usize, &f64)| {
                let (mean, sd) = law.mean_and_std_dev(first + i);
                let error = mean - y;
                let members =
                    ensemble.map(|ensemble| (ensemble.size_of(first + i), ensemble.size()));
                // The mean of m members is itself uncertain, which adds 1/m of the variance.
                let variance = sd * sd * members.map_or(1.0, |(m, _)| 1.0 + 1.0 / m as f64);
                let z = if members.is_none() && sd > 0.0 { error / sd } else { f64::NAN };
                Case {
                    y,
                    weight: weights.map_or(1.0, |weights| weights[first + i]),
                    crps: crps[i],
                    low: low[i],
                    high: high[i],
                    missing_members: members.map_or(0, |(m, size)| (size - m) as u64),
                    terms: [error, error * error, sd, variance, z * z, log[i], fair_crps[i]],
                }
            };
            PROBABILITY.check_block("the forecast's CDF", first, &high)?;
            Ok(y.iter().enumerate().map(case).collect())
        };
        let kind = Kind { ensemble: ensemble.is_some(), known_levels: law.known_levels() };
        let blocks = blocks::map(y.len(), 3.0 * law.cost() + 5.0, score_block);
        Ok((kind, blocks.into_iter().collect::<Result<_>>()?))
    })
}

impl Tally {
    /// Adds cases, with equal weights unless `weights` are given. Weights say how much a case
    /// matters, not how often it was seen: only their ratios count.
    ///
    /// # Errors
    ///
    /// Unless there is one finite observation, and one weight that is not negative, for each
    /// forecast; or [`Error::MixedForecasts`]. The tally is then unchanged.
    pub fn add(
        &mut self,
        y: &[f64],
        forecast: &dyn Forecast,
        weights: Option<&[f64]>,
    ) -> Result<()> {
        let (kind, blocks) = score(y, forecast, weights)?;
        self.absorb(&kind, blocks.iter().flatten())
    }

    /// Counts cases that the caller left out, as with [`omit_missing`].
    pub fn count_omitted(&mut self, cases: usize) {
        self.omitted += cases as u64;
    }

    /// Adds the cases of another tally, as if they came after these.
    ///
    /// # Errors
    ///
    /// [`Error::MixedForecasts`].
    pub fn merge(&mut self, later: &Self) -> Result<()> {
        later.kind.iter().try_for_each(|kind| self.adopt(kind))?;
        self.n += later.n;
        self.omitted += later.omitted;
        self.omitted_members += later.omitted_members;
        add(&mut self.sums, &later.sums);
        add(&mut self.infinite, &later.infinite);
        add(&mut self.undefined, &later.undefined);
        self.crps.append(&later.crps);
        self.side.append(&later.side);
        self.size.append(&later.size);
        self.histogram.merge(&later.histogram);
        self.climatology.merge(&later.climatology);
        Ok(())
    }

    fn adopt(&mut self, kind: &Kind) -> Result<()> {
        if self.kind.is_none() {
            self.histogram = Histogram::new(kind.known_levels.as_deref());
            self.kind = Some(kind.clone());
        }
        require(self.kind.as_ref() == Some(kind), || Error::MixedForecasts)
    }

    fn absorb<'a>(
        &mut self,
        kind: &Kind,
        cases: impl Iterator<Item = &'a Case> + Clone,
    ) -> Result<()> {
        self.adopt(kind)?;
        for case in cases.clone() {
            self.n += 1;
            self.omitted_members += case.missing_members;
            if case.weight == 0.0 {
                continue;
            }
            for (k, &term) in case.terms.iter().enumerate() {
                self.sums[k] += if term.is_finite() { case.weight * term } else { 0.0 };
                self.infinite[k] += f64::from(term.is_infinite());
                self.undefined[k] += f64::from(term.is_nan());
            }
            let side = 0.5 * (case.low + case.high) - 0.5;
            self.crps.push(case.crps, case.weight);
            self.side.push(side, case.weight);
            self.size.push(side * side, case.weight);
            self.histogram.add(case.low, case.high, case.weight);
        }
        self.climatology
            .extend(cases.map(|case| (case.y, case.weight)).filter(|point| point.1 > 0.0));
        Ok(())
    }

    /// The weighted mean of a term, if every case defines it.
    pub(crate) fn mean(&self, term: Term) -> Option<f64> {
        let k = term as usize;
        let sum = if self.infinite[k] > 0.0 { f64::INFINITY } else { self.sums[k] };
        (self.undefined[k] == 0.0).then(|| sum / self.crps.weight())
    }
}

/// A [`Tally`] of all cases, and one for each group, such as a station or a lead time.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Groups<K: Ord> {
    /// All the cases together.
    pub all: Tally,
    /// The cases of each group.
    pub each: BTreeMap<K, Tally>,
}

impl<K: Ord> Default for Groups<K> {
    fn default() -> Self {
        Self { all: Tally::default(), each: BTreeMap::new() }
    }
}

impl<K: Ord + Clone> Groups<K> {
    /// As [`Tally::add`], with the group of each case in `keys`.
    ///
    /// # Errors
    ///
    /// As [`Tally::add`], or unless there is one key for each case.
    pub fn add(
        &mut self,
        keys: &[K],
        y: &[f64],
        forecast: &dyn Forecast,
        weights: Option<&[f64]>,
    ) -> Result<()> {
        check_length("the group", keys.len(), y.len())?;
        let (kind, blocks) = score(y, forecast, weights)?;
        self.all.absorb(&kind, blocks.iter().flatten())?;
        let mut grouped = BTreeMap::<&K, Vec<&Case>>::new();
        for (key, case) in keys.iter().zip(blocks.iter().flatten()) {
            grouped.entry(key).or_default().push(case);
        }
        grouped.into_iter().try_for_each(|(key, cases)| {
            self.each.entry(key.clone()).or_default().absorb(&kind, cases.iter().copied())
        })
    }

    /// As [`Tally::merge`], group by group.
    ///
    /// # Errors
    ///
    /// [`Error::MixedForecasts`].
    pub fn merge(&mut self, later: &Self) -> Result<()> {
        self.all.merge(&later.all)?;
        let mut groups = later.each.iter();
        groups.try_for_each(|(key, tally)| self.each.entry(key.clone()).or_default().merge(tally))
    }
}

/// Removes each case that is NaN in any of the columns, and returns how many that were. Nothing else
/// in this crate drops a case: a missing value is an error.
///
/// ```
/// let (mut y, mut mean) = (vec![1.0, f64::NAN, 3.0], vec![1.1, 2.1, 3.1]);
/// assert_eq!(gp_scoring::omit_missing(&mut [&mut y, &mut mean])?, 1);
/// assert_eq!(mean, [1.1, 3.1]);
/// # Ok::<(), gp_scoring::Error>(())
/// ```
///
/// # Errors
///
/// If the columns are empty or differ in length.
pub fn omit_missing(columns: &mut [&mut Vec<f64>]) -> Result<usize> {
    let cases = columns.first().ok_or(Error::Empty)?.len();
    columns.iter().try_for_each(|column| check_length("a column", column.len(), cases))?;
    let complete = |&case: &usize| columns.iter().all(|column| !column[case].is_nan());
    let kept: Vec<usize> = (0..cases).filter(complete).collect();
    for column in columns {
        **column = kept.iter().map(|&case| column[case]).collect();
    }
    Ok(cases - kept.len())
}

//! Accumulators for archives: one pass, bounded memory, and parts that merge.

use std::collections::BTreeMap;

use crate::climatology::Climatology;
use crate::error::{check_length, require};
use crate::histogram::Histogram;
use crate::scored::{AVERAGED, Kind, Scored, Term};
use crate::series::{Series, add, sums};
use crate::{Error, Forecast, Result};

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
    /// For each averaged [`Term`]: its weighted sum where it is finite, and the numbers of cases
    /// where it is infinite and undefined. JSON could not carry a sum that is not finite.
    totals: [[f64; 3]; AVERAGED],
    pub(crate) crps: Series,
    pub(crate) side: Series,
    pub(crate) size: Series,
    pub(crate) histogram: Histogram,
    pub(crate) climatology: Climatology,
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
        let (kind, blocks) = Scored::all(y, forecast, weights)?;
        self.absorb(&kind, &blocks)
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
        add(self.totals.as_flattened_mut(), later.totals.as_flattened());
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

    fn absorb(&mut self, kind: &Kind, blocks: &[Scored]) -> Result<()> {
        self.adopt(kind)?;
        for block in blocks {
            self.n += block.len() as u64;
            let [missing, weightless] =
                sums(&block[Term::MissingMembers], &block[Term::Weight], |missing, weight| {
                    [missing, f64::from(weight == 0.0)]
                });
            self.omitted_members += missing as u64;
            if weightless == 0.0 {
                self.absorb_weighted(block);
            } else {
                let mut counted = Scored::default();
                let cases = (0..block.len()).filter(|&case| block[Term::Weight][case] > 0.0);
                cases.for_each(|case| counted.push(block, case));
                self.absorb_weighted(&counted);
            }
        }
        let [y, weights] = [Term::Observation, Term::Weight]
            .map(|term| blocks.iter().map(|block| &block[term]).collect::<Vec<_>>().concat());
        self.climatology.extend(&y, &weights);
        Ok(())
    }

    /// Adds cases that all have some weight.
    fn absorb_weighted(&mut self, cases: &Scored) {
        let weights = &cases[Term::Weight];
        let terms = |x: f64, w: f64| {
            [
                if x.is_finite() { w * x } else { 0.0 },
                f64::from(x.is_infinite()),
                f64::from(x.is_nan()),
            ]
        };
        for (total, column) in self.totals.iter_mut().zip(&cases.0) {
            match sums(column, weights, |x, w| [w * x]) {
                [sum] if sum.is_finite() => total[0] += sum,
                _ => add(total, &sums(column, weights, terms)),
            }
        }
        self.crps.extend(&cases[Term::Crps], weights);
        self.side.extend(&cases[Term::Side], weights);
        self.size.extend(&cases[Term::Size], weights);
        self.histogram.extend(&cases[Term::Low], &cases[Term::High], weights.iter().copied());
    }

    /// The weighted mean of a term, if every case defines it.
    pub(crate) fn mean(&self, term: Term) -> Option<f64> {
        let [sum, infinite, undefined] = self.totals[term as usize];
        let sum = if infinite > 0.0 { f64::INFINITY } else { sum };
        (undefined == 0.0).then(|| sum / self.crps.weight())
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
        let (kind, blocks) = Scored::all(y, forecast, weights)?;
        self.all.absorb(&kind, &blocks)?;
        let mut grouped = BTreeMap::<&K, Scored>::new();
        let cases = blocks.iter().flat_map(|block| (0..block.len()).map(move |case| (block, case)));
        for (key, (block, case)) in keys.iter().zip(cases) {
            grouped.entry(key).or_default().push(block, case);
        }
        grouped.into_iter().try_for_each(|(key, cases)| {
            self.each.entry(key.clone()).or_default().absorb(&kind, &[cases])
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

//! The crate's error, and the checks of input that raise it.

use gp_simd::vectorized;

use crate::blocks;

/// A result whose error is an [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why something could not be scored. Cases are counted from 0.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// One case has a value outside its domain.
    #[error("case {case}: {name} is {value}, but must be {expected}")]
    Value {
        /// The case at fault.
        case: usize,
        /// What the value stands for.
        name: &'static str,
        /// The value.
        value: f64,
        /// Its domain, in words.
        expected: &'static str,
    },
    /// A value that applies to all cases, such as a level, is outside its domain.
    #[error("{name} is {value}, but must be {expected}")]
    Setting {
        /// What the value stands for.
        name: &'static str,
        /// The value.
        value: f64,
        /// Its domain, in words.
        expected: &'static str,
    },
    /// Two inputs do not have the same number of cases.
    #[error("{found} values were given for {name}, where {expected} are needed")]
    Length {
        /// The input at fault.
        name: &'static str,
        /// Its length.
        found: usize,
        /// The length that the other inputs call for.
        expected: usize,
    },
    /// There is nothing to score.
    #[error("there are no cases to score")]
    Empty,
    /// A log score was asked of a forecast that has no density.
    #[error("case {case}: the forecast has no density, so it has no log score; use the CRPS")]
    NoDensity {
        /// The first such case.
        case: usize,
    },
    /// Forecasts of different kinds were put in one tally.
    #[error("one tally takes forecasts of one kind, with the same ensemble size or levels")]
    MixedForecasts,
}

/// A closed range of allowed values, and its description.
#[derive(Clone, Copy)]
pub(crate) struct Domain(pub f64, pub f64, pub &'static str);

const SMALLEST: f64 = f64::from_bits(1);
pub(crate) const FINITE: Domain = Domain(f64::MIN, f64::MAX, "a finite number");
pub(crate) const NON_NEGATIVE: Domain = Domain(0.0, f64::MAX, "finite and not negative");
pub(crate) const POSITIVE: Domain = Domain(SMALLEST, f64::MAX, "finite and positive");
pub(crate) const PROBABILITY: Domain = Domain(0.0, 1.0, "from 0 to 1");
pub(crate) const LEVEL: Domain = Domain(SMALLEST, 1f64.next_down(), "above 0 and below 1");

impl Domain {
    #[inline(always)]
    pub fn contains(self, value: f64) -> bool {
        (value >= self.0) & (value <= self.1)
    }

    pub fn error(self, case: usize, name: &'static str, value: f64) -> Error {
        Error::Value { case, name, value, expected: self.2 }
    }

    pub fn check_setting(self, name: &'static str, value: f64) -> Result<()> {
        require(self.contains(value), || Error::Setting { name, value, expected: self.2 })
    }

    /// Checks one value for each of `cases` cases.
    pub fn check(self, name: &'static str, values: &[f64], cases: usize) -> Result<()> {
        self.check_rows(name, values, cases, 1)
    }

    /// Checks `width` values for each of `cases` cases.
    pub fn check_rows(
        self,
        name: &'static str,
        values: &[f64],
        cases: usize,
        width: usize,
    ) -> Result<()> {
        check_length(name, values.len(), cases.saturating_mul(width))?;
        let faults = blocks::map(values.len(), 0.2, |block| {
            self.first_outside(&values[block.clone()]).map(|i| block.start + i)
        });
        let fault = faults.into_iter().flatten().next();
        fault.map_or(Ok(()), |i| Err(self.error(i / width, name, values[i])))
    }

    /// Checks the values of the cases from `first` on.
    pub fn check_block(self, name: &'static str, first: usize, values: &[f64]) -> Result<()> {
        self.first_outside(values).map_or(Ok(()), |i| Err(self.error(first + i, name, values[i])))
    }

    pub fn first_outside(self, values: &[f64]) -> Option<usize> {
        // Counting has no early exit, so it vectorises.
        let outside: u64 = vectorized!(values.iter().map(|&v| u64::from(!self.contains(v))).sum());
        if outside == 0 { None } else { values.iter().position(|&v| !self.contains(v)) }
    }
}

pub(crate) fn require(holds: bool, error: impl FnOnce() -> Error) -> Result<()> {
    if holds { Ok(()) } else { Err(error()) }
}

/// Checks that an input has the expected length, and that this is not 0.
pub(crate) fn check_length(name: &'static str, found: usize, expected: usize) -> Result<()> {
    require(found == expected, || Error::Length { name, found, expected })?;
    require(found > 0, || Error::Empty)
}

/// The number of cases in `values`, which has `width` for each.
pub(crate) fn cases_in(name: &'static str, values: &[f64], width: usize) -> Result<usize> {
    require(width > 0, || Error::Empty)?;
    check_length(name, values.len(), values.len().div_ceil(width).saturating_mul(width))?;
    Ok(values.len() / width)
}

pub(crate) fn check_bins(bins: usize) -> Result<()> {
    Domain(1.0, 1e6, "from 1 to 1,000,000").check_setting("the number of bins", bins as f64)
}

//! A parameter: its value in natural units, and how a fit may move it.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use crate::{Error, Prior, Role};

/// A number that is free, fixed, bounded or given a prior. A plain `f64` converts to a free one.
///
/// ```
/// use gp_kernels::{Param, Prior, bounded};
///
/// let param = bounded(1.3, 0.1..=10.0).with_prior(Prior::LogNormal { median: 1.0, sd_log: 0.5 });
/// assert_eq!(param, "log_normal(bounded(1.3, 0.1, 10), 1, 0.5)".parse::<Param>()?);
/// # Ok::<(), gp_kernels::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Param {
    pub(crate) value: Option<f64>,
    pub(crate) fixed: bool,
    pub(crate) bounds: Option<(f64, f64)>,
    pub(crate) prior: Option<Prior>,
}

/// A parameter whose start is taken from the data.
pub fn auto() -> Param {
    Param::default()
}

/// A parameter that a fit leaves alone.
pub fn fixed(value: impl Into<Param>) -> Param {
    Param { fixed: true, ..value.into() }
}

/// A parameter that a fit keeps within `bounds`, in place of the bounds that the data suggest.
pub fn bounded(value: impl Into<Param>, bounds: RangeInclusive<f64>) -> Param {
    Param { bounds: Some(bounds.into_inner()), ..value.into() }
}

impl Param {
    /// Gives it a prior, whose log density a fit adds to the evidence.
    #[must_use]
    pub fn with_prior(self, prior: Prior) -> Self {
        Self { prior: Some(prior), ..self }
    }

    /// The same parameter with another value.
    #[must_use]
    pub fn with_value(self, value: f64) -> Self {
        Self { value: Some(value), ..self }
    }

    /// Its value, unless that is left to the data.
    pub fn value(&self) -> Option<f64> {
        self.value
    }

    /// Whether a fit leaves it alone.
    pub fn is_fixed(&self) -> bool {
        self.fixed
    }

    /// The lowest and highest value that it was given.
    pub fn bounds(&self) -> Option<(f64, f64)> {
        self.bounds
    }

    /// The nearest number to `value` that its bounds allow.
    pub fn within_bounds(&self, value: f64) -> f64 {
        match self.bounds {
            Some((low, _)) if value < low => low,
            Some((_, high)) if value > high => high,
            _ => value,
        }
    }

    /// What was written, or else the prior's mode, or else the size that the data suggest.
    pub(crate) fn start(&self, typical: f64) -> f64 {
        self.within_bounds(self.value.or(self.prior.map(Prior::mode)).unwrap_or(typical))
    }

    /// Its prior.
    pub fn prior(&self) -> Option<Prior> {
        self.prior
    }

    /// Checks that it suits `role`.
    ///
    /// # Errors
    ///
    /// If the value, bounds or prior are outside the role's domain; the message uses `name`.
    pub fn check(&self, name: &str, role: Role) -> Result<(), Error> {
        let refuse = |problem| Err(Error::Parameter { name: name.into(), problem });
        if let Some(value) = self.value.filter(|&value| !role.admits(value)) {
            return refuse(format!("must be {}, not {value:?}", role.domain()));
        }
        if let Some((low, high)) = self.bounds {
            if !(role.admits(low) && role.admits(high) && low < high) {
                let domain = role.domain();
                return refuse(format!(
                    "needs rising bounds, each {domain}, not {low:?}, {high:?}"
                ));
            }
            if let Some(value) = self.value.filter(|value| !(low..=high).contains(value)) {
                return refuse(format!("is {value:?}, outside its bounds {low:?} to {high:?}"));
            }
        }
        match self.prior.map(Prior::numbers) {
            Some(_) if !role.is_positive() => refuse("cannot have a prior".into()),
            Some(numbers) if !numbers.iter().all(|&number| Role::Variance.admits(number)) => {
                refuse(format!("needs positive numbers in its prior, not {numbers:?}"))
            }
            _ => Ok(()),
        }
    }
}

impl From<f64> for Param {
    fn from(value: f64) -> Self {
        auto().with_value(value)
    }
}

/// One parameter for all inputs, or one for each. It converts from a number, a [`Param`], or an
/// array or vector of either.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged, expecting = "a number, a parameter or a list of them")]
pub enum Values {
    /// One for each input.
    Each(Vec<Param>),
    /// One that the inputs share. Where its value is left to the data, each input gets its own.
    One(Param),
}

impl Values {
    /// The parameters as written.
    pub fn params(&self) -> &[Param] {
        match self {
            Self::One(param) => std::slice::from_ref(param),
            Self::Each(params) => params,
        }
    }

    pub(crate) fn params_mut(&mut self) -> &mut [Param] {
        match self {
            Self::One(param) => std::slice::from_mut(param),
            Self::Each(params) => params,
        }
    }
}

impl<T: Into<Param>> From<T> for Values {
    fn from(param: T) -> Self {
        Self::One(param.into())
    }
}

impl<T: Into<Param>> From<Vec<T>> for Values {
    fn from(params: Vec<T>) -> Self {
        Self::Each(params.into_iter().map(Into::into).collect())
    }
}

impl<T: Into<Param>, const N: usize> From<[T; N]> for Values {
    fn from(params: [T; N]) -> Self {
        Vec::from(params).into()
    }
}

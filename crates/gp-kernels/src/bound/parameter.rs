//! A parameter with its value, its name and what the data suggest of it.

use crate::{Error, Param, Role};

/// One number of a [`BoundKernel`](super::BoundKernel), with what a search needs to know of it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Parameter {
    /// A name such as `season.periodic.period` or `rbf#2.length_scale[latitude]`.
    pub name: String,
    /// Its value.
    pub value: f64,
    /// What it measures.
    pub role: Role,
    /// The parameter as it was written, with no value if that was left to the data.
    pub written: Param,
    /// The size that the data suggest for it.
    pub typical: f64,
    /// The inputs that it applies to.
    pub inputs: Vec<usize>,
    /// The same for the entries of one list, such as a leaf's length scales, and for no others.
    pub group: usize,
}

impl Parameter {
    /// A parameter outside any kernel, such as a noise variance, at its start.
    pub fn new(name: String, role: Role, written: Param, typical: f64) -> Self {
        let value = written.start(typical);
        Self { name, value, role, written, typical, inputs: Vec::new(), group: usize::MAX }
    }

    /// Its value at a coordinate, kept within the bounds that it was given.
    ///
    /// # Errors
    ///
    /// If that is outside its domain.
    pub fn value_at(&self, coordinate: f64) -> Result<f64, Error> {
        let value = self.written.within_bounds(self.role.value(coordinate));
        Param::from(value).check(&self.name, self.role).map(|()| value)
    }

    /// Whether a fit may move it.
    pub fn is_free(&self) -> bool {
        self.role.is_fitted() && !self.written.is_fixed()
    }
}

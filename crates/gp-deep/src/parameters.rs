//! A network's parameters: one flat list of values in natural units, in named groups.

use std::ops::Range;

use gp_kernels::{Param, Role};
use rand::RngExt;
use rand_distr::StandardNormal;

use crate::error::Refusal;
use crate::ops::Chance;
use crate::{Error, Result};

/// One number. It is stepped in its role's coordinate, and clipped to its bounds.
#[derive(Clone, Copy, Debug)]
pub struct Entry {
    pub role: Role,
    pub start: f64,
    /// The sd of the normal draw that is added to the start.
    pub scatter: f64,
    pub bounds: (f64, f64),
    /// The size of a unit step in its coordinate.
    pub unit: f64,
    pub is_free: bool,
    /// The expert that owns it, counted over all the roots.
    pub owner: Option<usize>,
}

impl Entry {
    pub fn new(role: Role, start: f64, bounds: (f64, f64)) -> Self {
        let start = start.max(bounds.0).min(bounds.1);
        Self { role, start, scatter: 0.0, bounds, unit: 1.0, is_free: true, owner: None }
    }

    /// One that is stepped as itself, within ±`bound`.
    pub fn real(start: f64, bound: f64) -> Self {
        Self::new(Role::Real, start, (-bound, bound))
    }

    /// One that is stepped as its logarithm.
    pub fn positive(start: f64, bounds: (f64, f64)) -> Self {
        Self::new(Role::Magnitude, start, bounds)
    }

    pub fn scattered(self, scatter: f64) -> Self {
        Self { scatter, ..self }
    }

    pub fn in_units_of(self, unit: f64) -> Self {
        Self { unit, ..self }
    }

    /// The value after a step in its coordinate.
    pub fn moved(&self, value: f64, stride: f64) -> f64 {
        self.role
            .value(self.role.coordinate(value) + stride * self.unit)
            .max(self.bounds.0)
            .min(self.bounds.1)
    }

    /// With what a user wrote. A start outside the default bounds moves to the nearer one.
    pub fn written(self, name: &str, param: Param) -> Result<Self, Refusal> {
        param.check(name, self.role)?;
        let start = param.value().unwrap_or(self.start);
        let bounds =
            param.bounds().or(param.is_fixed().then_some((start, start))).unwrap_or(self.bounds);
        Ok(Self { is_free: !param.is_fixed(), ..Self::new(self.role, start, bounds) })
    }
}

#[derive(Clone, Debug)]
pub struct Group {
    pub name: String,
    pub places: Range<usize>,
    /// Each run of this many values is kept at unit length.
    pub unit_runs: Option<usize>,
}

#[derive(Clone, Debug, Default)]
pub struct Layout {
    pub entries: Vec<Entry>,
    pub groups: Vec<Group>,
}

impl Layout {
    pub fn add(&mut self, name: String, entries: impl IntoIterator<Item = Entry>) -> &mut Group {
        let (first, group) = (self.entries.len(), self.groups.len());
        self.entries.extend(entries);
        self.groups.push(Group { name, places: first..self.entries.len(), unit_runs: None });
        &mut self.groups[group]
    }

    pub fn places(&self, name: &str) -> Result<Range<usize>> {
        let found = self.groups.iter().find(|group| group.name == name);
        found.map(|group| group.places.clone()).ok_or_else(|| {
            let known: Vec<&str> = self.groups.iter().map(|group| group.name.as_str()).collect();
            Error::Parameter {
                name: name.into(),
                problem: format!("is not one of: {}", known.join(", ")),
            }
        })
    }

    pub fn start(&self, seed: u64) -> Vec<f64> {
        let mut rng = Chance::Parameters.generator(seed, 0);
        let draw =
            |entry: &Entry| entry.start + entry.scatter * rng.sample::<f64, _>(StandardNormal);
        let mut values: Vec<f64> = self.entries.iter().map(draw).collect();
        self.normalise(&mut values);
        values
    }

    pub fn normalise(&self, values: &mut [f64]) {
        for group in &self.groups {
            let Some(length) = group.unit_runs else { continue };
            for run in values[group.places.clone()].chunks_mut(length) {
                let norm = run.iter().map(|value| value * value).sum::<f64>().sqrt();
                run.iter_mut().filter(|_| norm > 0.0).for_each(|value| *value /= norm);
            }
        }
    }
}

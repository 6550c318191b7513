//! The free parameters together: the points that starts are drawn from, and the priors.

use std::collections::BTreeSet;
use std::sync::Arc;

use gp_kernels::{Parameter, Role};
use nalgebra::DMatrix;
use rand::{Rng, RngExt};

use super::axis::{Axis, Survey};
use super::objective::Local;
use super::{Note, sample};
use crate::Mean;
use crate::model::Model;
use crate::training::Training;

/// With less information than this, a change of 1 in a coordinate hardly moves the evidence.
const ASLEEP: f64 = 0.05;

/// With fewer rows than this for each of three or more inputs, the length scales are restrained.
const ROWS_PER_INPUT: usize = 15;
/// The most length scales of one kernel that are each tried alone.
const MOST_PROBED: usize = 40;

/// The least and the greatest coordinate of each parameter.
pub(super) type Bounds = Arc<[(f64, f64)]>;

pub(super) struct Space {
    axes: Vec<Axis>,
    bounds: Bounds,
    /// The axes that together scale the whole covariance; empty if part of it is fixed.
    scale: Vec<usize>,
    /// The inputs that the kernel reads, in standard deviations, with a row in each column.
    pub standardized: DMatrix<f64>,
}

impl Space {
    pub fn new(model: &Model, training: &Training) -> Self {
        let standardized = sample::standardized(&training.x, model.kernel.used_inputs());
        let (survey, parameters) = (Survey::new(training, &standardized), model.parameters());
        let noise = model.noise.is_free().then(|| parameters.len() - 1);
        let mut axes = Vec::new();
        for (place, parameter) in parameters.into_iter().enumerate() {
            axes.push(survey.axis(parameter, Some(place) == noise, &axes));
        }
        let bounds = axes.iter().map(|axis| axis.bounds).collect();
        let scalable = noise.is_some() || training.rows.weights.iter().all(|&weight| weight == 0.0);
        let scale = model.kernel.scale_parameters().filter(|_| scalable);
        let scale: Vec<usize> =
            scale.map(|kernel| kernel.into_iter().chain(noise).collect()).unwrap_or_default();
        let has_prior = scale.iter().any(|&place| axes[place].parameter.written.prior().is_some());
        let scale = if has_prior { Vec::new() } else { scale };
        let mut space = Self { axes, bounds, scale, standardized };
        space.restrain(training);
        space
    }

    /// With few rows for each input, chance patterns in inputs that do not matter can absorb the
    /// noise, and the bands come out far too narrow. So each length scale ℓ is charged
    /// 2 log(1 + (e ℓ₀/ℓ)²), where ℓ₀ is its typical size: a few nats for mattering at all.
    /// [`Mean::Average`] is left as the plain maximum of the evidence that other libraries find.
    fn restrain(&mut self, training: &Training) {
        let open = |axis: &Axis| {
            let Parameter { role, written, ref inputs, .. } = axis.parameter;
            role == Role::Length
                && inputs.len() == 1
                && written.prior().is_none()
                && written.bounds().is_none()
        };
        let inputs: BTreeSet<usize> = self
            .axes
            .iter()
            .filter(|axis| open(axis))
            .map(|axis| axis.parameter.inputs[0])
            .collect();
        let is_noisy = self.axes.last().is_some_and(|axis| axis.is_noise);
        if is_noisy
            && training.mean != Mean::Average
            && inputs.len() >= 3
            && training.rows.y.len() < ROWS_PER_INPUT * inputs.len()
        {
            for axis in self.axes.iter_mut().filter(|axis| open(axis)) {
                axis.restraint = Some(axis.parameter.typical.ln() + 1.0);
            }
        }
    }

    pub fn len(&self) -> usize {
        self.axes.len()
    }

    pub fn bounds(&self) -> Bounds {
        Arc::clone(&self.bounds)
    }

    /// `bounds`, with all but the variances held at `point`. Those move no neighbour.
    pub fn variances_alone(&self, point: &[f64], bounds: &Bounds) -> Bounds {
        let is_free = |place: usize| self.axes[place].parameter.role == Role::Variance;
        let hold = |(place, &at)| if is_free(place) { bounds[place] } else { (at, at) };
        point.iter().enumerate().map(hold).collect()
    }

    /// The model as written, with the data's suggestions for the rest.
    pub fn first(&self) -> Vec<f64> {
        self.axes.iter().map(|axis| axis.first).collect()
    }

    /// Whether any number was written, and not left to the data.
    pub fn is_written(&self) -> bool {
        self.axes.iter().any(|axis| !axis.is_noise && axis.parameter.written.value().is_some())
    }

    /// Points at which one input alone matters, at a few short ranges. Random starts seldom have that.
    pub fn probes(&self) -> Vec<Vec<f64>> {
        let mut probes = Vec::new();
        for (place, axis) in
            self.axes.iter().enumerate().filter(|(_, axis)| axis.parameter.role == Role::Length)
        {
            let siblings = self
                .axes
                .iter()
                .enumerate()
                .filter(|(_, other)| other.parameter.group == axis.parameter.group);
            if !(2..=MOST_PROBED).contains(&siblings.clone().count()) {
                continue;
            }
            for share in [0.15, 0.4, 0.65] {
                let mut point = self.first();
                siblings.clone().for_each(|(place, other)| point[place] = other.likely.1 + 1.0);
                point[place] = axis.shortest + share * (axis.likely.1 - axis.shortest);
                probes.push(self.within_bounds(point));
            }
        }
        probes
    }

    /// A start for a restart.
    pub fn draw(&self, rng: &mut impl Rng) -> Vec<f64> {
        let mut point = Vec::with_capacity(self.len());
        for group in
            self.axes.chunk_by(|a, b| a.parameter.group == b.parameter.group && !b.is_noise)
        {
            // A kernel's length scales are either all of a size, or a few short and the rest long.
            let common: f64 = rng.random();
            let sparse = group.len() > 1 && rng.random_bool(0.7);
            let short_share =
                rng.random_range(1.0..=group.len().min(4) as f64) / group.len() as f64;
            for axis in group {
                let ((low, high), own) = (axis.likely, rng.random::<f64>());
                point.push(match axis.parameter.role {
                    Role::Length if !sparse => low + (high - low) * common + 3.0 * (own - 0.5),
                    Role::Length if rng.random_bool(short_share) => {
                        let (short, long) = ((axis.shortest + 1.5).min(low), high - 1.5);
                        short + (long - short) * (0.5 * own + 0.5 * common)
                    }
                    Role::Length => high + 2.0 * own,
                    Role::Period if axis.parameter.written.value().is_some() && own < 0.5 => {
                        axis.first
                    }
                    // The highest peaks are drawn most often.
                    Role::Period if !axis.peaks.is_empty() && rng.random_bool(0.9) => {
                        axis.peaks[(rng.random::<f64>().powi(3) * axis.peaks.len() as f64) as usize]
                    }
                    _ => low + (high - low) * own,
                });
            }
        }
        self.within_bounds(point)
    }

    /// A start near a minimum: a few parameters drawn afresh, and at times the sleeping ones woken.
    pub fn mutate(&self, minimum: &Local, rng: &mut impl Rng) -> Vec<f64> {
        let fresh = self.draw(rng);
        let mut point =
            if rng.random_bool(0.5) { self.wake(minimum) } else { minimum.point.clone() };
        for _ in 0..rng.random_range(1..=self.len().div_ceil(2)) {
            let place = rng.random_range(0..self.len());
            point[place] = fresh[place];
        }
        point
    }

    /// Brings back each parameter that has drifted to where it no longer matters, such as the length
    /// scale of an input that was switched off, so that more data can give it a gradient again.
    pub fn wake(&self, minimum: &Local) -> Vec<f64> {
        let woken = self.axes.iter().zip(&minimum.point).enumerate().map(|(place, (axis, &at))| {
            let asleep =
                minimum.information[(place, place)] < ASLEEP && axis.parameter.role != Role::Angle;
            if asleep && !axis.is_noise {
                at.clamp(axis.likely.0 - 1.0, axis.likely.1 + 1.0)
            } else {
                at
            }
        });
        self.within_bounds(woken.collect())
    }

    /// Whether two points are so close, in every parameter that matters, that they share a minimum.
    pub fn same_basin(&self, a: &Local, b: &Local) -> bool {
        (0..self.len()).all(|place| {
            let gap = a.point[place] - b.point[place];
            let information = a.information[(place, place)].max(b.information[(place, place)]);
            match self.axes[place].parameter.role {
                Role::Period => gap * gap * information < 1.0,
                Role::Angle => gap.sin().abs() < 0.2 || information < ASLEEP,
                _ => gap.abs() < 0.35 || information < 4.0 * ASLEEP,
            }
        })
    }

    /// `point` with the log of the covariance's overall size moved by up to `shift`, and by how much.
    pub fn scaled(&self, point: &[f64], shift: f64, bounds: &Bounds) -> (Vec<f64>, f64) {
        let mut shift = if self.scale.is_empty() || shift.is_nan() { 0.0 } else { shift };
        for &place in &self.scale {
            let (low, high) = bounds[place];
            shift = shift.clamp((low - point[place]).min(0.0), (high - point[place]).max(0.0));
        }
        let mut moved = point.to_vec();
        self.scale.iter().for_each(|&place| moved[place] += shift);
        (moved, shift)
    }

    /// For each parameter with a prior, its place, and its log density with two derivatives.
    pub fn log_priors(&self, point: &[f64]) -> impl Iterator<Item = (usize, [f64; 3])> {
        let density = |(place, (axis, at)): (usize, (&Axis, &f64))| {
            let restraint = axis.restraint.map(|long| {
                let ratio = (2.0 * (long - at)).exp();
                let share = ratio / (1.0 + ratio);
                [-2.0 * ratio.ln_1p(), 4.0 * share, -8.0 * share * (1.0 - share)]
            });
            let prior = || Some(axis.parameter.written.prior()?.log_density(at.exp()));
            Some((place, restraint.or_else(prior)?))
        };
        self.axes.iter().zip(point).enumerate().filter_map(density)
    }

    /// Names each parameter that is on a bound, and says if the length scales were restrained.
    pub fn notes(&self, point: &[f64], model: &Model) -> Vec<Note> {
        let note = |((at, (low, high)), parameter): ((&f64, &(f64, f64)), Parameter)| {
            let (lower, upper) = (at - low < 1e-6, high - at < 1e-6);
            (lower != upper).then_some(Note::AtBound {
                parameter: parameter.name,
                value: parameter.value,
                upper,
            })
        };
        let restrained = self.axes.iter().any(|axis| axis.restraint.is_some());
        point
            .iter()
            .zip(self.bounds.iter())
            .zip(model.parameters())
            .filter_map(note)
            .chain(restrained.then_some(Note::Restrained))
            .collect()
    }

    fn within_bounds(&self, mut point: Vec<f64>) -> Vec<f64> {
        point
            .iter_mut()
            .zip(self.bounds.iter())
            .for_each(|(at, &(low, high))| *at = at.clamp(low, high));
        point
    }
}

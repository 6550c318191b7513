//! Where one parameter may go and where it starts, both taken from the data.

use std::f64::consts::{FRAC_PI_2, LN_10};

use gp_kernels::{Parameter, Role};
use nalgebra::DMatrix;

use super::{periods, sample};
use crate::training::Training;

/// One free parameter. All its numbers are coordinates.
pub(super) struct Axis {
    pub parameter: Parameter,
    pub is_noise: bool,
    pub first: f64,
    pub bounds: (f64, f64),
    /// The range that restarts are drawn from.
    pub likely: (f64, f64),
    /// For a length, the shortest that one input alone can resolve.
    pub shortest: f64,
    /// For a period, the periodogram's peaks.
    pub peaks: Vec<f64>,
    /// For a length, the one below which its input has to earn its place; see `Space::restrain`.
    pub restraint: Option<f64>,
}

/// The distances that the data resolve.
pub(super) struct Survey<'a> {
    training: &'a Training,
    /// The distance between close points, as a share of a typical one.
    neighbour: f64,
    /// The median gap between each input's values.
    spacings: Vec<f64>,
}

impl<'a> Survey<'a> {
    pub fn new(training: &'a Training, standardized: &DMatrix<f64>) -> Self {
        let inputs = standardized.nrows().max(1) as f64;
        let spacings = training.x.column_iter().map(|x| spacing(x.as_slice().to_vec(), 0.5));
        let neighbour = sample::neighbour_distance(standardized) / inputs.sqrt();
        Self { training, neighbour, spacings: spacings.collect() }
    }

    /// The axis that follows the `earlier` ones.
    pub fn axis(&self, parameter: Parameter, is_noise: bool, earlier: &[Axis]) -> Axis {
        let Parameter { role, written, ref inputs, .. } = parameter;
        let typical = role.coordinate(parameter.typical);
        let gap = inputs.iter().map(|&input| self.spacings[input]).fold(f64::INFINITY, f64::min);
        let shortest = gap.ln().min(typical - 1.0);
        let decades = |low: f64, high: f64| (typical + low * LN_10, typical + high * LN_10);
        let distances = (decades(-6.0, 6.0).0.min(shortest - 2.0 * LN_10), decades(-6.0, 6.0).1);
        let (likely, allowed) = match role {
            Role::Variance if is_noise => (decades(-2.0, 1.0), decades(-11.0, 3.0)),
            Role::Variance => (decades(-2.0, 0.5), decades(-12.0, 10.0)),
            Role::Length => (decades(self.neighbour.log10().min(-0.5), 0.5), distances),
            Role::Period => ((shortest + 1.0, typical + 1.0), distances),
            Role::Real => ((typical - 0.5, typical + 0.5), (typical - 1e3, typical + 1e3)),
            Role::Angle => ((-FRAC_PI_2, FRAC_PI_2), (f64::NEG_INFINITY, f64::INFINITY)),
            _ => (decades(-0.5, 0.5), decades(-5.0, 6.0)),
        };
        let peaks = if role == Role::Period { self.peaks(&parameter) } else { Vec::new() };
        let first = start(&parameter, &peaks, earlier);
        let is_constant = |&input: &usize| self.training.is_constant(input);
        let (low, high) = match written.bounds() {
            // The evidence does not depend on it, so only chance would move it.
            _ if role == Role::Length && inputs.iter().all(is_constant) => (first, first),
            Some((low, high)) => (role.coordinate(low), role.coordinate(high)),
            None => (allowed.0.min(first - LN_10), allowed.1.max(first + LN_10)),
        };
        // Where written bounds leave out the likely range, restarts use the near end of them.
        let width = likely.1 - likely.0;
        let likely = (likely.0.min(high - width).max(low), likely.1.max(low + width).min(high));
        let (first, bounds) = (first.clamp(low, high), (low, high));
        Axis { parameter, is_noise, first, bounds, likely, shortest, peaks, restraint: None }
    }

    /// The logs of the likely periods along a parameter's inputs.
    fn peaks(&self, Parameter { inputs, written, .. }: &Parameter) -> Vec<f64> {
        let targets = self.training.targets.values.column(0).into_owned();
        let periods = inputs.iter().flat_map(|&input| {
            // Uneven samples resolve periods as short as their closer gaps.
            let x = self.training.x.column(input).into_owned();
            periods::candidates(&x, &targets, spacing(x.as_slice().to_vec(), 0.1))
        });
        periods.filter(|&period| written.within_bounds(period) == period).map(f64::ln).collect()
    }
}

/// What was written, or else what the data suggest. Like terms must not start alike, or they would stay so.
fn start(parameter: &Parameter, peaks: &[f64], earlier: &[Axis]) -> f64 {
    let Parameter { role, written, value, inputs, group, .. } = parameter;
    let is_twin = |other: &&Parameter| {
        other.role == *role && other.inputs == *inputs && other.group != *group
    };
    let twins = earlier.iter().map(|axis| &axis.parameter).filter(is_twin).count();
    let own = role.coordinate(*value);
    match role {
        _ if written.value().is_some() || written.prior().is_some() => own,
        Role::Length => own - twins as f64,
        _ => peaks.get(twins).copied().unwrap_or(own),
    }
}

/// A quantile of the gaps between distinct values, or 1 if there is only one.
fn spacing(mut values: Vec<f64>, level: f64) -> f64 {
    values.sort_unstable_by(f64::total_cmp);
    let mut gaps: Vec<f64> =
        values.windows(2).map(|pair| pair[1] - pair[0]).filter(|&gap| gap > 0.0).collect();
    gaps.sort_unstable_by(f64::total_cmp);
    gaps.get((level * gaps.len() as f64) as usize).copied().unwrap_or(1.0)
}

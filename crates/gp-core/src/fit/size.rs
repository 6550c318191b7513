//! The kernel's size, where the data are so exact that K is singular to rounding.
//!
//! The jitter then acts as a noise in proportion to that size. The data show none of it, so most of the
//! rows vote for a smaller kernel, and its variance ends at about its true value times K's rank over the
//! rows. The bands would be far too narrow in gaps and beyond the data. A constant noise biases nothing.
//! So the size is fitted under one that drowns the jitter, and held there while the rest is fitted again.

use std::f64::consts::LN_2;

use gp_kernels::Role;
use gp_linalg::smallest_jitter;

use super::descent::Descent;
use super::objective::Objective;
use super::refinement::Start;
use super::search::Search;
use crate::Result;
use crate::vecchia::Graph;

/// The jitter matters if ten times as much would cost this much log evidence.
const JITTER_PRICE: f64 = 5.0;
/// Under the constant noise, all the rows' jitter costs one in log evidence at about this many times
/// the targets' variance.
const HEADROOM: f64 = 30.0;
/// The gain in log evidence below which the fit of the size stops.
const SIZE_TOLERANCE: f64 = 0.01;

impl Search<'_> {
    /// `best`, unless the jitter has shrunk its kernel.
    pub(super) fn restore_size(&mut self, best: Descent, tolerance: f64) -> Result<Descent> {
        let (mut point, mut bounds) = (best.here.point.clone(), self.bounds.to_vec());
        let Some(variance) = self.variance_if_jitter_matters(&point)? else { return Ok(best) };
        let (scales, mut doubled) = (self.scales(), point.clone());
        scales.iter().for_each(|&place| doubled[place] += LN_2);
        let free_size = self.size(&doubled)? - self.size(&point)?;
        if free_size <= 0.0 {
            return Ok(best);
        }
        // Where the noise is not the fit's to choose, the targets' variance has to do.
        let shortfall = (variance / free_size).ln().max(0.0);
        for &place in &scales {
            point[place] = (point[place] + shortfall).min(bounds[place].1);
            bounds[place].0 = point[place];
        }
        // A warp that stretched the targets would undo it.
        let (first, warps) = (self.model.kernel.coordinates().len(), self.model.warp.parameters());
        (first..first + warps.len()).for_each(|place| bounds[place] = (point[place], point[place]));

        if self.model.noise.is_free() {
            let (n, noise, mut noisy) = (self.training.len(), point.len() - 1, bounds.clone());
            let constant = (HEADROOM * n as f64 * smallest_jitter(n) * variance).ln();
            let (own, held) = (point[noise], constant.clamp(bounds[noise].0, bounds[noise].1));
            (point[noise], noisy[noise]) = (held, (held, held));
            point = self.descend_within(noisy, point, SIZE_TOLERANCE)?.here.point;
            point[noise] = own;
            scales.iter().for_each(|&place| bounds[place].0 = point[place]);
        }
        self.descend_within(bounds, point, tolerance)
    }

    /// The parameters that set the kernel's size. Beside a term of fixed size, they are its free variances.
    fn scales(&self) -> Vec<usize> {
        self.model.kernel.scale_parameters().unwrap_or_else(|| {
            let parameters = self.model.kernel.parameters();
            (0..parameters.len())
                .filter(|&place| parameters[place].role == Role::Variance)
                .collect()
        })
    }

    fn size(&self, point: &[f64]) -> Result<f64> {
        Ok(self.model.at(point)?.kernel.diagonal(&self.training.points)?.mean())
    }

    /// That of the targets, under the warp at `point`.
    fn variance_if_jitter_matters(&mut self, point: &[f64]) -> Result<Option<f64>> {
        let (model, n) = (self.model.at(point)?, self.training.len());
        let weights = self.training.targets.pools.iter().map(|pool| pool.noise_weight);
        let least_noise = model.noise.value * weights.fold(f64::INFINITY, f64::min);
        if n as f64 * smallest_jitter(n) * self.size(point)? < least_noise {
            return Ok(None);
        }
        let mut training = self.training.clone();
        training.retarget(&model.warp)?;
        let graph = |neighbours| Graph::new(&model.kernel, &training.points, neighbours);
        let graph = self.neighbours.map(graph).transpose()?;
        let mut objective =
            Objective::new(self.model, &training, self.space).with_graph(graph.as_ref());
        let (cost, spread) = (objective.cost(point), training.spread());
        objective.jitter *= 10.0;
        let matters = !spread.is_flat && objective.cost(point) > cost + JITTER_PRICE;
        self.earlier_evaluations += objective.evaluations();
        Ok(matters.then_some(spread.variance))
    }

    fn descend_within(
        &mut self,
        bounds: Vec<(f64, f64)>,
        point: Vec<f64>,
        tolerance: f64,
    ) -> Result<Descent> {
        self.bounds = bounds.into();
        let mut field = if let Some(neighbours) = self.neighbours {
            self.refine(self.training, neighbours, vec![Start { point, woken: None }], tolerance)?
        } else {
            let objective =
                Objective::new(self.model, self.training, self.space).within(self.bounds.clone());
            let mut field = vec![Descent::new(&objective, &point)?];
            self.descend(&objective, &mut field, tolerance);
            self.earlier_evaluations += objective.evaluations();
            field
        };
        Ok(field.swap_remove(0))
    }
}

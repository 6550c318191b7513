//! The kernel's size, where the data are so exact that K is singular to rounding.
//!
//! The jitter then acts as a noise in proportion to that size. The data show none of it, so most of the
//! rows vote for a smaller kernel, and its variance ends at about its true value times K's rank over the
//! rows. The bands would be far too narrow in gaps and beyond the data. At a given size the jitter is a
//! constant, and biases nothing. So the size is held at the targets' variance or above, and the rest is
//! fitted again.

use gp_linalg::smallest_jitter;

use super::descent::Descent;
use super::objective::Objective;
use super::refinement::Start;
use super::search::Search;
use crate::Result;
use crate::vecchia::Graph;

/// The jitter matters if ten times as much would cost this much log evidence.
const JITTER_PRICE: f64 = 5.0;

impl Search<'_> {
    /// `best`, unless the jitter has shrunk its kernel.
    pub(super) fn restore_size(&mut self, best: Descent, tolerance: f64) -> Result<Descent> {
        let mut point = best.here.point.clone();
        let Some(scales) = self.model.kernel.scale_parameters() else { return Ok(best) };
        let Some(shortfall) = self.shortfall(&point)? else { return Ok(best) };
        let mut bounds = self.bounds.to_vec();
        for place in scales {
            point[place] = (point[place] + shortfall.ln()).min(bounds[place].1);
            bounds[place].0 = point[place];
        }
        // A warp that stretched the targets would undo it.
        let (first, warps) = (self.model.kernel.coordinates().len(), self.model.warp.parameters());
        (first..first + warps.len()).for_each(|place| bounds[place] = (point[place], point[place]));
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

    /// The targets' variance over the kernel's, if that is over 1 and the jitter matters.
    fn shortfall(&mut self, point: &[f64]) -> Result<Option<f64>> {
        let (model, n) = (self.model.at(point)?, self.training.len());
        let size = model.kernel.diagonal(&self.training.points)?.mean();
        let weights = self.training.targets.pools.iter().map(|pool| pool.noise_weight);
        let least_noise = model.noise.value * weights.fold(f64::INFINITY, f64::min);
        if n as f64 * smallest_jitter(n) * size < least_noise {
            return Ok(None);
        }
        let mut training = self.training.clone();
        training.retarget(&model.warp)?;
        let spread = training.spread();
        if spread.is_flat || size >= spread.variance {
            return Ok(None);
        }
        let graph = |neighbours| Graph::new(&model.kernel, &training.points, neighbours);
        let graph = self.neighbours.map(graph).transpose()?;
        let mut objective =
            Objective::new(self.model, &training, self.space).with_graph(graph.as_ref());
        let cost = objective.cost(point);
        objective.jitter *= 10.0;
        let matters = objective.cost(point) > cost + JITTER_PRICE;
        self.earlier_evaluations += objective.evaluations();
        Ok(matters.then_some(spread.variance / size))
    }
}

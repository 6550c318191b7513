//! The coordinates in which near points are the ones that a kernel correlates most.

use gp_simd::{LANES, Lanes};
use nalgebra::DMatrix;

use super::BoundKernel;
use super::plan::{Pair, Plan};
use crate::{Error, Points};

/// Coordinates are kept within this, so that squared distances stay finite.
const FARTHEST: f64 = 1e150;

impl BoundKernel {
    /// The points as each term of the kernel's sum sees them, with a column for each point: see
    /// [`Covariance::scaled_inputs`](crate::Covariance::scaled_inputs). A product has the
    /// coordinates of all its factors, and constant terms are left out.
    ///
    /// # Errors
    ///
    /// If the points have the wrong number of inputs.
    pub fn scaled_inputs(&self, points: &Points) -> Result<Vec<DMatrix<f64>>, Error> {
        self.check_points(points)?;
        let mut matrices = Vec::new();
        for index in 0..points.block_count() {
            let (block, first) = (points.block(index), index * LANES);
            let mut terms = self.structure.plan.scale(Pair {
                rows: block,
                columns: block,
                values: &self.values,
            });
            terms.retain(|term| !term.is_empty());
            if index == 0 {
                matrices.extend(terms.iter().map(|term| DMatrix::zeros(term.len(), points.len())));
            }
            for (matrix, term) in matrices.iter_mut().zip(terms) {
                for (row, coordinate) in term.iter().enumerate() {
                    for (lane, value) in coordinate.0[..block.len].iter().enumerate() {
                        matrix[(row, first + lane)] =
                            if value.is_nan() { 0.0 } else { value.clamp(-FARTHEST, FARTHEST) };
                    }
                }
            }
        }
        Ok(matrices)
    }
}

impl Plan {
    /// Each term's coordinates of the row points.
    fn scale(&self, pair: Pair<'_>) -> Vec<Vec<Lanes>> {
        match self {
            Self::Leaf(covariance, layout) => vec![covariance.scaled_inputs(&pair.tile(layout))],
            Self::Sum(terms) => terms.iter().flat_map(|term| term.scale(pair)).collect(),
            Self::Product { factors, .. } => {
                // Multiplying sums out could give any number of terms, so they are paired off.
                let factors: Vec<_> = factors.iter().map(|factor| factor.scale(pair)).collect();
                let count = factors.iter().map(Vec::len).max().unwrap_or(1);
                let term = |place: usize| {
                    factors.iter().flat_map(|terms| &terms[place % terms.len()]).copied().collect()
                };
                (0..count).map(term).collect()
            }
        }
    }
}

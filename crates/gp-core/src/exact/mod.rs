//! The exact solver: one factorisation of the targets' covariance, and what follows from it.
//!
//! K = L Lᵀ is the kernel plus the noise, and H the mean's basis, with L⁻¹H = Q R. Then
//! P = L⁻ᵀ (I − Q Qᵀ) L⁻¹ takes the place of K⁻¹ (Rasmussen and Williams, sections 2.7 and 5.4).

mod derivatives;
mod held_out;
mod projection;

use gp_linalg::{Cholesky, column, zeros};
use nalgebra::DMatrix;

use crate::Result;
use crate::model::Model;
use crate::targets::Targets;
use crate::training::Training;
use crate::trend::{Trend, right_hand_sides};
pub(crate) use projection::{Projection, Projector};

#[derive(Clone, Debug)]
pub(crate) struct Solution {
    pub factor: Cholesky,
    pub trend: Trend,
    /// [α U] = L⁻ᵀ [z Q], so that α = P y and P = K⁻¹ − U Uᵀ.
    pub weights: DMatrix<f64>,
}

/// The two n × n matrices of an evaluation, kept to save their allocation.
#[derive(Debug, Default)]
pub(crate) struct Workspace {
    pub matrix: DMatrix<f64>,
    pub scratch: DMatrix<f64>,
}

impl Solution {
    /// `targets` are the training rows' under the model's warp.
    pub fn new(
        model: &Model,
        training: &Training,
        targets: &Targets,
        least_jitter: f64,
        workspace: &mut Workspace,
    ) -> Result<Self> {
        let n = training.len();
        if workspace.matrix.nrows() != n {
            *workspace = Workspace::default();
            workspace.matrix = zeros(n, n);
        }
        let fill = |k: &mut DMatrix<f64>| -> Result<()> {
            model.kernel.fill_lower(&training.points, k)?;
            for (row, pool) in targets.pools.iter().enumerate() {
                k[(row, row)] += model.noise.value * pool.noise_weight;
            }
            Ok(())
        };
        let factor = Cholesky::in_place(std::mem::take(&mut workspace.matrix), least_jitter, fill)?;
        let mut whitened = right_hand_sides(training, targets);
        factor.whiten_columns(&mut whitened)?;
        let trend = Trend::new(model, training, targets, factor.log_determinant(), whitened)?;
        let mut weights = trend.residual_and_basis(training, targets)?;
        factor.solve(&mut weights)?;
        Ok(Self { factor, trend, weights })
    }

    /// Of the training rows' own targets, in fresh memory.
    pub fn afresh(model: &Model, training: &Training, least_jitter: f64) -> Result<Self> {
        Self::new(model, training, &training.targets, least_jitter, &mut Workspace::default())
    }

    pub fn alpha(&self) -> &[f64] {
        column(&self.weights, 0)
    }

    /// Pᵢᵢ, given L⁻¹.
    pub fn precision(&self, inverse_factor: &DMatrix<f64>, i: usize) -> f64 {
        let (n, terms) = (inverse_factor.nrows(), self.weights.ncols() - 1);
        inverse_factor.view_range(i..n, i).norm_squared()
            - self.weights.view((i, 1), (1, terms)).norm_squared()
    }
}

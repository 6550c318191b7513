//! One factorisation of the targets' covariance, and what follows from it.
//!
//! K = L Lᵀ is the kernel plus the noise, and H the mean's basis, with L⁻¹H = Q R. Then
//! P = L⁻ᵀ (I − Q Qᵀ) L⁻¹ takes the place of K⁻¹ (Rasmussen and Williams, sections 2.7 and 5.4).

use std::f64::consts::TAU;

use gp_linalg::{Cholesky, product, zeros};
use nalgebra::{DMatrix, DVector};

use crate::error::check_finite;
use crate::model::Model;
use crate::targets::Targets;
use crate::training::Training;
use crate::{Evidence, Result};

#[derive(Clone, Debug)]
pub(crate) struct Solution {
    pub factor: Cholesky,
    pub trend: Trend,
    /// [α U] = L⁻ᵀ [z Q], so that α = P y and P = K⁻¹ − U Uᵀ.
    pub weights: DMatrix<f64>,
}

/// The mean's generalised least-squares fit, and the evidence.
#[derive(Clone, Debug)]
pub(crate) struct Trend {
    /// [z Q], where z = L⁻¹ (y − Hβ) is the whitened residual.
    pub whitened: DMatrix<f64>,
    pub r_inverse: DMatrix<f64>,
    /// β, the posterior mean of the basis's coefficients.
    pub coefficients: DVector<f64>,
    pub evidence: Evidence,
}

/// The two n × n matrices of an evaluation, kept to save their allocation.
#[derive(Debug, Default)]
pub(crate) struct Workspace {
    pub matrix: DMatrix<f64>,
    pub scratch: DMatrix<f64>,
}

/// [y H].
pub(crate) fn right_hand_sides(training: &Training, targets: &Targets) -> DMatrix<f64> {
    let mut sides = training.design.clone().insert_column(0, 0.0);
    sides.set_column(0, &targets.values.column(0));
    sides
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
        let factor = Cholesky::in_place(
            std::mem::take(&mut workspace.matrix),
            least_jitter,
            |k| -> Result<()> {
                model.kernel.fill_lower(&training.points, k)?;
                for (row, pool) in targets.pools.iter().enumerate() {
                    k[(row, row)] += model.noise.value * pool.noise_weight;
                }
                Ok(())
            },
        )?;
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
        &self.weights.as_slice()[..self.weights.nrows()]
    }

    /// Pᵢᵢ, given L⁻¹.
    pub fn precision(&self, inverse_factor: &DMatrix<f64>, i: usize) -> f64 {
        let (n, terms) = (inverse_factor.nrows(), self.weights.ncols() - 1);
        inverse_factor.view_range(i..n, i).norm_squared()
            - self.weights.view((i, 1), (1, terms)).norm_squared()
    }
}

impl Trend {
    /// From log det K and L⁻¹ [y H].
    pub fn new(
        model: &Model,
        training: &Training,
        targets: &Targets,
        mut log_determinant: f64,
        mut whitened: DMatrix<f64>,
    ) -> Result<Self> {
        let (terms, noise) = (training.design.ncols(), model.noise.value);
        let (mut r_inverse, mut coefficients) =
            (DMatrix::identity(terms, terms), DVector::zeros(terms));
        if terms > 0 {
            let (q, r) = whitened.columns(1, terms).qr().unpack();
            r.solve_upper_triangular_unchecked_mut(&mut r_inverse);
            log_determinant +=
                2.0 * (r.diagonal().map(|r| r.abs().ln()).sum() + training.basis.log_scale());
            let projection = q.tr_mul(&whitened.column(0));
            coefficients = &r_inverse * &projection;
            whitened.column_mut(0).gemv(-1.0, &q, &projection, 1.0);
            whitened.columns_mut(1, terms).copy_from(&q);
        }
        let mut squares = whitened.column(0).norm_squared();
        if targets.degrees > 0.0 {
            squares += targets.scatter[0] / noise;
            log_determinant += targets.degrees * noise.ln() + targets.log_weights;
        }
        check_finite("the evidence", [&squares, &log_determinant])?;
        let evidence = Evidence {
            data_fit: -0.5 * squares,
            complexity: -0.5 * log_determinant,
            constant: -0.5 * training.degrees_of_freedom() * TAU.ln(),
            jacobian: training.jacobian_share() * targets.log_jacobian,
            noise_penalty: None,
            restricted: terms > 0,
        };
        Ok(Self { whitened, r_inverse, coefficients, evidence })
    }

    /// [y − Hβ, H R⁻¹], which whitens to [z Q].
    pub fn residual_and_basis(
        &self,
        training: &Training,
        targets: &Targets,
    ) -> Result<DMatrix<f64>> {
        let mut sides = right_hand_sides(training, targets);
        sides.column_mut(0).gemv(-1.0, &training.design, &self.coefficients, 1.0);
        sides.columns_range_mut(1..).copy_from(&product(&training.design, &self.r_inverse)?);
        Ok(sides)
    }
}

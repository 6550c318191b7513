//! The mean's coefficients and the evidence, from targets that either solver has whitened.
//!
//! K = L Lᵀ is the kernel plus the noise, and H the mean's basis, with L⁻¹H = Q R. Then
//! β = R⁻¹ Qᵀ L⁻¹ y, and log det HᵀK⁻¹H = 2 log det R (Rasmussen and Williams, section 2.7).

use std::f64::consts::TAU;

use gp_linalg::product;
use nalgebra::{DMatrix, DVector};

use crate::error::check_finite;
use crate::model::Model;
use crate::targets::Targets;
use crate::training::Training;
use crate::{Evidence, Result};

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

/// [y H].
pub(crate) fn right_hand_sides(training: &Training, targets: &Targets) -> DMatrix<f64> {
    let mut sides = training.design.clone().insert_column(0, 0.0);
    sides.set_column(0, &targets.values.column(0));
    sides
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

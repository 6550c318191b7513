//! One factorisation of the targets' covariance, and what follows from it.
//!
//! K = L Lᵀ is the kernel plus the noise, and H the mean's basis, with L⁻¹H = Q R. Then
//! P = L⁻ᵀ (I − Q Qᵀ) L⁻¹ takes the place of K⁻¹ (Rasmussen and Williams, sections 2.7 and 5.4).

use std::f64::consts::TAU;

use gp_linalg::{Cholesky, add_symmetric_product, product};
use nalgebra::{DMatrix, DVector};

use crate::error::check_finite;
use crate::model::Model;
use crate::training::Training;
use crate::{Evidence, Result};

#[derive(Clone, Debug)]
pub(crate) struct Solution {
    pub factor: Cholesky,
    /// [z Q], where z = L⁻¹ (y − Hβ) is the whitened residual.
    pub whitened: DMatrix<f64>,
    /// [α U] = L⁻ᵀ [z Q], so that α = P y and P = K⁻¹ − U Uᵀ.
    pub weights: DMatrix<f64>,
    pub r_inverse: DMatrix<f64>,
    /// β, the posterior mean of the basis's coefficients.
    pub coefficients: DVector<f64>,
    pub evidence: Evidence,
    /// The replicates' scatter, in units of their noise variance.
    scatter: f64,
}

/// The two n × n matrices of an evaluation, kept to save their allocation.
#[derive(Debug, Default)]
pub(crate) struct Workspace {
    pub matrix: DMatrix<f64>,
    scratch: DMatrix<f64>,
}

/// The log evidence's derivatives in the free parameters' coordinates.
pub(crate) struct Gradient {
    pub values: Vec<f64>,
    /// About how far rounding in K moves the log evidence.
    pub rounding: f64,
}

impl Solution {
    pub fn new(
        model: &Model,
        training: &Training,
        least_jitter: f64,
        workspace: &mut Workspace,
    ) -> Result<Self> {
        let (n, terms, noise) = (training.len(), training.design.ncols(), model.noise.value);
        if workspace.matrix.nrows() != n {
            *workspace = Workspace::default();
            workspace.matrix = DMatrix::zeros(n, n);
        }
        let factor = Cholesky::in_place(
            std::mem::take(&mut workspace.matrix),
            least_jitter,
            |k| -> Result<()> {
                model.kernel.fill_lower(&training.points, k)?;
                for (row, pool) in training.pools.iter().enumerate() {
                    k[(row, row)] += noise * pool.noise_weight;
                }
                Ok(())
            },
        )?;

        let mut weights = training.design.clone().insert_column(0, 0.0);
        weights.iter_mut().zip(&training.pools).for_each(|(y, pool)| *y = pool.target);
        let mut whitened = weights.clone();
        factor.whiten_columns(&mut whitened)?;
        let (mut r_inverse, mut coefficients) =
            (DMatrix::identity(terms, terms), DVector::zeros(terms));
        let mut log_determinant = factor.log_determinant();
        if terms > 0 {
            let (q, r) = whitened.columns(1, terms).qr().unpack();
            r.solve_upper_triangular_unchecked_mut(&mut r_inverse);
            log_determinant +=
                2.0 * (r.diagonal().map(|r| r.abs().ln()).sum() + training.basis.log_scale());
            let projection = q.tr_mul(&whitened.column(0));
            coefficients = &r_inverse * &projection;
            whitened.column_mut(0).gemv(-1.0, &q, &projection, 1.0);
            whitened.columns_mut(1, terms).copy_from(&q);
            weights.column_mut(0).gemv(-1.0, &training.design, &coefficients, 1.0);
            weights.columns_mut(1, terms).copy_from(&product(&training.design, &r_inverse)?);
        }
        factor.solve(&mut weights)?;

        let (replicates, mut scatter) = (training.scatter(), 0.0);
        if replicates.degrees > 0.0 {
            scatter = replicates.squares / noise;
            log_determinant += replicates.degrees * noise.ln() + replicates.log_weights;
        }
        let squares = whitened.column(0).norm_squared() + scatter;
        check_finite("the evidence", [&squares, &log_determinant])?;
        let evidence = Evidence {
            data_fit: -0.5 * squares,
            complexity: -0.5 * log_determinant,
            constant: -0.5 * training.degrees_of_freedom() * TAU.ln(),
            restricted: terms > 0,
        };
        Ok(Self { factor, whitened, weights, r_inverse, coefficients, evidence, scatter })
    }

    /// Gives it the evidence and the derivatives of the model whose K is c times as large. That is
    /// the same as targets 1/√c times as large, so the factor stays. It can no longer predict.
    pub fn rescale(&mut self, c: f64, training: &Training) {
        self.weights.column_mut(0).unscale_mut(c.sqrt());
        self.scatter /= c;
        self.evidence.data_fit /= c;
        self.evidence.complexity -= 0.5 * training.degrees_of_freedom() * c.ln();
    }

    pub fn alpha(&self) -> &[f64] {
        &self.weights.as_slice()[..self.weights.nrows()]
    }

    /// The average information ½ (Kᵢα)ᵀ P (Kⱼα), with Kᵢ = ∂K/∂θᵢ. It is close to the negative
    /// Hessian of the log evidence, never indefinite, and costs O(pn²).
    pub fn information(&self, model: &Model, training: &Training) -> Result<DMatrix<f64>> {
        let mut b = model.kernel.derivative_products(&training.points, self.alpha())?;
        let (last, noise) = (b.ncols(), model.noise.value);
        if model.noise.is_free() {
            b = b.insert_column(last, 0.0);
            for (row, (pool, alpha)) in training.pools.iter().zip(self.alpha()).enumerate() {
                b[(row, last)] = noise * pool.noise_weight * alpha;
            }
        }
        self.factor.whiten_columns(&mut b)?;
        let q = self.whitened.columns(1, self.coefficients.len());
        b -= q * q.tr_mul(&b);
        let mut information = 0.5 * product(&b.transpose(), &b)?;
        if model.noise.is_free() {
            information[(last, last)] += 0.5 * self.scatter;
        }
        check_finite("the evidence's curvature", &information)?;
        Ok(information)
    }

    /// ∂ log evidence / ∂θᵢ = −½ Σ W ∘ Kᵢ, with W = P − α αᵀ.
    pub fn into_gradient(
        self,
        model: &Model,
        training: &Training,
        workspace: &mut Workspace,
    ) -> Result<Gradient> {
        let inflation = 1.0 + self.factor.jitter();
        workspace.matrix = self.factor.into_inverse(&mut workspace.scratch);
        let w = &mut workspace.matrix;
        add_symmetric_product(w, -1.0, &self.weights)?;
        let diagonal = w.diagonal() * inflation;
        w.set_diagonal(&diagonal);

        let mut values: Vec<f64> =
            model.kernel.contract(&training.points, w)?.iter().map(|sum| -0.5 * sum).collect();
        if model.noise.is_free() {
            let trace: f64 =
                diagonal.iter().zip(&training.pools).map(|(w, pool)| w * pool.noise_weight).sum();
            values.push(
                -0.5 * (model.noise.value * trace + training.scatter().degrees - self.scatter),
            );
        }
        check_finite("the evidence's gradient", &values)?;
        let rounding =
            f64::EPSILON * diagonal.component_mul(&model.kernel.diagonal(&training.points)?).norm();
        Ok(Gradient { values, rounding })
    }
}

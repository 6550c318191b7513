//! The exact evidence's gradient and information, in the kernel's parameters, the warp's and the noise.

use gp_linalg::{add_symmetric_product, product};
use nalgebra::{DMatrix, DVector};

use super::{Solution, Workspace};
use crate::Result;
use crate::evaluation::{Derivatives, Setting};

impl Solution {
    /// ∂/∂θᵢ = −½ Σ W ∘ ∂K/∂θᵢ, with W = P − α αᵀ; for the warp, −αᵀ ∂z/∂θᵢ. Unless it is
    /// `wanted`, the information is left at 0.
    pub fn differentiate(
        self,
        setting: &Setting<'_>,
        wanted: bool,
        workspace: &mut Workspace,
    ) -> Result<Derivatives> {
        let Setting { model, training, targets, shrink } = setting;
        let information = wanted.then(|| self.information(setting)).transpose()?;

        let inflation = 1.0 + self.factor.jitter();
        workspace.matrix = self.factor.into_inverse(&mut workspace.scratch);
        let w = &mut workspace.matrix;
        add_symmetric_product(w, -1.0, &self.weights)?;
        let diagonal = w.diagonal() * inflation;
        w.set_diagonal(&diagonal);

        let noise_slopes: Vec<f64> = (diagonal.iter().zip(&targets.pools))
            .map(|(w, pool)| -0.5 * w * model.noise.value * pool.noise_weight)
            .collect();
        let mut gradient = model.kernel.contract(&training.points, w)?;
        gradient.iter_mut().for_each(|sum| *sum *= -0.5);
        for slope in targets.values.column_iter().skip(1) {
            gradient.push(-shrink * slope.dot(&self.weights.column(0)));
        }
        gradient.push(noise_slopes.iter().sum());

        let prior = model.kernel.diagonal(&training.points)?;
        Ok(Derivatives {
            information: information
                .unwrap_or_else(|| DMatrix::zeros(gradient.len(), gradient.len())),
            gradient: DVector::from(gradient),
            noise_slopes,
            rounding: f64::EPSILON * diagonal.component_mul(&prior).norm(),
        })
    }

    /// The average information ½ bᵢᵀ P bⱼ, with bᵢ = (∂K/∂θᵢ) α, or −2 ∂z/∂θᵢ for the warp. It costs
    /// O(pn²).
    fn information(&self, setting: &Setting<'_>) -> Result<DMatrix<f64>> {
        let Setting { model, training, targets, shrink } = setting;
        let b = model.kernel.derivative_products(&training.points, self.alpha())?;
        let (first, warps) = (b.ncols(), targets.jacobian_slopes.len());
        let mut b = b.insert_columns(first, warps + 1, 0.0);
        b.columns_mut(first, warps)
            .copy_from(&(targets.values.columns(1, warps) * (-2.0 * shrink)));
        for (row, (pool, alpha)) in targets.pools.iter().zip(self.alpha()).enumerate() {
            b[(row, first + warps)] = model.noise.value * pool.noise_weight * alpha;
        }
        self.factor.whiten_columns(&mut b)?;
        let q = self.trend.whitened.columns(1, training.design.ncols());
        b -= q * q.tr_mul(&b);
        Ok(0.5 * product(&b.transpose(), &b)?)
    }
}

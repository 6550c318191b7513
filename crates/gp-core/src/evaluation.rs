//! The evidence at one set of parameters, and its derivatives in their coordinates.

use std::borrow::Cow;

use gp_linalg::{add_symmetric_product, product};
use nalgebra::DMatrix;

use crate::error::check_finite;
use crate::model::Model;
use crate::solution::{Solution, Workspace};
use crate::targets::Targets;
use crate::training::Training;
use crate::{Evidence, Result};

pub(crate) struct Evaluation<'a> {
    pub evidence: Evidence,
    model: Model,
    training: &'a Training,
    targets: Cow<'a, Targets>,
    solution: Solution,
    /// The targets are taken as this many times their size; see [`Self::rescale`].
    shrink: f64,
}

pub(crate) struct Gradient {
    pub values: Vec<f64>,
    /// The derivative in the log noise variance at each distinct input alone.
    pub noise_slopes: Vec<f64>,
    /// About how far rounding in K moves the log evidence.
    pub rounding: f64,
}

impl<'a> Evaluation<'a> {
    pub fn new(
        model: Model,
        training: &'a Training,
        least_jitter: f64,
        workspace: &mut Workspace,
    ) -> Result<Self> {
        let targets = if training.is_warped_anew() {
            Cow::Owned(Targets::new(&training.rows, training.mean, &model.warp)?)
        } else {
            Cow::Borrowed(&training.targets)
        };
        let solution = Solution::new(&model, training, &targets, least_jitter, workspace)?;
        Ok(Self {
            evidence: solution.trend.evidence,
            model,
            training,
            targets,
            solution,
            shrink: 1.0,
        })
    }

    /// Makes it that of the model whose K is c times as large. But for a constant, that is the same
    /// as targets 1/√c times as large, so the factor stays.
    pub fn rescale(&mut self, c: f64) {
        self.shrink /= c.sqrt();
        self.solution.weights.column_mut(0).unscale_mut(c.sqrt());
        self.evidence.data_fit /= c;
        self.evidence.complexity -= 0.5 * self.training.degrees_of_freedom() * c.ln();
    }

    /// The average information ½ bᵢᵀ P bⱼ, with bᵢ = (∂K/∂θᵢ) α, or −2 ∂z/∂θᵢ for the warp. It is
    /// close to the negative Hessian of the log evidence, never indefinite, and costs O(pn²).
    pub fn information(&self) -> Result<DMatrix<f64>> {
        let Self { model, training, targets, solution, shrink, .. } = self;
        let b = model.kernel.derivative_products(&training.points, solution.alpha())?;
        let (first, warps) = (b.ncols(), targets.jacobian_slopes.len());
        let mut b = b.insert_columns(first, warps + 1, 0.0);
        b.columns_mut(first, warps)
            .copy_from(&(targets.values.columns(1, warps) * (-2.0 * shrink)));
        for (row, (pool, alpha)) in targets.pools.iter().zip(solution.alpha()).enumerate() {
            b[(row, first + warps)] = model.noise.value * pool.noise_weight * alpha;
        }
        solution.factor.whiten_columns(&mut b)?;
        let q = solution.trend.whitened.columns(1, training.design.ncols());
        b -= q * q.tr_mul(&b);
        let mut information = 0.5 * product(&b.transpose(), &b)?;

        // The replicates' scatter adds the same products within each pool.
        let place = |column: usize| {
            if column == 0 { (first + warps, 1.0) } else { (first + column - 1, -2.0) }
        };
        for (i, j) in (0..=warps).flat_map(|i| (0..=warps).map(move |j| (i, j))) {
            let ((row, a), (column, b)) = (place(i), place(j));
            information[(row, column)] += 0.5 * a * b * self.per_noise(targets.scatter[(i, j)]);
        }
        let count = first + warps + usize::from(model.noise.is_free());
        check_finite("the evidence's curvature", &information)?;
        Ok(information.resize(count, count, 0.0))
    }

    /// ∂/∂θᵢ = −½ Σ W ∘ ∂K/∂θᵢ, with W = P − α αᵀ; for the warp, −αᵀ ∂z/∂θᵢ plus the Jacobian's.
    pub fn into_gradient(self, workspace: &mut Workspace) -> Result<Gradient> {
        let (model, training, targets) = (&self.model, self.training, &self.targets);
        let warp_slopes: Vec<f64> = (targets.jacobian_slopes.iter().zip(1..))
            .map(|(jacobian, column)| {
                let fit = self.shrink
                    * targets.values.column(column).dot(&self.solution.weights.column(0));
                training.jacobian_share() * jacobian - fit - self.per_noise(targets.scatter[column])
            })
            .collect();
        let scatter: Vec<f64> =
            targets.pools.iter().map(|pool| self.per_noise(pool.squares) - pool.degrees).collect();

        let inflation = 1.0 + self.solution.factor.jitter();
        workspace.matrix = self.solution.factor.into_inverse(&mut workspace.scratch);
        let w = &mut workspace.matrix;
        add_symmetric_product(w, -1.0, &self.solution.weights)?;
        let diagonal = w.diagonal() * inflation;
        w.set_diagonal(&diagonal);

        let noise_slope = |row: usize| {
            0.5 * (scatter[row]
                - diagonal[row] * model.noise.value * targets.pools[row].noise_weight)
        };
        let noise_slopes: Vec<f64> = (0..training.len()).map(noise_slope).collect();
        let mut values: Vec<f64> =
            model.kernel.contract(&training.points, w)?.iter().map(|sum| -0.5 * sum).collect();
        values.extend(warp_slopes);
        values.extend(model.noise.is_free().then(|| noise_slopes.iter().sum::<f64>()));
        check_finite("the evidence's gradient", &values)?;
        let rounding =
            f64::EPSILON * diagonal.component_mul(&model.kernel.diagonal(&training.points)?).norm();
        Ok(Gradient { values, noise_slopes, rounding })
    }

    /// Gives its memory back.
    pub fn discard(self, workspace: &mut Workspace) {
        workspace.matrix = self.solution.factor.into_storage();
    }

    /// A sum of the targets' squares, in units of the noise variance. With no noise it is 0.
    fn per_noise(&self, squares: f64) -> f64 {
        if squares == 0.0 {
            0.0
        } else {
            self.shrink * self.shrink * squares / self.model.noise.value
        }
    }
}

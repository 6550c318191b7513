//! The evidence at one set of parameters, and its derivatives in their coordinates.

use std::borrow::Cow;

use nalgebra::{DMatrix, DVector};

use crate::error::check_finite;
use crate::exact::{Solution, Workspace};
use crate::model::Model;
use crate::targets::Targets;
use crate::training::Training;
use crate::trend::Trend;
use crate::vecchia::{Graph, Likelihood};
use crate::{Evidence, Result};

pub(crate) struct Evaluation<'a> {
    pub evidence: Evidence,
    setting: Setting<'a>,
    factored: Factored<'a>,
}

/// A model and its data.
pub(crate) struct Setting<'a> {
    pub model: Model,
    pub training: &'a Training,
    /// Under the model's warp.
    pub targets: Cow<'a, Targets>,
    /// The targets are taken as this many times their size; see [`Evaluation::rescale`].
    pub shrink: f64,
}

enum Factored<'a> {
    Exact(Solution),
    Vecchia { graph: &'a Graph, trend: Trend, least_jitter: f64 },
}

/// In the parameters of the kernel and the warp, and then the noise. A solver gives the part of the
/// pooled targets, with the noise whether it is free or not, and [`Setting::complete`] adds the rest.
pub(crate) struct Derivatives {
    pub gradient: DVector<f64>,
    /// Close to the negative Hessian of the log evidence, and never indefinite.
    pub information: DMatrix<f64>,
    /// From the exact solver, the derivative in the log noise variance at each distinct input alone.
    pub noise_slopes: Vec<f64>,
    /// About how far rounding in K moves the log evidence.
    pub rounding: f64,
}

impl<'a> Evaluation<'a> {
    /// With a `graph` of neighbours it is Vecchia's approximation.
    pub fn new(
        model: Model,
        (training, graph): (&'a Training, Option<&'a Graph>),
        least_jitter: f64,
        workspace: &mut Workspace,
    ) -> Result<Self> {
        let targets = if training.is_warped_anew() {
            Cow::Owned(Targets::new(&training.rows, training.mean, &model.warp)?)
        } else {
            Cow::Borrowed(&training.targets)
        };
        let (evidence, factored) = if let Some(graph) = graph {
            let (trend, _) =
                Likelihood::new(&model, training, &targets, graph, least_jitter).trend()?;
            (trend.evidence, Factored::Vecchia { graph, trend, least_jitter })
        } else {
            let solution = Solution::new(&model, training, &targets, least_jitter, workspace)?;
            (solution.trend.evidence, Factored::Exact(solution))
        };
        Ok(Self { evidence, setting: Setting { model, training, targets, shrink: 1.0 }, factored })
    }

    /// Makes it that of the model whose K is c times as large. But for a constant, that is the same
    /// as targets 1/√c times as large, so the factor stays.
    pub fn rescale(&mut self, c: f64) {
        self.setting.shrink /= c.sqrt();
        if let Factored::Exact(solution) = &mut self.factored {
            solution.weights.column_mut(0).unscale_mut(c.sqrt());
        }
        self.evidence.data_fit /= c;
        self.evidence.complexity -= 0.5 * self.setting.training.degrees_of_freedom() * c.ln();
    }

    /// In the free parameters. Unless it is `wanted`, the information may be left incomplete.
    pub fn differentiate(self, wanted: bool, workspace: &mut Workspace) -> Result<Derivatives> {
        let setting = &self.setting;
        setting.complete(match self.factored {
            Factored::Exact(solution) => solution.differentiate(setting, wanted, workspace)?,
            Factored::Vecchia { graph, trend, least_jitter } => {
                let Setting { model, training, targets, shrink } = setting;
                Likelihood::new(model, training, targets, graph, least_jitter)
                    .derivatives(&trend, *shrink)?
            }
        })
    }

    /// Gives its memory back.
    pub fn discard(self, workspace: &mut Workspace) {
        if let Factored::Exact(solution) = self.factored {
            workspace.matrix = solution.factor.into_storage();
        }
    }
}

impl Setting<'_> {
    /// Adds the warp's Jacobian and the replicates' scatter, and drops the noise if it is fixed.
    fn complete(&self, pooled: Derivatives) -> Result<Derivatives> {
        let Derivatives { mut gradient, mut information, mut noise_slopes, rounding } = pooled;
        let (targets, noise) = (&self.targets, gradient.len() - 1);
        let warps = targets.jacobian_slopes.len();
        let scatter = |squares, degrees| 0.5 * (self.per_noise(squares) - degrees);
        gradient[noise] += scatter(targets.scatter[0], targets.degrees);
        for (slope, pool) in noise_slopes.iter_mut().zip(&targets.pools) {
            *slope += scatter(pool.squares, pool.degrees);
        }
        for (warp, jacobian) in targets.jacobian_slopes.iter().enumerate() {
            gradient[noise - warps + warp] += self.training.jacobian_share() * jacobian
                - self.per_noise(targets.scatter[1 + warp]);
        }
        // Within each pool, the information has the products of the average information.
        let place = |column: usize| {
            if column == 0 { (noise, 1.0) } else { (noise - warps + column - 1, -2.0) }
        };
        for (i, j) in (0..=warps).flat_map(|i| (0..=warps).map(move |j| (i, j))) {
            let ((row, a), (column, b)) = (place(i), place(j));
            information[(row, column)] += 0.5 * a * b * self.per_noise(targets.scatter[(i, j)]);
        }
        let count = noise + usize::from(self.model.noise.is_free());
        let (gradient, information) =
            (gradient.resize_vertically(count, 0.0), information.resize(count, count, 0.0));
        check_finite("the evidence's curvature", &information)?;
        check_finite("the evidence's gradient", &gradient)?;
        Ok(Derivatives { gradient, information, noise_slopes, rounding })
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

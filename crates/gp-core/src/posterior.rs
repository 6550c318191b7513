//! The posterior of an exact Gaussian process (Rasmussen and Williams, equations 2.41 and 2.42).

use gp_kernels::{Kernel, Parameter, Points};
use gp_linalg::{add_symmetric_product, mirror_lower, product};
use gp_simd::{threads, vectorized};
use nalgebra::{DMatrix, DVector};

use crate::error::{check_finite, check_shape};
use crate::model::Model;
use crate::solution::{Solution, Workspace};
use crate::training::Training;
use crate::{Error, Evidence, Gp, Joint, Latent, Mean, Noise, Observed, Result};

/// A variance may fall this far below zero, as a share of the prior's, through rounding.
const ROUNDING: f64 = 1e-6;

/// A model conditioned on data. It comes from [`Gp::fit`], [`Gp::condition`] or a saved model.
#[derive(Clone, Debug)]
pub struct Posterior {
    /// The prior, with every value written out.
    pub(crate) gp: Gp,
    pub(crate) x: DMatrix<f64>,
    pub(crate) y: Vec<f64>,
    pub(crate) model: Model,
    pub(crate) training: Training,
    pub(crate) solution: Solution,
}

/// The posterior at some queries has the covariance K** − V Vᵀ + G Gᵀ.
struct Projection {
    mean: DVector<f64>,
    /// V = K* L⁻ᵀ: what the data explain.
    explained: DMatrix<f64>,
    /// G = H* R⁻¹ − V Q: what the mean's coefficients leave uncertain.
    trend: DMatrix<f64>,
}

impl Posterior {
    pub(crate) fn new(
        prior: &Gp,
        model: Model,
        training: Training,
        x: DMatrix<f64>,
        y: Vec<f64>,
        least_jitter: f64,
    ) -> Result<Self> {
        let solution = Solution::new(&model, &training, least_jitter, &mut Workspace::default())?;
        let mut gp = Gp { kernel: model.kernel.kernel(), ..prior.clone() };
        if let Noise::Variance(param) = &mut gp.noise {
            *param = param.with_value(model.noise.value);
        }
        Ok(Self { gp, x, y, model, training, solution })
    }

    /// The model with every parameter at its present value, to condition or fit on other data.
    pub fn prior(&self) -> &Gp {
        &self.gp
    }

    /// The kernel. It prints as text that parses back to it.
    pub fn kernel(&self) -> &Kernel {
        &self.gp.kernel
    }

    /// The kind of mean.
    pub fn mean(&self) -> Mean {
        self.gp.mean
    }

    /// The noise variance, unless it is known row by row.
    pub fn noise_variance(&self) -> Option<f64> {
        matches!(self.gp.noise, Noise::Variance(_)).then_some(self.model.noise.value)
    }

    /// Every number of the kernel, fixed ones too, and then the noise variance if there is one.
    pub fn parameters(&self) -> Vec<Parameter> {
        let noise = self.noise_variance().map(|_| self.model.noise.clone());
        self.model.kernel.all_parameters().chain(noise).collect()
    }

    /// The names that the inputs were given, if any.
    pub fn input_names(&self) -> &[String] {
        &self.gp.input_names
    }

    /// The training inputs and targets, as given.
    pub fn data(&self) -> (&DMatrix<f64>, &[f64]) {
        (&self.x, &self.y)
    }

    /// The number of distinct training inputs, which sets the cost.
    pub fn distinct_inputs(&self) -> usize {
        self.training.len()
    }

    /// The log marginal likelihood of the training targets.
    pub fn evidence(&self) -> Evidence {
        self.solution.evidence
    }

    /// What the factorisation had to add to the covariance's diagonal, as a share of it; mostly 0.
    pub fn jitter(&self) -> f64 {
        self.solution.factor.jitter()
    }

    /// The posterior mean alone at the rows of `x`, at a cost of O(n) each.
    ///
    /// # Errors
    ///
    /// If `x` has the wrong number of columns or a value that is not finite.
    pub fn predict_mean(&self, x: &DMatrix<f64>) -> Result<Vec<f64>> {
        let queries = Points::new(x)?;
        let mut mean =
            self.model.kernel.multiply(&queries, &self.training.points, self.solution.alpha())?;
        mean.gemv(1.0, &self.training.basis.design(x), &self.solution.coefficients, 1.0);
        mean.add_scalar_mut(self.training.offset);
        check_finite("the mean", &mean)?;
        Ok(mean.data.into())
    }

    /// The function at the rows of `x`, without noise. It works in blocks, so that its memory does
    /// not grow with the rows.
    ///
    /// # Errors
    ///
    /// Those of [`predict_mean`](Self::predict_mean), and a variance too negative for rounding.
    pub fn predict_latent(&self, x: &DMatrix<f64>) -> Result<Latent> {
        self.check_queries(x)?;
        let (n, count) = (self.training.len(), x.nrows());
        // A larger factor needs a taller block to pay for reading it.
        let height = 96 * (n / 400).clamp(1, 8);
        let mut latent = Latent { mean: vec![0.0; count], std_dev: vec![0.0; count] };
        let blocks = latent.mean.chunks_mut(height).zip(latent.std_dev.chunks_mut(height));
        let nanoseconds = (count * n) as f64 * (1.0 + n as f64 / 100.0);
        let outcomes = threads::map(
            blocks.enumerate().collect(),
            nanoseconds,
            DMatrix::default,
            |buffer, (block, (mean, sd))| {
                self.predict_block(
                    &x.rows(block * height, mean.len()).into(),
                    block * height,
                    buffer,
                    mean,
                    sd,
                )
            },
        );
        outcomes.into_iter().collect::<Result<()>>().map(|()| latent)
    }

    /// New observations at the rows of `x`: the function plus noise.
    ///
    /// # Errors
    ///
    /// Those of [`predict_latent`](Self::predict_latent). With noise known row by row it refuses:
    /// use [`Latent::with_noise_variances`].
    pub fn predict_observed(&self, x: &DMatrix<f64>) -> Result<Observed> {
        let noise = self.noise_variance().ok_or(Error::NoiseUnknown)?;
        self.predict_latent(x)?.with_noise_variances(&vec![noise; x.nrows()])
    }

    /// The function at the rows of `x` jointly, for its full covariance and for draws.
    ///
    /// # Errors
    ///
    /// Those of [`predict_latent`](Self::predict_latent), and a covariance over the memory limit.
    pub fn predict_joint(&self, x: &DMatrix<f64>) -> Result<Joint> {
        self.check_queries(x)?;
        let (n, count, memory) = (self.training.len(), x.nrows(), self.gp.memory);
        memory.check(&[(n, n), (count, n), (count, count)], || {
            format!("the covariance of {count} points")
        })?;
        let queries = Points::new(x)?;
        let Projection { mean, explained, trend } =
            self.project(x, &queries, DMatrix::default())?;
        let mut covariance = self.model.kernel.matrix(&queries, &queries)?;
        add_symmetric_product(&mut covariance, 1.0, &trend)?;
        let prior_variance = covariance.diagonal();
        add_symmetric_product(&mut covariance, -1.0, &explained)?;
        mirror_lower(&mut covariance);
        for (row, &prior) in prior_variance.iter().enumerate() {
            covariance[(row, row)] = checked_variance(covariance[(row, row)], prior, row)?;
        }
        Ok(Joint { mean: mean.data.into(), covariance, prior_variance, memory })
    }

    fn predict_block(
        &self,
        x: &DMatrix<f64>,
        first_row: usize,
        buffer: &mut DMatrix<f64>,
        mean: &mut [f64],
        sd: &mut [f64],
    ) -> Result<()> {
        let queries = Points::new(x)?;
        let projection = self.project(x, &queries, std::mem::take(buffer))?;
        mean.copy_from_slice(projection.mean.as_slice());
        let prior = self.model.kernel.diagonal(&queries)? + squared_row_norms(&projection.trend);
        let explained = squared_row_norms(&projection.explained);
        for (row, sd) in sd.iter_mut().enumerate() {
            *sd =
                checked_variance(prior[row] - explained[row], prior[row], first_row + row)?.sqrt();
        }
        *buffer = projection.explained;
        Ok(())
    }

    fn project(
        &self,
        x: &DMatrix<f64>,
        queries: &Points,
        mut explained: DMatrix<f64>,
    ) -> Result<Projection> {
        let Solution { factor, whitened, r_inverse, coefficients, .. } = &self.solution;
        if explained.shape() != (x.nrows(), self.training.len()) {
            explained = DMatrix::zeros(x.nrows(), self.training.len());
        }
        self.model.kernel.fill(queries, &self.training.points, &mut explained)?;
        factor.whiten_rows(&mut explained)?;
        let (design, products) = (self.training.basis.design(x), product(&explained, whitened)?);
        let mean = (&design * coefficients + products.column(0)).add_scalar(self.training.offset);
        check_finite("the mean", &mean)?;
        let trend = product(&design, r_inverse)? - products.remove_column(0);
        Ok(Projection { mean, explained, trend })
    }

    /// Checks all the rows before any block, so that an error names the caller's own row.
    fn check_queries(&self, x: &DMatrix<f64>) -> Result<()> {
        check_shape("the number of inputs", self.x.ncols(), x.ncols())?;
        Ok(Points::check(x)?)
    }
}

fn squared_row_norms(matrix: &DMatrix<f64>) -> DVector<f64> {
    let mut sums = vec![0.0; matrix.nrows()];
    vectorized!(for column in matrix.as_slice().chunks_exact(sums.len().max(1)) {
        for (sum, entry) in sums.iter_mut().zip(column) {
            *sum = entry.mul_add(*entry, *sum);
        }
    });
    sums.into()
}

fn checked_variance(variance: f64, prior: f64, row: usize) -> Result<f64> {
    check_finite("the variance", [&variance])?;
    if variance < -ROUNDING * prior {
        Err(Error::NegativeVariance { row, variance })
    } else {
        Ok(variance.max(0.0))
    }
}

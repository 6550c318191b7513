//! The predictive equations of an exact Gaussian process (Rasmussen and Williams, 2.41 and 2.42).

use gp_kernels::{BoundKernel, Points};
use gp_linalg::{add_symmetric_product, mirror_lower, product, zeros};
use gp_simd::{threads, vectorized};
use nalgebra::{DMatrix, DVector};
use rand::Rng;

use crate::error::check_finite;
use crate::marginals::Moments;
use crate::solution::{Solution, Trend};
use crate::solver::Solved;
use crate::{Error, Joint, Latent, Marginals, Observed, Posterior, Result};

/// A variance may fall this far below zero, as a share of the prior's, through rounding.
pub(crate) const ROUNDING: f64 = 1e-6;

/// A kernel, or one term of it, and whether the mean goes with it.
pub(crate) type Part<'a> = (&'a BoundKernel, bool);

/// The posterior at some queries, which has the covariance K** − V Vᵀ + G Gᵀ.
pub(crate) struct Projection {
    pub points: Points,
    pub mean: DVector<f64>,
    /// V = K* L⁻ᵀ: what the data explain.
    pub explained: DMatrix<f64>,
    /// G = H* R⁻¹ − V Q: what the mean's coefficients leave uncertain.
    pub trend: DMatrix<f64>,
    /// The diagonal of K** + G Gᵀ.
    pub prior_variance: DVector<f64>,
}

impl Posterior {
    /// The function's posterior mean at the rows of `x`. For an exact model with no warp it costs only
    /// O(n) for each.
    ///
    /// # Errors
    ///
    /// If `x` has the wrong number of columns or a value that is not finite.
    pub fn predict_mean(&self, x: &DMatrix<f64>) -> Result<Vec<f64>> {
        let (Solved::Exact(solution), true) = (&self.solved, self.warp().is_identity()) else {
            return Ok(self.predict_latent(x)?.mean().to_vec());
        };
        let mut mean = self.model.kernel.multiply(
            &Points::new(x)?,
            &self.training.points,
            solution.alpha(),
        )?;
        mean.gemv(1.0, &self.training.basis.design(x), &solution.trend.coefficients, 1.0);
        mean.add_scalar_mut(self.training.targets.offset);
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
        Marginals::new(self.moments(x)?, self.warp().clone()).map(Latent)
    }

    /// New observations at the rows of `x`: the function plus noise.
    ///
    /// # Errors
    ///
    /// Those of [`predict_latent`](Self::predict_latent). With noise known row by row it refuses:
    /// use [`Latent::with_noise_variances`].
    pub fn predict_observed(&self, x: &DMatrix<f64>) -> Result<Observed> {
        let noise = self.noise_variances(x)?;
        let mut moments = self.moments(x)?;
        moments.add_variances(noise);
        Marginals::new(moments, self.warp().clone()).map(Observed)
    }

    /// The function at the rows of `x` jointly, for its full covariance and for draws. Under Vecchia's
    /// approximation its mean and variances are close to those of
    /// [`predict_latent`](Self::predict_latent), but not the same.
    ///
    /// # Errors
    ///
    /// Those of [`predict_latent`](Self::predict_latent), and a covariance over the memory limit.
    pub fn predict_joint(&self, x: &DMatrix<f64>) -> Result<Joint> {
        self.check_queries(x)?;
        if let Solved::Vecchia(approximation) = &self.solved {
            return approximation.joint(self, x);
        }
        let (n, count, memory) = (self.training.len(), x.nrows(), self.gp.memory);
        memory.check(&[(n, n), (count, n), (count, count)], || {
            format!("the covariance of {count} points")
        })?;
        let projection = self.project(self.whole(), x, DMatrix::default())?;
        let mut covariance = self.model.kernel.matrix(&projection.points, &projection.points)?;
        add_symmetric_product(&mut covariance, 1.0, &projection.trend)?;
        add_symmetric_product(&mut covariance, -1.0, &projection.explained)?;
        mirror_lower(&mut covariance);
        covariance.set_diagonal(&projection.variance(0)?);
        let Projection { mean, prior_variance, .. } = projection;
        Ok(Joint {
            warp: self.warp().clone(),
            mean: mean.data.into(),
            covariance,
            prior_variance,
            memory,
        })
    }

    /// Joint draws of the function at the rows of `x`, one in each column. Under Vecchia's
    /// approximation they need no covariance matrix, so `x` may have millions of rows.
    ///
    /// # Errors
    ///
    /// Those of [`predict_joint`](Self::predict_joint) and [`Joint::draw`].
    pub fn draw(&self, x: &DMatrix<f64>, draws: usize, rng: &mut impl Rng) -> Result<DMatrix<f64>> {
        match &self.solved {
            Solved::Exact(_) => self.predict_joint(x)?.draw(draws, rng),
            Solved::Vecchia(approximation) => {
                self.check_queries(x).and_then(|()| approximation.draws(self, x, draws, rng))
            }
        }
    }

    pub(crate) fn whole(&self) -> Part<'_> {
        (&self.model.kernel, true)
    }

    /// The warped function's mean and sd.
    pub(crate) fn moments(&self, x: &DMatrix<f64>) -> Result<Moments> {
        match &self.solved {
            Solved::Exact(_) => self.moments_of(self.whole(), x),
            Solved::Vecchia(approximation) => {
                self.check_queries(x).and_then(|()| approximation.moments(self, x))
            }
        }
    }

    pub(crate) fn moments_of(&self, part: Part<'_>, x: &DMatrix<f64>) -> Result<Moments> {
        let (count, height) = (x.nrows(), self.solution()?.block_height(x.nrows()));
        let mut moments = Moments { mean: vec![0.0; count], std_dev: vec![0.0; count] };
        let outputs = moments.mean.chunks_mut(height).zip(moments.std_dev.chunks_mut(height));
        self.for_each_block(part, x, outputs, |first, _, projection, (mean, sd)| {
            mean.copy_from_slice(projection.mean.as_slice());
            sd.copy_from_slice(projection.variance(first)?.map(f64::sqrt).as_slice());
            Ok(())
        })?;
        Ok(moments)
    }

    fn solution(&self) -> Result<&Solution> {
        self.solved.exact("a projection on all the rows")
    }

    /// Hands `work` each block's first row, its rows, its projection and its item of `outputs`.
    pub(crate) fn for_each_block<T: Send>(
        &self,
        part: Part<'_>,
        x: &DMatrix<f64>,
        outputs: impl Iterator<Item = T>,
        work: impl Fn(usize, &DMatrix<f64>, &mut Projection, T) -> Result<()> + Sync,
    ) -> Result<()> {
        self.check_queries(x)?;
        let (n, count, height) =
            (self.training.len(), x.nrows(), self.solution()?.block_height(x.nrows()));
        let blocks = (0..count).step_by(height).zip(outputs).collect();
        let nanoseconds = (count * n) as f64 * (1.0 + n as f64 / 100.0);
        let outcomes =
            threads::map(blocks, nanoseconds, DMatrix::default, |buffer, (first, output)| {
                let x = x.rows(first, height.min(count - first)).into_owned();
                let mut projection = self.project(part, &x, std::mem::take(buffer))?;
                work(first, &x, &mut projection, output)?;
                *buffer = projection.explained;
                Ok(())
            });
        outcomes.into_iter().collect()
    }

    /// Uses `buffer`'s memory if it has the right shape.
    pub(crate) fn project(
        &self,
        (kernel, with_mean): Part<'_>,
        x: &DMatrix<f64>,
        buffer: DMatrix<f64>,
    ) -> Result<Projection> {
        let Trend { whitened, r_inverse, coefficients, .. } = &self.solution()?.trend;
        let (points, shape) = (Points::new(x)?, (x.nrows(), self.training.len()));
        let mut explained = Some(buffer)
            .filter(|buffer| buffer.shape() == shape)
            .unwrap_or_else(|| zeros(shape.0, shape.1));
        kernel.fill(&points, &self.training.points, &mut explained)?;
        self.solution()?.factor.whiten_rows(&mut explained)?;
        let products = product(&explained, whitened)?;
        let (mut mean, mut trend) = (products.column(0).into_owned(), -products.remove_column(0));
        if with_mean {
            let design = self.training.basis.design(x);
            mean = (mean + &design * coefficients).add_scalar(self.training.targets.offset);
            trend += product(&design, r_inverse)?;
        }
        let prior_variance = kernel.diagonal(&points)? + squared_row_norms(&trend);
        check_finite("the prediction", mean.iter().chain(&prior_variance))?;
        Ok(Projection { points, mean, explained, trend, prior_variance })
    }
}

impl Solution {
    /// The queries in a block. Where there are several blocks, they are of a size and their number
    /// divides by four, so that threads finish together.
    pub fn block_height(&self, queries: usize) -> usize {
        let most = self.factor.rows_per_solve();
        if queries <= most {
            most
        } else {
            queries.div_ceil(queries.div_ceil(most).next_multiple_of(4)).next_multiple_of(48)
        }
    }
}

impl Projection {
    /// An error counts rows from `first_row`.
    pub fn variance(&self, first_row: usize) -> Result<DVector<f64>> {
        let variance = &self.prior_variance - squared_row_norms(&self.explained);
        let rounding = |row: usize| variance[row] >= -ROUNDING * self.prior_variance[row];
        match (0..variance.len()).find(|&row| !rounding(row)) {
            Some(row) => {
                Err(Error::NegativeVariance { row: first_row + row, variance: variance[row] })
            }
            None => Ok(variance.map(|variance| variance.max(0.0))),
        }
    }
}

pub(crate) fn squared_row_norms(matrix: &DMatrix<f64>) -> DVector<f64> {
    let mut sums = vec![0.0; matrix.nrows()];
    vectorized!(for column in matrix.as_slice().chunks_exact(sums.len().max(1)) {
        for (sum, entry) in sums.iter_mut().zip(column) {
            *sum = entry.mul_add(*entry, *sum);
        }
    });
    sums.into()
}

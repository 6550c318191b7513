//! The predictive equations (Rasmussen and Williams, 2.41 and 2.42).

use gp_kernels::{BoundKernel, Points};
use gp_linalg::{add_symmetric_product, mirror_lower, product, squared_row_norms, zeros};
use gp_simd::threads;
use nalgebra::{DMatrix, DVector};

use super::Solution;
use crate::error::check_finite;
use crate::marginals::{Moments, ROUNDING};
use crate::training::Training;
use crate::trend::Trend;
use crate::{Error, Joint, Posterior, Result};

/// The posterior of the function, or of one term of it. Its callers check the queries.
#[derive(Clone, Copy)]
pub struct Projector<'a> {
    pub solution: &'a Solution,
    training: &'a Training,
    kernel: &'a BoundKernel,
    with_mean: bool,
}

/// The posterior at some queries, which has the covariance K** − V Vᵀ + G Gᵀ.
pub struct Projection {
    pub points: Points,
    pub mean: DVector<f64>,
    /// V = K* L⁻ᵀ: what the data explain.
    pub explained: DMatrix<f64>,
    /// G = H* R⁻¹ − V Q: what the mean's coefficients leave uncertain.
    pub trend: DMatrix<f64>,
    /// The diagonal of K** + G Gᵀ.
    pub prior_variance: DVector<f64>,
}

impl Solution {
    pub fn projector<'a>(&'a self, posterior: &'a Posterior) -> Projector<'a> {
        let (training, kernel) = (&posterior.training, &posterior.model.kernel);
        Projector { solution: self, training, kernel, with_mean: true }
    }

    /// K* α + H* β.
    pub fn mean(&self, posterior: &Posterior, x: &DMatrix<f64>) -> Result<Vec<f64>> {
        let Posterior { model, training, .. } = posterior;
        let mut mean = model.kernel.multiply(&Points::new(x)?, &training.points, self.alpha())?;
        mean.gemv(1.0, &training.basis.design(x), &self.trend.coefficients, 1.0);
        mean.add_scalar_mut(training.targets.offset);
        check_finite("the mean", &mean)?;
        Ok(mean.data.into())
    }

    pub fn joint(&self, posterior: &Posterior, x: &DMatrix<f64>) -> Result<Joint> {
        let (n, count, memory) = (posterior.training.len(), x.nrows(), posterior.gp.memory);
        memory.check(&[(n, n), (count, n), (count, count)], || {
            format!("the covariance of {count} points")
        })?;
        let projection = self.projector(posterior).project(x, DMatrix::default())?;
        let mut covariance = zeros(count, count);
        posterior.model.kernel.fill_lower(&projection.points, &mut covariance)?;
        add_symmetric_product(&mut covariance, 1.0, &projection.trend)?;
        add_symmetric_product(&mut covariance, -1.0, &projection.explained)?;
        mirror_lower(&mut covariance);
        covariance.set_diagonal(&projection.variance(0)?);
        let (warp, mean) = (posterior.warp().clone(), projection.mean.data.into());
        Ok(Joint { warp, mean, covariance, prior_variance: projection.prior_variance, memory })
    }
}

impl<'a> Projector<'a> {
    /// That of one term of the kernel, without the mean.
    pub fn term(self, kernel: &'a BoundKernel) -> Self {
        Self { kernel, with_mean: false, ..self }
    }

    /// Uses `buffer`'s memory if it has the right shape.
    pub fn project(self, x: &DMatrix<f64>, buffer: DMatrix<f64>) -> Result<Projection> {
        let Self { solution, training, kernel, with_mean } = self;
        let Trend { whitened, r_inverse, coefficients, .. } = &solution.trend;
        let (points, shape) = (Points::new(x)?, (x.nrows(), training.len()));
        let mut explained = if buffer.shape() == shape { buffer } else { zeros(shape.0, shape.1) };
        kernel.fill(&points, &training.points, &mut explained)?;
        solution.factor.whiten_rows(&mut explained)?;
        let products = product(&explained, whitened)?;
        let (mut mean, mut trend) = (products.column(0).into_owned(), -products.remove_column(0));
        if with_mean {
            let design = training.basis.design(x);
            mean = (mean + &design * coefficients).add_scalar(training.targets.offset);
            trend += product(&design, r_inverse)?;
        }
        let prior_variance = kernel.diagonal(&points)? + squared_row_norms(&trend);
        check_finite("the prediction", mean.iter().chain(&prior_variance))?;
        Ok(Projection { points, mean, explained, trend, prior_variance })
    }

    pub fn moments(self, x: &DMatrix<f64>) -> Result<Moments> {
        let (count, height) = (x.nrows(), self.block_height(x.nrows()));
        let mut moments = Moments { mean: vec![0.0; count], std_dev: vec![0.0; count] };
        let outputs = moments.mean.chunks_mut(height).zip(moments.std_dev.chunks_mut(height));
        self.for_each_block(x, outputs, |first, _, projection, (mean, sd)| {
            mean.copy_from_slice(projection.mean.as_slice());
            sd.copy_from_slice(projection.variance(first)?.map(f64::sqrt).as_slice());
            Ok(())
        })?;
        Ok(moments)
    }

    /// Hands `work` each block's first row, its rows, its projection and its item of `outputs`.
    pub fn for_each_block<T: Send>(
        self,
        x: &DMatrix<f64>,
        outputs: impl Iterator<Item = T>,
        work: impl Fn(usize, &DMatrix<f64>, &mut Projection, T) -> Result<()> + Sync,
    ) -> Result<()> {
        let (n, count, height) = (self.training.len(), x.nrows(), self.block_height(x.nrows()));
        let blocks = (0..count).step_by(height).zip(outputs).collect();
        let nanoseconds = (count * n) as f64 * (1.0 + n as f64 / 100.0);
        let block = |buffer: &mut DMatrix<f64>, (first, output): (usize, T)| {
            let x = x.rows(first, height.min(count - first)).into_owned();
            let mut projection = self.project(&x, std::mem::take(buffer))?;
            work(first, &x, &mut projection, output)?;
            *buffer = projection.explained;
            Ok(())
        };
        threads::map(blocks, nanoseconds, DMatrix::default, block).into_iter().collect()
    }

    /// The queries in a block. Where there are several blocks, they are of a size and their number
    /// divides by four, so that threads finish together.
    pub fn block_height(self, queries: usize) -> usize {
        let most = self.solution.factor.rows_per_solve();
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

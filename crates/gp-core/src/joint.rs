//! The law of the function at several points together.

use gp_linalg::{Cholesky, next_jitter, product, smallest_jitter, zeros};
use nalgebra::{DMatrix, DVector};
use rand::{Rng, RngExt};
use rand_distr::StandardNormal;

use crate::error::check_finite;
use crate::{MemoryLimit, Result, Warp};

/// The law of the function at several points together, without noise. Under a warp, the mean
/// and the covariance are of the warped function, and the draws are in the data's units.
#[derive(Clone, Debug)]
pub struct Joint {
    pub(crate) warp: Warp,
    pub(crate) mean: Vec<f64>,
    pub(crate) covariance: DMatrix<f64>,
    /// The size of what was subtracted to give the covariance, which sets its rounding error.
    pub(crate) prior_variance: DVector<f64>,
    pub(crate) memory: MemoryLimit,
}

impl Joint {
    /// The means.
    pub fn mean(&self) -> &[f64] {
        &self.mean
    }

    /// The covariance between the points.
    pub fn covariance(&self) -> &DMatrix<f64> {
        &self.covariance
    }

    /// Draws of the function, one in each column.
    ///
    /// # Errors
    ///
    /// If they are over the memory limit, or the covariance is not positive semidefinite.
    pub fn draw(&self, draws: usize, rng: &mut impl Rng) -> Result<DMatrix<f64>> {
        let n = self.mean.len();
        self.memory.check(&[(n, n), (n, n), (n, draws), (n, draws)], || {
            format!("{draws} draws at {n} points")
        })?;
        if n == 0 {
            return Ok(DMatrix::zeros(0, draws));
        }
        // Near the data the variance is far below its own rounding error, so the jitter has to be
        // relative to the prior's. The matrix is filled again each time that it fails.
        let mut jitter = smallest_jitter(n);
        let factor = Cholesky::in_place(zeros(n, n), 0.0, |matrix| -> Result<()> {
            matrix.copy_from(&self.covariance);
            let floor = (jitter * &self.prior_variance).add_scalar(f64::MIN_POSITIVE);
            matrix.set_diagonal(&(self.covariance.diagonal() + floor));
            jitter = next_jitter(jitter, n);
            Ok(())
        })?;
        let standard = DMatrix::from_fn(n, draws, |_, _| rng.sample(StandardNormal));
        around(&self.mean, product(&factor.into_lower(), &standard)?, &self.warp)
    }
}

/// Draws in the data's units, from their `errors` about the warped mean, one draw in each column.
pub(crate) fn around(mean: &[f64], mut errors: DMatrix<f64>, warp: &Warp) -> Result<DMatrix<f64>> {
    errors.iter_mut().zip(mean.iter().cycle()).for_each(|(error, mean)| *error += mean);
    warp.invert(errors.as_mut_slice());
    check_finite("a draw", &errors).map(|()| errors)
}

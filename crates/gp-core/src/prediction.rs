//! What predictions return. The function and a new observation of it have different types.

use gp_linalg::{Cholesky, product, smallest_jitter};
use gp_scoring::{Forecast, Normal};
use nalgebra::{DMatrix, DVector};
use rand::{Rng, RngExt};
use rand_distr::StandardNormal;

use crate::Result;
use crate::error::check_shape;
use crate::gp::check_noise_variances;
use crate::memory::MemoryLimit;

/// The posterior of the function at each point, without noise.
///
/// Its bands are too narrow for measurements, so it is not a [`Forecast`]:
///
/// ```compile_fail,E0277
/// fn score(latent: &gp_core::Latent) {
///     gp_core::scoring::crps(&[0.0], latent);
/// }
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Latent {
    pub(crate) mean: Vec<f64>,
    pub(crate) std_dev: Vec<f64>,
}

/// The forecast of a new observation at each point: the function plus noise.
#[derive(Clone, Debug, PartialEq)]
pub struct Observed(Latent);

impl Latent {
    /// The means.
    pub fn mean(&self) -> &[f64] {
        &self.mean
    }

    /// The standard deviations.
    pub fn std_dev(&self) -> &[f64] {
        &self.std_dev
    }

    /// The lower and upper ends of the central intervals that hold `level` of the probability.
    ///
    /// # Errors
    ///
    /// If the level is outside (0, 1).
    pub fn interval(&self, level: f64) -> Result<(Vec<f64>, Vec<f64>)> {
        if !(level > 0.0 && level < 1.0) {
            return Err(crate::Error::Level { level });
        }
        let z = -standard_quantile(0.5 - 0.5 * level);
        Ok(self
            .mean
            .iter()
            .zip(&self.std_dev)
            .map(|(mean, sd)| (mean - z * sd, mean + z * sd))
            .unzip())
    }

    /// The forecast of observations that have these noise variances, one for each point.
    ///
    /// # Errors
    ///
    /// If their number is wrong, or one is negative or not finite.
    pub fn with_noise_variances(mut self, variances: &[f64]) -> Result<Observed> {
        check_shape("the number of noise variances", self.mean.len(), variances.len())?;
        check_noise_variances(variances)?;
        for (sd, variance) in self.std_dev.iter_mut().zip(variances) {
            *sd = (*sd * *sd + variance).sqrt();
        }
        Ok(Observed(self))
    }
}

fn standard_quantile(level: f64) -> f64 {
    Normal::from_std_dev(&[0.0], &[1.0]).map_or(f64::NAN, |normal| normal.quantile(0, level))
}

impl Observed {
    /// The means.
    pub fn mean(&self) -> &[f64] {
        self.0.mean()
    }

    /// The standard deviations, noise included.
    pub fn std_dev(&self) -> &[f64] {
        self.0.std_dev()
    }

    /// The lower and upper ends of the central intervals that hold `level` of the probability.
    ///
    /// # Errors
    ///
    /// If the level is outside (0, 1).
    pub fn interval(&self, level: f64) -> Result<(Vec<f64>, Vec<f64>)> {
        self.0.interval(level)
    }
}

impl Forecast for Observed {
    fn cases(&self) -> usize {
        self.mean().len()
    }

    fn cdf(&self, case: usize, x: f64) -> f64 {
        let normal = Normal::from_std_dev(&self.mean()[case..=case], &self.std_dev()[case..=case]);
        normal.map_or(f64::NAN, |normal| normal.cdf(0, x))
    }

    fn as_normal(&self) -> gp_scoring::Result<Option<Normal<'_>>> {
        Normal::from_std_dev(self.mean(), self.std_dev()).map(Some)
    }
}

/// The law of the function at several points together, without noise.
#[derive(Clone, Debug)]
pub struct Joint {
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
        let factor = Cholesky::in_place(DMatrix::zeros(n, n), 0.0, |matrix| -> Result<()> {
            matrix.copy_from(&self.covariance);
            let floor = (jitter * &self.prior_variance).add_scalar(f64::MIN_POSITIVE);
            matrix.set_diagonal(&(self.covariance.diagonal() + floor));
            jitter = (10.0 * jitter).min(gp_linalg::MAX_JITTER);
            Ok(())
        })?;
        let standard = DMatrix::from_fn(n, draws, |_, _| rng.sample(StandardNormal));
        let mut values = product(&factor.into_lower(), &standard)?;
        for mut draw in values.column_iter_mut() {
            draw.iter_mut().zip(&self.mean).for_each(|(value, mean)| *value += mean);
        }
        Ok(values)
    }
}

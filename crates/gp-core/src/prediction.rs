//! What predictions return. The function and a new observation of it have different types.

use std::ops::Deref;

use gp_linalg::{Cholesky, product, smallest_jitter};
use gp_scoring::{Forecast, LogNormal, Normal};
use nalgebra::{DMatrix, DVector};
use rand::{Rng, RngExt};
use rand_distr::StandardNormal;

use crate::error::check_finite;
use crate::marginals::{Moments, standard_score};
use crate::memory::MemoryLimit;
use crate::{Marginals, Result, Warp, normal};

/// The posterior of the function at each point, without noise. Under a warp, the function is the
/// median of an observation.
///
/// Its bands are too narrow for measurements, so it is not a [`Forecast`]:
///
/// ```compile_fail,E0277
/// fn score(latent: &gp_core::Latent) {
///     gp_core::scoring::crps(&[0.0], latent);
/// }
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Latent(pub(crate) Marginals);

/// The forecast of a new observation at each point: the function plus noise.
#[derive(Clone, Debug, PartialEq)]
pub struct Observed(pub(crate) Marginals);

impl Deref for Latent {
    type Target = Marginals;

    fn deref(&self) -> &Marginals {
        &self.0
    }
}

impl Deref for Observed {
    type Target = Marginals;

    fn deref(&self) -> &Marginals {
        &self.0
    }
}

impl Latent {
    /// Laws that are normal under `warp`, as from another kind of model.
    ///
    /// # Errors
    ///
    /// Those of [`Observed::from_warped`].
    pub fn from_warped(mean: Vec<f64>, std_dev: Vec<f64>, warp: Warp) -> Result<Self> {
        Observed::from_warped(mean, std_dev, warp).map(|laws| Self(laws.0))
    }

    /// The forecast of observations that have these noise variances, one for each point.
    ///
    /// # Errors
    ///
    /// If their number is wrong, one is negative or not finite, or there is a warp.
    pub fn with_noise_variances(mut self, variances: &[f64]) -> Result<Observed> {
        self.0.warped.add_known_noise(variances, &self.0.warp)?;
        Ok(Observed(self.0))
    }
}

impl Observed {
    /// Forecasts that are normal under `warp`, such as stored ones.
    ///
    /// # Errors
    ///
    /// If the lengths differ, a number is not finite, an sd is negative, or the warp lacks a number.
    pub fn from_warped(mean: Vec<f64>, std_dev: Vec<f64>, warp: Warp) -> Result<Self> {
        warp.check(true)?;
        if !mean.is_empty() {
            Normal::from_std_dev(&mean, &std_dev)?;
        }
        Marginals::new(Moments { mean, std_dev }, warp).map(Self)
    }

    fn standard_score(&self, case: usize, z: f64) -> f64 {
        standard_score(z, self.warped.mean[case], self.warped.std_dev[case])
    }
}

impl Forecast for Observed {
    fn cases(&self) -> usize {
        self.mean().len()
    }

    fn as_normal(&self) -> gp_scoring::Result<Option<Normal<'_>>> {
        self.warp
            .is_identity()
            .then(|| Normal::from_std_dev(self.mean(), self.std_dev()))
            .transpose()
    }

    fn cdf(&self, case: usize, x: f64) -> f64 {
        normal::cdf(self.standard_score(case, self.warp.edge(x)))
    }

    fn mass(&self, case: usize, x: f64) -> f64 {
        let at_floor = self.warp.forward(x).0 == f64::NEG_INFINITY;
        let certain = self.std_dev()[case] == 0.0 && x == self.mean()[case];
        if at_floor || certain { self.cdf(case, x) } else { 0.0 }
    }

    fn quantile(&self, case: usize, level: f64) -> f64 {
        self.warp
            .inverse(self.warped.mean[case] + normal::quantile(level) * self.warped.std_dev[case])
    }

    fn log_density(&self, case: usize, x: f64) -> Option<f64> {
        let ((z, log_slope), sd) = (self.warp.forward(x), self.warped.std_dev[case]);
        (sd > 0.0).then(|| normal::log_density(self.standard_score(case, z)) + log_slope - sd.ln())
    }

    fn mean_and_std_dev(&self, case: usize) -> (f64, f64) {
        (self.mean()[case], self.std_dev()[case])
    }

    fn fill_crps(&self, first: usize, y: &[f64], out: &mut [f64]) {
        let closed_form = self.warp.as_logarithm().and_then(|(a, b)| {
            let logs = self
                .warped
                .pairs()
                .skip(first)
                .take(y.len())
                .map(|(mean, sd)| (a + b * mean, b * sd));
            let (mean, sd): (Vec<f64>, Vec<f64>) = logs.unzip();
            LogNormal::from_log_std_dev(&mean, &sd).ok().map(|law| law.fill_crps(0, y, out))
        });
        closed_form.unwrap_or_else(|| {
            self.fill_threshold_crps(first, y, f64::NEG_INFINITY..=f64::INFINITY, out)
        });
    }
}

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
            draw.iter_mut()
                .zip(&self.mean)
                .for_each(|(value, mean)| *value = self.warp.inverse(*value + mean));
        }
        check_finite("a draw", &values).map(|()| values)
    }
}

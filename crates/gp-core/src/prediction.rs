//! What predictions return. The function and a new observation of it have different types.

use std::ops::Deref;

use gp_scoring::{Forecast, LogNormal, Normal};

use crate::marginals::{Moments, standard_score};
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
        let laws = || self.warped.pairs().skip(first).take(y.len());
        if let Some((a, b)) = self.warp.as_logarithm() {
            let (mean, sd): (Vec<f64>, Vec<f64>) =
                laws().map(|(mean, sd)| (a + b * mean, b * sd)).unzip();
            if let Ok(law) = LogNormal::from_log_std_dev(&mean, &sd) {
                return law.fill_crps(0, y, out);
            }
        }
        for ((out, &y), (mean, sd)) in out.iter_mut().zip(y).zip(laws()) {
            *out = self.warp.crps(mean, sd, y);
        }
    }
}

//! The law at each of some points: a normal one, or a normal one taken back through a warp.

use gp_simd::threads;

use crate::error::check_shape;
use crate::gp::check_noise_variances;
use crate::{Error, Result, Warp, normal};

/// A variance may fall this far below zero, as a share of the prior's, through rounding.
pub(crate) const ROUNDING: f64 = 1e-6;

/// What [`Latent`](crate::Latent) and [`Observed`](crate::Observed) share. All is in the data's
/// units, unless its name says `warped`.
#[derive(Clone, Debug, PartialEq)]
pub struct Marginals {
    pub(crate) warp: Warp,
    pub(crate) warped: Moments,
    /// Absent with no warp.
    moments: Option<Moments>,
}

/// A mean and a standard deviation for each point.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Moments {
    pub mean: Vec<f64>,
    pub std_dev: Vec<f64>,
}

impl Moments {
    pub fn add_variances(&mut self, variances: impl IntoIterator<Item = f64>) {
        self.std_dev
            .iter_mut()
            .zip(variances)
            .for_each(|(sd, variance)| *sd = (*sd * *sd + variance).sqrt());
    }

    pub fn add_known_noise(&mut self, variances: &[f64], warp: &Warp) -> Result<()> {
        check_shape("the number of noise variances", self.mean.len(), variances.len())?;
        check_noise_variances(variances)?;
        if !warp.is_identity() {
            return Err(Error::KnownNoiseWithWarp);
        }
        self.add_variances(variances.iter().copied());
        Ok(())
    }

    pub fn pairs(&self) -> impl Iterator<Item = (f64, f64)> {
        self.mean.iter().copied().zip(self.std_dev.iter().copied())
    }
}

impl Marginals {
    pub(crate) fn new(warped: Moments, warp: Warp) -> Result<Self> {
        check_shape("the number of standard deviations", warped.mean.len(), warped.std_dev.len())?;
        let moments = (!warp.is_identity()).then(|| {
            let each = if warp.as_logarithm().is_some() { 20.0 } else { 600.0 };
            let (laws, nanoseconds) = (warped.pairs().collect(), each * warped.mean.len() as f64);
            let moments = |(mean, sd)| warp.moments(mean, sd);
            let (mean, std_dev) = threads::each(laws, nanoseconds, moments).into_iter().unzip();
            Moments { mean, std_dev }
        });
        within_range(moments.iter().flat_map(Moments::pairs).map(|(mean, sd)| mean + sd))?;
        Ok(Self { warp, warped, moments })
    }

    /// The means.
    pub fn mean(&self) -> &[f64] {
        &self.moments.as_ref().unwrap_or(&self.warped).mean
    }

    /// The standard deviations.
    pub fn std_dev(&self) -> &[f64] {
        &self.moments.as_ref().unwrap_or(&self.warped).std_dev
    }

    /// The values that have the probability `level` below them.
    ///
    /// # Errors
    ///
    /// If the level is outside (0, 1), or a value overflows.
    pub fn quantiles(&self, level: f64) -> Result<Vec<f64>> {
        self.at_standard_score(normal::quantile(checked(level)?))
    }

    /// The lower and upper ends of the central intervals that hold `level` of the probability.
    ///
    /// # Errors
    ///
    /// Those of [`quantiles`](Self::quantiles).
    pub fn interval(&self, level: f64) -> Result<(Vec<f64>, Vec<f64>)> {
        let score = normal::quantile(0.5 - 0.5 * checked(level)?);
        Ok((self.at_standard_score(score)?, self.at_standard_score(-score)?))
    }

    /// The probabilities of a value above `threshold`.
    pub fn exceedance(&self, threshold: f64) -> Vec<f64> {
        let edge = self.warp.edge(threshold);
        self.warped.pairs().map(|(mean, sd)| normal::cdf(-standard_score(edge, mean, sd))).collect()
    }

    /// The warp under which each law is normal.
    pub fn warp(&self) -> &Warp {
        &self.warp
    }

    /// The means of those normal laws.
    pub fn warped_mean(&self) -> &[f64] {
        &self.warped.mean
    }

    /// Their standard deviations.
    pub fn warped_std_dev(&self) -> &[f64] {
        &self.warped.std_dev
    }

    fn at_standard_score(&self, score: f64) -> Result<Vec<f64>> {
        let mut values: Vec<f64> =
            self.warped.pairs().map(|(mean, sd)| mean + score * sd).collect();
        self.warp.invert(&mut values);
        within_range(values.iter().copied()).map(|()| values)
    }
}

fn within_range(mut values: impl Iterator<Item = f64>) -> Result<()> {
    values.position(|value| !value.is_finite()).map_or(Ok(()), |row| Err(Error::TooFar { row }))
}

fn checked(level: f64) -> Result<f64> {
    if level > 0.0 && level < 1.0 { Ok(level) } else { Err(Error::Level { level }) }
}

/// (z − mean) / sd. A law with no spread lies wholly at or below its mean.
pub(crate) fn standard_score(z: f64, mean: f64, sd: f64) -> f64 {
    if sd == 0.0 && z == mean { f64::INFINITY } else { (z - mean) / sd }
}

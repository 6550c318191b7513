//! The law at each of some points: a normal one, or a normal one taken back through a warp.

use std::sync::LazyLock;

use gp_simd::threads;

use crate::error::check_shape;
use crate::gp::check_noise_variances;
use crate::{Error, Result, Warp, normal, quadrature};

/// Moments are integrated over this many standard deviations of z on each side.
const REACH: f64 = 10.0;

static RULE: LazyLock<Vec<(f64, f64)>> = LazyLock::new(|| quadrature::legendre(64));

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
            let nanoseconds = warped.mean.len() as f64
                * if warp.as_logarithm().is_some() { 20.0 } else { 3000.0 };
            let each = threads::map(
                warped.pairs().collect(),
                nanoseconds,
                || (),
                |(), (mean, sd)| warp.moments(mean, sd),
            );
            let (mean, std_dev) = each.into_iter().unzip();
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
        let values: Vec<f64> =
            self.warped.pairs().map(|(mean, sd)| self.warp.inverse(mean + score * sd)).collect();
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

impl Warp {
    /// The greatest z whose y is at most this one.
    pub fn edge(&self, y: f64) -> f64 {
        match self.forward(y).0 {
            _ if y == f64::INFINITY => y,
            f64::NEG_INFINITY if y >= self.inverse(self.floor()) => self.floor(),
            z => z,
        }
    }

    /// The mean and sd of y, where z is normal.
    pub(crate) fn moments(&self, mean: f64, sd: f64) -> (f64, f64) {
        if let Some((a, b)) = self.as_logarithm() {
            let (variance, median) = ((b * sd).powi(2), (a + b * mean).exp());
            let mean = median * (0.5 * variance).exp();
            return (mean, mean * variance.exp_m1().sqrt());
        }
        let (median, [first, second]) = self.expectations(mean, sd, |gap, _| [gap, gap * gap]);
        (median + first, (second - first * first).max(0.0).sqrt())
    }

    /// The derivatives of y's mean, and then of its sd, in z's mean and sd.
    pub(crate) fn moment_slopes(&self, mean: f64, sd: f64) -> [[f64; 2]; 2] {
        if self.is_identity() {
            return [[1.0, 0.0], [0.0, 1.0]];
        }
        // ∂E[h]/∂μ = E[h t]/σ and ∂E[h]/∂σ = E[h (t² − 1)]/σ, where z = μ + σ t.
        let sd = sd.max(1e-6 * (1.0 + mean.abs()));
        let (_, [first, second, a, b, c, d]) = self.expectations(mean, sd, |gap, [t, bend]| {
            [gap, gap * gap, gap * t, gap * bend, gap * gap * t, gap * gap * bend]
        });
        let spread = (second - first * first).sqrt().max(f64::MIN_POSITIVE);
        [
            [a / sd, b / sd],
            [(0.5 * c - first * a) / (spread * sd), (0.5 * d - first * b) / (spread * sd)],
        ]
    }

    /// The median of y, and the expectations of `terms(y − median, [t, t² − 1])`, which must be
    /// linear in the second argument.
    fn expectations<const N: usize>(
        &self,
        mean: f64,
        sd: f64,
        terms: impl Fn(f64, [f64; 2]) -> [f64; N],
    ) -> (f64, [f64; N]) {
        let (median, floor) = (self.inverse(mean), self.floor());
        let low = standard_score(floor, mean, sd).clamp(-REACH, REACH);
        // An exponential tail moves the integrand's peak up by as many sd as its rate.
        let ends = [4.0, 6.0, 8.0].map(|t| self.inverse(mean + sd * t));
        let rate = 0.5 * ((ends[2] - ends[1]) / (ends[1] - ends[0])).ln();
        let high = if rate > 0.0 { REACH + 2.0 * rate.min(REACH) } else { REACH };
        let mut sums = [0.0; N];
        let mut add = |weight: f64, z: f64, powers| {
            sums.iter_mut()
                .zip(terms(self.inverse(z) - median, powers))
                .for_each(|(sum, term)| *sum += weight * term);
        };
        for &(node, weight) in RULE.iter() {
            let t = low + (high - low) * node;
            add((high - low) * weight * normal::density(t), mean + sd * t, [t, t * t - 1.0]);
        }
        if low > -REACH {
            // Below the floor y is constant, and t and t² − 1 have these averages.
            let (mass, density) = (normal::cdf(low), normal::density(low));
            add(mass, floor, [-density / mass, -low * density / mass]);
        }
        (median, sums)
    }
}

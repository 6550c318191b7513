//! Mixtures of normal laws.

use gp_simd::{LANES, Lanes, exp, ln, vectorized};

use crate::error::{Domain, FINITE, NON_NEGATIVE, POSITIVE, cases_in};
use crate::gaussian::{self, FRAC_1_SQRT_PI, mean_absolute};
use crate::{Forecast, Normal, Result};

/// Y ~ Σ wᵢ N(μᵢ, σᵢ²). With A(μ, σ²) = E|N(μ, σ²)|, the CRPS is
/// Σ wᵢ A(y − μᵢ, σᵢ²) − ½ Σ wᵢ wⱼ A(μᵢ − μⱼ, σᵢ² + σⱼ²).
#[derive(Clone, Copy, Debug)]
pub struct NormalMixture<'a> {
    means: &'a [f64],
    sds: &'a [f64],
    weights: &'a [f64],
    components: usize,
}

/// One component of the mixtures of several cases, a case to a lane.
#[derive(Clone)]
struct Component {
    mean: Lanes,
    sd: Lanes,
    weight: Lanes,
}

impl<'a> NormalMixture<'a> {
    /// Each slice holds `components` values for the first case, then for the second, and so on.
    ///
    /// # Errors
    ///
    /// If the lengths do not fit, a value is not finite, an sd is not positive, a weight is
    /// negative, or a case's weights do not add up to 1 within 10⁻⁶.
    pub fn from_std_dev(
        means: &'a [f64],
        sds: &'a [f64],
        weights: &'a [f64],
        components: usize,
    ) -> Result<Self> {
        let cases = cases_in("a mean", means, components)?;
        FINITE.check_rows("a mean", means, cases, components)?;
        POSITIVE.check_rows("an sd", sds, cases, components)?;
        NON_NEGATIVE.check_rows("a weight", weights, cases, components)?;
        let totals: Vec<f64> = weights.chunks(components).map(|row| row.iter().sum()).collect();
        Domain(1.0 - 1e-6, 1.0 + 1e-6, "1").check("the sum of the weights", &totals, cases)?;
        Ok(Self { means, sds, weights, components })
    }

    /// The (mean, sd, weight) of each component.
    #[inline(always)]
    fn row(&self, case: usize) -> impl Iterator<Item = (f64, f64, f64)> {
        let row = case * self.components..(case + 1) * self.components;
        let laws = self.means[row.clone()].iter().zip(&self.sds[row.clone()]);
        laws.zip(&self.weights[row]).map(|((&mean, &sd), &weight)| (mean, sd, weight))
    }

    /// The same, with weights that add up to exactly 1.
    fn terms(&self, case: usize) -> impl Iterator<Item = (f64, f64, f64)> {
        let total: f64 = self.row(case).map(|term| term.2).sum();
        self.row(case).map(move |(mean, sd, weight)| (mean, sd, weight / total))
    }

    /// Writes `score(y, components)` for a vector of cases at a time.
    #[inline(always)]
    fn fill(
        &self,
        first: usize,
        y: &[f64],
        out: &mut [f64],
        score: impl Fn(Lanes, &mut [Component]) -> Lanes,
    ) {
        let mut components =
            vec![
                Component { mean: Lanes::ZERO, sd: Lanes::ZERO, weight: Lanes::ZERO };
                self.components
            ];
        for (chunk, out) in out.chunks_mut(LANES).enumerate() {
            let start = chunk * LANES;
            for lane in 0..LANES {
                let case = first + start + lane.min(out.len() - 1);
                for (component, (mean, sd, weight)) in components.iter_mut().zip(self.row(case)) {
                    (component.mean.0[lane], component.sd.0[lane], component.weight.0[lane]) =
                        (mean, sd, weight);
                }
            }
            let mut total = Lanes::ZERO;
            for component in &components {
                total += component.weight;
            }
            let normalizer = total.map(f64::recip);
            for component in &mut components {
                component.weight *= normalizer;
            }
            score(Lanes::load(&y[start..]), &mut components).store(out);
        }
    }
}

#[inline(always)]
fn crps(y: Lanes, components: &[Component]) -> Lanes {
    let mut sum = Lanes::ZERO;
    for (k, a) in components.iter().enumerate() {
        let mut term = a.weight * a.sd * -FRAC_1_SQRT_PI;
        for i in 0..LANES {
            term.0[i] += mean_absolute(y.0[i] - a.mean.0[i], a.sd.0[i]);
        }
        for b in &components[..k] {
            for i in 0..LANES {
                let (small, large) = (a.sd.0[i].min(b.sd.0[i]), a.sd.0[i].max(b.sd.0[i]));
                let sd = large * (small / large).mul_add(small / large, 1.0).sqrt();
                term.0[i] -= b.weight.0[i] * mean_absolute(a.mean.0[i] - b.mean.0[i], sd);
            }
        }
        sum = term.mul_add(a.weight, sum);
    }
    sum
}

/// −ln Σ (wₖ/σₖ) φ(zₖ), with the least z²/2 taken out of the sum so that it does not underflow.
#[inline(always)]
fn log_score(y: Lanes, components: &mut [Component]) -> Lanes {
    let mut least = Lanes::from(f64::MAX);
    for Component { mean: exponent, sd, weight } in components.iter_mut() {
        for i in 0..LANES {
            let precision = 1.0 / sd.0[i].max(f64::MIN_POSITIVE);
            let z = (y.0[i] - exponent.0[i]) * precision;
            exponent.0[i] = if weight.0[i] > 0.0 { 0.5 * z * z } else { f64::INFINITY };
            weight.0[i] *= precision;
            least.0[i] = if exponent.0[i] < least.0[i] { exponent.0[i] } else { least.0[i] };
        }
    }
    let mut sum = Lanes::ZERO;
    for Component { mean: exponent, weight, .. } in components.iter() {
        for i in 0..LANES {
            sum.0[i] += weight.0[i] * exp(least.0[i] - exponent.0[i]);
        }
    }
    least - sum.map(ln) + gaussian::LN_SQRT_2PI
}

impl Forecast for NormalMixture<'_> {
    fn cases(&self) -> usize {
        self.means.len() / self.components
    }

    fn cdf(&self, case: usize, x: f64) -> f64 {
        let terms = self.terms(case).map(|(mean, sd, weight)| weight * Normal::cdf_of(mean, sd, x));
        terms.sum::<f64>().min(1.0)
    }

    fn log_density(&self, case: usize, x: f64) -> Option<f64> {
        let mut score = [0.0];
        self.fill_log_score(case, &[x], &mut score);
        Some(-score[0])
    }

    fn mean_and_std_dev(&self, case: usize) -> (f64, f64) {
        let centre: f64 = self.terms(case).map(|(mean, _, weight)| weight * mean).sum();
        let parts = self.terms(case).map(|(mean, sd, w)| w.sqrt() * sd.hypot(mean - centre));
        (centre, parts.fold(0.0, f64::hypot))
    }

    fn fill_crps(&self, first: usize, y: &[f64], out: &mut [f64]) {
        vectorized!(self.fill(
            first,
            y,
            out,
            #[inline(always)]
            |y, terms| crps(y, terms)
        ));
    }

    #[expect(
        clippy::redundant_closure,
        reason = "a bare function is called through a shim that is not inlined"
    )]
    fn fill_log_score(&self, first: usize, y: &[f64], out: &mut [f64]) {
        vectorized!(self.fill(
            first,
            y,
            out,
            #[inline(always)]
            |y, terms| log_score(y, terms)
        ));
    }

    fn cost(&self) -> f64 {
        2.0 * (self.components as f64).powi(2)
    }
}

//! Expectations over y, where z = μ + σ t is normal: Gauss–Legendre rules in t, a vector of nodes at a time.

use std::f64::consts::{FRAC_1_SQRT_2, TAU};
use std::sync::LazyLock;

use gp_simd::{LANES, Lanes, erfc, exp, vectorized};

use super::Warp;
use crate::marginals::standard_score;
use crate::{normal, quadrature};

/// The integrals cover this many standard deviations of z on each side.
const REACH: f64 = 10.0;
/// The widest panel in t and in z. `sinh-arcsinh` bends within about 1 of z = 0.
const WIDEST: (f64, f64) = (12.0, 6.0);
const MOST_PANELS: f64 = 32.0;

/// Nodes and weights on [0, 1]: plain, and after the change of variable u². That one smooths the root
/// with which Box–Cox leaves its floor.
static RULES: LazyLock<[[Lanes; 2]; 2]> = LazyLock::new(|| {
    let rule = quadrature::legendre(LANES);
    let (nodes, weights) = (Lanes::from_fn(|i| rule[i].0), Lanes::from_fn(|i| rule[i].1));
    [[nodes, weights], [nodes * nodes, nodes * weights * 2.0]]
});

/// The law of y.
struct Law<'a> {
    warp: &'a Warp,
    mean: f64,
    sd: f64,
    /// The range of t. Below one that starts above −`REACH`, y is at its floor.
    low: f64,
    high: f64,
}

/// Some nodes t, their weights with the normal density, and y at each.
struct Panel {
    t: Lanes,
    weights: Lanes,
    y: Lanes,
}

impl Warp {
    /// The mean and sd of y.
    pub(crate) fn moments(&self, mean: f64, sd: f64) -> (f64, f64) {
        if let Some((a, b)) = self.as_logarithm() {
            let (variance, median) = ((b * sd).powi(2), (a + b * mean).exp());
            let mean = median * (0.5 * variance).exp();
            return (mean, mean * variance.exp_m1().sqrt());
        }
        let (median, [[first, ..], [second, ..]]) = Law::new(self, mean, sd).powers();
        (median + first, (second - first * first).max(0.0).sqrt())
    }

    /// The derivatives of y's mean, and then of its sd, in z's mean and sd.
    pub(crate) fn moment_slopes(&self, mean: f64, sd: f64) -> [[f64; 2]; 2] {
        if self.is_identity() {
            return [[1.0, 0.0], [0.0, 1.0]];
        }
        // ∂E[h]/∂μ = E[h t]/σ and ∂E[h]/∂σ = E[h (t² − 1)]/σ.
        let sd = sd.max(1e-6 * (1.0 + mean.abs()));
        let (_, [[first, a, b], [second, c, d]]) = Law::new(self, mean, sd).powers();
        let spread = (second - first * first).sqrt().max(f64::MIN_POSITIVE);
        [
            [a / sd, b / sd],
            [(0.5 * c - first * a) / (spread * sd), (0.5 * d - first * b) / (spread * sd)],
        ]
    }

    /// Twice the quantile score, averaged over the levels Φ(t): 2 E[(1{y > observed} − Φ(t)) (y − observed)].
    pub(crate) fn crps(&self, mean: f64, sd: f64, observed: f64) -> f64 {
        let law = Law::new(self, mean, sd);
        let kink = standard_score(self.edge(observed), mean, sd).max(law.low).min(law.high);
        let mut sum = Lanes::ZERO;
        for Panel { t, weights, y } in law.panels(law.low, kink).chain(law.panels(kink, law.high)) {
            vectorized!(for i in 0..LANES {
                let gap = y.0[i] - observed;
                let tail = 0.5 * erfc(FRAC_1_SQRT_2 * if gap > 0.0 { t.0[i] } else { -t.0[i] });
                sum.0[i] += weights.0[i] * tail * gap.abs();
            });
        }
        let at_floor = law.floor().map_or(0.0, |(mass, y)| {
            mass * (f64::from(y > observed) - 0.5 * mass) * (y - observed)
        });
        2.0 * (sum.sum() + at_floor)
    }
}

impl<'a> Law<'a> {
    fn new(warp: &'a Warp, mean: f64, sd: f64) -> Self {
        // An exponential tail moves the integrand's peak up by as many sd as its rate.
        let mut ends = [4.0, 6.0, 8.0].map(|t| mean + sd * t);
        warp.invert(&mut ends);
        let rate = 0.5 * ((ends[2] - ends[1]) / (ends[1] - ends[0])).ln();
        let high = if rate > 0.0 { REACH + 2.0 * rate.min(REACH) } else { REACH };
        let low = standard_score(warp.floor(), mean, sd).clamp(-REACH, REACH);
        Self { warp, mean, sd, low, high }
    }

    /// The mass at y's least value, if there is any, and that value.
    fn floor(&self) -> Option<(f64, f64)> {
        (self.low > -REACH).then(|| (normal::cdf(self.low), self.warp.inverse(self.warp.floor())))
    }

    fn panels(&self, from: f64, to: f64) -> impl Iterator<Item = Panel> {
        let count = ((to - from) / WIDEST.0.min(WIDEST.1 / self.sd)).ceil().min(MOST_PANELS);
        (0..count as u32).map(move |place| {
            let width = (to - from) / count;
            let start = from + width * f64::from(place);
            let [nodes, weights] = &RULES[usize::from(self.low > -REACH && start < self.low + 0.1)];
            let mut panel = Panel { t: Lanes::ZERO, weights: Lanes::ZERO, y: Lanes::ZERO };
            vectorized!(for i in 0..LANES {
                let t = start + width * nodes.0[i];
                panel.t.0[i] = t;
                panel.weights.0[i] = weights.0[i] * (width / TAU.sqrt()) * exp(-0.5 * t * t);
                panel.y.0[i] = self.mean + self.sd * t;
            });
            self.warp.invert(&mut panel.y.0);
            panel
        })
    }

    /// The median of y, and E[h], E[h t] and E[h (t² − 1)] for h = y − median and for its square.
    fn powers(&self) -> (f64, [[f64; 3]; 2]) {
        let (median, mut sums) = (self.warp.inverse(self.mean), [[Lanes::ZERO; 3]; 2]);
        for Panel { t, weights, y } in self.panels(self.low, self.high) {
            vectorized!({
                let mut h = weights;
                for [plain, first, second] in &mut sums {
                    h *= y - median;
                    *plain += h;
                    *first += h * t;
                    *second += h * (t * t - 1.0);
                }
            });
        }
        let mut sums = sums.map(|sums| sums.map(Lanes::sum));
        if let Some((mass, y)) = self.floor() {
            // The integrals of 1, t and t² − 1 up to the floor.
            let density = normal::density(self.low);
            let parts = [mass, -density, -self.low * density];
            for (sums, power) in sums.iter_mut().zip(1..) {
                sums.iter_mut()
                    .zip(parts)
                    .for_each(|(sum, part)| *sum += (y - median).powi(power) * part);
            }
        }
        (median, sums)
    }
}

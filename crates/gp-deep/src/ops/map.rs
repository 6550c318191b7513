//! Functions of each entry.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI, PI};

use gp_simd::{LANES, erfc, erfcx, exp, ln, sin_cos_pi, vectorized};

use crate::Result;
use crate::tape::{Array, Inputs, Op, Pass, Var};

/// √(2/π), which is 2 φ(0).
const TWICE_PEAK: f64 = FRAC_2_SQRT_PI * FRAC_1_SQRT_2;

/// It holds a function from x to f(x) and f′(x).
struct Map<F>(F);

impl<F: Fn(f64) -> (f64, f64) + Send + Sync> Op for Map<F> {
    fn forward(&self, inputs: Inputs<'_>, outputs: &mut [Array]) -> Result<()> {
        outputs[0].reshape(inputs[0].shape());
        vectorized!(for (out, x) in outputs[0].lanes.iter_mut().zip(&inputs[0].lanes) {
            for i in 0..LANES {
                out.0[i] = self.0(x.0[i]).0;
            }
        });
        Ok(())
    }

    fn reverse(&self, Pass { inputs, seeds, .. }: Pass<'_>, adjoints: &mut [Array]) -> Result<()> {
        let Some(seed) = &seeds[0] else { return Ok(()) };
        let entries = adjoints[0].lanes.iter_mut().zip(&inputs[0].lanes).zip(&seed.lanes);
        vectorized!(for ((adjoint, x), seed) in entries {
            for i in 0..LANES {
                adjoint.0[i] += if seed.0[i] == 0.0 { 0.0 } else { seed.0[i] * self.0(x.0[i]).1 };
            }
        });
        Ok(())
    }
}

macro_rules! functions {
    ($($(#[$doc:meta])* $name:ident($x:ident) $body:block)*) => {
        $($(#[$doc])* pub fn $name(self) -> Self {
            self.tape.once(stringify!($name), [self; 2], || self.map(#[inline(always)] |$x: f64| $body))
        })*
    };
}

impl Var<'_> {
    /// Applies a function that gives its value and its slope. Mark it `#[inline(always)]`.
    pub fn map(self, function: impl Fn(f64) -> (f64, f64) + Send + Sync + 'static) -> Self {
        self.tape.apply(Map(function), &[self], &[self.slot.wide])[0]
    }

    /// √max(x, 0), with the slope 0 at and below 0.
    pub fn sqrt(self) -> Self {
        if self.is_absent() { self } else { self.root() }
    }

    functions! {
        root(x) { if x > 0.0 { (x.sqrt(), 0.5 / x.sqrt()) } else { (0.0 * x, 0.0) } }
        exp(x) { (exp(x), exp(x)) }
        ln(x) { (ln(x), x.recip()) }
        abs(x) { (x.abs(), x.signum()) }
        /// 1/x, and 0 at 0.
        reciprocal(x) { if x == 0.0 { (0.0, 0.0) } else { (x.recip(), -(x * x).recip()) } }
        /// max(x, 0).
        positive(x) { if x <= 0.0 { (0.0, 0.0) } else { (x, 1.0) } }
        sin_degrees(x) {
            let (sin, cos) = sin_cos_pi(x / 180.0);
            (sin, cos * PI / 180.0)
        }
        /// log Φ(x).
        log_normal_cdf(x) {
            let t = -FRAC_1_SQRT_2 * x;
            let (scaled, twice) = (erfcx(t.max(0.0)), erfc(t));
            if t > 0.0 {
                (ln(0.5 * scaled) - t * t, TWICE_PEAK / scaled)
            } else {
                (ln(0.5 * twice), TWICE_PEAK * exp(-t * t) / twice)
            }
        }
        /// E|x + ε| for a standard normal ε.
        mean_distance(x) {
            let slope = 1.0 - erfc(FRAC_1_SQRT_2 * x);
            (TWICE_PEAK * exp(-0.5 * x * x) + x * slope, slope)
        }
    }

    /// Shares in proportion to eˣ.
    pub fn softmax(logits: &[Self]) -> Vec<Self> {
        let Some(top) = logits.iter().copied().reduce(|top, x| top + (x - top).positive()) else {
            return Vec::new();
        };
        Self::shares(&logits.iter().map(|&x| (x - top).exp()).collect::<Vec<_>>())
    }

    /// Each over the sum of all.
    pub fn shares(weights: &[Self]) -> Vec<Self> {
        let total = weights.iter().copied().reduce(|sum, weight| sum + weight);
        weights.iter().filter_map(|&weight| Some(weight / total?)).collect()
    }
}

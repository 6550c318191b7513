//! Each warp's formula, its inverse and its derivatives.

use gp_kernels::Role;
use gp_simd::{exp, ln, ln_1p, vectorized};

/// The most numbers that a step has, and the most of them that are fitted. Those come first.
pub(super) const NUMBERS: usize = 4;
pub(super) const FITTED: usize = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    ZScore,
    Log,
    BoxCox,
    SinhArcsinh,
}

/// One of a step's numbers.
pub(super) struct Slot {
    pub name: &'static str,
    pub role: Role,
    pub default: Default,
}

pub(super) enum Default {
    /// It is fitted from this start, within these bounds.
    Fitted(f64, (f64, f64)),
    /// It is this statistic of the values that reach the step, and stays so.
    Mean,
    StdDev,
    GeometricMean,
}

/// A step at one value u. The arrays are derivatives in the coordinates of its fitted numbers.
pub(super) struct Image {
    pub z: f64,
    pub z_slopes: [f64; FITTED],
    /// log dz/du.
    pub log_slope: f64,
    pub log_slope_slopes: [f64; FITTED],
    /// d `log_slope` / du.
    pub bend: f64,
}

const MEAN: Slot = Slot { name: "mean", role: Role::Real, default: Default::Mean };
const SD: Slot = Slot { name: "sd", role: Role::Magnitude, default: Default::StdDev };

impl Kind {
    pub const ALL: [Self; 4] = [Self::ZScore, Self::Log, Self::BoxCox, Self::SinhArcsinh];

    pub fn name(self) -> &'static str {
        ["z-score", "log", "box-cox", "sinh-arcsinh"][self as usize]
    }

    pub fn slots(self) -> &'static [Slot] {
        match self {
            Self::ZScore => &[MEAN, SD],
            Self::Log => &[],
            // Below λ = 0 the forecast would put mass at infinity, and have no mean.
            Self::BoxCox => &[
                Slot {
                    name: "lambda",
                    role: Role::Real,
                    default: Default::Fitted(0.5, (0.0, 3.0)),
                },
                Slot { name: "scale", role: Role::Magnitude, default: Default::GeometricMean },
            ],
            Self::SinhArcsinh => &[
                Slot { name: "skew", role: Role::Real, default: Default::Fitted(0.0, (-3.0, 3.0)) },
                Slot { name: "tail", role: Role::Shape, default: Default::Fitted(1.0, (0.2, 5.0)) },
                MEAN,
                SD,
            ],
        }
    }

    pub fn needs_positive(self) -> bool {
        matches!(self, Self::Log | Self::BoxCox)
    }

    pub fn forward(self, numbers: &[f64; NUMBERS], u: f64) -> Image {
        let plain = |z, log_slope, bend| Image {
            z,
            z_slopes: [0.0; 2],
            log_slope,
            log_slope_slopes: [0.0; 2],
            bend,
        };
        match (self, *numbers) {
            (Self::ZScore, [mean, sd, ..]) => plain((u - mean) / sd, -sd.ln(), 0.0),
            (Self::Log, _) => plain(u.ln(), -u.ln(), -u.recip()),
            (Self::BoxCox, [lambda, scale, ..]) => {
                let log = (u / scale).ln();
                let t = lambda * log;
                // (eᵗ − 1)/t and its derivative, by their series where they would cancel.
                let (ratio, slope) = if t.abs() < 1e-3 {
                    (
                        1.0 + t * (0.5 + t * (1.0 / 6.0 + t * (1.0 / 24.0 + t / 120.0))),
                        0.5 + t * (1.0 / 3.0 + t / 8.0),
                    )
                } else {
                    (t.exp_m1() / t, (t.exp() - t.exp_m1() / t) / t)
                };
                let image = plain(log * ratio, t - u.ln(), (lambda - 1.0) / u);
                Image { z_slopes: [log * log * slope, 0.0], log_slope_slopes: [log, 0.0], ..image }
            }
            (Self::SinhArcsinh, [skew, tail, mean, sd]) => {
                let v = (u - mean) / sd;
                let (stretched, root) = (tail * v.asinh(), v.hypot(1.0));
                let z = (stretched - skew).sinh();
                let (cosh, tanh) = (z.hypot(1.0), z / z.hypot(1.0));
                let image = plain(
                    z,
                    (tail * cosh / (root * sd)).ln(),
                    (tail * tanh - v / root) / (root * sd),
                );
                Image {
                    z_slopes: [-cosh, stretched * cosh],
                    log_slope_slopes: [-tanh, 1.0 + stretched * tanh],
                    ..image
                }
            }
        }
    }

    /// Turns each z into its u. Box–Cox reaches only z > −1/λ, and all below that maps to 0.
    pub fn invert(self, numbers: &[f64; NUMBERS], values: &mut [f64]) {
        macro_rules! each {
            ($z:ident => $u:expr) => {
                vectorized!(for value in values {
                    let $z = *value;
                    *value = $u;
                })
            };
        }
        match (self, *numbers) {
            (Self::ZScore, [mean, sd, ..]) => each!(z => mean + sd * z),
            (Self::Log, _) => each!(z => exp(z)),
            (Self::BoxCox, [0.0, scale, ..]) => each!(z => scale * exp(z)),
            (Self::BoxCox, [lambda, scale, ..]) => each!(z => {
                let u = scale * exp(ln_1p(lambda * z) * lambda.recip());
                if lambda * z <= -1.0 { 0.0 } else { u }
            }),
            (Self::SinhArcsinh, [skew, tail, mean, sd]) => each!(z => {
                let arcsinh = ln(z.abs() + z.mul_add(z, 1.0).sqrt()).copysign(z);
                let grown = exp((arcsinh + skew) * tail.recip());
                mean + 0.5 * sd * (grown - grown.recip())
            }),
        }
    }
}

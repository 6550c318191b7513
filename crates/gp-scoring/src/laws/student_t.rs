//! Student t forecasts.

use gp_simd::{LANES, Lanes, exp, ln, ln_1p, polynomial, vectorized};

use crate::blocks::elementwise;
use crate::error::{FINITE, POSITIVE};
use crate::gaussian::FRAC_1_SQRT_PI;
use crate::{Forecast, Result, quadrature};

/// Y = location + scale · T, where T has Student's law with ν degrees of freedom. The scale is not
/// the sd, which is scale · √(ν/(ν − 2)).
///
/// With t = (y − location)/scale, the CRPS is scale times
/// t (2F(t) − 1) + (2 f(t) (ν + t²) − 2√ν B(½, ν − ½)/B(½, ν/2)²)/(ν − 1). It is infinite for ν ≤ ½.
/// For ν ≤ 1 the location stands in for the mean.
#[derive(Clone, Copy, Debug)]
pub struct StudentT<'a> {
    df: &'a [f64],
    location: &'a [f64],
    scale: &'a [f64],
}

/// Beyond this, the law is normal to rounding error.
const LARGEST_DF: f64 = 1e20;

impl<'a> StudentT<'a> {
    /// The degrees of freedom, location and scale of each case.
    ///
    /// # Errors
    ///
    /// If the slices are empty or differ in length, a value is not finite, or a scale or a number
    /// of degrees of freedom is not positive.
    pub fn from_scale(df: &'a [f64], location: &'a [f64], scale: &'a [f64]) -> Result<Self> {
        POSITIVE.check("the number of degrees of freedom", df, df.len())?;
        FINITE.check("the location", location, df.len())?;
        POSITIVE.check("the scale", scale, df.len())?;
        Ok(Self { df, location, scale })
    }

    /// Writes P(T > |t|) for each observation.
    fn fill_tails(&self, first: usize, y: &[f64], out: &mut [f64]) {
        vectorized!(for (chunk, out) in out.chunks_mut(LANES).enumerate() {
            let case = first + chunk * LANES;
            let error = Lanes::load(&y[chunk * LANES..]) - Lanes::load(&self.location[case..]);
            let (df, scale) = (Lanes::load(&self.df[case..]), Lanes::load(&self.scale[case..]));
            Lanes(tail(df.0, error.0, scale.0)).store(out);
        });
    }
}

impl Forecast for StudentT<'_> {
    fn cases(&self) -> usize {
        self.df.len()
    }

    fn cdf(&self, case: usize, x: f64) -> f64 {
        let error = x - self.location[case];
        let [tail] = vectorized!(tail([self.df[case]], [error], [self.scale[case]]));
        if error < 0.0 { tail } else { 1.0 - tail }
    }

    fn log_density(&self, case: usize, x: f64) -> Option<f64> {
        Some(-log_score(self.df[case], x - self.location[case], self.scale[case]))
    }

    fn mean_and_std_dev(&self, case: usize) -> (f64, f64) {
        let df = self.df[case];
        (self.location[case], self.scale[case] * (df / (df - 2.0).max(0.0)).sqrt())
    }

    fn fill_crps(&self, first: usize, y: &[f64], out: &mut [f64]) {
        let (df, location, scale) =
            (&self.df[first..], &self.location[first..], &self.scale[first..]);
        let mut tails = vec![0.0; y.len()];
        self.fill_tails(first, y, &mut tails);
        elementwise!(out, [y = y, df = df, location = location, scale = scale, tail = tails], {
            let (df, error) = (df.min(LARGEST_DF), y - location);
            let peak = peak_density(df);
            let near = peak * exp(-0.5 * (df - 1.0) * log_kernel(df, error, scale));
            let spread = df.sqrt() * peak * peak / (FRAC_1_SQRT_PI * gamma_ratio(df - 0.5));
            error.abs() * (1.0 - 2.0 * tail) + scale * (2.0 * df / (df - 1.0) * (near - spread))
        });
        for (i, out) in out.iter_mut().enumerate() {
            if df[i] <= 0.5 {
                *out = f64::INFINITY;
            } else if (df[i] - 1.0).abs() < 1e-4 {
                // The closed form is 0/0 at the Cauchy law.
                *out =
                    quadrature::crps(self, first + i, y[i], &(f64::NEG_INFINITY..=f64::INFINITY));
            }
        }
    }

    fn fill_log_score(&self, first: usize, y: &[f64], out: &mut [f64]) {
        let (df, location, scale) =
            (&self.df[first..], &self.location[first..], &self.scale[first..]);
        elementwise!(out, [y = y, df = df, location = location, scale = scale], {
            log_score(df, y - location, scale)
        });
    }

    fn fill_levels(&self, first: usize, y: &[f64], low: &mut [f64], high: &mut [f64]) {
        self.fill_tails(first, y, low);
        elementwise!(high, [y = y, location = self.location[first..], tail = low], {
            if y < location { tail } else { 1.0 - tail }
        });
        low.copy_from_slice(high);
    }

    fn cost(&self) -> f64 {
        25.0
    }
}

#[inline(always)]
fn log_score(df: f64, error: f64, scale: f64) -> f64 {
    let df = df.min(LARGEST_DF);
    0.5 * (df + 1.0) * log_kernel(df, error, scale) + ln(scale) - ln(peak_density(df))
}

/// ln(1 + t²/ν), also where t or its square overflows.
#[inline(always)]
fn log_kernel(df: f64, error: f64, scale: f64) -> f64 {
    let root = error.abs() / df.sqrt();
    let ratio = root / scale;
    if ratio < 1e100 { ln_1p(ratio * ratio) } else { 2.0 * (ln(root) - ln(scale)) }
}

/// f(0) = Γ((ν + 1)/2) / (Γ(ν/2) √(νπ)).
#[inline(always)]
fn peak_density(df: f64) -> f64 {
    gamma_ratio(0.5 * df) * FRAC_1_SQRT_PI / df.sqrt()
}

/// Γ(a + ½)/Γ(a), by Stirling's series at a + 10 and Γ(x + 1) = x Γ(x). Unlike a difference of
/// log-gammas, it loses nothing at large a.
#[inline(always)]
fn gamma_ratio(a: f64) -> f64 {
    const STIRLING: [f64; 6] =
        [-1.0 / 8.0, 1.0 / 192.0, -1.0 / 640.0, 17.0 / 14336.0, -31.0 / 18432.0, 691.0 / 180224.0];
    let (mut numerator, mut denominator) = (1.0, 1.0);
    for k in 0..10 {
        numerator *= a + f64::from(k);
        denominator *= a + (f64::from(k) + 0.5);
    }
    let inverse = 1.0 / (a + 10.0);
    let correction = exp(inverse * polynomial(inverse * inverse, &STIRLING));
    (a + 10.0).sqrt() * correction * numerator / denominator
}

/// P(T > |t|), with t = error/scale. Both expansions have positive terms, so neither cancels:
///
/// - near the centre, ½ − |t| f(t) · ₂F₁((ν + 1)/2, 1; 3/2; t²/(ν + t²)), as a series;
/// - in the tail, f(t) (ν + t²)/(ν |t|) · ₂F₁(½, 1; ν/2 + 1; −ν/t²), as Gauss's continued fraction.
#[inline(always)]
fn tail<const N: usize>(mut df: [f64; N], error: [f64; N], scale: [f64; N]) -> [f64; N] {
    const TERMS: u32 = 56;
    let (mut square, mut share, mut ratio) = ([0.0; N], [0.0; N], [0.0; N]);
    for i in 0..N {
        df[i] = df[i].min(LARGEST_DF);
        square[i] = (error[i] / scale[i]).powi(2);
        share[i] = square[i] / (df[i] + square[i]);
        ratio[i] = df[i] / square[i];
    }
    let (mut series, mut fraction) = ([1.0; N], [1.0; N]);
    for n in (1..=TERMS).rev().map(f64::from) {
        let step = 1.0 / (2.0 * n + 1.0);
        for i in 0..N {
            series[i] = (share[i] * step * (df[i] + (2.0 * n - 1.0))).mul_add(series[i], 1.0);
            let below = (df[i] + (2.0 * n - 2.0)) * (df[i] + 2.0 * n) * fraction[i];
            fraction[i] = 1.0 + ratio[i] * n * (df[i] + (n - 1.0)) / below;
        }
    }
    let mut tail = [0.0; N];
    for i in 0..N {
        let power = peak_density(df[i]) * exp(-0.5 * df[i] * log_kernel(df[i], error[i], scale[i]));
        let central = 0.5 - power * (df[i] * share[i]).sqrt() * series[i];
        let outer = power * ((1.0 + ratio[i]) / df[i]).sqrt() / fraction[i];
        tail[i] = if (square[i] < 9.0) & (ratio[i] > 2.0) { central } else { outer };
    }
    tail
}

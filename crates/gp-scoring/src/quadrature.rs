//! What follows numerically from a CDF alone: quantiles, moments and the CRPS.

use std::ops::RangeInclusive;

use crate::Forecast;

/// The least x with `cdf(x) ≥ level`. Bisecting the floats in their order takes 64 steps at any scale.
pub(crate) fn invert(cdf: impl Fn(f64) -> f64, level: f64) -> f64 {
    let float = |rank: i64| f64::from_bits(rank.unsigned_abs()).copysign(rank as f64);
    let mut high = f64::MAX.to_bits() as i64;
    let mut low = -high;
    while low + 1 < high {
        let middle = low.midpoint(high);
        if cdf(float(middle)) >= level { high = middle } else { low = middle }
    }
    float(high)
}

/// ∫ (F(x) − 1{x ≥ y})² dx over `range`.
pub(crate) fn crps<F: Forecast + ?Sized>(
    forecast: &F,
    case: usize,
    y: f64,
    range: &RangeInclusive<f64>,
) -> f64 {
    let bulk = Bulk::of(forecast, case);
    let y = y.max(*range.start()).min(*range.end());
    bulk.integral(|x| forecast.cdf(case, x).powi(2), *range.start(), y)
        + bulk.integral(|x| survival(forecast.cdf(case, x)).powi(2), y, *range.end())
}

/// About the median c, E(Y − c)₊ᵏ = ∫ k (x − c)ᵏ⁻¹ (1 − F(x)) dx from c up, and likewise below.
pub(crate) fn mean_and_std_dev<F: Forecast + ?Sized>(forecast: &F, case: usize) -> (f64, f64) {
    let bulk = Bulk::of(forecast, case);
    let sides = |power: i32| {
        let lever = |x: f64| ((x - bulk.median).abs() / bulk.width).powi(power);
        let below = |x| lever(x) * forecast.cdf(case, x);
        let above = |x| lever(x) * survival(forecast.cdf(case, x));
        (
            bulk.integral(below, f64::NEG_INFINITY, bulk.median) / bulk.width,
            bulk.integral(above, bulk.median, f64::INFINITY) / bulk.width,
        )
    };
    let (first, second) = (sides(0), sides(1));
    let offset = first.1 - first.0;
    let variance = 2.0 * (second.0 + second.1) - offset * offset;
    (bulk.median + bulk.width * offset, bulk.width * variance.abs().sqrt())
}

/// 1 − F, where a CDF that stops a rounding error short of 1 counts as having arrived.
fn survival(cdf: f64) -> f64 {
    if 1.0 - cdf < 4.0 * f64::EPSILON { 0.0 } else { 1.0 - cdf }
}

/// Where most of a law lies.
struct Bulk {
    median: f64,
    width: f64,
}

impl Bulk {
    fn of<F: Forecast + ?Sized>(forecast: &F, case: usize) -> Self {
        let median = forecast.quantile(case, 0.5);
        let width = |tail| forecast.quantile(case, 1.0 - tail) - forecast.quantile(case, tail);
        let width = [0.25, 1e-3, 1e-12].into_iter().map(width).find(|&width| width > 0.0);
        Self { median, width: width.unwrap_or(f64::MIN_POSITIVE).max(median.abs() * f64::EPSILON) }
    }

    /// ∫ f from `from` to `to`, for f ≥ 0, on panels that double in width away from the median.
    fn integral(&self, f: impl Fn(f64) -> f64, from: f64, to: f64) -> f64 {
        let start = self.median.max(from).min(to);
        let mut total = 0.0;
        for end in [from, to] {
            let (mut near, mut step) = (start, self.width);
            while near != end {
                let far = if end > near { end.min(near + step) } else { end.max(near - step) };
                if !far.is_finite() {
                    return f64::INFINITY;
                }
                let (low, high) = (near.min(far), near.max(far));
                let whole = lobatto(&f, low, high);
                // The second term is the noise that comes from rounding x.
                let noise = f64::EPSILON * far.abs() * f(near).max(f(far));
                let tolerance = 1e-11 * (total + whole) + noise + 1e-16 * self.width;
                total += refine(&f, low, high, whole, tolerance, 48);
                if total.is_nan() || (end.is_infinite() && f(far) * step <= 1e-14 * total) {
                    break;
                }
                (near, step) = (far, 2.0 * step);
            }
        }
        total
    }
}

/// Halves a panel until its halves add up to the estimate `whole`.
fn refine(f: &impl Fn(f64) -> f64, a: f64, b: f64, whole: f64, tolerance: f64, depth: u32) -> f64 {
    let middle = a.midpoint(b);
    let (left, right) = (lobatto(f, a, middle), lobatto(f, middle, b));
    if depth > 0 && (left + right - whole).abs() > tolerance {
        refine(f, a, middle, left, tolerance, depth - 1)
            + refine(f, middle, b, right, tolerance, depth - 1)
    } else {
        left + right
    }
}

/// The 7-point Gauss–Lobatto rule. It has nodes at the ends, so no jump of a CDF escapes it.
fn lobatto(f: &impl Fn(f64) -> f64, a: f64, b: f64) -> f64 {
    const NODES: [(f64, f64); 2] = [
        (0.468_848_793_470_714_2, 0.431_745_381_209_862_6),
        (0.830_223_896_278_567, 0.276_826_047_361_565_94),
    ];
    let (middle, half) = (a.midpoint(b), 0.5 * (b - a));
    let inner = NODES.map(|(x, weight)| weight * (f(middle - half * x) + f(middle + half * x)));
    half * (256.0 / 525.0 * f(middle) + inner[0] + inner[1] + (f(a) + f(b)) / 21.0)
}

//! Elementary functions without branches, tables or library calls, so that loops over them
//! vectorise.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E, PI};

/// Adding 1.5 · 2⁵² rounds to an integer, and leaves that integer in the low bits.
const ROUNDER: f64 = 6_755_399_441_055_744.0;
/// ln 2 − `LN_2`.
const LN_2_REST: f64 = 2.319_046_813_846_299_6e-17;
const MANTISSA_BITS: u32 = 52;

/// `signⁱ / (first + step · i)!` for i = 0, 1, ….
const fn taylor<const N: usize>(first: usize, step: usize, sign: f64) -> [f64; N] {
    let mut coefficients = [0.0; N];
    let (mut i, mut order, mut factorial, mut power) = (0, 0, 1.0, 1.0);
    while i < N {
        while order < first + step * i {
            order += 1;
            factorial *= order as f64;
        }
        coefficients[i] = power / factorial;
        power *= sign;
        i += 1;
    }
    coefficients
}

/// Σ `coefficients[i]` · xⁱ, by Horner's rule on the even and the odd terms, which run side by side.
#[inline(always)]
pub fn polynomial<const N: usize>(x: f64, coefficients: &[f64; N]) -> f64 {
    if N < 6 {
        return horner(x, coefficients, 0, 1);
    }
    horner(x * x, coefficients, 1, 2).mul_add(x, horner(x * x, coefficients, 0, 2))
}

/// Σ `coefficients[first + step · i]` · xⁱ.
#[inline(always)]
fn horner<const N: usize>(x: f64, coefficients: &[f64; N], first: usize, step: usize) -> f64 {
    let last = (N - 1 - first) / step;
    let mut sum = coefficients[first + step * last];
    for i in (0..last).rev() {
        sum = sum.mul_add(x, coefficients[first + step * i]);
    }
    sum
}

/// eˣ to 2 ulp. It is 0 below x = −708, where the result would be subnormal, and ∞ above 709.4.
#[inline(always)]
pub fn exp(x: f64) -> f64 {
    // x = k ln 2 + r, with |r| ≤ ½ ln 2.
    let rounded = x.mul_add(LOG2_E, ROUNDER);
    let k = rounded - ROUNDER;
    let r = k.mul_add(-LN_2_REST, k.mul_add(-LN_2, x));
    let two_to_k = f64::from_bits(rounded.to_bits().wrapping_add(1023) << MANTISSA_BITS);
    // eʳ = 1 + r + r² (a₀ + r a₁ + r² a₂ + r³ a₃), each aᵢ a polynomial in r⁴. One long chain of
    // products would leave the CPU waiting.
    let (r2, r4) = (r * r, (r * r) * (r * r));
    let a0 = polynomial(r4, &const { taylor::<3>(2, 4, 1.0) });
    let a1 = polynomial(r4, &const { taylor::<3>(3, 4, 1.0) });
    let a2 = polynomial(r4, &const { taylor::<3>(4, 4, 1.0) });
    let a3 = polynomial(r4, &const { taylor::<3>(5, 4, 1.0) });
    let rest = a3.mul_add(r, a2).mul_add(r2, a1.mul_add(r, a0)).mul_add(r2, r);
    let value = rest.mul_add(two_to_k, two_to_k);
    let value = if x > 709.4 { f64::INFINITY } else { value };
    if x < -708.0 { 0.0 } else { value }
}

/// The natural logarithm to 2 ulp, with the special values of [`f64::ln`].
#[inline(always)]
pub fn ln(x: f64) -> f64 {
    const ATANH: [f64; 10] = {
        let mut coefficients = [0.0; 10];
        let mut i = 0;
        while i < coefficients.len() {
            coefficients[i] = 2.0 / (2 * i + 3) as f64;
            i += 1;
        }
        coefficients
    };
    let subnormal = x < f64::MIN_POSITIVE;
    let bits = (if subnormal { x * (1u64 << 54) as f64 } else { x }).to_bits();
    // x = 2ᵏ m, with √½ ≤ m < √2.
    let biased = bits.wrapping_add(1f64.to_bits() - FRAC_1_SQRT_2.to_bits()) >> MANTISSA_BITS;
    let m = f64::from_bits(bits.wrapping_sub(biased.wrapping_sub(1023) << MANTISSA_BITS));
    let bias = if subnormal { ROUNDER + 1077.0 } else { ROUNDER + 1023.0 };
    let k = f64::from_bits(ROUNDER.to_bits() | biased) - bias;
    // ln m = 2 atanh s, and 2s = f − fs.
    let f = m - 1.0;
    let s = f / (m + 1.0);
    let ln_m = s.mul_add((s * s).mul_add(polynomial(s * s, &ATANH), -f), f);
    let value = k.mul_add(LN_2, k.mul_add(LN_2_REST, ln_m));
    let value = if x < f64::INFINITY { value } else { x };
    let value = if x == 0.0 { f64::NEG_INFINITY } else { value };
    if x < 0.0 { f64::NAN } else { value }
}

/// ln(1 + x) for x > −1, accurate for small x too.
#[inline(always)]
pub fn ln_1p(x: f64) -> f64 {
    let sum = 1.0 + x;
    let lost = (x - (sum - 1.0)) / sum;
    if x < f64::INFINITY { ln(sum) + lost } else { x }
}

/// (sin πx, cos πx) for |x| < 2⁵⁰, to 3 · 10⁻¹⁶. Half-turns make the range reduction exact.
#[inline(always)]
pub fn sin_cos_pi(x: f64) -> (f64, f64) {
    let rounded = x.mul_add(2.0, ROUNDER);
    let quadrant = rounded.to_bits();
    let r = PI * (rounded - ROUNDER).mul_add(-0.5, x);
    let sin = r * polynomial(r * r, &const { taylor::<9>(1, 2, -1.0) });
    let cos = polynomial(r * r, &const { taylor::<9>(0, 2, -1.0) });
    let (sin, cos) = if quadrant & 1 == 0 { (sin, cos) } else { (cos, -sin) };
    if quadrant & 2 == 0 { (sin, cos) } else { (-sin, -cos) }
}

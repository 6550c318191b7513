//! Elementary functions without branches, tables or library calls, so that loops over them
//! vectorise.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E, PI};

/// Adding 1.5 · 2⁵² rounds to an integer, and leaves that integer in the low bits.
const ROUNDER: f64 = 6_755_399_441_055_744.0;
/// ln 2 − `LN_2`.
const LN_2_REST: f64 = 2.319_046_813_846_299_6e-17;
const MANTISSA_BITS: u32 = 52;
/// (eʳ − 1 − r)/r², interpolated at ten Chebyshev points of |r| ≤ ½ ln 2. It gives eʳ to 2 · 10⁻¹⁷.
const EXP_TAIL: [f64; 10] = [
    0.500_000_000_000_000_1,
    0.166_666_666_666_666_69,
    0.041_666_666_666_624_13,
    0.008_333_333_333_330_062,
    0.001_388_888_891_721_371_7,
    1.984_126_986_305_361_8e-4,
    2.480_152_129_595_437_6e-5,
    2.755_726_845_999_706_4e-6,
    2.762_008_844_540_974_6e-7,
    2.510_038_549_551_032e-8,
];
/// (2 atanh s − 2s)/s³ in s², at seven Chebyshev points of |s| ≤ 0.172. It gives atanh s to 10⁻¹⁷.
const ATANH_TAIL: [f64; 7] = [
    0.666_666_666_666_667,
    0.399_999_999_998_994_44,
    0.285_714_286_260_032_7,
    0.222_222_111_302_598_78,
    0.181_828_894_556_749_47,
    0.153_317_106_182_107_73,
    0.146_165_854_248_886_23,
];

/// `(−1)ⁱ / (first + 2i)!` for i = 0, 1, ….
const fn taylor<const N: usize>(first: usize) -> [f64; N] {
    let mut coefficients = [0.0; N];
    let (mut i, mut order, mut factorial, mut power) = (0, 0, 1.0, 1.0);
    while i < N {
        while order < first + 2 * i {
            order += 1;
            factorial *= order as f64;
        }
        coefficients[i] = power / factorial;
        power = -power;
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
    let rest = polynomial(r, &EXP_TAIL).mul_add(r * r, r);
    let value = rest.mul_add(two_to_k, two_to_k);
    let value = if x > 709.4 { f64::INFINITY } else { value };
    if x < -708.0 { 0.0 } else { value }
}

/// The natural logarithm to 2 ulp, with the special values of [`f64::ln`].
#[inline(always)]
pub fn ln(x: f64) -> f64 {
    let subnormal = x < f64::MIN_POSITIVE;
    let (k, m, _) = split(if subnormal { x * (1u64 << 54) as f64 } else { x });
    let value = ln_of_parts(if subnormal { k - 54.0 } else { k }, m - 1.0);
    let value = if x < f64::INFINITY { value } else { x };
    let value = if x == 0.0 { f64::NEG_INFINITY } else { value };
    if x < 0.0 { f64::NAN } else { value }
}

/// ln(1 + x) for x > −1, accurate for small x too.
#[inline(always)]
pub fn ln_1p(x: f64) -> f64 {
    let sum = 1.0 + x;
    let ((k, m, scale), lost) = (split(sum), x - (sum - 1.0));
    let value = ln_of_parts(k, (0.5 * lost).mul_add(scale, m - 1.0));
    if x < f64::INFINITY { value } else { x }
}

/// k, m and 2¹⁻ᵏ, where the normal number x is 2ᵏ m and √½ ≤ m < √2.
#[inline(always)]
fn split(x: f64) -> (f64, f64, f64) {
    let bits = x.to_bits();
    let biased = bits.wrapping_add(1f64.to_bits() - FRAC_1_SQRT_2.to_bits()) >> MANTISSA_BITS;
    let shift = biased.wrapping_sub(1023) << MANTISSA_BITS;
    let k = f64::from_bits(ROUNDER.to_bits() | biased) - (ROUNDER + 1023.0);
    (
        k,
        f64::from_bits(bits.wrapping_sub(shift)),
        f64::from_bits(2f64.to_bits().wrapping_sub(shift)),
    )
}

/// ln(2ᵏ (1 + f)), by ln(1 + f) = 2 atanh s, where 2s = f − fs.
#[inline(always)]
fn ln_of_parts(k: f64, f: f64) -> f64 {
    let s = f / (f + 2.0);
    let ln_m = s.mul_add((s * s).mul_add(polynomial(s * s, &ATANH_TAIL), -f), f);
    k.mul_add(LN_2, k.mul_add(LN_2_REST, ln_m))
}

/// (sin πx, cos πx) for |x| < 2⁵⁰, to 3 · 10⁻¹⁶. Half-turns make the range reduction exact.
#[inline(always)]
pub fn sin_cos_pi(x: f64) -> (f64, f64) {
    let rounded = x.mul_add(2.0, ROUNDER);
    let quadrant = rounded.to_bits();
    let r = PI * (rounded - ROUNDER).mul_add(-0.5, x);
    let sin = r * polynomial(r * r, &const { taylor::<9>(1) });
    let cos = polynomial(r * r, &const { taylor::<9>(0) });
    let (sin, cos) = if quadrant & 1 == 0 { (sin, cos) } else { (cos, -sin) };
    if quadrant & 2 == 0 { (sin, cos) } else { (-sin, -cos) }
}

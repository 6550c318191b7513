//! The complementary error function, without branches and with full relative accuracy in the tail.

use crate::{exp, polynomial};

/// (x + ½) · erfcx(x) as a polynomial in t = (x − 4)/(x + 4), which maps [0, ∞) to [−1, 1). It is the
/// interpolant at 24 Chebyshev nodes, from mpmath's `chebyfit` at 60 digits.
const SCALED_TAIL: [f64; 24] = [
    0.6164975593127763,
    -0.06981055842028125,
    0.007689826051305081,
    0.0340485271273431,
    -0.05051953301792647,
    0.04686641749932586,
    -0.033165182910251834,
    0.0185837577659216,
    -0.00809886698996213,
    0.0025159850162743474,
    -0.00037888685709194423,
    -9.962850206092407e-05,
    7.531155892581035e-05,
    -1.2199058971039975e-05,
    -5.612570177224829e-06,
    2.8536197868466286e-06,
    1.4902980276613844e-07,
    -4.109010327406522e-07,
    3.5559562140052115e-08,
    5.341721463372293e-08,
    -8.178691991062384e-09,
    -6.272412701927759e-09,
    7.856076819159532e-10,
    4.827704112741432e-10,
];

/// erfcx(x) = exp(x²) · erfc(x) for x ≥ 0, to 10⁻¹⁵. It falls like 1/(x√π), so it does not underflow.
#[inline(always)]
pub fn erfcx(x: f64) -> f64 {
    let t = 1.0 - 8.0 / (x + 4.0);
    polynomial(t, &SCALED_TAIL) / (x + 0.5)
}

/// erfc(x) = 1 − erf(x), to a relative 10⁻¹⁵. It is 0 above x = 26.6, where it would be subnormal.
#[inline(always)]
pub fn erfc(x: f64) -> f64 {
    let size = if x.abs() > 30.0 { 30.0 } else { x.abs() };
    // exp would magnify the rounding of x² by x², so the part that was rounded off is put back.
    let square = size * size;
    let rounded_off = size.mul_add(size, -square);
    let tail = exp(-square) * erfcx(size);
    let tail = tail.mul_add(-rounded_off, tail);
    if x < 0.0 { 2.0 - tail } else { tail }
}

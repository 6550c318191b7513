//! The vector functions against the standard library's.

use std::f64::consts::PI;

use gp_simd::{Lanes, exp, ln, ln_1p, sin_cos_pi, vectorized};
use rand::{RngExt, SeedableRng, rngs::StdRng};

fn uniform(low: f64, high: f64) -> impl Iterator<Item = f64> {
    let mut rng = StdRng::seed_from_u64(1);
    (0..50_000).map(move |_| rng.random_range(low..high))
}

#[track_caller]
fn assert_within_two_ulp(x: f64, got: f64, expected: f64) {
    assert!(got.to_bits().abs_diff(expected.to_bits()) <= 2, "at {x}: {got} against {expected}");
}

#[test]
fn exp_is_accurate_over_its_range() {
    for x in uniform(-708.0, 709.4).chain(uniform(-1.0, 1.0)) {
        assert_within_two_ulp(x, exp(x), x.exp());
    }
    assert_eq!([exp(0.0), exp(-709.0), exp(f64::NEG_INFINITY)], [1.0, 0.0, 0.0]);
    assert_eq!([exp(710.0), exp(f64::INFINITY)], [f64::INFINITY; 2]);
    assert!(exp(f64::NAN).is_nan());
}

#[test]
fn logarithms_are_accurate_over_their_range() {
    for x in uniform(-744.0, 709.0).map(f64::exp).chain(uniform(0.5, 2.0)) {
        assert_within_two_ulp(x, ln(x), x.ln());
        assert_within_two_ulp(x, ln_1p(x), x.ln_1p());
    }
    for x in uniform(-1.0, 1.0).chain([f64::MAX, f64::EPSILON - 1.0, -1e-300]) {
        assert_within_two_ulp(x, ln_1p(x), x.ln_1p());
    }
    assert_eq!([ln(1.0), ln(0.0), ln(f64::INFINITY)], [0.0, f64::NEG_INFINITY, f64::INFINITY]);
    assert!(ln(-1.0).is_nan() && ln(f64::NAN).is_nan());
}

#[test]
fn sine_and_cosine_are_accurate_and_exactly_periodic() {
    for x in uniform(-1.0, 1.0) {
        let (sin, cos) = sin_cos_pi(x);
        assert!((sin - (PI * x).sin()).abs() < 6e-16 && (cos - (PI * x).cos()).abs() < 6e-16);
    }
    assert_eq!(sin_cos_pi(1e12 + 0.125), sin_cos_pi(0.125));
}

#[test]
fn vector_and_scalar_code_agree_to_the_bit() {
    let x = Lanes::from_fn(|i| 0.37 * i as f64 + 0.1);
    let all = |x: f64| exp(-x) + ln(x) + sin_cos_pi(x).0;
    assert_eq!(vectorized!(x.map(all)).0, x.0.map(all));
}

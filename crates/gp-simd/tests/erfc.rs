//! The error functions against mpmath at 60 digits.

use gp_simd::{Lanes, erfc, erfcx, vectorized};

const ERFC: [(f64, f64); 16] = [
    (-6.0, 2.0),
    (-2.5, 1.999593047982555),
    (-0.3, 1.3286267594591274),
    (1e-09, 0.9999999988716208),
    (0.1, 0.887537083981715),
    (0.5, 0.4795001221869535),
    (0.84, 0.23485728854500548),
    (1.3, 0.06599205505934755),
    (2.0, 0.004677734981047266),
    (3.1, 1.1648657367199589e-05),
    (4.0, 1.541725790028002e-08),
    (5.9, 7.190409783550478e-17),
    (8.7, 8.65632347541289e-35),
    (13.3, 6.368006404723223e-79),
    (19.1, 1.0834990761703294e-160),
    (26.4, 4.4017768588035426e-305),
];
const ERFCX: [(f64, f64); 7] = [
    (0.02, 0.9778264776835394),
    (0.7, 0.525930337349441),
    (3.3, 0.16400729757293264),
    (27.0, 0.02088160799042094),
    (100.0, 0.005641613782989433),
    (10000.0, 5.641895807268084e-05),
    (1000000000.0, 5.641895835477563e-10),
];

#[test]
fn relative_accuracy_holds_into_the_tail() {
    for (function, table) in [(erfc as fn(f64) -> f64, &ERFC[..]), (erfcx, &ERFCX[..])] {
        for &(x, expected) in table {
            assert!((function(x) / expected - 1.0).abs() < 1e-15, "at {x}: {}", function(x));
        }
    }
}

#[test]
fn special_values() {
    assert_eq!([erfc(f64::NEG_INFINITY), erfc(27.0), erfc(f64::INFINITY)], [2.0, 0.0, 0.0]);
    assert_eq!([erfc(0.0), erfcx(f64::INFINITY)], [1.0, 0.0]);
    assert!(erfc(f64::NAN).is_nan());
}

#[test]
fn vector_and_scalar_code_agree_to_the_bit() {
    let x = Lanes::from_fn(|i| 0.9 * i as f64 - 3.0);
    assert_eq!(vectorized!(x.map(erfc)).0, x.0.map(erfc));
}

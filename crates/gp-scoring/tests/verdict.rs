//! The verdict's false alarms and power, by a short seeded simulation.

mod common;

use common::{affine, assert_close, autoregressive, normals};
use gp_scoring::Verdict::{Biased, Calibrated, TooNarrow, TooWide, WrongShape};
use gp_scoring::{Ensemble, Normal, Summary, Verdict, summarize};
use rand::{RngExt, SeedableRng, rngs::StdRng};
use rand_distr::{Exp1, Gamma, StudentT};

fn against_standard_normal(y: &[f64]) -> Summary {
    let (mean, sd) = (vec![0.0; y.len()], vec![1.0; y.len()]);
    summarize(y, &Normal::from_std_dev(&mean, &sd).unwrap()).unwrap()
}

/// The verdict must be right in 90% of trials (95% if calibrated), for a law and for an ensemble.
#[track_caller]
fn check(expected: Verdict, observe: impl Fn(&mut StdRng) -> Vec<f64>) {
    let (mut rng, mut right) = (StdRng::seed_from_u64(1), [0; 2]);
    for _ in 0..200 {
        let y = observe(&mut rng);
        let members = normals(&mut rng, 20 * y.len());
        let ensemble = summarize(&y, &Ensemble::new(&members, 20).unwrap()).unwrap();
        right[0] += u32::from(against_standard_normal(&y).verdict == expected);
        right[1] += u32::from(ensemble.verdict == expected);
    }
    let least = if expected == Calibrated { 190 } else { 180 };
    assert!(right.iter().all(|&right| right >= least), "{right:?} of 200");
}

#[test]
fn false_alarms_are_rare() {
    for (n, correlation) in [(1, 0.0), (5, 0.0), (30, 0.0), (1000, 0.0), (100, 0.7), (1000, 0.9)] {
        check(Calibrated, |rng| autoregressive(rng, n, correlation));
    }
}

#[test]
fn faults_of_centre_and_spread_are_named() {
    for (expected, n, correlation, scale, shift) in [
        (TooNarrow, 100, 0.0, 2.0, 0.0),
        (TooNarrow, 100, 0.0, 20.0, 0.0),
        (TooNarrow, 1000, 0.0, 1.2, 0.0),
        (TooNarrow, 500, 0.8, 2.0, 0.0),
        (TooWide, 100, 0.0, 0.5, 0.0),
        (TooWide, 100, 0.0, 0.01, 0.0),
        (TooWide, 1000, 0.0, 0.8, 0.0),
        (Biased, 200, 0.0, 1.0, 0.5),
        (Biased, 30, 0.0, 1.0, -50.0),
        (Biased, 500, 0.8, 1.0, -1.0),
    ] {
        println!("{expected}: n {n}, correlation {correlation}, scale {scale}, shift {shift}");
        check(expected, |rng| affine(&autoregressive(rng, n, correlation), scale, shift));
    }
}

#[test]
fn skew_with_the_right_mean_and_variance_is_a_wrong_shape() {
    let gamma = Gamma::new(2.0, 1.0).unwrap();
    check(WrongShape, |rng| (0..1000).map(|_| (rng.sample(gamma) - 2.0) / 2f64.sqrt()).collect());
}

#[test]
fn heavy_tails_with_the_right_variance_are_a_wrong_shape() {
    let (mut rng, t) = (StdRng::seed_from_u64(2), StudentT::new(4.0).unwrap());
    for _ in 0..20 {
        let y: Vec<f64> = (0..3000).map(|_| rng.sample(t) / 2f64.sqrt()).collect();
        let summary = against_standard_normal(&y);
        assert_eq!(summary.verdict, WrongShape);
        assert!(summary.evidence().contains("heavier tails"));
    }
}

#[test]
fn an_ensemble_tells_heavy_tails_from_a_wide_spread() {
    let laplace =
        |rng: &mut StdRng| (rng.sample::<f64, _>(Exp1) - rng.sample::<f64, _>(Exp1)) / 2f64.sqrt();
    check(WrongShape, |rng| (0..2000).map(|_| laplace(rng)).collect());
}

#[test]
fn climatology_is_calibrated_and_has_no_skill() {
    let (mut rng, n) = (StdRng::seed_from_u64(3), 50_000);
    let signal = normals(&mut rng, n);
    let y: Vec<f64> = signal.iter().zip(normals(&mut rng, n)).map(|(s, e)| s + e).collect();
    let informed = summarize(&y, &Normal::from_std_dev(&signal, &vec![1.0; n]).unwrap()).unwrap();
    let climatology = against_standard_normal(&affine(&y, 0.5f64.sqrt(), 0.0));
    assert_eq!([informed.verdict, climatology.verdict], [Calibrated; 2]);
    assert_close(informed.skill().unwrap(), 1.0 - 0.5f64.sqrt(), 0.03);
    assert!(climatology.skill().unwrap().abs() < 1e-3);
}

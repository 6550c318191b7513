//! What the tests share.
#![allow(dead_code, reason = "each test file uses a part")]

use gp_core::nalgebra::DMatrix;
use gp_core::{FitOptions, FitReport, Gp, Noise, Posterior};
use rand::{RngExt, SeedableRng, rngs::StdRng};
use rand_distr::StandardNormal;

pub fn column(values: impl IntoIterator<Item = f64>) -> DMatrix<f64> {
    let values: Vec<f64> = values.into_iter().collect();
    DMatrix::from_vec(values.len(), 1, values)
}

pub fn grid(count: u32, step: f64) -> DMatrix<f64> {
    column((0..count).map(|i| f64::from(i) * step))
}

pub fn normals(rows: usize, columns: usize, seed: u64) -> DMatrix<f64> {
    let mut rng = StdRng::seed_from_u64(seed);
    DMatrix::from_fn(rows, columns, |_, _| rng.sample(StandardNormal))
}

/// `function` of each row, plus normal noise.
pub fn observe(x: &DMatrix<f64>, noise_sd: f64, function: impl Fn(&[f64]) -> f64) -> Vec<f64> {
    let noise = normals(x.nrows(), 1, 99);
    x.transpose()
        .column_iter()
        .zip(&noise)
        .map(|(row, noise)| function(row.as_slice()) + noise_sd * noise)
        .collect()
}

pub fn gp(kernel: &str, noise: Noise) -> Gp {
    Gp::new(kernel.parse().unwrap(), noise).unwrap()
}

pub fn fit(gp: &Gp, x: &DMatrix<f64>, y: &[f64]) -> (Posterior, FitReport) {
    gp.fit(x, y, &FitOptions::default()).unwrap()
}

#[track_caller]
pub fn assert_close(got: &[f64], expected: &[f64], tolerance: f64) {
    let close = got.iter().zip(expected).all(|(got, expected)| (got - expected).abs() <= tolerance);
    assert!(close && got.len() == expected.len(), "{got:?} against {expected:?}");
}

/// Checks the evidence's gradient against central differences.
#[track_caller]
pub fn assert_gradient(gp: &Gp, x: &DMatrix<f64>, y: &[f64]) {
    let mut function = gp.evidence_function(x, y).unwrap();
    let (_, gradient) = function.evaluate(&function.start()).unwrap();
    for (place, slope) in gradient.into_iter().enumerate() {
        let [below, above] = [-1e-6, 1e-6].map(|step| {
            let mut point = function.start();
            point[place] += step;
            function.evaluate(&point).unwrap().0.total()
        });
        assert_close(&[slope], &[(above - below) / 2e-6], 1e-5 * slope.abs().max(1.0));
    }
}

//! Emulates a simulator and picks its next runs: first to learn the function, then to minimise it.

use std::f64::consts::PI;

use gp_core::kernels::{auto, matern52};
use gp_core::nalgebra::DMatrix;
use gp_core::{Criterion, FitOptions, Gp, Noise};
use rand::{RngExt, SeedableRng, rngs::StdRng};

/// The Branin function stands in for an expensive simulator. Its least value is 0.398.
fn simulate(settings: &DMatrix<f64>) -> Vec<f64> {
    let branin = |a: f64, b: f64| {
        (b - 5.1 * (a / (2.0 * PI)).powi(2) + 5.0 * a / PI - 6.0).powi(2)
            + 10.0 * (1.0 - 0.125 / PI) * a.cos()
            + 10.0
    };
    settings.row_iter().map(|row| branin(row[0], row[1])).collect()
}

fn main() -> gp_core::Result<()> {
    let mut rng = StdRng::seed_from_u64(0);
    let mut draw = |count| {
        DMatrix::from_fn(count, 2, |_, input| rng.random_range(0.0..15.0) - [5.0, 0.0][input])
    };
    let (first, candidates, test) = (draw(10), draw(5000), draw(500));
    let prior = Gp::new(matern52(auto()), Noise::fitted())?;
    let (mut emulator, _) = prior.fit(&first, &simulate(&first), &FitOptions::default())?;

    println!("runs  chosen by           RMSE  least value");
    for criterion in [[Criterion::IntegratedVariance; 4], [Criterion::Minimize; 4]].concat() {
        let picks = emulator.suggest(&candidates, 4, criterion)?;
        let batch = candidates.select_rows(picks.iter().map(|pick| &pick.row));
        emulator.update(&batch, &simulate(&batch))?;
        (emulator, _) = emulator.refit(&FitOptions::default())?;

        let errors = emulator
            .predict_mean(&test)?
            .into_iter()
            .zip(simulate(&test))
            .map(|(mean, truth)| mean - truth);
        let rmse = (errors.map(|error| error * error).sum::<f64>() / test.nrows() as f64).sqrt();
        let (runs, least) = (
            emulator.data().1.len(),
            emulator.data().1.iter().copied().fold(f64::INFINITY, f64::min),
        );
        println!("{runs:4}  {:18} {rmse:5.2}  {least:11.3}", format!("{criterion:?}"));
    }
    Ok(())
}

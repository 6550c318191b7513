//! Kriges a survey: maps nickel in the soils of the Swiss Jura, and the chance that it is over a limit.

mod table;

use gp_core::kernels::{auto, spherical};
use gp_core::nalgebra::DMatrix;
use gp_core::{FitOptions, Gp, Noise, Validation, Warp};

const COLUMNS: usize = 36;
const ROWS: usize = 20;
const LIMIT: f64 = 30.0;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (sites, nickel) = table::read("jura_prediction.csv", &["x_km", "y_km"], "ni")?;
    // A spherical variogram on a rotated ellipse. The noise is its nugget.
    let prior = Gp::new(spherical(auto()).with("azimuth", auto()), Noise::fitted())?
        .with_warp(Warp::box_cox(auto()));
    let (posterior, report) = prior.fit(&sites, &nickel, &FitOptions::default())?;
    println!("{:.3}\n{:.3}\n{report}\n", posterior.kernel(), posterior.warp());

    let (other_sites, measured) = table::read("jura_validation.csv", &["x_km", "y_km"], "ni")?;
    let scores = Validation::new(measured, posterior.predict_observed(&other_sites)?)?.summary()?;
    println!(
        "At {} other sites: RMSE {:.2} mg/kg, CRPS {:.2}, {}\n",
        scores.n, scores.rmse, scores.crps, scores.verdict
    );

    // From the north-west corner, row by row.
    let grid = DMatrix::from_fn(ROWS * COLUMNS, 2, |cell, axis| {
        let share =
            [(cell % COLUMNS) as f64 / COLUMNS as f64, 1.0 - (cell / COLUMNS) as f64 / ROWS as f64]
                [axis];
        sites.column(axis).min() + share * (sites.column(axis).max() - sites.column(axis).min())
    });
    let map = posterior.predict_observed(&grid)?;
    let draw = |values: &[f64], full: f64| -> String {
        values
            .iter()
            .map(|value| [' ', '░', '▒', '▓', '█'][((5.0 * value / full) as usize).min(4)])
            .collect()
    };
    println!("{:COLUMNS$}   Chance of over {LIMIT} mg/kg, 0 to 1", "Mean, 0 to 40 mg/kg");
    for (mean, chance) in map.mean().chunks(COLUMNS).zip(map.exceedance(LIMIT).chunks(COLUMNS)) {
        println!("{} | {}", draw(mean, 40.0), draw(chance, 1.0));
    }
    Ok(())
}

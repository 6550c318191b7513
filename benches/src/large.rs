//! The problems that are too large for an exact model.

use std::f64::consts::TAU;
use std::path::PathBuf;
use std::sync::OnceLock;

use anyhow::Result;
use gp_core::nalgebra::DMatrix;
use gp_core::{Gp, Mean, Noise, Solver};
use rand::{RngExt, SeedableRng, rngs::StdRng};
use rand_distr::{ChiSquared, StandardNormal};

use crate::data::{Csv, Data};

/// California's kernel: a smooth function of all eight inputs, and a rough one of the place.
pub const CALIFORNIA_KERNEL: &str = "matern32 + matern12(on=[6, 7])";

/// Where the satellite data are published, and how to give them to a task.
pub const SATELLITE_SOURCE: &str = "The data have no licence, so they are not in this repository. They \
    are `Data/AllSatelliteTemps.RData` in github.com/finnlindgren/heatoncomparison (Heaton et al., \
    2019, doi:10.1007/s13253-018-00348-w). `--satellite DIRECTORY` takes them as \
    `heaton_satellite_train.csv` (105,569 pixels) and `heaton_satellite_test.csv` (the 42,740 under \
    the next day's clouds), with the columns `lon`, `lat` and `temp_c`.";

/// The directory of the satellite data, if one was given.
pub static SATELLITE_DIRECTORY: OnceLock<PathBuf> = OnceLock::new();

/// The waves that make a simulated field.
const WAVES: usize = 500;
const TEST_ROWS: usize = 10_000;

/// A Matérn-3/2 field of variance 1 on the unit square, with noise.
#[derive(Clone, Copy)]
pub struct Field {
    /// The length scale.
    pub length_scale: f64,
    /// The noise's standard deviation.
    pub noise_sd: f64,
}

impl Field {
    /// Much detail, and little noise.
    pub const ROUGH: Self = Self { length_scale: 0.02, noise_sd: 0.1 };
    /// Little detail, and as much noise as signal.
    pub const SMOOTH: Self = Self { length_scale: 0.5, noise_sd: 1.0 };

    /// `rows` uniform training points, and 10,000 test points. The field is a sum of waves whose
    /// frequencies are drawn from the kernel's spectrum, a Student's t with 3 degrees of freedom.
    pub fn simulate(self, rows: usize) -> Result<(Data, Data)> {
        let (mut rng, chi_squared) = (StdRng::seed_from_u64(0), ChiSquared::new(3.0)?);
        let wave = |_| {
            let scale = f64::sqrt(3.0 / rng.sample(chi_squared)) / self.length_scale;
            let [east, north]: [f64; 2] = [(); 2].map(|()| rng.sample(StandardNormal));
            [scale * east, scale * north, TAU * rng.random::<f64>()]
        };
        let waves: Vec<[f64; 3]> = (0..WAVES).map(wave).collect();
        let mut survey = |rows| {
            let x = DMatrix::from_fn(rows, 2, |_, _| rng.random::<f64>());
            let observe = |row| {
                let phases =
                    waves.iter().map(|[a, b, phase]| a * x[(row, 0)] + b * x[(row, 1)] + phase);
                let field = phases.map(f64::cos).sum::<f64>() * (2.0 / WAVES as f64).sqrt();
                field + self.noise_sd * rng.sample::<f64, _>(StandardNormal)
            };
            Data { y: (0..rows).map(observe).collect(), x }
        };
        let test = survey(TEST_ROWS);
        Ok((survey(rows), test))
    }
}

/// This kernel with fitted noise, under Vecchia's approximation with its default neighbours.
pub fn vecchia(kernel: &str) -> Result<Gp> {
    Ok(Gp::new(kernel.parse()?, Noise::fitted())?.with_solver(Solver::vecchia()))
}

/// GPBoost's model of the satellite data: an isotropic exponential kernel, the average subtracted,
/// and 30 neighbours.
pub fn exponential() -> Result<Gp> {
    let solver = Solver::Vecchia { neighbours: Some(30) };
    Ok(vecchia("matern12(length_scale=1)")?.with_mean(Mean::Average).with_solver(solver))
}

/// The satellite's training and test pixels, unless no directory was given.
pub fn satellite() -> Result<Option<(Data, Data)>> {
    let Some(directory) = SATELLITE_DIRECTORY.get() else { return Ok(None) };
    let read = |part| {
        Csv::at(&directory.join(format!("heaton_satellite_{part}.csv")))?
            .data(&["lon", "lat"], "temp_c")
    };
    Ok(Some((read("train")?, read("test")?)))
}

//! Simulated forecasts, and the scores that are timed on them.

use gp_scoring::*;
use rand::{RngExt, SeedableRng, rngs::StdRng};
use rand_distr::StandardNormal;

const MILLION: usize = 1_000_000;

/// How an input is drawn.
#[derive(Clone, Copy)]
enum Draw {
    Gaussian,
    Uniform(f64, f64),
    Coin,
}
use Draw::{Coin, Gaussian, Uniform};

const SD: Draw = Uniform(0.5, 2.0);

/// One score on one shape of input.
pub struct Job {
    /// The row's name.
    pub name: &'static str,
    /// The speed-up to reach over the fastest peer.
    pub target: f64,
    /// Whether being within 1.2× of the floor meets the target too.
    pub floor_suffices: bool,
    /// What the peers' script calls the score.
    pub kind: &'static str,
    cases: usize,
    /// Each input, with its shape after the first axis.
    inputs: Inputs,
    /// Checks the inputs and scores every case, as a user would.
    pub score: fn(&[Vec<f64>]) -> Result<Scores>,
}

type Inputs = &'static [(Draw, &'static [usize])];
const NORMAL: Inputs = &[(Gaussian, &[]), (Gaussian, &[]), (SD, &[])];
const LOG_NORMAL: Inputs = &[(Uniform(0.1, 5.0), &[]), (Gaussian, &[]), (SD, &[])];
const STUDENT: Inputs = &[(Gaussian, &[]), (Uniform(2.5, 30.0), &[]), (Gaussian, &[]), (SD, &[])];
const MIXTURE: Inputs =
    &[(Gaussian, &[]), (Gaussian, &[4]), (SD, &[4]), (Uniform(0.25, 0.25), &[4])];
const FIFTY: Inputs = &[(Gaussian, &[]), (Gaussian, &[50])];
const VECTORS: Inputs = &[(Gaussian, &[10]), (Gaussian, &[50, 10])];

const fn job(
    name: &'static str,
    kind: &'static str,
    cases: usize,
    inputs: Inputs,
    score: fn(&[Vec<f64>]) -> Result<Scores>,
) -> Job {
    Job { name, target: 2.0, floor_suffices: true, kind, cases, inputs, score }
}

const fn ensemble_job(name: &'static str, cases: usize, inputs: Inputs, target: f64) -> Job {
    let job = job(name, "crps_ensemble", cases, inputs, |x| crps(&x[0], &ensemble(x)?));
    Job { target, floor_suffices: false, ..job }
}

fn normal(x: &[Vec<f64>]) -> Result<Normal<'_>> {
    Normal::from_std_dev(&x[1], &x[2])
}

fn log_normal(x: &[Vec<f64>]) -> Result<LogNormal<'_>> {
    LogNormal::from_log_std_dev(&x[1], &x[2])
}

fn student(x: &[Vec<f64>]) -> Result<StudentT<'_>> {
    StudentT::from_scale(&x[1], &x[2], &x[3])
}

fn mixture(x: &[Vec<f64>]) -> Result<NormalMixture<'_>> {
    NormalMixture::from_std_dev(&x[1], &x[2], &x[3], 4)
}

fn ensemble(x: &[Vec<f64>]) -> Result<Ensemble<'_>> {
    Ensemble::new(&x[1], x[1].len() / x[0].len())
}

fn vectors(x: &[Vec<f64>]) -> Result<VectorEnsemble<'_>> {
    VectorEnsemble::new(&x[1], 50, 10)
}

/// Every score of the library.
#[rustfmt::skip]
pub const JOBS: &[Job] = &[
    Job { target: 4.0, floor_suffices: false, ..job("normal CRPS, 10⁶", "crps_normal", MILLION, NORMAL, |x| crps(&x[0], &normal(x)?)) },
    ensemble_job("ensemble CRPS, 10⁵ × 10", 100_000, &[(Gaussian, &[]), (Gaussian, &[10])], 3.0),
    ensemble_job("ensemble CRPS, 10⁵ × 50", 100_000, FIFTY, 3.0),
    ensemble_job("ensemble CRPS, 10⁴ × 1,000", 10_000, &[(Gaussian, &[]), (Gaussian, &[1000])], 1.5),
    job("fair CRPS, 10⁵ × 50", "crps_fair", 100_000, FIFTY, |x| crps(&x[0], &ensemble(x)?.fair()?)),
    job("threshold CRPS, 10⁵ × 50", "crps_threshold", 100_000, FIFTY, |x| threshold_crps(&x[0], &ensemble(x)?, 0.5..)),
    job("Student t CRPS, 10⁶", "crps_t", MILLION, STUDENT, |x| crps(&x[0], &student(x)?)),
    job("log-normal CRPS, 10⁶", "crps_lognormal", MILLION, LOG_NORMAL, |x| crps(&x[0], &log_normal(x)?)),
    job("mixture CRPS, 10⁵ × 4", "crps_mixture", 100_000, MIXTURE, |x| crps(&x[0], &mixture(x)?)),
    job("normal log score, 10⁶", "log_normal", MILLION, NORMAL, |x| log_score(&x[0], &normal(x)?)),
    job("Student t log score, 10⁶", "log_t", MILLION, STUDENT, |x| log_score(&x[0], &student(x)?)),
    job("log-normal log score, 10⁶", "log_lognormal", MILLION, LOG_NORMAL, |x| log_score(&x[0], &log_normal(x)?)),
    job("mixture log score, 10⁵ × 4", "log_mixture", 100_000, MIXTURE, |x| log_score(&x[0], &mixture(x)?)),
    job("squared error, 10⁶", "squared_error", MILLION, NORMAL, |x| squared_error(&x[0], &normal(x)?)),
    job("interval score, 10⁶", "interval", MILLION, &[(Gaussian, &[]), (Uniform(-2.0, -1.0), &[]), (SD, &[])], |x| interval_score(&x[0], &x[1], &x[2], 0.9)),
    job("quantile score, 10⁶", "quantile", MILLION, &[(Gaussian, &[]), (Gaussian, &[])], |x| quantile_score(&x[0], &x[1], 0.9)),
    job("Brier score, 10⁶", "brier", MILLION, &[(Coin, &[]), (Uniform(0.0, 1.0), &[])], |x| brier_score(&x[0], &x[1])),
    job("energy score, 2,000 × 50 × 10", "energy", 2000, VECTORS, |x| energy_score(&x[0], &vectors(x)?)),
    job("variogram score, 2,000 × 50 × 10", "variogram", 2000, VECTORS, |x| variogram_score(&x[0], &vectors(x)?, 0.5)),
];

impl Job {
    /// The seeded inputs, each in row-major order.
    pub fn draw_inputs(&self) -> Vec<Vec<f64>> {
        let mut rng = StdRng::seed_from_u64(0);
        let input = |&(draw, shape): &(Draw, &[usize])| {
            let next = |_| match draw {
                Gaussian => rng.sample(StandardNormal),
                Uniform(low, high) => rng.random_range(low..=high),
                Coin => f64::from(rng.random_bool(0.5)),
            };
            (0..self.cases * shape.iter().product::<usize>()).map(next).collect()
        };
        self.inputs.iter().map(input).collect()
    }

    /// The shape of each input.
    pub fn shapes(&self) -> impl Iterator<Item = Vec<usize>> {
        self.inputs.iter().map(|(_, shape)| [&[self.cases], *shape].concat())
    }
}

/// A table of a million calibrated normal forecasts, with the columns `y`, `mean` and `sd`.
pub fn forecast_table() -> String {
    let columns = JOBS[0].draw_inputs();
    let rows = columns[0].iter().zip(&columns[1]).zip(&columns[2]);
    let lines = rows.map(|((z, mean), sd)| format!("{},{mean},{sd}\n", mean + sd * z));
    ["y,mean,sd\n".to_owned()].into_iter().chain(lines).collect()
}

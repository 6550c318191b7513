//! The rows of the exact model's other features, each at a usual size and at ten times it.

use anyhow::Result;
use gp_benches::data::Data;
use gp_benches::models::fit_once;
use gp_core::kernels::{auto, matern52};
use gp_core::{Gp, Noise, Posterior, Warp};
use nalgebra::DMatrix;
use rand::{SeedableRng, rngs::StdRng};

use super::exact::Problem::California;
use super::exact::{PYTHON_PEERS, mean};
use super::floors::{operation, triangular_solves};
use super::row::Target::{Floor, Speedup};
use super::row::{Job, Measure, Row};

const SIZES: [usize; 2] = [200, 2000];
const QUERIES: usize = 2000;
/// `benches/peers/exact.py` has the same number.
const DRAWS: usize = 100;

pub const METHOD: &str = "On the California model of n rows. The covariance and the 100 draws are at \
    n new points, and the other forecasts at 2,000. The floor of the slopes, of the components of a sum \
    of two terms, and of a forecast with noise that varies is two bare triangular solves. The other \
    floors are our own operations: for ten folds, an evaluation of the evidence and gradient; for \
    saving and loading, conditioning afresh; and under the warp, `sinh-arcsinh`, the same work with \
    none. The warped fit has one start, and two more parameters than its floor.";

type Work = fn(usize) -> Result<Measure>;

pub fn rows() -> Vec<Row> {
    let against_peers: [(_, _, Work); 3] = [
        ("Kernel matrix", "matrix", kernel_matrix),
        ("Joint covariance", "joint", joint),
        ("Joint draws", "draws", draws),
    ];
    let against_floors: [(_, Work); 7] = [
        ("Slopes", slopes),
        ("Components", components),
        ("Forecast, varying noise", varying_noise),
        ("Ten folds", folds),
        ("Save and load", save_and_load),
        ("Warped fit", warped_fit),
        ("Warped forecast and CRPS", warped_crps),
    ];
    let row = |name, n, target, work: Work| {
        Row::new(format!("{name}, n = {n}"), [target], move || work(n))
    };
    let mut rows = Vec::new();
    for (name, task, work) in against_peers {
        let job = |n| Job { peers: PYTHON_PEERS, ..California(n).job(task, n) };
        rows.extend(SIZES.map(|n| row(name, n, Speedup(2.0), work).against(job(n))));
    }
    for (name, work) in against_floors {
        rows.extend(SIZES.map(|n| row(name, n, Floor(1.2), work)));
    }
    rows
}

fn kernel_matrix(n: usize) -> Result<Measure> {
    let posterior = California(n).condition()?;
    let work = || Ok(posterior.kernel().matrix(posterior.data().0)?);
    Measure::of(work, Vec::new(), |matrix| vec![matrix.mean()])
}

fn joint(n: usize) -> Result<Measure> {
    let (posterior, queries) = (California(n).condition()?, California(n).queries(n)?);
    let work = || Ok(posterior.predict_joint(&queries)?);
    Measure::of(work, Vec::new(), |joint| {
        vec![mean(joint.mean()) - mean(posterior.data().1), joint.covariance().mean()]
    })
}

fn draws(n: usize) -> Result<Measure> {
    let (posterior, queries) = (California(n).condition()?, California(n).queries(n)?);
    let mut rng = StdRng::seed_from_u64(0);
    Measure::alone(|| Ok(posterior.draw(&queries, DRAWS, &mut rng)?), Vec::new())
}

/// Times a forecast from `gp` that needs two triangular solves.
fn two_solves<R>(
    n: usize,
    gp: &Gp,
    forecast: impl Fn(&Posterior, &DMatrix<f64>) -> gp_core::Result<R>,
) -> Result<Measure> {
    let (Data { x, y }, queries) = (California(n).load()?.1, California(n).queries(QUERIES)?);
    let posterior = gp.condition(&x, &y)?;
    let floors = triangular_solves(&California(n).condition()?, 2 * QUERIES)?;
    Measure::alone(|| Ok(forecast(&posterior, &queries)?), floors)
}

fn slopes(n: usize) -> Result<Measure> {
    two_solves(n, &California(n).load()?.0, Posterior::latent_slopes)
}

fn components(n: usize) -> Result<Measure> {
    let sum = matern52(auto()) + matern52(auto()).on([6, 7]);
    two_solves(n, &Gp::new(sum, Noise::fitted())?, Posterior::components)
}

fn varying_noise(n: usize) -> Result<Measure> {
    two_solves(n, &Gp::new(matern52(auto()), Noise::varying())?, Posterior::predict_observed)
}

fn folds(n: usize) -> Result<Measure> {
    let (gp, Data { x, y }) = California(n).load()?;
    let (posterior, mut function) = (gp.condition(&x, &y)?, gp.evidence_function(&x, &y)?);
    let start = function.start();
    Measure::alone(|| Ok(posterior.k_fold(10, 0)?), operation(|| function.evaluate(&start)))
}

fn save_and_load(n: usize) -> Result<Measure> {
    let (gp, Data { x, y }) = California(n).load()?;
    let posterior = gp.condition(&x, &y)?;
    let work = || {
        let mut file = Vec::new();
        posterior.save(&mut file)?;
        Ok(Posterior::load(file.as_slice())?)
    };
    Measure::alone(work, operation(|| gp.condition(&x, &y)))
}

fn warped_fit(n: usize) -> Result<Measure> {
    let (plain, data) = California(n).load()?;
    let warped = plain.clone().with_warp(Warp::sinh_arcsinh(auto(), auto()));
    Measure::alone(|| fit_once(&warped, &data), operation(|| fit_once(&plain, &data)))
}

fn warped_crps(n: usize) -> Result<Measure> {
    let ((gp, Data { x, y }), queries) = (California(n).load()?, California(n).queries(QUERIES)?);
    let warped = gp.clone().with_warp(Warp::sinh_arcsinh(0.3, 0.8)).condition(&x, &y)?;
    let plain = gp.condition(&x, &y)?;
    let observed: Vec<f64> = y.into_iter().cycle().take(QUERIES).collect();
    let score = |model: &Posterior| {
        anyhow::Ok(gp_scoring::crps(&observed, &model.predict_observed(&queries)?)?)
    };
    Measure::alone(|| score(&warped), operation(|| score(&plain)))
}

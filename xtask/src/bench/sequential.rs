//! The rows of validation, updates and design, each beside the plain operation that bounds it.

use anyhow::Result;
use gp_benches::data;
use gp_core::kernels::{auto, matern52};
use gp_core::{Criterion, FitOptions, Gp, Noise};

use super::exact::Problem::California;
use super::floors::operation;
use super::row::Target::{self, SpeedupOver};
use super::row::{Measure, Row};

const CANDIDATES: usize = 10_000;
/// Queries in one timing of single queries.
const SINGLE_QUERIES: usize = 1000;

pub const METHOD: &str = "On the California model. Here a row's floor is another of our own \
    operations. For leave-one-out it is one evaluation of the evidence and gradient. For an added \
    row, with room reserved, it is conditioning afresh. For 10 picks by variance from 10,000 \
    candidates it is one prediction of them. For a default fit with noise that varies it is the \
    default fit with constant noise. The single queries ask for the mean alone, one call each.";

pub fn rows() -> Vec<Row> {
    let mut rows = Vec::new();
    for n in [200, 2000] {
        rows.push(Row::new(format!("Leave-one-out, n = {n}"), [Target::Floor(1.0)], move || {
            leave_one_out(n)
        }));
    }
    rows.push(Row::new("One added row, n = 4000", [Target::Floor(1.0 / 30.0)], || update(4000)));
    for n in [200, 2000] {
        rows.push(Row::new(format!("10 picks, n = {n}"), [Target::Floor(1.5)], move || picks(n)));
    }
    for n in [200, 1000] {
        rows.push(Row::new(format!("Varying noise, n = {n}"), [Target::Floor(10.0)], move || {
            varying_noise(n)
        }));
    }
    let targets = [SpeedupOver("scikit-learn", 20.0), SpeedupOver("gprx", 2.0)];
    let single = Row::new("1,000 single queries, n = 200", targets, single_queries);
    rows.push(single.against(California(200).job("single_queries", SINGLE_QUERIES)));
    rows
}

fn leave_one_out(n: usize) -> Result<Measure> {
    let (gp, data) = California(n).load()?;
    let (posterior, mut function) =
        (gp.condition(&data.x, &data.y)?, gp.evidence_function(&data.x, &data.y)?);
    let start = function.start();
    Measure::alone(|| Ok(posterior.leave_one_out()?), operation(|| function.evaluate(&start)))
}

fn update(n: usize) -> Result<Measure> {
    const SPARE: usize = 250;
    let (gp, all) = California(n + SPARE).load()?;
    let (first, mut next) = (all.select(|row| row < n), n..);
    let mut posterior = gp.condition(&first.x, &first.y)?;
    posterior.reserve(SPARE)?;
    let add = || {
        let place = next.next().unwrap_or_default();
        anyhow::ensure!(place < n + SPARE, "the spare rows ran out");
        Ok(posterior.update(&all.x.rows(place, 1).into(), &all.y[place..=place])?)
    };
    Measure::alone(add, operation(|| gp.condition(&first.x, &first.y)))
}

fn picks(n: usize) -> Result<Measure> {
    let posterior = California(n).condition()?;
    let (train, later) = (data::california(n)?.0, data::california(n + CANDIDATES)?.0);
    let candidates = later.select(|row| row >= n).standardized_by(&train).x;
    let pick = || Ok(posterior.suggest(&candidates, 10, Criterion::Variance)?);
    Measure::alone(pick, operation(|| posterior.predict_latent(&candidates)))
}

fn varying_noise(n: usize) -> Result<Measure> {
    let data = data::california(n)?.0;
    let fit =
        |noise| Gp::new(matern52(auto()), noise)?.fit(&data.x, &data.y, &FitOptions::default());
    Measure::alone(|| Ok(fit(Noise::varying())?), operation(|| fit(Noise::fitted())))
}

fn single_queries() -> Result<Measure> {
    let (posterior, queries) =
        (California(200).condition()?, California(200).queries(SINGLE_QUERIES)?);
    let each: Vec<_> = (0..SINGLE_QUERIES).map(|row| queries.rows(row, 1).into_owned()).collect();
    let average = super::exact::mean(posterior.data().1);
    let total = || {
        each.iter()
            .try_fold(0.0, |total, query| Ok(total + posterior.predict_mean(query)?[0] - average))
    };
    Measure::of(total, Vec::new(), |total| vec![total])
}

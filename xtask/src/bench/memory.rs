//! The rows of peak memory, as Linux counts it.

use std::io::Write;
use std::process::{self, Stdio};

use anyhow::{Context, Result, ensure};
use gp_benches::data::Data;
use gp_benches::models::fit_once;
use gp_benches::networks::folded::{Design, STORED, Survey};
use gp_benches::networks::workloads::{UncertainCell, Workload, many_experts};
use gp_benches::scores::forecast_table;
use gp_core::kernels::matern52;
use gp_core::{Gp, Noise};
use gp_deep::Training;
use nalgebra::DMatrix;

use super::exact::Problem::California;
use super::row::{Measure, Row, Target};
use super::scoring::score_command;
use crate::workspace::peak_memory;

const SMALL: usize = 2200;
const LARGE: usize = 3000;

pub const METHOD: &str = "How a fresh process's peak resident memory grows with the problem, so that \
    buffers of a fixed size cancel. The model's rows go from n = 2,200 to 3,000, and the aim is two \
    n × n matrices. A triangle that is never written is never resident. \
    Prediction goes from 2·10⁵ to 10⁶ queries at n = 200, and its result is 16 bytes a query. \
    `gpreg score` goes from 10⁶ to 4·10⁶ rows. A network's prediction is that of the folded \
    section's walk, over the same numbers of queries. Its other rows are the whole peak of a process \
    that starts and takes two steps of [its timed models](#training-networks): all of those on \
    uncertain inputs in turn, and the largest of those trained by expert.";

pub fn rows() -> Vec<Row> {
    let row = |name, targets: &[Target], measure: fn() -> Result<f64>| {
        Row::new(name, targets, move || {
            Ok(Measure { values: vec![measure()?], ..Measure::default() })
        })
    };
    let two_matrices = &[Target::AtMost(2.0, "matrices")];
    vec![
        row("Gradient, 10 parameters", two_matrices, || gradient(1)),
        row("Gradient, 91 parameters", two_matrices, || gradient(10)),
        row("Whole fit, 10 parameters", two_matrices, || matrices(fit_once)),
        row("Prediction", &[Target::AtMost(24.0, "bytes a query")], prediction),
        row("Network, uncertain inputs", &[Target::AtMost(200.0, "MB")], || {
            training_peak(UncertainCell::all().into_iter().map(UncertainCell::workload))
        }),
        row("Network, 100,000 rows by expert", &[Target::AtMost(2000.0, "MB")], || {
            training_peak([many_experts(100_000)])
        }),
        row("Network's prediction", &[Target::AtMost(24.0, "bytes a query")], network_prediction),
        row("`gpreg score`", &[Target::AtMost(1.0, "byte a row")], scoring).on_one_back_end(),
    ]
}

/// How far this process's peak rises when `work` goes from the small input to the large one.
fn growth<T, R>(inputs: [T; 2], work: impl Fn(&T) -> Result<R>) -> Result<f64> {
    let [small, large] =
        inputs.each_ref().map(|input| work(input).and_then(|_| peak_memory(process::id())));
    Ok(large? - small?)
}

/// The number of n × n matrices that `work` holds at once.
fn matrices<R>(work: impl Fn(&Gp, &Data) -> Result<R>) -> Result<f64> {
    let problems = [California(SMALL).load()?, California(LARGE).load()?];
    let bytes = growth(problems, |(gp, data)| work(gp, data))?;
    Ok(bytes / (8 * (LARGE * LARGE - SMALL * SMALL)) as f64)
}

fn gradient(terms: u32) -> Result<f64> {
    let term = |scale| 1.0 * matern52([f64::from(scale); 8]);
    let kernel = (2..=terms).fold(term(1), |sum, scale| sum + term(scale));
    let gp = Gp::new(kernel, Noise::fitted())?;
    matrices(|_, data| {
        let mut function = gp.evidence_function(&data.x, &data.y)?;
        Ok(function.evaluate(&function.start())?)
    })
}

/// The bytes that each further query takes.
fn per_query<R>(
    queries: impl Fn(usize) -> Result<DMatrix<f64>>,
    predict: impl Fn(&DMatrix<f64>) -> Result<R>,
) -> Result<f64> {
    let (few, many) = (200_000, 1_000_000);
    Ok(growth([queries(few)?, queries(many)?], predict)? / (many - few) as f64)
}

fn prediction() -> Result<f64> {
    let posterior = California(200).condition()?;
    per_query(|count| California(200).queries(count), |at| Ok(posterior.predict_latent(at)?))
}

fn network_prediction() -> Result<f64> {
    let Survey { train, test, inducing } = Survey::stored(STORED[0])?;
    let model = Design::ISOTROPIC_WALK
        .network(&inducing)?
        .start(&train.for_network(), &Training::default())?;
    per_query(|count| Ok(test.queries(count)), |at| Ok(model.predict_latent(at)?))
}

/// This process's peak in megabytes, after two steps of each.
fn training_peak(workloads: impl IntoIterator<Item = Result<Workload>>) -> Result<f64> {
    for workload in workloads {
        let workload = workload?;
        workload.train(workload.start()?, 2)?;
    }
    Ok(peak_memory(process::id())? / 1e6)
}

fn scoring() -> Result<f64> {
    let table = forecast_table();
    let (_, rows) = table.split_once('\n').context("an empty table")?;
    let mut gpreg =
        score_command()?.arg("-").stdin(Stdio::piped()).stdout(Stdio::null()).spawn()?;
    let mut pipe = gpreg.stdin.take().context("no pipe")?;
    pipe.write_all(table.as_bytes())?;
    let first = peak_memory(gpreg.id())?;
    (0..3).try_for_each(|_| pipe.write_all(rows.as_bytes()))?;
    let rise = peak_memory(gpreg.id())? - first;
    drop(pipe);
    ensure!(gpreg.wait()?.success(), "gpreg score failed");
    Ok(rise / (3 * rows.lines().count()) as f64)
}

//! The rows of peak memory, as Linux counts it.

use std::fs;
use std::io::Write;
use std::process::{self, Stdio};

use anyhow::{Context, Result, ensure};
use gp_benches::models::fit_once;
use gp_benches::scores::forecast_table;
use gp_core::kernels::matern52;
use gp_core::{Gp, Noise};

use super::exact::Problem::California;
use super::row::{Measure, Row, Target};
use super::scoring::score_command;

const ROWS: usize = 3000;

pub const METHOD: &str = "The rise in a fresh process's peak resident memory, which includes the \
    back end's own buffers. The aim is two n × n matrices, with 0.1 allowed for those buffers; pages \
    that are never touched do not count. A prediction's result is 16 bytes a query.";

pub fn rows() -> Vec<Row> {
    let two_matrices = [Target::AtMost(2.1, "n × n matrices")];
    let amount = |measure: fn() -> Result<f64>| {
        move || Ok(Measure { values: vec![measure()?], ..Measure::default() })
    };
    vec![
        Row::new(
            format!("Gradient, n = {ROWS}, 10 parameters"),
            two_matrices,
            amount(|| gradient(1)),
        ),
        Row::new(
            format!("Gradient, n = {ROWS}, 91 parameters"),
            two_matrices,
            amount(|| gradient(10)),
        ),
        Row::new(format!("Whole fit, n = {ROWS}, 10 parameters"), two_matrices, amount(fit)),
        Row::new(
            "Prediction, n = 500, from 10⁴ to 2·10⁵ queries",
            [Target::AtMost(24.0, "bytes a query")],
            amount(prediction),
        ),
        Row::new(
            "`gpreg score`, from 10⁶ to 4·10⁶ rows",
            [Target::AtMost(1.0, "byte a row")],
            amount(scoring),
        )
        .on_one_back_end(),
    ]
}

/// A size in bytes from a process's status: `VmRSS` is the present one and `VmHWM` the peak.
fn resident(process: u32, field: &str) -> Result<f64> {
    let status =
        fs::read_to_string(format!("/proc/{process}/status")).context("this needs Linux")?;
    let line = status.lines().find(|line| line.starts_with(field));
    let kibibytes =
        line.and_then(|line| line.split_whitespace().nth(1)).context(field.to_owned())?;
    Ok(1024.0 * kibibytes.parse::<f64>()?)
}

/// The peak of `work` above the present size, in n × n matrices.
fn matrices<R>(work: impl FnOnce() -> Result<R>) -> Result<f64> {
    let before = resident(process::id(), "VmRSS")?;
    work()?;
    Ok((resident(process::id(), "VmHWM")? - before) / (8 * ROWS * ROWS) as f64)
}

fn gradient(terms: u32) -> Result<f64> {
    let term = |scale| 1.0 * matern52([f64::from(scale); 8]);
    let kernel = (2..=terms).fold(term(1), |sum, scale| sum + term(scale));
    let (gp, data) = (Gp::new(kernel, Noise::fitted())?, California(ROWS).load()?.1);
    matrices(|| {
        let mut function = gp.evidence_function(&data.x, &data.y)?;
        Ok(function.evaluate(&function.start())?)
    })
}

fn fit() -> Result<f64> {
    let (gp, data) = California(ROWS).load()?;
    matrices(|| fit_once(&gp, &data))
}

fn prediction() -> Result<f64> {
    let (posterior, many) = (California(500).condition()?, California(500).queries(200_000)?);
    let few = many.rows(0, 10_000).into_owned();
    let peak = |queries| {
        posterior.predict_latent(queries)?;
        resident(process::id(), "VmHWM")
    };
    let first = peak(&few)?;
    Ok((peak(&many)? - first) / (many.nrows() - few.nrows()) as f64)
}

fn scoring() -> Result<f64> {
    let table = forecast_table();
    let (_, rows) = table.split_once('\n').context("an empty table")?;
    let mut gpreg =
        score_command()?.arg("-").stdin(Stdio::piped()).stdout(Stdio::null()).spawn()?;
    let mut pipe = gpreg.stdin.take().context("no pipe")?;
    pipe.write_all(table.as_bytes())?;
    let first = resident(gpreg.id(), "VmHWM")?;
    (0..3).try_for_each(|_| pipe.write_all(rows.as_bytes()))?;
    let growth = resident(gpreg.id(), "VmHWM")? - first;
    drop(pipe);
    ensure!(gpreg.wait()?.success(), "gpreg score failed");
    Ok(growth / (3 * rows.lines().count()) as f64)
}

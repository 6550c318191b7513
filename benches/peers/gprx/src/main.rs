//! Times gprx on one request. `../protocol.py` describes the exchange, and `../exact.py` the tasks.

#[path = "../../../src/timing.rs"]
mod timing;

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{fs, io, process, thread};

use anyhow::{Result, bail};
use gprx::kernel::{
    ConstantKernel, KernelSpec, MaternArdKernel, MaternNu, PeriodicKernel, RationalQuadraticKernel,
    RbfKernel,
};
use gprx::{Fixed, GaussianLikelihood, Gpr, GprError, Interval, Lbfgs, Prediction, TrustRegion};
use serde::Deserialize;
use serde_json::json;

/// Its default, √ε, keeps it stepping long after the evidence has stopped rising.
const GRADIENT_TOLERANCE: f64 = 1e-2;

/// Set once the first run is over, or by the watchdog as it gives up.
static SETTLED: AtomicBool = AtomicBool::new(false);

#[derive(Deserialize)]
struct Request {
    task: String,
    model: String,
    inputs: Vec<Input>,
    limit: Option<f64>,
}

#[derive(Deserialize)]
struct Input {
    file: String,
    shape: Vec<usize>,
}

impl Input {
    /// The values, column by column.
    fn read(&self) -> Result<Vec<f64>> {
        let bytes = fs::read(&self.file)?;
        let (values, rows) = (bytes.as_chunks::<8>().0, self.shape[0]);
        let columns = values.len() / rows;
        let entry =
            |place: usize| f64::from_le_bytes(values[place % rows * columns + place / rows]);
        Ok((0..values.len()).map(entry).collect())
    }
}

fn main() -> Result<()> {
    println!("gprx 0.2.0");
    let mut line = String::new();
    io::stdin().read_line(&mut line)?;
    let request: Request = serde_json::from_str(&line)?;
    if let Some(limit) = request.limit {
        thread::spawn(move || {
            thread::sleep(Duration::from_secs_f64(limit));
            if !SETTLED.swap(true, Ordering::SeqCst) {
                println!("{}", json!([{ "name": "gprx", "seconds": limit, "stopped": true }]));
                process::exit(0);
            }
        });
    }
    let (seconds, values) = measure(&request)?;
    println!("{}", json!([{ "name": "gprx", "seconds": seconds, "values": values }]));
    Ok(())
}

fn measure(request: &Request) -> Result<(f64, Vec<f64>)> {
    let (x, y) = (request.inputs[0].read()?, request.inputs[1].read()?);
    let (rows, inputs) = (y.len(), x.len() / y.len());
    let conditioned = || {
        anyhow::Ok(
            model(&request.model, inputs)?
                .with_optimizer(Fixed)
                .factor(&x, rows, inputs, &y)
                .map_err(GprError::from)?,
        )
    };
    match request.task.as_str() {
        "fit" => {
            let mut evidence = f64::NAN;
            let seconds = best(|| {
                let model = model(&request.model, inputs)?;
                // On Mauna Loa its L-BFGS gives up at the first line search.
                evidence = -if request.model == "mauna_loa" {
                    let solver = TrustRegion::new().with_tolerance(GRADIENT_TOLERANCE)?;
                    let fitted = model.with_optimizer(solver).fit(&x, rows, inputs, &y);
                    fitted.map_err(GprError::from)?.neg_log_marginal_likelihood()?
                } else {
                    let solver = Lbfgs::new().with_tolerance(GRADIENT_TOLERANCE)?;
                    let fitted = model.with_optimizer(solver).fit(&x, rows, inputs, &y);
                    fitted.map_err(GprError::from)?.neg_log_marginal_likelihood()?
                };
                Ok(())
            })?;
            Ok((seconds, vec![evidence]))
        }
        task @ ("evidence" | "evidence_value") => {
            let mut gp = conditioned()?;
            let (mut start, mut evidence) = (vec![0.0; gp.num_params()], f64::NAN);
            gp.get_params(&mut start)?;
            let mut gradient = start.clone();
            let seconds = best(|| {
                evidence = -gp.value_and_gradient_into(&start, &mut gradient)?;
                Ok(())
            })?;
            let norm =
                (task == "evidence").then(|| gradient.iter().map(|g| g * g).sum::<f64>().sqrt());
            Ok((seconds, [evidence].into_iter().chain(norm).collect()))
        }
        "predict" => {
            let (mut gp, queries) = (conditioned()?, request.inputs[2].read()?);
            let (count, mut forecast) = (queries.len() / inputs, Prediction::default());
            let seconds = best(|| Ok(gp.predict_into(&queries, count, inputs, &mut forecast)?))?;
            let mean = |values: &[f64]| values.iter().sum::<f64>() / count as f64;
            Ok((seconds, vec![mean(&forecast.mean), mean(&forecast.variance)]))
        }
        "single_queries" => {
            let (mut gp, queries) = (conditioned()?, request.inputs[2].read()?);
            let count = queries.len() / inputs;
            let point = |row| queries.iter().skip(row).step_by(count).copied().collect();
            let each: Vec<Vec<f64>> = (0..count).map(point).collect();
            let (mut forecast, mut total) = (Prediction::default(), 0.0);
            // It has no call for the mean alone.
            let seconds = best(|| {
                total = 0.0;
                for query in &each {
                    gp.predict_into(query, 1, inputs, &mut forecast)?;
                    total += forecast.mean[0];
                }
                Ok(())
            })?;
            Ok((seconds, vec![total]))
        }
        task => bail!("unknown task {task}"),
    }
}

fn best(mut work: impl FnMut() -> Result<()>) -> Result<f64> {
    timing::best(|| {
        let (seconds, outcome) = timing::time(&mut work);
        SETTLED.store(true, Ordering::SeqCst);
        outcome.map(|()| seconds)
    })
}

fn model(name: &str, inputs: usize) -> Result<Gpr> {
    let (low, high, noise) = if name == "mauna_loa" { (1e-5, 1e7, 0.04) } else { (1e-3, 1e3, 0.3) };
    let bounds = Interval::new(low, high)?;
    let variance = |v| anyhow::Ok(KernelSpec::from(ConstantKernel::new(v)?.with_bounds(bounds)?));
    let rbf = |scale| anyhow::Ok(KernelSpec::from(RbfKernel::new(scale)?.with_bounds(bounds)?));
    let kernel = if name == "matern52" {
        let matern =
            MaternArdKernel::new(&vec![1.0; inputs], MaternNu::FiveHalves)?.with_bounds(bounds)?;
        variance(1.0)? * KernelSpec::from(matern)
    } else if name == "rational_quadratic" {
        variance(1.0)? * KernelSpec::from(RationalQuadraticKernel::new(1.0, 1.0)?)
    } else if name == "periodic" {
        variance(1.0)? * KernelSpec::from(PeriodicKernel::new(1.0, 1.0)?)
    } else {
        // It cannot fix a parameter, so the period gets no room to move.
        let year = Interval::new(1.0 - 1e-9, 1.0 + 1e-9)?;
        let cycle = KernelSpec::from(PeriodicKernel::new(1.0, 1.0)?.with_bounds(bounds, year)?);
        variance(2500.0)? * rbf(50.0)?
            + variance(4.0)? * cycle * rbf(100.0)?
            + variance(0.25)? * rbf(1.0)?
    };
    Ok(Gpr::new(kernel, GaussianLikelihood::new(noise)?.with_bounds(bounds)?))
}

//! The operations of exact regression, on California housing and Mauna Loa.

use anyhow::Result;
use criterion::{BenchmarkId, Criterion};
use gp_benches::models::{fit_once, fit_with_restarts};
use gp_benches::{data, models};
use gp_core::kernels::Points;
use gp_core::nalgebra::DMatrix;
use gp_linalg::Cholesky;

fn main() -> Result<()> {
    let mut criterion = Criterion::default().sample_size(10).configure_from_args();
    for rows in [200, 1000, 2000] {
        operations(&mut criterion, rows)?;
    }
    fits(&mut criterion)?;
    criterion.final_summary();
    Ok(())
}

fn operations(criterion: &mut Criterion, rows: usize) -> Result<()> {
    let (gp, (train, test)) =
        (models::california_matern52()?, data::standardized_california(rows)?);
    let (posterior, queries) = (gp.condition(&train.x, &train.y)?, test.queries(10_000));
    let mut function = gp.evidence_function(&train.x, &train.y)?;
    let (start, points) = (function.start(), Points::new(&train.x)?);
    let kernel = posterior.kernel().bind(&points)?;
    let noise = posterior.noise_variance().unwrap_or(0.0) * DMatrix::identity(rows, rows);
    let covariance = kernel.matrix(&points, &points)? + noise;
    let mut buffer = covariance.clone();

    let mut group = criterion.benchmark_group("california");
    let id = |name| BenchmarkId::new(name, rows);
    group.bench_function(id("fill"), |b| {
        b.iter(|| kernel.fill_lower(&points, &mut buffer).unwrap())
    });
    group.bench_function(id("contract"), |b| {
        b.iter(|| kernel.contract(&points, &covariance).unwrap())
    });
    group.bench_function(id("factor"), |b| b.iter(|| Cholesky::new(&covariance).unwrap()));
    group.bench_function(id("evidence_and_gradient"), |b| {
        b.iter(|| function.evaluate(&start).unwrap())
    });
    group.bench_function(id("predict_mean"), |b| {
        b.iter(|| posterior.predict_mean(&queries).unwrap())
    });
    group.bench_function(id("predict_observed"), |b| {
        b.iter(|| posterior.predict_observed(&queries).unwrap())
    });
    group.finish();
    Ok(())
}

fn fits(criterion: &mut Criterion) -> Result<()> {
    let mut group = criterion.benchmark_group("fit");
    for (name, gp, data) in [
        ("california_200", models::california_matern52()?, data::standardized_california(200)?.0),
        ("mauna_loa", models::mauna_loa()?, data::mauna_loa()?),
    ] {
        let id = |search| BenchmarkId::new(name, search);
        group.bench_function(id("one_start"), |b| b.iter(|| fit_once(&gp, &data).unwrap()));
        group.bench_function(id("restarts"), |b| b.iter(|| fit_with_restarts(&gp, &data).unwrap()));
    }
    group.finish();
    Ok(())
}

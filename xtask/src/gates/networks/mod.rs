//! The gates of gp-deep. Their published figures are those of geoML's expected-kernel record, and
//! their reference is an independent JAX model.

pub mod against_exact;
pub mod defaults;
pub mod expected_kernel;
pub mod folded;
pub mod input_jitter;
pub mod jura;
pub mod operations;
pub mod reported_variance;
pub mod second_moment;
pub mod two_layers;
pub mod uncertain_inputs;
pub mod walk_fields;
pub mod walk_price;

mod holes;
mod sampling;
mod statistics;
mod weights;

use anyhow::Result;
use gp_benches::data::Data;
use gp_benches::models::fit_with_restarts;
use gp_core::kernels::{auto, matern52};
use gp_core::{Gp, Noise, Posterior};

const EXACT_GP: &str = "Exact GP";

/// What a user would try before any network: `matern52`, with all the defaults.
fn exact_gp(train: &Data) -> Result<Posterior> {
    fit_with_restarts(&Gp::new(matern52(auto()), Noise::fitted())?, train)
}

/// Does independent jobs side by side, each on one thread.
fn for_each<T: Send, R: Send>(
    jobs: impl IntoIterator<Item = T>,
    work: impl Fn(T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let results = gp_simd::threads::each(Vec::from_iter(jobs), 1e9, work);
    results.into_iter().collect()
}

//! The networks of the gates and benchmarks, and their data.

mod family;
pub mod folded;
pub mod walker_lake;
pub mod workloads;

use anyhow::Result;
use gp_core::nalgebra::DMatrix;
use gp_deep::nodes::{Gp, Input, Node, Transform};
use gp_deep::{Data, Inducing, Network, Output, Training};
use rand::RngExt;
use rand::rngs::StdRng;
use rand_distr::StandardNormal;

pub use family::Family;

/// A root on `width` inputs, which may come with variances.
pub fn root(width: usize, transform: Transform, inducing: Inducing) -> Input {
    Input { uncertain: true, transform, inducing, ..Input::new(0..width) }
}

/// A root on two inputs, which it divides by one trained scale.
pub fn isotropic_root(scale: f64, inducing: Inducing) -> Input {
    root(2, Transform::Isotropic(scale.into()), inducing)
}

/// One node `f` on a root `x`, with normal noise. It trains on the published bound.
pub fn one_node(root: Input, node: impl Into<Node>) -> Result<Network> {
    let nodes = Network::builder().input("x", root).node("f", &["x"], node);
    Ok(nodes.output(Output { jitter_is_noise: false, ..Output::gaussian("f") }).build()?)
}

/// Each expert's locations, as `inducing` places them among the rows of `x` in their own units.
pub fn place(inducing: Inducing, x: &DMatrix<f64>, seed: u64) -> Result<Vec<DMatrix<f64>>> {
    let network = one_node(root(x.ncols(), Transform::Identity, inducing), Gp::default())?;
    let data = Data::new(x, x.column(0).as_slice());
    Ok(network.start(&data, &Training::default().seed(seed))?.members()[0].inducing_locations())
}

/// A lattice from the origin to `corner`, with this many points along each axis.
pub fn lattice(corner: [f64; 2], [across, up]: [usize; 2]) -> DMatrix<f64> {
    DMatrix::from_fn(across * up, 2, |point, axis| {
        let (step, count) = [(point % across, across), (point / across, up)][axis];
        corner[axis] * step as f64 / (count - 1) as f64
    })
}

/// Points drawn evenly from the rectangle between the origin and `corner`.
pub fn scattered(count: usize, corner: [f64; 2], rng: &mut StdRng) -> DMatrix<f64> {
    DMatrix::from_fn(count, 2, |_, axis| rng.random_range(0.0..corner[axis]))
}

/// Standard normal draws.
pub fn normals(rows: usize, columns: usize, rng: &mut StdRng) -> DMatrix<f64> {
    DMatrix::from_fn(rows, columns, |_, _| rng.sample(StandardNormal))
}

//! Vecchia's approximation. The points are put in order, and the density of each target given all the
//! earlier ones is replaced by its density given a few neighbours among them. That is again a
//! Gaussian process, whose precision has a sparse factor.
//!
//! A model file holds neither the order nor the neighbours, so the rules that choose them, with all their
//! constants, are part of its format. A test in `neighbours` pins them.

mod draws;
mod held_out;
mod likelihood;
mod neighbours;
mod ordering;
mod predict;
mod regressions;
mod tree;

use nalgebra::DMatrix;

use crate::Result;
use crate::model::Model;
use crate::training::Training;
use crate::trend::Trend;
pub(crate) use likelihood::Likelihood;
use neighbours::Index;
pub(crate) use neighbours::{Graph, Scaled};

/// What a posterior keeps of the approximation. The neighbours follow from its parameters alone.
#[derive(Clone, Debug)]
pub(crate) struct Approximation {
    pub trend: Trend,
    pub jitter: f64,
    pub neighbours: usize,
    index: Index,
    /// y − Hβ, as one column.
    residual: DMatrix<f64>,
    /// H R⁻¹.
    basis: DMatrix<f64>,
}

impl Approximation {
    pub fn new(model: &Model, training: &Training, neighbours: usize) -> Result<Self> {
        let scaled = Scaled::new(&model.kernel, &training.points)?;
        let index = Index::new(&scaled);
        let graph = index.graph(&scaled, neighbours);
        let (trend, jitter) =
            Likelihood::new(model, training, &training.targets, &graph, 0.0).trend()?;
        let sides = trend.residual_and_basis(training, &training.targets)?;
        let (residual, basis) = (sides.columns(0, 1).into_owned(), sides.remove_column(0));
        Ok(Self { trend, jitter, neighbours, index, residual, basis })
    }

    /// The training points that a forecast is conditioned on. It is made once and not at each step of
    /// a search, so it can afford more of them.
    fn forecast_neighbours(&self) -> usize {
        (self.neighbours + (3 * self.neighbours).min(150)).min(self.index.order.len())
    }
}

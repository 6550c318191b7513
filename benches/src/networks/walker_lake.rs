//! Walker Lake's V, and the networks on 16 local experts that model it.

use anyhow::Result;
use gp_core::nalgebra::DMatrix;
use gp_deep::nodes::baselines::Baseline;
use gp_deep::nodes::{Concatenate, Gp, Moment, Node};
use gp_deep::{Inducing, Network, Output};

use super::{Family, isotropic_root, place};
use crate::data::{Csv, Data};

/// The far corner of the area, in metres.
pub const CORNER: [f64; 2] = [260.0, 300.0];

/// The 470 samples.
pub fn samples() -> Result<Data> {
    Csv::open("walker_sample")?.data(&["x", "y"], "v")
}

/// All 78,000 nodes, with x running fastest.
pub fn grid() -> Result<Data> {
    Csv::open("walker_exhaustive")?.data(&["x", "y"], "v")
}

/// V + 1, which Box–Cox can take.
pub fn shifted(data: Data) -> Data {
    Data { y: data.y.iter().map(|v| v + 1.0).collect(), ..data }
}

/// What a `matern32` leaf reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layers {
    /// The root.
    Flat,
    /// The root and an `rbf` GP of two outputs, by the marginal rule.
    Marginal,
    /// The same, by the expected kernel.
    Joint,
}

impl Layers {
    /// Its network, for [`shifted`] data.
    pub fn network(self) -> Result<Network> {
        let ends = DMatrix::from_row_slice(2, 2, &[[1.0; 2], CORNER].concat());
        let blocks = place(Inducing::Grid { spacing: 10.0, block: 8 }, &ends, 0)?;
        let experts = blocks
            .iter()
            .map(|block| block.row_iter().map(|point| point.iter().copied().collect()).collect());
        let root = isotropic_root(50.0, Inducing::Given(experts.collect()));
        let gp = |node: Gp| match self {
            Self::Marginal => Node::from(Baseline::MarginalGp(node)),
            _ => Gp { moment: Some(Moment::First), ..node }.into(),
        };
        let (nodes, leaf) = (Network::builder().input("x", root), gp(Family::Matern32.node(1)));
        let nodes = match self {
            Self::Flat => nodes.node("f", &["x"], leaf),
            _ => nodes
                .node("hidden", &["x"], gp(Family::Rbf.node(2)))
                .node("beside", &["hidden", "x"], Concatenate {})
                .node("f", &["beside"], leaf),
        };
        let warp = "box-cox(lambda=bounded(auto, 0, 2), scale=1)".parse()?;
        Ok(nodes.output(Output { warp, ..Output::gaussian("f") }).build()?)
    }
}

//! The folded section: layers bent by a sine, and sampled down near-vertical holes.

use std::f64::consts::TAU;

use anyhow::Result;
use gp_core::nalgebra::DMatrix;
use gp_deep::nodes::baselines::Baseline;
use gp_deep::nodes::{self, Concatenate, Gp, Moment, Node, Transform};
use gp_deep::{Inducing, Model, Network, Output, Training};
use rand::RngExt;
use rand::rngs::StdRng;
use rand_distr::StandardNormal;

use super::{Family, root};
use crate::data::{Csv, Data};

/// The rows of one hole, which follow each other.
pub const SAMPLES_IN_A_HOLE: usize = 12;
/// The stored training sets. The first is that of the published tables.
pub const STORED: [u64; 3] = [2026, 1, 2];
const INPUTS: [&str; 2] = ["x", "depth"];
const STEPS: usize = 2000;

/// Training holes with their inducing points, and new holes.
#[derive(Clone)]
pub struct Survey {
    /// 16 holes.
    pub train: Data,
    /// 200 holes.
    pub test: Data,
    /// 30 k-means centres, unless changed.
    pub inducing: Inducing,
}

impl Survey {
    /// One of [`STORED`]. They share their new holes.
    pub fn stored(set: u64) -> Result<Self> {
        let holes = |set| Csv::open(&format!("folded_{set}"))?.data(&INPUTS, "value");
        let centres = Csv::open(&format!("folded_{set}_inducing"))?.matrix(&INPUTS)?;
        Ok(Self { train: holes(set)?, test: holes(777)?, inducing: Inducing::at(&centres) })
    }

    /// Fresh holes of both kinds.
    pub fn drawn(rng: &mut StdRng) -> Self {
        Self { train: drill(16, rng), test: drill(200, rng), inducing: Inducing::KMeans(30) }
    }

    /// The same holes, with this many k-means centres.
    pub fn with_points(&self, count: usize) -> Self {
        Self { inducing: Inducing::KMeans(count), ..self.clone() }
    }
}

fn drill(holes: usize, rng: &mut StdRng) -> Data {
    let (mut locations, mut y) = (Vec::new(), Vec::new());
    for _ in 0..holes {
        let collar = rng.random_range(0.2..4.8);
        for _ in 0..SAMPLES_IN_A_HOLE {
            let depth: f64 = rng.random_range(0.0..3.0);
            let x = collar + 0.05 * depth;
            let unfolded = depth - 0.8 * (TAU * x / 3.0).sin();
            let noise = 0.15 * rng.sample::<f64, _>(StandardNormal);
            locations.extend([x, depth]);
            y.push((TAU * unfolded / 1.5).sin() + 0.3 * (1.1 * x).sin() + noise);
        }
    }
    Data { x: DMatrix::from_row_slice(y.len(), 2, &locations), y }
}

/// What the leaf reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// The root.
    Flat,
    /// A hidden GP of two outputs.
    Stacked,
    /// That GP and the root.
    Beside,
    /// A walk along that GP.
    Walk,
}

impl Shape {
    /// Its name in a table.
    pub fn name(self) -> &'static str {
        ["Flat", "GP on a GP", "Beside the coordinates", "GP on a walk"][self as usize]
    }

    /// The node that the leaf reads.
    pub fn parent(self) -> &'static str {
        ["x", "hidden", "beside", "walk"][self as usize]
    }
}

/// How uncertainty passes between the nodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rule {
    /// The expected kernel, and its first moment alone.
    Joint,
    /// The same, with the conditioned second moment.
    Conditioned,
    /// The joint rule, with a walk that pays for its displacement.
    Displacement,
    /// Each location's own variance, by Paciorek's kernel.
    Marginal,
}

/// The leaf's ranges.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ranges {
    /// One for each column.
    PerColumn,
    /// One for all.
    Isotropic,
    /// Held at 1.
    Held,
}

/// A network of `rbf` nodes for the section. Its leaf is named `f`.
#[derive(Clone, Copy, Debug)]
pub struct Design {
    /// What the leaf reads.
    pub shape: Shape,
    /// How it reads that.
    pub rule: Rule,
    /// Its ranges.
    pub ranges: Ranges,
}

impl Design {
    /// The published final design.
    pub const ISOTROPIC_WALK: Self =
        Self { shape: Shape::Walk, rule: Rule::Joint, ranges: Ranges::Isotropic };

    /// One whose leaf has a range for each column.
    pub const fn new(shape: Shape, rule: Rule) -> Self {
        Self { shape, rule, ranges: Ranges::PerColumn }
    }

    /// Its network on these inducing points.
    pub fn network(self, inducing: &Inducing) -> Result<Network> {
        let gp = |node: Gp| match self.rule {
            Rule::Marginal => Node::from(Baseline::MarginalGp(node)),
            _ => node.into(),
        };
        let walk = match self.rule {
            Rule::Marginal => Node::from(Baseline::MarginalWalk(nodes::Walk::default())),
            Rule::Displacement => Baseline::PricedWalk(nodes::Walk::default()).into(),
            Rule::Joint | Rule::Conditioned => nodes::Walk::default().into(),
        };
        let flat = Network::builder().input("x", root(2, Transform::Identity, inducing.clone()));
        let hidden = flat.clone().node("hidden", &["x"], gp(Family::Rbf.node(2)));
        let below = match self.shape {
            Shape::Flat => flat,
            Shape::Stacked => hidden,
            Shape::Beside => hidden.node("beside", &["hidden", "x"], Concatenate {}),
            Shape::Walk => hidden.node("walk", &["hidden"], walk),
        };
        let leaf = Gp {
            isotropic: Some(self.ranges == Ranges::Isotropic),
            moment: Some(if self.rule == Rule::Conditioned {
                Moment::Second
            } else {
                Moment::First
            }),
            ..Family::Rbf.node(1)
        };
        let nodes = below.node("f", &[self.shape.parent()], gp(leaf));
        Ok(nodes.output(Output::gaussian("f")).build()?)
    }

    /// 2,000 steps, with the target's mean and sd held.
    pub fn training(self) -> Training {
        let training = Training::default().steps(STEPS).hold("f.target_mean").hold("f.target_sd");
        if self.ranges == Ranges::Held { training.hold("f.length_scale") } else { training }
    }

    /// Trains it from the start of this number.
    pub fn fit(self, survey: &Survey, start: u64) -> Result<Model> {
        let network = self.network(&survey.inducing)?;
        Ok(network.fit(&survey.train.for_network(), &self.training().seed(start))?.0)
    }
}

//! What goes on inside a member: its nodes' moments, kernels and draws, on the latent scale.

use gp_core::Queries;
use nalgebra::DMatrix;

use crate::engine::{Evaluator, Selection};
use crate::error::check_count;
use crate::family::Family;
use crate::graph::{Graph, Variances};
use crate::member::get_or_fill;
use crate::nodes::Node;
use crate::ops::DRAWS;
use crate::signal::{Column, Origin, Signal};
use crate::tape::{Array, Keys, Var};
use crate::{Error, Member, Network, Result};

/// A node at some rows, blended over the experts. Each matrix has a column for each of the node's.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Moments {
    /// The means.
    pub mean: DMatrix<f64>,
    /// The variances.
    pub variance: DMatrix<f64>,
    /// The part of each variance that comes of the row's own uncertain input.
    pub jitter: DMatrix<f64>,
}

/// One column of a node, as one expert hands it on.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ExpertColumn {
    /// Its mean at each row.
    pub mean: Vec<f64>,
    /// Its variance there.
    pub variance: Vec<f64>,
    /// Its covariance between each row and each inducing location.
    pub covariance: DMatrix<f64>,
    /// Its mean at each inducing location.
    pub inducing_mean: Vec<f64>,
    /// Its covariance among those.
    pub inducing_covariance: DMatrix<f64>,
}

/// How far a walk goes, in the units of its start.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Reach {
    /// The walk's name.
    pub node: String,
    /// The distance that a field of size 1 would move a point.
    pub reach: f64,
    /// The field's shortest practical range.
    pub range: f64,
    /// Whether it is one step from certain inputs, whose moments are exact at any reach.
    pub is_exact: bool,
}

impl Reach {
    /// The reach over the range.
    pub fn share(&self) -> f64 {
        self.reach / self.range
    }

    /// Whether the walk's linearised variance holds: it is exact, or within a fifth of the range.
    pub fn linearisation_holds(&self) -> bool {
        self.is_exact || self.share() <= 0.2
    }
}

fn moments_of<'t>(columns: impl Iterator<Item = Column<'t>> + Clone) -> Vec<Var<'t>> {
    let parts: [fn(Column<'t>) -> Var<'t>; 3] =
        [|column| column.rows.mean, |column| column.rows.variance, |column| column.jitter];
    parts.into_iter().flat_map(|part| columns.clone().map(part)).collect()
}

impl Moments {
    fn new(table: &DMatrix<f64>) -> Result<Self> {
        if table.iter().any(|value| !value.is_finite()) {
            return Err(gp_core::Error::Overflow { what: "the prediction" }.into());
        }
        let width = table.ncols() / 3;
        let [mean, variance, jitter] =
            [0, 1, 2].map(|part| table.columns(part * width, width).into_owned());
        Ok(Self { mean, variance: variance.map(|variance| variance.max(0.0)), jitter })
    }
}

impl Member {
    /// The moments of any node.
    ///
    /// # Errors
    ///
    /// If there is no such node, or the rows do not suit the model.
    pub fn moments<'a>(&self, node: &str, at: impl Into<Queries<'a>>) -> Result<Moments> {
        let (at, node) = (at.into(), self.network.find(node)?);
        let evaluator =
            Evaluator::new(self, (self.check_queries(at)?, Some(at)), None, |graph, _| {
                Ok(moments_of(graph.top[node].columns.iter().copied()))
            })?;
        Moments::new(&evaluator.columns(at, self.selection()?)?)
    }

    /// The moments of all the outputs' columns, side by side.
    pub(crate) fn output_moments(&self, at: Queries<'_>) -> Result<Moments> {
        let variances = self.check_queries(at)?;
        let build = || {
            Evaluator::new(self, (variances, Some(at)), None, |graph, network| {
                let nodes = network
                    .outputs()
                    .iter()
                    .map(|output| network.find(&output.node))
                    .collect::<Result<Vec<_>>>()?;
                Ok(moments_of(
                    nodes.iter().flat_map(|&node| graph.top[node].columns.iter().copied()),
                ))
            })
        };
        Moments::new(&match variances {
            Variances::Common => build()?.columns(at, self.selection()?),
            _ => get_or_fill(
                &self.cache().moments[usize::from(variances == Variances::PerRow)],
                build,
            )?
            .columns(at, self.selection()?),
        }?)
    }

    /// Realizations of any node: for each of its columns, a matrix with one in each column. Those of
    /// a walk are exact paths through the field's realizations of the same seed and place. Those at
    /// uncertain inputs leave out the jitter.
    ///
    /// # Errors
    ///
    /// Those of [`moments`](Self::moments), and a result over the memory limit.
    pub fn realizations<'a>(
        &self,
        node: &str,
        at: impl Into<Queries<'a>>,
        count: usize,
        seed: u64,
    ) -> Result<Vec<DMatrix<f64>>> {
        let keys = Keys { seed, ..Keys::default() };
        self.draw(self.network.find(node)?, at.into(), count, keys, |column| column.realization)
    }

    /// `count` draws of a part of each of a node's columns.
    pub(crate) fn draw(
        &self,
        node: usize,
        at: Queries<'_>,
        count: usize,
        keys: Keys,
        part: for<'t> fn(&Column<'t>) -> Var<'t>,
    ) -> Result<Vec<DMatrix<f64>>> {
        let (variances, rows, mut draws) = (self.check_queries(at)?, at.x.nrows(), Vec::new());
        for first in (0..count.max(1)).step_by(DRAWS) {
            let (keys, mut width) = (Keys { round: (first / DRAWS) as u64, ..keys }, 0);
            let evaluator = Evaluator::new(self, (variances, Some(at)), Some(keys), |graph, _| {
                width = graph.top[node].width();
                Ok(graph.top[node].columns.iter().map(part).collect())
            })?;
            self.memory.check(&[(rows, count.saturating_mul(2 * width))], || {
                format!("{count} draws at {rows} points")
            })?;
            draws.resize_with(width, || DMatrix::zeros(rows, count));
            evaluator.for_each_block(at, self.selection()?, |rows, outputs| {
                for (draws, output) in draws.iter_mut().zip(outputs) {
                    for draw in first..count.min(first + DRAWS) {
                        rows.iter().enumerate().for_each(|(place, &row)| {
                            draws[(row, draw)] = output.get(place, draw - first)
                        });
                    }
                }
            })?;
        }
        Ok(draws)
    }

    /// Each column of a node, as one expert of its root hands it on.
    ///
    /// # Errors
    ///
    /// Those of [`moments`](Self::moments), and if there is no such expert or the node has no chain.
    pub fn expert_signal<'a>(
        &self,
        node: &str,
        expert: usize,
        at: impl Into<Queries<'a>>,
    ) -> Result<Vec<ExpertColumn>> {
        let arrays = self.in_chain(node, expert, at.into(), |signal| {
            let parts = |Column { rows, inducing, .. }| {
                [
                    (rows.mean, true, false),
                    (rows.variance, true, false),
                    (rows.covariance, true, true),
                    (inducing.mean, false, false),
                    (inducing.covariance, false, true),
                ]
            };
            Some(signal.columns.iter().copied().flat_map(parts).collect())
        })?;
        let column = |parts: &[DMatrix<f64>]| ExpertColumn {
            mean: parts[0].as_slice().into(),
            variance: parts[1].as_slice().into(),
            covariance: parts[2].clone(),
            inducing_mean: parts[3].as_slice().into(),
            inducing_covariance: parts[4].clone(),
        };
        Ok(arrays.chunks(5).map(column).collect())
    }

    /// A GP node's kernel in one expert: between the rows and the inducing points, and among those.
    ///
    /// # Errors
    ///
    /// Those of [`expert_signal`](Self::expert_signal), and if it is no GP node.
    pub fn expert_kernels<'a>(
        &self,
        node: &str,
        expert: usize,
        at: impl Into<Queries<'a>>,
    ) -> Result<[DMatrix<f64>; 2]> {
        let mut arrays = self.in_chain(node, expert, at.into(), |signal| match &signal.origin {
            Origin::Gp(field) => Some(vec![(field.cross, true, true), (field.gram, false, true)]),
            _ => None,
        })?;
        Ok([arrays.remove(0), arrays.remove(0)])
    }

    /// `choose` gives arrays, each with whether it runs down the rows and along the inducing points.
    fn in_chain(
        &self,
        name: &str,
        expert: usize,
        at: Queries<'_>,
        choose: impl for<'t> Fn(&Signal<'t>) -> Option<Vec<(Var<'t>, bool, bool)>>,
    ) -> Result<Vec<DMatrix<f64>>> {
        let (node, mut part, mut matrices) = (self.network.find(name)?, 0, Vec::new());
        let outputs = |graph: &mut Graph<'_>, _: &Network| -> Result<_> {
            let signal = &graph.chain[node];
            let (Ok(root), Some(_)) = (signal.root.clone(), choose(signal)) else {
                return Err(Error::Node {
                    node: name.into(),
                    problem: "it has no such part in an expert".into(),
                });
            };
            check_count(
                "the expert's number",
                0,
                self.setting.roots[root].experts.len() - 1,
                expert,
            )?;
            Ok(root)
        };
        let evaluator =
            Evaluator::new(self, (self.check_queries(at)?, Some(at)), None, |graph, network| {
                let root = outputs(graph, network)?;
                part =
                    self.setting.experts().position(|other| other == (root, expert)).unwrap_or(0);
                let (points, chosen) = (
                    self.setting.roots[root].experts[expert].len(),
                    choose(&graph.chain[node]).unwrap_or_default(),
                );
                let size = |down, along| {
                    DMatrix::zeros(
                        if down { at.x.nrows() } else { points },
                        if along { points } else { 1 },
                    )
                };
                matrices =
                    chosen.iter().map(|&(_, down, along)| (down, size(down, along))).collect();
                Ok(chosen.into_iter().map(|(var, ..)| graph.sum_over_experts(root, var)).collect())
            })?;
        evaluator.for_each_block(at, Selection::One(part), |rows, outputs: &[Array]| {
            for ((down, matrix), output) in matrices.iter_mut().zip(outputs) {
                let rows = if *down { rows.to_vec() } else { (0..matrix.nrows()).collect() };
                for (place, row) in rows.into_iter().enumerate() {
                    (0..matrix.ncols())
                        .for_each(|column| matrix[(row, column)] = output.get(place, column));
                }
            }
        })?;
        Ok(matrices.into_iter().map(|(_, matrix)| matrix).collect())
    }

    /// Where a walk takes the rows of `x` on average, in the inputs' own units.
    ///
    /// # Errors
    ///
    /// Those of [`moments`](Self::moments), and unless the walk's field reads a root.
    pub fn walked_inputs(&self, walk: &str, x: &DMatrix<f64>) -> Result<DMatrix<f64>> {
        let (nodes, mut place) = (self.network.nodes(), self.network.find(walk)?);
        let is_walk = matches!(nodes[place].node, Node::Walk(_));
        for _ in 0..2 * usize::from(is_walk) {
            place = self.network.parents(place)?[0];
        }
        let refuse =
            || Error::Node { node: walk.into(), problem: "it is no walk from a root".into() };
        let root = self
            .setting
            .roots
            .iter()
            .find(|root| is_walk && root.node == place)
            .ok_or_else(refuse)?;
        // The root is an affine map, so a step along each input gives its matrix.
        let mut probes = DMatrix::zeros(root.inputs.len() + 1, self.inputs);
        for (axis, &input) in root.inputs.iter().enumerate() {
            probes.column_mut(input).fill(root.centre[axis]);
            probes[(axis + 1, input)] += root.spread[axis];
        }
        let images = self.moments(&nodes[place].name, &probes)?.mean;
        let matrix = DMatrix::from_fn(images.ncols(), images.ncols(), |axis, column| {
            (images[(axis + 1, column)] - images[(0, column)]) / root.spread[axis]
        });
        let shifts = (self.moments(walk, x)?.mean - self.moments(&nodes[place].name, x)?.mean)
            * matrix.try_inverse().ok_or_else(refuse)?;
        let mut walked = x.clone();
        root.inputs
            .iter()
            .zip(shifts.column_iter())
            .for_each(|(&input, shift)| walked.column_mut(input).axpy(1.0, &shift, 1.0));
        Ok(walked)
    }

    /// How far each walk goes.
    pub fn reaches(&self) -> Vec<Reach> {
        let reach = |named: &crate::NamedNode| {
            let Node::Walk(walk) = &named.node else { return None };
            let field = &self.network.nodes()[self.network.find(&named.reads[0]).ok()?];
            let Node::Gp(gp) = &field.node else { return None };
            let amplitude = self.parameter(&format!("{}.amplitude", named.name)).ok()?[0];
            let scales = self.parameter(&format!("{}.length_scale", field.name)).ok()?;
            let range = scales.iter().copied().fold(f64::INFINITY, f64::min)
                / Family::of(&gp.kernel)?.unit_scale();
            let start = &self.network.nodes()[self.network.find(&field.reads[0]).ok()?].node;
            Some(Reach {
                is_exact: walk.steps == 1 && matches!(start, Node::Input(root) if !root.uncertain),
                node: named.name.clone(),
                reach: walk.steps as f64 * walk.step * amplitude,
                range,
            })
        };
        self.network.nodes().iter().filter_map(reach).collect()
    }
}

//! The older rules that the gates compare against. They understate the variance, have no draws and
//! cannot be saved: they are not for use.

use std::rc::Rc;

use gp_kernels::Kernel;
use nalgebra::DMatrix;

use super::{Correlation, Field, Gp, Node, Rule, Walk, only};
use crate::error::Refusal;
use crate::graph::Graph;
use crate::parameters::Entry;
use crate::signal::{Column, Origin, Side, Signal};
use crate::tape::Var;

/// A node under an older rule.
#[derive(Clone, Debug)]
pub enum Baseline {
    /// A GP node that reads only each location's own variance, by Paciorek's kernel.
    MarginalGp(Gp),
    /// A walk that carries only that variance, and pays for its displacement.
    MarginalWalk(Walk),
    /// Today's walk, paying for its displacement.
    PricedWalk(Walk),
}

impl From<Baseline> for Node {
    fn from(node: Baseline) -> Self {
        Self::Baseline(node)
    }
}

/// Each side's variance widens the squared practical range r², and the two sides share the average.
fn paciorek<'t>(
    correlation: &Correlation<'t>,
    side: &[Side<'t>],
    inducing: &[Side<'t>],
) -> Var<'t> {
    let (tape, family) = (correlation.shape.tape, correlation.family);
    let (mut r2, mut factor, unit) =
        (tape.zero(), tape.constant(1.0), family.unit_scale().powi(-2));
    for &(column, scale) in &correlation.terms[0].scales {
        let (a, b) = (side[column], inducing[column]);
        let [left, right] =
            [a.variance, b.variance.as_row()].map(|variance| unit * scale.square() + variance);
        let middle = 0.5 * (left + right);
        r2 = r2 + unit * ((a.mean - b.mean.as_row()).square() / middle);
        factor = factor * ((left * right).sqrt() / middle).sqrt();
    }
    factor * family.profile(r2, correlation.shape)
}

/// Paciorek's kernel among points with these means and variances, a row for each.
///
/// # Errors
///
/// Those of [`expected_kernel`](crate::expected_kernel).
pub fn marginal_kernel(
    kernel: &Kernel,
    means: &DMatrix<f64>,
    variances: &DMatrix<f64>,
) -> crate::Result<DMatrix<f64>> {
    let outputs =
        crate::expectation::evaluate(kernel, means, variances, |correlation, columns| {
            let sides: Vec<_> =
                columns.iter().map(|column| marginal(column.from, column.variance)).collect();
            vec![paciorek(correlation, &sides, &sides)]
        })?;
    Ok(DMatrix::from_fn(means.nrows(), means.nrows(), |row, column| outputs[0].get(row, column)))
}

fn marginal<'t>(mean: Var<'t>, variance: Var<'t>) -> Side<'t> {
    Side { variance, ..Side::certain(mean) }
}

fn marginal_gp<'t>(
    node: &Gp,
    graph: &mut Graph<'t>,
    parent: &Signal<'t>,
) -> Result<Signal<'t>, Refusal> {
    let (root, correlation) = node.prepare(graph, parent)?;
    let kernels = [parent.inducing(), parent.rows()]
        .map(|side| paciorek(&correlation, &side, &parent.inducing()));
    let field = Field::new(graph, root, correlation, parent, kernels, node.outputs);
    let column = |output: usize| {
        let [inducing, rows] = kernels.map(|kernel| read(&field, output, kernel));
        Column::new(rows, inducing)
    };
    let columns = (0..node.outputs).map(column).collect();
    Ok(Signal { columns, root: Ok(root), is_normal: true, origin: Origin::Gp(Rc::new(field)) })
}

fn read<'t>(field: &Field<'t>, output: usize, kernel: Var<'t>) -> Side<'t> {
    let latent = field.outputs[output];
    marginal(
        kernel.dot(latent.alpha.as_row()) + latent.bias,
        (1.0 - kernel.quadratic(latent.inverse).0).positive(),
    )
}

fn marginal_walk<'t>(
    node: &Walk,
    graph: &mut Graph<'t>,
    parent: &Signal<'t>,
) -> Result<Signal<'t>, Refusal> {
    let (field, amplitude) = node.prepare(graph, parent)?;
    let (tau, precision) = (
        node.step * amplitude,
        graph.shared("precision", [Entry::positive(0.1, (0.01, 100.0))])[0],
    );
    let step = |sides: Vec<Side<'t>>, _| {
        let kernel = paciorek(&field.correlation, &sides, &field.inducing);
        let each =
            sides.iter().enumerate().map(|(output, side)| (side, read(&field, output, kernel)));
        each.map(|(side, f)| {
            marginal(
                side.mean + tau * f.mean,
                (side.variance + tau * amplitude * f.variance) / (1.0 + precision),
            )
        })
        .collect()
    };
    let [rows, inducing] =
        [&field.rows, &field.inducing].map(|start| (0..node.steps).fold(start.clone(), step));
    let columns = rows
        .into_iter()
        .zip(inducing)
        .map(|(rows, inducing)| Column::new(rows, inducing))
        .collect();
    Ok(Signal { columns, origin: Origin::Walk(field), ..parent.clone() })
}

impl Rule for Baseline {
    fn record<'t>(
        &self,
        graph: &mut Graph<'t>,
        parents: &[&Signal<'t>],
    ) -> Result<Signal<'t>, Refusal> {
        let signal = match self {
            Self::MarginalGp(node) => marginal_gp(node, graph, only(parents)?)?,
            Self::MarginalWalk(node) => marginal_walk(node, graph, only(parents)?)?,
            Self::PricedWalk(node) => node.record(graph, parents)?,
        };
        if let (Origin::Walk(field), &Ok(root)) = (&signal.origin, &signal.root) {
            for (end, start) in signal.inducing().iter().zip(&field.inducing) {
                let price = ((end.mean - start.mean).square() / end.variance).total();
                graph.penalties[root] = graph.penalties[root] + 0.5 * price;
            }
        }
        Ok(signal)
    }
}

//! Nodes that are linear in several parents.

use serde::{Deserialize, Serialize};

use super::{Rule, common_width};
use crate::error::Refusal;
use crate::graph::Graph;
use crate::parameters::Entry;
use crate::signal::{Barrier, Column, Signal};
use crate::tape::Var;

/// The sum of its parents.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Add {}

/// A weighted average of its parents. The weights are the softmax of `logits`, and start equal.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Combination {}

/// Its parents' columns side by side.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Concatenate {}

/// Its parents' columns side by side, for a likelihood. It cannot feed a GP node.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Stack {}

fn weighted_sum<'t>(
    graph: &Graph<'t>,
    parents: &[&Signal<'t>],
    weights: Vec<Var<'t>>,
) -> Result<Signal<'t>, Refusal> {
    let column = |column: usize| {
        let terms =
            weights.iter().zip(parents).map(|(&weight, parent)| (weight, parent.columns[column]));
        graph.check_size().map(|()| Column::combine(graph.tape, terms, graph.tape.zero()))
    };
    Ok(Signal::linear(parents, (0..common_width(parents)?).map(column).collect::<Result<_, _>>()?))
}

impl Rule for Add {
    fn record<'t>(
        &self,
        graph: &mut Graph<'t>,
        parents: &[&Signal<'t>],
    ) -> Result<Signal<'t>, Refusal> {
        weighted_sum(graph, parents, vec![graph.tape.constant(1.0); parents.len()])
    }
}

impl Rule for Combination {
    fn record<'t>(
        &self,
        graph: &mut Graph<'t>,
        parents: &[&Signal<'t>],
    ) -> Result<Signal<'t>, Refusal> {
        let logits = graph.shared("logits", vec![Entry::real(0.0, 10.0); parents.len()]);
        weighted_sum(graph, parents, Var::softmax(&logits))
    }
}

impl Rule for Concatenate {
    fn record<'t>(
        &self,
        _: &mut Graph<'t>,
        parents: &[&Signal<'t>],
    ) -> Result<Signal<'t>, Refusal> {
        Ok(Signal::linear(
            parents,
            parents.iter().flat_map(|parent| parent.columns.clone()).collect(),
        ))
    }
}

impl Rule for Stack {
    fn record<'t>(
        &self,
        graph: &mut Graph<'t>,
        parents: &[&Signal<'t>],
    ) -> Result<Signal<'t>, Refusal> {
        Ok(Signal {
            root: Err(Barrier::Node(graph.node.1.into())),
            ..Concatenate {}.record(graph, parents)?
        })
    }
}

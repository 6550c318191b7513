//! Nodes whose outputs are not normal. They hand on a mean, a variance and draws, and cannot feed a
//! GP node. Their explained variance is the rise in their variance when each parent's own is added
//! to that parent's variance.

use serde::{Deserialize, Serialize};

use super::{Rule, common_width, only};
use crate::cubature;
use crate::error::{Refusal, require};
use crate::graph::Graph;
use crate::ops::row_of;
use crate::parameters::Entry;
use crate::signal::{Column, Signal};
use crate::tape::Var;

/// The product of its parents.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Multiply {}

/// exp(√`variance` · x + `shift`), which is positive. They start at 0.25 and 0.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Exponential {}

/// An average of its parents, each weighted by the variance that it explains over its variance.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ProductOfExperts {}

/// An average of its later parents with the weights softmax(√`sharpness` · x), where x is its first
/// parent and has a column for each of them.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Mixture {}

/// A column from a rule for its mean and variance, given the means and variances of `inputs`.
fn with_moments<'t>(
    inputs: &[Column<'t>],
    draws: Var<'t>,
    rule: impl Fn(&[(Var<'t>, Var<'t>)]) -> (Var<'t>, Var<'t>),
) -> Column<'t> {
    let [(mean, variance), (_, raised)] = [0.0, 1.0].map(|share| {
        let moments = inputs
            .iter()
            .map(|input| (input.rows.mean, input.rows.variance + share * input.explained));
        rule(&moments.collect::<Vec<_>>())
    });
    Column::terminal(mean, variance, (raised - variance).positive(), draws)
}

/// Applies `rule` to the parents' columns in each place.
fn by_column<'t>(
    graph: &Graph<'t>,
    parents: &[&Signal<'t>],
    rule: impl Fn(usize, &[Column<'t>]) -> Column<'t>,
) -> Result<Signal<'t>, Refusal> {
    let column = |place: usize| {
        graph.check_size().map(|()| {
            rule(place, &parents.iter().map(|parent| parent.columns[place]).collect::<Vec<_>>())
        })
    };
    Ok(Signal::terminal(
        graph.node.1,
        (0..common_width(parents)?).map(column).collect::<Result<_, _>>()?,
    ))
}

impl Rule for Multiply {
    fn record<'t>(
        &self,
        graph: &mut Graph<'t>,
        parents: &[&Signal<'t>],
    ) -> Result<Signal<'t>, Refusal> {
        let one = graph.tape.constant(1.0);
        by_column(graph, parents, |_, inputs| {
            with_moments(
                inputs,
                inputs.iter().fold(one, |product, input| product * input.rows.draws),
                |moments| {
                    moments.iter().fold((one, graph.tape.zero()), |(mean, variance), &(m, v)| {
                        (mean * m, variance * (m.square() + v) + mean.square() * v)
                    })
                },
            )
        })
    }
}

impl Rule for Exponential {
    fn record<'t>(
        &self,
        graph: &mut Graph<'t>,
        parents: &[&Signal<'t>],
    ) -> Result<Signal<'t>, Refusal> {
        let width = only(parents)?.width();
        let factors = graph.shared("variance", vec![Entry::positive(0.25, (0.01, 10.0)); width]);
        let shifts = graph.shared("shift", vec![Entry::real(0.0, 5.0); width]);
        by_column(graph, parents, |place, inputs| {
            let (factor, exponent) =
                (factors[place], |x| factors[place].sqrt() * x + shifts[place]);
            with_moments(inputs, exponent(inputs[0].rows.draws).exp(), |moments| {
                let spread = factor * moments[0].1;
                let mean = (exponent(moments[0].0) + 0.5 * spread).exp();
                (mean, mean.square() * (spread.exp() - 1.0))
            })
        })
    }
}

impl Rule for ProductOfExperts {
    fn record<'t>(
        &self,
        graph: &mut Graph<'t>,
        parents: &[&Signal<'t>],
    ) -> Result<Signal<'t>, Refusal> {
        let tape = graph.tape;
        by_column(graph, parents, |_, inputs| {
            let weights: Vec<_> = inputs
                .iter()
                .map(|input| input.explained / (input.rows.variance + 1e-6) + 1e-6)
                .collect();
            let weights = Var::shares(&weights);
            let average = |part: &dyn Fn(&Column<'t>, Var<'t>) -> Var<'t>| {
                tape.sum(inputs.iter().zip(&weights).map(|(input, &weight)| part(input, weight)))
            };
            let mean = average(&|input, weight| weight * input.rows.mean);
            // Independent deviations, weighted by √w, have the variance Σ w v that is reported.
            let deviation =
                average(&|input, weight| weight.sqrt() * (input.rows.draws - input.rows.mean));
            let variance = average(&|input, weight| weight * input.rows.variance);
            Column::terminal(
                mean,
                variance,
                average(&|input, weight| weight * input.explained),
                mean + deviation,
            )
        })
    }
}

impl Rule for Mixture {
    fn record<'t>(
        &self,
        graph: &mut Graph<'t>,
        parents: &[&Signal<'t>],
    ) -> Result<Signal<'t>, Refusal> {
        let problem = "its first parent needs a column for each of its other parents, which are the components";
        require(parents.first().is_some_and(|gate| gate.width() + 1 == parents.len()), problem)?;
        let (tape, gates, nodes) =
            (graph.tape, parents[0].rows(), cubature::nodes(parents[0].width()));
        let sharpness = graph.shared("sharpness", [Entry::positive(1.0, (0.01, 100.0))])[0].sqrt();
        let at_nodes = gates.iter().zip(nodes.column_iter()).map(|(gate, nodes)| {
            sharpness
                * (gate.mean + gate.variance.sqrt() * row_of(tape, nodes.iter().copied().collect()))
        });
        let weights = Var::softmax(&at_nodes.collect::<Vec<_>>());
        let drawn =
            Var::softmax(&gates.iter().map(|gate| sharpness * gate.draws).collect::<Vec<_>>());
        let share = row_of(tape, vec![(nodes.nrows() as f64).recip(); nodes.nrows()]);
        by_column(graph, &parents[1..], |_, inputs| {
            let draws = tape
                .sum(inputs.iter().zip(&drawn).map(|(input, &weight)| weight * input.rows.draws));
            with_moments(inputs, draws, |moments| {
                let at_nodes = tape
                    .sum(moments.iter().zip(&weights).map(|(&(mean, _), &weight)| weight * mean));
                let within = tape.sum(
                    moments
                        .iter()
                        .zip(&weights)
                        .map(|(&(_, variance), weight)| weight.square() * variance),
                );
                let mean = at_nodes.dot(share);
                (mean, ((at_nodes - mean).square() + within).dot(share))
            })
        })
    }
}

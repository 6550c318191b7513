//! Nodes that are affine maps of one parent.

use gp_kernels::Param;
use serde::{Deserialize, Serialize};

use super::{Rule, only};
use crate::error::{Refusal, check_count, require};
use crate::graph::Graph;
use crate::network::MAX_WIDTH;
use crate::parameters::Entry;
use crate::signal::{Column, Signal};

/// x W. `weights` holds W column by column. The covariance that it makes between columns is dropped.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Linear {
    /// W's columns; 1 by default.
    pub outputs: usize,
    /// Whether those are kept at unit length, as by default. If not, each entry has an N(0, 1) prior.
    pub unit_norm: bool,
}

/// Some of the parent's columns.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Select {
    /// Their places, from 0.
    pub columns: Vec<usize>,
}

/// x + `shift`, with a shift in [−5, 5] for each column.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Bias {
    /// 0 by default.
    pub shift: Param,
}

/// √`variance` · x, with a factor in [0.01, 10] for each column.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Scale {
    /// 1 by default.
    pub variance: Param,
}

impl Default for Linear {
    fn default() -> Self {
        Self { outputs: 1, unit_norm: true }
    }
}

impl Rule for Linear {
    fn record<'t>(
        &self,
        graph: &mut Graph<'t>,
        parents: &[&Signal<'t>],
    ) -> Result<Signal<'t>, Refusal> {
        let (tape, parent) = (graph.tape, only(parents)?);
        check_count("its number of outputs", 1, MAX_WIDTH, self.outputs)?;
        let (inputs, earlier) = (parent.width(), graph.layout.groups.len());
        let weights = if self.unit_norm {
            graph.shared(
                "weights",
                vec![Entry::real(0.0, 10.0).scattered(1.0); inputs * self.outputs],
            )
        } else {
            let entries = vec![
                Entry::real((inputs as f64).recip(), 10.0).scattered(1e-4);
                inputs * self.outputs
            ];
            graph.shared_with_prior("weights", entries, |_, weight| {
                -0.5 * (weight.square() + std::f64::consts::TAU.ln())
            })
        };
        for added in &mut graph.layout.groups[earlier..] {
            added.unit_runs = self.unit_norm.then_some(inputs);
        }
        let column = |weights: &[_]| {
            graph.check_size()?;
            Ok(Column::combine(
                tape,
                weights.iter().copied().zip(parent.columns.clone()),
                tape.zero(),
            ))
        };
        Ok(Signal::linear(
            parents,
            weights.chunks(inputs).map(column).collect::<Result<_, Refusal>>()?,
        ))
    }
}

impl Rule for Select {
    fn record<'t>(
        &self,
        _: &mut Graph<'t>,
        parents: &[&Signal<'t>],
    ) -> Result<Signal<'t>, Refusal> {
        let all = &only(parents)?.columns;
        let problem =
            format!("its parent has {} columns, so choose among 0 to {}", all.len(), all.len() - 1);
        require(self.columns.iter().all(|&column| column < all.len()), problem)?;
        Ok(Signal::linear(parents, self.columns.iter().map(|&column| all[column]).collect()))
    }
}

impl Rule for Bias {
    fn record<'t>(
        &self,
        graph: &mut Graph<'t>,
        parents: &[&Signal<'t>],
    ) -> Result<Signal<'t>, Refusal> {
        let (tape, parent) = (graph.tape, only(parents)?);
        let shifts =
            graph.written("shift", &vec![(self.shift, Entry::real(0.0, 5.0)); parent.width()])?;
        let shift = |(&column, shift)| Column::combine(tape, [(tape.constant(1.0), column)], shift);
        Ok(Signal::linear(parents, parent.columns.iter().zip(shifts).map(shift).collect()))
    }
}

impl Rule for Scale {
    fn record<'t>(
        &self,
        graph: &mut Graph<'t>,
        parents: &[&Signal<'t>],
    ) -> Result<Signal<'t>, Refusal> {
        let (tape, parent) = (graph.tape, only(parents)?);
        let factors = graph.written(
            "variance",
            &vec![(self.variance, Entry::positive(1.0, (0.01, 10.0))); parent.width()],
        )?;
        let columns = parent.columns.iter().zip(factors);
        let scaled = columns
            .map(|(&column, factor)| Column::combine(tape, [(factor.sqrt(), column)], tape.zero()));
        Ok(Signal::linear(parents, scaled.collect()))
    }
}

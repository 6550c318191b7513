//! GPWalk: every location moves along one draw of a random field.

mod walkers;

use std::rc::Rc;

use gp_kernels::Param;
use serde::{Deserialize, Serialize};

use super::{Field, Rule, only};
use crate::error::{Refusal, check_count, require};
use crate::graph::{Draws, Graph, Purpose};
use crate::ops::MAX_COORDINATES;
use crate::parameters::Entry;
use crate::signal::{Column, Origin, Side, Signal};
use crate::tape::Var;
use walkers::{Stride, Walkers};

const MAX_STEPS: usize = 100;

/// Moves the input of its parent, a GP node with as many outputs as inputs, by Euler steps along that
/// node: p ← p + `step` · `amplitude` · f(p). Its reach is the sum of those factors over the steps.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Walk {
    /// 10 by default, and at most 100.
    pub steps: usize,
    /// 0.01 by default.
    pub step: f64,
    /// From 1 by default, within [0.01, 100].
    pub amplitude: Param,
}

impl Default for Walk {
    fn default() -> Self {
        Self { steps: 10, step: 0.01, amplitude: Param::default() }
    }
}

impl Walk {
    /// Checks it against its parent, and returns the field and the amplitude.
    pub(crate) fn prepare<'t>(
        &self,
        graph: &mut Graph<'t>,
        parent: &Signal<'t>,
    ) -> Result<(Rc<Field<'t>>, Var<'t>), Refusal> {
        let Origin::Gp(field) = &parent.origin else {
            return Err(
                "its parent must be a GP node, which is the field that it walks along".into()
            );
        };
        let size = field.rows.len();
        require(
            parent.width() == size,
            format!("its field reads {size} columns, so give that node {size} outputs"),
        )?;
        field.correlation.require_mixture("the moving walkers")?;
        let problem =
            format!("it moves {size} inputs, and takes at most {MAX_COORDINATES}; choose fewer");
        require(size <= MAX_COORDINATES, problem)?;
        check_count("its number of steps", 1, MAX_STEPS, self.steps)?;
        require(
            self.step > 0.0 && self.step <= 1e3,
            "its step must be positive, and at most 1000",
        )?;
        Ok((
            field.clone(),
            graph.written("amplitude", &[(self.amplitude, Entry::positive(1.0, (0.01, 100.0)))])?
                [0],
        ))
    }

    /// The exact paths of the start's realizations through the field's.
    fn paths<'t>(&self, field: &Field<'t>, tau: Var<'t>) -> Vec<Var<'t>> {
        (0..self.steps).fold(field.realizations.clone(), |at, _| {
            let kernels = field.kernels_at_draws(&at);
            (0..at.len()).map(|s| at[s] + tau * field.draws_with(s, &at, &kernels)).collect()
        })
    }
}

impl Rule for Walk {
    fn record<'t>(
        &self,
        graph: &mut Graph<'t>,
        parents: &[&Signal<'t>],
    ) -> Result<Signal<'t>, Refusal> {
        let parent = only(parents)?;
        let (field, amplitude) = self.prepare(graph, parent)?;
        let (tape, size, tau) = (graph.tape, parent.width(), self.step * amplitude);
        let stride = Stride::new(&field, tau);
        let [mut rows, mut inducing] =
            [&field.rows, &field.inducing].map(|start| Walkers::new(start));
        for _ in 0..self.steps {
            [rows, inducing] = [rows, inducing].map(|walkers| walkers.step(&field, &stride));
            graph.check_size()?;
        }

        // Between rows ξ is a smooth field of its own, so that draws are not rough.
        let starts: Vec<_> = field.rows.iter().map(|side| side.mean).collect();
        let streams = |s| {
            (0..field.correlation.terms.len())
                .map(|term| graph.stream(s, Purpose::Prior(term)))
                .collect::<Vec<_>>()
        };
        let own: Vec<_> =
            (0..size).map(|s| field.correlation.prior_draws(&streams(s), &starts)).collect();
        let inducing_own: Vec<_> = (0..size)
            .map(|s| graph.stream(s, Purpose::Nugget).inducing_normals(inducing.position[s]))
            .collect();
        let paths = if graph.draws == Draws::Joint {
            self.paths(&field, tau)
        } else {
            vec![tape.zero(); size]
        };
        let [rows_to_field, inducing_to_field] = [&rows, &inducing].map(Walkers::to_field);
        let column = |i: usize| {
            let covariance =
                rows.sum(|s| rows.with_field[i][s].times_transposed(inducing_to_field[i][s]));
            // Σ's rounding is far above the nugget, so only a square keeps the next K positive.
            let gram = |s: usize| {
                let to_field = inducing_to_field[i][s];
                let response = to_field.times(tau * field.outputs[s].root);
                let square = response.times_transposed(response);
                inducing.with_field[i][s].times_transposed_as(to_field, square)
            };
            let among = (rows.sum(gram) + inducing.through_start(&inducing, i))
                .plus_diagonal(inducing.own_variance(i));
            let at_rows = Side {
                mean: rows.position[i],
                variance: rows.variance(i),
                covariance: covariance + rows.through_start(&inducing, i),
                draws: rows.draws((&field, tau), &rows_to_field, &own, i),
            };
            let draws = inducing.draws((&field, tau), &inducing_to_field, &inducing_own, i);
            let at_inducing = Side {
                mean: inducing.position[i],
                variance: among.diagonal(),
                covariance: among,
                draws,
            };
            Column {
                explained: field.outputs[i].explained,
                realization: paths[i],
                ..Column::new(at_rows, at_inducing)
            }
        };
        let columns = (0..size).map(column).collect();
        Ok(Signal {
            columns,
            root: parent.root.clone(),
            is_normal: true,
            origin: Origin::Walk(field),
        })
    }
}

//! GPWalk: every location moves along one draw of a random field.
//!
//! The field is k(p, U)(α + R η) + bias + √gap · ξ, where η is common to all the walkers and ξ is a
//! walker's own. Each walker carries its mean and its first-order response to η, to ξ and to its start.

use std::rc::Rc;

use gp_kernels::Param;
use serde::{Deserialize, Serialize};

use super::{Field, Rule, only};
use crate::error::{Refusal, check_count, require};
use crate::graph::{Draws, Graph, Purpose};
use crate::ops::Difference;
use crate::parameters::Entry;
use crate::signal::{Column, Origin, Side, Signal};
use crate::tape::Var;

const MAX_STEPS: usize = 100;
const MAX_COLUMNS: usize = 10;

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

/// A d × d table of arrays. The first index is a coordinate of the walker.
type Table<'t> = Vec<Vec<Var<'t>>>;

fn table<'t>(size: usize, entry: impl Fn(usize, usize) -> Var<'t>) -> Table<'t> {
    (0..size).map(|i| (0..size).map(|k| entry(i, k)).collect()).collect()
}

/// The walkers of one side.
struct Walkers<'t> {
    start: Vec<Side<'t>>,
    position: Vec<Var<'t>>,
    /// The response to each coordinate of the start.
    to_start: Table<'t>,
    /// The response to each output's ξ.
    to_gap: Table<'t>,
    /// Each step's kernel, with the response to a push at that step.
    history: Vec<(Var<'t>, Table<'t>)>,
    /// Ĥ R Rᵀ: the covariance with each output's coefficients, a row over the inducing points.
    with_field: Table<'t>,
    /// The covariance between coordinates that comes of η.
    spread: Table<'t>,
}

impl<'t> Walkers<'t> {
    fn new(start: &[Side<'t>]) -> Self {
        let tape = start[0].mean.tape;
        let zeros = table(start.len(), |_, _| tape.zero());
        Self {
            start: start.to_vec(),
            position: start.iter().map(|side| side.mean).collect(),
            to_start: table(start.len(), |i, k| tape.constant(f64::from(i == k))),
            to_gap: zeros.clone(),
            history: Vec::new(),
            with_field: zeros.clone(),
            spread: zeros,
        }
    }

    /// Σ over the coordinates or the outputs.
    fn sum(&self, term: impl Fn(usize) -> Var<'t>) -> Var<'t> {
        self.position[0].tape.sum((0..self.position.len()).map(term))
    }

    fn own_variance(&self, i: usize) -> Var<'t> {
        self.sum(|s| self.to_gap[i][s].square())
    }

    fn variance(&self, i: usize) -> Var<'t> {
        self.spread[i][i]
            + self.own_variance(i)
            + self.sum(|e| self.to_start[i][e].square() * self.start[e].variance)
    }

    /// `covariances` holds each output's R Rᵀ, and `precision` is K⁻¹.
    fn step(
        self,
        field: &Field<'t>,
        covariances: &[Var<'t>],
        precision: Var<'t>,
        tau: Var<'t>,
    ) -> Self {
        let (size, tape) = (self.position.len(), tau.tape);
        let differences = field.inducing.iter().enumerate().map(|(i, &inducing)| {
            let covariance = self.to_start[i][i] * self.start[i].covariance;
            Side { mean: self.position[i], variance: self.variance(i), covariance, ..inducing }
                .minus(inducing)
        });
        let (kernel, slopes) =
            field.correlation.expected(&differences.collect::<Vec<Difference<'t>>>(), true);
        let alpha = |s: usize| field.outputs[s].alpha.as_row();
        let loadings: Vec<_> =
            covariances.iter().map(|&covariance| kernel.quadratic(covariance)).collect();
        let gap = (1.0 - kernel.quadratic(precision).0).sqrt();

        // I + τ F, where F is the field's expected Jacobian.
        let carry = table(size, |i, k| f64::from(i == k) + tau * slopes[k].dot(alpha(i)));
        let push = |state: &Table<'t>, i: usize, s: usize| self.sum(|k| carry[i][k] * state[k][s]);
        let pushed = |state: &Table<'t>, fresh: &dyn Fn(usize) -> Var<'t>| {
            table(size, |i, s| {
                push(state, i, s) + if i == s { tau * fresh(s) } else { tape.zero() }
            })
        };
        // A walker that the field has moved is correlated with the field that it meets: Stein's term.
        let drift = |s: usize| {
            kernel.dot(alpha(s))
                + field.outputs[s].bias
                + self.sum(|i| slopes[i].dot(self.with_field[i][s]))
        };
        let met = table(size, |i, s| self.with_field[i][s].dot(kernel));
        let [met, half] = [&met, &self.spread].map(|state| table(size, |i, s| push(state, i, s)));
        let spread = table(size, |i, k| {
            let fresh = if i == k { tau.square() * loadings[i].0 } else { tape.zero() };
            self.sum(|e| half[i][e] * carry[k][e]) + tau * (met[i][k] + met[k][i]) + fresh
        });
        let earlier = self
            .history
            .iter()
            .map(|(kernel, response)| (*kernel, pushed(response, &|_| tape.zero())));
        Self {
            position: (0..size).map(|s| self.position[s] + tau * drift(s)).collect(),
            to_start: pushed(&self.to_start, &|_| tape.zero()),
            to_gap: pushed(&self.to_gap, &|_| gap),
            history: earlier
                .chain([(kernel, table(size, |i, s| f64::from(i == s) * tau))])
                .collect(),
            with_field: pushed(&self.with_field, &|s| loadings[s].1),
            spread: table(size, |i, k| spread[i.max(k)][i.min(k)]),
            start: self.start.clone(),
        }
    }

    /// The response Ĥ of a coordinate to an output's coefficients.
    fn to_field(&self, i: usize, s: usize) -> Var<'t> {
        let (tape, response) = (self.position[0].tape, self.with_field[i][s]);
        let sum =
            || tape.sum(self.history.iter().map(|(kernel, response)| response[i][s] * *kernel));
        if response.is_absent() { response } else { tape.once("response", [response; 2], sum) }
    }

    /// The covariance with the walked inducing points that comes of the start.
    fn through_start(&self, inducing: &Self, i: usize) -> Var<'t> {
        self.sum(|e| {
            self.start[e].covariance * self.to_start[i][e] * inducing.to_start[i][e].as_row()
        })
    }

    /// Linearised draws, given each output's ξ. They have the walk's moments, and ride the field's draws.
    fn draws(&self, field: &Field<'t>, own: &[Var<'t>], i: usize) -> Var<'t> {
        let along =
            |s: usize| self.to_field(i, s).times(field.outputs[s].smooth - field.outputs[s].alpha);
        let from_start =
            |e: usize| self.to_start[i][e] * (self.start[e].draws - self.start[e].mean);
        self.position[i] + self.sum(|s| along(s) + self.to_gap[i][s] * own[s] + from_start(s))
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
            format!("it moves {size} inputs, and takes at most {MAX_COLUMNS}; choose fewer");
        require(size <= MAX_COLUMNS, problem)?;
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
        let covariances: Vec<_> =
            field.outputs.iter().map(|output| output.root.times_transposed(output.root)).collect();
        let precision = field.whitener.transposed_times(field.whitener);
        let [mut rows, mut inducing] =
            [&field.rows, &field.inducing].map(|start| Walkers::new(start));
        for _ in 0..self.steps {
            [rows, inducing] =
                [rows, inducing].map(|walkers| walkers.step(&field, &covariances, precision, tau));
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
        let column = |i: usize| {
            let covariance =
                rows.sum(|s| rows.with_field[i][s].times_transposed(inducing.to_field(i, s)));
            let gram = |s: usize| {
                let response = inducing.to_field(i, s).times(field.outputs[s].root);
                response.times_transposed(response)
            };
            let among = (rows.sum(gram) + inducing.through_start(&inducing, i))
                .plus_diagonal(inducing.own_variance(i));
            let at_rows = Side {
                mean: rows.position[i],
                variance: rows.variance(i),
                covariance: covariance + rows.through_start(&inducing, i),
                draws: rows.draws(&field, &own, i),
            };
            let draws = inducing.draws(&field, &inducing_own, i);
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

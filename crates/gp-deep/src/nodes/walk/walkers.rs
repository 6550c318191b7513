//! The moments of a walk, step by step.
//!
//! The field is k(p, U)(α + R η) + bias + √gap · ξ, where η is common to all the walkers and ξ is a
//! walker's own. Each walker carries its mean and its first-order response to η, to ξ and to its start.

use crate::nodes::Field;
use crate::ops::Difference;
use crate::signal::Side;
use crate::tape::Var;

/// A d × d table of arrays. The first index is a coordinate of the walker.
pub type Table<'t> = Vec<Vec<Var<'t>>>;

fn table<'t>(size: usize, entry: impl Fn(usize, usize) -> Var<'t>) -> Table<'t> {
    (0..size).map(|i| (0..size).map(|k| entry(i, k)).collect()).collect()
}

/// The walkers of one side.
pub struct Walkers<'t> {
    start: Vec<Side<'t>>,
    pub position: Vec<Var<'t>>,
    /// The response to each coordinate of the start.
    to_start: Table<'t>,
    /// The response to each output's ξ.
    to_gap: Table<'t>,
    /// Each step's kernel, with its I + τ F.
    history: Vec<(Var<'t>, Table<'t>)>,
    /// Ĥ R Rᵀ: the covariance with each output's coefficients, a row over the inducing points.
    pub with_field: Table<'t>,
    /// The covariance between coordinates that comes of η.
    spread: Table<'t>,
}

impl<'t> Walkers<'t> {
    pub fn new(start: &[Side<'t>]) -> Self {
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
    pub fn sum(&self, term: impl Fn(usize) -> Var<'t>) -> Var<'t> {
        self.position[0].tape.sum((0..self.position.len()).map(term))
    }

    pub fn own_variance(&self, i: usize) -> Var<'t> {
        self.sum(|s| self.to_gap[i][s].square())
    }

    pub fn variance(&self, i: usize) -> Var<'t> {
        self.spread[i][i]
            + self.own_variance(i)
            + self.sum(|e| self.to_start[i][e].square() * self.start[e].variance)
    }

    /// `covariances` holds each output's τ R Rᵀ, and `precision` is K⁻¹.
    pub fn step(
        mut self,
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
            table(size, |i, s| push(state, i, s) + if i == s { fresh(s) } else { tape.zero() })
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
            let fresh = if i == k { tau * loadings[i].0 } else { tape.zero() };
            self.sum(|e| half[i][e] * carry[k][e]) + tau * (met[i][k] + met[k][i]) + fresh
        });
        let position = (0..size).map(|s| self.position[s] + tau * drift(s)).collect();
        let to_start = pushed(&self.to_start, &|_| tape.zero());
        let to_gap = pushed(&self.to_gap, &|_| tau * gap);
        let with_field = pushed(&self.with_field, &|s| loadings[s].1);
        let spread = table(size, |i, k| spread[i.max(k)][i.min(k)]);
        self.history.push((kernel, carry));
        Self { position, to_start, to_gap, with_field, spread, ..self }
    }

    /// The response Ĥ of each coordinate to each output's coefficients: τ times each step's kernel,
    /// carried through the later steps.
    pub fn to_field(&self, tau: Var<'t>) -> Table<'t> {
        let size = self.position.len();
        let mut carried = table(size, |i, s| f64::from(i == s) * tau);
        let mut sum = table(size, |_, _| tau.tape.zero());
        for (kernel, carry) in self.history.iter().rev() {
            sum = table(size, |i, s| sum[i][s] + carried[i][s] * *kernel);
            carried = table(size, |i, s| self.sum(|k| carried[i][k] * carry[k][s]));
        }
        sum
    }

    /// The covariance with the walked inducing points that comes of the start.
    pub fn through_start(&self, inducing: &Self, i: usize) -> Var<'t> {
        self.sum(|e| {
            self.start[e].covariance * self.to_start[i][e] * inducing.to_start[i][e].as_row()
        })
    }

    /// Linearised draws, given Ĥ and each output's ξ. They have the walk's moments, and ride the field's draws.
    pub fn draws(
        &self,
        field: &Field<'t>,
        to_field: &Table<'t>,
        own: &[Var<'t>],
        i: usize,
    ) -> Var<'t> {
        let along =
            |s: usize| to_field[i][s].times(field.outputs[s].smooth - field.outputs[s].alpha);
        let from_start =
            |e: usize| self.to_start[i][e] * (self.start[e].draws - self.start[e].mean);
        self.position[i] + self.sum(|s| along(s) + self.to_gap[i][s] * own[s] + from_start(s))
    }
}

//! The moments of a walk, step by step.
//!
//! The field is k(p, U)(α + η) + bias + √gap · ξ, where η has the covariance Σ = K⁻¹ − B⁻¹ and is common
//! to all the walkers, and ξ is a walker's own. Each walker carries its mean and its first-order
//! response to η, to ξ and to its start.

use crate::nodes::{Field, Latent};
use crate::ops::{Carried, Difference, carry_with_field};
use crate::signal::Side;
use crate::tape::Var;

/// A d × d table of arrays. The first index is a coordinate of the walker.
pub type Table<'t> = Vec<Vec<Var<'t>>>;

fn table<'t>(size: usize, entry: impl Fn(usize, usize) -> Var<'t>) -> Table<'t> {
    (0..size).map(|i| (0..size).map(|k| entry(i, k)).collect()).collect()
}

/// The field's coefficients, scaled to one step of length τ.
pub struct Stride<'t> {
    tau: Var<'t>,
    /// Each output's τ α, τ · bias and τ² Σ.
    alphas: Vec<Var<'t>>,
    biases: Vec<Var<'t>>,
    covariances: Vec<Var<'t>>,
    /// K⁻¹.
    precision: Var<'t>,
}

impl<'t> Stride<'t> {
    pub fn new(field: &Field<'t>, tau: Var<'t>) -> Self {
        let precision = field.whitener.transposed_times(field.whitener);
        let each = |part: &dyn Fn(&Latent<'t>) -> Var<'t>| field.outputs.iter().map(part).collect();
        Self {
            tau,
            alphas: each(&|output| tau * output.alpha),
            biases: each(&|output| tau * output.bias),
            covariances: each(&|output| tau.square() * (precision - output.inverse)),
            precision,
        }
    }
}

/// The walkers of one side.
pub struct Walkers<'t> {
    start: Vec<Side<'t>>,
    pub position: Vec<Var<'t>>,
    /// The response to each coordinate of the start.
    to_start: Table<'t>,
    /// The response to each output's ξ.
    to_gap: Table<'t>,
    /// Each step's kernel, with its C.
    history: Vec<(Var<'t>, Table<'t>)>,
    /// τ² Ĥ Σ: the covariance with each output's τ η, a row over the inducing points.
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

    pub fn step(mut self, field: &Field<'t>, stride: &Stride<'t>) -> Self {
        let size = self.position.len();
        let differences = field.inducing.iter().enumerate().map(|(i, &inducing)| {
            let covariance = self.to_start[i][i] * self.start[i].covariance;
            Side { mean: self.position[i], variance: self.variance(i), covariance, ..inducing }
                .minus(inducing)
        });
        let (kernel, slopes) =
            field.correlation.expected(&differences.collect::<Vec<Difference<'t>>>(), true);
        let jacobian: Table<'t> =
            slopes.iter().map(|slope| slope.times_each(&stride.alphas)).collect();
        let moves = kernel.times_each(&stride.alphas);
        let gap = (1.0 - kernel.quadratic(stride.precision).0).sqrt();
        let loadings: Vec<_> =
            stride.covariances.iter().map(|&covariance| kernel.times(covariance)).collect();

        // C = I + τ F, where F is the field's expected Jacobian.
        let carry = table(size, |i, k| f64::from(i == k) + jacobian[k][i]);
        let Carried { with_field, met, fresh, stein } =
            carry_with_field(kernel, [&slopes, &loadings], [&self.with_field, &carry]);
        let push = |state: &Table<'t>, i: usize, s: usize| self.sum(|k| carry[i][k] * state[k][s]);
        // The spread V becomes C V Cᵀ + C M + Mᵀ Cᵀ + diag(fresh), where M is `met`.
        let half = table(size, |i, k| 0.5 * push(&self.spread, k, i) + met[i][k]);
        let spread = table(size, |i, k| match i == k {
            true => 2.0 * push(&half, i, i) + fresh[i],
            false => push(&half, i, k) + push(&half, k, i),
        });
        // A walker that the field has moved is correlated with the field that it meets: Stein's term.
        let position =
            (0..size).map(|s| self.position[s] + moves[s] + stride.biases[s] + stein[s]).collect();
        let to_start = table(size, |i, e| push(&self.to_start, i, e));
        let to_gap =
            table(size, |i, s| push(&self.to_gap, i, s) + f64::from(i == s) * stride.tau * gap);
        let spread = table(size, |i, k| spread[i.max(k)][i.min(k)]);
        self.history.push((kernel, carry));
        Self { position, to_start, to_gap, with_field, spread, ..self }
    }

    /// The response Ĥ of each coordinate to each output's τ η: each step's kernel, carried through the
    /// later steps.
    pub fn to_field(&self) -> Table<'t> {
        let (size, tape) = (self.position.len(), self.position[0].tape);
        let mut carried = table(size, |i, s| tape.constant(f64::from(i == s)));
        let mut sum = table(size, |_, _| tape.zero());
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
        (field, tau): (&Field<'t>, Var<'t>),
        to_field: &Table<'t>,
        own: &[Var<'t>],
        i: usize,
    ) -> Var<'t> {
        let along = |s: usize| {
            to_field[i][s].times(tau * (field.outputs[s].smooth - field.outputs[s].alpha))
        };
        let from_start =
            |e: usize| self.to_start[i][e] * (self.start[e].draws - self.start[e].mean);
        self.position[i] + self.sum(|s| along(s) + self.to_gap[i][s] * own[s] + from_start(s))
    }
}

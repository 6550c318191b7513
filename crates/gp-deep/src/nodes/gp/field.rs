//! One expert's posterior in a GP node.
//!
//! K = K₀ + εI = L Lᵀ is the kernel among the inducing points, and B = K + diag(δ). The covariance is
//! that of pseudo-observations with the noise δ, and the mean is l α + bias, with α = L⁻ᵀ a.

use super::Correlation;
use super::correlation::means;
use crate::graph::{Graph, Purpose};
use crate::ops::{DRAWS, Stream, join, solve_transposed_root};
use crate::parameters::Entry;
use crate::signal::{Side, Signal};
use crate::tape::{Source, Var};

pub struct Field<'t> {
    pub correlation: Correlation<'t>,
    /// The parent at the rows and at the inducing locations, and its realizations at the rows.
    pub rows: Vec<Side<'t>>,
    pub inducing: Vec<Side<'t>>,
    pub realizations: Vec<Var<'t>>,
    /// K₀, and the kernel l between the rows and the inducing points.
    pub gram: Var<'t>,
    pub cross: Var<'t>,
    /// L⁻¹.
    pub whitener: Var<'t>,
    pub outputs: Vec<Latent<'t>>,
    /// For each output, the streams of its prior draw.
    streams: Vec<Vec<Stream>>,
}

/// One output.
#[derive(Clone, Copy)]
pub struct Latent<'t> {
    pub alpha: Var<'t>,
    pub bias: Var<'t>,
    /// B⁻¹.
    pub inverse: Var<'t>,
    /// δ + ε.
    pub noise: Var<'t>,
    /// l B⁻¹ lᵀ.
    pub first_explained: Var<'t>,
    /// What the node reports as explained, which weights this expert.
    pub explained: Var<'t>,
    /// The covariance between the rows and the inducing locations.
    pub gain: Var<'t>,
    /// R, with R Rᵀ = K⁻¹ − B⁻¹: how the mean's coefficients vary.
    pub root: Var<'t>,
    /// A draw is the prior's draw, plus the bias, plus l times these coefficients.
    pub drawn: Var<'t>,
    /// Their part that the inducing points' values account for, α + R η. The rest makes the gap.
    pub smooth: Var<'t>,
    /// The prior's draws at the inducing locations.
    pub prior: Var<'t>,
}

impl<'t> Field<'t> {
    /// It adds its KL divergence to the root's penalty.
    pub fn new(
        graph: &mut Graph<'t>,
        root: usize,
        correlation: Correlation<'t>,
        parent: &Signal<'t>,
        [gram, cross]: [Var<'t>; 2],
        outputs: usize,
    ) -> Self {
        let (tape, nugget) = (graph.tape, graph.tape.read(Source::Nugget));
        let whitened =
            graph.own_columns("mean", root, outputs, Entry::real(0.0, 10.0).scattered(1e-3));
        let deltas =
            graph.own_columns("pseudo_noise", root, outputs, Entry::positive(1.0, (1e-6, 1e4)));
        let bias = graph.own_scalar("bias", root, Entry::real(0.0, 5.0));
        let kernel = gram.plus_diagonal(nugget);
        let (whitener, alphas) = solve_transposed_root(kernel, &whitened);
        let lower = kernel.times_transposed(whitener);
        let terms = correlation.terms.len();
        let streams =
            |output| (0..terms).map(|term| graph.stream(output, Purpose::Prior(term))).collect();
        let mut field = Self {
            correlation,
            rows: parent.rows(),
            inducing: parent.inducing(),
            realizations: parent.columns.iter().map(|column| column.realization).collect(),
            gram,
            cross,
            whitener,
            outputs: Vec::new(),
            streams: (0..outputs).map(streams).collect(),
        };
        for (output, ((a, delta), alpha)) in
            whitened.into_iter().zip(deltas).zip(alphas).enumerate()
        {
            let noise = delta + nugget;
            let (inverse, log_determinant) = gram.plus_diagonal(noise).inverse();
            // tr(B⁻¹K) = m − Σ δ B⁻¹ᵢᵢ.
            let twice_kl = (a.square() - 1.0 + delta * inverse.diagonal() - delta.ln()).total()
                + log_determinant;
            graph.penalties[root] = graph.penalties[root] + 0.5 * twice_kl;
            let (explained, solved) = cross.quadratic(inverse);
            // R = L⁻ᵀ C⁻ᵀ with C Cᵀ = I + Lᵀ D⁻¹ L, since rounding leaves the difference no root.
            let inner = lower.transposed_times(lower / delta).plus_diagonal(tape.constant(1.0));
            // Matheron's rule: take from a prior draw what its noisy values at the inducing points predict.
            let normals = |purpose| graph.stream(output, purpose).inducing_normals(delta);
            let prior = field.prior_draws(
                output,
                &field.inducing.iter().map(|side| side.draws).collect::<Vec<_>>(),
            );
            let values = prior + nugget.sqrt() * normals(Purpose::Nugget);
            let drawn =
                alpha - inverse.times(values + delta.sqrt() * normals(Purpose::PseudoNoise));
            field.outputs.push(Latent {
                alpha,
                bias,
                inverse,
                noise,
                first_explained: explained,
                explained,
                gain: solved * noise.as_row(),
                root: whitener.both_transposed(inner.inverse_root()),
                drawn,
                smooth: drawn + whitener.transposed_times(whitener.times(values)),
                prior,
            });
        }
        field
    }

    pub fn prior_draws(&self, output: usize, at: &[Var<'t>]) -> Var<'t> {
        self.correlation.prior_draws(&self.streams[output], at)
    }

    /// For each draw, the exact kernel between its own points and the inducing means.
    pub fn kernels_at_draws(&self, at: &[Var<'t>]) -> Vec<Var<'t>> {
        let row = |draw| {
            self.correlation.plain(
                &at.iter().map(|at| at.column(draw)).collect::<Vec<_>>(),
                &means(&self.inducing),
            )
        };
        (0..DRAWS).map(row).collect()
    }

    /// Each draw's kernel times its own coefficients.
    pub fn apply(&self, kernels: &[Var<'t>], coefficients: Var<'t>) -> Var<'t> {
        let each = kernels
            .iter()
            .enumerate()
            .map(|(draw, kernel)| kernel.times(coefficients.column(draw)));
        join(coefficients.tape, &each.collect::<Vec<_>>())
    }

    /// An output's draws at points that differ by draw, given each draw's kernel there.
    pub fn draws_with(&self, output: usize, at: &[Var<'t>], kernels: &[Var<'t>]) -> Var<'t> {
        let Latent { drawn, bias, .. } = self.outputs[output];
        self.apply(kernels, drawn) + bias + self.prior_draws(output, at)
    }
}

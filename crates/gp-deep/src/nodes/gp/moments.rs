//! A GP node's mean, variance and draws at the rows, for each way of reading its parent.

use super::correlation::{Term, means};
use super::{Field, Latent, Moment};
use crate::cubature;
use crate::family::Family;
use crate::ops::{DRAWS, Difference, second_moment_trace};
use crate::tape::Var;

/// The Gauss–Hermite points for each of one or two uncertain columns of a field.
const HERMITE_POINTS: usize = 7;

/// The mean leaves out the bias.
pub struct Moments<'t> {
    pub mean: Var<'t>,
    pub variance: Var<'t>,
    pub explained: Var<'t>,
    pub jitter: Var<'t>,
}

/// How a parent is read, with what all the outputs share.
pub enum Reading<'t> {
    /// By the kernel l alone.
    First,
    /// Uncertain rows, by L = E[kᵀk] in closed form.
    Closed,
    /// Uncertain rows, by the exact kernel at equally weighted nodes.
    Nodes(Vec<Var<'t>>),
    /// An uncertain field, by the kernel given the parent at each node, with the node's weight.
    Conditioned(Vec<(Var<'t>, f64)>),
}

impl<'t> Reading<'t> {
    pub fn new(field: &Field<'t>, moment: Option<Moment>) -> Self {
        let uncertain = field.rows.iter().filter(|side| !side.variance.is_absent()).count();
        let is_field = field.rows.iter().any(|side| !side.covariance.is_absent());
        let tape = field.gram.tape;
        match moment.unwrap_or(if is_field { Moment::First } else { Moment::Second }) {
            Moment::Second if is_field => {
                let rule = match uncertain {
                    ..=2 => cubature::product_rule(&vec![HERMITE_POINTS; uncertain]),
                    _ => cubature::even_rule(uncertain),
                };
                let at = |(node, weight): (Vec<f64>, f64)| {
                    let mut node = node
                        .into_iter()
                        .map(|t| tape.once_for("node", t.to_bits() as usize, || tape.constant(t)));
                    let scores = field
                        .rows
                        .iter()
                        .map(|side| if side.variance.is_absent() { None } else { node.next() });
                    (conditioned(field, scores.map(|score| score.unwrap_or(tape.zero()))), weight)
                };
                Self::Conditioned(rule.into_iter().map(at).collect())
            }
            Moment::Second if uncertain > 0 && field.correlation.family == Family::Rbf => {
                Self::Closed
            }
            Moment::Second if uncertain > 0 => {
                let at = |(node, _): (Vec<f64>, f64)| {
                    let moved = field
                        .rows
                        .iter()
                        .zip(node)
                        .map(|(side, t)| side.mean + t * side.variance.sqrt());
                    field.correlation.plain(&moved.collect::<Vec<_>>(), &means(&field.inducing))
                };
                Self::Nodes(cubature::even_rule(field.rows.len()).into_iter().map(at).collect())
            }
            _ => Self::First,
        }
    }

    pub fn moments(&self, field: &Field<'t>, output: usize) -> Moments<'t> {
        let Latent { alpha, inverse, first_explained, root, .. } = field.outputs[output];
        let (tape, cross) = (alpha.tape, field.cross);
        let mean = cross.dot(alpha.as_row());
        let norm = |kernel: Var<'t>| kernel.times(root).square().row_sums();
        let with_spread = |mean, explained: Var<'t>, spread, jitter| Moments {
            mean,
            variance: (1.0 - explained).positive() + spread,
            explained,
            jitter,
        };
        match self {
            Self::First => with_spread(mean, first_explained, tape.zero(), tape.zero()),
            Self::Closed => {
                let outer = alpha * alpha.as_row();
                let variance =
                    (1.0 + closed_trace(field, outer - inverse) - mean.square()).positive();
                let jitter = closed_trace(field, outer + root.times_transposed(root))
                    - norm(cross)
                    - mean.square();
                Moments {
                    mean,
                    variance,
                    explained: closed_trace(field, inverse),
                    jitter: jitter.positive(),
                }
            }
            // The nodes supply only the covariance of k; its mean is still l.
            Self::Nodes(kernels) => {
                let average = |of: &dyn Fn(Var<'t>) -> Var<'t>| {
                    (kernels.len() as f64).recip()
                        * tape.sum(kernels.iter().map(|&kernel| of(kernel)))
                };
                let (centre, explain) =
                    (average(&|kernel| kernel), |kernel: Var<'t>| kernel.quadratic(inverse).0);
                let middle = centre.dot(alpha.as_row());
                let spread = average(&|kernel| (kernel.dot(alpha.as_row()) - middle).square());
                let explained = first_explained + average(&explain) - explain(centre);
                with_spread(
                    mean,
                    explained,
                    spread,
                    (average(&norm) - norm(centre)).positive() + spread,
                )
            }
            Self::Conditioned(kernels) => {
                let at_nodes: Vec<_> = kernels
                    .iter()
                    .map(|&(kernel, weight)| (kernel.dot(alpha.as_row()), weight))
                    .collect();
                let mean = tape.sum(at_nodes.iter().map(|&(value, weight)| weight * value));
                let spread = tape
                    .sum(at_nodes.iter().map(|&(value, weight)| weight * (value - mean).square()));
                let left = kernels.iter().map(|&(kernel, weight)| {
                    weight * (1.0 - kernel.quadratic(inverse).0).positive()
                });
                with_spread(mean, 1.0 - tape.sum(left), spread, tape.zero())
            }
        }
    }

    /// The draws at the rows, the same without the jitter, and the draws at the inducing locations.
    pub fn draws(&self, field: &Field<'t>, output: usize) -> [Var<'t>; 3] {
        let Latent { drawn, smooth, bias, prior, .. } = field.outputs[output];
        let at: Vec<Var<'t>> = field.rows.iter().map(|side| side.draws).collect();
        let [draws, realization] = match self {
            Self::First => [field.cross.times(drawn) + bias + field.prior_draws(output, &at); 2],
            Self::Closed | Self::Nodes(_) => {
                let kernels = field.kernels_at_draws(&at);
                let draws = field.draws_with(output, &at, &kernels);
                [draws, draws - field.apply(&kernels, smooth) + field.cross.times(smooth)]
            }
            Self::Conditioned(_) => {
                let scores: Vec<_> = field
                    .rows
                    .iter()
                    .map(|side| (side.draws - side.mean) / side.variance.sqrt())
                    .collect();
                let kernel =
                    |draw| conditioned(field, scores.iter().map(|score| score.column(draw)));
                [field.draws_with(output, &at, &(0..DRAWS).map(kernel).collect::<Vec<_>>()); 2]
            }
        };
        [draws, realization, field.gram.times(drawn) + bias + prior]
    }
}

/// The expected kernel given that the parent at the row lies at these standard scores. That pulls
/// each inducing input along by its covariance with the row, and leaves it less uncertain.
fn conditioned<'t>(field: &Field<'t>, scores: impl Iterator<Item = Var<'t>>) -> Var<'t> {
    let tape = field.gram.tape;
    let each =
        field.rows.iter().zip(&field.inducing).zip(scores).map(|((row, inducing), score)| {
            let (sd, key) = (row.variance.sqrt(), [row.mean, inducing.mean]);
            let pull = row.covariance / sd;
            let travel = tape.once("travel", key, || sd - pull);
            Difference {
                from: tape.once("moved", [row.mean, score], || row.mean + travel * score),
                to: inducing.mean.as_row(),
                variance: tape.once("left", key, || inducing.variance.as_row() - pull.square()),
            }
        });
    field.correlation.expected(&each.collect::<Vec<_>>(), false).0
}

/// tr(W L) for Gaussian terms. Terms on different columns are independent, so their part of L is lᵀl.
fn closed_trace<'t>(field: &Field<'t>, weights: Var<'t>) -> Var<'t> {
    let (tape, terms) = (weights.tape, &field.correlation.terms);
    if field.correlation.is_additive {
        let differences: Vec<_> = field
            .rows
            .iter()
            .zip(&field.inducing)
            .map(|(row, &inducing)| row.minus(inducing))
            .collect();
        let own = terms.iter().map(|term| {
            let first = field.correlation.expected_term(term, &differences, false)[0];
            term.weight.square()
                * (pair_trace(field, weights, term, term) - first.quadratic(weights).0)
        });
        return field.cross.quadratic(weights).0 + tape.sum(own);
    }
    let pairs = (0..terms.len())
        .flat_map(|t| (0..=t).map(move |u| (&terms[t], &terms[u], if t == u { 1.0 } else { 2.0 })));
    tape.sum(
        pairs.map(|(a, b, count)| count * (a.weight * b.weight * pair_trace(field, weights, a, b))),
    )
}

/// With p = 1/ℓ² for one term and q for the other, each column has t = 1 + (p + q) σ², and the factor
/// exp(−(p eᵢ² + q eⱼ²)/2t − p q σ² (zᵢ − zⱼ)²/2t) / √t, where e = x − z.
fn pair_trace<'t>(field: &Field<'t>, weights: Var<'t>, a: &Term<'t>, b: &Term<'t>) -> Var<'t> {
    let tape = weights.tape;
    let (mut halves, mut rates, mut scale) = ([tape.zero(); 2], Vec::new(), tape.constant(1.0));
    for (&(column, first), &(_, second)) in a.scales.iter().zip(&b.scales) {
        let (row, z) = (field.rows[column], field.inducing[column].mean);
        let [p, q] = [first, second].map(|scale| scale.reciprocal().square());
        let shrink = (1.0 + (p + q) * row.variance).reciprocal();
        let squares = tape.once("gap", [row.mean, z], || row.mean - z.as_row()).square();
        halves =
            [halves[0] + -0.5 * (p * shrink) * squares, halves[1] + -0.5 * (q * shrink) * squares];
        rates.push([
            0.5 * (p * q * row.variance * shrink),
            tape.once("gap", [z, z], || z - z.as_row()).square(),
        ]);
        scale = scale * shrink.sqrt();
    }
    let left = halves[0].exp();
    scale
        * second_moment_trace(
            weights,
            [left, if std::ptr::eq(a, b) { left } else { halves[1].exp() }],
            &rates,
        )
}

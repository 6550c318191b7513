//! tr(W L) for the closed second moment, Lᵢⱼ = λᵢ μⱼ exp(−Σₛ cₛ Gₛᵢⱼ), where c differs by row and Gₛ
//! holds the squared gaps between the inducing points. L is computed again for the reverse pass, and
//! never stored.

use gp_simd::{Lanes, exp, vectorized};

use crate::Result;
use crate::tape::{Array, Inputs, Op, Pass, Var};

/// The inputs are λ, μ, W, and then c and G for each column. Where λ is μ, the lower triangle serves.
struct Trace {
    symmetric: bool,
}

const FIRST_RATE: usize = 3;

impl Trace {
    /// The last j for this i, plus one.
    #[inline(always)]
    fn end(&self, i: usize, points: usize) -> usize {
        if self.symmetric { i + 1 } else { points }
    }

    /// How many entries (i, j) stands for.
    #[inline(always)]
    fn count(&self, i: usize, j: usize) -> f64 {
        if self.symmetric && i != j { 2.0 } else { 1.0 }
    }
}

/// Writes exp(−Σₛ cₛ Gₛᵢⱼ) for each chunk of rows.
#[inline(always)]
fn overlaps(inputs: Inputs<'_>, (i, j): (usize, usize), out: &mut [Lanes]) {
    out.fill(Lanes::ZERO);
    for input in (FIRST_RATE..inputs.len()).step_by(2) {
        let gap = -inputs[input + 1].get(j, i);
        for (exponent, rate) in out.iter_mut().zip(&inputs[input].lanes) {
            *exponent = rate.mul_add(gap, *exponent);
        }
    }
    for overlap in out {
        *overlap = overlap.map(exp);
    }
}

impl Op for Trace {
    fn forward(&self, inputs: Inputs<'_>, outputs: &mut [Array]) -> Result<()> {
        let (left, right, out) = (&inputs[0], &inputs[1], &mut outputs[0]);
        let ((rows, points), chunks) = (left.shape(), left.chunks());
        out.reshape((rows, 1));
        out.clear();
        let mut overlap = vec![Lanes::ZERO; chunks];
        vectorized!(for (i, left) in left.lanes.chunks_exact(chunks).enumerate() {
            for (j, right) in right.lanes.chunks_exact(chunks).take(self.end(i, points)).enumerate()
            {
                overlaps(inputs, (i, j), &mut overlap);
                let weight = self.count(i, j) * inputs[2].get(j, i);
                for (((sum, overlap), left), right) in
                    out.lanes.iter_mut().zip(&overlap).zip(left).zip(right)
                {
                    *sum = (*overlap * *left).mul_add(*right * weight, *sum);
                }
            }
        });
        Ok(())
    }

    fn reverse(&self, Pass { inputs, seeds, .. }: Pass<'_>, adjoints: &mut [Array]) -> Result<()> {
        let (Some(seed), [of_left, of_right, of_weights, others @ ..]) = (&seeds[0], adjoints)
        else {
            return Ok(());
        };
        let (points, chunks) = (inputs[0].shape().1, seed.chunks());
        let mut terms = vec![Lanes::ZERO; chunks];
        let lefts =
            inputs[0].lanes.chunks_exact(chunks).zip(of_left.lanes.chunks_exact_mut(chunks));
        vectorized!(for (i, (left, of_left)) in lefts.enumerate() {
            let rights =
                inputs[1].lanes.chunks_exact(chunks).zip(of_right.lanes.chunks_exact_mut(chunks));
            for (j, (right, of_right)) in rights.take(self.end(i, points)).enumerate() {
                overlaps(inputs, (i, j), &mut terms);
                let (weight, mut sum) = (self.count(i, j) * inputs[2].get(j, i), Lanes::ZERO);
                for chunk in 0..chunks {
                    let seeded = terms[chunk] * seed.lanes[chunk];
                    let (with_right, with_left) = (seeded * right[chunk], seeded * left[chunk]);
                    of_left[chunk] = with_right.mul_add(weight, of_left[chunk]);
                    of_right[chunk] = with_left.mul_add(weight, of_right[chunk]);
                    terms[chunk] = with_left * right[chunk];
                    sum += terms[chunk];
                }
                *of_weights.get_mut(j, i) += self.count(i, j) * sum.sum();
                for (pair, input) in
                    others.as_chunks_mut::<2>().0.iter_mut().zip((FIRST_RATE..).step_by(2))
                {
                    let (gap, mut sum) = (-weight * inputs[input + 1].get(j, i), Lanes::ZERO);
                    for ((of_rate, rate), term) in
                        pair[0].lanes.iter_mut().zip(&inputs[input].lanes).zip(&terms)
                    {
                        *of_rate = term.mul_add(gap, *of_rate);
                        sum = term.mul_add(*rate, sum);
                    }
                    *pair[1].get_mut(j, i) -= weight * sum.sum();
                }
            }
        });
        Ok(())
    }
}

/// tr(W L) for each row, given λ, μ, and each column's c and G. Where the rows share c, they share
/// Γ = exp(−Σ c G), and this is one matrix product.
pub fn second_moment_trace<'t>(
    weights: Var<'t>,
    [left, right]: [Var<'t>; 2],
    columns: &[[Var<'t>; 2]],
) -> Var<'t> {
    let (tape, symmetric) = (weights.tape, left.slot == right.slot);
    if columns.iter().any(|[rate, _]| rate.slot.per_row) {
        let inputs = [&[left, right, weights], columns.as_flattened()].concat();
        return tape.apply(Trace { symmetric }, &inputs, &[false])[0];
    }
    let damped = weights * (-1.0 * tape.sum(columns.iter().map(|&[rate, gaps]| rate * gaps))).exp();
    if symmetric { left.quadratic(damped).0 } else { left.times(damped).dot(right) }
}

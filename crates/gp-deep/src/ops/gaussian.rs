//! The expected kernel of one Gaussian, where each row has one variance for all the inducing points.
//!
//! Then h and the height a = √Π(h/ρ) belong to the row, and no pair needs a root or a division:
//! T = a · exp(−½ Σ hΔ²), and the slope in a column's Δ is −T h Δ.

use gp_simd::{LANES, Lanes, exp, vectorized};

use super::Difference;
use crate::Result;
use crate::tape::{Array, Inputs, Op, Pass, Reader, Var, joint_shape};

/// The inputs are a, and then `from`, `to` and h for each column. The outputs are T and any slopes.
struct Gaussian;

const PER_COLUMN: usize = 3;

fn columns(inputs: Inputs<'_>) -> Vec<[Reader<'_>; PER_COLUMN]> {
    let column = |first: usize| [0, 1, 2].map(|part| inputs.get(first + part).reader());
    (1..inputs.len()).step_by(PER_COLUMN).map(column).collect()
}

impl Op for Gaussian {
    fn forward(&self, inputs: Inputs<'_>, outputs: &mut [Array]) -> Result<()> {
        let shape = joint_shape(inputs.iter());
        outputs.iter_mut().for_each(|out| out.reshape(shape));
        let [values, slopes @ ..] = outputs else { return Ok(()) };
        let (height, columns, chunks) = (inputs[0].reader(), columns(inputs), values.chunks());
        vectorized!(for (point, values) in values.lanes.chunks_exact_mut(chunks).enumerate() {
            for (chunk, value) in values.iter_mut().enumerate() {
                *value = Lanes::ZERO;
                for [from, to, damping] in &columns {
                    let gap = from.at(chunk, 0) - to.at(0, point);
                    *value = (gap * damping.at(chunk, 0)).mul_add(gap, *value);
                }
                *value = height.at(chunk, 0)
                    * value.map(
                        #[inline(always)]
                        |exponent| exp(-0.5 * exponent),
                    );
                for (slopes, [from, to, damping]) in slopes.iter_mut().zip(&columns) {
                    let back = to.at(0, point) - from.at(chunk, 0);
                    slopes.lanes[chunk + point * chunks] = back * damping.at(chunk, 0) * *value;
                }
            }
        });
        Ok(())
    }

    /// With the adjoints T̄ and S̄ of the value and the slopes S, let ω = T̄ T + Σ S̄ S. Then ā = ω/a,
    /// Δ̄ = −h (ωΔ + S̄T), and h̄ = −Δ (½ωΔ + S̄T).
    fn reverse(
        &self,
        Pass { inputs, outputs, seeds }: Pass<'_>,
        adjoints: &mut [Array],
    ) -> Result<()> {
        let [of_height, of_columns @ ..] = adjoints else { return Ok(()) };
        let (values, columns) = (&outputs[0], columns(inputs));
        let chunks = values.chunks();
        let seed = |output: usize| seeds.get(output)?.as_ref().map(Array::reader);
        let seeds: Vec<_> =
            (0..=columns.len()).map(|output| seed(output).unwrap_or(Reader::ZERO)).collect();
        let mut weights = vec![Lanes::ZERO; chunks];
        vectorized!(for point in 0..values.shape().1 {
            for (chunk, sum) in weights.iter_mut().enumerate() {
                let (place, mut weight) = (chunk + point * chunks, Lanes::ZERO);
                for (output, seed) in outputs.iter().zip(&seeds) {
                    weight = output.lanes[place].mul_add(seed.at(chunk, point), weight);
                }
                *sum += weight;
                let each =
                    columns.iter().zip(&seeds[1..]).zip(of_columns.as_chunks_mut::<PER_COLUMN>().0);
                for (([from, to, damping], seed), [of_from, of_to, of_damping]) in each {
                    let [from, to, h] =
                        [from.get(chunk, 0), to.get(0, point), damping.get(chunk, 0)];
                    let (seed, value) = (seed.get(chunk, point), &values.lanes[place]);
                    let of_from = of_from.lanes_mut(chunk, 0);
                    let of_to = of_to.lanes_mut(0, point);
                    let of_damping = of_damping.lanes_mut(chunk, 0);
                    pull_column([from, to, h, seed, value, &weight], of_from, of_to, of_damping);
                }
            }
        });
        for (chunk, sum) in weights.into_iter().enumerate() {
            let height = inputs[0].reader().at(chunk, 0);
            of_height.add_at(chunk, 0, sum * height.map(|a| if a > 0.0 { a.recip() } else { 0.0 }));
        }
        Ok(())
    }
}

/// One column's part of the reverse pass, a lane at a time so that it stays in the registers.
#[inline(always)]
fn pull_column(
    [from, to, h, seed, value, weight]: [&Lanes; 6],
    of_from: &mut Lanes,
    of_to: &mut Lanes,
    of_damping: &mut Lanes,
) {
    for i in 0..LANES {
        let gap = from.0[i] - to.0[i];
        let (spread, direct) = (weight.0[i] * gap, seed.0[i] * value.0[i]);
        let pull = h.0[i] * (spread + direct);
        of_from.0[i] -= pull;
        of_to.0[i] += pull;
        of_damping.0[i] -= gap * spread.mul_add(0.5, direct);
    }
}

/// The value and, if `slopes`, then its slope in each column's Δ. Each column has its length scale.
pub(super) fn expected_gaussian<'t>(
    columns: &[(Difference<'t>, Var<'t>)],
    slopes: bool,
) -> Vec<Var<'t>> {
    let tape = columns[0].1.tape;
    let (mut determinant, mut inputs) = (tape.constant(1.0), vec![tape.zero()]);
    for &(Difference { from, to, variance }, scale) in columns {
        let precision = scale.reciprocal().square();
        let shrink = match variance.is_absent() {
            true => tape.constant(1.0),
            false => (1.0 + precision * variance.positive()).reciprocal(),
        };
        determinant = determinant * shrink;
        inputs.extend([from, to, precision * shrink]);
    }
    inputs[0] = determinant.sqrt();
    tape.apply(Gaussian, &inputs, &vec![true; 1 + if slopes { columns.len() } else { 0 }])
}

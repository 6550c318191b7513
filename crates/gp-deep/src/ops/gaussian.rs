//! The expected kernel of one Gaussian, where each row has one variance for all the inducing points.
//!
//! Then h = 1/(ℓ² + V) and the height a = Π ℓ√h belong to the row, and no pair needs a root or a
//! division: T = a · exp(−½ Σ hΔ²), and the slope in a column's Δ is −T h Δ.

use gp_simd::{LANES, Lanes, exp, vectorized};

use super::expected::PER_COLUMN;
use crate::Result;
use crate::tape::{Array, Inputs, Op, Pass, joint_shape};

/// The inputs are `from`, `to`, V and ℓ for each column. The outputs are T and any slopes.
pub(super) struct Gaussian;

/// One column at one chunk of rows.
struct Rows {
    from: Lanes,
    /// h.
    damping: Lanes,
    /// In reverse, the sums over the points of ωΔ + S̄T and of −h̄.
    pull: Lanes,
    bend: Lanes,
}

/// The chunks of each column in turn.
#[inline(always)]
fn read_rows(inputs: Inputs<'_>, chunks: usize) -> Vec<Rows> {
    let mut rows = Vec::with_capacity(inputs.len() / PER_COLUMN * chunks);
    for first in (0..inputs.len()).step_by(PER_COLUMN) {
        let (from, variance) = (inputs[first].reader(), inputs[first + 2].reader());
        let scale = inputs[first + 3].get(0, 0);
        for chunk in 0..chunks {
            let damping = variance.at(chunk, 0).map(
                #[inline(always)]
                |v| scale.mul_add(scale, if v <= 0.0 { 0.0 } else { v }).recip(),
            );
            let (from, zero) = (from.at(chunk, 0), Lanes::ZERO);
            rows.push(Rows { from, damping, pull: zero, bend: zero });
        }
    }
    rows
}

impl Op for Gaussian {
    fn forward(&self, inputs: Inputs<'_>, outputs: &mut [Array]) -> Result<()> {
        let shape = joint_shape(inputs.iter());
        outputs.iter_mut().for_each(|out| out.reshape(shape));
        let [values, slopes @ ..] = outputs else { return Ok(()) };
        let chunks = values.chunks();
        let nth = |part: usize| inputs.iter().skip(part).step_by(PER_COLUMN);
        vectorized!({
            let (rows, mut heights) = (read_rows(inputs, chunks), vec![Lanes::from(1.0); chunks]);
            let columns: Vec<_> =
                rows.chunks_exact(chunks).zip(nth(1).map(Array::reader)).collect();
            for (chunk, height) in heights.iter_mut().enumerate() {
                for ((rows, _), scale) in columns.iter().zip(nth(3)) {
                    *height *= rows[chunk].damping * scale.get(0, 0).powi(2);
                }
                *height = height.map(f64::sqrt);
            }
            for (point, values) in values.lanes.chunks_exact_mut(chunks).enumerate() {
                for (chunk, (value, height)) in values.iter_mut().zip(&heights).enumerate() {
                    *value = Lanes::ZERO;
                    for (rows, to) in &columns {
                        let gap = rows[chunk].from - to.get(0, point).0[0];
                        *value = (gap * rows[chunk].damping).mul_add(gap, *value);
                    }
                    *value = *height
                        * value.map(
                            #[inline(always)]
                            |exponent| exp(-0.5 * exponent),
                        );
                    for (slopes, (rows, to)) in slopes.iter_mut().zip(&columns) {
                        let back = Lanes::from(to.get(0, point).0[0]) - rows[chunk].from;
                        slopes.lanes[chunk + point * chunks] = back * rows[chunk].damping * *value;
                    }
                }
            }
        });
        Ok(())
    }

    /// With the adjoints T̄ and S̄ of the value and the slopes S, let ω = T̄ T + Σ S̄ S. Then
    /// Δ̄ = −h (ωΔ + S̄T), h̄ = −Δ (½ωΔ + S̄T), V̄ = −h (h h̄ + ½ω), and ℓ̄ = 2ℓ V̄ + ω/ℓ.
    fn reverse(
        &self,
        Pass { inputs, outputs, seeds }: Pass<'_>,
        adjoints: &mut [Array],
    ) -> Result<()> {
        let (chunks, adjoints) = (outputs[0].chunks(), adjoints.as_chunks_mut::<PER_COLUMN>().0);
        let mut scratch = vec![Lanes::ZERO; 3 * chunks];
        let (zeros, sums) = scratch.split_at_mut(chunks);
        let (weights, totals) = sums.split_at_mut(chunks);
        vectorized!({
            let mut rows = read_rows(inputs, chunks);
            for (point, values) in outputs[0].lanes.chunks_exact(chunks).enumerate() {
                let seed = |output: usize| match seeds.get(output) {
                    Some(Some(seed)) => &seed.lanes[point * chunks..][..chunks],
                    _ => &*zeros,
                };
                for (chunk, (weight, total)) in weights.iter_mut().zip(&mut *totals).enumerate() {
                    let mut sum = Lanes::ZERO;
                    for (place, output) in outputs.iter().enumerate() {
                        sum = output.lanes[chunk + point * chunks].mul_add(seed(place)[chunk], sum);
                    }
                    (*weight, *total) = (sum, *total + sum);
                }
                for (column, rows) in rows.chunks_exact_mut(chunks).enumerate() {
                    let to = inputs[column * PER_COLUMN + 1].get(0, point);
                    let of_to = adjoints[column][1].lanes_mut(0, point);
                    let pairs = seed(1 + column).iter().zip(values).zip(&*weights);
                    for (rows, ((seed, value), weight)) in rows.iter_mut().zip(pairs) {
                        pull_column(rows, to, seed, value, weight, of_to);
                    }
                }
            }
            for (column, rows) in rows.chunks_exact(chunks).enumerate() {
                let [of_from, _, of_variance, of_scale] = &mut adjoints[column];
                let [variance, scale] = [2, 3].map(|part| inputs.get(column * PER_COLUMN + part));
                let (variance, scale) = (variance.reader(), scale.get(0, 0));
                for (chunk, (rows, &total)) in rows.iter().zip(&*totals).enumerate() {
                    let (h, variance) = (rows.damping, variance.at(chunk, 0));
                    let of_sum = h * (h * rows.bend - total * 0.5);
                    let unclamped = Lanes::from_fn(
                        #[inline(always)]
                        |i| if variance.0[i] <= 0.0 { 0.0 } else { of_sum.0[i] },
                    );
                    of_from.add_at(chunk, 0, h * rows.pull * -1.0);
                    of_variance.add_at(chunk, 0, unclamped);
                    of_scale.add_at(0, 0, of_sum * (2.0 * scale) + total * scale.recip());
                }
            }
        });
        Ok(())
    }
}

/// One column's part of the reverse pass, a lane at a time so that it stays in the registers.
#[inline(always)]
fn pull_column(
    rows: &mut Rows,
    to: f64,
    seed: &Lanes,
    value: &Lanes,
    weight: &Lanes,
    of_to: &mut Lanes,
) {
    for i in 0..LANES {
        let gap = rows.from.0[i] - to;
        let (spread, direct) = (weight.0[i] * gap, seed.0[i] * value.0[i]);
        of_to.0[i] = rows.damping.0[i].mul_add(spread + direct, of_to.0[i]);
        rows.pull.0[i] += spread + direct;
        rows.bend.0[i] = gap.mul_add(spread.mul_add(0.5, direct), rows.bend.0[i]);
    }
}

//! The expected kernel: the average of k over a normal difference with mean Δ and variance V.
//!
//! For a component π exp(−w r²), each column has ρ = 2w/ℓ² and h = ρ / (1 + ρV). The component's share
//! of the value is T = π √Π(h/ρ) · exp(−½ Σ hΔ²), and its share of the slope in Δ is −T h Δ.

use gp_simd::{Lanes, exp, vectorized};

use super::gaussian::Gaussian;
use crate::Result;
use crate::family::{Component, Family};
use crate::tape::{Array, Inputs, Op, Pass, Reader, Var, joint_shape};

/// One column of the difference between two inputs. Its mean is `from` − `to`.
#[derive(Clone, Copy)]
pub struct Difference<'t> {
    pub from: Var<'t>,
    pub to: Var<'t>,
    pub variance: Var<'t>,
}

/// The inputs are the shape, and then `from`, `to`, V and ℓ for each column. The outputs are the value
/// and, if there are more, the slope in each Δ.
struct Expected {
    family: Family,
    /// The columns that have an h of their own come first. For the rest it is ρ.
    damped: usize,
}

pub(super) const PER_COLUMN: usize = 4;

/// One column at one chunk of pairs.
#[derive(Clone, Copy)]
struct Column {
    /// 2/ℓ².
    precision: f64,
    mean: Lanes,
    variance: Lanes,
    /// h of the component in hand.
    damping: Lanes,
    /// In reverse, the slope's adjoint times Δ.
    pull: Lanes,
    /// Σ T h and Σ T h² over the components, and the same with ω for T.
    sums: [Lanes; 4],
}

/// A chunk of pairs.
struct Pairs {
    columns: Vec<Column>,
    damped: usize,
    /// Σ 2Δ²/ℓ² over the other columns.
    certain: Lanes,
}

impl Pairs {
    fn new(op: &Expected, inputs: Inputs<'_>) -> Self {
        let zero = Lanes::ZERO;
        let column = |scale: &Array| {
            let precision = 2.0 / scale.get(0, 0).powi(2);
            Column {
                precision,
                mean: zero,
                variance: zero,
                damping: zero,
                pull: zero,
                sums: [zero; 4],
            }
        };
        Self {
            columns: inputs.iter().skip(PER_COLUMN).step_by(PER_COLUMN).map(column).collect(),
            damped: op.damped,
            certain: zero,
        }
    }

    #[inline(always)]
    fn load(&mut self, arrays: &[[Reader<'_>; 3]], chunk: usize, point: usize) {
        self.certain = Lanes::ZERO;
        for (place, (column, [from, to, variance])) in
            self.columns.iter_mut().zip(arrays).enumerate()
        {
            column.mean = from.at(chunk, point) - to.at(chunk, point);
            if place < self.damped {
                column.variance = variance.at(chunk, point).map(
                    #[inline(always)]
                    |v| if v < 0.0 { 0.0 } else { v },
                );
            } else {
                self.certain = (column.mean * column.precision).mul_add(column.mean, self.certain);
            }
        }
    }

    /// Writes each damped column's h, and returns T unless that is `known`.
    #[inline(always)]
    fn share(&mut self, component: &Component, known: Option<&Lanes>) -> Lanes {
        let (mut exponent, mut determinant) = (self.certain * component.rate, Lanes::from(1.0));
        for column in &mut self.columns[..self.damped] {
            let rate = component.rate * column.precision;
            let shrink = column.variance.map(
                #[inline(always)]
                |v| v.mul_add(rate, 1.0).recip(),
            );
            column.damping = shrink * rate;
            if known.is_none() {
                determinant *= shrink;
                exponent = (column.mean * column.damping).mul_add(column.mean, exponent);
                // Left in registers across this loop, they are split into scalars and shuffled.
                std::hint::black_box((&mut determinant, &mut exponent));
            }
        }
        match known {
            Some(share) => *share,
            None => Lanes::from_fn(
                #[inline(always)]
                |i| component.weight * determinant.0[i].sqrt() * exp(-0.5 * exponent.0[i]),
            ),
        }
    }
}

impl Column {
    /// Adds weight · h and weight · h² to two of the sums, or starts them.
    #[inline(always)]
    fn add(&mut self, first: usize, weight: Lanes, starts: bool) {
        let once = weight * self.damping;
        if starts {
            (self.sums[first], self.sums[first + 1]) = (once, once * self.damping);
        } else {
            self.sums[first] += once;
            self.sums[first + 1] = once.mul_add(self.damping, self.sums[first + 1]);
        }
    }
}

fn readers(inputs: Inputs<'_>) -> Vec<[Reader<'_>; 3]> {
    let source = |input: usize| inputs.get(input).reader();
    (1..inputs.len())
        .step_by(PER_COLUMN)
        .map(|first| [first, first + 1, first + 2].map(source))
        .collect()
}

impl Op for Expected {
    fn forward(&self, inputs: Inputs<'_>, outputs: &mut [Array]) -> Result<()> {
        let (mixture, mut pairs) =
            (self.family.mixture(inputs[0].get(0, 0)), Pairs::new(self, inputs));
        let (shape, arrays) = (joint_shape(inputs.iter()), readers(inputs));
        outputs.iter_mut().for_each(|out| out.reshape(shape));
        let [values, slopes @ ..] = outputs else { return Ok(()) };
        let chunks = values.chunks();
        vectorized!(for point in 0..shape.1 {
            for chunk in 0..chunks {
                pairs.load(&arrays, chunk, point);
                let (mut value, place) = (Lanes::from(mixture.floor), chunk + point * chunks);
                for (number, component) in mixture.components.iter().enumerate() {
                    let share = pairs.share(component, None);
                    value += share;
                    for (slopes, column) in slopes.iter_mut().zip(&pairs.columns) {
                        let earlier = if number == 0 { Lanes::ZERO } else { slopes.lanes[place] };
                        slopes.lanes[place] = earlier - share * column.damping * column.mean;
                    }
                }
                values.lanes[place] = value;
            }
        });
        Ok(())
    }

    /// With the adjoints Ē and S̄ of the value and the slopes, and ω = T (Ē − Σ S̄ h Δ), summed over the
    /// components: Δ̄ = −Δ Σωh − S̄ ΣTh, and 2V̄ = Δ² Σωh² − Σωh + 2 S̄ Δ ΣTh². Scaling ℓ, Δ and √V together
    /// changes only the slope's unit, so ℓ ℓ̄ = −(Δ Δ̄ + 2 V V̄ + S S̄); and w acts as 1/ℓ² does.
    fn reverse(
        &self,
        Pass { inputs, outputs, seeds }: Pass<'_>,
        adjoints: &mut [Array],
    ) -> Result<()> {
        let (mixture, mut pairs) =
            (self.family.mixture(inputs[0].get(0, 0)), Pairs::new(self, inputs));
        let (values, arrays, with_slopes) = (&outputs[0], readers(inputs), outputs.len() - 1);
        let (mut stretches, mut of_shape) = (vec![Lanes::ZERO; arrays.len()], Lanes::ZERO);
        let seeds: Vec<_> =
            seeds.iter().map(|seed| seed.as_ref().map_or(Reader::ZERO, Array::reader)).collect();
        let (chunks, is_single, has_shape) =
            (values.chunks(), mixture.components.len() == 1, self.family.has_shape());
        vectorized!(for point in 0..values.shape().1 {
            for chunk in 0..chunks {
                pairs.load(&arrays, chunk, point);
                for (column, seed) in pairs.columns.iter_mut().zip(&seeds[1..]) {
                    column.pull = seed.at(chunk, point) * column.mean;
                }
                // Σ ω w, which serves all the columns that are not damped.
                let (seed, mut plain) = (seeds[0].at(chunk, point), Lanes::ZERO);
                for (number, component) in mixture.components.iter().enumerate() {
                    let (share, mut weight) = (
                        pairs.share(
                            component,
                            is_single.then_some(&values.lanes[chunk + point * chunks]),
                        ),
                        seed,
                    );
                    for column in &mut pairs.columns[..with_slopes] {
                        weight -= column.pull * column.damping;
                        column.add(0, share, number == 0);
                    }
                    weight *= share;
                    plain = weight.mul_add(component.rate, plain);
                    for column in &mut pairs.columns[..self.damped] {
                        column.add(2, weight, number == 0);
                    }
                    if has_shape {
                        of_shape += shape_adjoint(&pairs, component, share, weight);
                    }
                }
                if has_shape {
                    of_shape = seed.mul_add(mixture.floor_slope, of_shape);
                }
                let each = pairs
                    .columns
                    .iter()
                    .zip(&mut stretches)
                    .zip(adjoints[1..].as_chunks_mut::<PER_COLUMN>().0);
                for (place, ((column, stretch), adjoints)) in each.enumerate() {
                    let Column { mean, variance, pull, sums, .. } = column;
                    let first =
                        if place < self.damped { sums[2] } else { plain * column.precision };
                    let mut of_to = first * *mean;
                    let mut stretched = of_to * *mean;
                    if place < with_slopes {
                        of_to = seeds[1 + place].at(chunk, point).mul_add(sums[0], of_to);
                        stretched = (*pull * 2.0).mul_add(sums[0], stretched);
                    }
                    if place < self.damped {
                        let mut twice = (sums[3] * *mean) * *mean - first;
                        if place < with_slopes {
                            twice = (*pull * 2.0).mul_add(sums[1], twice);
                        }
                        stretched -= twice * *variance;
                        let unclamped = Lanes::from_fn(
                            #[inline(always)]
                            |i| if variance.0[i] > 0.0 { 0.5 * twice.0[i] } else { 0.0 },
                        );
                        adjoints[2].add_at(chunk, point, unclamped);
                    }
                    adjoints[0].add_at(chunk, point, of_to * -1.0);
                    adjoints[1].add_at(chunk, point, of_to);
                    *stretch += stretched;
                }
            }
        });
        *adjoints[0].get_mut(0, 0) += of_shape.sum();
        for (stretch, scale) in stretches.into_iter().zip((PER_COLUMN..).step_by(PER_COLUMN)) {
            *adjoints[scale].get_mut(0, 0) += stretch.sum() / inputs[scale].get(0, 0);
        }
        Ok(())
    }
}

/// A component's part in the shape's adjoint, through its weight and its rate. ∂h/∂log w = h (1 − hV).
#[inline(always)]
fn shape_adjoint(pairs: &Pairs, component: &Component, share: Lanes, weight: Lanes) -> Lanes {
    let mut of_log_rate = weight * pairs.certain * (-0.5 * component.rate);
    for Column { mean, variance, damping, pull, .. } in &pairs.columns[..pairs.damped] {
        let growth = *damping - *damping * *damping * *variance;
        of_log_rate -=
            weight * (*damping * *variance + growth * *mean * *mean) * 0.5 + share * *pull * growth;
    }
    of_log_rate.mul_add(component.log_rate_slope, weight * component.log_weight_slope)
}

/// The value and, if `slopes`, then its slope in each column's Δ. Each column has its length scale.
pub fn expected_kernel<'t>(
    family: Family,
    shape: Var<'t>,
    columns: &[(Difference<'t>, Var<'t>)],
    slopes: bool,
) -> Vec<Var<'t>> {
    let is_by_row = |(difference, _): &(Difference<'t>, Var<'t>)| {
        !difference.from.slot.wide && !difference.variance.slot.wide
    };
    let (damped, certain): (Vec<_>, Vec<_>) =
        columns.iter().partition(|(difference, _)| slopes || !difference.variance.is_absent());
    let inputs = damped
        .iter()
        .chain(&certain)
        .flat_map(|&&(Difference { from, to, variance }, scale)| [from, to, variance, scale]);
    let inputs: Vec<Var<'t>> = [shape].into_iter().chain(inputs).collect();
    let outputs = vec![true; 1 + if slopes { columns.len() } else { 0 }];
    if family == Family::Rbf && columns.iter().all(is_by_row) {
        return shape.tape.apply(Gaussian, &inputs[1..], &outputs);
    }
    shape.tape.apply(Expected { family, damped: damped.len() }, &inputs, &outputs)
}

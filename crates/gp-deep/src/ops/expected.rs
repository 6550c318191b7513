//! The expected kernel: the average of k over a normal difference with mean Δ and variance V.
//!
//! For a component π exp(−w r²), each column has ρ = 2w/ℓ², h = ρ / (1 + ρV) and g = −hΔ. Its share
//! of the value is T = π √Π(h/ρ) · exp(½ Σ gΔ), and its share of the slope in Δ is T g.

use gp_simd::{Lanes, exp, vectorized};

use crate::Result;
use crate::family::{Component, Family};
use crate::tape::{Array, Inputs, Op, Pass, Var, joint_shape};

/// One column of the difference between two inputs.
#[derive(Clone, Copy)]
pub struct Difference<'t> {
    pub mean: Var<'t>,
    pub variance: Var<'t>,
}

/// The inputs are the shape, and then Δ, V and ℓ for each column. The outputs are the value and, if
/// there are more, the slope in each Δ.
struct Expected {
    family: Family,
    uncertain: Vec<bool>,
}

/// One column at one chunk of pairs.
#[derive(Clone, Copy)]
struct Column {
    uncertain: bool,
    /// 2/ℓ².
    precision: f64,
    mean: Lanes,
    variance: Lanes,
    /// h of the component in hand.
    damping: Lanes,
    /// The slope; in reverse, its adjoint.
    slope: Lanes,
    of_mean: Lanes,
    of_variance: Lanes,
}

impl Expected {
    fn columns(&self, inputs: Inputs<'_>) -> Vec<Column> {
        let zero = Lanes::ZERO;
        let column = |(column, &uncertain): (usize, &bool)| Column {
            uncertain,
            precision: 2.0 / inputs[3 + 3 * column].get(0, 0).powi(2),
            mean: zero,
            variance: zero,
            damping: zero,
            slope: zero,
            of_mean: zero,
            of_variance: zero,
        };
        self.uncertain.iter().enumerate().map(column).collect()
    }
}

#[inline(always)]
fn load(columns: &mut [Column], inputs: Inputs<'_>, chunk: usize, point: usize) {
    for (place, column) in columns.iter_mut().enumerate() {
        column.mean = inputs[1 + 3 * place].at(chunk, point);
        if column.uncertain {
            let variance = inputs[2 + 3 * place].at(chunk, point);
            column.variance = variance.map(
                #[inline(always)]
                |v| if v < 0.0 { 0.0 } else { v },
            );
        }
    }
}

/// Writes each column's h, and returns T; or takes T as `known`.
#[inline(always)]
fn share(columns: &mut [Column], component: &Component, known: Option<Lanes>) -> Lanes {
    let (mut exponent, mut determinant) = (Lanes::ZERO, Lanes::from(1.0));
    for column in columns {
        let rate = component.rate * column.precision;
        column.damping = if column.uncertain {
            let shrink = column.variance.map(
                #[inline(always)]
                |v| v.mul_add(rate, 1.0).recip(),
            );
            determinant *= shrink;
            shrink * rate
        } else {
            rate.into()
        };
        exponent = (column.mean * column.damping).mul_add(column.mean, exponent);
    }
    match known {
        Some(share) => share,
        None => Lanes::from_fn(
            #[inline(always)]
            |i| component.weight * determinant.0[i].sqrt() * exp(-0.5 * exponent.0[i]),
        ),
    }
}

impl Op for Expected {
    fn forward(&self, inputs: Inputs<'_>, outputs: &mut [Array]) -> Result<()> {
        let (mixture, mut columns) =
            (self.family.mixture(inputs[0].get(0, 0)), self.columns(inputs));
        let shape = joint_shape(inputs.iter());
        outputs.iter_mut().for_each(|out| out.reshape(shape));
        let [values, slopes @ ..] = outputs else { return Ok(()) };
        let chunks = values.chunks();
        vectorized!(for point in 0..shape.1 {
            for chunk in 0..chunks {
                load(&mut columns, inputs, chunk, point);
                let (mut value, place) = (Lanes::from(mixture.floor), chunk + point * chunks);
                for component in &mixture.components {
                    let share = share(&mut columns, component, None);
                    value += share;
                    for column in &mut columns[..slopes.len()] {
                        column.slope = share.mul_add(column.damping, column.slope);
                    }
                }
                values.lanes[place] = value;
                for (slopes, column) in slopes.iter_mut().zip(&mut columns) {
                    slopes.lanes[place] = column.slope * column.mean * -1.0;
                    column.slope = Lanes::ZERO;
                }
            }
        });
        Ok(())
    }

    /// With the adjoints Ē and S̄ of the value and the slopes, and ω = T (Ē + Σ S̄ g):
    /// Δ̄ = ω g − h T S̄, and V̄ = ½ ω (g² − h) − h g T S̄. Scaling ℓ, Δ and √V together changes only the
    /// slope's unit, so ℓ ℓ̄ = −(Δ Δ̄ + 2 V V̄ + S S̄); and w acts as 1/ℓ² does.
    fn reverse(
        &self,
        Pass { inputs, outputs, seeds }: Pass<'_>,
        adjoints: &mut [Array],
    ) -> Result<()> {
        let (mixture, mut columns) =
            (self.family.mixture(inputs[0].get(0, 0)), self.columns(inputs));
        let (values, has_shape) = (&outputs[0], self.family.has_shape());
        let (chunks, with_slopes) = (values.chunks(), outputs.len() - 1);
        let (mut stretches, mut of_shape) = (vec![Lanes::ZERO; columns.len()], Lanes::ZERO);
        vectorized!(for point in 0..values.shape().1 {
            for chunk in 0..chunks {
                let place = chunk + point * chunks;
                load(&mut columns, inputs, chunk, point);
                for (column, seed) in columns.iter_mut().zip(&seeds[1..]) {
                    column.slope = match seed {
                        Some(seed) => seed.lanes[place],
                        None => Lanes::ZERO,
                    };
                }
                let seed = match &seeds[0] {
                    Some(seed) => seed.lanes[place],
                    None => Lanes::ZERO,
                };
                for component in &mixture.components {
                    let known = if mixture.components.len() == 1 {
                        Some(values.lanes[place])
                    } else {
                        None
                    };
                    let (share, mut weight) = (share(&mut columns, component, known), seed);
                    for column in &columns[..with_slopes] {
                        weight -= column.slope * column.damping * column.mean;
                    }
                    weight *= share;
                    for (column, stretch) in columns.iter_mut().zip(&mut stretches) {
                        let (h, minus_g) = (column.damping, column.damping * column.mean);
                        let direct =
                            if with_slopes > 0 { share * column.slope } else { Lanes::ZERO };
                        let minus_of_mean = weight.mul_add(minus_g, h * direct);
                        let mut stretched = minus_of_mean.mul_add(column.mean, direct * minus_g);
                        column.of_mean -= minus_of_mean;
                        if column.uncertain {
                            let twice = (minus_of_mean + h * direct) * minus_g - weight * h;
                            column.of_variance = twice.mul_add(0.5, column.of_variance);
                            stretched -= twice * column.variance;
                        }
                        *stretch += stretched;
                        if has_shape {
                            of_shape -= stretched * (0.5 * component.log_rate_slope);
                        }
                    }
                    if has_shape {
                        of_shape += weight * component.log_weight_slope;
                    }
                }
                of_shape = seed.mul_add(mixture.floor_slope, of_shape);
                for (column, adjoints) in columns.iter_mut().zip(adjoints[1..].chunks_exact_mut(3))
                {
                    adjoints[0].add_at(chunk, point, column.of_mean);
                    if column.uncertain {
                        let (variance, of_variance) = (column.variance, column.of_variance);
                        let unclamped = Lanes::from_fn(
                            #[inline(always)]
                            |i| if variance.0[i] > 0.0 { of_variance.0[i] } else { 0.0 },
                        );
                        adjoints[1].add_at(chunk, point, unclamped);
                    }
                    (column.of_mean, column.of_variance) = (Lanes::ZERO, Lanes::ZERO);
                }
            }
        });
        *adjoints[0].get_mut(0, 0) += of_shape.sum();
        for (place, stretch) in stretches.into_iter().enumerate() {
            *adjoints[3 + 3 * place].get_mut(0, 0) +=
                stretch.sum() / inputs[3 + 3 * place].get(0, 0);
        }
        Ok(())
    }
}

/// The value and, if `slopes`, then its slope in each column's Δ. Each column has its length scale.
pub fn expected_kernel<'t>(
    family: Family,
    shape: Var<'t>,
    columns: &[(Difference<'t>, Var<'t>)],
    slopes: bool,
) -> Vec<Var<'t>> {
    let uncertain =
        columns.iter().map(|(difference, _)| !difference.variance.is_absent()).collect();
    let inputs =
        columns.iter().flat_map(|&(Difference { mean, variance }, scale)| [mean, variance, scale]);
    let inputs: Vec<Var<'t>> = [shape].into_iter().chain(inputs).collect();
    let outputs = vec![true; 1 + if slopes { columns.len() } else { 0 }];
    shape.tape.apply(Expected { family, uncertain }, &inputs, &outputs)
}

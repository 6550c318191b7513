//! Random numbers, keyed so that neither the blocks of rows nor the threads matter.

use std::f64::consts::FRAC_1_PI;

use gp_simd::{Lanes, sin_cos_pi, vectorized};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

use crate::Result;
use crate::family::Family;
use crate::tape::{Array, Inputs, Op, Var, joint_shape};

/// The draws that are made together, one in each column.
pub const DRAWS: usize = 32;
/// The cosines in a prior draw. Each draw has its own, so their covariance is exact for any number.
const FEATURES: usize = 256;

fn generator(keys: [u64; 4]) -> StdRng {
    StdRng::from_seed(bytemuck::cast(keys.map(u64::to_le_bytes)))
}

/// What needs random numbers outside the nodes.
#[derive(Clone, Copy)]
pub enum Chance {
    Parameters,
    RowsForCentres,
    Centres,
    Batches,
    Sample,
    Search,
    /// The noise of the measurements at this row.
    Noise(usize),
}

impl Chance {
    /// Its generator for one start or draw. The third key is past those of all the [`Stream`]s.
    pub fn generator(self, seed: u64, round: usize) -> StdRng {
        let (stream, within) = match self {
            Self::Parameters => (u64::MAX, 0),
            Self::RowsForCentres => (u64::MAX, 1),
            Self::Centres => (u64::MAX, 2),
            Self::Batches => (u64::MAX, 3),
            Self::Sample => (u64::MAX, 4),
            Self::Search => (u64::MAX, 5),
            Self::Noise(row) => (u64::MAX - 1, row as u64),
        };
        generator([seed, round as u64, stream, within])
    }
}

/// One of a network's independent sources of randomness.
#[derive(Clone, Copy)]
pub struct Stream(pub u64);

impl Stream {
    fn generator(self, inputs: Inputs<'_>, within: u64) -> StdRng {
        generator([inputs.keys.seed, inputs.keys.round, self.0, within])
    }

    /// Standard normals for each data row, keyed by its number.
    pub fn row_normals(self, row_numbers: Var<'_>) -> Var<'_> {
        row_numbers.tape.apply(Normals(self, true), &[row_numbers], &[true])[0]
    }

    /// Standard normals for each entry of a column over the expert's inducing points.
    pub fn inducing_normals(self, like: Var<'_>) -> Var<'_> {
        like.tape.apply(Normals(self, false), &[like], &[true])[0]
    }

    /// Draws from the prior of a family at points in length scales, which may differ by draw. All the
    /// calls on one stream, in all the experts, read the same functions.
    pub fn prior_draws<'t>(self, family: Family, shape: Var<'t>, at: &[Var<'t>]) -> Var<'t> {
        let tape = shape.tape;
        let features = || {
            tape.apply(Features { stream: self, family, inputs: at.len() }, &[shape], &[true])[0]
        };
        let features = tape.once_for("features", self.0 as usize, features);
        tape.apply(Cosines, &[&[features], at].concat(), &[true])[0]
    }
}

/// For antithetic draws, copies each even one to the next, with every `stride`-th entry negated.
fn mirror(inputs: Inputs<'_>, draws: &mut Array, stride: usize) {
    for draw in (0..DRAWS).step_by(2).filter(|_| inputs.keys.antithetic) {
        for row in 0..draws.shape().0 {
            let sign = if row % stride == 0 { -1.0 } else { 1.0 };
            *draws.get_mut(row, draw + 1) = sign * draws.get(row, draw);
        }
    }
}

/// It holds whether its input is the rows' numbers.
struct Normals(Stream, bool);

impl Op for Normals {
    fn forward(&self, inputs: Inputs<'_>, outputs: &mut [Array]) -> Result<()> {
        outputs[0].reshape((inputs[0].shape().0, DRAWS));
        for (row, &number) in inputs[0].column(0).iter().enumerate() {
            let key = if self.1 {
                number as u64
            } else {
                ((inputs.keys.expert as u64) << 32) + row as u64
            };
            let mut rng = self.0.generator(inputs, key);
            (0..DRAWS).for_each(|draw| *outputs[0].get_mut(row, draw) = rng.sample(StandardNormal));
        }
        mirror(inputs, &mut outputs[0], 1);
        Ok(())
    }
}

/// A column for each draw, with each feature's amplitude, phase and frequencies, in half-turns.
struct Features {
    stream: Stream,
    family: Family,
    inputs: usize,
}

impl Op for Features {
    fn forward(&self, inputs: Inputs<'_>, outputs: &mut [Array]) -> Result<()> {
        let (mut rng, shape) = (self.stream.generator(inputs, 0), inputs[0].get(0, 0));
        outputs[0].reshape((FEATURES * (2 + self.inputs), DRAWS));
        for draw in 0..DRAWS {
            for feature in outputs[0].column_mut(draw).chunks_exact_mut(2 + self.inputs) {
                let weight = self.family.draw_frequency(shape, &mut feature[2..], &mut rng);
                feature[2..].iter_mut().for_each(|frequency| *frequency *= FRAC_1_PI);
                feature[0] = (2.0 * weight / FEATURES as f64).sqrt();
                feature[1] = rng.random_range(0.0..2.0);
            }
        }
        mirror(inputs, &mut outputs[0], 2 + self.inputs);
        Ok(())
    }
}

/// Σ amplitude · cos(frequency · x + phase), from the features and then each column of x.
struct Cosines;

impl Op for Cosines {
    fn forward(&self, inputs: Inputs<'_>, outputs: &mut [Array]) -> Result<()> {
        let (out, mut at) = (&mut outputs[0], vec![Lanes::ZERO; inputs.len() - 1]);
        out.reshape((joint_shape(inputs.iter().skip(1)).0, DRAWS));
        let chunks = out.chunks();
        vectorized!(for (place, out) in out.lanes.iter_mut().enumerate() {
            let (chunk, draw, mut sum) = (place % chunks, place / chunks, Lanes::ZERO);
            for (input, at) in at.iter_mut().enumerate() {
                *at = inputs[1 + input].reader().at(chunk, draw);
            }
            for feature in inputs[0].column(draw).chunks_exact(2 + at.len()) {
                let mut angle = Lanes::from(feature[1]);
                for (at, &frequency) in at.iter().zip(&feature[2..]) {
                    angle = at.mul_add(frequency, angle);
                }
                sum = angle
                    .map(
                        #[inline(always)]
                        |angle| sin_cos_pi(angle).1,
                    )
                    .mul_add(feature[0], sum);
            }
            *out = sum;
        });
        Ok(())
    }
}

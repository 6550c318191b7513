//! The kernel between certain points.

use std::marker::PhantomData;

use gp_kernels::Profile;
use gp_simd::{LANES, Lanes, vectorized};

use crate::Result;
use crate::tape::{Array, Inputs, Op, Pass, Var};

/// k and dk/d(r²), from the shape, then d columns x, then d columns z, all in length scales.
struct Plain<P>(PhantomData<fn() -> P>);

#[inline(always)]
fn squared_distances(inputs: Inputs<'_>, column: usize, r2: &mut [Lanes]) {
    let width = inputs.len() / 2;
    r2.fill(Lanes::ZERO);
    for input in 1..=width {
        let z = inputs[input + width].get(column, 0);
        for (r2, x) in r2.iter_mut().zip(&inputs[input].lanes) {
            let difference = *x - z;
            *r2 = difference.mul_add(difference, *r2);
        }
    }
}

impl<P: Profile> Op for Plain<P> {
    fn forward(&self, inputs: Inputs<'_>, outputs: &mut [Array]) -> Result<()> {
        let [values, slopes] = outputs else { return Ok(()) };
        let (size, shape) =
            ((inputs[1].shape().0, inputs[inputs.len() - 1].shape().0), inputs[0].get(0, 0));
        values.reshape(size);
        slopes.reshape(size);
        let chunks = values.chunks();
        let columns =
            values.lanes.chunks_exact_mut(chunks).zip(slopes.lanes.chunks_exact_mut(chunks));
        vectorized!(for (column, (values, slopes)) in columns.enumerate() {
            squared_distances(inputs, column, values);
            for (values, slopes) in values.iter_mut().zip(slopes) {
                for i in 0..LANES {
                    let r2 = values.0[i];
                    let (value, slope) = P::value_and_slope(r2, shape);
                    (values.0[i], slopes.0[i]) = (value, if r2 > 0.0 { slope } else { 0.0 });
                }
            }
        });
        Ok(())
    }

    /// With g = 2 k̄ dk/d(r²): x̄ᵢ = Σⱼ gᵢⱼ (xᵢ − zⱼ), and z̄ⱼ = −Σᵢ gᵢⱼ (xᵢ − zⱼ).
    fn reverse(
        &self,
        Pass { inputs, outputs, seeds }: Pass<'_>,
        adjoints: &mut [Array],
    ) -> Result<()> {
        let (Some(seed), [of_shape, others @ ..]) = (&seeds[0], adjoints) else { return Ok(()) };
        let (width, chunks, shape) = (inputs.len() / 2, seed.chunks(), inputs[0].get(0, 0));
        let ((of_x, of_z), mut g) = (others.split_at_mut(width), vec![Lanes::ZERO; chunks]);
        let columns = seed.lanes.chunks_exact(chunks).zip(outputs[1].lanes.chunks_exact(chunks));
        vectorized!(for (column, (seeds, slopes)) in columns.enumerate() {
            if P::SHAPE.is_some() {
                squared_distances(inputs, column, &mut g);
                for (r2, seed) in g.iter().zip(seeds) {
                    of_shape.lanes[0] += *seed
                        * r2.map(
                            #[inline(always)]
                            |r2| P::shape_derivative(r2, shape),
                        );
                }
            }
            for ((g, seed), slope) in g.iter_mut().zip(seeds).zip(slopes) {
                *g = *seed * *slope * 2.0;
            }
            for (input, (of_x, of_z)) in of_x.iter_mut().zip(of_z.iter_mut()).enumerate() {
                let (z, mut sum) = (inputs[1 + input + width].get(column, 0), Lanes::ZERO);
                for ((of_x, x), g) in of_x.lanes.iter_mut().zip(&inputs[1 + input].lanes).zip(&g) {
                    let pull = (*x - z) * *g;
                    *of_x += pull;
                    sum += pull;
                }
                *of_z.get_mut(column, 0) -= sum.sum();
            }
        });
        Ok(())
    }
}

/// The kernel between each row of the columns `x` and each row of the columns `z`, in length scales.
pub fn plain_kernel<'t, P: Profile>(shape: Var<'t>, x: &[Var<'t>], z: &[Var<'t>]) -> Var<'t> {
    shape.tape.apply(Plain::<P>(PhantomData), &[&[shape], x, z].concat(), &[true, true])[0]
}

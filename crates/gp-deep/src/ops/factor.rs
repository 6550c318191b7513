//! What comes of factoring a symmetric matrix, K = L Lᵀ. Φ keeps a lower triangle and halves its
//! diagonal, so that dL = L Φ(L⁻¹ dK L⁻ᵀ).

use gp_linalg::{Cholesky, Write, mirror_lower, zeros};
use nalgebra::DMatrix;

use super::matrix::{add_symmetric_adjoint, with_scratch};
use super::sum::write_products;
use crate::tape::{Array, Inputs, Op, Pass, Var};
use crate::{Error, Result};

/// The columns in a panel of a product with a triangular matrix.
const PANEL: usize = 96;

/// It takes no jitter of its own: a model raises its nugget everywhere, and says so.
fn factor(matrix: &Array) -> Result<Cholesky> {
    let ((order, _), mut tries) = (matrix.shape(), 0);
    Cholesky::in_place(zeros(order, order), 0.0, |storage| {
        tries += 1;
        matrix.copy_to(storage);
        if tries == 1 { Ok(()) } else { Err(Error::Singular) }
    })
}

/// K⁻¹ and log det K.
struct Inverse;

impl Op for Inverse {
    fn forward(&self, inputs: Inputs<'_>, outputs: &mut [Array]) -> Result<()> {
        let factor = factor(&inputs[0])?;
        outputs[1].set_scalar(factor.log_determinant());
        let mut inverse = factor.into_inverse(&mut DMatrix::default());
        mirror_lower(&mut inverse);
        outputs[0].set_matrix(&inverse);
        Ok(())
    }

    /// With the adjoints X of the inverse and c of the log-determinant, K̄ = c K⁻¹ − K⁻¹ X K⁻¹.
    fn reverse(&self, Pass { outputs, seeds, .. }: Pass<'_>, adjoints: &mut [Array]) -> Result<()> {
        let inverse = &outputs[0];
        if let Some(seed) = &seeds[1] {
            write_products(&mut adjoints[0], None, [(seed.lane_sum(), inverse, None)]);
        }
        let Some(seed) = &seeds[0] else { return Ok(()) };
        with_scratch(|[symmetric, half]| {
            symmetrise(seed, symmetric);
            half.set_product(inverse.view()?, symmetric.view()?)?;
            add_symmetric_adjoint(&mut adjoints[0], -0.5, half.view()?, inverse.view()?)
        })
    }
}

/// Writes A + Aᵀ, in tiles that stay in the cache.
fn symmetrise(matrix: &Array, sum: &mut Array) {
    const TILE: usize = 32;
    let order = matrix.shape().0;
    sum.reshape(matrix.shape());
    sum.lanes.copy_from_slice(&matrix.lanes);
    for (tile, first) in (0..order).step_by(TILE).enumerate() {
        for column in 0..order {
            let target = &mut sum.column_mut(column)[first..order.min(first + TILE)];
            for (entry, row) in target.iter_mut().zip(tile * TILE..) {
                *entry += matrix.column(row)[column];
            }
        }
    }
}

/// L⁻¹, and then L⁻ᵀ a for each further input a.
struct InverseRoot;

impl Op for InverseRoot {
    fn forward(&self, inputs: Inputs<'_>, outputs: &mut [Array]) -> Result<()> {
        let [root, solutions @ ..] = outputs else { return Ok(()) };
        root.set_matrix(&factor(&inputs[0])?.inverse_factor());
        let transposed = root.view()?.transposed();
        solutions
            .iter_mut()
            .zip(inputs.iter().skip(1))
            .try_for_each(|(out, a)| out.set_product(transposed, a.view()?))
    }

    /// With U = L⁻¹ and α = Uᵀ a: ā = U ᾱ, and K̄ = −Uᵀ Φ(Ū Uᵀ + Σ a āᵀ) U. Row i of Φ(a āᵀ) U is aᵢ
    /// times a running sum of the rows āⱼ Uⱼ, so that term takes no matrix product.
    fn reverse(
        &self,
        Pass { inputs, outputs, seeds }: Pass<'_>,
        adjoints: &mut [Array],
    ) -> Result<()> {
        let (root, order) = (&outputs[0], outputs[0].shape().0);
        with_scratch(|[right, part]| {
            right.reshape(root.shape());
            right.clear();
            if let Some(seed) = &seeds[0] {
                part.set_product(seed.view()?, root.view()?.transposed())?;
                for column in 0..order {
                    part.column_mut(column)[..column].fill(0.0);
                    part.column_mut(column)[column] *= 0.5;
                }
                right.set_product(part.view()?, root.view()?)?;
            }
            let mut whitened = Array::default();
            for (input, seed) in seeds.iter().enumerate().skip(1) {
                let Some(seed) = seed else { continue };
                whitened.set_product(root.view()?, seed.view()?)?;
                adjoints[input].add(&whitened);
                let (a, weights) = (inputs[input].column(0), whitened.column(0));
                for column in 0..order {
                    let (mut sum, terms) = (0.0, root.column(column).iter().zip(weights).zip(a));
                    for (entry, ((u, weight), a)) in
                        right.column_mut(column).iter_mut().zip(terms).skip(column)
                    {
                        *entry += a * (sum + 0.5 * u * weight);
                        sum += u * weight;
                    }
                }
            }
            // Both factors are triangular, so a block starts at the later of its row and column.
            let (left, right) = (root.view()?.transposed(), right.view()?);
            for first in (0..order).step_by(PANEL) {
                let (left, right, end) =
                    (left.columns(first..order), right.rows(first..order), first + PANEL);
                adjoints[0].write_product(
                    (first, 0),
                    Write::Add,
                    -1.0,
                    [left.rows(first..end), right.columns(0..end)],
                )?;
                adjoints[0].write_product(
                    (0, first),
                    Write::Add,
                    -1.0,
                    [left.rows(0..first), right.columns(first..end)],
                )?;
            }
            Ok(())
        })
    }
}

/// L⁻¹, and L⁻ᵀ a for each of `columns`.
pub fn solve_transposed_root<'t>(matrix: Var<'t>, columns: &[Var<'t>]) -> (Var<'t>, Vec<Var<'t>>) {
    let wide: Vec<bool> = (0..=columns.len()).map(|output| output == 0).collect();
    let mut outputs = matrix.tape.apply(InverseRoot, &[&[matrix], columns].concat(), &wide);
    (outputs.remove(0), outputs)
}

impl Var<'_> {
    /// K⁻¹ and log det K.
    pub fn inverse(self) -> (Self, Self) {
        let outputs = self.tape.apply(Inverse, &[self], &[true, false]);
        (outputs[0], outputs[1])
    }

    /// L⁻¹.
    pub fn inverse_root(self) -> Self {
        solve_transposed_root(self, &[]).0
    }
}

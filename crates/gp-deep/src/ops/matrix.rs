//! Matrix products.

use gp_linalg::{View, Write};
use gp_simd::{Lanes, vectorized};

use super::sum::write_products;
use crate::Result;
use crate::tape::{Array, Inputs, Op, Pass, Var};

/// The columns in a panel of a product that is only needed in one triangle.
const PANEL: usize = 48;

/// A B, with each factor transposed or not.
struct Product([bool; 2]);

impl Product {
    fn factors<'a>(&self, inputs: Inputs<'a>) -> Result<[View<'a>; 2]> {
        let views = [inputs.get(0).view()?, inputs.get(1).view()?];
        Ok([0, 1].map(|side| if self.0[side] { views[side].transposed() } else { views[side] }))
    }
}

impl Op for Product {
    fn forward(&self, inputs: Inputs<'_>, outputs: &mut [Array]) -> Result<()> {
        let [a, b] = self.factors(inputs)?;
        outputs[0].set_product(a, b)
    }

    /// Ā = C̄ Bᵀ and B̄ = Aᵀ C̄.
    fn reverse(&self, pass: Pass<'_>, adjoints: &mut [Array]) -> Result<()> {
        let Some(seed) = &pass.seeds[0] else { return Ok(()) };
        let ([a, b], seed) = (self.factors(pass.inputs)?, seed.view()?);
        let products = [(seed, b.transposed()), (a.transposed(), seed)];
        for ((adjoint, (left, right)), transposed) in adjoints.iter_mut().zip(products).zip(self.0)
        {
            let (left, right) =
                if transposed { (right.transposed(), left.transposed()) } else { (left, right) };
            adjoint.add_product(1.0, left, right)?;
        }
        Ok(())
    }

    fn takes_stale_adjoints(&self) -> bool {
        true
    }
}

/// A Bᵀ, whose value is a third input. That input gets no adjoint.
struct KnownProduct;

impl Op for KnownProduct {
    fn forward(&self, inputs: Inputs<'_>, outputs: &mut [Array]) -> Result<()> {
        outputs[0].reshape(inputs[2].shape());
        outputs[0].lanes.copy_from_slice(&inputs[2].lanes);
        Ok(())
    }

    fn reverse(&self, pass: Pass<'_>, adjoints: &mut [Array]) -> Result<()> {
        Product([false, true]).reverse(pass, adjoints)
    }

    fn takes_stale_adjoints(&self) -> bool {
        true
    }
}

/// A bᵀ for each further input b, which is a uniform row. It reads A once in reverse, where separate sums
/// would read it for each.
struct TimesEach;

impl Op for TimesEach {
    fn forward(&self, inputs: Inputs<'_>, outputs: &mut [Array]) -> Result<()> {
        let matrix = &inputs[0];
        for (out, row) in outputs.iter_mut().zip(inputs.iter().skip(1)) {
            out.reshape((matrix.shape().0, 1));
            vectorized!(for (chunk, out) in out.lanes.iter_mut().enumerate() {
                let mut sum = Lanes::ZERO;
                for (column, factor) in matrix.lanes.chunks_exact(matrix.chunks()).zip(&row.lanes) {
                    sum = column[chunk].mul_add(factor.0[0], sum);
                }
                *out = sum;
            });
        }
        Ok(())
    }

    /// With c = A bᵀ: Ā = Σ c̄ b, and b̄ = c̄ᵀ A.
    fn reverse(&self, Pass { inputs, seeds, .. }: Pass<'_>, adjoints: &mut [Array]) -> Result<()> {
        let [of_matrix, of_rows @ ..] = adjoints else { return Ok(()) };
        let each = seeds.iter().zip(inputs.iter().skip(1)).zip(of_rows);
        let mut parts: Vec<_> = each
            .filter_map(|((seed, row), of_row)| Some((&seed.as_ref()?.lanes, row, of_row)))
            .collect();
        let chunks = of_matrix.chunks();
        let columns =
            inputs[0].lanes.chunks_exact(chunks).zip(of_matrix.lanes.chunks_exact_mut(chunks));
        vectorized!(for (place, (column, of_column)) in columns.enumerate() {
            for (chunk, out) in of_column.iter_mut().enumerate() {
                let mut sum = *out;
                for (seed, row, _) in &parts {
                    sum = seed[chunk].mul_add(row.lanes[place].0[0], sum);
                }
                *out = sum;
            }
            for (seed, _, of_row) in &mut parts {
                let mut sum = of_row.lanes[place];
                for (entry, seed) in column.iter().zip(*seed) {
                    sum = entry.mul_add(*seed, sum);
                }
                of_row.lanes[place] = sum;
            }
        });
        Ok(())
    }
}

/// l W lᵀ for each row l, and l W, where W is symmetric.
struct Quadratic;

impl Op for Quadratic {
    fn forward(&self, inputs: Inputs<'_>, outputs: &mut [Array]) -> Result<()> {
        let [form, product] = outputs else { return Ok(()) };
        product.set_product(inputs[0].view()?, inputs[1].view()?)?;
        form.reshape((inputs[0].shape().0, 1));
        write_products(form, Some(0.0), [(1.0, &*product, Some(&inputs[0]))]);
        Ok(())
    }

    /// With P = l W and the form q: l̄ = 2 q̄ P + P̄ W, and W̄ = lᵀ (q̄ l + P̄).
    fn reverse(
        &self,
        Pass { inputs, outputs, seeds }: Pass<'_>,
        adjoints: &mut [Array],
    ) -> Result<()> {
        with_scratch(|[right, _]| {
            right.reshape(inputs[0].shape());
            let (of_form, of_product) = (seeds[0].as_ref(), seeds[1].as_ref());
            if let Some(seed) = of_product {
                adjoints[0].add_product(1.0, seed.view()?, inputs[1].view()?)?;
            }
            let start = std::mem::take(&mut adjoints[0].is_stale).then_some(0.0);
            write_products(
                &mut adjoints[0],
                start,
                of_form.map(|seed| (2.0, &outputs[1], Some(seed))),
            );
            let parts = [
                of_form.map(|seed| (1.0, &inputs[0], Some(seed))),
                of_product.map(|seed| (1.0, seed, None)),
            ];
            write_products(right, Some(0.0), parts.into_iter().flatten());
            let (left, right) = (inputs[0].view()?.transposed(), right.view()?);
            match seeds[1] {
                Some(_) => adjoints[1].add_product(1.0, left, right),
                None => add_symmetric_adjoint(&mut adjoints[1], 1.0, left, right),
            }
        })
    }

    fn takes_stale_adjoints(&self) -> bool {
        true
    }
}

/// Adds `scale` · A B, which is symmetric, to the adjoint of a symmetric matrix. Only the sum of an
/// entry and its mirror image counts there, so the panels below the diagonal stand for both.
pub(super) fn add_symmetric_adjoint(
    sum: &mut Array,
    scale: f64,
    a: View<'_>,
    b: View<'_>,
) -> Result<()> {
    let order = a.shape().0;
    let panel = if order < 2 * PANEL { PANEL / 2 } else { PANEL };
    if order < 2 * panel {
        return sum.add_product(scale, a, b);
    }
    sum.settle();
    for first in (0..order).step_by(panel) {
        let (end, rows) = (order.min(first + panel), a.rows(first..first + panel));
        sum.write_product((first, 0), Write::Add, 2.0 * scale, [rows, b.columns(0..first)])?;
        sum.write_product((first, first), Write::Add, scale, [rows, b.columns(first..end)])?;
    }
    Ok(())
}

/// Lends two arrays that this thread keeps, to save allocating them for each block.
pub(super) fn with_scratch<R>(work: impl FnOnce(&mut [Array; 2]) -> R) -> R {
    thread_local! {
        static SCRATCH: std::cell::Cell<[Array; 2]> = Default::default();
    }
    let mut scratch = SCRATCH.take();
    let result = work(&mut scratch);
    SCRATCH.set(scratch);
    result
}

impl Var<'_> {
    fn product(self, other: Self, transposed: [bool; 2], wide: bool) -> Self {
        if self.is_absent() || other.is_absent() {
            return self.tape.zero();
        }
        self.tape.apply(Product(transposed), &[self, other], &[wide])[0]
    }

    /// A B.
    pub fn times(self, other: Self) -> Self {
        self.product(other, [false, false], other.slot.wide)
    }

    /// A b for each of `columns`.
    pub fn times_each(self, columns: &[Self]) -> Vec<Self> {
        let inputs = [self].into_iter().chain(columns.iter().map(|column| column.as_row()));
        self.tape.apply(TimesEach, &inputs.collect::<Vec<_>>(), &vec![false; columns.len()])
    }

    /// A Bᵀ.
    pub fn times_transposed(self, other: Self) -> Self {
        self.product(other, [false, true], true)
    }

    /// A Bᵀ, given its `value` by a formula that rounds better but is slower in reverse.
    pub fn times_transposed_as(self, other: Self, value: Self) -> Self {
        if self.is_absent() || other.is_absent() {
            return self.tape.zero();
        }
        self.tape.apply(KnownProduct, &[self, other, value], &[true])[0]
    }

    /// Aᵀ B.
    pub fn transposed_times(self, other: Self) -> Self {
        self.product(other, [true, false], other.slot.wide)
    }

    /// Aᵀ Bᵀ.
    pub fn both_transposed(self, other: Self) -> Self {
        self.product(other, [true, true], true)
    }

    /// l W lᵀ for each row l, and l W, for a symmetric W.
    pub fn quadratic(self, matrix: Self) -> (Self, Self) {
        let outputs = self.tape.apply(Quadratic, &[self, matrix], &[false, true]);
        (outputs[0], outputs[1])
    }
}

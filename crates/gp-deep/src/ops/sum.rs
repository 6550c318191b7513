//! Sums of entrywise products: all the arithmetic between the larger operations.

use gp_simd::{Lanes, vectorized};

use crate::Result;
use crate::tape::{Array, Inputs, Op, Reader, Slot, chunks_for, joint_shape};

/// `factor` · a · b, where a missing b is 1.
#[derive(Clone, Copy)]
pub struct Term<T> {
    pub factor: f64,
    pub a: T,
    pub b: Option<T>,
}

impl<T> Term<T> {
    pub fn linear(factor: f64, a: T) -> Self {
        Self { factor, a, b: None }
    }
}

#[derive(Clone)]
pub struct Sum<T> {
    pub constant: f64,
    pub terms: Vec<Term<T>>,
}

/// A sum over its inputs' places. Unless it is `wide`, each term is also summed along its rows.
pub struct SumOp {
    sum: Sum<usize>,
    wide: bool,
}

impl Sum<Slot> {
    pub fn of(constant: f64) -> Self {
        Self { constant, terms: Vec::new() }
    }

    pub fn operands(&self) -> impl Iterator<Item = Slot> {
        self.terms.iter().flat_map(|term| [Some(term.a), term.b]).flatten()
    }

    /// The same sum of other operands.
    pub fn map<T>(&self, change: impl Fn(Slot) -> T) -> Sum<T> {
        let term =
            |&Term { factor, a, b }: &Term<Slot>| Term { factor, a: change(a), b: b.map(&change) };
        Sum { constant: self.constant, terms: self.terms.iter().map(term).collect() }
    }

    /// The operation and its inputs, each once.
    pub fn to_op(&self, wide: bool) -> (SumOp, Vec<Slot>) {
        let mut inputs: Vec<Slot> = self.operands().collect();
        inputs.sort_by_key(|slot| slot.index);
        inputs.dedup();
        let sum = self.map(|slot| inputs.partition_point(|other| other.index < slot.index));
        (SumOp { sum, wide }, inputs)
    }
}

impl Op for SumOp {
    fn forward(&self, inputs: Inputs<'_>, outputs: &mut [Array]) -> Result<()> {
        let ((rows, columns), out) = (joint_shape(inputs.iter()), &mut outputs[0]);
        out.reshape((rows, if self.wide { columns } else { 1 }));
        let terms = self
            .sum
            .terms
            .iter()
            .map(|term| (term.factor, inputs.get(term.a), term.b.map(|b| inputs.get(b))));
        write_products(out, Some(self.sum.constant), terms);
        Ok(())
    }
}

/// `factor` · a · b.
pub type Product<'a> = (f64, &'a Array, Option<&'a Array>);

/// The most products that are taken in one pass over the memory.
const FUSED: usize = 4;

/// Adds products to `out`, or to `start` in its place. Each is summed along a side that `out` lacks.
pub fn write_products<'a>(
    out: &mut Array,
    mut start: Option<f64>,
    products: impl IntoIterator<Item = Product<'a>>,
) {
    let mut batch = [Operands { factor: 0.0, a: Reader::ZERO, b: Reader::ZERO }; FUSED];
    let (mut count, mut shape) = (0, out.shape());
    for (factor, a, b) in products {
        let own = joint_shape([&*out, a, b.unwrap_or(a)]);
        if count == FUSED || (count > 0 && own != shape) {
            pass(out, start.take(), shape, &batch[..std::mem::take(&mut count)]);
        }
        let b = b.map_or(Reader::ONE, Array::reader);
        (batch[count], count, shape) = (Operands { factor, a: a.reader(), b }, count + 1, own);
    }
    pass(out, start, shape, &batch[..count]);
}

#[derive(Clone, Copy)]
struct Operands<'a> {
    factor: f64,
    a: Reader<'a>,
    b: Reader<'a>,
}

fn pass(out: &mut Array, start: Option<f64>, shape: (usize, usize), batch: &[Operands<'_>]) {
    vectorized!(match *batch {
        [a] => fused_pass(out, start, shape, [a]),
        [a, b] => fused_pass(out, start, shape, [a, b]),
        [a, b, c] => fused_pass(out, start, shape, [a, b, c]),
        [a, b, c, d] => fused_pass(out, start, shape, [a, b, c, d]),
        _ => start.into_iter().for_each(|constant| out.lanes.fill(constant.into())),
    });
}

#[inline(always)]
fn fused_pass<const N: usize>(
    out: &mut Array,
    mut start: Option<f64>,
    (rows, columns): (usize, usize),
    mut batch: [Operands<'_>; N],
) {
    // The inner loop runs along the rows where it sums them or they are long, and down them otherwise.
    let (chunks, to) = (chunks_for(rows), out.steps());
    let along = to.column == 0 || chunks < 3;
    let (outer, inner, to) =
        if along { (chunks, columns, to) } else { (columns, chunks, to.swapped()) };
    if let Some(constant) = start.take_if(|_| to.chunk == 0 && outer > 1) {
        out.lanes.fill(constant.into());
    }
    if !along {
        for Operands { a, b, .. } in &mut batch {
            (a.steps, b.steps) = (a.steps.swapped(), b.steps.swapped());
        }
    }
    for i in 0..outer {
        match start {
            _ if to.column == 0 => {
                let mut sum = match start {
                    Some(constant) => constant.into(),
                    None => out.lanes[to.at(i, 0)],
                };
                for j in 0..inner {
                    sum = add_products(&batch, sum, i, j);
                }
                out.lanes[to.at(i, 0)] = sum;
            }
            Some(constant) => {
                for j in 0..inner {
                    out.lanes[to.at(i, j)] = add_products(&batch, constant.into(), i, j);
                }
            }
            None => {
                for j in 0..inner {
                    let out = &mut out.lanes[to.at(i, j)];
                    *out = add_products(&batch, *out, i, j);
                }
            }
        }
    }
}

#[inline(always)]
fn add_products<const N: usize>(
    batch: &[Operands<'_>; N],
    mut sum: Lanes,
    i: usize,
    j: usize,
) -> Lanes {
    for Operands { factor, a, b } in batch {
        sum = (a.at(i, j) * *factor).mul_add(b.at(i, j), sum);
    }
    sum
}

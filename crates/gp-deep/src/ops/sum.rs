//! Sums of entrywise products: all the arithmetic between the larger operations.

use gp_simd::{Lanes, vectorized};

use crate::Result;
use crate::tape::{Array, Inputs, Op, Pass, Slot, Steps, chunks_for, joint_shape};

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

    /// The operation and its inputs, each once.
    pub fn into_op(self, wide: bool) -> (SumOp, Vec<Slot>) {
        let mut inputs: Vec<Slot> = self.operands().collect();
        let key = |slot: &Slot| slot.index;
        inputs.sort_by_key(key);
        inputs.dedup();
        let place = |slot: Slot| inputs.partition_point(|other| key(other) < key(&slot));
        let terms = self.terms.iter().map(|term| Term {
            factor: term.factor,
            a: place(term.a),
            b: term.b.map(place),
        });
        (SumOp { sum: Sum { constant: self.constant, terms: terms.collect() }, wide }, inputs)
    }
}

impl Op for SumOp {
    fn forward(&self, inputs: Inputs<'_>, outputs: &mut [Array]) -> Result<()> {
        let ((rows, columns), out) = (joint_shape(inputs.iter()), &mut outputs[0]);
        out.reshape((rows, if self.wide { columns } else { 1 }));
        vectorized!({
            out.lanes.fill(self.sum.constant.into());
            for &Term { factor, a, b } in &self.sum.terms {
                accumulate(out, factor, &inputs[a], b.map(|b| &inputs[b]));
            }
        });
        Ok(())
    }

    fn reverse(&self, Pass { inputs, seeds, .. }: Pass<'_>, adjoints: &mut [Array]) -> Result<()> {
        let Some(seed) = &seeds[0] else { return Ok(()) };
        vectorized!(for &Term { factor, a, b } in &self.sum.terms {
            let (twice, other) = (b == Some(a), b.map(|b| &inputs[b]));
            accumulate(&mut adjoints[a], if twice { 2.0 * factor } else { factor }, seed, other);
            if let Some(b) = b.filter(|_| !twice) {
                accumulate(&mut adjoints[b], factor, seed, Some(&inputs[a]));
            }
        });
        Ok(())
    }
}

/// out += `factor` · a · b, summed along each side that `out` lacks.
#[inline(always)]
pub fn accumulate(out: &mut Array, factor: f64, a: &Array, b: Option<&Array>) {
    const ONE: [Lanes; 1] = [Lanes([1.0; gp_simd::LANES])];
    let (rows, columns) = joint_shape([&*out, a, b.unwrap_or(a)]);
    let (chunks, to, (from_a, a)) = (chunks_for(rows), out.steps(), (a.steps(), &a.lanes[..]));
    let (from_b, b) =
        b.map_or((Steps { chunk: 0, column: 0 }, &ONE[..]), |b| (b.steps(), &b.lanes));
    if to.column == 0 {
        for chunk in 0..chunks {
            let mut sum = Lanes::ZERO;
            for column in 0..columns {
                sum = a[from_a.at(chunk, column)].mul_add(b[from_b.at(chunk, column)], sum);
            }
            let out = &mut out.lanes[to.at(chunk, 0)];
            *out = sum.mul_add(factor, *out);
        }
        return;
    }
    for column in 0..columns {
        for chunk in 0..chunks {
            let out = &mut out.lanes[to.at(chunk, column)];
            *out =
                (a[from_a.at(chunk, column)] * factor).mul_add(b[from_b.at(chunk, column)], *out);
        }
    }
}

//! Formulas, recorded once as operations on arrays and then run forwards and in reverse.
//!
//! Nodes and likelihoods write ordinary arithmetic on [`Var`]s. Each [`Op`] has a hand-derived
//! reverse pass, and a [`Program`] composes them. A part of a signal that is absent is the tape's
//! zero, and arithmetic with it records nothing.

mod adjoints;
mod array;
mod extract;
mod program;
mod reverse;
mod var;

use std::cell::RefCell;
use std::collections::HashMap;
use std::ops::{Index, Range};
use std::sync::Arc;

use crate::Result;
use crate::ops::Sum;
pub use adjoints::Adjoints;
pub use array::{Array, Reader, UNIFORM, chunks_for, joint_shape};
pub use program::Program;
pub use var::Var;

/// Where an array is kept, with what is known of its shape beforehand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Slot {
    pub index: usize,
    /// Whether it depends on the rows. The rest are computed once for each setting of the parameters.
    pub per_row: bool,
    /// Whether it may have several columns.
    pub wide: bool,
}

impl Slot {
    /// Its array, given those of the fixed stage and of the rows.
    #[inline(always)]
    pub fn of(self, arrays: [&[Array]; 2]) -> &Array {
        &arrays[usize::from(self.per_row)][self.index]
    }
}

/// An array that comes from outside a program.
#[derive(Clone, Debug)]
pub enum Source {
    /// A parameter that the experts share.
    Shared(usize),
    /// A scalar parameter, with its place for each expert.
    OwnScalar(Vec<usize>),
    /// A parameter for each inducing point, with its places for each expert.
    OwnVector(Vec<Range<usize>>),
    /// A column of the expert's inducing locations.
    Location(usize),
    /// What is added to the diagonal of a kernel matrix.
    Nugget,
    Input(usize),
    Variance(usize),
    /// The variance that all the rows have in an input.
    CommonVariance(usize),
    Target(usize),
    /// 1 where a target is present, and 0 where it is missing.
    Presence(usize),
    RowNumber,
    /// The sum over the experts of what their programs export under this number.
    Import(usize),
}

impl Source {
    fn is_trained(&self) -> bool {
        matches!(self, Self::Shared(_) | Self::OwnScalar(_) | Self::OwnVector(_) | Self::Import(_))
    }
}

/// What keys an operation's random numbers, besides its own name.
#[derive(Clone, Copy, Debug, Default)]
pub struct Keys {
    pub seed: u64,
    /// The training step, or the batch of draws.
    pub round: u64,
    pub expert: usize,
    /// Whether each odd draw has the normals of the one before, negated.
    pub antithetic: bool,
}

/// An operation's inputs, in the order that it was given them.
#[derive(Clone, Copy)]
pub struct Inputs<'a> {
    fixed: &'a [Array],
    rows: &'a [Array],
    slots: &'a [Slot],
    pub keys: Keys,
}

impl<'a> Inputs<'a> {
    #[inline(always)]
    pub fn get(&self, input: usize) -> &'a Array {
        self.slots[input].of([self.fixed, self.rows])
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.slots.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = &'a Array> + Clone {
        (0..self.len()).map(|input| self.get(input))
    }
}

impl Index<usize> for Inputs<'_> {
    type Output = Array;

    #[inline(always)]
    fn index(&self, input: usize) -> &Array {
        self.get(input)
    }
}

/// What a reverse pass reads: its forward pass, and the adjoint of each output that has one.
pub struct Pass<'a> {
    pub inputs: Inputs<'a>,
    pub outputs: &'a [Array],
    pub seeds: &'a [Option<Array>],
}

/// One operation. The reverse pass runs only if an output has an adjoint.
pub trait Op: Send + Sync {
    fn forward(&self, inputs: Inputs<'_>, outputs: &mut [Array]) -> Result<()>;

    /// Adds to the adjoint of each input. Sums, and operations that only draw, have none.
    fn reverse(&self, _pass: Pass<'_>, _adjoints: &mut [Array]) -> Result<()> {
        Ok(())
    }

    /// Whether its reverse pass deals with adjoints that are [stale](Array::is_stale), which saves
    /// zeroing them.
    fn takes_stale_adjoints(&self) -> bool {
        false
    }
}

#[derive(Clone)]
enum Action {
    Read(Source),
    /// Kept apart from other operations, so that neighbouring sums can be merged.
    Sum(Sum<Slot>),
    Apply(Arc<dyn Op>, Vec<Slot>),
}

#[derive(Clone)]
struct Record {
    action: Action,
    outputs: Vec<Slot>,
}

/// The record of some formulas.
pub struct Tape {
    records: RefCell<Vec<Record>>,
    /// Results that several formulas are likely to ask for, by operation and operands.
    known: RefCell<HashMap<(&'static str, [usize; 2]), Slot>>,
}

const ZERO: Slot = Slot { index: 0, per_row: false, wide: false };
const ONE: Slot = Slot { index: 1, ..ZERO };

impl Tape {
    pub fn new() -> Self {
        let record =
            |slot, value| Record { action: Action::Sum(Sum::of(value)), outputs: vec![slot] };
        Self {
            records: vec![record(ZERO, 0.0), record(ONE, 1.0)].into(),
            known: RefCell::default(),
        }
    }

    /// The number of operations so far.
    pub fn len(&self) -> usize {
        self.records.borrow().len()
    }

    pub fn zero(&self) -> Var<'_> {
        Var { tape: self, slot: ZERO }
    }

    pub fn constant(&self, value: f64) -> Var<'_> {
        match value {
            0.0 => self.zero(),
            1.0 => Var { tape: self, slot: ONE },
            _ => self.record_sum(Sum::of(value), false),
        }
    }

    pub fn sum<'t>(&'t self, terms: impl IntoIterator<Item = Var<'t>>) -> Var<'t> {
        terms.into_iter().fold(self.zero(), |sum, term| sum + term)
    }

    /// A scalar or a column from outside.
    pub fn read(&self, source: Source) -> Var<'_> {
        use Source::{Import, Input, Presence, RowNumber, Target, Variance};
        let per_row = matches!(
            source,
            Input(_) | Variance(_) | Target(_) | Presence(_) | RowNumber | Import(_)
        );
        self.record(Action::Read(source), per_row, &[false])[0]
    }

    /// The import of an array as wide as `like`.
    pub fn import<'t>(&'t self, number: usize, like: Var<'t>) -> Var<'t> {
        self.record(Action::Read(Source::Import(number)), true, &[like.slot.wide])[0]
    }

    /// Records `op`, which has an output for each entry of `wide`.
    pub fn apply<'t>(
        &'t self,
        op: impl Op + 'static,
        inputs: &[Var<'t>],
        wide: &[bool],
    ) -> Vec<Var<'t>> {
        let slots: Vec<Slot> = inputs.iter().map(|input| input.slot).collect();
        let per_row = slots.iter().any(|slot| slot.per_row);
        self.record(Action::Apply(Arc::new(op), slots), per_row, wide)
    }

    fn record_sum(&self, sum: Sum<Slot>, wide: bool) -> Var<'_> {
        let per_row = sum.operands().any(|slot| slot.per_row);
        self.record(Action::Sum(sum), per_row, &[wide])[0]
    }

    fn record(&self, action: Action, per_row: bool, wide: &[bool]) -> Vec<Var<'_>> {
        let first = self.slot_count();
        let slots = wide.iter().zip(first..).map(|(&wide, index)| Slot { index, per_row, wide });
        self.records.borrow_mut().push(Record { action, outputs: slots.clone().collect() });
        slots.map(|slot| Var { tape: self, slot }).collect()
    }

    fn slot_count(&self) -> usize {
        let records = self.records.borrow();
        records.last().and_then(|record| record.outputs.last()).map_or(0, |slot| slot.index + 1)
    }

    /// What `compute` gives, recorded only the first time that it is asked of these operands.
    pub fn once<'t>(
        &'t self,
        name: &'static str,
        operands: [Var<'t>; 2],
        compute: impl FnOnce() -> Var<'t>,
    ) -> Var<'t> {
        self.remember((name, operands.map(|operand| operand.slot.index)), compute)
    }

    /// [`once`](Self::once), for a number in place of operands.
    pub fn once_for<'t>(
        &'t self,
        name: &'static str,
        number: usize,
        compute: impl FnOnce() -> Var<'t>,
    ) -> Var<'t> {
        self.remember((name, [number; 2]), compute)
    }

    fn remember<'t>(
        &'t self,
        key: (&'static str, [usize; 2]),
        compute: impl FnOnce() -> Var<'t>,
    ) -> Var<'t> {
        let known = self.known.borrow().get(&key).copied();
        let slot = known.unwrap_or_else(|| compute().slot);
        self.known.borrow_mut().insert(key, slot);
        Var { tape: self, slot }
    }
}

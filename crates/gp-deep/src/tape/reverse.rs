//! The reverse run of a stage.
//!
//! An operation adds to the adjoints of its inputs. A sum does not: each array gathers its terms from
//! all the sums that read it, so that its adjoint is written in one pass over the memory.

use super::program::{Stage, Step};
use super::{Adjoints, Array, Inputs, Keys, Pass, Slot};
use crate::Result;
use crate::ops::{Sum, Term, write_products};

#[derive(Clone)]
pub enum Move {
    /// Adds to this array's adjoint.
    Gather(Slot, Vec<Pull>),
    /// The reverse pass of the step in this place.
    Reverse(usize),
    /// The adjoint of this array is done with.
    Release(usize),
}

/// `factor` · the adjoint of the array `sum` · `other`.
#[derive(Clone)]
pub struct Pull {
    factor: f64,
    sum: usize,
    other: Option<Slot>,
}

/// Each operand of a sum that is kept at `place`, with a term of its adjoint.
fn pulls(place: usize, sum: &Sum<Slot>) -> impl Iterator<Item = (Slot, Pull)> {
    sum.terms.iter().flat_map(move |&Term { factor, a, b }| {
        let pull = |factor, other| Pull { factor, sum: place, other };
        match b {
            Some(b) if b == a => vec![(a, pull(2.0 * factor, Some(a)))],
            Some(b) => vec![(a, pull(factor, Some(b))), (b, pull(factor, Some(a)))],
            None => vec![(a, pull(factor, None))],
        }
    })
}

impl Stage {
    /// Lists its moves. `sums` has the sum of each step that is one, and `is_trained` says which
    /// arrays depend on a parameter.
    pub(super) fn plan_reverse(
        &mut self,
        per_row: bool,
        sums: &[Option<Sum<Slot>>],
        is_trained: impl Fn(Slot) -> bool,
    ) {
        let slot = |index| Slot { index, per_row, wide: false };
        // For each array, its terms so far, and the sums whose adjoints it is the last to read.
        let mut waiting = vec![(Vec::new(), Vec::new()); self.arrays];
        let gather = |moves: &mut Vec<Move>, index, (pulls, done): (Vec<Pull>, Vec<usize>)| {
            moves.extend((!pulls.is_empty()).then(|| Move::Gather(slot(index), pulls)));
            moves.extend(done.into_iter().map(Move::Release));
        };
        let mut is_source = vec![false; self.arrays];
        self.sources.iter().for_each(|&(index, _)| is_source[index] = true);
        for (place, (Step { outputs, .. }, sum)) in self.steps.iter().zip(sums).enumerate().rev() {
            for index in outputs.clone().rev() {
                gather(&mut self.moves, index, std::mem::take(&mut waiting[index]));
            }
            match sum {
                _ if !is_trained(slot(outputs.start)) => {
                    self.moves.extend(outputs.clone().map(Move::Release));
                }
                None => self.moves.push(Move::Reverse(place)),
                Some(sum) => {
                    let mut earliest = None;
                    for (operand, pull) in
                        pulls(outputs.start, sum).filter(|pair| is_trained(pair.0))
                    {
                        if operand.per_row == per_row && !is_source[operand.index] {
                            waiting[operand.index].0.push(pull);
                            earliest = Some(operand.index.min(earliest.unwrap_or(usize::MAX)));
                        } else {
                            self.moves.push(Move::Gather(operand, vec![pull]));
                        }
                    }
                    match earliest {
                        Some(operand) => waiting[operand].1.push(outputs.start),
                        None => self.moves.push(Move::Release(outputs.start)),
                    }
                }
            }
        }
    }

    /// Each pair holds the fixed stage's and then the rows'.
    pub(super) fn reverse(
        &self,
        per_row: bool,
        values: [&[Array]; 2],
        adjoints: [&mut Adjoints; 2],
    ) -> Result<()> {
        let (own, stage) = (usize::from(per_row), |slot: &Slot| usize::from(slot.per_row));
        let (mut seeds, mut taken) = (Vec::new(), Vec::new());
        for action in &self.moves {
            match action {
                Move::Gather(slot, pulls) => {
                    if pulls.iter().all(|pull| adjoints[own].get(pull.sum).is_none()) {
                        continue;
                    }
                    let mut adjoint =
                        adjoints[stage(slot)].take(slot.index, slot.of(values).shape());
                    let products = pulls.iter().filter_map(|&Pull { factor, sum, other }| {
                        Some((factor, adjoints[own].get(sum)?, other.map(|other| other.of(values))))
                    });
                    let start = std::mem::take(&mut adjoint.is_stale).then_some(0.0);
                    write_products(&mut adjoint, start, products);
                    adjoints[stage(slot)].put(slot.index, adjoint);
                }
                Move::Reverse(place) => {
                    let Step { op, inputs: slots, outputs } = &self.steps[*place];
                    seeds.extend(outputs.clone().map(|index| adjoints[own].remove(index)));
                    if seeds.iter().any(Option::is_some) {
                        for slot in slots {
                            taken.push(
                                adjoints[stage(slot)].take(slot.index, slot.of(values).shape()),
                            );
                        }
                        if !op.takes_stale_adjoints() {
                            taken.iter_mut().for_each(Array::settle);
                        }
                        let inputs = Inputs {
                            fixed: values[0],
                            rows: values[1],
                            slots,
                            keys: Keys::default(),
                        };
                        let outputs = &values[own][outputs.clone()];
                        op.reverse(Pass { inputs, outputs, seeds: &seeds }, &mut taken)?;
                        for (slot, adjoint) in slots.iter().zip(taken.drain(..)) {
                            adjoints[stage(slot)].put(slot.index, adjoint);
                        }
                    }
                    seeds.drain(..).flatten().for_each(|seed| adjoints[own].retire(seed));
                }
                Move::Release(index) => adjoints[own].release(*index),
            }
        }
        Ok(())
    }
}

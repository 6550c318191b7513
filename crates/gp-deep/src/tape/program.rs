//! Runs operations forwards, and composes their reverse passes.

use std::ops::Range;
use std::sync::Arc;

use gp_simd::threads::serially;

use super::{Array, Inputs, Keys, Op, Pass, Slot, Source};
use crate::Result;

#[derive(Clone)]
pub(super) struct Step {
    pub op: Arc<dyn Op>,
    pub inputs: Vec<Slot>,
    pub outputs: Range<usize>,
}

/// Operations whose arrays lie in one vector.
#[derive(Clone, Default)]
pub struct Stage {
    pub(super) steps: Vec<Step>,
    /// The arrays to fill first.
    pub sources: Vec<(usize, Source)>,
    pub arrays: usize,
    pub wide_arrays: usize,
}

/// What is done once for each setting of the parameters, and then for each block of rows.
#[derive(Clone, Default)]
pub struct Program {
    pub fixed: Stage,
    pub rows: Stage,
    pub outputs: Vec<Slot>,
}

/// The adjoints of one stage's arrays. One that is done with serves again while it is in the cache.
#[derive(Default)]
pub struct Adjoints {
    live: Vec<Option<Array>>,
    spare: Vec<Array>,
}

impl Adjoints {
    /// An array's adjoint so far, to be [put](Self::put) back.
    fn take(&mut self, index: usize, shape: (usize, usize)) -> Array {
        if self.live.len() <= index {
            self.live.resize_with(index + 1, || None);
        }
        self.live[index].take().unwrap_or_else(|| {
            match self.spare.iter().rposition(|spare| spare.shape() == shape) {
                Some(place) => self.spare.swap_remove(place),
                None => {
                    let mut zeros = Array::default();
                    zeros.reshape(shape);
                    zeros
                }
            }
        })
    }

    fn put(&mut self, index: usize, mut adjoint: Array) {
        adjoint.settle();
        match &mut self.live[index] {
            Some(sum) => {
                sum.add(&adjoint);
                self.retire(adjoint);
            }
            empty => *empty = Some(adjoint),
        }
    }

    fn retire(&mut self, adjoint: Array) {
        self.spare.push(adjoint);
        self.spare.last_mut().into_iter().for_each(|spare| spare.is_stale = true);
    }

    pub fn update(&mut self, index: usize, shape: (usize, usize), change: impl FnOnce(&mut Array)) {
        let mut adjoint = self.take(index, shape);
        adjoint.settle();
        change(&mut adjoint);
        self.put(index, adjoint);
    }

    pub fn get(&self, index: usize) -> Option<&Array> {
        self.live.get(index)?.as_ref()
    }

    /// Adds another's adjoints.
    pub fn add(&mut self, other: &Self) {
        for (index, term) in other.live.iter().enumerate() {
            if let Some(term) = term {
                self.update(index, term.shape(), |sum| sum.add(term));
            }
        }
    }

    /// Sets all to zero.
    pub fn clear(&mut self) {
        for index in 0..self.live.len() {
            self.live[index].take().into_iter().for_each(|adjoint| self.retire(adjoint));
        }
    }
}

impl Program {
    pub fn forward_fixed(&self, fixed: &mut [Array], keys: Keys) -> Result<()> {
        serially(|| {
            self.fixed.steps.iter().try_for_each(|Step { op, inputs: slots, outputs }| {
                let (fixed, later) = fixed.split_at_mut(outputs.start);
                op.forward(Inputs { fixed, rows: &[], slots, keys }, &mut later[..outputs.len()])
            })
        })
    }

    pub fn forward_rows(&self, fixed: &[Array], rows: &mut [Array], keys: Keys) -> Result<()> {
        serially(|| {
            self.rows.steps.iter().try_for_each(|Step { op, inputs: slots, outputs }| {
                let (rows, later) = rows.split_at_mut(outputs.start);
                op.forward(Inputs { fixed, rows, slots, keys }, &mut later[..outputs.len()])
            })
        })
    }

    /// Frees the fixed arrays that neither the rows nor the outputs read.
    pub fn forget_unread(&self, fixed: &mut [Array]) {
        let mut read = vec![false; fixed.len()];
        let slots = self.rows.steps.iter().flat_map(|step| &step.inputs).chain(&self.outputs);
        slots.filter(|slot| !slot.per_row).for_each(|slot| read[slot.index] = true);
        fixed
            .iter_mut()
            .zip(read)
            .filter(|(_, read)| !read)
            .for_each(|(array, _)| *array = Array::default());
    }

    /// Carries a block's adjoints back to its sources, and adds to those of the fixed stage.
    pub fn reverse_rows(&self, values: [&[Array]; 2], adjoints: [&mut Adjoints; 2]) -> Result<()> {
        serially(|| reverse(&self.rows, true, values, adjoints))
    }

    pub fn reverse_fixed(&self, fixed: &[Array], adjoints: &mut Adjoints) -> Result<()> {
        serially(|| reverse(&self.fixed, false, [fixed, &[]], [adjoints, &mut Adjoints::default()]))
    }
}

/// Each pair holds the fixed stage's and then the rows'.
fn reverse(
    stage: &Stage,
    per_row: bool,
    values: [&[Array]; 2],
    adjoints: [&mut Adjoints; 2],
) -> Result<()> {
    let (own, mut seeds, mut taken) = (usize::from(per_row), Vec::new(), Vec::new());
    adjoints[own].live.resize_with(stage.arrays, || None);
    for Step { op, inputs: slots, outputs } in stage.steps.iter().rev() {
        seeds.extend(adjoints[own].live[outputs.clone()].iter_mut().map(Option::take));
        if seeds.iter().any(Option::is_some) {
            let inputs = Inputs { fixed: values[0], rows: values[1], slots, keys: Keys::default() };
            for (slot, value) in slots.iter().zip(inputs.iter()) {
                taken.push(adjoints[usize::from(slot.per_row)].take(slot.index, value.shape()));
            }
            if !op.takes_stale_adjoints() {
                taken.iter_mut().for_each(Array::settle);
            }
            op.reverse(
                Pass { inputs, outputs: &values[own][outputs.clone()], seeds: &seeds },
                &mut taken,
            )?;
            for (slot, adjoint) in slots.iter().zip(taken.drain(..)) {
                adjoints[usize::from(slot.per_row)].put(slot.index, adjoint);
            }
        }
        seeds.drain(..).flatten().for_each(|seed| adjoints[own].retire(seed));
    }
    Ok(())
}

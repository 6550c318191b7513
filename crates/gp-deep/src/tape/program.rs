//! Operations in order, and their forward run.

use std::ops::Range;
use std::sync::Arc;

use gp_simd::threads::serially;

use super::reverse::Move;
use super::{Adjoints, Array, Inputs, Keys, Op, Slot, Source};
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
    /// The reverse run.
    pub(super) moves: Vec<Move>,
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
        serially(|| self.rows.reverse(true, values, adjoints))
    }

    pub fn reverse_fixed(&self, fixed: &[Array], adjoints: &mut Adjoints) -> Result<()> {
        serially(|| self.fixed.reverse(false, [fixed, &[]], [adjoints, &mut Adjoints::default()]))
    }
}

//! What a family of kernels reads its points and parameters from, and adds its derivatives to.

use gp_simd::Lanes;

use crate::points::Block;

/// Where a leaf's inputs and parameters are among all those of its kernel.
#[derive(Clone, Debug)]
pub(crate) struct Layout {
    pub inputs: Vec<usize>,
    /// Each input's mean and standard deviation, over the points that the kernel was bound to.
    pub moments: Vec<(f64, f64)>,
    /// For each slot, the index of each input's value; empty where an optional slot is absent.
    pub slots: Vec<Vec<usize>>,
}

/// A block of row points, some column points, and the parameters to evaluate them with.
pub struct Tile<'a> {
    pub(crate) rows: Block<'a>,
    pub(crate) columns: Block<'a>,
    pub(crate) values: &'a [f64],
    pub(crate) layout: &'a Layout,
}

impl Tile<'_> {
    /// The number of inputs that this kernel reads.
    #[inline(always)]
    pub fn inputs(&self) -> usize {
        self.layout.inputs.len()
    }

    /// One input of the row points.
    #[inline(always)]
    pub fn rows(&self, input: usize) -> Lanes {
        self.rows.inputs[self.layout.inputs[input]]
    }

    /// The same, less its mean over the points that the kernel was bound to.
    #[inline(always)]
    pub fn centred_rows(&self, input: usize) -> Lanes {
        self.rows(input) - self.layout.moments[input].0
    }

    /// One input of the column points.
    #[inline(always)]
    pub fn columns(&self, input: usize) -> &[f64] {
        &self.columns.inputs[self.layout.inputs[input]].0[..self.columns.len]
    }

    /// A slot's value for one input, or for input 0 if it is a single number. Absent ones are 0.
    #[inline(always)]
    pub fn value(&self, slot: usize, input: usize) -> f64 {
        self.layout.slots[slot].get(input).map_or(0.0, |&index| self.values[index])
    }

    /// Whether an optional slot has a value.
    #[inline(always)]
    pub fn has(&self, slot: usize) -> bool {
        !self.layout.slots[slot].is_empty()
    }
}

/// Running sums of derivatives, one for each row point.
pub struct RowSums<'a> {
    pub(crate) sums: &'a mut [Lanes],
    pub(crate) layout: &'a Layout,
}

impl RowSums<'_> {
    /// Adds to the sum of a parameter, counted as in [`Tile::value`].
    #[inline(always)]
    pub fn add_parameter(&mut self, slot: usize, input: usize, sum: Lanes) {
        if let Some(&index) = self.layout.slots[slot].get(input) {
            self.sums[index] += sum;
        }
    }

    /// Adds to the sum of an input, in [`contract_inputs`](crate::Covariance::contract_inputs).
    #[inline(always)]
    pub fn add_input(&mut self, input: usize, sum: Lanes) {
        self.sums[self.layout.inputs[input]] += sum;
    }
}

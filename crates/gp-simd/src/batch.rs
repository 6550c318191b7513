//! Small matrices of one shape, held so that one instruction works on them all.

use std::ops::{Index, IndexMut};

use crate::Octet;

/// [`BATCH`](crate::BATCH) matrices, one in each lane. Indexing gives a row.
///
/// Rows and columns are padded to a multiple of [`Batch::BLOCK`], so that loops need no ragged edge.
#[derive(Clone, Debug, Default)]
pub struct Batch {
    entries: Vec<Octet>,
    rows: usize,
    columns: usize,
    stride: usize,
}

impl Batch {
    /// The side of the blocks that the padding completes.
    pub const BLOCK: usize = 4;

    /// Gives it a shape. If that is a new one, it is filled with zeros.
    pub fn reshape(&mut self, rows: usize, columns: usize) {
        if (rows, columns) != self.shape() {
            // An odd stride spreads a column over the cache's sets.
            (self.rows, self.columns) = (rows, columns);
            self.stride = columns.next_multiple_of(Self::BLOCK) + 1;
            self.entries.clear();
            self.entries.resize(rows.next_multiple_of(Self::BLOCK) * self.stride, Octet::ZERO);
        }
    }

    /// The rows and the columns, without the padding.
    #[inline(always)]
    pub fn shape(&self) -> (usize, usize) {
        (self.rows, self.columns)
    }

    /// The first `columns` entries of each row in the block that starts at `row`.
    #[inline(always)]
    pub fn block(&self, row: usize, columns: usize) -> [&[Octet]; Self::BLOCK] {
        [
            &self[row][..columns],
            &self[row + 1][..columns],
            &self[row + 2][..columns],
            &self[row + 3][..columns],
        ]
    }
}

impl Index<usize> for Batch {
    type Output = [Octet];

    #[inline(always)]
    fn index(&self, row: usize) -> &[Octet] {
        &self.entries[row * self.stride..][..self.stride]
    }
}

impl IndexMut<usize> for Batch {
    #[inline(always)]
    fn index_mut(&mut self, row: usize) -> &mut [Octet] {
        &mut self.entries[row * self.stride..][..self.stride]
    }
}

//! The matrices that operations read and write.

use gp_linalg::{View, Write, write_product};
use gp_simd::{LANES, Lanes, Octet, vectorized};
use nalgebra::DMatrix;

use crate::Result;

/// The rows of an array that is the same in every row, whatever their number.
pub const UNIFORM: usize = 0;

/// A column-major matrix, each column padded to whole [`Lanes`].
///
/// A [`UNIFORM`] array holds each entry in all the lanes of one vector, and its adjoint holds partial
/// sums there. The padding of a value is finite, and that of an adjoint is zero.
#[derive(Clone, Debug, Default)]
pub struct Array {
    pub lanes: Vec<Lanes>,
    /// Whether it stands for zeros, whatever it holds.
    pub is_stale: bool,
    rows: usize,
    columns: usize,
}

/// How to find an entry of an array, repeating it along a side that it lacks.
#[derive(Clone, Copy)]
pub struct Steps {
    pub chunk: usize,
    pub column: usize,
}

impl Steps {
    #[inline(always)]
    pub fn swapped(self) -> Self {
        Self { chunk: self.column, column: self.chunk }
    }

    #[inline(always)]
    pub fn at(self, chunk: usize, column: usize) -> usize {
        chunk * self.chunk + column * self.column
    }
}

/// An array's entries, ready for an inner loop.
#[derive(Clone, Copy)]
pub struct Reader<'a> {
    lanes: &'a [Lanes],
    pub steps: Steps,
}

impl<'a> Reader<'a> {
    pub const ZERO: Self = Self { lanes: &[Lanes::ZERO], steps: Steps { chunk: 0, column: 0 } };
    pub const ONE: Self = Self { lanes: &[Lanes([1.0; LANES])], ..Self::ZERO };

    #[inline(always)]
    pub fn at(&self, chunk: usize, column: usize) -> Lanes {
        *self.get(chunk, column)
    }

    #[inline(always)]
    pub fn get(&self, chunk: usize, column: usize) -> &'a Lanes {
        &self.lanes[self.steps.at(chunk, column)]
    }
}

/// The shape that all of these repeat to.
pub fn joint_shape<'a>(arrays: impl IntoIterator<Item = &'a Array>) -> (usize, usize) {
    let wider = |(rows, columns): (usize, usize), array: &Array| {
        (rows.max(array.rows), columns.max(array.columns))
    };
    arrays.into_iter().fold((UNIFORM, 1), wider)
}

/// The vectors in a column of this many rows.
#[inline(always)]
pub fn chunks_for(rows: usize) -> usize {
    rows.div_ceil(LANES).max(1)
}

impl Array {
    #[inline(always)]
    pub fn shape(&self) -> (usize, usize) {
        (self.rows, self.columns)
    }

    #[inline(always)]
    pub fn chunks(&self) -> usize {
        chunks_for(self.rows)
    }

    #[inline(always)]
    pub fn steps(&self) -> Steps {
        let column = if self.columns > 1 { self.chunks() } else { 0 };
        Steps { chunk: usize::from(self.rows != UNIFORM), column }
    }

    #[inline(always)]
    pub fn reader(&self) -> Reader<'_> {
        Reader { lanes: &self.lanes, steps: self.steps() }
    }

    #[inline(always)]
    pub fn add_at(&mut self, chunk: usize, column: usize, term: Lanes) {
        *self.lanes_mut(chunk, column) += term;
    }

    #[inline(always)]
    pub fn lanes_mut(&mut self, chunk: usize, column: usize) -> &mut Lanes {
        let place = self.steps().at(chunk, column);
        &mut self.lanes[place]
    }

    #[inline(always)]
    pub fn get(&self, row: usize, column: usize) -> f64 {
        self.lanes[self.steps().at(row / LANES, column)].0[row % LANES]
    }

    #[inline(always)]
    pub fn get_mut(&mut self, row: usize, column: usize) -> &mut f64 {
        let place = self.steps().at(row / LANES, column);
        &mut self.lanes[place].0[row % LANES]
    }

    /// Keeps the entries if the shape is the same, and zeroes them if not.
    pub fn reshape(&mut self, shape: (usize, usize)) {
        if self.shape() != shape {
            (self.rows, self.columns) = shape;
            self.lanes.clear();
            self.lanes.resize(self.chunks() * self.columns, Lanes::ZERO);
        }
    }

    pub fn clear(&mut self) {
        self.lanes.fill(Lanes::ZERO);
    }

    /// Writes the zeros that it may stand for.
    pub fn settle(&mut self) {
        if self.is_stale {
            self.is_stale = false;
            self.clear();
        }
    }

    /// Becomes a uniform row.
    pub fn set_row(&mut self, values: impl ExactSizeIterator<Item = f64>) {
        self.reshape((UNIFORM, values.len()));
        vectorized!(for (lanes, value) in self.lanes.iter_mut().zip(values) {
            *lanes = value.into();
        });
    }

    pub fn set_scalar(&mut self, value: f64) {
        self.set_row([value].into_iter());
    }

    /// Becomes a column, padded with its last value.
    pub fn set_column(&mut self, values: impl ExactSizeIterator<Item = f64>) {
        self.reshape((values.len(), 1));
        self.column_mut(0).iter_mut().zip(values).for_each(|(entry, value)| *entry = value);
        let rows = self.rows;
        let entries = bytemuck::cast_slice_mut::<_, f64>(&mut self.lanes);
        let last = entries[rows.saturating_sub(1)];
        entries[rows..].fill(last);
    }

    /// One column, without its padding.
    #[inline(always)]
    pub fn column(&self, column: usize) -> &[f64] {
        &bytemuck::cast_slice(&self.lanes)[column * self.stride()..][..self.rows]
    }

    #[inline(always)]
    pub fn column_mut(&mut self, column: usize) -> &mut [f64] {
        let (first, rows) = (column * self.stride(), self.rows);
        &mut bytemuck::cast_slice_mut(&mut self.lanes)[first..][..rows]
    }

    /// Its entries in shorter vectors, for a pass that keeps many in the registers.
    #[inline(always)]
    pub fn octets(&self) -> &[Octet] {
        bytemuck::cast_slice(&self.lanes)
    }

    #[inline(always)]
    pub fn octets_mut(&mut self) -> &mut [Octet] {
        bytemuck::cast_slice_mut(&mut self.lanes)
    }

    /// The adjoint of a scalar, from its partial sums.
    pub fn lane_sum(&self) -> f64 {
        self.lanes[0].sum()
    }

    /// Adds an array of the same shape.
    pub fn add(&mut self, other: &Self) {
        vectorized!(for (sum, term) in self.lanes.iter_mut().zip(&other.lanes) {
            *sum += *term;
        });
    }

    #[inline(always)]
    fn stride(&self) -> usize {
        self.chunks() * LANES
    }

    pub fn view(&self) -> Result<View<'_>> {
        Ok(View::new(bytemuck::cast_slice(&self.lanes), self.shape(), self.stride())?)
    }

    /// Writes `scale` · A B with its first entry at `corner`.
    pub fn write_product(
        &mut self,
        (row, column): (usize, usize),
        write: Write,
        scale: f64,
        [a, b]: [View<'_>; 2],
    ) -> Result<()> {
        let stride = self.stride();
        let entries = &mut bytemuck::cast_slice_mut(&mut self.lanes)[row + column * stride..];
        Ok(write_product((entries, stride), write, scale, a, b)?)
    }

    /// Becomes A B.
    pub fn set_product(&mut self, a: View<'_>, b: View<'_>) -> Result<()> {
        self.reshape((a.shape().0, b.shape().1));
        self.write_product((0, 0), Write::Replace, 1.0, [a, b])
    }

    /// Adds `scale` · A B.
    pub fn add_product(&mut self, scale: f64, a: View<'_>, b: View<'_>) -> Result<()> {
        let write = if std::mem::take(&mut self.is_stale) { Write::Replace } else { Write::Add };
        self.write_product((0, 0), write, scale, [a, b])
    }

    pub fn set_matrix(&mut self, matrix: &DMatrix<f64>) {
        self.reshape(matrix.shape());
        for (column, values) in matrix.as_slice().chunks_exact(matrix.nrows()).enumerate() {
            self.column_mut(column).copy_from_slice(values);
        }
    }

    /// Fills a matrix of the same shape.
    pub fn copy_to(&self, matrix: &mut DMatrix<f64>) {
        for (column, values) in matrix.as_mut_slice().chunks_exact_mut(self.rows).enumerate() {
            values.copy_from_slice(self.column(column));
        }
    }
}

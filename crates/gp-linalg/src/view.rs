//! Products of matrices that lie in the caller's own memory.

use std::ops::Range;

use nalgebra::DMatrix;

use crate::backend;
use crate::error::{Error, check_shape};

/// A column-major matrix in a slice, or its transpose.
#[derive(Clone, Copy, Debug)]
pub struct View<'a> {
    pub(crate) values: &'a [f64],
    /// The rows and columns as stored.
    pub(crate) stored: (usize, usize),
    pub(crate) stride: usize,
    pub(crate) is_transposed: bool,
}

impl<'a> View<'a> {
    /// A matrix whose columns start `stride` apart.
    ///
    /// # Errors
    ///
    /// If the columns overlap or run past the slice.
    pub fn new(values: &'a [f64], shape: (usize, usize), stride: usize) -> Result<Self, Error> {
        check_layout(values.len(), shape, stride)?;
        Ok(Self { values, stored: shape, stride, is_transposed: false })
    }

    /// Its transpose, in the same memory.
    #[must_use]
    pub fn transposed(self) -> Self {
        Self { is_transposed: !self.is_transposed, ..self }
    }

    /// Those of these rows that it has.
    #[must_use]
    pub fn rows(self, rows: Range<usize>) -> Self {
        self.transposed().columns(rows).transposed()
    }

    /// Those of these columns that it has.
    #[must_use]
    pub fn columns(self, columns: Range<usize>) -> Self {
        let end = columns.end.min(self.shape().1);
        let (first, count) = (columns.start.min(end), end.saturating_sub(columns.start));
        let (offset, stored) = if self.is_transposed {
            (first, (count, self.stored.1))
        } else {
            (first * self.stride, (self.stored.0, count))
        };
        Self { values: self.values.get(offset..).unwrap_or_default(), stored, ..self }
    }

    /// Its rows and columns.
    pub fn shape(self) -> (usize, usize) {
        if self.is_transposed { (self.stored.1, self.stored.0) } else { self.stored }
    }
}

impl<'a> From<&'a DMatrix<f64>> for View<'a> {
    fn from(matrix: &'a DMatrix<f64>) -> Self {
        let (values, stored) = (matrix.as_slice(), matrix.shape());
        Self { values, stored, stride: stored.0, is_transposed: false }
    }
}

/// Whether a product is added to what its place holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Write {
    /// C ← A B.
    Replace,
    /// C ← C + A B.
    Add,
}

/// Writes `scale` · A B to the matrix in `c`, whose columns start `stride` apart.
///
/// # Errors
///
/// If A's columns do not match B's rows, or the product does not fit `c`.
pub fn write_product(
    (c, stride): (&mut [f64], usize),
    write: Write,
    scale: f64,
    a: View<'_>,
    b: View<'_>,
) -> Result<(), Error> {
    let ((rows, depth), (found, columns)) = (a.shape(), b.shape());
    check_shape("the right factor's rows", depth, found)?;
    check_layout(c.len(), (rows, columns), stride)?;
    if rows > 0 && columns > 0 && depth > 0 {
        backend::multiply((c, stride), write, scale, a, b);
    } else if rows > 0 && write == Write::Replace {
        c.chunks_mut(stride).take(columns).for_each(|column| column[..rows].fill(0.0));
    }
    Ok(())
}

fn check_layout(
    length: usize,
    (rows, columns): (usize, usize),
    stride: usize,
) -> Result<(), Error> {
    if rows == 0 || columns == 0 {
        return Ok(());
    }
    check_shape("the least stride", stride.max(rows), stride)?;
    let needed = (columns - 1).saturating_mul(stride).saturating_add(rows);
    check_shape("the least length of a matrix's slice", needed.max(length), length)
}

//! Products of whole matrices, and their storage.

use gp_simd::vectorized;
use nalgebra::{DMatrix, DVector};

use crate::error::{Error, check_shape};
use crate::{Write, backend, write_product};

/// A zero matrix whose memory is taken only as it is written, so that an unused triangle is free.
pub fn zeros(rows: usize, columns: usize) -> DMatrix<f64> {
    DMatrix::from_vec(rows, columns, vec![0.0; rows * columns])
}

/// One column, as a slice.
///
/// # Panics
///
/// If there is no such column.
#[inline(always)]
pub fn column(matrix: &DMatrix<f64>, index: usize) -> &[f64] {
    &matrix.as_slice()[index * matrix.nrows()..][..matrix.nrows()]
}

/// The diagonal of A Aᵀ.
pub fn squared_row_norms(a: &DMatrix<f64>) -> DVector<f64> {
    let mut sums = vec![0.0; a.nrows()];
    vectorized!(for column in a.as_slice().chunks_exact(sums.len().max(1)) {
        for (sum, entry) in sums.iter_mut().zip(column) {
            *sum = entry.mul_add(*entry, *sum);
        }
    });
    sums.into()
}

/// A B.
///
/// # Errors
///
/// If A's columns do not match B's rows.
pub fn product(a: &DMatrix<f64>, b: &DMatrix<f64>) -> Result<DMatrix<f64>, Error> {
    let mut c = zeros(a.nrows(), b.ncols());
    write_product((c.as_mut_slice(), a.nrows()), Write::Replace, 1.0, a.into(), b.into())?;
    Ok(c)
}

/// C ← C + `scale` · A Aᵀ, in C's lower triangle.
///
/// # Errors
///
/// If C is not square with as many rows as A.
pub fn add_symmetric_product(
    c: &mut DMatrix<f64>,
    scale: f64,
    a: &DMatrix<f64>,
) -> Result<(), Error> {
    check_shape("the sum's rows", a.nrows(), c.nrows())?;
    check_shape("the sum's columns", a.nrows(), c.ncols())?;
    if !a.is_empty() {
        backend::rank_update(c, scale, a);
    }
    Ok(())
}

/// Copies the lower triangle of the leading square into the upper one.
pub fn mirror_lower(matrix: &mut DMatrix<f64>) {
    const BLOCK: usize = 32;
    let order = matrix.nrows().min(matrix.ncols());
    for first in (0..order).step_by(BLOCK) {
        for row in first..order {
            for column in first..row.min(first + BLOCK) {
                matrix[(column, row)] = matrix[(row, column)];
            }
        }
    }
}

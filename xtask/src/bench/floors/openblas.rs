//! LAPACK's routines, called directly.
#![allow(unsafe_code, reason = "the BLAS boundary")]

use std::ffi::c_int;

use anyhow::{Result, ensure};
use nalgebra::DMatrix;

use super::Layout;

unsafe extern "C" {
    safe fn openblas_set_num_threads(threads: c_int);
}

pub(super) fn factor_and_invert(
    matrix: &mut DMatrix<f64>,
    _scratch: &mut DMatrix<f64>,
    layout: Layout,
    threads: usize,
) -> Result<()> {
    openblas_set_num_threads(threads as c_int);
    let triangle = if layout == Layout::Plain { b'L' } else { b'U' };
    let (order, mut info) = (order(matrix), 0);
    for routine in [lapack::dpotrf, lapack::dpotri] {
        // SAFETY: the matrix is order × order.
        unsafe { routine(triangle, order, matrix.as_mut_slice(), order, &mut info) };
        ensure!(info == 0, "LAPACK failed with code {info}");
    }
    Ok(())
}

pub(super) fn solve(lower: &DMatrix<f64>, sides: &mut [f64], layout: Layout, threads: usize) {
    openblas_set_num_threads(threads as c_int);
    let (order, count) = (order(lower), (sides.len() / lower.nrows()) as i32);
    let (side, transpose, m, n) = match layout {
        Layout::Plain => (b'L', b'N', order, count),
        Layout::Transposed => (b'R', b'T', count, order),
    };
    let lower = lower.as_slice();
    // SAFETY: `sides` holds at least m × n values, and L's order is their length on this side.
    unsafe { blas::dtrsm(side, b'L', transpose, b'N', m, n, 1.0, lower, order, sides, m) };
}

/// C ← A B, where A has this shape.
pub(super) fn multiply(
    c: &mut [f64],
    a: &[f64],
    b: &[f64],
    [rows, depth]: [usize; 2],
    threads: usize,
) {
    openblas_set_num_threads(threads as c_int);
    let columns = b.len() / depth;
    assert!(a.len() == rows * depth && c.len() == rows * columns);
    let [m, n, k] = [rows, columns, depth].map(|size| size as i32);
    // SAFETY: A is m × k, B holds at least k × n values, and C is m × n.
    unsafe { blas::dgemm(b'N', b'N', m, n, k, 1.0, a, m, b, k, 0.0, c, m) };
}

fn order(matrix: &DMatrix<f64>) -> i32 {
    assert!(matrix.is_square());
    matrix.nrows() as i32
}

//! faer's routines, called directly.

use anyhow::Result;
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor::{cholesky_in_place, cholesky_in_place_scratch};
use faer::linalg::matmul::triangular::BlockStructure::{TriangularLower, TriangularUpper};
use faer::linalg::matmul::triangular::matmul;
use faer::linalg::triangular_inverse::invert_lower_triangular;
use faer::linalg::triangular_solve::solve_lower_triangular_in_place;
use faer::{Accum, MatMut, MatRef, Par};
use nalgebra::DMatrix;

use super::Layout;

pub(super) fn factor_and_invert(
    matrix: &mut DMatrix<f64>,
    scratch: &mut DMatrix<f64>,
    layout: Layout,
    threads: usize,
) -> Result<()> {
    let (order, par) = (matrix.nrows(), par(threads));
    let [mut a, mut root] = [matrix, scratch].map(|each| view(each.as_mut_slice(), order, layout));
    let mut memory =
        MemBuffer::new(cholesky_in_place_scratch::<f64>(order, par, Default::default()));
    cholesky_in_place(
        a.as_mut(),
        Default::default(),
        par,
        MemStack::new(&mut memory),
        Default::default(),
    )?;
    invert_lower_triangular(root.as_mut(), a.as_ref(), par);
    let (left, right) = (root.as_ref().transpose(), root.as_ref());
    matmul(
        a,
        TriangularLower,
        Accum::Replace,
        left,
        TriangularUpper,
        right,
        TriangularLower,
        1.0,
        par,
    );
    Ok(())
}

pub(super) fn solve(lower: &DMatrix<f64>, sides: &mut [f64], layout: Layout, threads: usize) {
    let order = lower.nrows();
    let lower = MatRef::from_column_major_slice(lower.as_slice(), order, order);
    solve_lower_triangular_in_place(lower, view(sides, order, layout), par(threads));
}

/// C ← A B, where A has this shape.
pub(super) fn multiply(
    c: &mut [f64],
    a: &[f64],
    b: &[f64],
    [rows, depth]: [usize; 2],
    threads: usize,
) {
    let a = MatRef::from_column_major_slice(a, rows, depth);
    let b = MatRef::from_column_major_slice(b, depth, b.len() / depth);
    faer::linalg::matmul::matmul(
        view(c, rows, Layout::Plain),
        Accum::Replace,
        a,
        b,
        1.0,
        par(threads),
    );
}

fn view(values: &mut [f64], rows: usize, layout: Layout) -> MatMut<'_, f64> {
    let columns = values.len() / rows;
    match layout {
        Layout::Plain => MatMut::from_column_major_slice_mut(values, rows, columns),
        Layout::Transposed => MatMut::from_row_major_slice_mut(values, rows, columns),
    }
}

fn par(threads: usize) -> Par {
    if threads == 1 { Par::Seq } else { Par::rayon(threads) }
}

//! faer, working directly on nalgebra's memory.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor::{LltError, cholesky_in_place, cholesky_in_place_scratch};
use faer::linalg::matmul::triangular::BlockStructure::{
    Rectangular, TriangularLower, TriangularUpper,
};
use faer::linalg::matmul::{matmul, triangular};
use faer::linalg::triangular_inverse::invert_lower_triangular;
use faer::linalg::triangular_solve::{
    solve_lower_triangular_in_place, solve_upper_triangular_in_place,
};
use faer::{Accum, Mat, MatMut, MatRef, Par};
use nalgebra::DMatrix;

use super::Solve;
use crate::{View, Write};

/// From this order faer solves for columns so much faster than for rows that it pays to transpose.
const ORDER_FOR_COLUMNS: usize = 1500;
/// The rows that are transposed at once, and the length of each that stays in the cache meanwhile.
const COPIED_ROWS: usize = 384;
const STRIP: usize = 32;

/// The back end in use, for reports.
pub fn describe() -> String {
    "embedded (faer)".into()
}

#[derive(Clone, Debug)]
pub struct Factor(DMatrix<f64>);

impl Factor {
    /// The error holds the failing pivot, which faer knows whether or not it is asked for.
    pub fn new(mut matrix: DMatrix<f64>, _locate_failure: bool) -> Result<Self, Option<usize>> {
        let order = matrix.nrows();
        let par = par(order.pow(3) / 3);
        let mut scratch =
            MemBuffer::new(cholesky_in_place_scratch::<f64>(order, par, Default::default()));
        let stack = MemStack::new(&mut scratch);
        let no_regularization = Default::default();
        match cholesky_in_place(
            view_mut(&mut matrix),
            no_regularization,
            par,
            stack,
            Default::default(),
        ) {
            Ok(_) => Ok(Self(matrix)),
            Err(LltError::NonPositivePivot { index }) => Err(Some(index)),
        }
    }

    pub fn lower(&self) -> &DMatrix<f64> {
        &self.0
    }

    pub fn into_storage(self) -> DMatrix<f64> {
        self.0
    }

    pub fn lower_mut(&mut self) -> &mut DMatrix<f64> {
        &mut self.0
    }

    /// faer has nothing for this but the two triangular solves.
    pub fn try_solve(&self, _b: &mut DMatrix<f64>) -> bool {
        false
    }

    /// A⁻¹ = L⁻ᵀ L⁻¹.
    pub fn into_inverse(mut self, scratch: &mut DMatrix<f64>) -> DMatrix<f64> {
        let order = self.0.nrows();
        if scratch.shape() != self.0.shape() {
            *scratch = crate::zeros(order, order);
        }
        invert_lower(&self.0, scratch);
        let (inverse, par) = (view(scratch), par(order.pow(3) / 3));
        triangular::matmul(
            view_mut(&mut self.0),
            TriangularLower,
            Accum::Replace,
            inverse.transpose(),
            TriangularUpper,
            inverse,
            TriangularLower,
            1.0,
            par,
        );
        self.0
    }
}

pub fn triangular_solve(lower: &DMatrix<f64>, order: usize, solve: Solve, b: &mut DMatrix<f64>) {
    let (lower, par) = (view(lower).submatrix(0, 0, order, order), par(order * b.len()));
    let in_place = |b: MatMut<'_, f64>| match solve {
        Solve::Forward | Solve::ForwardRows => solve_lower_triangular_in_place(lower, b, par),
        Solve::Back | Solve::BackRows => solve_upper_triangular_in_place(lower.transpose(), b, par),
    };
    match solve {
        Solve::Forward | Solve::Back => in_place(view_mut(b)),
        _ if order >= ORDER_FOR_COLUMNS && b.nrows() >= STRIP => as_columns(view_mut(b), in_place),
        _ => in_place(view_mut(b).transpose_mut()),
    }
}

/// Hands `work` a copy of B's rows as columns, some at a time, and copies them back.
fn as_columns(mut b: MatMut<'_, f64>, work: impl Fn(MatMut<'_, f64>)) {
    let (count, order) = b.shape();
    let width = count.div_ceil(count.div_ceil(COPIED_ROWS));
    let mut copy = Mat::zeros(order, width);
    let strips = || (0..order).step_by(STRIP).map(|first| (first, STRIP.min(order - first)));
    for first in (0..count).step_by(width) {
        let mut rows = b.as_mut().subrows_mut(first, width.min(count - first)).transpose_mut();
        let mut columns = copy.subcols_mut(0, rows.ncols());
        for (at, size) in strips() {
            columns.as_mut().subrows_mut(at, size).copy_from(rows.as_ref().subrows(at, size));
        }
        work(columns.as_mut());
        for (at, size) in strips() {
            rows.as_mut().subrows_mut(at, size).copy_from(columns.as_ref().subrows(at, size));
        }
    }
}

/// The rows that [`triangular_solve`] takes best at once: enough to pay for reading L, in multiples
/// of faer's widest micro-kernel.
pub fn rows_per_solve(order: usize) -> usize {
    96 * (order / 400).clamp(1, 8)
}

/// Writes the lower triangle of L⁻¹ to `inverse`, which has L's order.
pub fn invert_lower(lower: &DMatrix<f64>, inverse: &mut DMatrix<f64>) {
    let order = inverse.nrows();
    let lower = view(lower).submatrix(0, 0, order, order);
    invert_lower_triangular(view_mut(inverse), lower, par(order.pow(3) / 3));
}

/// Writes `scale` · A B to C.
pub fn multiply(
    (c, stride): (&mut [f64], usize),
    write: Write,
    scale: f64,
    a: View<'_>,
    b: View<'_>,
) {
    let ((m, k), (_, n)) = (a.shape(), b.shape());
    let [a, b] = [a, b].map(|View { values, stored: (rows, columns), stride, is_transposed }| {
        let stored = MatRef::from_column_major_slice_with_stride(values, rows, columns, stride);
        if is_transposed { stored.transpose() } else { stored }
    });
    let c = MatMut::from_column_major_slice_with_stride_mut(c, m, n, stride);
    let accumulate = if write == Write::Add { Accum::Add } else { Accum::Replace };
    matmul(c, accumulate, a, b, scale, par(2 * m * k * n));
}

/// C ← C + `scale` · A Aᵀ, in the lower triangle.
pub fn rank_update(c: &mut DMatrix<f64>, scale: f64, a: &DMatrix<f64>) {
    let (par, a) = (par(a.nrows() * a.len()), view(a));
    triangular::matmul(
        view_mut(c),
        TriangularLower,
        Accum::Add,
        a,
        Rectangular,
        a.transpose(),
        Rectangular,
        scale,
        par,
    );
}

fn par(flops: usize) -> Par {
    match super::threads_for(flops) {
        1 => Par::Seq,
        threads => Par::rayon(threads),
    }
}

fn view(matrix: &DMatrix<f64>) -> MatRef<'_, f64> {
    MatRef::from_column_major_slice(matrix.as_slice(), matrix.nrows(), matrix.ncols())
}

fn view_mut(matrix: &mut DMatrix<f64>) -> MatMut<'_, f64> {
    let (rows, columns) = matrix.shape();
    MatMut::from_column_major_slice_mut(matrix.as_mut_slice(), rows, columns)
}

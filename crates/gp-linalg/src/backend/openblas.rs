//! LAPACK: nalgebra-lapack's `Cholesky`, and direct calls for what it lacks.
//!
//! Every direct call passes column-major matrices with their own, checked dimensions, so it stays
//! inside their slices.
#![allow(unsafe_code, reason = "the BLAS boundary")]

use std::ffi::{CStr, c_char, c_int};
use std::sync::{PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use nalgebra::{DMatrix, Dyn};
use nalgebra_lapack::Cholesky;
use openblas_src as _;

use super::Solve;
use crate::{View, Write};

unsafe extern "C" {
    safe fn openblas_get_num_threads() -> c_int;
    safe fn openblas_set_num_threads(threads: c_int);
    safe fn openblas_get_config() -> *const c_char;
}

/// The back end in use, for reports.
pub fn describe() -> String {
    // SAFETY: OpenBLAS returns a terminated string in a static buffer.
    unsafe { CStr::from_ptr(openblas_get_config()) }.to_string_lossy().into_owned()
}

#[derive(Clone, Debug)]
pub enum Factor {
    Fresh(Cholesky<f64, Dyn>),
    /// nalgebra-lapack cannot change a factor or take one back.
    Changed(DMatrix<f64>),
}

impl Factor {
    /// nalgebra-lapack hides the failing pivot, so `locate_failure` first factors a copy.
    pub fn new(matrix: DMatrix<f64>, locate_failure: bool) -> Result<Self, Option<usize>> {
        let order = rows(&matrix);
        let _threads = share(matrix.nrows().pow(3) / 3);
        if locate_failure {
            let mut info = 0;
            // SAFETY: the copy is order × order.
            unsafe { lapack::dpotrf(b'L', order, matrix.clone().as_mut_slice(), order, &mut info) };
            if info > 0 {
                return Err(Some(info as usize - 1));
            }
        }
        Cholesky::new(matrix).map(Self::Fresh).ok_or(locate_failure.then_some(0))
    }

    pub fn lower(&self) -> &DMatrix<f64> {
        match self {
            Self::Fresh(cholesky) => cholesky.l_dirty(),
            Self::Changed(lower) => lower,
        }
    }

    pub fn lower_mut(&mut self) -> &mut DMatrix<f64> {
        match self {
            Self::Changed(lower) => lower,
            Self::Fresh(_) => {
                *self = Self::Changed(
                    std::mem::replace(self, Self::Changed(DMatrix::default())).into_storage(),
                );
                self.lower_mut()
            }
        }
    }

    pub fn into_storage(self) -> DMatrix<f64> {
        match self {
            Self::Fresh(cholesky) => cholesky.unpack_dirty(),
            Self::Changed(lower) => lower,
        }
    }

    /// B ← A⁻¹ B, or false if that is left to the two triangular solves.
    pub fn try_solve(&self, b: &mut DMatrix<f64>) -> bool {
        let _threads = share(b.nrows() * b.len());
        matches!(self, Self::Fresh(cholesky) if cholesky.solve_mut(b))
    }

    /// nalgebra-lapack's `inverse` also mirrors the triangle, slowly.
    pub fn into_inverse(self, _scratch: &mut DMatrix<f64>) -> DMatrix<f64> {
        let mut lower = self.into_storage();
        let (order, mut info) = (rows(&lower), 0);
        let _threads = share(lower.nrows().pow(3) / 3);
        // SAFETY: `lower` is order × order.
        unsafe { lapack::dpotri(b'L', order, lower.as_mut_slice(), order, &mut info) };
        debug_assert_eq!(info, 0, "dpotri only refuses a zero pivot, and they are positive");
        lower
    }
}

pub fn triangular_solve(lower: &DMatrix<f64>, order: usize, solve: Solve, b: &mut DMatrix<f64>) {
    let (side, transpose) = match solve {
        Solve::Forward => (b'L', b'N'),
        Solve::Back => (b'L', b'T'),
        Solve::ForwardRows => (b'R', b'T'),
        Solve::BackRows => (b'R', b'N'),
    };
    let _threads = share(order * b.len());
    let (l, stride, m, n) = (lower.as_slice(), rows(lower), rows(b), columns(b));
    if side == b'L' && n <= 2 {
        // dtrsm would first copy all of L into panels.
        for column in b.as_mut_slice().chunks_exact_mut(order) {
            // SAFETY: the column has L's order, m, and L lies within `lower`.
            unsafe { blas::dtrsv(b'L', transpose, b'N', m, l, stride, column, 1) };
        }
    } else {
        // SAFETY: B is m × n, and the caller checked that L's order matches it on this side.
        unsafe {
            blas::dtrsm(side, b'L', transpose, b'N', m, n, 1.0, l, stride, b.as_mut_slice(), m)
        };
    }
}

/// The rows that [`triangular_solve`] takes best at once. dtrsm copies all of L for each call.
pub fn rows_per_solve(order: usize) -> usize {
    order.clamp(384, 1152).next_multiple_of(192)
}

/// Writes the lower triangle of L⁻¹ to `inverse`, which has L's order.
pub fn invert_lower(lower: &DMatrix<f64>, inverse: &mut DMatrix<f64>) {
    let (n, order, mut info) = (inverse.nrows(), rows(inverse), 0);
    for column in 0..n {
        let diagonal = column * (lower.nrows() + 1);
        inverse.as_mut_slice()[column * n..][column..n]
            .copy_from_slice(&lower.as_slice()[diagonal..][..n - column]);
    }
    let _threads = share(n.pow(3) / 3);
    // SAFETY: `inverse` is order × order.
    unsafe { lapack::dtrtri(b'L', b'N', order, inverse.as_mut_slice(), order, &mut info) };
    debug_assert_eq!(info, 0, "dtrtri only refuses a zero pivot, and they are positive");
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
    let _threads = share(2 * m * k * n);
    let [m, n, k, lda, ldb, ldc] = [m, n, k, a.stride, b.stride, stride].map(dimension);
    let [ta, tb] = [a, b].map(|view| if view.is_transposed { b'T' } else { b'N' });
    let keep = f64::from(write == Write::Add);
    // SAFETY: each view lies within its slice, and the caller checked that C, m × n, does too.
    unsafe { blas::dgemm(ta, tb, m, n, k, scale, a.values, lda, b.values, ldb, keep, c, ldc) };
}

/// C ← C + `scale` · A Aᵀ, in the lower triangle.
pub fn rank_update(c: &mut DMatrix<f64>, scale: f64, a: &DMatrix<f64>) {
    let _threads = share(a.nrows() * a.len());
    let (n, k) = (rows(a), columns(a));
    // SAFETY: the caller checked that A is n × k and C is n × n.
    unsafe { blas::dsyrk(b'L', b'N', n, k, scale, a.as_slice(), n, 1.0, c.as_mut_slice(), n) };
}

/// Holds OpenBLAS's thread count at what an operation of `flops` needs. The count is the whole
/// process's and changes the rounding, so calls that need different counts take turns.
fn share(flops: usize) -> RwLockReadGuard<'static, ()> {
    static COUNT: RwLock<()> = RwLock::new(());
    let threads = super::threads_for(flops) as c_int;
    let shared = COUNT.read().unwrap_or_else(PoisonError::into_inner);
    if openblas_get_num_threads() == threads {
        return shared;
    }
    drop(shared);
    let sole = COUNT.write().unwrap_or_else(PoisonError::into_inner);
    openblas_set_num_threads(threads);
    RwLockWriteGuard::downgrade(sole)
}

/// A dimension past `i32` becomes −1, which BLAS refuses before it touches memory.
fn dimension(size: usize) -> i32 {
    size.try_into().unwrap_or(-1)
}

fn rows(matrix: &DMatrix<f64>) -> i32 {
    dimension(matrix.nrows())
}

fn columns(matrix: &DMatrix<f64>) -> i32 {
    dimension(matrix.ncols())
}

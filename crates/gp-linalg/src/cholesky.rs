//! The Cholesky factor, and the jitter that it sometimes needs.

use nalgebra::DMatrix;

use crate::backend::{self, Factor, Solve};
use crate::error::{Error, check_shape};

/// The largest jitter that a factorisation may add, relative to the diagonal.
pub const MAX_JITTER: f64 = 1e-6;

/// The first jitter tried on a matrix of this order, 8 ε √n: a few times its rounding error.
pub fn smallest_jitter(order: usize) -> f64 {
    8.0 * f64::EPSILON * (order.max(1) as f64).sqrt()
}

/// The jitter to try where this one has failed.
pub fn next_jitter(jitter: f64, order: usize) -> f64 {
    (10.0 * jitter).clamp(smallest_jitter(order), MAX_JITTER)
}

/// A pivot Lᵢᵢ² under this share of Aᵢᵢ, 2 ε √n, is rounding error that happened to come out positive.
pub(crate) fn smallest_pivot(order: usize) -> f64 {
    smallest_jitter(order) / 4.0
}

/// The factor L of a symmetric positive definite matrix, A + j · diag(A) = L Lᵀ.
///
/// The jitter j is 0 unless the factorisation fails or a pivot is lost in rounding error. Then j
/// grows tenfold from [`smallest_jitter`] up to [`MAX_JITTER`].
#[derive(Clone, Debug)]
pub struct Cholesky {
    /// L is its leading part; the rest is spare capacity.
    pub(crate) factor: Factor,
    pub(crate) order: usize,
    pub(crate) jitter: f64,
}

impl Cholesky {
    /// Factors the lower triangle of `matrix`.
    ///
    /// # Errors
    ///
    /// If the matrix is empty, not square, not finite, or not positive definite with the largest jitter.
    pub fn new(matrix: &DMatrix<f64>) -> Result<Self, Error> {
        check_shape("a square matrix's columns", matrix.nrows(), matrix.ncols())?;
        let storage = DMatrix::zeros(matrix.nrows(), matrix.nrows());
        Self::in_place(storage, 0.0, |lower| {
            lower.copy_from(matrix);
            Ok(())
        })
    }

    /// Factors, in `storage`, the lower triangle that `fill` writes there, with at least the given
    /// jitter. No copy is kept: `fill` is called again for each larger jitter.
    ///
    /// # Errors
    ///
    /// Those of [`new`](Self::new) and of `fill`.
    pub fn in_place<E: From<Error>>(
        mut storage: DMatrix<f64>,
        least_jitter: f64,
        mut fill: impl FnMut(&mut DMatrix<f64>) -> Result<(), E>,
    ) -> Result<Self, E> {
        let order = storage.nrows();
        if order == 0 {
            return Err(Error::Empty.into());
        }
        let mut jitter = if least_jitter > 0.0 { least_jitter.min(MAX_JITTER) } else { 0.0 };
        loop {
            fill(&mut storage)?;
            check_shape("a square matrix's columns", order, storage.ncols())?;
            check_shape("a square matrix's rows", order, storage.nrows())?;
            let diagonal = storage.diagonal() * (1.0 + jitter);
            storage.set_diagonal(&diagonal);
            let last_try = jitter >= MAX_JITTER;
            let pivot = match Factor::new(storage, last_try) {
                Ok(factor) => match first_lost_pivot(factor.lower(), diagonal.as_slice(), order) {
                    None => return Ok(Self { factor, order, jitter }),
                    lost => lost,
                },
                Err(pivot) => pivot,
            };
            storage = crate::zeros(order, order);
            if let (true, Some(pivot)) = (last_try, pivot) {
                fill(&mut storage)?;
                let not_definite = Error::NotPositiveDefinite { pivot, jitter };
                return Err(first_not_finite(&storage).unwrap_or(not_definite).into());
            }
            jitter = next_jitter(jitter, order);
        }
    }

    /// The number of rows.
    pub fn order(&self) -> usize {
        self.order
    }

    /// The jitter that was added, relative to the diagonal.
    pub fn jitter(&self) -> f64 {
        self.jitter
    }

    /// log det A = 2 Σ log Lᵢᵢ.
    pub fn log_determinant(&self) -> f64 {
        2.0 * (0..self.order).map(|i| self.factor.lower()[(i, i)].ln()).sum::<f64>()
    }

    /// L, with zeros above the diagonal.
    pub fn into_lower(self) -> DMatrix<f64> {
        let mut lower = self.into_storage();
        lower.fill_upper_triangle(0.0, 1);
        lower
    }

    /// The memory, to be used again.
    pub fn into_storage(mut self) -> DMatrix<f64> {
        self.set_capacity(self.order);
        self.factor.into_storage()
    }

    /// B ← A⁻¹ B.
    ///
    /// # Errors
    ///
    /// If B has the wrong number of rows.
    pub fn solve(&self, b: &mut DMatrix<f64>) -> Result<(), Error> {
        if b.nrows() == self.order && !b.is_empty() && self.factor.try_solve(b) {
            return Ok(());
        }
        self.whiten_columns(b).and_then(|()| self.finish_columns(b))
    }

    /// B ← L⁻¹ B, so that BᵀB becomes Bᵀ A⁻¹ B.
    ///
    /// # Errors
    ///
    /// If B has the wrong number of rows.
    pub fn whiten_columns(&self, b: &mut DMatrix<f64>) -> Result<(), Error> {
        self.apply(b.nrows(), b, Solve::Forward)
    }

    /// B ← B L⁻ᵀ, so that B Bᵀ becomes B A⁻¹ Bᵀ. It is the faster form for many right-hand sides.
    ///
    /// # Errors
    ///
    /// If B has the wrong number of columns.
    pub fn whiten_rows(&self, b: &mut DMatrix<f64>) -> Result<(), Error> {
        self.apply(b.ncols(), b, Solve::ForwardRows)
    }

    /// How many rows to give [`whiten_rows`](Self::whiten_rows) at once, where there are many.
    pub fn rows_per_solve(&self) -> usize {
        backend::rows_per_solve(self.order)
    }

    /// B ← L⁻ᵀ B, which finishes the solve that [`whiten_columns`](Self::whiten_columns) began.
    ///
    /// # Errors
    ///
    /// If B has the wrong number of rows.
    pub fn finish_columns(&self, b: &mut DMatrix<f64>) -> Result<(), Error> {
        self.apply(b.nrows(), b, Solve::Back)
    }

    /// B ← B L⁻¹, which finishes the solve that [`whiten_rows`](Self::whiten_rows) began.
    ///
    /// # Errors
    ///
    /// If B has the wrong number of columns.
    pub fn finish_rows(&self, b: &mut DMatrix<f64>) -> Result<(), Error> {
        self.apply(b.ncols(), b, Solve::BackRows)
    }

    /// L⁻¹. Products of its columns are the entries of A⁻¹, at half the cost of all of them.
    pub fn inverse_factor(&self) -> DMatrix<f64> {
        let mut inverse = crate::zeros(self.order, self.order);
        backend::invert_lower(self.factor.lower(), &mut inverse);
        inverse
    }

    /// The lower triangle of A⁻¹, in the factor's own memory. The embedded back end resizes and
    /// overwrites `scratch`; keep it between calls to save the allocation.
    pub fn into_inverse(mut self, scratch: &mut DMatrix<f64>) -> DMatrix<f64> {
        self.set_capacity(self.order);
        self.factor.into_inverse(scratch)
    }

    fn apply(&self, length: usize, b: &mut DMatrix<f64>, solve: Solve) -> Result<(), Error> {
        check_shape("the length of a right-hand side", self.order(), length)?;
        if !b.is_empty() {
            backend::triangular_solve(self.factor.lower(), self.order, solve, b);
        }
        Ok(())
    }
}

pub(crate) fn first_lost_pivot(
    lower: &DMatrix<f64>,
    diagonal: &[f64],
    order: usize,
) -> Option<usize> {
    let rounding = smallest_pivot(order);
    let kept = |i: usize| lower[(i, i)].powi(2) > rounding * diagonal[i];
    (0..diagonal.len()).find(|&i| !kept(i))
}

fn first_not_finite(lower: &DMatrix<f64>) -> Option<Error> {
    let order = lower.nrows();
    (0..order)
        .flat_map(|column| (column..order).map(move |row| (row, column)))
        .find(|&entry| !lower[entry].is_finite())
        .map(|(row, column)| Error::NotFinite { row, column })
}

//! A kernel's values over sets of points.

use gp_simd::{LANES, Lanes, threads, vectorized};
use nalgebra::{DMatrix, DVector};

use super::BoundKernel;
use super::plan::Pair;
use crate::Points;
use crate::error::{Error, check_shape};

impl BoundKernel {
    /// The matrix k(rowᵢ, columnⱼ).
    ///
    /// # Errors
    ///
    /// If the points have the wrong number of inputs, or an entry overflows.
    pub fn matrix(&self, rows: &Points, columns: &Points) -> Result<DMatrix<f64>, Error> {
        let mut k = DMatrix::zeros(rows.len(), columns.len());
        self.fill(rows, columns, &mut k)?;
        Ok(k)
    }

    /// [`matrix`](Self::matrix), written into `k`.
    ///
    /// # Errors
    ///
    /// Those of [`matrix`](Self::matrix), and a `k` of the wrong shape.
    pub fn fill(&self, rows: &Points, columns: &Points, k: &mut DMatrix<f64>) -> Result<(), Error> {
        self.fill_panels(rows, columns, k, false)
    }

    /// Writes the lower triangle of k(pointᵢ, pointⱼ), and a few entries above it.
    ///
    /// # Errors
    ///
    /// Those of [`fill`](Self::fill).
    pub fn fill_lower(&self, points: &Points, k: &mut DMatrix<f64>) -> Result<(), Error> {
        self.fill_panels(points, points, k, true)
    }

    /// k(pointᵢ, pointᵢ).
    ///
    /// # Errors
    ///
    /// Those of [`matrix`](Self::matrix).
    pub fn diagonal(&self, points: &Points) -> Result<DVector<f64>, Error> {
        self.check_points(points)?;
        let mut diagonal = DVector::zeros(points.len());
        for (index, out) in diagonal.as_mut_slice().chunks_mut(LANES).enumerate() {
            self.structure.plan.diagonal(points.block(index), &self.values).store(out);
        }
        finite(diagonal.sum()).map(|()| diagonal)
    }

    /// Σⱼ k(rowᵢ, columnⱼ) vⱼ, with no matrix stored.
    ///
    /// # Errors
    ///
    /// Those of [`matrix`](Self::matrix), and a `v` of the wrong length.
    pub fn multiply(
        &self,
        rows: &Points,
        columns: &Points,
        v: &[f64],
    ) -> Result<DVector<f64>, Error> {
        self.check_pair(rows, columns, (rows.len(), v.len()))?;
        let mut product = DVector::zeros(rows.len());
        let chunks = product.as_mut_slice().chunks_mut(LANES).enumerate().collect();
        let nanoseconds = self.nanoseconds(rows.len() * columns.len());
        // The sum runs along the lanes, so that a single row costs no more than its share.
        threads::map(chunks, nanoseconds, tile, |tile, (index, out): (_, &mut [f64])| {
            let (tile, sums) = (&mut tile[..out.len()], &mut self::tile()[..out.len()]);
            for (block, v) in v.chunks(LANES).enumerate() {
                self.structure.plan.fill(self.pair(columns, block, rows, index), tile);
                let v = Lanes::load(v);
                vectorized!(for (sum, k) in sums.iter_mut().zip(&*tile) {
                    *sum = k.mul_add(v, *sum);
                });
            }
            out.iter_mut().zip(sums).for_each(|(out, sum)| *out = sum.sum());
        });
        finite(product.sum()).map(|()| product)
    }

    fn fill_panels(
        &self,
        rows: &Points,
        columns: &Points,
        k: &mut DMatrix<f64>,
        lower: bool,
    ) -> Result<(), Error> {
        self.check_pair(rows, columns, k.shape())?;
        let (height, nanoseconds) = (rows.len(), self.nanoseconds(k.len() >> u8::from(lower)));
        let panels = k.as_mut_slice().chunks_mut(LANES * height.max(1)).enumerate().collect();
        let totals =
            threads::map(panels, nanoseconds, tile, |tile, (index, panel): (_, &mut [f64])| {
                let (tile, mut total) = (&mut tile[..panel.len() / height], Lanes::ZERO);
                for block in (if lower { index } else { 0 })..rows.block_count() {
                    self.structure.plan.fill(self.pair(rows, block, columns, index), tile);
                    vectorized!(
                        for (k, column) in tile.iter().zip(panel.chunks_exact_mut(height)) {
                            k.store(&mut column[block * LANES..]);
                            total += *k;
                        }
                    );
                }
                total.sum()
            });
        finite(totals.iter().sum())
    }

    pub(super) fn pair<'a>(
        &'a self,
        rows: &'a Points,
        i: usize,
        columns: &'a Points,
        j: usize,
    ) -> Pair<'a> {
        Pair { rows: rows.block(i), columns: columns.block(j), values: &self.values }
    }

    /// Checks both sets of points, and the shape of a matrix over them.
    pub(super) fn check_pair(
        &self,
        rows: &Points,
        columns: &Points,
        shape: (usize, usize),
    ) -> Result<(), Error> {
        self.check_points(rows)?;
        self.check_points(columns)?;
        check_shape("the number of rows", rows.len(), shape.0)?;
        check_shape("the number of columns", columns.len(), shape.1)
    }
}

pub(super) fn tile() -> [Lanes; LANES] {
    [Lanes::ZERO; LANES]
}

/// A sum is finite only if all its terms are.
pub(super) fn finite(sum: f64) -> Result<(), Error> {
    if sum.is_finite() { Ok(()) } else { Err(Error::Overflow) }
}

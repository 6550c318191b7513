//! Changes to a factored matrix that cost O(n²) a row.

use gp_simd::vectorized;
use nalgebra::DMatrix;

use crate::backend::Factor;
use crate::cholesky::first_lost_pivot;
use crate::error::{Error, check_shape};
use crate::{Cholesky, add_symmetric_product, product};

impl Cholesky {
    /// The order that it can grow to without moving.
    pub fn capacity(&self) -> usize {
        self.factor.lower().nrows()
    }

    /// Moves L, within its own memory, so that it can grow to `capacity` rows and no more.
    pub fn set_capacity(&mut self, capacity: usize) {
        let (old, new, order) = (self.capacity(), capacity.max(self.order), self.order);
        if old == new {
            return;
        }
        let lower = self.factor.lower_mut();
        let mut data: Vec<f64> = std::mem::take(lower).data.into();
        data.reserve_exact((new * new).saturating_sub(data.len()));
        data.resize(data.len().max(new * new), 0.0);
        for step in 0..order {
            let column = if new > old { order - 1 - step } else { step };
            data.copy_within(column * (old + 1)..column * old + order, column * (new + 1));
        }
        data.truncate(new * new);
        *lower = DMatrix::from_vec(new, new, data);
    }

    /// Grows A by k rows and columns, given as the (n + k) × k matrix `columns`, and returns L⁻¹ B
    /// for the grown L, from the same pass over it. With no spare capacity it first moves L.
    ///
    /// # Errors
    ///
    /// If a shape is wrong, or the grown matrix needs more jitter. The factor is then unchanged.
    pub fn extend(
        &mut self,
        columns: &DMatrix<f64>,
        b: &DMatrix<f64>,
    ) -> Result<DMatrix<f64>, Error> {
        let (n, k, sides) = (self.order, columns.ncols(), b.ncols());
        check_shape("the new columns' length", n + k, columns.nrows())?;
        check_shape("the length of a right-hand side", n + k, b.nrows())?;
        let mut top = DMatrix::zeros(n, k + sides);
        top.columns_mut(0, k).copy_from(&columns.rows(0, n));
        top.columns_mut(k, sides).copy_from(&b.rows(0, n));
        self.whiten_columns(&mut top)?;
        let (left, whitened) = (top.columns(0, k).transpose(), top.remove_columns(0, k));
        if k == 0 {
            return Ok(whitened);
        }

        // The new rows of L are [X C], where C Cᵀ is the corner of A less X Xᵀ.
        let mut corner = columns.rows(n, k).into_owned();
        let diagonal = corner.diagonal() * (1.0 + self.jitter);
        corner.set_diagonal(&diagonal);
        add_symmetric_product(&mut corner, -1.0, &left)?;
        let refuse =
            |pivot: usize| Error::NotPositiveDefinite { pivot: n + pivot, jitter: self.jitter };
        let factor = Factor::new(corner, true).map_err(|pivot| refuse(pivot.unwrap_or(0)))?;
        if let Some(pivot) = first_lost_pivot(factor.lower(), diagonal.as_slice(), n + k) {
            return Err(refuse(pivot));
        }
        let corner = Self { factor, order: k, jitter: 0.0 };
        let mut bottom = b.rows(n, k) - product(&left, &whitened)?;
        corner.whiten_columns(&mut bottom)?;

        self.set_capacity(self.capacity().max(n + k));
        let lower = self.factor.lower_mut();
        lower.view_mut((n, 0), (k, n)).copy_from(&left);
        lower.view_mut((n, n), (k, k)).copy_from(corner.factor.lower());
        self.order += k;
        let mut whitened = whitened.insert_rows(n, k, 0.0);
        whitened.rows_mut(n, k).copy_from(&bottom);
        Ok(whitened)
    }

    /// Takes `amount` off A's diagonal at `row`, by hyperbolic rotations.
    ///
    /// # Errors
    ///
    /// If there is no such row, or A would be so near to singular that the rotations lose their
    /// digits. The factor is then unchanged.
    pub fn reduce_diagonal(&mut self, row: usize, amount: f64) -> Result<(), Error> {
        let (order, stride) = (self.order, self.capacity());
        check_shape("the row's place", row.min(order - 1), row)?;
        let mut x = DMatrix::zeros(order, 1);
        x[row] = (amount * (1.0 + self.jitter)).sqrt();
        let mut whitened = x.clone();
        self.whiten_columns(&mut whitened)?;
        // det A shrinks by the factor 1 − ‖L⁻¹x‖².
        if !(0.0..=1.0 - 1e-4).contains(&whitened.norm_squared()) {
            return Err(Error::NotPositiveDefinite { pivot: row, jitter: self.jitter });
        }
        let (lower, x) = (self.factor.lower_mut().as_mut_slice(), x.as_mut_slice());
        vectorized!(for k in row..order {
            let column = &mut lower[k * stride..][k..order];
            let sin = x[k] / column[0];
            let cos = (1.0 - sin * sin).sqrt();
            let secant = cos.recip();
            for (l, x) in column.iter_mut().zip(&mut x[k..]) {
                *l = x.mul_add(-sin, *l) * secant;
                *x = l.mul_add(-sin, cos * *x);
            }
        });
        Ok(())
    }
}

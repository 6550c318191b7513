//! Entries of P = L⁻ᵀ L⁻¹ − U Uᵀ, the precision of the targets once the mean is integrated out.

use std::borrow::Cow;

use gp_linalg::add_symmetric_product;
use nalgebra::DMatrix;

use crate::solution::Solution;
use crate::solver::Solved;
use crate::vecchia::SparseInverse;
use crate::{Posterior, Result};

pub(crate) struct Precision<'a> {
    inverse: Inverse<'a>,
    /// [α U], where α = P y.
    weights: Cow<'a, DMatrix<f64>>,
}

/// L⁻¹.
enum Inverse<'a> {
    Dense(DMatrix<f64>, &'a Solution),
    Sparse(SparseInverse),
}

impl<'a> Precision<'a> {
    /// Refuses unless it fits in memory beside blocks of up to `widest` distinct inputs.
    pub fn of(posterior: &'a Posterior, widest: usize) -> Result<Self> {
        let Posterior { gp, model, training, solved, .. } = posterior;
        let n = training.len();
        let shapes = match posterior.neighbours() {
            None => [(2 * n, n), (widest, n + 2 * widest)],
            Some(neighbours) => [(n, 4 * neighbours.min(n) + 40), (widest, 3 * widest)],
        };
        gp.memory.check(&shapes, || format!("validation on {n} distinct inputs"))?;
        Ok(match solved {
            Solved::Exact(solution) => Self::exact(solution),
            Solved::Vecchia(approximation) => {
                let inverse = approximation.inverse_factor(model, training)?;
                let weights = Cow::Owned(inverse.finish(&approximation.trend.whitened));
                Self { inverse: Inverse::Sparse(inverse), weights }
            }
        })
    }

    pub fn exact(solution: &'a Solution) -> Self {
        let inverse = Inverse::Dense(solution.factor.inverse_factor(), solution);
        Self { inverse, weights: Cow::Borrowed(&solution.weights) }
    }

    /// (P y)ᵢ.
    pub fn alpha(&self, i: usize) -> f64 {
        self.weights[(i, 0)]
    }

    /// Pᵢᵢ.
    pub fn diagonal(&self, i: usize) -> f64 {
        let whole = match &self.inverse {
            Inverse::Dense(inverse, _) => inverse.view_range(i.., i).norm_squared(),
            Inverse::Sparse(inverse) => inverse.column(i).map(|(_, value)| value * value).sum(),
        };
        whole - self.weights.view_range(i, 1..).norm_squared()
    }

    /// Adds the block at these rows and columns to the lower triangle of `sums`.
    pub fn add_block(&self, places: &[usize], sums: &mut DMatrix<f64>) -> Result<()> {
        match &self.inverse {
            Inverse::Dense(inverse, _) => {
                add_symmetric_product(sums, 1.0, &inverse.select_columns(places).transpose())?;
            }
            Inverse::Sparse(inverse) => inverse.add_products(places, sums),
        }
        Ok(add_symmetric_product(sums, -1.0, &self.weights.select_rows(places).remove_column(0))?)
    }

    /// Some whole columns.
    pub fn columns(&self, places: &[usize]) -> Result<DMatrix<f64>> {
        let columns = match &self.inverse {
            Inverse::Dense(inverse, solution) => {
                let mut columns = inverse.select_columns(places);
                solution.factor.finish_columns(&mut columns)?;
                columns
            }
            Inverse::Sparse(inverse) => inverse.finish(&inverse.select_columns(places)),
        };
        let u = self.weights.columns_range(1..);
        Ok(columns - u * u.select_rows(places).transpose())
    }
}

//! Forecasts of held-out rows from the one factorisation.
//!
//! Holding rows out leaves their pool's average t unknown. What remains of the pool is t plus
//! independent noise of some variance D. Given all else, the unknown averages A have the precision
//! M = P_AA + D⁻¹ and the mean t − M⁻¹ (α_A + D⁻¹ (t − t_rest)). For one row alone in its pool this
//! is the usual y − α/Pᵢᵢ with variance 1/Pᵢᵢ (Rasmussen and Williams, equation 5.12).

use gp_linalg::{Cholesky, add_symmetric_product, column, zeros};
use gp_simd::threads;
use nalgebra::DMatrix;

use super::Solution;
use crate::folds::{Forecasts, Held, Pooled};
use crate::{Error, Posterior, Result};

/// The rows of P that the correlation between errors is measured on.
const SAMPLE: usize = 12;

impl Solution {
    /// The forecasts, and Σρ² over the correlations of a leave-one-out error with all of them.
    pub fn leave_out(
        &self,
        posterior: &Posterior,
        folds: &[Vec<Held<'_>>],
    ) -> Result<(Forecasts, f64)> {
        let training = &posterior.training;
        let (n, widest) = (training.len(), folds.iter().map(Vec::len).max().unwrap_or(0));
        posterior.gp.memory.check(&[(n, n), (n, n), (widest, n + 2 * widest)], || {
            format!("validation on {n} distinct inputs")
        })?;
        let (inverse, design) = (self.factor.inverse_factor(), training.design.clone());
        let basis = if design.is_empty() { design } else { design.qr().q() };
        let forecast = |fold: &Vec<_>| {
            check_mean_remains(fold, &basis)?;
            self.forecast_fold(fold, column(&training.targets.values, 0), &inverse)
        };
        // Wide folds go one at a time, and share their products between the threads.
        let work =
            if widest < n / 4 { (posterior.x.nrows() * n * widest) as f64 / 4.0 } else { 0.0 };
        let forecasts = threads::each(folds.iter().collect(), work, forecast);
        let forecasts = forecasts.into_iter().collect::<Result<Vec<_>>>()?.concat();
        Ok((forecasts, self.squared_correlations(&inverse)?))
    }

    /// Leave-one-out errors have the correlation ρᵢⱼ = Pᵢⱼ / √(Pᵢᵢ Pⱼⱼ).
    fn squared_correlations(&self, inverse: &DMatrix<f64>) -> Result<f64> {
        let n = inverse.nrows();
        let sample: Vec<usize> = (0..n).step_by(n.div_ceil(SAMPLE)).collect();
        let (mut columns, u) = (inverse.select_columns(&sample), self.weights.columns_range(1..));
        self.factor.finish_columns(&mut columns)?;
        columns -= u * u.select_rows(&sample).transpose();
        let precisions: Vec<f64> = (0..n).map(|pool| self.precision(inverse, pool)).collect();
        let squared =
            |j: usize, k: usize, p: f64| (p * p / (precisions[j] * precisions[sample[k]])).min(1.0);
        Ok(columns.map_with_location(squared).sum() / sample.len() as f64)
    }

    /// `targets` are the pools', and `inverse` is L⁻¹.
    fn forecast_fold(
        &self,
        fold: &[Held<'_>],
        targets: &[f64],
        inverse: &DMatrix<f64>,
    ) -> Result<Forecasts> {
        // Where an exact row remains, the function is known and the pool is as it was.
        let (known, open): (Vec<&Held<'_>>, Vec<&Held<'_>>) =
            fold.iter().partition(|held| held.rest.variance == 0.0);
        let lever = |held: &Held<'_>| held.part.variance / held.rest.variance;
        // D⁻¹.
        let pull = |held: &Held<'_>| (1.0 + lever(held)) / held.rest.variance;
        let mut gaps = DMatrix::from_fn(open.len(), 1, |place, _| {
            let held = open[place];
            self.alpha()[held.pool] + pull(held) * (targets[held.pool] - held.rest.average)
        });
        let variances = match open[..] {
            [] => Vec::new(),
            [held] => {
                let variance = (self.precision(inverse, held.pool) + pull(held)).recip();
                gaps *= variance;
                vec![variance]
            }
            _ => {
                let pools: Vec<usize> = open.iter().map(|held| held.pool).collect();
                let mut precision = self.precisions(inverse, &pools)?;
                open.iter().enumerate().for_each(|(i, held)| precision[(i, i)] += pull(held));
                let factor = Cholesky::new(&precision)?;
                factor.solve(&mut gaps)?;
                factor.inverse_factor().column_iter().map(|column| column.norm_squared()).collect()
            }
        };
        // The held-out rows' own average lies on the line through the rest's and the whole pool's.
        let open = open.iter().zip(gaps.iter().zip(variances)).map(|(held, (gap, variance))| {
            let (pool_mean, lever) = (targets[held.pool] - gap, lever(held));
            let mean = pool_mean + lever * (pool_mean - held.rest.average);
            (held, mean, (1.0 + lever).powi(2) * variance - held.part.variance)
        });
        let all = open.chain(known.iter().map(|held| (held, held.rest.average, 0.0)));
        Ok(all
            .flat_map(|(held, mean, latent)| held.rows.iter().map(move |&row| (row, mean, latent)))
            .collect())
    }

    /// The lower triangle of P between some pools.
    fn precisions(&self, inverse: &DMatrix<f64>, pools: &[usize]) -> Result<DMatrix<f64>> {
        let mut precision = zeros(pools.len(), pools.len());
        add_symmetric_product(&mut precision, 1.0, &inverse.select_columns(pools).transpose())?;
        add_symmetric_product(
            &mut precision,
            -1.0,
            &self.weights.select_rows(pools).remove_column(0),
        )?;
        Ok(precision)
    }
}

/// Refuses a fold that takes all the rows on which some term of the mean rests. `basis` has orthonormal
/// columns that span the mean's.
fn check_mean_remains(fold: &[Held<'_>], basis: &DMatrix<f64>) -> Result<()> {
    const ALL: f64 = 1.0 - 1e-9;
    let emptied = || fold.iter().filter(|held| held.rest == Pooled::NONE).map(|held| held.pool);
    if emptied().map(|pool| basis.row(pool).norm_squared()).sum::<f64>() > ALL {
        let lost = basis.select_rows(&Vec::from_iter(emptied()));
        if lost.tr_mul(&lost).symmetric_eigenvalues().max() > ALL {
            return Err(Error::FoldTooLarge { row: fold[0].rows[0] });
        }
    }
    Ok(())
}

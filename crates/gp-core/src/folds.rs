//! Forecasts of held-out rows from the one factorisation, with the parameters of the whole fit.
//!
//! Holding rows out leaves their pool's average t unknown. What remains of the pool is t plus
//! independent noise of some variance D. Given all else, the unknown averages A have the precision
//! M = P_AA + D⁻¹ and the mean t − M⁻¹ (α_A + D⁻¹ (t − t_rest)). For one row alone in its pool this
//! is the usual y − α/Pᵢᵢ with variance 1/Pᵢᵢ (Rasmussen and Williams, equation 5.12).

use std::collections::BTreeMap;

use gp_linalg::{Cholesky, add_symmetric_product};
use gp_simd::threads;
use nalgebra::DMatrix;
use rand::seq::SliceRandom;
use rand::{SeedableRng, rngs::StdRng};

use crate::error::{check_count, check_shape};
use crate::marginals::Moments;
use crate::solution::Solution;
use crate::solver::Solved;
use crate::targets::Average;
use crate::{Error, Marginals, Observed, Posterior, Result, Validation};

/// The held-out part of one pool, with its average and the noise variance of that.
pub(crate) struct Held<'a> {
    pub pool: usize,
    pub rows: &'a [usize],
    pub average: f64,
    pub variance: f64,
    /// The average of the rows that remain, and its variance, which is infinite if none do.
    pub rest: (f64, f64),
}

/// Some rows, each with the function's mean, less the offset, and its variance.
pub(crate) type Forecasts = Vec<(usize, f64, f64)>;

impl Posterior {
    /// Forecasts each row from all the others, in closed form. Under Vecchia's approximation it is
    /// forecast from its neighbours among them, as a query would be.
    ///
    /// # Errors
    ///
    /// If there is one row, the others cannot determine the mean, or it is over the memory limit.
    pub fn leave_one_out(&self) -> Result<Validation> {
        self.leave_scattered_out(&(0..self.x.nrows()).collect::<Vec<_>>())
    }

    /// Deals the rows at random into folds, and forecasts each from the others.
    ///
    /// # Errors
    ///
    /// Those of [`leave_one_out`](Self::leave_one_out), and fewer than 2 folds or more than rows.
    pub fn k_fold(&self, folds: usize, seed: u64) -> Result<Validation> {
        self.leave_scattered_out(&self.random_folds(folds, seed)?)
    }

    /// The fold of each row in [`k_fold`](Self::k_fold).
    ///
    /// # Errors
    ///
    /// If there are fewer than 2 folds, or more than rows.
    pub fn random_folds(&self, folds: usize, seed: u64) -> Result<Vec<usize>> {
        check_count("the number of folds", 2, self.x.nrows().max(2), folds)?;
        let mut labels: Vec<usize> = (0..self.x.nrows()).map(|row| row % folds).collect();
        labels.shuffle(&mut StdRng::seed_from_u64(seed));
        Ok(labels)
    }

    /// Forecasts the rows with each label from those with the other labels.
    ///
    /// # Errors
    ///
    /// Those of [`leave_one_out`](Self::leave_one_out); not one label for each row, or one for all.
    pub fn leave_groups_out<T: Ord>(&self, labels: &[T]) -> Result<Validation> {
        Ok(self.leave_out(labels)?.0)
    }

    /// The errors of scattered folds are correlated nearly as those of leave-one-out are.
    fn leave_scattered_out(&self, labels: &[usize]) -> Result<Validation> {
        let (validation, size) = self.leave_out(labels)?;
        // Replicates add errors that are all but independent.
        let size = 1.0 + (size - 1.0).max(0.0) * self.training.len() as f64 / labels.len() as f64;
        Ok(Validation { inflation: Some((1.0, size)), ..validation })
    }

    /// The forecasts, and Σρ² over the correlations of one leave-one-out error with all of them.
    fn leave_out<T: Ord>(&self, labels: &[T]) -> Result<(Validation, f64)> {
        let rows = &self.training.rows;
        check_shape("the number of labels", rows.y.len(), labels.len())?;
        let mut by_label: BTreeMap<&T, (Vec<usize>, Vec<usize>)> = BTreeMap::new();
        for (pool, &row) in rows
            .groups
            .iter()
            .enumerate()
            .flat_map(|(pool, group)| group.iter().map(move |row| (pool, row)))
        {
            let fold = by_label.entry(&labels[row]).or_default();
            fold.0.push(pool);
            fold.1.push(row);
        }
        let folds: Vec<_> = by_label.into_values().collect();
        if folds.len() < 2 {
            return Err(Error::TooFew {
                what: "validation",
                least: "2 rows in different folds",
                found: folds.len(),
            });
        }
        let pooled: Vec<Pooled> = rows.groups.iter().map(|group| self.pooled(group)).collect();
        let parts = folds.iter().map(|(pools, rows)| {
            let mut rest = rows.as_slice();
            let runs = pools.chunk_by(|a, b| a == b);
            let rows = runs.map(|run| (run[0], rest.split_off(..run.len()).unwrap_or_default()));
            rows.map(|(pool, rows)| self.hold(pool, rows, &pooled[pool])).collect()
        });
        let parts: Vec<Vec<Held<'_>>> = parts.collect();
        let (forecasts, size) = match &self.solved {
            Solved::Exact(solution) => self.leave_out_exactly(solution, &parts)?,
            Solved::Vecchia(approximation) => approximation.leave_out(self, &parts)?,
        };
        let mut moments =
            Moments { mean: vec![0.0; rows.y.len()], std_dev: vec![0.0; rows.y.len()] };
        let noise = self.held_out_noise(labels)?;
        for (row, mean, latent) in forecasts {
            let variance = latent + noise[row];
            (moments.mean[row], moments.std_dev[row]) =
                (mean + self.training.targets.offset, variance.max(0.0).sqrt());
        }
        let forecast = Observed(Marginals::new(moments, self.warp().clone())?);
        Ok((Validation::new(rows.y.clone(), forecast)?, size))
    }

    /// Leave-one-out errors have the correlation ρᵢⱼ = Pᵢⱼ / √(Pᵢᵢ Pⱼⱼ). A few rows of P measure it.
    fn leave_out_exactly(
        &self,
        solution: &Solution,
        folds: &[Vec<Held<'_>>],
    ) -> Result<(Forecasts, f64)> {
        let (n, widest) = (self.training.len(), folds.iter().map(Vec::len).max().unwrap_or(0));
        self.gp.memory.check(&[(n, n), (n, n), (widest, n + 2 * widest)], || {
            format!("validation on {n} distinct inputs")
        })?;
        let inverse = solution.factor.inverse_factor();
        let basis = if self.training.design.is_empty() {
            DMatrix::zeros(n, 0)
        } else {
            self.training.design.clone().qr().q()
        };
        let nanoseconds =
            if widest < n / 4 { (self.x.nrows() * n * widest) as f64 / 4.0 } else { 0.0 };
        let forecast =
            |(): &mut (), fold: &Vec<_>| self.forecast_fold(solution, fold, &inverse, &basis);
        let forecasts = threads::map(folds.iter().collect(), nanoseconds, || (), forecast);
        let forecasts = forecasts.into_iter().collect::<Result<Vec<_>>>()?.concat();

        let sample: Vec<usize> = (0..n).step_by(n.div_ceil(12)).collect();
        let (mut columns, u) =
            (inverse.select_columns(&sample), solution.weights.columns_range(1..));
        solution.factor.finish_columns(&mut columns)?;
        columns -= u * u.select_rows(&sample).transpose();
        let precisions: Vec<f64> = (0..n).map(|pool| solution.precision(&inverse, pool)).collect();
        let squared =
            |j: usize, k: usize, p: f64| (p * p / (precisions[j] * precisions[sample[k]])).min(1.0);
        Ok((forecasts, columns.map_with_location(squared).sum() / sample.len() as f64))
    }

    /// Each row's noise variance. One that varies was fitted to the row itself, so it is forecast
    /// without the fold of its input's first row.
    fn held_out_noise<T: Ord>(&self, labels: &[T]) -> Result<Vec<f64>> {
        let rows = &self.training.rows;
        let mut noise: Vec<f64> =
            rows.weights.iter().map(|weight| self.model.noise.value * weight).collect();
        let Some(varying) =
            self.varying.as_ref().filter(|varying| varying.log_variance.distinct_inputs() > 1)
        else {
            return Ok(noise);
        };
        let own = &varying.log_variance.training.rows.weights;
        let mut folds: Vec<usize> = (0..own.len()).collect();
        let mut numbers = BTreeMap::new();
        for (fold, group) in folds.iter_mut().zip(&rows.groups) {
            *fold = *numbers.entry(&labels[group[0]]).or_insert(*fold);
        }
        let folds = if numbers.len() > 1 { folds } else { (0..own.len()).collect() };
        let forecast = varying.log_variance.leave_groups_out(&folds)?.forecast;
        for ((group, (mean, sd)), own) in rows.groups.iter().zip(forecast.warped.pairs()).zip(own) {
            group.iter().for_each(|&row| noise[row] = varying.expected(mean, sd * sd - own));
        }
        Ok(noise)
    }

    fn pooled(&self, rows: &[usize]) -> Pooled {
        let (average, targets) =
            (Average::new(rows, &self.training.rows.weights), &self.training.targets);
        (
            average.of(|row| targets.warped[row] - targets.offset),
            self.model.noise.value * average.noise_weight(),
        )
    }

    fn hold<'a>(&self, pool: usize, rows: &'a [usize], whole: &Pooled) -> Held<'a> {
        let (group, part) = (&self.training.rows.groups[pool], self.pooled(rows));
        let rest = if rows.len() == group.len() {
            (0.0, f64::INFINITY)
        } else if whole.1 > 0.0 && part.1 > 1.001 * whole.1 {
            // Precisions subtract, which keeps many replicates from costing their number squared.
            let precision = whole.1.recip() - part.1.recip();
            ((whole.0 / whole.1 - part.0 / part.1) / precision, precision.recip())
        } else {
            self.pooled(
                &group
                    .iter()
                    .copied()
                    .filter(|row| rows.binary_search(row).is_err())
                    .collect::<Vec<_>>(),
            )
        };
        Held { pool, rows, average: part.0, variance: part.1, rest }
    }

    /// `basis` has orthonormal columns that span the mean's.
    fn forecast_fold(
        &self,
        solution: &Solution,
        fold: &[Held<'_>],
        inverse: &DMatrix<f64>,
        basis: &DMatrix<f64>,
    ) -> Result<Forecasts> {
        let emptied =
            || fold.iter().filter(|held| held.rest.1 == f64::INFINITY).map(|held| &held.pool);
        if emptied().map(|&pool| basis.row(pool).norm_squared()).sum::<f64>() > 1.0 - 1e-9 {
            let lost = basis.select_rows(&emptied().copied().collect::<Vec<_>>());
            if lost.tr_mul(&lost).symmetric_eigenvalues().max() > 1.0 - 1e-9 {
                return Err(Error::FoldTooLarge { row: fold[0].rows[0] });
            }
        }
        // Where an exact row remains, the function is known and the pool is as it was.
        let (known, open): (Vec<&Held<'_>>, Vec<&Held<'_>>) =
            fold.iter().partition(|held| held.rest.1 == 0.0);
        let target = |held: &Held<'_>| self.training.targets.values[held.pool];
        let pull = |held: &Held<'_>| (1.0 + held.variance / held.rest.1) / held.rest.1;
        let gaps = open
            .iter()
            .map(|held| solution.alpha()[held.pool] + pull(held) * (target(held) - held.rest.0));
        let mut gaps = DMatrix::from_iterator(open.len(), 1, gaps);
        let variances = match open[..] {
            [] => Vec::new(),
            [held] => {
                let variance = (solution.precision(inverse, held.pool) + pull(held)).recip();
                gaps *= variance;
                vec![variance]
            }
            _ => {
                let pools: Vec<usize> = open.iter().map(|held| held.pool).collect();
                let mut precision = DMatrix::from_diagonal(
                    &open.iter().map(|held| pull(held)).collect::<Vec<_>>().into(),
                );
                add_symmetric_product(
                    &mut precision,
                    1.0,
                    &inverse.select_columns(&pools).transpose(),
                )?;
                add_symmetric_product(
                    &mut precision,
                    -1.0,
                    &solution.weights.select_rows(&pools).remove_column(0),
                )?;
                let factor = Cholesky::new(&precision)?;
                factor.solve(&mut gaps)?;
                factor.inverse_factor().column_iter().map(|column| column.norm_squared()).collect()
            }
        };
        // The held-out rows' own average lies on the line through the rest's and the whole pool's.
        let open = open.iter().zip(gaps.iter().zip(variances)).map(|(held, (gap, variance))| {
            let (pool_mean, lever) = (target(held) - gap, held.variance / held.rest.1);
            (
                held,
                pool_mean + lever * (pool_mean - held.rest.0),
                (1.0 + lever).powi(2) * variance - held.variance,
            )
        });
        let all = open.chain(known.iter().map(|held| (held, held.rest.0, 0.0)));
        Ok(all
            .flat_map(|(held, mean, latent)| held.rows.iter().map(move |&row| (row, mean, latent)))
            .collect())
    }
}

/// The weighted average of some rows, and its noise variance.
type Pooled = (f64, f64);

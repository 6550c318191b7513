//! Forecasts of held-out rows, with the parameters of the whole fit. Each solver supplies the function's.

use std::collections::BTreeMap;

use rand::seq::SliceRandom;
use rand::{SeedableRng, rngs::StdRng};

use crate::error::{check_count, check_shape};
use crate::marginals::Moments;
use crate::solver::Solved;
use crate::targets::Average;
use crate::{Error, Marginals, Observed, Posterior, Result, Validation};

/// The held-out `rows` of one pool.
pub(crate) struct Held<'a> {
    pub pool: usize,
    pub rows: &'a [usize],
    pub part: Pooled,
    /// The rows that remain.
    pub rest: Pooled,
}

/// The weighted average of some rows, less the offset, and its noise variance.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Pooled {
    pub average: f64,
    pub variance: f64,
}

impl Pooled {
    /// Of no rows.
    pub const NONE: Self = Self { average: 0.0, variance: f64::INFINITY };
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
        // Each label's rows, pool by pool, beside their pools.
        let mut by_label: BTreeMap<&T, (Vec<usize>, Vec<usize>)> = BTreeMap::new();
        for (pool, group) in rows.groups.iter().enumerate() {
            for &row in group {
                let (pools, members) = by_label.entry(&labels[row]).or_default();
                pools.push(pool);
                members.push(row);
            }
        }
        if by_label.len() < 2 {
            let (what, least) = ("validation", "2 rows in different folds");
            return Err(Error::TooFew { what, least, found: by_label.len() });
        }
        let pooled: Vec<Pooled> = rows.groups.iter().map(|group| self.pooled(group)).collect();
        let parts = by_label.values().map(|(pools, members)| {
            let mut members = members.as_slice();
            let hold = |run: &[usize]| {
                let rows = members.split_off(..run.len()).unwrap_or_default();
                self.hold(run[0], rows, pooled[run[0]])
            };
            pools.chunk_by(|a, b| a == b).map(hold).collect()
        });
        let parts: Vec<Vec<Held<'_>>> = parts.collect();
        let (forecasts, size) = match &self.solved {
            Solved::Exact(solution) => solution.leave_out(self, &parts)?,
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
        Pooled {
            average: average.of(|row| targets.warped[row] - targets.offset),
            variance: self.model.noise.value * average.noise_weight(),
        }
    }

    fn hold<'a>(&self, pool: usize, rows: &'a [usize], whole: Pooled) -> Held<'a> {
        let (group, part) = (&self.training.rows.groups[pool], self.pooled(rows));
        let rest = if rows.len() == group.len() {
            Pooled::NONE
        } else if whole.variance > 0.0 && part.variance > 1.001 * whole.variance {
            // Precisions subtract, which keeps many replicates from costing their number squared.
            let variance = (whole.variance.recip() - part.variance.recip()).recip();
            let weighted = whole.average / whole.variance - part.average / part.variance;
            Pooled { average: weighted * variance, variance }
        } else {
            let remains = |row: &usize| rows.binary_search(row).is_err();
            self.pooled(&Vec::from_iter(group.iter().copied().filter(remains)))
        };
        Held { pool, rows, part, rest }
    }
}

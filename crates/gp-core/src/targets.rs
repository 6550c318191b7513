//! The targets, warped, with replicates pooled into one value each.
//!
//! Rows with the same inputs and noise variances s·wᵢ tell about the function only through their
//! weighted average, whose noise variance is s / Σ(1/wᵢ). Their scatter about it tells about s, and
//! adds −½ (squares/s + degrees · log 2πs + log_weights) to the log evidence.

use nalgebra::{DMatrix, DVector};

use crate::training::Rows;
use crate::{Error, Mean, Result, Warp, Warped};

/// Targets that differ by less than this share of their size differ only by rounding.
pub(crate) const SAME: f64 = 16.0 * f64::EPSILON;

#[derive(Clone, Debug)]
pub(crate) struct Targets {
    /// Each row's target after the warp.
    pub warped: Vec<f64>,
    /// What is subtracted from them.
    pub offset: f64,
    pub pools: Vec<Pool>,
    /// A row for each pool: its target less the offset, then that value's derivative in each free
    /// parameter of the warp.
    pub values: DMatrix<f64>,
    /// Σ d dᵀ/w over the rows, where d is how a row's values differ from its pool's.
    pub scatter: DMatrix<f64>,
    pub degrees: f64,
    pub log_weights: f64,
    pub log_jacobian: f64,
    pub jacobian_slopes: DVector<f64>,
}

/// The rows that share one input.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Pool {
    /// The noise variance of their weighted average, over s.
    pub noise_weight: f64,
    pub squares: f64,
    pub degrees: f64,
}

/// The weighted average of some rows. It is that of an exact row if there is one.
pub(crate) struct Average<'a> {
    rows: &'a [usize],
    weights: &'a [f64],
    least: f64,
    total: f64,
}

impl<'a> Average<'a> {
    pub fn new(rows: &'a [usize], weights: &'a [f64]) -> Self {
        let least = rows.iter().map(|&row| weights[row]).fold(f64::INFINITY, f64::min);
        let mut average = Self { rows, weights, least, total: 1.0 };
        average.total = average.of(|_| 1.0);
        average
    }

    pub fn of(&self, value: impl Fn(usize) -> f64) -> f64 {
        let share = |weight: f64| if weight == self.least { 1.0 } else { self.least / weight };
        self.rows.iter().map(|&row| share(self.weights[row]) * value(row)).sum::<f64>() / self.total
    }

    /// Its noise variance over s; infinite for no rows.
    pub fn noise_weight(&self) -> f64 {
        self.least / self.total.max(1.0)
    }
}

impl Targets {
    pub fn new(rows: &Rows, mean: Mean, warp: &Warp) -> Result<Self> {
        let Warped { z: mut all, log_slope, .. } = warp.differentiate(&rows.y)?;
        let sums = log_slope.row_sum_tr();
        let (log_jacobian, jacobian_slopes) = (sums[0], sums.remove_row(0));
        let (warped, width) = (all.column(0).as_slice().to_vec(), all.ncols());
        let mut offset = 0.0;
        for (place, mut column) in all.column_iter_mut().enumerate().filter(|_| mean != Mean::Zero)
        {
            let average = column[0] + column.add_scalar(-column[0]).mean();
            column.add_scalar_mut(-average);
            offset = if place == 0 { average } else { offset };
        }

        let (mut values, mut scatter) =
            (DMatrix::zeros(rows.groups.len(), width), DMatrix::zeros(width, width));
        let (mut pools, mut log_weights) = (Vec::with_capacity(rows.groups.len()), 0.0);
        for (place, group) in rows.groups.iter().enumerate() {
            check_exact_rows_agree(group, rows)?;
            let average = Average::new(group, &rows.weights);
            (0..width)
                .for_each(|column| values[(place, column)] = average.of(|row| all[(row, column)]));
            let mut pool =
                Pool { noise_weight: average.noise_weight(), squares: 0.0, degrees: 0.0 };
            for &row in group.iter().filter(|&&row| group.len() > 1 && rows.weights[row] > 0.0) {
                let (weight, gap) =
                    (rows.weights[row], |column| all[(row, column)] - values[(place, column)]);
                for (i, j) in (0..width).flat_map(|i| (0..width).map(move |j| (i, j))) {
                    scatter[(i, j)] += gap(i) * gap(j) / weight;
                }
                pool.squares += gap(0).powi(2) / weight;
                pool.degrees += 1.0;
                log_weights += weight.ln();
            }
            if pool.degrees > 0.0 && pool.noise_weight > 0.0 {
                pool.degrees -= 1.0;
                log_weights -= pool.noise_weight.ln();
            }
            pools.push(pool);
        }
        let degrees = pools.iter().map(|pool| pool.degrees).sum();
        Ok(Self {
            warped,
            offset,
            pools,
            values,
            scatter,
            degrees,
            log_weights,
            log_jacobian,
            jacobian_slopes,
        })
    }
}

fn check_exact_rows_agree(group: &[usize], Rows { y, weights, .. }: &Rows) -> Result<()> {
    let mut exact = group.iter().filter(|&&row| weights[row] == 0.0);
    let Some(&first) = exact.next() else { return Ok(()) };
    match exact.find(|&&row| (y[row] - y[first]).abs() > SAME * y[first].abs()) {
        Some(&second) => Err(Error::Contradiction { first, second }),
        None => Ok(()),
    }
}

//! The training data, checked, with replicated inputs pooled into one row each.
//!
//! Rows with the same inputs and noise variances s·wᵢ tell about the function only through their
//! weighted average, whose noise variance is s / Σ(1/wᵢ). Their scatter about it tells about s.

use std::f64::consts::TAU;

use gp_kernels::{MAX_MAGNITUDE, Points, fixed};
use nalgebra::{DMatrix, DVector};

use crate::basis::Basis;
use crate::error::check_shape;
use crate::{Error, Gp, Mean, Noise, Result};

/// Targets that differ by less than this share of their size differ only by rounding.
const SAME: f64 = 16.0 * f64::EPSILON;

#[derive(Clone, Debug)]
pub(crate) struct Training {
    /// The distinct inputs, in the order that they first appear.
    pub x: DMatrix<f64>,
    pub points: Points,
    /// What is known of the rows at each.
    pub pools: Vec<Pool>,
    /// What was subtracted from the targets.
    pub offset: f64,
    pub mean: Mean,
    pub basis: Basis,
    /// The basis at `x`.
    pub design: DMatrix<f64>,
    /// The variance that the mean leaves; or, where it leaves none, the targets' square or 1.
    pub variance: f64,
    /// Whether the mean alone fits every target.
    pub is_flat: bool,
    /// The sum of squares that the mean leaves.
    pub residual_squares: f64,
    /// log det HᵀH over all the rows.
    pub design_log_determinant: f64,
}

/// The rows that share one input.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Pool {
    pub rows: usize,
    /// Their weighted average, less the offset.
    pub target: f64,
    /// That average's noise variance over s.
    pub noise_weight: f64,
    pub scatter: Scatter,
}

/// The scatter of noisy replicates, which adds −½ (squares/s + degrees · log 2πs + log_weights) to
/// the log evidence.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Scatter {
    pub squares: f64,
    pub degrees: f64,
    pub log_weights: f64,
}

impl Training {
    /// Only the `kernel_inputs` tell rows apart, unless the mean reads the others.
    pub fn new(
        gp: &Gp,
        x: &DMatrix<f64>,
        y: &[f64],
        kernel_inputs: &[usize],
        matrices: usize,
    ) -> Result<Self> {
        check_shape("the number of targets", x.nrows(), y.len())?;
        if let Some(row) = y.iter().position(|y| y.is_nan() || y.abs() > MAX_MAGNITUDE) {
            return Err(Error::Target { row, value: y[row] });
        }
        let first = *y.first().ok_or(Error::NoData)?;
        let average = first + y.iter().map(|y| y - first).sum::<f64>() / y.len() as f64;
        let offset = if gp.mean == Mean::Zero { 0.0 } else { average };
        let weights = match &gp.noise {
            Noise::PerRow(variances) => variances.clone(),
            Noise::Variance(param) => vec![if *param == fixed(0.0) { 0.0 } else { 1.0 }; y.len()],
        };
        check_shape("the number of noise variances", y.len(), weights.len())?;

        let coefficients = gp.mean.coefficient_count(x.ncols());
        let all_inputs: Vec<usize> = (0..x.ncols()).collect();
        let groups = group_rows(x, if coefficients > 1 { &all_inputs } else { kernel_inputs });
        let distinct = groups.len();
        if coefficients > distinct {
            return Err(Error::TooFewRows { coefficients, distinct });
        }
        let what = || format!("an exact model of {distinct} distinct inputs");
        gp.memory.check(&vec![(distinct, distinct); matrices], what)?;

        let pools = groups
            .iter()
            .map(|rows| Pool::new(rows, y, offset, &weights))
            .collect::<Result<_>>()?;
        let distinct_x = x.select_rows(groups.iter().map(|rows| &rows[0]));
        let averages = groups.iter().map(|rows| {
            let mean = rows.iter().map(|&row| y[row] - offset).sum::<f64>() / rows.len() as f64;
            (mean, rows.iter().map(|&row| (y[row] - offset - mean).powi(2)).sum::<f64>())
        });
        let (averages, within): (Vec<f64>, Vec<f64>) = averages.unzip();
        let mut training = Self::assemble(distinct_x, pools, offset, gp.mean)?;
        training.measure_spread(&averages, within.iter().sum(), average);
        Ok(training)
    }

    /// Some of the distinct inputs, for a cheap first search.
    pub fn subset(&self, rows: &[usize]) -> Result<Self> {
        let pools = rows.iter().map(|&row| self.pools[row]).collect();
        Self::assemble(self.x.select_rows(rows), pools, self.offset, self.mean)
    }

    fn assemble(x: DMatrix<f64>, pools: Vec<Pool>, offset: f64, mean: Mean) -> Result<Self> {
        let basis = Basis::new(mean, &x);
        let (points, design) = (Points::new(&x)?, basis.design(&x));
        let (variance, is_flat, residual_squares, design_log_determinant) = (1.0, false, 0.0, 0.0);
        Ok(Self {
            x,
            points,
            pools,
            offset,
            mean,
            basis,
            design,
            variance,
            is_flat,
            residual_squares,
            design_log_determinant,
        })
    }

    /// Fits the mean alone by least squares.
    fn measure_spread(&mut self, averages: &[f64], within: f64, average: f64) {
        let root = |row: usize| (self.pools[row].rows as f64).sqrt();
        let mut residual = DVector::from_fn(self.len(), |row, _| root(row) * averages[row]);
        let total = residual.norm_squared() + within;
        if !self.design.is_empty() {
            let (q, r) = self.design.map_with_location(|row, _, h| root(row) * h).qr().unpack();
            residual -= &q * q.tr_mul(&residual);
            self.design_log_determinant = r.diagonal().iter().map(|r| (r * r).ln()).sum();
        }
        self.residual_squares = residual.norm_squared() + within;
        let rows = self.rows() as f64;
        let square = total / rows + average * average;
        self.is_flat = self.residual_squares / rows <= SAME * SAME * square;
        let variance = if self.is_flat { square } else { self.residual_squares / rows };
        self.variance = if variance == 0.0 { 1.0 } else { variance };
    }

    /// The number of distinct inputs.
    pub fn len(&self) -> usize {
        self.pools.len()
    }

    /// The number of rows before pooling.
    pub fn rows(&self) -> usize {
        self.pools.iter().map(|pool| pool.rows).sum()
    }

    pub fn scatter(&self) -> Scatter {
        self.pools.iter().fold(Scatter::default(), |sum, Pool { scatter, .. }| Scatter {
            squares: sum.squares + scatter.squares,
            degrees: sum.degrees + scatter.degrees,
            log_weights: sum.log_weights + scatter.log_weights,
        })
    }

    /// The number of independent values that the evidence is a density of.
    pub fn degrees_of_freedom(&self) -> f64 {
        (self.len() - self.design.ncols()) as f64 + self.scatter().degrees
    }

    /// The best log evidence of the mean with fitted noise and no kernel.
    pub fn noise_only_evidence(&self) -> f64 {
        let degrees = self.degrees_of_freedom();
        let fit = degrees * ((TAU * self.residual_squares / degrees).ln() + 1.0);
        -0.5 * (fit + self.design_log_determinant) - self.basis.log_scale()
    }
}

impl Pool {
    fn new(rows: &[usize], y: &[f64], offset: f64, weights: &[f64]) -> Result<Self> {
        let (exact, noisy): (Vec<usize>, Vec<usize>) =
            rows.iter().partition(|&&row| weights[row] == 0.0);
        let (target, noise_weight) = match exact.first() {
            Some(&first) => {
                let differs = |&&row: &&usize| (y[row] - y[first]).abs() > SAME * y[first].abs();
                if let Some(&second) = exact.iter().find(differs) {
                    return Err(Error::Contradiction { first, second });
                }
                (y[first] - offset, 0.0)
            }
            None => {
                let least = noisy.iter().map(|&row| weights[row]).fold(f64::INFINITY, f64::min);
                let total: f64 = noisy.iter().map(|&row| least / weights[row]).sum();
                let sum: f64 =
                    noisy.iter().map(|&row| least / weights[row] * (y[row] - offset)).sum();
                (sum / total, least / total)
            }
        };
        let mut scatter = Scatter {
            squares: noisy
                .iter()
                .map(|&row| (y[row] - offset - target).powi(2) / weights[row])
                .sum(),
            degrees: noisy.len() as f64,
            log_weights: noisy.iter().map(|&row| weights[row].ln()).sum(),
        };
        if exact.is_empty() {
            scatter.degrees -= 1.0;
            scatter.log_weights -= noise_weight.ln();
        }
        Ok(Self { rows: rows.len(), target, noise_weight, scatter })
    }
}

/// The rows that agree on `inputs`, grouped, in the order of their first rows.
fn group_rows(x: &DMatrix<f64>, inputs: &[usize]) -> Vec<Vec<usize>> {
    // Adding 0 turns −0 into 0.
    let key = |row: usize| inputs.iter().map(move |&input| (x[(row, input)] + 0.0).to_bits());
    let mut order: Vec<usize> = (0..x.nrows()).collect();
    order.sort_by(|&a, &b| key(a).cmp(key(b)));
    let mut groups: Vec<Vec<usize>> =
        order.chunk_by(|&a, &b| key(a).eq(key(b))).map(Vec::from).collect();
    groups.sort_unstable_by_key(|rows| rows[0]);
    groups
}

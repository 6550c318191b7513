//! The training data, checked, with the rows that share their inputs grouped.

use std::f64::consts::TAU;

use gp_kernels::{MAX_MAGNITUDE, Points};
use nalgebra::{DMatrix, DVector};

use crate::basis::Basis;
use crate::error::check_shape;
use crate::memory::MemoryLimit;
use crate::targets::{SAME, Targets};
use crate::{Error, Mean, Result, Warp};

/// The rows as given. Row i has the noise variance s · `weights[i]`, for the model's s.
#[derive(Clone, Debug)]
pub(crate) struct Rows {
    pub y: Vec<f64>,
    pub weights: Vec<f64>,
    /// The rows at each distinct input, in the order that the inputs first appear.
    pub groups: Vec<Vec<usize>>,
}

#[derive(Clone, Debug)]
pub(crate) struct Training {
    pub rows: Rows,
    /// The distinct inputs.
    pub x: DMatrix<f64>,
    pub points: Points,
    pub mean: Mean,
    pub basis: Basis,
    /// The basis at `x`.
    pub design: DMatrix<f64>,
    pub targets: Targets,
}

/// What a least-squares fit of the mean alone leaves.
pub(crate) struct Spread {
    /// The variance left; or, where none is, the targets' square or 1.
    pub variance: f64,
    /// Whether the mean alone fits every target.
    pub is_flat: bool,
    /// The best log evidence of the mean with fitted noise and no kernel.
    pub noise_only_evidence: f64,
}

pub(crate) fn check_targets(y: &[f64]) -> Result<()> {
    match y.iter().position(|y| y.is_nan() || y.abs() > MAX_MAGNITUDE) {
        Some(row) => Err(Error::Target { row, value: y[row] }),
        None => Ok(()),
    }
}

pub(crate) fn pick(values: &[f64], rows: &[usize]) -> Vec<f64> {
    rows.iter().map(|&row| values[row]).collect()
}

impl Rows {
    /// Groups the rows that agree on `inputs`.
    pub fn new(x: &DMatrix<f64>, y: &[f64], weights: Vec<f64>, inputs: &[usize]) -> Result<Self> {
        check_shape("the number of targets", x.nrows(), y.len())?;
        check_shape("the number of noise variances", y.len(), weights.len())?;
        check_targets(y)?;
        if y.is_empty() {
            return Err(Error::NoData);
        }
        // Adding 0 turns −0 into 0.
        let key = |row: usize| inputs.iter().map(move |&input| (x[(row, input)] + 0.0).to_bits());
        let mut order: Vec<(Option<u64>, usize)> =
            (0..y.len()).map(|row| (key(row).next(), row)).collect();
        order.sort_unstable_by(|a, b| {
            a.0.cmp(&b.0).then_with(|| key(a.1).cmp(key(b.1))).then(a.cmp(b))
        });
        let runs = order.chunk_by(|a, b| a.0 == b.0 && key(a.1).eq(key(b.1)));
        let mut groups: Vec<Vec<usize>> =
            runs.map(|run| run.iter().map(|&(_, row)| row).collect()).collect();
        groups.sort_unstable_by_key(|rows| rows[0]);
        Ok(Self { y: y.to_vec(), weights, groups })
    }

    /// Refuses if `matrices` of n × n do not fit.
    pub fn check_memory(&self, limit: MemoryLimit, matrices: usize) -> Result<()> {
        let n = self.groups.len();
        limit.check(&vec![(n, n); matrices], || format!("an exact model of {n} distinct inputs"))
    }
}

impl Training {
    /// `x` has a row for each of `rows`.
    pub fn new(x: &DMatrix<f64>, rows: Rows, mean: Mean, warp: &Warp) -> Result<Self> {
        let (coefficients, distinct) = (mean.coefficient_count(x.ncols()), rows.groups.len());
        if coefficients > distinct {
            return Err(Error::TooFewRows { coefficients, distinct });
        }
        Self::assemble(x.select_rows(rows.groups.iter().map(|group| &group[0])), rows, mean, warp)
    }

    /// Some of the distinct inputs, with about `replicates` rows at most, for a cheap first search.
    pub fn subset(&self, places: &[usize], replicates: usize, warp: &Warp) -> Result<Self> {
        let mut rows = Rows { y: Vec::new(), weights: Vec::new(), groups: Vec::new() };
        for group in places.iter().map(|&place| &self.rows.groups[place]) {
            let group: Vec<usize> =
                group.iter().copied().step_by(group.len().div_ceil(replicates)).collect();
            rows.groups.push((rows.y.len()..rows.y.len() + group.len()).collect());
            rows.y.extend(group.iter().map(|&row| self.rows.y[row]));
            rows.weights.extend(group.iter().map(|&row| self.rows.weights[row]));
        }
        Self::assemble(self.x.select_rows(places), rows, self.mean, warp)
    }

    fn assemble(x: DMatrix<f64>, rows: Rows, mean: Mean, warp: &Warp) -> Result<Self> {
        let (basis, targets) = (Basis::new(mean, &x), Targets::new(&rows, mean, warp)?);
        Ok(Self {
            rows,
            points: Points::new(&x)?,
            design: basis.design(&x),
            x,
            mean,
            basis,
            targets,
        })
    }

    /// Pools the targets again, after a change to the warp or the weights.
    pub fn retarget(&mut self, warp: &Warp) -> Result<()> {
        self.targets = Targets::new(&self.rows, self.mean, warp)?;
        Ok(())
    }

    /// Whether the warp has free parameters, so that each evaluation pools the targets again.
    pub fn is_warped_anew(&self) -> bool {
        !self.targets.jacobian_slopes.is_empty()
    }

    /// The number of distinct inputs.
    pub fn len(&self) -> usize {
        self.x.nrows()
    }

    /// Whether an input has one value in all the rows.
    pub fn is_constant(&self, input: usize) -> bool {
        self.x.column(input).iter().all(|&x| x == self.x[(0, input)])
    }

    /// The number of independent values that the evidence is a density of.
    pub fn degrees_of_freedom(&self) -> f64 {
        (self.len() - self.design.ncols()) as f64 + self.targets.degrees
    }

    /// The share of the warp's log Jacobian that counts: that of the rows that the mean does not use
    /// up (Box and Cox, 1964). With all of it, stretching z would raise the restricted evidence.
    pub fn jacobian_share(&self) -> f64 {
        self.degrees_of_freedom() / self.rows.y.len() as f64
    }

    pub fn spread(&self) -> Spread {
        let (Targets { warped, offset, log_jacobian, .. }, groups) =
            (&self.targets, &self.rows.groups);
        let roots = DVector::from_iterator(
            self.len(),
            groups.iter().map(|group| (group.len() as f64).sqrt()),
        );
        let (mut residual, mut squares, mut log_determinant) = (roots.clone(), 0.0, 0.0);
        for (residual, group) in residual.iter_mut().zip(groups) {
            let values = group.iter().map(|&row| warped[row] - offset);
            let average = values.clone().sum::<f64>() / group.len() as f64;
            squares += values.map(|value| (value - average).powi(2)).sum::<f64>();
            *residual *= average;
        }
        if !self.design.is_empty() {
            let (q, r) = self.design.map_with_location(|row, _, h| roots[row] * h).qr().unpack();
            residual -= &q * q.tr_mul(&residual);
            log_determinant = r.diagonal().iter().map(|r| (r * r).ln()).sum();
        }
        squares += residual.norm_squared();

        let (rows, degrees) = (warped.len() as f64, self.degrees_of_freedom());
        let size: f64 = warped.iter().map(|value| value * value).sum();
        let is_flat = squares <= SAME * SAME * size;
        let variance = if is_flat { size / rows } else { squares / rows };
        let fit = degrees * ((TAU * squares / degrees).ln() + 1.0);
        let noise_only_evidence = self.jacobian_share() * log_jacobian
            - 0.5 * (fit + log_determinant)
            - self.basis.log_scale();
        Spread {
            variance: if variance == 0.0 { 1.0 } else { variance },
            is_flat,
            noise_only_evidence,
        }
    }
}

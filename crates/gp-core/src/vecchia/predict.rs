//! Forecasts. Each query is regressed on training points alone, so no query affects another.

use gp_kernels::Points;
use gp_simd::BATCH;
use nalgebra::DMatrix;

use super::Approximation;
use super::likelihood::column;
use super::neighbours::{Choice, Scaled, fill_set};
use super::regressions::{Regressions, Sites, map_chunks};
use crate::error::check_finite;
use crate::marginals::Moments;
use crate::{Posterior, Result};

/// Close points with no noise are nearly dependent. Without this jitter their weights would magnify
/// rounding into errors far outside the band.
const JITTER: f64 = 1e-12;

impl Approximation {
    /// The warped function's mean and sd.
    pub fn moments(&self, posterior: &Posterior, x: &DMatrix<f64>) -> Result<Moments> {
        let (size, n) = (self.forecast_neighbours() + 1, posterior.training.len());
        let scratch = || (Regressions::default(), Choice::default(), vec![0; BATCH * size]);
        let chunks = map_chunks((x.nrows(), size), scratch, |scratch, chunk| {
            let (regressions, choice, sets) = scratch;
            let x = x.rows_range(chunk).into_owned();
            let queries = Points::new(&x)?;
            let (scaled, sites) =
                (Scaled::new(&posterior.model.kernel, &queries)?, posterior.sites(&queries));
            let (mut linear, mut pairs) = (self.prior_parts(posterior, &x), Vec::new());
            for first in (0..x.nrows()).step_by(BATCH) {
                let rows = first..x.nrows().min(first + BATCH);
                let sets = &mut sets[..rows.len() * size];
                for (row, set) in rows.clone().zip(sets.chunks_mut(size)) {
                    let around =
                        self.index.around((&scaled, row as u32), size - 1, |_| true, choice);
                    fill_set(set, around.chain([(n + row) as u32]));
                }
                regressions.solve(&sites, sets, size)?;
                self.add_neighbours_parts(regressions, &mut linear, rows.clone());
                pairs.extend(rows.zip(regressions.variance().0).map(|(row, variance)| {
                    let trend: f64 = linear.row(row).iter().skip(1).map(|g| g * g).sum();
                    (linear[(row, 0)], (variance.max(0.0) + trend).sqrt())
                }));
            }
            Ok(pairs)
        })?;
        let (mean, std_dev): (Vec<f64>, Vec<f64>) = chunks.into_iter().flatten().unzip();
        check_finite("the prediction", mean.iter().chain(&std_dev))?;
        Ok(Moments { mean, std_dev })
    }

    /// [offset + Hβ, −H R⁻¹] at the queries: their mean, and how it moves with the coefficients'
    /// standard errors. The sums are in a fixed order, whatever the number of rows.
    pub(super) fn prior_parts(&self, posterior: &Posterior, x: &DMatrix<f64>) -> DMatrix<f64> {
        let design = posterior.training.basis.design(x);
        DMatrix::from_fn(x.nrows(), self.sides.ncols(), |row, part| {
            let dot = |weights: &[f64]| -> f64 {
                design.row(row).iter().zip(weights).map(|(h, weight)| h * weight).sum()
            };
            match part.checked_sub(1) {
                None => posterior.training.targets.offset + dot(self.trend.coefficients.as_slice()),
                Some(term) => -dot(column(&self.trend.r_inverse, term)),
            }
        })
    }

    /// Adds to those what the training neighbours predict of [y − Hβ, H R⁻¹].
    pub(super) fn add_neighbours_parts(
        &self,
        regressions: &Regressions,
        parts: &mut DMatrix<f64>,
        rows: std::ops::Range<usize>,
    ) {
        for part in 0..parts.ncols() {
            let residuals = regressions.residuals(column(&self.sides, part));
            rows.clone().zip(residuals.0).for_each(|(row, sum)| parts[(row, part)] -= sum);
        }
    }
}

impl Posterior {
    pub(super) fn sites<'a>(&'a self, queries: &'a Points) -> Sites<'a> {
        let (points, pools) = (&self.training.points, &self.training.targets.pools);
        Sites { model: &self.model, points, pools, queries: Some(queries), least_jitter: JITTER }
    }
}

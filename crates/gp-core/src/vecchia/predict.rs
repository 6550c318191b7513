//! Forecasts. Each query is regressed on training points alone, so no query affects another.

use gp_kernels::Points;
use gp_linalg::column;
use gp_simd::BATCH;
use nalgebra::DMatrix;

use super::Approximation;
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
            let (design, offset) =
                (posterior.training.basis.design(&x), posterior.training.targets.offset);
            let mut mean = DMatrix::from_fn(x.nrows(), 1, |row, _| {
                offset + dot(&design, row, self.trend.coefficients.as_slice())
            });
            let (mut errors, mut pairs) = (self.trend_errors(&design), Vec::new());
            for first in (0..x.nrows()).step_by(BATCH) {
                let rows = first..x.nrows().min(first + BATCH);
                let sets = &mut sets[..rows.len() * size];
                for (row, set) in rows.clone().zip(sets.chunks_mut(size)) {
                    let around =
                        self.index.around((&scaled, row as u32), size - 1, |_| true, choice);
                    fill_set(set, around.chain([(n + row) as u32]));
                }
                regressions.solve(&sites, sets, size)?;
                regressions.add_predictions(&self.residual, &mut mean, rows.clone());
                regressions.add_predictions(&self.basis, &mut errors, rows.clone());
                pairs.extend(rows.zip(regressions.variance().0).map(|(row, variance)| {
                    let trend: f64 = errors.row(row).iter().map(|g| g * g).sum();
                    (mean[row], (variance.max(0.0) + trend).sqrt())
                }));
            }
            Ok(pairs)
        })?;
        let (mean, std_dev): (Vec<f64>, Vec<f64>) = chunks.into_iter().flatten().unzip();
        check_finite("the prediction", mean.iter().chain(&std_dev))?;
        Ok(Moments { mean, std_dev })
    }

    /// −H R⁻¹: how the mean at some queries moves with its coefficients' standard errors.
    pub(super) fn trend_errors(&self, design: &DMatrix<f64>) -> DMatrix<f64> {
        design.map_with_location(|row, term, _| {
            -dot(design, row, column(&self.trend.r_inverse, term))
        })
    }
}

/// A row times `weights`. Unlike a matrix product's, its rounding does not depend on the other rows.
fn dot(matrix: &DMatrix<f64>, row: usize, weights: &[f64]) -> f64 {
    matrix.row(row).iter().zip(weights).map(|(entry, weight)| entry * weight).sum()
}

impl Posterior {
    pub(super) fn sites<'a>(&'a self, queries: &'a Points) -> Sites<'a> {
        let (points, pools) = (&self.training.points, &self.training.targets.pools);
        Sites { model: &self.model, points, pools, queries: Some(queries), least_jitter: JITTER }
    }
}

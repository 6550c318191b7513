//! The joint law of some queries. They are put in max-min order after the training points, and each is
//! regressed on the neighbours of its own forecast and on the nearest earlier queries. That gives their
//! covariance. Their mean is the forecast's, since along the sequence its errors would build up.

use gp_kernels::Points;
use gp_linalg::product;
use gp_simd::BATCH;
use nalgebra::DMatrix;
use rand::{Rng, RngExt};
use rand_distr::StandardNormal;

use super::Approximation;
use super::neighbours::{Choice, Index, Scaled, fill_set};
use super::regressions::{Regressions, map_chunks};
use crate::error::check_finite;
use crate::{Joint, Posterior, Result, joint};

/// One query, given the earlier ones.
struct Step {
    query: usize,
    std_dev: f64,
    /// Earlier queries, and their weights in its residual.
    earlier: Vec<(usize, f64)>,
}

/// The error of the forecast at the queries is `prior + local`, where `local` is the kernel's part. Both
/// are linear in the coefficients' standard errors, with a row for each query.
struct Sequence {
    steps: Vec<Step>,
    prior: DMatrix<f64>,
    /// The share of `local` that comes straight from the training points.
    direct: DMatrix<f64>,
}

impl Approximation {
    /// Draws of the function in the data's units, one in each column.
    pub fn draws(
        &self,
        posterior: &Posterior,
        x: &DMatrix<f64>,
        count: usize,
        rng: &mut impl Rng,
    ) -> Result<DMatrix<f64>> {
        let queries = x.nrows();
        let shapes = [
            (queries, count.saturating_mul(3)),
            (queries, 2 * self.neighbours + 4 * self.basis.ncols()),
        ];
        posterior.gp.memory.check(&shapes, || format!("{count} draws at {queries} points"))?;
        if queries == 0 || count == 0 {
            return Ok(DMatrix::zeros(queries, count));
        }
        let mut normal = |_, _| rng.sample(StandardNormal);
        let factors = DMatrix::from_fn(self.basis.ncols(), count, &mut normal);
        let shocks = DMatrix::from_fn(count, queries, normal);
        let errors = self.sequence(posterior, x)?.run(&factors, shocks)?;
        joint::around(&self.moments(posterior, x)?.mean, errors, posterior.warp())
    }

    /// The mean and the covariance of those draws, before the warp.
    pub fn joint(&self, posterior: &Posterior, x: &DMatrix<f64>) -> Result<Joint> {
        let (queries, parts, memory) = (x.nrows(), self.basis.ncols(), posterior.gp.memory);
        memory.check(&[(4 * queries, queries + parts)], || {
            format!("the covariance of {queries} points")
        })?;
        let (mut mean, mut covariance) = (Vec::new(), DMatrix::default());
        if queries > 0 {
            let shocks = DMatrix::identity(queries, queries).insert_rows(0, parts, 0.0);
            let factors = DMatrix::identity(parts, parts + queries);
            let root = self.sequence(posterior, x)?.run(&factors, shocks)?;
            mean = self.moments(posterior, x)?.mean;
            covariance = product(&root, &root.transpose())?;
        }
        check_finite("the prediction", mean.iter().chain(&covariance))?;
        let prior_variance = covariance.diagonal();
        Ok(Joint { warp: posterior.warp().clone(), mean, covariance, prior_variance, memory })
    }

    fn sequence(&self, posterior: &Posterior, x: &DMatrix<f64>) -> Result<Sequence> {
        let (queries, n) = (Points::new(x)?, posterior.training.len());
        let (scaled, sites) =
            (Scaled::new(&posterior.model.kernel, &queries)?, posterior.sites(&queries));
        let (index, data) = (Index::new(&scaled), self.forecast_neighbours());
        let others = self.neighbours.min(x.nrows() - 1);
        let size = data + others + 1;
        let scratch = <(Regressions, Choice, Choice)>::default;
        let chunks = map_chunks((x.nrows(), size), scratch, |scratch, ranks| {
            let (regressions, choice, other_choice) = scratch;
            let (mut steps, mut direct) =
                (Vec::new(), DMatrix::zeros(ranks.len(), self.basis.ncols()));
            for batch in index.order[ranks.clone()].chunks(BATCH) {
                let (done, mut sets) = (steps.len(), vec![0; batch.len() * size]);
                for ((&query, set), rank) in
                    batch.iter().zip(sets.chunks_mut(size)).zip((ranks.start + done) as u32..)
                {
                    let earlier = index.earlier(&scaled, rank, others, other_choice).chain([query]);
                    let around = self.index.around((&scaled, query), data, |_| true, choice);
                    fill_set(set, around.chain(earlier.map(|query| n as u32 + query)));
                }
                regressions.solve(&sites, &sets, size)?;
                regressions.add_predictions(&self.basis, &mut direct, done..done + batch.len());
                steps.extend(batch.iter().enumerate().map(|(lane, &query)| {
                    let earlier = regressions.terms(lane).filter_map(|(member, weight)| {
                        let other = (member as usize).checked_sub(n)?;
                        (other != query as usize).then_some((other, weight))
                    });
                    let std_dev = regressions.variance().0[lane].max(0.0).sqrt();
                    Step { query: query as usize, std_dev, earlier: earlier.collect() }
                }));
            }
            Ok((steps, direct))
        })?;
        let (mut steps, mut direct) = (Vec::new(), DMatrix::zeros(x.nrows(), self.basis.ncols()));
        for (own_steps, rows) in chunks {
            for (step, row) in own_steps.iter().zip(rows.row_iter()) {
                direct.set_row(step.query, &row);
            }
            steps.extend(own_steps);
        }
        let prior = self.trend_errors(&posterior.training.basis.design(x));
        Ok(Sequence { steps, prior, direct })
    }
}

impl Sequence {
    /// The errors, with a row for each query and a column for each of `factors`. `shocks` has a row
    /// for each of those, and a column for each query.
    fn run(&self, factors: &DMatrix<f64>, shocks: DMatrix<f64>) -> Result<DMatrix<f64>> {
        let mut local = shocks;
        for Step { query, std_dev, earlier } in &self.steps {
            local.column_mut(*query).gemv_tr(
                1.0,
                factors,
                &self.direct.row(*query).transpose(),
                *std_dev,
            );
            for &(other, weight) in earlier {
                let (mut own, other) = local.columns_range_pair_mut(*query, other);
                own.axpy(-weight, &other, 1.0);
            }
        }
        Ok(local.transpose() + product(&self.prior, factors)?)
    }
}

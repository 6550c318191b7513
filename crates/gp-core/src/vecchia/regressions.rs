//! The regression of one point on its neighbours, for a batch of points at once. All else in the
//! approximation is made of these.

use std::ops::Range;

use gp_kernels::{PointSets, Points};
use gp_linalg::{BatchCholesky, MAX_JITTER, column, next_jitter};
use gp_simd::{BATCH, Octet, threads, vectorized};
use nalgebra::DMatrix;

use super::tree::NONE;
use crate::Result;
use crate::marginals::ROUNDING;
use crate::model::Model;
use crate::targets::Pool;

/// The sets that a thread takes at a time. It is fixed, so that sums do not depend on the threads.
const CHUNK: usize = 32 * BATCH;

/// The points that sets are drawn from. The training points come first, and have noise. Members past
/// them count on into the queries, which have none.
#[derive(Clone, Copy)]
pub struct Sites<'a> {
    pub model: &'a Model,
    pub points: &'a Points,
    pub pools: &'a [Pool],
    pub queries: Option<&'a Points>,
    pub least_jitter: f64,
}

/// Each vector has an entry for each place in the sets, with a lane for each set.
#[derive(Default)]
pub struct Regressions {
    pub sets: PointSets,
    pub factor: BatchCholesky,
    /// The members, with a set's last standing in for any that it lacks.
    members: Vec<[u32; BATCH]>,
    /// 1 for a member and 0 for none.
    pub present: Vec<Octet>,
    pub noise: Vec<Octet>,
    /// The last member's residual is the sum of the members' values times these.
    pub weights: Vec<Octet>,
    /// What each set's diagonal was multiplied by: 1 plus its jitter.
    inflation: [f64; BATCH],
}

impl Sites<'_> {
    /// The noise variance of a member.
    pub fn noise(&self, member: u32) -> f64 {
        let pool = self.pools.get(member as usize);
        pool.map_or(0.0, |pool| self.model.noise.value * pool.noise_weight)
    }
}

/// Applies `task` to each chunk of sets, on several threads. It is given the chunk's range.
pub fn map_chunks<S, R: Send>(
    (sets, size): (usize, usize),
    scratch: impl Fn() -> S + Sync,
    task: impl Fn(&mut S, Range<usize>) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let chunks = (0..sets).step_by(CHUNK).map(|first| first..sets.min(first + CHUNK));
    let nanoseconds = 2.0 * (sets * size * size) as f64;
    threads::map(chunks.collect(), nanoseconds, scratch, task).into_iter().collect()
}

impl Regressions {
    /// Regresses the last member of each of up to [`BATCH`] sets of one `size` on the others. A set
    /// that cannot be factored gets more jitter, and the others keep theirs.
    pub fn solve(&mut self, sites: &Sites<'_>, sets: &[u32], size: usize) -> Result<()> {
        self.solve_with_noise(sites, sets, size, |_, member| sites.noise(member))
    }

    /// [`solve`](Self::solve), with the noise variance of each lane's members given.
    pub fn solve_with_noise(
        &mut self,
        sites: &Sites<'_>,
        sets: &[u32],
        size: usize,
        noise: impl Fn(usize, u32) -> f64,
    ) -> Result<()> {
        let is_ragged = self.gather(sites, sets, size, noise);
        // A query's variance may well be 0, and is never divided by.
        let divisors = if sites.queries.is_some() { size - 1 } else { size };
        let mut jitter = [sites.least_jitter; BATCH];
        loop {
            self.inflation = jitter.map(|jitter| 1.0 + jitter);
            let (inflation, a) = (self.inflation(), self.factor.matrices(size));
            sites.model.kernel.fill_batch(&mut self.sets, a)?;
            vectorized!(for (i, (&present, &noise)) in
                self.present.iter().zip(&self.noise).enumerate()
            {
                a[i][i] = (a[i][i] + noise) * if i < divisors { inflation } else { 1.0.into() };
                if is_ragged {
                    for (entry, other) in a[i][..=i].iter_mut().zip(&self.present) {
                        *entry *= present * *other;
                    }
                    a[i][i] += Octet::from(1.0) - present;
                }
            });
            self.factor.factor();
            let (variance, prior) = (self.variance(), self.factor.diagonal(size - 1));
            let mut is_done = true;
            for (lane, lost) in self.factor.lost_pivots(divisors).into_iter().enumerate() {
                let is_sound = variance.0[lane] >= -ROUNDING * prior.0[lane];
                let Some(place) = lost.or((!is_sound).then_some(size - 1)) else { continue };
                if jitter[lane] >= MAX_JITTER {
                    let (pivot, jitter) = (self.members[place][lane] as usize, jitter[lane]);
                    return Err(gp_linalg::Error::NotPositiveDefinite { pivot, jitter }.into());
                }
                (jitter[lane], is_done) = (next_jitter(jitter[lane], size), false);
            }
            if is_done {
                self.factor.residual_weights(&mut self.weights);
                return Ok(());
            }
        }
    }

    /// Returns whether any member or set is lacking.
    fn gather(
        &mut self,
        sites: &Sites<'_>,
        sets: &[u32],
        size: usize,
        noise_of: impl Fn(usize, u32) -> f64,
    ) -> bool {
        let Self { members, present, noise, .. } = self;
        let is_ragged = sets.len() < BATCH * size || sets.iter().step_by(size).any(|&m| m == NONE);
        members.resize(size, [0; BATCH]);
        noise.resize(size, Octet::ZERO);
        present.clear();
        present.resize(size, f64::from(!is_ragged).into());
        if is_ragged {
            members.fill([0; BATCH]);
            noise.fill(Octet::ZERO);
        }
        self.sets.clear();
        for (lane, set) in sets.chunks(size).enumerate() {
            for (place, &member) in set.iter().enumerate() {
                present[place].0[lane] = f64::from(member != NONE);
                members[place][lane] = if member == NONE { set[size - 1] } else { member };
                noise[place].0[lane] = noise_of(lane, member);
            }
            self.sets.push(members.iter().map(|members| {
                let member = members[lane] as usize;
                match (member.checked_sub(sites.points.len()), sites.queries) {
                    (Some(query), Some(queries)) => (queries, query),
                    _ => (sites.points, member),
                }
            }));
        }
        is_ragged
    }

    /// The variance of the last member given the others.
    pub fn variance(&self) -> Octet {
        self.factor.pivot(self.members.len() - 1)
    }

    pub fn inflation(&self) -> Octet {
        Octet(self.inflation)
    }

    /// The entries of `values` for the members at one place; 0 for members past their end.
    #[inline(always)]
    pub fn values(&self, place: usize, values: &[f64]) -> Octet {
        let members = &self.members[place];
        Octet::from_fn(|lane| values.get(members[lane] as usize).copied().unwrap_or(0.0))
    }

    /// Σ weight × value over each set.
    pub fn residuals(&self, values: &[f64]) -> Octet {
        vectorized!({
            let mut sum = Octet::ZERO;
            for (place, weight) in self.weights.iter().enumerate() {
                sum = self.values(place, values).mul_add(*weight, sum);
            }
            sum
        })
    }

    /// Adds to a row of `sums` what each set's training points predict of the columns of `values`.
    pub fn add_predictions(
        &self,
        values: &DMatrix<f64>,
        sums: &mut DMatrix<f64>,
        rows: Range<usize>,
    ) {
        for index in 0..values.ncols() {
            for (row, residual) in rows.clone().zip(self.residuals(column(values, index)).0) {
                sums[(row, index)] -= residual;
            }
        }
    }

    /// One set's members with their weights.
    pub fn terms(&self, lane: usize) -> impl Iterator<Item = (u32, f64)> {
        let terms = self.members.iter().zip(&self.weights).zip(&self.present);
        terms
            .filter(move |(_, present)| present.0[lane] > 0.0)
            .map(move |((members, weights), _)| (members[lane], weights.0[lane]))
    }
}

//! Choosing what to measure next.
//!
//! A batch is picked greedily. The variance does not depend on the values that will be measured, so
//! each pick j lowers the others' by cⱼ², where cⱼ is their covariance with it, given the earlier
//! picks, over the sd of its measurement.

use gp_kernels::Points;
use gp_linalg::{product, squared_row_norms};
use gp_simd::threads;
use nalgebra::{DMatrix, DVector};

use crate::error::check_count;
use crate::exact::{Projection, Projector};
use crate::{Error, Posterior, Result, normal};

/// The integrated variance is averaged over at most this many of the candidates.
const MOST_REFERENCES: usize = 1024;

/// The candidates that are brought up to date together.
const BLOCK: usize = 192;
/// A variance under this share of the prior's is rounding error.
const KNOWN: f64 = 1e-12;

/// What makes a candidate worth measuring. Under a warp, all are of the warped function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Criterion {
    /// The function's variance there.
    Variance,
    /// How far measuring it lowers the function's average variance over the candidates.
    IntegratedVariance,
    /// The log of the expected fall below the least posterior mean at the training inputs. Later
    /// picks take the earlier ones as known to lie at their means.
    Minimize,
    /// The same for the expected rise above the greatest.
    Maximize,
}

/// One pick of a batch.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Suggestion {
    /// Its row among the candidates.
    pub row: usize,
    /// Its criterion, given the earlier picks.
    pub score: f64,
}

/// A pick's rows of V and G, its entries of the earlier cⱼ, and the sd of its measurement.
struct Pick {
    point: Points,
    explained: DMatrix<f64>,
    trend: DMatrix<f64>,
    earlier: Vec<f64>,
    std_dev: f64,
}

/// Some candidates. Their scores are up to date with the picks in `state`.
struct Block {
    rows: Vec<usize>,
    /// −∞ for those picked.
    scores: Vec<f64>,
    state: Option<State>,
}

struct State {
    projection: Projection,
    variance: DVector<f64>,
    /// cⱼ for each pick so far.
    columns: Vec<DVector<f64>>,
    /// The covariance with the reference points.
    cross: DMatrix<f64>,
}

struct Batch<'a> {
    posterior: &'a Posterior,
    projector: Projector<'a>,
    candidates: &'a DMatrix<f64>,
    criterion: Criterion,
    noise: Vec<f64>,
    /// The mean to beat.
    best: f64,
    picks: Vec<Pick>,
    reference: Option<State>,
}

impl Posterior {
    /// The `count` different rows of `candidates` to measure next, each chosen given those before.
    /// Where the noise is known row by row, a new measurement is taken to have the median variance.
    ///
    /// # Errors
    ///
    /// If `count` is 0 or more than the candidates, the work is over the memory limit, and those of
    /// [`predict_latent`](Self::predict_latent).
    pub fn suggest(
        &self,
        candidates: &DMatrix<f64>,
        count: usize,
        criterion: Criterion,
    ) -> Result<Vec<Suggestion>> {
        check_count("the size of the batch", 1, candidates.nrows(), count)?;
        let mut batch = Batch::new(self, candidates, criterion)?;
        let mut blocks = batch.blocks()?;
        let mut suggestions = Vec::new();
        while suggestions.len() < count {
            // Scores only fall, so a stale one is an upper bound and most blocks are never opened.
            // That does not hold of the integrated variance, so there all blocks keep up.
            let top = |block: &Block| {
                block.scores.iter().copied().enumerate().rev().max_by(|a, b| a.1.total_cmp(&b.1))
            };
            if batch.reference.is_some() {
                batch.catch_up(blocks.iter_mut().collect(), candidates.nrows())?;
            }
            let tops =
                blocks.iter().enumerate().filter_map(|(place, block)| Some((place, top(block)?)));
            let Some((place, (entry, score))) = tops.rev().max_by(|a, b| a.1.1.total_cmp(&b.1.1))
            else {
                break;
            };
            match &blocks[place].state {
                Some(state) if state.columns.len() == suggestions.len() => {
                    let row = blocks[place].rows[entry];
                    batch.pick(row, state, entry)?;
                    blocks[place].scores[entry] = f64::NEG_INFINITY;
                    suggestions.push(Suggestion { row, score });
                }
                _ => {
                    let open = blocks.iter().filter(|block| block.state.is_some()).count();
                    batch.catch_up(vec![&mut blocks[place]], (open + 1) * BLOCK)?;
                }
            }
        }
        Ok(suggestions)
    }
}

impl<'a> Batch<'a> {
    fn new(
        posterior: &'a Posterior,
        candidates: &'a DMatrix<f64>,
        criterion: Criterion,
    ) -> Result<Self> {
        let projector = posterior.solved.exact("suggesting rows")?.projector(posterior);
        posterior.check_queries(candidates)?;
        let (count, targets) = (candidates.nrows(), &posterior.training.targets);
        let noise = match (criterion, posterior.noise_variances(candidates)) {
            (Criterion::Minimize | Criterion::Maximize, _) => vec![0.0; count],
            (_, Err(Error::NoiseUnknown)) => {
                let mut known = posterior.training.rows.weights.clone();
                let middle = known.len() / 2;
                vec![*known.select_nth_unstable_by(middle, f64::total_cmp).1; count]
            }
            (_, noise) => noise?,
        };
        // At a training input the posterior mean is y − noise · α.
        let fitted = projector.solution.alpha().iter().enumerate().map(|(pool, alpha)| {
            let noise = posterior.model.noise.value * targets.pools[pool].noise_weight;
            targets.offset + targets.values[pool] - noise * alpha
        });
        let best = fitted.map(|mean| sign(criterion) * mean).fold(f64::NEG_INFINITY, f64::max);
        let mut batch = Self {
            posterior,
            projector,
            candidates,
            criterion,
            noise,
            best,
            picks: Vec::new(),
            reference: None,
        };
        if criterion == Criterion::IntegratedVariance {
            // Golden-ratio steps, as even ones can fall on a single line of a grid.
            let place =
                |k: usize| ((k as f64 * 0.618_033_988_749_895).fract() * count as f64) as usize;
            let rows: Vec<usize> = if count > MOST_REFERENCES {
                (0..MOST_REFERENCES).map(place).collect()
            } else {
                (0..count).collect()
            };
            batch.reference = Some(batch.open(&rows)?);
        }
        Ok(batch)
    }

    /// The candidates in blocks, the most promising first.
    fn blocks(&self) -> Result<Vec<Block>> {
        let mut scored: Vec<(usize, f64)> =
            (0..self.candidates.nrows()).map(|row| (row, 0.0)).collect();
        if self.reference.is_none() {
            let moments = self.projector.moments(self.candidates)?;
            scored =
                moments.pairs().map(|(mean, sd)| self.score(mean, sd * sd)).enumerate().collect();
            scored.sort_unstable_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
        }
        let block = |chunk: &[(usize, f64)]| {
            let (rows, scores) = chunk.iter().copied().unzip();
            Block { rows, scores, state: None }
        };
        Ok(scored.chunks(BLOCK).map(block).collect())
    }

    fn score(&self, mean: f64, variance: f64) -> f64 {
        if self.criterion == Criterion::Variance {
            return variance;
        }
        let sd = variance.max(f64::MIN_POSITIVE).sqrt();
        (sd.ln() + normal::log_improvement((sign(self.criterion) * mean - self.best) / sd))
            .max(f64::MIN)
    }

    fn open(&self, rows: &[usize]) -> Result<State> {
        let x = self.candidates.select_rows(rows);
        let projection = self.projector.project(&x, DMatrix::default())?;
        let cross = match &self.reference {
            Some(State { projection: other, .. }) => self.covariance(
                &projection,
                &other.points,
                &other.explained.transpose(),
                &other.trend.transpose(),
            )?,
            None => DMatrix::default(),
        };
        Ok(State { variance: projection.variance(0)?, projection, columns: Vec::new(), cross })
    }

    /// The posterior covariance with points whose rows of V and G are given as columns.
    fn covariance(
        &self,
        with: &Projection,
        points: &Points,
        explained: &DMatrix<f64>,
        trend: &DMatrix<f64>,
    ) -> Result<DMatrix<f64>> {
        let prior = self.posterior.model.kernel.matrix(&with.points, points)?;
        Ok(prior - product(&with.explained, explained)? + product(&with.trend, trend)?)
    }

    /// Brings blocks up to date, after which `open_rows` candidates hold their projections.
    fn catch_up(&self, blocks: Vec<&mut Block>, open_rows: usize) -> Result<()> {
        let (n, memory) = (self.posterior.training.len(), self.posterior.gp.memory);
        let shapes = [(n, n), (open_rows, n + self.references() + self.picks.len())];
        memory.check(&shapes, || format!("a batch from {} candidates", self.candidates.nrows()))?;
        let rescore = |block| self.rescore(block);
        threads::each(blocks, (open_rows * n) as f64, rescore).into_iter().collect()
    }

    fn references(&self) -> usize {
        self.reference.as_ref().map_or(0, |state| state.variance.len())
    }

    fn rescore(&self, block: &mut Block) -> Result<()> {
        let mut state = block.state.take().map_or_else(|| self.open(&block.rows), Ok)?;
        self.apply_picks(&mut state)?;
        let squares = squared_row_norms(&state.cross) / self.references() as f64;
        for (entry, score) in block.scores.iter_mut().enumerate() {
            let variance = state.variance[entry];
            *score = match self.reference {
                _ if !score.is_finite() => continue,
                // No covariance exceeds what the variance allows, but for rounding.
                Some(_) if variance <= KNOWN * state.projection.prior_variance[entry] => 0.0,
                Some(_) => squares[entry] / (variance + self.noise[block.rows[entry]]),
                None => self.score(state.projection.mean[entry], variance),
            };
        }
        block.state = Some(state);
        Ok(())
    }

    fn apply_picks(&self, state: &mut State) -> Result<()> {
        for (place, pick) in self.picks.iter().enumerate().skip(state.columns.len()) {
            let mut column = self
                .covariance(&state.projection, &pick.point, &pick.explained, &pick.trend)?
                .column_sum();
            for (earlier, entry) in state.columns.iter().zip(&pick.earlier) {
                column.axpy(-entry, earlier, 1.0);
            }
            column /= pick.std_dev;
            state
                .variance
                .zip_apply(&column, |variance, c| *variance = (*variance - c * c).max(0.0));
            if let Some(reference) = &self.reference {
                state.cross.ger(-1.0, &column, &reference.columns[place], 1.0);
            }
            state.columns.push(column);
        }
        Ok(())
    }

    fn pick(&mut self, row: usize, state: &State, entry: usize) -> Result<()> {
        let Projection { mean, explained, trend, prior_variance, .. } = &state.projection;
        let column = |matrix: &DMatrix<f64>| matrix.rows(entry, 1).transpose();
        // The floor keeps a pick that is already known from dividing rounding error by zero.
        let floor = KNOWN * prior_variance[entry] + f64::MIN_POSITIVE;
        self.picks.push(Pick {
            point: Points::new(&self.candidates.row(row))?,
            explained: column(explained),
            trend: column(trend),
            earlier: state.columns.iter().map(|column| column[entry]).collect(),
            std_dev: (state.variance[entry] + self.noise[row] + floor).sqrt(),
        });
        self.best = self.best.max(sign(self.criterion) * mean[entry]);
        if let Some(mut reference) = self.reference.take() {
            self.apply_picks(&mut reference)?;
            self.reference = Some(reference);
        }
        Ok(())
    }
}

fn sign(criterion: Criterion) -> f64 {
    if criterion == Criterion::Minimize { -1.0 } else { 1.0 }
}

//! The search over starts. They race each other on a sample of the rows, and the best go on to
//! larger samples and then to all the rows.

use std::ops::ControlFlow;

use gp_simd::threads;
use rand::SeedableRng;
use rand::rngs::StdRng;

use super::descent::Descent;
use super::objective::Objective;
use super::refinement::Start;
use super::space::{Bounds, Space};
use super::{FitOptions, Progress, Stop, sample};
use crate::Result;
use crate::model::Model;
use crate::training::Training;

/// The gain in log evidence below which the final answer stops, for each 100 distinct inputs.
const FINAL_TOLERANCE: f64 = 1e-5;
/// The same, while starts are only being compared.
const RACE_TOLERANCE: f64 = 1e-2;
/// Up to this many rows, threads take a start each. Past it they share each factorisation, and only
/// two n × n matrices exist.
const ROWS_FOR_THREAD_PER_START: usize = 800;

/// Up to this many rows every restart is run. Past it their number falls as the square of the rows.
const ROWS_FOR_EVERY_START: f64 = 250.0;
/// Up to this many rows the model as written is tried again on each sample.
const ROWS_FOR_FIRST_START: usize = 1000;
const SMALLEST_SAMPLE: usize = 160;
/// About how many rows a sample keeps, replicates included, where each has to be warped.
const SAMPLED_ROWS: usize = 2000;
/// Under Vecchia's approximation, the rows of the largest exact sample, and the fewest of a later one.
pub(super) const EXACT_SAMPLE: usize = 1000;
const SMALLEST_APPROXIMATE_SAMPLE: usize = 3000;
/// The final tolerance grows by these factors on those samples and on all the rows. Other neighbours
/// would move the evidence by far more.
const SLACKS: (f64, f64) = (100.0, 10.0);
/// The starts that go on from the one to the other.
const FINALISTS: usize = 3;
/// The most starts that race at once.
pub(super) const HEAT: usize = 32;

pub(super) struct Found {
    pub point: Vec<f64>,
    pub stop: Stop,
    pub starts: usize,
    pub evaluations: usize,
}

pub(super) struct Search<'a> {
    pub model: &'a Model,
    pub training: &'a Training,
    pub space: &'a Space,
    /// The space's, until the kernel's size is held.
    pub bounds: Bounds,
    /// Absent for an exact model.
    pub neighbours: Option<usize>,
    restarts: usize,
    rng: StdRng,
    callback: &'a mut dyn FnMut(&Progress) -> ControlFlow<()>,
    progress: Progress,
    /// Evaluations on the samples that are finished with.
    pub earlier_evaluations: usize,
    /// The fraction of the work that will be done when this sample is.
    goal: f64,
    pub cancelled: bool,
}

impl<'a> Search<'a> {
    pub fn new(
        model: &'a Model,
        training: &'a Training,
        space: &'a Space,
        neighbours: Option<usize>,
        options: &FitOptions,
        callback: &'a mut dyn FnMut(&Progress) -> ControlFlow<()>,
    ) -> Self {
        // Few rows leave more maxima, and make starts cheap.
        let scarcity = (200.0 / training.len() as f64).clamp(1.0, 8.0);
        let restarts =
            options.restarts.unwrap_or((scarcity * (13 + space.len().min(20)) as f64) as usize);
        let (rng, progress) = (
            StdRng::seed_from_u64(options.seed),
            Progress { fraction: 0.0, evaluations: 0, best: None },
        );
        Self {
            model,
            training,
            space,
            bounds: space.bounds(),
            neighbours,
            restarts,
            rng,
            callback,
            progress,
            earlier_evaluations: 0,
            goal: 0.0,
            cancelled: false,
        }
    }

    pub fn run(mut self) -> Result<Found> {
        let tolerance_for = |rows: usize| FINAL_TOLERANCE * f64::max(rows as f64 / 100.0, 1.0);
        let tolerance =
            tolerance_for(self.training.len()) * self.neighbours.map_or(1.0, |_| SLACKS.1);
        let (sizes, exact_levels) = self.sample_sizes();
        let largest = sizes.iter().rev().nth(1).copied().unwrap_or(0);
        let counts = (sizes[exact_levels - 1].min(largest), largest);
        let order = sample::order(&self.space.standardized, counts, &mut self.rng);
        // Replicates cost nothing, unless the warp moves and they have to be pooled again.
        let training = self.training;
        let replicates = |size: usize| {
            if training.is_warped_anew() { SAMPLED_ROWS.div_ceil(size) } else { usize::MAX }
        };
        let mut field: Vec<Descent> = Vec::new();
        for (level, &size) in sizes.iter().enumerate() {
            let is_last = level + 1 == sizes.len();
            let sample = if is_last {
                None
            } else {
                Some(self.training.subset(&order[..size], replicates(size), &self.model.warp)?)
            };
            let rows = sample.as_ref().unwrap_or(training);
            self.goal =
                if is_last { 1.0 } else { f64::min(size as f64 / training.len() as f64, 0.5) };

            if let Some(neighbours) = self.neighbours.filter(|_| level >= exact_levels) {
                let starts = self.finalists(&field, level == exact_levels);
                let tolerance = if is_last { tolerance } else { tolerance_for(size) * SLACKS.0 };
                field = self.refine(rows, neighbours, starts, tolerance)?;
            } else {
                let objective = Objective::new(self.model, rows, self.space);
                field = self.explore(&objective, &field)?;
                if is_last {
                    field.truncate(1);
                    self.descend(&objective, &mut field, tolerance);
                }
                self.earlier_evaluations += objective.evaluations();
            }
            if self.cancelled {
                break;
            }
        }
        let mut best = field.swap_remove(0);
        if !self.cancelled {
            best = self.restore_size(best, tolerance)?;
        }
        let stop = best.stop(tolerance).filter(|_| !self.cancelled).unwrap_or(Stop::Cancelled);
        Ok(Found {
            point: best.here.point,
            stop,
            starts: self.restarts + 1,
            evaluations: self.earlier_evaluations,
        })
    }

    /// The numbers of rows to search on in turn; the last is all of them. Then how many of those
    /// searches are exact.
    fn sample_sizes(&self) -> (Vec<usize>, usize) {
        let all = self.training.len();
        let needed = SMALLEST_SAMPLE.max(8 * (self.space.len() + self.training.design.ncols()));
        // A lone start keeps to the maximum nearest to it, unless a sample saves much time.
        let smallest = if self.restarts == 0 { needed.max(3 * SMALLEST_SAMPLE) } else { needed };
        let shrink = |&size: &usize| Some(2 * size / 5).filter(|&size| size >= smallest);
        let exact = if self.neighbours.is_some() { all.min(EXACT_SAMPLE.max(needed)) } else { all };
        let mut sizes: Vec<usize> = std::iter::successors(Some(exact), shrink).collect();
        sizes.reverse();
        if self.neighbours.is_some() {
            let (exact_levels, least) = (sizes.len(), SMALLEST_APPROXIMATE_SAMPLE.max(exact));
            let shrink = |&size: &usize| Some(size / 5).filter(|&size| size >= least);
            sizes.extend(std::iter::successors(Some(all), shrink));
            sizes[exact_levels..].reverse();
            return (sizes, exact_levels);
        }
        if sizes.len() == 1
            && self.training.is_warped_anew()
            && self.training.rows.y.len() > 2 * SAMPLED_ROWS
        {
            sizes.push(self.training.len());
        }
        let levels = sizes.len();
        (sizes, levels)
    }

    /// The starts on a sample under Vecchia's approximation. On the first such sample there are a few,
    /// and the model as written; after it, only the best.
    fn finalists(&self, field: &[Descent], is_first: bool) -> Vec<Start> {
        let count = if is_first { FINALISTS.min(self.restarts + 1) } else { 1 };
        let promoted = field.iter().take(count).map(|Descent { here, .. }| Start {
            point: here.point.clone(),
            woken: Some(self.space.wake(here)),
        });
        promoted
            .chain(
                (is_first && self.space.is_written())
                    .then(|| Start { point: self.space.first(), woken: None }),
            )
            .collect()
    }

    /// Searches one sample: from the best minima of the one before, from fresh starts as far as
    /// their cost allows, and last from variations on the best minimum found.
    fn explore(&mut self, objective: &Objective<'_>, earlier: &[Descent]) -> Result<Vec<Descent>> {
        let (space, rows) = (self.space, objective.training.len());
        let share = if earlier.is_empty() {
            1.0
        } else {
            (ROWS_FOR_EVERY_START / objective.size()).powi(2).min(1.0)
        };
        let restarts = (share * self.restarts as f64).ceil() as usize;
        let variations = (restarts + 1) / 4;
        let promoted = earlier.iter().take(restarts.max(3));
        let mut points: Vec<Vec<f64>> = promoted.map(|descent| space.wake(&descent.here)).collect();
        let fresh = (restarts - variations).saturating_sub(points.len());
        // On many rows, the model as written is run again only if it starts out ahead.
        let is_ahead = || objective.cost(&space.first()) < objective.cost(&points[0]);
        if earlier.is_empty()
            || (restarts > 0 && rows <= ROWS_FOR_FIRST_START)
            || (space.is_written() && is_ahead())
        {
            points.push(space.first());
        }
        if restarts > 0 && rows <= ROWS_FOR_FIRST_START {
            let mut probes =
                each(objective, space.probes(), |point| (objective.cost(&point), point));
            probes.sort_by(|a, b| a.0.total_cmp(&b.0));
            points.extend(probes.into_iter().take(restarts.div_ceil(8)).map(|(_, point)| point));
        }
        let mut field = Vec::new();
        // In heats, so that memory and the wait for a progress report do not grow with the restarts.
        for heat in heats(fresh) {
            points.extend((0..heat).map(|_| space.draw(&mut self.rng)));
            self.race(objective, &mut field, std::mem::take(&mut points))?;
        }
        for heat in heats(variations) {
            let points = (0..heat).map(|_| space.mutate(&field[0].here, &mut self.rng)).collect();
            self.race(objective, &mut field, points)?;
        }
        Ok(field)
    }

    /// Adds starts to the field and runs them to their minima. The best ends up first.
    fn race(
        &mut self,
        objective: &Objective<'_>,
        field: &mut Vec<Descent>,
        points: Vec<Vec<f64>>,
    ) -> Result<()> {
        if self.cancelled {
            return Ok(());
        }
        let mut failure = None;
        for start in each(objective, points, |point| Descent::new(objective, &point)) {
            match start {
                Ok(descent) => field.push(descent),
                Err(error) => failure = failure.or(Some(error)),
            }
        }
        if let Some(error) = failure.filter(|_| field.is_empty()) {
            return Err(error);
        }
        self.descend(objective, field, RACE_TOLERANCE);
        Ok(())
    }

    /// Steps all the starts in rounds, so that the result does not depend on the threads.
    pub fn descend(&mut self, objective: &Objective<'_>, field: &mut Vec<Descent>, tolerance: f64) {
        loop {
            self.thin(field);
            self.report(objective, field[0].here.cost);
            // A start that lags needs only enough digits to show that it does.
            let best = field[0].here.cost;
            let is_moving = |descent: &&mut Descent| {
                let lag = if descent.steps >= 3 { descent.here.cost - best } else { 0.0 };
                descent.stop(tolerance.max(lag.min(5.0) / 25.0)).is_none()
            };
            let moving: Vec<&mut Descent> = field.iter_mut().filter(is_moving).collect();
            if moving.is_empty() || self.cancelled {
                return;
            }
            each(objective, moving, |descent| descent.step(objective));
        }
    }

    /// Sorts the field, and drops each start that has joined a better one or cannot catch the best.
    pub fn thin(&self, field: &mut Vec<Descent>) {
        field.sort_by(|a, b| a.here.cost.total_cmp(&b.here.cost));
        for descent in std::mem::take(field) {
            let hopeless = field.first().is_some_and(|best| descent.is_hopeless(best));
            if !hopeless
                && !field.iter().any(|better| self.space.same_basin(&better.here, &descent.here))
            {
                field.push(descent);
            }
        }
    }

    pub fn report(&mut self, objective: &Objective<'_>, cost: f64) {
        let progress = &mut self.progress;
        progress.fraction += 0.04 * (self.goal - progress.fraction);
        progress.evaluations = self.earlier_evaluations + objective.evaluations();
        progress.best = std::ptr::eq(objective.training, self.training).then_some(-cost);
        self.cancelled = self.cancelled || (self.callback)(progress).is_break();
    }
}

/// Splits a number of starts into one or more heats.
fn heats(starts: usize) -> impl Iterator<Item = usize> {
    (0..starts.max(1)).step_by(HEAT).map(move |first| HEAT.min(starts - first))
}

/// Applies a task of about one evaluation to each item.
fn each<T: Send, R: Send>(
    objective: &Objective<'_>,
    items: Vec<T>,
    task: impl Fn(T) -> R + Sync,
) -> Vec<R> {
    let size = objective.size();
    let nanoseconds = items.len() as f64 * size * size * (5.0 + size / 100.0);
    let shared =
        if objective.training.len() <= ROWS_FOR_THREAD_PER_START { nanoseconds } else { 0.0 };
    threads::each(items, shared, task)
}

//! Training: several starts side by side, in rounds between which progress is reported.

mod optimiser;
mod options;
mod report;
mod run;
mod stopping;

use std::ops::ControlFlow;
use std::time::Instant;

use gp_core::Stop;
use gp_simd::threads::each;

use crate::inducing::distinct;
use crate::{Data, Error, Inducing, Member, Model, Network, Result};
pub(crate) use options::Batching;
pub use options::{MAX_STARTS, Training};
pub use report::{Note, Progress, Report};
use run::Run;

/// The nanoseconds of one start's work in a round.
const ROUND: f64 = 5e7;

impl Network {
    /// Places the inducing points and trains.
    ///
    /// # Errors
    ///
    /// Those of [`start`](Self::start), and [`Error::Diverged`] if every start breaks down.
    pub fn fit(&self, data: &Data<'_>, training: &Training) -> Result<(Model, Report)> {
        self.fit_with_progress(data, training, |_| ControlFlow::Continue(()))
    }

    /// [`fit`](Self::fit), calling `progress` on this thread after each round of steps. If that
    /// breaks, training ends with the model so far and [`Stop::Cancelled`].
    ///
    /// # Errors
    ///
    /// Those of [`fit`](Self::fit).
    pub fn fit_with_progress(
        &self,
        data: &Data<'_>,
        training: &Training,
        progress: impl FnMut(&Progress) -> ControlFlow<()>,
    ) -> Result<(Model, Report)> {
        let began = Instant::now();
        let mut model = self.start(data, training)?;
        let report = model.run(data, training, training.keep, progress)?;
        Ok((model, Report { duration: began.elapsed(), ..report }))
    }

    /// The model before training, with a member for each start.
    ///
    /// # Errors
    ///
    /// If the data are empty, not finite or do not suit the network, or an option is out of range.
    pub fn start(&self, data: &Data<'_>, training: &Training) -> Result<Model> {
        training.check()?;
        let member = |start| Member::new(self, data, training, seed_of(training, start));
        let members = each((0..training.starts).collect(), 1e4 * data.len() as f64, member);
        Ok(Model::new(members.into_iter().collect::<Result<_>>()?, data))
    }
}

pub(crate) fn seed_of(training: &Training, start: usize) -> u64 {
    training.seed.wrapping_mul(MAX_STARTS as u64).wrapping_add(start as u64)
}

impl Model {
    /// Trains every member on from its present parameters, with a fresh optimiser.
    ///
    /// # Errors
    ///
    /// Those of [`Network::fit`]. The model is then as it was.
    pub fn train(&mut self, data: &Data<'_>, training: &Training) -> Result<Report> {
        training.check()?;
        self.run(data, training, self.members.len(), |_| ControlFlow::Continue(()))
    }

    /// Trains every member, and keeps the best `keep`.
    pub(crate) fn run(
        &mut self,
        data: &Data<'_>,
        training: &Training,
        keep: usize,
        progress: impl FnMut(&Progress) -> ControlFlow<()>,
    ) -> Result<Report> {
        let began = Instant::now();
        let (starts, mut training) = (self.members.len(), training.clone());
        if keep.min(starts) > 1 {
            let names = self.members[0].parameters().map(|(name, _)| name);
            training.held.extend(names.filter(|name| name.ends_with(".warp")).map(String::from));
        }
        let run = |(start, member): (usize, &Member)| {
            Run::new(member.clone(), data, &training, seed_of(&training, start))
        };
        let mut runs = self.members.iter().enumerate().map(run).collect::<Result<Vec<_>>>()?;
        run_side_by_side(&mut runs, training.most_steps().max(1), progress);

        let steps = runs.iter().map(|run| run.steps).sum();
        let was_cancelled = runs.iter().any(|run| run.stop == Some(Stop::Cancelled));
        let (mut kept, mut lost): (Vec<_>, Vec<_>) =
            runs.into_iter().partition(|run| run.failure.is_none());
        if kept.is_empty() {
            self.failure_of(lost.swap_remove(0))?;
        }
        kept.sort_by(|a, b| b.bound.total_cmp(&a.bound));
        kept.truncate(keep);
        let (best, nugget) = (&kept[0], self.members[0].nugget);
        let raised = kept.iter().map(|run| run.member.nugget).fold(nugget, f64::max);
        let recoveries = kept.iter().map(|run| run.recoveries).sum();
        let notes = [
            (raised > nugget).then_some(Note::Nugget(raised)),
            (recoveries > 0).then_some(Note::Recovered(recoveries)),
            (!lost.is_empty()).then_some(Note::LostStarts(lost.len())),
        ];
        let notes = notes.into_iter().flatten().chain(best.member.notes()).collect();
        let stop =
            if was_cancelled { Stop::Cancelled } else { best.stop.unwrap_or(Stop::StepLimit) };
        let report =
            Report { bound: best.bound, stop, starts, steps, duration: began.elapsed(), notes };
        self.members = kept.into_iter().map(|run| run.member).collect();
        self.cover(data);
        Ok(report)
    }

    /// A run's error, with the model that it last had.
    fn failure_of(&self, mut run: Run<'_>) -> Result<()> {
        let Some(mut error) = run.failure.take() else { return Ok(()) };
        if let (Error::Diverged { last_good, .. }, true) = (&mut error, run.has_good_values()) {
            run.member.forget();
            *last_good = Some(Box::new(Self { members: vec![run.member], ..self.clone() }));
        }
        Err(error)
    }
}

/// Takes all the runs to their ends, of at most `most` steps each.
fn run_side_by_side(
    runs: &mut [Run<'_>],
    most: usize,
    mut progress: impl FnMut(&Progress) -> ControlFlow<()>,
) {
    let (cost, starts) = (runs[0].cost(), runs.len());
    while runs.iter().any(Run::is_live) {
        let live = runs.iter_mut().filter(|run| run.is_live()).collect();
        each(live, ROUND, |run| run.advance((ROUND / cost).ceil() as usize));
        let done: usize = runs.iter().map(|run| if run.is_live() { run.steps } else { most }).sum();
        let state = Progress {
            fraction: done as f64 / (most * starts) as f64,
            steps: runs.iter().map(|run| run.steps).sum(),
            bound: runs.iter().map(|run| run.bound).fold(f64::NEG_INFINITY, f64::max),
        };
        if progress(&state).is_break() {
            runs.iter_mut().for_each(|run| run.stop = run.stop.or(Some(Stop::Cancelled)));
        }
    }
    each(runs.iter_mut().collect(), cost * starts as f64, Run::finish);
}

impl Member {
    /// A rough time for one of its steps, in nanoseconds.
    pub(crate) fn step_cost(&self, data: &Data<'_>, training: &Training) -> Result<f64> {
        Ok(Run::new(self.clone(), data, training, 0)?.cost())
    }

    fn notes(&self) -> impl Iterator<Item = Note> {
        let few = self.network.roots().zip(&self.setting.roots).filter_map(|((_, input), root)| {
            let pool = match &input.inducing {
                Inducing::Split { pool, .. } => pool,
                whole => whole,
            };
            let points = distinct(root.locations().cloned().collect()).len();
            matches!(*pool, Inducing::KMeans(asked) if points < asked)
                .then_some(Note::FewRows(points))
        });
        few.chain(
            self.reaches()
                .into_iter()
                .filter(|reach| !reach.linearisation_holds())
                .map(Note::LongWalk),
        )
    }
}

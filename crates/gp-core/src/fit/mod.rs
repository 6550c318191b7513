//! Fitting: the search for the parameters with the highest evidence.

mod axis;
mod descent;
mod objective;
mod periods;
mod refinement;
mod report;
mod sample;
mod search;
mod size;
mod space;
mod step;
mod varying;

use std::ops::ControlFlow;
use std::time::Instant;

use gp_linalg::smallest_jitter;
use nalgebra::DMatrix;

use crate::error::check_count;
use crate::model::Model;
use crate::training::Training;
use crate::{Gp, Noise, Posterior, Result};
pub use report::{FitReport, Note, Progress, Stop};
use search::{Found, Search};
use space::Space;
pub(crate) use varying::condition as condition_with_varying_noise;

/// The most free parameters. Past it, share one length scale between the inputs.
const MOST_PARAMETERS: usize = 1000;
/// Under this many rows for each free parameter, a fit may follow chance patterns.
const ROWS_PER_PARAMETER: usize = 10;

/// How hard a fit searches.
///
/// ```
/// let one_start = gp_core::FitOptions::default().restarts(0);
/// # let _ = one_start;
/// ```
#[derive(Clone, Debug, Default)]
pub struct FitOptions {
    restarts: Option<usize>,
    seed: u64,
}

impl FitOptions {
    /// The starts beyond the first, which is the model as written. By default there are 13
    /// and one for each free parameter, and up to eight times that on fewer than 200 rows. From 400
    /// rows up they race on samples first, and only the best go on to all the rows.
    #[must_use]
    pub fn restarts(self, restarts: usize) -> Self {
        Self { restarts: Some(restarts), ..self }
    }

    /// Seeds the restarts; 0 by default.
    #[must_use]
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }
}

impl Gp {
    /// Maximises the evidence, plus any priors, over the free parameters and conditions on the data.
    ///
    /// # Errors
    ///
    /// Those of [`condition`](Self::condition).
    pub fn fit(
        &self,
        x: &DMatrix<f64>,
        y: &[f64],
        options: &FitOptions,
    ) -> Result<(Posterior, FitReport)> {
        self.fit_with_progress(x, y, options, |_| ControlFlow::Continue(()))
    }

    /// [`fit`](Self::fit), calling `progress` on this thread after each round of steps. If that
    /// breaks, the fit ends with the best model so far and [`Stop::Cancelled`].
    ///
    /// # Errors
    ///
    /// Those of [`condition`](Self::condition).
    pub fn fit_with_progress(
        &self,
        x: &DMatrix<f64>,
        y: &[f64],
        options: &FitOptions,
        mut progress: impl FnMut(&Progress) -> ControlFlow<()>,
    ) -> Result<(Posterior, FitReport)> {
        let began = Instant::now();
        let (mut model, mut training) = self.prepare(x, y, 2)?;
        let free = model.coordinates().len();
        let share = if let Noise::Varying(_) = self.noise { 0.3 } else { 1.0 };
        let mut first_part =
            |state: &Progress| progress(&Progress { fraction: share * state.fraction, ..*state });
        let Outcome { mut stop, starts, mut evaluations, mut notes } =
            self.search(&mut model, &mut training, options, &mut first_part)?;
        let posterior = if let Noise::Varying(kernel) = &self.noise {
            let mut rounds = varying::Rounds::new(self, kernel, model, training, starts > 0)?;
            let so_far = Progress { fraction: share, evaluations, best: None };
            stop =
                if stop == Stop::Cancelled { stop } else { rounds.run(so_far, &mut progress)? };
            (evaluations, notes) = (evaluations + rounds.evaluations, rounds.notes()?);
            rounds.into_posterior(x)?
        } else {
            Posterior::new(self, model, training, x.clone(), 0.0)?
        };
        if starts > 0 {
            notes.splice(0..0, posterior.looks_all_noise().then_some(Note::AllNoise));
            let few = Note::FewRows { rows: y.len(), parameters: free };
            notes.extend(posterior.has_few_rows().then_some(few));
        }
        notes.splice(0..0, posterior.notes());
        let (evidence, duration) = (posterior.evidence(), began.elapsed());
        Ok((posterior, FitReport { evidence, stop, starts, evaluations, duration, notes }))
    }

    /// Moves `model` to the best parameters, if it has any that the data can tell.
    fn search(
        &self,
        model: &mut Model,
        training: &mut Training,
        options: &FitOptions,
        progress: &mut dyn FnMut(&Progress) -> ControlFlow<()>,
    ) -> Result<Outcome> {
        let free = model.coordinates().len();
        if free == 0 || training.rows.y.len() <= training.design.ncols().max(1) {
            return Ok(Outcome {
                stop: Stop::Converged,
                starts: 0,
                evaluations: 0,
                notes: Vec::new(),
            });
        }
        check_count("the number of free parameters", 0, MOST_PARAMETERS, free)?;
        let neighbours = self.neighbours(&model.kernel, training.len());
        let n = neighbours.map_or(training.len(), |_| training.len().min(search::EXACT_SAMPLE));
        // Each start in a heat holds a few p × p matrices.
        let shapes = [(n, n), (n, n), (4 * search::HEAT * free, free)];
        self.memory.check(&shapes, || format!("a search over {free} parameters"))?;

        let space = Space::new(model, training);
        let Found { point, stop, starts, evaluations } =
            Search::new(model, training, &space, neighbours, options, progress).run()?;
        *model = model.at(&point)?;
        training.retarget(&model.warp)?;
        if model.noise.is_free() {
            // The search kept the least jitter on the diagonal. It belongs to the noise.
            let floor =
                smallest_jitter(training.len()) * model.kernel.diagonal(&training.points)?.mean();
            model.noise.value = model.noise.written.within_bounds(model.noise.value + floor);
        }
        Ok(Outcome { stop, starts, evaluations, notes: space.notes(&point, model) })
    }
}

/// How a search ended.
struct Outcome {
    stop: Stop,
    starts: usize,
    evaluations: usize,
    notes: Vec<Note>,
}

impl Posterior {
    /// Fits again from the present parameters, as after an [`update`](Self::update). With
    /// `restarts(0)` that takes only a few steps, but cannot bring back an input that the earlier
    /// rows had switched off.
    ///
    /// # Errors
    ///
    /// Those of [`Gp::fit`].
    pub fn refit(&self, options: &FitOptions) -> Result<(Self, FitReport)> {
        let (x, y) = self.data();
        self.prior().fit(x, y, options)
    }

    /// Whether it has under ten rows for each free parameter. Its bands may then be too narrow, and
    /// validation that keeps the parameters will not show it.
    pub fn has_few_rows(&self) -> bool {
        self.x.nrows() < ROWS_PER_PARAMETER * self.model.coordinates().len()
    }

    /// Whether the kernel raises the log evidence by less than its number of parameters.
    fn looks_all_noise(&self) -> bool {
        let spread = self.training.spread();
        let gain = self.evidence().total() - spread.noise_only_evidence;
        self.model.noise.is_free()
            && !spread.is_flat
            && gain < self.model.kernel.coordinates().len() as f64
    }

    /// What the data or the factorisation forced on this model.
    pub fn notes(&self) -> Vec<Note> {
        let dropped: Vec<String> =
            self.training.basis.dropped.iter().map(|term| self.term_name(term)).collect();
        let constant = |&input: &usize| self.training.len() > 1 && self.training.is_constant(input);
        let constant: Vec<String> = self
            .used_inputs()
            .into_iter()
            .filter(constant)
            .map(|input| self.term_name(&[input]))
            .collect();
        [
            (!constant.is_empty()).then_some(Note::ConstantInputs(constant)),
            self.training.spread().is_flat.then_some(Note::NoVariation),
            (!dropped.is_empty()).then_some(Note::DroppedTerms(dropped)),
            (self.jitter() > 0.0).then_some(Note::Jitter(self.jitter())),
        ]
        .into_iter()
        .flatten()
        .collect()
    }
}

//! Fitting: the search for the parameters with the highest evidence.

mod descent;
mod objective;
mod periods;
mod report;
mod sample;
mod search;
mod space;
mod step;

use std::ops::ControlFlow;
use std::time::Instant;

use gp_kernels::Param;
use gp_linalg::smallest_jitter;
use nalgebra::DMatrix;

use crate::{Gp, Posterior, Result};
pub use report::{FitReport, Note, Progress, Stop};
use search::Search;
use space::Space;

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
    /// and one for each free parameter, and up to three times that on fewer than 200 rows. From 400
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
        let (mut model, training) = self.prepare(x, y, 2)?;
        let (mut stop, mut starts, mut evaluations, mut notes) =
            (Stop::Converged, 0, 0, Vec::new());
        let free = model.coordinates().len();
        if free > 0 && training.rows() > training.design.ncols().max(1) {
            let space = Space::new(&model, &training);
            let found = Search::new(&model, &training, &space, options, &mut progress).run()?;
            (stop, starts, evaluations) = (found.stop, found.starts, found.evaluations);
            model = model.at(&found.point)?;
            if model.noise.is_free() {
                // The search kept the least jitter on the diagonal. It belongs to the noise.
                let floor = smallest_jitter(training.len())
                    * model.kernel.diagonal(&training.points)?.mean();
                model.noise.value =
                    Param::within_bounds(&model.noise.written, model.noise.value + floor);
            }
            notes = space.notes(&found.point, &model);
        }
        let posterior = Posterior::new(self, model, training, x.clone(), y.to_vec(), 0.0)?;
        let (evidence, training) = (posterior.evidence(), &posterior.training);
        let comparable = posterior.model.noise.is_free() && !training.is_flat && starts > 0;
        if comparable && evidence.total() - training.noise_only_evidence() < (free - 1) as f64 {
            notes.insert(0, Note::AllNoise);
        }
        notes.splice(0..0, posterior.notes());
        let report =
            FitReport { evidence, stop, starts, evaluations, duration: began.elapsed(), notes };
        Ok((posterior, report))
    }
}

impl Posterior {
    /// What the data or the factorisation forced on this model.
    pub fn notes(&self) -> Vec<Note> {
        let name = |&input: &usize| {
            self.input_names().get(input).cloned().unwrap_or_else(|| format!("x{input}"))
        };
        let term = |inputs: &Vec<usize>| inputs.iter().map(name).collect::<Vec<_>>().join("·");
        let dropped: Vec<String> = self.training.basis.dropped.iter().map(term).collect();
        [
            self.training.is_flat.then_some(Note::NoVariation),
            (!dropped.is_empty()).then_some(Note::DroppedTerms(dropped)),
            (self.jitter() > 0.0).then_some(Note::Jitter(self.jitter())),
        ]
        .into_iter()
        .flatten()
        .collect()
    }
}

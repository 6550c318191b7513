//! Ready-made networks for one target, with their sizes and their training taken from the data.

mod growth;
mod networks;
mod noise;
mod phases;
mod polish;
mod scales;
mod search;

use std::ops::ControlFlow;
use std::time::Instant;

use gp_core::{DEFAULT_MEMORY_LIMIT, Stop, Warp};
use gp_kernels::{Kernel, Param, auto};

use crate::family::Family;
use crate::nodes::Walk;
use crate::{Data, Model, Note, Progress, Report, Result, Training};
use phases::Phases;
use search::Search;

/// The places in a deep preset's mixture, and in one whose members are slow to train.
const PLACES: usize = 8;
const FEW_PLACES: usize = 4;
/// The nanoseconds of a step past which a member counts as slow.
const SLOW_STEP: f64 = 3e6;
/// How far a deep member's bound may lie below the flat one's, for each row.
const SHORTFALL: f64 = 0.05;
/// The flat member's weight where even the best deep one falls short.
const NEARLY_ALL: usize = 63;
/// Under this many rows for each input, and as many more, a network's bands are not to be trusted.
const FEW_ROWS: usize = 10;

/// A ready-made network. What is left out is chosen from the data.
///
/// A deep fit has many optima, and each is too sure of itself where it is wrong. So the deep methods
/// give a mixture of their best starts and a flat model, which takes one place in eight and those of
/// the starts that fit clearly worse than it. A walk also searches for its deformation, by growing
/// each start outward from a few rows.
#[derive(Clone, Debug)]
pub struct Preset {
    /// The graph.
    pub method: Method,
    /// The family of all its GP nodes. A flat model also takes length scales, in the inputs' units.
    pub kernel: Option<Kernel>,
    /// The inducing points of each expert.
    pub inducing: Option<usize>,
    /// The local experts; one by default.
    pub experts: Option<usize>,
    /// The target's warp.
    pub warp: Warp,
    /// The noise variance, in the warped target's units. One that is left to the data may end below
    /// the bound's best, which forecasts too widely; the report has the bound before that.
    pub noise: Param,
    /// The starts beyond the first.
    pub restarts: Option<usize>,
    /// Takes exactly this many of [`Training::default`]'s steps on [`network`](Self::network), with no
    /// search and no mixture.
    pub steps: Option<usize>,
    /// As [`Training::seed`].
    pub seed: u64,
    /// As [`Training::memory_limit`].
    pub memory_limit: u64,
}

/// The graph of a [`Preset`]. Its root is named `x`, and its output `f`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Method {
    /// One GP node: the inducing-point model. The root's `scale`s are its length scales.
    Flat,
    /// A GP on a GP named `hidden`.
    Deep,
    /// A GP on a `walk` along a GP named `field`.
    Walk,
}

impl Preset {
    /// A method with all its defaults.
    pub fn new(method: Method) -> Self {
        Self {
            method,
            kernel: None,
            inducing: None,
            experts: None,
            warp: Warp::default(),
            noise: auto(),
            restarts: None,
            steps: None,
            seed: 0,
            memory_limit: DEFAULT_MEMORY_LIMIT,
        }
    }

    /// Builds its network and trains it. The same seed gives the same model on any number of threads.
    ///
    /// # Errors
    ///
    /// Those of [`Network::fit`](crate::Network::fit).
    pub fn fit(&self, data: &Data<'_>) -> Result<(Model, Report)> {
        self.fit_with_progress(data, |_| ControlFlow::Continue(()))
    }

    /// [`fit`](Self::fit), with a callback as in
    /// [`Network::fit_with_progress`](crate::Network::fit_with_progress).
    ///
    /// # Errors
    ///
    /// Those of [`fit`](Self::fit).
    pub fn fit_with_progress(
        &self,
        data: &Data<'_>,
        mut progress: impl FnMut(&Progress) -> ControlFlow<()>,
    ) -> Result<(Model, Report)> {
        let (began, network) = (Instant::now(), self.network(data)?);
        let training = match self.steps {
            Some(steps) => Training::default().steps(steps),
            None => Training::suited_to(&network, data),
        };
        let mut training = training.seed(self.seed).memory_limit(self.memory_limit);
        training = training.restarts(self.restarts.unwrap_or(0));
        training.check()?;
        if self.steps.is_some() {
            return network.fit_with_progress(data, &training, progress);
        }
        // Experts would trade the prior's variance for their own biases, which nothing prices, and
        // be too sure far from the data.
        if self.has_experts() {
            training = training.hold("f.bias").hold("f.target_sd");
        }
        let (model, mut report) = if self.method == Method::Flat {
            let (mut model, mut report) = network.fit_with_progress(data, &training, progress)?;
            if data.inputs.variances.is_none() && report.stop != Stop::Cancelled {
                if !self.has_experts() {
                    polish::polish(&mut model, &mut report, data, &training)?;
                }
                if self.leaves_noise_to_data() {
                    noise::lower_noise(&mut model.members[0], data, self.seed)?;
                }
            }
            (model, report)
        } else {
            self.fit_mixture(data, training.restarts(0), &mut Phases::new(&mut progress))?
        };
        let enough = FEW_ROWS * (1 + data.inputs.x.ncols());
        let has_few_sites = |note: &Note| matches!(note, Note::FewRows(sites) if *sites < enough);
        let is_few = data.len() < enough || report.notes.iter().any(has_few_sites);
        report.notes.extend(is_few.then_some(Note::TooFewRows));
        Ok((model, Report { duration: began.elapsed(), ..report }))
    }

    fn has_experts(&self) -> bool {
        self.experts.is_some_and(|experts| experts > 1)
    }

    /// A noise that starts far too low never recovers, so a mere start is left to the data too.
    fn leaves_noise_to_data(&self) -> bool {
        let is_a_start = |start: f64| start > 0.0 && self.noise == start.into();
        self.noise == auto() || (self.steps.is_none() && self.noise.value().is_some_and(is_a_start))
    }

    fn fit_mixture(
        &self,
        data: &Data<'_>,
        mut training: Training,
        phases: &mut Phases<'_>,
    ) -> Result<(Model, Report)> {
        let family = self.kernel.as_ref().and_then(Family::of);
        let kernel = family.and_then(|family| family.name().parse().ok());
        let flat = Self { method: Method::Flat, kernel, restarts: None, ..self.clone() };
        let (mut hedge, flat) = flat.fit_with_progress(data, phases.next(0.15))?;

        // The members of a mixture share their warp, which is the flat model's.
        let deep = Self { warp: hedge.target(0)?.warp(), ..self.clone() };
        if !deep.warp.parameters().is_empty() {
            training = training.hold("f.warp");
        }
        // The moments of one long step are exact, and it costs a tenth of ten short ones.
        let network =
            deep.network_with(Walk { steps: 1, step: 0.1, amplitude: 5.0.into() }, data)?;
        let untrained = network.start(data, &training)?;
        let cost = untrained.members[0].step_cost(data, &training)?;
        let places = if cost > SLOW_STEP { FEW_PLACES } else { PLACES };
        let starts = self.restarts.map(|restarts| restarts + 1);
        let (mut model, starts) = if self.method == Method::Walk {
            Search::new(&network, &training).best(untrained, data, places - 1, starts, phases)?
        } else {
            let starts = starts.unwrap_or(places - 1);
            (network.start(data, &training.clone().restarts(starts - 1))?, starts)
        };
        if phases.is_cancelled {
            training = training.steps(0);
        }
        let mut report = model.run(data, &training, places - 1, phases.next(1.0))?;

        let least = flat.bound - SHORTFALL * data.len() as f64;
        while let [_, .., last] = &model.members[..] {
            if last.bound(data)?.total >= least {
                break;
            }
            model.members.pop();
        }
        let left = (places - 1).min(starts) + 1 - model.members.len();
        hedge.members[0].weight = if report.bound < least { NEARLY_ALL } else { left };
        model.members.append(&mut hedge.members);
        let gain = flat.bound - report.bound;
        report.notes.extend((gain > 0.0).then_some(Note::FlatFitsBetter(gain)));
        let stop = if phases.is_cancelled { Stop::Cancelled } else { report.stop };
        Ok((model, Report { stop, starts, steps: phases.steps, ..report }))
    }
}

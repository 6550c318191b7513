//! Noise that varies with the inputs: the variational model of Lázaro-Gredilla and Titsias (2011).
//!
//! The log noise variance g is a Gaussian process. With q(g) = N(μ, Σ), the log evidence is at least
//! log N(y | K + R) − ¼ tr Σ − KL(q ‖ prior), where R = diag exp(μ − Σ/2) plus a floor.
//! The best q is g's posterior given one pseudo-observation at each input, so g is itself an exact
//! model with known noise. Each round takes a natural-gradient step in those observations, and one
//! trust-region step in the parameters of each process. A round that lowers the bound is taken again,
//! shorter.

use std::ops::ControlFlow;

use gp_kernels::{Kernel, Param, Parameter, Prior, auto, bounded};
use nalgebra::DMatrix;

use super::descent::Descent;
use super::objective::Objective;
use super::space::Space;
use super::{Note, Progress, Stop};
use crate::exact::Solution;
use crate::model::Model;
use crate::posterior::VaryingNoise;
use crate::training::Training;
use crate::{Gp, Noise, Posterior, Result, normal};

/// The gain in the bound, over three rounds, below which it has converged.
const TOLERANCE: f64 = 3e-3;
const MAX_ROUNDS: usize = 200;
/// The least precision of a pseudo-observation, for each row.
const LEAST_PRECISION: f64 = 1e-4;

/// The floor, as a share of the constant noise. Tied targets, such as dry days, would otherwise take
/// the variance to 0 and the bound to infinity.
const FLOOR: f64 = 1e-3;
/// The most that the default kernel lets the log variance vary, for the same reason.
const MOST_VARIANCE: f64 = 8.0;

/// One of the two processes.
struct Process {
    model: Model,
    training: Training,
    space: Space,
}

#[derive(Clone)]
struct State {
    /// The pseudo-observations of g.
    precisions: Vec<f64>,
    targets: Vec<f64>,
    signal_point: Vec<f64>,
    noise_point: Vec<f64>,
    /// The rest follows from those.
    mean: Vec<f64>,
    weights: Vec<f64>,
    slopes: Vec<f64>,
    penalty: f64,
    bound: f64,
}

pub(super) struct Rounds<'a> {
    gp: &'a Gp,
    noise_gp: Gp,
    signal: Process,
    noise: Process,
    optimize: bool,
    floor: f64,
    state: State,
    pub evaluations: usize,
}

/// Fits q(g) alone, with every parameter as written.
pub(crate) fn condition(
    gp: &Gp,
    kernel: &Kernel,
    model: Model,
    training: Training,
    x: &DMatrix<f64>,
) -> Result<Posterior> {
    let mut rounds = Rounds::new(gp, kernel, model, training, false)?;
    rounds.run(Progress { fraction: 0.0, evaluations: 0, best: None }, &mut |_| {
        ControlFlow::Continue(())
    })?;
    rounds.into_posterior(x)
}

impl<'a> Rounds<'a> {
    /// Starts from `model`, with its constant noise.
    pub fn new(
        gp: &'a Gp,
        kernel: &Kernel,
        mut model: Model,
        training: Training,
        optimize: bool,
    ) -> Result<Self> {
        training.rows.check_memory(gp.memory, 2)?;
        let precisions: Vec<f64> =
            training.rows.groups.iter().map(|rows| 0.5 * rows.len() as f64).collect();
        let (zeros, constant) = (vec![0.0; training.len()], model.noise.value);
        model.fix_unit_noise();
        let known = Noise::PerRow(variances(&precisions));
        let kernel = if gp.noise == Noise::varying() {
            restrained(kernel, &training)?
        } else {
            kernel.clone()
        };
        let noise_gp = Gp::new(kernel, known)?
            .with_input_names(&gp.input_names)
            .with_memory_limit(gp.memory.0);
        let (noise_model, noise_training) = noise_gp.prepare(&training.x, &zeros, 2)?;
        let process =
            |model, training| Process { space: Space::new(&model, &training), model, training };
        let (signal, noise) = (process(model, training), process(noise_model, noise_training));
        let (signal_point, noise_point) = (signal.model.coordinates(), noise.model.coordinates());
        let (mean, weights, slopes) = (zeros.clone(), zeros.clone(), zeros.clone());
        let state = State {
            precisions,
            targets: vec![constant.ln(); zeros.len()],
            signal_point,
            noise_point,
            mean,
            weights,
            slopes,
            penalty: 0.0,
            bound: 0.0,
        };
        let mut rounds = Self {
            gp,
            noise_gp,
            signal,
            noise,
            optimize,
            floor: FLOOR * constant,
            state: state.clone(),
            evaluations: 0,
        };
        rounds.state = rounds.settle(state, false)?;
        Ok(rounds)
    }

    pub fn run(
        &mut self,
        mut progress: Progress,
        callback: &mut dyn FnMut(&Progress) -> ControlFlow<()>,
    ) -> Result<Stop> {
        let (earlier, mut rate, mut bounds) = (progress.evaluations, 0.5, vec![self.state.bound]);
        let mut refused = false;
        for _ in 0..MAX_ROUNDS {
            let trial = self.settle(self.proposal(rate), !refused).ok();
            refused = trial.as_ref().is_none_or(|trial| trial.bound < self.state.bound);
            rate = if refused { 0.5 * rate } else { f64::min(1.5 * rate, 1.0) };
            if let Some(trial) = trial.filter(|_| !refused) {
                bounds.push(trial.bound);
                self.state = trial;
            }
            progress.fraction += 0.05 * (1.0 - progress.fraction);
            (progress.evaluations, progress.best) =
                (earlier + self.evaluations, Some(self.state.bound));
            if callback(&progress).is_break() {
                return Ok(Stop::Cancelled);
            }
            let gain =
                |rounds| bounds.iter().rev().nth(rounds).map(|earlier| self.state.bound - earlier);
            if gain(3).is_some_and(|gain| gain < TOLERANCE) {
                return Ok(Stop::Converged);
            }
            if rate < 1e-3 {
                // A step this short can only be refused at a maximum, or by a fault in its direction.
                let was_still = gain(1).is_none_or(|gain| gain < 10.0 * TOLERANCE);
                return Ok(if was_still { Stop::Converged } else { Stop::Stalled });
            }
        }
        Ok(Stop::StepLimit)
    }

    /// With β the slope of the evidence in μ, the best precision is β + ½ for each row, and the
    /// best precision times target is that times μ, plus β.
    fn proposal(&self, rate: f64) -> State {
        let mut next = self.state.clone();
        for (place, rows) in self.signal.training.rows.groups.iter().enumerate() {
            let slope = next.slopes[place] * (1.0 - self.floor / next.weights[place]);
            let (count, old) = (rows.len() as f64, next.precisions[place]);
            let best = (slope + 0.5 * count).max(LEAST_PRECISION * count);
            next.precisions[place] = old + rate * (best - old);
            let weighted =
                (1.0 - rate) * old * next.targets[place] + rate * (best * next.mean[place] + slope);
            next.targets[place] = weighted / next.precisions[place];
        }
        next
    }

    /// Steps the parameters, and works out all that follows from the pseudo-observations.
    fn settle(&mut self, mut state: State, move_noise_kernel: bool) -> Result<State> {
        let Process { model, training, space } = &mut self.noise;
        training.rows.y.clone_from(&state.targets);
        training.rows.weights = variances(&state.precisions);
        training.retarget(&model.warp)?;
        if self.optimize && move_noise_kernel && space.len() > 0 {
            let objective = Objective::new(model, training, space);
            let mut descent = Descent::new(&objective, &state.noise_point)?;
            descent.advance(&objective, 0.1 * TOLERANCE);
            self.evaluations += objective.evaluations();
            state.noise_point = descent.here.point;
        }

        let solution = Solution::afresh(&model.at(&state.noise_point)?, training, 0.0)?;
        let inverse = solution.factor.inverse_factor();
        // −KL = log Z − E log N(target | g, noise).
        state.penalty = solution.trend.evidence.total();
        for (place, rows) in self.signal.training.rows.groups.iter().enumerate() {
            let (noise, alpha) = (training.rows.weights[place], solution.alpha()[place]);
            let variance = (noise * (1.0 - noise * solution.precision(&inverse, place))).max(0.0);
            let expected =
                normal::log_density(alpha * noise.sqrt()) - 0.5 * (noise.ln() + variance / noise);
            state.penalty -= expected + 0.25 * rows.len() as f64 * variance;
            state.mean[place] = state.targets[place] - noise * alpha;
            state.weights[place] = (state.mean[place] - 0.5 * variance).exp() + self.floor;
        }
        let prior: f64 =
            space.log_priors(&state.noise_point).map(|(_, [density, ..])| density).sum();
        drop((solution, inverse));

        self.signal.weigh(&state.weights)?;
        let Process { model, training, space } = &self.signal;
        let objective = Objective::new(model, training, space);
        let mut descent = Descent::new(&objective, &state.signal_point)?;
        if self.optimize {
            descent.advance(&objective, 0.1 * TOLERANCE);
        }
        self.evaluations += 1 + objective.evaluations();
        state.bound = state.penalty + prior - descent.here.cost;
        (state.signal_point, state.slopes) = (descent.here.point, descent.here.noise_slopes);
        crate::error::check_finite("the bound", [&state.bound]).map(|()| state)
    }

    /// The parameters of both processes that ended on a bound, and whether the floor holds any rows.
    pub fn notes(&self) -> Result<Vec<Note>> {
        let notes = |process: &Process, point| {
            process.model.at(point).map(|model| process.space.notes(point, &model))
        };
        let mut all = notes(&self.signal, &self.state.signal_point)?;
        for mut note in notes(&self.noise, &self.state.noise_point)? {
            if let Note::AtBound { parameter, .. } = &mut note {
                parameter.insert_str(0, "log_noise.");
                all.push(note);
            }
        }
        let held =
            self.state.weights.iter().filter(|&&variance| variance < 1.5 * self.floor).count();
        all.extend((held > 0).then_some(Note::NoiseAtFloor { inputs: held }));
        Ok(all)
    }

    pub fn into_posterior(mut self, x: &DMatrix<f64>) -> Result<Posterior> {
        let State { precisions, targets, signal_point, noise_point, weights, penalty, .. } =
            self.state;
        let moved = self.signal.model.at(&signal_point)?;
        if self.optimize {
            (self.signal.model, self.noise.model) = (moved, self.noise.model.at(&noise_point)?);
        }
        self.signal.weigh(&weights)?;

        let known = Noise::PerRow(variances(&precisions));
        let noise_gp =
            Gp { kernel: self.noise.model.kernel.kernel(), noise: known, ..self.noise_gp };
        let log_variance = noise_gp.condition(&self.signal.training.x, &targets)?;
        let signal =
            Posterior::new(self.gp, self.signal.model, self.signal.training, x.clone(), 0.0)?;
        Ok(signal.with_varying_noise(VaryingNoise { log_variance, floor: self.floor, penalty }))
    }
}

fn variances(precisions: &[f64]) -> Vec<f64> {
    precisions.iter().map(|precision| precision.recip()).collect()
}

/// The data say little of the noise's length scales, and left free they shrink to single out the
/// rows with large errors. So each gets a log-normal prior about the size that the inputs suggest.
fn restrained(kernel: &Kernel, training: &Training) -> Result<Kernel> {
    let prior = |length: &Parameter| {
        auto().with_prior(Prior::LogNormal { median: length.typical, sd_log: 1.0 })
    };
    let lengths: Vec<Param> =
        kernel.bind(&training.points)?.parameters().iter().map(prior).collect();
    Ok(bounded(auto(), 1e-6..=MOST_VARIANCE) * kernel.clone().with("length_scale", lengths))
}

impl Process {
    /// Gives the rows at each distinct input its noise variance.
    fn weigh(&mut self, weights: &[f64]) -> Result<()> {
        let rows = &mut self.training.rows;
        for (group, weight) in rows.groups.iter().zip(weights) {
            group.iter().for_each(|&row| rows.weights[row] = *weight);
        }
        self.training.retarget(&self.model.warp)
    }
}

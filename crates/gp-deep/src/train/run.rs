//! One member's training: its batches, its steps, and its recovery from a bad step.

use gp_core::Stop;
use rand::rngs::StdRng;
use rand::seq::SliceRandom;

use super::optimiser::Optimiser;
use super::stopping::Plateau;
use super::{Batching, Training};
use crate::engine::{Batch, Cells, Objective};
use crate::member::MAX_NUGGET;
use crate::ops::Chance;
use crate::tape::Keys;
use crate::{Data, Error, Member, Result};

/// The bad steps that are taken back, each halving the rate, before training gives up.
const RECOVERIES: usize = 8;
/// The least visits to an expert in an epoch, and the epochs between updates of the cells.
const VISITS: usize = 4;
const CELL_LIFE: usize = 10;

pub struct Run<'a> {
    pub member: Member,
    pub steps: usize,
    pub stop: Option<Stop>,
    /// Why it broke down. The member then has the last good values, if any were.
    pub failure: Option<Error>,
    pub recoveries: usize,
    /// The last estimate of the bound.
    pub bound: f64,
    data: &'a Data<'a>,
    options: &'a Training,
    objective: Objective<'a>,
    optimiser: Optimiser,
    gradient: Vec<f64>,
    /// The free parameters of each expert, and then the shared ones.
    owned: Vec<Vec<usize>>,
    everyone: Vec<(usize, f64)>,
    /// The last values at which the bound was finite.
    last_good: Option<Vec<f64>>,
    /// The rows in their present order, and how many of them this epoch has used.
    order: Vec<usize>,
    used: usize,
    /// The cells, with the rows of each.
    cells: Option<(Cells, Vec<Vec<usize>>)>,
    rng: StdRng,
    seed: u64,
    plateau: Plateau,
    /// The rows of a step.
    batch_rows: usize,
}

impl<'a> Run<'a> {
    pub fn new(
        mut member: Member,
        data: &'a Data<'a>,
        options: &'a Training,
        seed: u64,
    ) -> Result<Self> {
        let experts = member.setting.experts().count();
        member.set_by_expert(matches!(options.batching, Batching::ByExpert(_)) && experts > 1);
        let layout = &member.layout;
        let mut owned = vec![Vec::new(); experts + 1];
        let held =
            options.held.iter().map(|name| layout.places(name)).collect::<Result<Vec<_>>>()?;
        for (place, entry) in layout.entries.iter().enumerate() {
            if entry.is_free && !held.iter().any(|held| held.contains(&place)) {
                owned[entry.owner.unwrap_or(experts)].push(place);
            }
        }
        let batch_rows = match options.batching {
            Batching::Rows(rows) | Batching::ByExpert(rows) if !member.by_expert => {
                rows.min(data.len())
            }
            _ => data.len(),
        };
        let window =
            if member.by_expert { 2 } else { (data.len() / batch_rows.max(1)).clamp(100, 500) };
        Ok(Self {
            everyone: member.whole_experts(),
            objective: Objective::new(&member, data)?,
            optimiser: Optimiser::new(layout, options.is_adam),
            gradient: vec![0.0; layout.entries.len()],
            member,
            steps: 0,
            stop: (options.most_steps() == 0).then_some(Stop::StepLimit),
            failure: None,
            recoveries: 0,
            bound: f64::NEG_INFINITY,
            data,
            options,
            owned,
            last_good: None,
            order: (0..data.len()).collect(),
            used: data.len(),
            cells: None,
            rng: Chance::Batches.generator(seed, 0),
            seed,
            plateau: Plateau::new(window, data.len()),
            batch_rows,
        })
    }

    pub fn is_live(&self) -> bool {
        self.stop.is_none() && self.failure.is_none()
    }

    /// A rough time for a step, in nanoseconds.
    pub fn cost(&self) -> f64 {
        self.objective.cost(self.batch_rows, self.everyone.len())
    }

    /// Takes up to `steps` steps.
    pub fn advance(&mut self, steps: usize) {
        let last = self.steps + steps;
        while self.is_live() && self.steps < last {
            let before = self.member.values.clone();
            let outcome = match self.options.batching {
                Batching::ByExpert(size) if self.member.by_expert => self.epoch(size),
                _ => self.step(),
            };
            match outcome {
                Ok(bound) => {
                    self.last_good = Some(before);
                    self.record(bound);
                }
                Err(error) => self.failure = self.recover(error, before).err(),
            }
        }
        if self.stop.is_some() {
            self.objective.reset();
        }
    }

    /// Finds the bound on all the rows at the final values, which are taken back if it is not finite.
    pub fn finish(&mut self) {
        while self.failure.is_none() {
            self.member.forget();
            let bound = self.member.bound_with(&mut self.objective, self.data);
            match bound.and_then(|bound| finite(bound.total, &[])) {
                Ok(bound) => {
                    self.bound = bound;
                    break;
                }
                Err(error) => self.failure = self.recover(error, self.member.values.clone()).err(),
            }
        }
        self.objective.reset();
    }

    pub fn has_good_values(&self) -> bool {
        self.last_good.is_some()
    }

    fn rate(&self) -> f64 {
        self.options.rate
            * self.options.decay.powi(self.steps as i32)
            * 0.5f64.powi(self.recoveries as i32)
    }

    fn keys(&self) -> Keys {
        Keys { seed: self.seed, round: self.steps as u64, ..Keys::default() }
    }

    fn step(&mut self) -> Result<f64> {
        let (size, keys, rate) = (self.batch_rows, self.keys(), self.rate());
        if self.used + size > self.order.len() {
            self.used = 0;
            if size < self.order.len() {
                self.order.shuffle(&mut self.rng);
            }
        }
        let rows = &self.order[self.used..][..size];
        let scale = self.order.len() as f64 / size as f64;
        self.used += size;
        self.gradient.fill(0.0);
        let batch = Batch { rows, scale, experts: &self.everyone, prior_share: 1.0, keys };
        let terms = self.objective.evaluate(&self.member, &batch, &mut self.gradient)?;
        let bound = finite(terms.total(), &self.gradient)?;
        let moving = self.everyone.len() + usize::from(self.steps >= self.options.warm_up);
        let Member { layout, values, .. } = &mut self.member;
        for places in &self.owned[..moving] {
            self.optimiser.step(layout, places, rate, values, &mut self.gradient);
        }
        Ok(bound)
    }

    /// Visits each cell's rows in batches, with only that cell's experts. Those and the shared
    /// parameters step after each visit. The visits' shares add up to the whole bound.
    fn epoch(&mut self, size: usize) -> Result<f64> {
        let (keys, rate) = (self.keys(), self.rate());
        if self.steps.is_multiple_of(CELL_LIFE) {
            self.cells = None;
        }
        let (cells, rows) = match &mut self.cells {
            Some(known) => known,
            unknown => {
                let cells = Cells::new(&self.member)?;
                let rows = cells.group(self.data.inputs.x, 0..self.data.len());
                unknown.insert((cells, rows))
            }
        };
        rows.iter_mut().for_each(|rows| rows.shuffle(&mut self.rng));
        let (shares, mut visits) = (cells.shares(rows), Vec::new());
        for (cell, rows) in rows.iter().enumerate() {
            let count = VISITS.max(rows.len().div_ceil(size));
            visits.extend((0..count).map(|visit| {
                (cell, count, &rows[rows.len() * visit / count..rows.len() * (visit + 1) / count])
            }));
        }
        visits.shuffle(&mut self.rng);
        self.gradient.fill(0.0);
        let (mut bound, prior_share) = (0.0, (visits.len() as f64).recip());
        let shared = (self.steps >= self.options.warm_up).then_some(self.everyone.len());
        for (cell, count, rows) in visits {
            let experts: Vec<_> = shares[cell]
                .iter()
                .map(|&(expert, share)| (expert, share / count as f64))
                .collect();
            let batch = Batch { rows, scale: 1.0, experts: &experts, prior_share, keys };
            let terms = self.objective.evaluate(&self.member, &batch, &mut self.gradient)?;
            bound += finite(terms.total(), &self.gradient)?;
            for owner in experts.iter().map(|&(expert, _)| expert).chain(shared) {
                let Member { layout, values, .. } = &mut self.member;
                self.optimiser.step(layout, &self.owned[owner], rate, values, &mut self.gradient);
            }
        }
        Ok(bound)
    }

    fn record(&mut self, bound: f64) {
        self.steps += 1;
        self.bound = bound;
        if self.options.steps.is_none() && self.plateau.is_reached_by(bound) {
            self.stop = Some(Stop::Converged);
        } else if self.steps >= self.options.most_steps() {
            self.stop = Some(Stop::StepLimit);
        }
    }

    /// Raises the nugget for a singular matrix. Otherwise it goes back to the last good values.
    fn recover(&mut self, error: Error, before: Vec<f64>) -> Result<()> {
        self.objective.reset();
        self.member.values = before;
        match error {
            Error::Singular if self.member.nugget < 0.99 * MAX_NUGGET => {
                self.member.nugget = (10.0 * self.member.nugget).min(MAX_NUGGET);
                return Ok(());
            }
            Error::Singular
            | Error::Core(gp_core::Error::Overflow { .. } | gp_core::Error::NotPositive { .. }) => {
            }
            other => return Err(other),
        }
        if let Some(values) = &self.last_good {
            self.member.values.clone_from(values);
        }
        if self.last_good.is_none() || self.recoveries == RECOVERIES {
            let cause = if matches!(error, Error::Singular) {
                "a kernel matrix is singular"
            } else {
                "the bound is not finite"
            };
            return Err(Error::Diverged { step: self.steps, cause: cause.into(), last_good: None });
        }
        self.recoveries += 1;
        self.optimiser = Optimiser::new(&self.member.layout, self.options.is_adam);
        Ok(())
    }
}

fn finite(bound: f64, gradient: &[f64]) -> Result<f64> {
    let sound = bound.is_finite() && gradient.iter().all(|slope| slope.is_finite());
    if sound { Ok(bound) } else { Err(gp_core::Error::Overflow { what: "the bound" }.into()) }
}

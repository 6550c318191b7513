//! The search for a walk's deformation: many grown starts, and then regrowth of the best.

use std::ops::ControlFlow;

use gp_simd::threads::each;
use rand::RngExt;

use super::growth::{Grown, STAGES, STEPS, grow, stretch_field};
use super::phases::Phases;
use crate::ops::Chance;
use crate::train::{Batching, seed_of};
use crate::{Data, Model, Network, Progress, Result, Training};

/// The nanoseconds of work that the search aims at, and the most starts that it spends them on.
const BUDGET: f64 = 4e10;
const MOST_STARTS: usize = 160;
/// The search reads a sample of this many rows, in batches of this many.
const SAMPLE: usize = 2000;
const BATCH: usize = 256;
/// The starts that run side by side. The first third of them all are fresh.
const ROUND: usize = 8;
/// The fewest families that are regrown. Each later round drops the worst one, from `ROUND`.
const FAMILIES: usize = 3;
/// The share of a fit's progress at which the search ends.
const END: f64 = 0.85;

pub struct Search<'a> {
    network: &'a Network,
    training: Training,
}

/// A result, with the number of the fresh start that it descends from.
type Entry = (usize, Grown);

impl<'a> Search<'a> {
    pub fn new(network: &'a Network, training: &Training) -> Self {
        let batching = Batching::Rows(BATCH);
        Self {
            network,
            training: Training { is_adam: false, warm_up: 0, batching, ..training.clone() },
        }
    }

    /// A model of the `keep` starts with the highest bounds, and the number of starts.
    pub fn best(
        &self,
        untrained: Model,
        data: &Data<'_>,
        keep: usize,
        starts: Option<usize>,
        phases: &mut Phases<'_>,
    ) -> Result<(Model, usize)> {
        let cost = STEPS as f64 * untrained.members[0].step_cost(data, &self.training)?;
        let starts = starts.unwrap_or(((BUDGET / cost) as usize).clamp(keep, MOST_STARTS));
        if phases.is_cancelled {
            return Ok((untrained, starts));
        }
        let rows = data.sample(SAMPLE, self.training.seed);
        let pool =
            data.with_rows(&rows, |sample| self.run(data, sample, starts, phases.next(END)))?;
        let members = pool.into_iter().take(keep).flat_map(|(_, grown)| grown.model.members);
        Ok((Model { members: members.collect(), ..untrained }, starts))
    }

    /// All the starts that did not break down, from the highest bound down.
    fn run(
        &self,
        data: &Data<'_>,
        sample: &Data<'_>,
        starts: usize,
        mut progress: impl FnMut(&Progress) -> ControlFlow<()>,
    ) -> Result<Vec<Entry>> {
        let (mut pool, mut steps) = (Vec::<Entry>::new(), 0);
        let fresh = starts.div_ceil(3 * ROUND);
        for (round, first) in (0..starts).step_by(ROUND).enumerate() {
            let families =
                round.checked_sub(fresh).map(|age| ROUND.saturating_sub(age).max(FAMILIES));
            let parents = leaders(&pool, families.unwrap_or(0));
            let last = starts.min(first + ROUND);
            let outcomes = each((first..last).collect(), BUDGET, |start: usize| {
                let parent = parents.get(start % parents.len().max(1)).copied();
                self.start(start, parent, data, sample)
            });
            let (sound, mut lost): (Vec<_>, Vec<_>) = outcomes.into_iter().partition(Result::is_ok);
            steps += sound.iter().flatten().map(|(_, grown)| grown.steps).sum::<usize>();
            pool.extend(sound.into_iter().flatten());
            if pool.is_empty() {
                lost.swap_remove(0)?;
            }
            pool.sort_by(|a, b| b.1.bound.total_cmp(&a.1.bound));
            let fraction = last as f64 / starts as f64;
            if progress(&Progress { fraction, steps, bound: pool[0].1.bound }).is_break() {
                break;
            }
        }
        Ok(pool)
    }

    fn start(
        &self,
        number: usize,
        parent: Option<&Entry>,
        data: &Data<'_>,
        sample: &Data<'_>,
    ) -> Result<Entry> {
        let training = self.training.clone().seed(seed_of(&self.training, number));
        let rng = &mut Chance::Search.generator(training.seed, 0);
        let (family, model, stage) = match parent {
            Some((family, grown)) => {
                (*family, grown.model.clone(), rng.random_range(2..STAGES - 1))
            }
            None => {
                let mut model = self.network.start(data, &training)?;
                stretch_field(&mut model.members[0], rng)?;
                (number, model, 1)
            }
        };
        Ok((family, grow(model, stage, sample, &training, rng)?))
    }
}

/// The best of each of the `count` best families.
fn leaders(pool: &[Entry], count: usize) -> Vec<&Entry> {
    let is_first = |&place: &usize| pool[..place].iter().all(|other| other.0 != pool[place].0);
    (0..pool.len()).filter(is_first).take(count).map(|place| &pool[place]).collect()
}

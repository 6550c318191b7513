//! The bound and its gradient.
//!
//! The blocks' adjoints of the fixed stages are summed in groups, and the groups in order, so threads
//! do not change a result.

use std::sync::{Mutex, PoisonError};

use gp_simd::threads::each;
use nalgebra::DMatrix;

use super::sweep::{Block, Sweep};
use super::{Plan, Table};
use crate::data::{Data, check_inputs};
use crate::graph::Draws;
use crate::likelihood::log_likelihood;
use crate::tape::{Adjoints, Array, Keys, Source, UNIFORM};
use crate::{Member, Result};

/// The most groups of rows, and the least nanoseconds of forward work in one.
const GROUPS: usize = 8;
const GROUP_COST: f64 = 200_000.0;

/// A share of the bound: `scale` · Σ the rows' terms − Σ share · an expert's KL + `prior_share` · prior.
pub struct Batch<'a> {
    pub rows: &'a [usize],
    pub scale: f64,
    /// The experts that are evaluated, in order, each with its share.
    pub experts: &'a [(usize, f64)],
    pub prior_share: f64,
    pub keys: Keys,
}

/// The parts of the bound, each with its factor in a batch.
#[derive(Clone, Copy, Debug, Default)]
pub struct Terms {
    pub data: f64,
    pub kl: f64,
    pub prior: f64,
}

impl Terms {
    pub fn total(&self) -> f64 {
        self.data - self.kl + self.prior
    }
}

/// Below, each list of parts has the batch's experts and then the head.
pub struct Objective<'a> {
    plan: Plan,
    data: &'a Data<'a>,
    /// The targets with stand-ins for the missing ones, and where they are present.
    targets: [DMatrix<f64>; 2],
    fixed: Vec<Vec<Array>>,
    /// For each group, each part's adjoints of its fixed stage.
    sums: Vec<Vec<Adjoints>>,
    idle: Mutex<Vec<Vec<Block>>>,
}

impl<'a> Objective<'a> {
    pub fn new(member: &Member, data: &'a Data<'a>) -> Result<Self> {
        member.check_data(data)?;
        let plan = Plan::new(
            member,
            (check_inputs(data.inputs)?, Draws::Marginal),
            true,
            |graph, network| Ok(vec![log_likelihood(graph, network)?, graph.log_prior]),
        )?;
        let mut values = data.y.clone();
        // A whole row stands in where there is one, as a PCA mixes its targets.
        for mut column in values.column_iter_mut() {
            let present = column.iter().copied().find(|value| !value.is_nan()).unwrap_or(0.0);
            column.apply(|value| *value = if value.is_nan() { present } else { *value });
        }
        let targets = [values, data.y.map(|value| f64::from(!value.is_nan()))];
        Ok(Self {
            plan,
            data,
            targets,
            fixed: Vec::new(),
            sums: Vec::new(),
            idle: Mutex::default(),
        })
    }

    /// A rough time for an evaluation, in nanoseconds.
    pub fn cost(&self, rows: usize, experts: usize) -> f64 {
        3.0 * experts as f64 * (self.plan.row_cost(rows) + self.plan.fixed_cost()) + 10_000.0
    }

    /// Lets go of its arrays. After a failure they may hold NaNs where nothing writes.
    pub fn reset(&mut self) {
        (self.fixed, self.sums, self.idle) = Default::default();
    }

    /// Adds the batch's gradient in the parameters' natural units to `gradient`.
    pub fn evaluate(
        &mut self,
        member: &Member,
        batch: &Batch<'_>,
        gradient: &mut [f64],
    ) -> Result<Terms> {
        let penalties = batch.experts.iter().map(|&(part, share)| (part, -share));
        let parts: Vec<_> = penalties.chain([(self.plan.head_part(), batch.prior_share)]).collect();
        self.make_room(member, batch)?;
        self.forward_fixed(member, &parts, batch.keys)?;
        let data = batch.scale * self.sweep_rows(batch)?;
        let scalars = self.reverse_fixed(&parts)?;
        for (&(part, _), sum) in parts.iter().zip(&self.sums[0]) {
            add_gradient(&self.plan, part, sum, gradient);
        }
        let (penalties, prior) = scalars.split_at(batch.experts.len());
        Ok(Terms { data, kl: -penalties.iter().sum::<f64>(), prior: prior[0] })
    }

    /// Gives each group zero adjoints. Threads share the experts if there are several, and the rows if not.
    fn make_room(&mut self, member: &Member, batch: &Batch<'_>) -> Result<()> {
        let (experts, rows) = (batch.experts.len(), batch.rows.len());
        let blocks = rows.div_ceil(self.plan.block_rows(rows));
        let worthwhile = ((self.plan.row_cost(rows) / GROUP_COST) as usize).min(blocks);
        let groups = if experts > 1 { 1 } else { 1 << worthwhile.clamp(1, GROUPS).ilog2() };
        if self.fixed.len() <= experts {
            self.plan.check_memory(member.memory, experts * (1 + groups), experts * groups)?;
            self.fixed.resize_with(experts + 1, Vec::new);
        }
        self.sums.resize_with(groups, Vec::new);
        for group in &mut self.sums {
            group.resize_with(self.fixed.len(), Adjoints::default);
            group.iter_mut().for_each(Adjoints::clear);
        }
        Ok(())
    }

    /// The work in the parts' fixed stages that threads can share. The head's is slight.
    fn fixed_cost(&self, parts: usize) -> f64 {
        if parts > 2 { (parts - 1) as f64 * self.plan.fixed_cost() } else { 0.0 }
    }

    fn forward_fixed(&mut self, member: &Member, parts: &[(usize, f64)], keys: Keys) -> Result<()> {
        let cost = self.fixed_cost(parts.len());
        let stages = parts.iter().zip(&mut self.fixed).collect();
        let outcomes = each(stages, cost, |(&(part, _), arrays)| {
            self.plan.run_fixed(part, member, Some(self.data.inputs), arrays, keys)
        });
        outcomes.into_iter().collect()
    }

    /// The sum of the rows' terms.
    fn sweep_rows(&mut self, batch: &Batch<'_>) -> Result<f64> {
        let table = Table { inputs: self.data.inputs, targets: Some(&self.targets) };
        let sweep = Sweep { plan: &self.plan, batch, fixed: &self.fixed, table };
        let blocks: Vec<_> = batch.rows.chunks(self.plan.block_rows(batch.rows.len())).collect();
        let (groups, cost) = (self.sums.len(), 3.0 * self.plan.row_cost(batch.rows.len()));
        let idle = || self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        let totals = each(self.sums.iter_mut().enumerate().collect(), cost, |(group, sums)| {
            let mut arrays = idle().pop().unwrap_or_default();
            arrays.resize_with(self.fixed.len(), Block::default);
            let own = &blocks[blocks.len() * group / groups..blocks.len() * (group + 1) / groups];
            let terms = own.iter().map(|block| sweep.there_and_back(block, &mut arrays, sums));
            let total = terms.sum::<Result<f64>>()?;
            idle().push(arrays);
            Ok(total)
        });
        totals.into_iter().sum()
    }

    /// Gathers the adjoints in the first group, and carries them back. It returns each part's last
    /// output, which is an expert's penalty or the head's log prior, times its factor.
    fn reverse_fixed(&mut self, parts: &[(usize, f64)]) -> Result<Vec<f64>> {
        let cost = 2.0 * self.fixed_cost(parts.len());
        let (first, others) = self.sums.split_at_mut(1);
        let stages = parts.iter().zip(&mut first[0]).enumerate().collect();
        let scalars = each(stages, cost, |(place, (&(part, factor), sum))| {
            others.iter().for_each(|other| sum.add(&other[place]));
            let (program, arrays) = (self.plan.program(part), &self.fixed[place]);
            let last = program.outputs[program.outputs.len() - 1].index;
            sum.update(last, (UNIFORM, 1), |seed| *seed.get_mut(0, 0) += factor);
            program.reverse_fixed(arrays, sum)?;
            Ok(factor * arrays[last].get(0, 0))
        });
        scalars.into_iter().collect()
    }
}

fn add_gradient(plan: &Plan, part: usize, adjoints: &Adjoints, gradient: &mut [f64]) {
    for (place, source) in &plan.program(part).fixed.sources {
        let (Some(adjoint), expert) = (adjoints.get(*place), || plan.experts[part].1) else {
            continue;
        };
        match source {
            Source::Shared(place) => gradient[*place] += adjoint.lane_sum(),
            Source::OwnScalar(places) => gradient[places[expert()]] += adjoint.lane_sum(),
            Source::OwnVector(places) => gradient[places[expert()].clone()]
                .iter_mut()
                .zip(adjoint.column(0))
                .for_each(|(sum, term)| *sum += term),
            _ => {}
        }
    }
}

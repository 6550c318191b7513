//! The bound and its gradient.
//!
//! A block of rows goes forwards through the experts and the head, and straight back. Its adjoints of
//! the fixed stages are summed in a group, and the groups in order, so threads do not change a result.

use std::sync::{Mutex, PoisonError};

use gp_simd::threads;
use nalgebra::DMatrix;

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

/// A part's arrays for a block of rows.
#[derive(Default)]
struct Block {
    values: Vec<Array>,
    adjoints: Adjoints,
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
        let Self { plan, data, targets, fixed, sums, idle } = self;
        let shares = batch.experts.iter().map(|&(part, share)| (part, -share));
        let parts: Vec<(usize, f64)> =
            shares.chain([(plan.head_part(), batch.prior_share)]).collect();
        let (experts, height) = (batch.experts.len(), plan.block_rows(batch.rows.len()));
        let (blocks, row_cost) =
            (batch.rows.len().div_ceil(height), plan.row_cost(batch.rows.len()));
        // Threads share the experts if there are several, and the rows if not.
        let groups = if experts > 1 {
            1
        } else {
            1 << ((row_cost / GROUP_COST) as usize).min(blocks).clamp(1, GROUPS).ilog2()
        };
        if fixed.len() < parts.len() {
            plan.check_memory(member.memory, experts * (1 + groups), experts * groups)?;
            fixed.resize_with(parts.len(), Vec::new);
        }
        sums.resize_with(groups, Vec::new);
        for group in sums.iter_mut() {
            group.resize_with(group.len().max(parts.len()), Adjoints::default);
            group.iter_mut().for_each(Adjoints::clear);
        }

        let fixed_cost = if experts > 1 { experts as f64 * plan.fixed_cost() } else { 0.0 };
        let stages = parts.iter().zip(fixed.iter_mut()).collect();
        let run = |(): &mut (), (&(part, _), arrays): (&(usize, f64), &mut Vec<Array>)| {
            plan.run_fixed(part, member, Some(data.inputs), arrays, batch.keys)
        };
        threads::map(stages, fixed_cost, || (), run).into_iter().collect::<Result<()>>()?;

        let rows = Rows {
            plan,
            parts: &parts,
            fixed,
            table: Table { inputs: data.inputs, targets: Some(targets) },
            batch,
        };
        let idle = &*idle;
        let totals = threads::map(
            sums.iter_mut().enumerate().collect(),
            3.0 * row_cost,
            || (),
            |(), (group, sums)| {
                let lock = || idle.lock().unwrap_or_else(PoisonError::into_inner);
                let mut arrays = lock().pop().unwrap_or_default();
                arrays.resize_with(arrays.len().max(parts.len()), Block::default);
                let own = batch
                    .rows
                    .chunks(height)
                    .take(blocks * (group + 1) / groups)
                    .skip(blocks * group / groups);
                let total = own
                    .map(|block| rows.there_and_back(block, &mut arrays, sums))
                    .sum::<Result<f64>>()?;
                lock().push(arrays);
                Ok(total)
            },
        );
        let mut terms = Terms {
            data: batch.scale * totals.into_iter().sum::<Result<f64>>()?,
            ..Terms::default()
        };

        let [sum, others @ ..] = &mut sums[..] else { return Ok(terms) };
        let stages = parts.iter().zip(fixed.iter()).zip(sum.iter_mut()).enumerate().collect();
        let scalars = threads::map(
            stages,
            2.0 * fixed_cost,
            || (),
            |(), (place, ((&(part, share), arrays), sum))| {
                others.iter().for_each(|other| sum.add(&other[place]));
                // The last output is an expert's penalty, or the head's log prior.
                let program = plan.program(part);
                let last = program.outputs[program.outputs.len() - 1].index;
                sum.update(last, (UNIFORM, 1), |seed| *seed.get_mut(0, 0) += share);
                program.reverse_fixed(arrays, sum).map(|()| share * arrays[last].get(0, 0))
            },
        );
        for ((&(part, _), sum), scalar) in parts.iter().zip(sum.iter()).zip(scalars) {
            if part == plan.head_part() {
                terms.prior += scalar?
            } else {
                terms.kl -= scalar?
            }
            add_gradient(plan, part, sum, gradient);
        }
        Ok(terms)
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

/// What the blocks of a batch share.
struct Rows<'a> {
    plan: &'a Plan,
    parts: &'a [(usize, f64)],
    fixed: &'a [Vec<Array>],
    table: Table<'a>,
    batch: &'a Batch<'a>,
}

impl Rows<'_> {
    /// Returns the sum of the rows' terms, and adds its adjoints to `sums`.
    fn there_and_back(
        &self,
        rows: &[usize],
        blocks: &mut [Block],
        sums: &mut [Adjoints],
    ) -> Result<f64> {
        let (Self { plan, parts, fixed, table, batch }, count) = (self, self.parts.len() - 1);
        let ((experts, head), (sums, head_sums)) =
            (blocks.split_at_mut(count), sums.split_at_mut(count));
        let (head, cost) = (&mut head[0], count as f64 * plan.row_cost(rows.len()));
        let forward = |place: usize, block: &mut Block| {
            plan.run_rows(
                parts[place].0,
                &fixed[place],
                (*table, rows),
                &mut block.values,
                batch.keys,
            )
        };
        threads::map(
            experts.iter_mut().enumerate().collect(),
            cost,
            || (),
            |(), (place, block)| forward(place, block),
        )
        .into_iter()
        .collect::<Result<()>>()?;
        let mut started = Vec::new();
        for (place, block) in experts.iter().enumerate() {
            plan.import(
                parts[place].0,
                [&fixed[place], &block.values],
                &mut head.values,
                &mut started,
            );
        }
        forward(count, head)?;

        let terms = plan.head.outputs[0].index;
        head.adjoints.clear();
        head.adjoints.update(terms, (rows.len(), 1), |seed| seed.column_mut(0).fill(batch.scale));
        plan.head
            .reverse_rows([&fixed[count], &head.values], [&mut head_sums[0], &mut head.adjoints])?;
        let back = threads::map(
            experts.iter_mut().zip(sums).enumerate().collect(),
            2.0 * cost,
            || (),
            |(), (place, (block, sums))| {
                block.adjoints.clear();
                for (slot, import) in plan.exports(parts[place].0) {
                    if let Some(seed) = head.adjoints.get(import) {
                        block.adjoints.update(slot.index, seed.shape(), |sum| sum.add(seed));
                    }
                }
                plan.program(parts[place].0)
                    .reverse_rows([&fixed[place], &block.values], [sums, &mut block.adjoints])
            },
        );
        back.into_iter().collect::<Result<()>>().map(|()| head.values[terms].column(0).iter().sum())
    }
}

//! A block of rows, forwards through the experts and the head, and straight back while it is in the cache.

use gp_simd::threads::each;

use super::{Batch, Plan, Table};
use crate::Result;
use crate::tape::{Adjoints, Array};

/// A part's arrays for a block of rows.
#[derive(Default)]
pub struct Block {
    values: Vec<Array>,
    adjoints: Adjoints,
}

/// What the blocks of a batch share. Each list of parts has the batch's experts and then the head.
pub struct Sweep<'a> {
    pub plan: &'a Plan,
    pub batch: &'a Batch<'a>,
    pub fixed: &'a [Vec<Array>],
    pub(super) table: Table<'a>,
}

impl Sweep<'_> {
    /// Returns the sum of the rows' terms, and adds the fixed stages' adjoints to `sums`.
    pub fn there_and_back(
        &self,
        rows: &[usize],
        blocks: &mut [Block],
        sums: &mut [Adjoints],
    ) -> Result<f64> {
        let Self { plan, batch, fixed, table } = *self;
        let count = batch.experts.len();
        let (experts, head) = blocks.split_at_mut(count);
        let (sums, head_sums) = sums.split_at_mut(count);
        let (head, head_fixed) = (&mut head[0], &fixed[count]);
        let part = |place: usize| batch.experts[place].0;
        let cost = count as f64 * plan.row_cost(rows.len());

        let forward = each(experts.iter_mut().enumerate().collect(), cost, |(place, block)| {
            plan.run_rows(part(place), &fixed[place], (table, rows), &mut block.values, batch.keys)
        });
        forward.into_iter().collect::<Result<()>>()?;
        let mut started = Vec::new();
        for (place, block) in experts.iter().enumerate() {
            plan.import(
                part(place),
                [&fixed[place], &block.values],
                &mut head.values,
                &mut started,
            );
        }
        plan.run_rows(plan.head_part(), head_fixed, (table, rows), &mut head.values, batch.keys)?;

        let terms = plan.head.outputs[0].index;
        head.adjoints.clear();
        head.adjoints.update(terms, (rows.len(), 1), |seed| seed.column_mut(0).fill(batch.scale));
        plan.head
            .reverse_rows([head_fixed, &head.values], [&mut head_sums[0], &mut head.adjoints])?;
        let chains = experts.iter_mut().zip(sums).enumerate().collect();
        let back = each(chains, 2.0 * cost, |(place, (block, sums))| {
            block.adjoints.clear();
            for (slot, import) in plan.exports(part(place)) {
                if let Some(seed) = head.adjoints.get(import) {
                    block.adjoints.update(slot.index, seed.shape(), |sum| sum.add(seed));
                }
            }
            let program = plan.program(part(place));
            program.reverse_rows([&fixed[place], &block.values], [sums, &mut block.adjoints])
        });
        back.into_iter().collect::<Result<()>>()?;
        Ok(head.values[terms].column(0).iter().sum())
    }
}

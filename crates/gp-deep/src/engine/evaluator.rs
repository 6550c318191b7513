//! Forward passes at any rows, in blocks, so that memory does not grow with the rows.

use gp_core::Queries;
use gp_simd::threads::{self, each};
use nalgebra::DMatrix;

use super::{Cells, Plan, Table};
use crate::graph::{Draws, Graph, Variances};
use crate::tape::{Array, Keys, Var};
use crate::{Member, Network, Result};

/// The rows whose results are held at once.
const WAVE: usize = 8192;

/// Some arrays of a member's graph, with the work that does not depend on the rows done.
pub struct Evaluator {
    plan: Plan,
    fixed: Vec<Vec<Array>>,
    keys: Keys,
}

/// The experts to evaluate.
#[derive(Clone, Copy)]
pub enum Selection<'a> {
    All,
    /// Those of each row's cell.
    Local(&'a Cells),
    One(usize),
}

impl Evaluator {
    /// `at` supplies the variances, if the rows have the same. With `keys`, signals carry joint draws.
    pub fn new(
        member: &Member,
        (variances, at): (Variances, Option<Queries<'_>>),
        keys: Option<Keys>,
        outputs: impl for<'t> FnOnce(&mut Graph<'t>, &'t Network) -> Result<Vec<Var<'t>>>,
    ) -> Result<Self> {
        let draws = if keys.is_some() { Draws::Joint } else { Draws::Marginal };
        let plan = Plan::new(member, (variances, draws), false, outputs)?;
        let (keys, experts) = (keys.unwrap_or_default(), plan.experts.len());
        plan.check_memory(member.memory, 1 + experts / 8, 1)?;
        let fixed = each((0..=experts).collect(), experts as f64 * plan.fixed_cost(), |part| {
            let mut arrays = Vec::new();
            plan.run_fixed(part, member, at, &mut arrays, keys)?;
            plan.program(part).forget_unread(&mut arrays);
            Ok(arrays)
        });
        Ok(Self { fixed: fixed.into_iter().collect::<Result<_>>()?, plan, keys })
    }

    /// The number of its outputs.
    pub fn width(&self) -> usize {
        self.plan.head.outputs.len()
    }

    /// Hands `sink` each block's rows and outputs.
    pub fn for_each_block(
        &self,
        at: Queries<'_>,
        selection: Selection<'_>,
        mut sink: impl FnMut(&[usize], &[Array]),
    ) -> Result<()> {
        let everyone: Vec<usize> = (0..self.plan.experts.len()).collect();
        for first in (0..at.x.nrows()).step_by(WAVE) {
            let wave = first..at.x.nrows().min(first + WAVE);
            let groups: Vec<(&[usize], Vec<usize>)> = match selection {
                Selection::All => vec![(&everyone, wave.collect())],
                Selection::One(expert) => vec![(&everyone[expert..=expert], wave.collect())],
                Selection::Local(cells) => {
                    cells.experts.iter().map(Vec::as_slice).zip(cells.group(at.x, wave)).collect()
                }
            };
            let cost = groups
                .iter()
                .map(|(experts, rows)| experts.len() as f64 * self.plan.row_cost(rows.len()))
                .sum();
            let blocks = groups.iter().flat_map(|(experts, rows)| {
                rows.chunks(self.plan.block_rows(rows.len())).map(move |rows| (*experts, rows))
            });
            let results = threads::map(
                blocks.collect(),
                cost,
                <[Vec<Array>; 2]>::default,
                |arrays, (experts, rows)| {
                    self.block(at, experts, rows, arrays).map(|outputs| (rows, outputs))
                },
            );
            for result in results {
                let (rows, outputs) = result?;
                sink(rows, &outputs);
            }
        }
        Ok(())
    }

    /// A column for each output, all of which must be columns.
    pub fn columns(&self, at: Queries<'_>, selection: Selection<'_>) -> Result<DMatrix<f64>> {
        let mut table = DMatrix::zeros(at.x.nrows(), self.width());
        self.for_each_block(at, selection, |rows, outputs| {
            for (mut column, output) in table.column_iter_mut().zip(outputs) {
                rows.iter()
                    .enumerate()
                    .for_each(|(place, &row)| column[row] = output.get(place, 0));
            }
        })?;
        Ok(table)
    }

    fn block(
        &self,
        inputs: Queries<'_>,
        experts: &[usize],
        rows: &[usize],
        [chain, head]: &mut [Vec<Array>; 2],
    ) -> Result<Vec<Array>> {
        let Self { plan, fixed, keys } = self;
        let table = Table { inputs, targets: None };
        let mut started = Vec::new();
        for &part in experts {
            plan.run_rows(part, &fixed[part], (table, rows), chain, *keys)?;
            plan.import(part, [&fixed[part], chain], head, &mut started);
        }
        let part = plan.head_part();
        plan.run_rows(part, &fixed[part], (table, rows), head, *keys)?;
        Ok(plan.head.outputs.iter().map(|slot| slot.of([&fixed[part], head]).clone()).collect())
    }
}

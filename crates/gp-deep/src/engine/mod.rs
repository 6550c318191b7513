//! Runs a member's programs: one for each expert, and the head that blends them.

mod cells;
mod evaluator;
mod objective;
mod sweep;

use gp_core::{MemoryLimit, Queries};
use gp_simd::LANES;
use nalgebra::DMatrix;

use crate::graph::{Draws, Graph, Variances};
use crate::tape::{Array, Keys, Program, Slot, Source, Tape, Var};
use crate::{Member, Network, Result};
pub use cells::Cells;
pub use evaluator::{Evaluator, Selection};
pub use objective::{Batch, Objective};

/// The bytes of a block's arrays that are aimed at, and the rows that this may give.
const BLOCK_BYTES: usize = 8 << 20;
const BLOCK_ROWS: (usize, usize) = (LANES, 6 * LANES);

/// The programs that give some arrays of a graph. Its parts are the experts, and then the head.
pub struct Plan {
    /// One for each root. Its outputs are its exports, and then any penalty.
    chains: Vec<Program>,
    head: Program,
    /// For each root, the head's array that each export is added to.
    imports: Vec<Vec<usize>>,
    /// Each expert's root and its number there.
    experts: Vec<(usize, usize)>,
    /// The most inducing points of an expert.
    points: usize,
}

/// The rows that programs read. Where a target is missing it has a stand-in.
#[derive(Clone, Copy)]
struct Table<'a> {
    inputs: Queries<'a>,
    targets: Option<&'a [DMatrix<f64>; 2]>,
}

impl Plan {
    fn new(
        member: &Member,
        (variances, draws): (Variances, Draws),
        with_penalties: bool,
        outputs: impl for<'t> FnOnce(&mut Graph<'t>, &'t Network) -> Result<Vec<Var<'t>>>,
    ) -> Result<Self> {
        let tape = Tape::new();
        let mut graph = Graph::new(&tape, &member.network, &member.setting, variances, draws)?;
        let head = tape.program(&outputs(&mut graph, &member.network)?);
        let (mut chains, mut imports) = (Vec::new(), Vec::new());
        for (root, &penalty) in graph.penalties.iter().enumerate() {
            let exported = head.rows.sources.iter().filter_map(|(place, source)| match *source {
                Source::Import(number) if graph.exports[number].0 == root => {
                    Some((*place, graph.exports[number].1))
                }
                _ => None,
            });
            let (places, mut outputs): (Vec<_>, Vec<_>) = exported.unzip();
            outputs.extend(with_penalties.then_some(penalty));
            chains.push(tape.program(&outputs));
            imports.push(places);
        }
        let experts = member.setting.roots.iter().flat_map(|root| &root.experts);
        let points = experts.map(Vec::len).max().unwrap_or(1);
        Ok(Self { chains, head, imports, experts: member.setting.experts().collect(), points })
    }

    fn head_part(&self) -> usize {
        self.experts.len()
    }

    fn program(&self, part: usize) -> &Program {
        self.experts.get(part).map_or(&self.head, |&(root, _)| &self.chains[root])
    }

    /// The most wide arrays that a part has, in its fixed stage and for its rows.
    fn wide_arrays(&self) -> (usize, usize) {
        let most = |count: fn(&Program) -> usize| {
            self.chains.iter().chain([&self.head]).map(count).max().unwrap_or(0)
        };
        (most(|program| program.fixed.wide_arrays), most(|program| program.rows.wide_arrays).max(1))
    }

    /// The rows in a block, so that `rows` fall into blocks of about one size.
    fn block_rows(&self, rows: usize) -> usize {
        // With many points the products want tall blocks more than the rest wants the cache.
        let most = (BLOCK_BYTES / (8 * self.wide_arrays().1 * self.points.min(100)))
            .clamp(BLOCK_ROWS.0, BLOCK_ROWS.1);
        rows.div_ceil(rows.div_ceil(most / LANES * LANES).max(1)).max(1).next_multiple_of(LANES)
    }

    /// A rough time in nanoseconds for one expert's forward pass over some rows.
    fn row_cost(&self, rows: usize) -> f64 {
        (rows * self.wide_arrays().1 * self.points) as f64 * (0.3 + self.points as f64 / 200.0)
    }

    fn fixed_cost(&self) -> f64 {
        (self.wide_arrays().0 * self.points.pow(2)) as f64 * (0.3 + self.points as f64 / 400.0)
    }

    /// Checks that this many fixed stages and blocks of rows fit.
    fn check_memory(&self, limit: MemoryLimit, stages: usize, blocks: usize) -> Result<()> {
        let ((fixed, rows), side) = (self.wide_arrays(), self.points.next_multiple_of(LANES));
        let shapes =
            [(stages * fixed * side, side), (blocks * rows * self.block_rows(1 << 20), side)];
        Ok(limit.check(&shapes, || {
            format!("a network with {} inducing points to an expert", self.points)
        })?)
    }

    fn run_fixed(
        &self,
        part: usize,
        member: &Member,
        inputs: Option<Queries<'_>>,
        arrays: &mut Vec<Array>,
        keys: Keys,
    ) -> Result<()> {
        let program = self.program(part);
        let (root, expert) = self.experts.get(part).copied().unwrap_or_default();
        arrays.resize_with(program.fixed.arrays, Array::default);
        for (place, source) in &program.fixed.sources {
            let (array, values) = (&mut arrays[*place], &member.values);
            match source {
                Source::Shared(place) => array.set_scalar(values[*place]),
                Source::OwnScalar(places) => array.set_scalar(values[places[expert]]),
                Source::OwnVector(places) => {
                    array.set_column(values[places[expert].clone()].iter().copied())
                }
                Source::Location(axis) => array.set_column(
                    member.setting.roots[root].experts[expert].iter().map(|point| point[*axis]),
                ),
                Source::CommonVariance(input) => array.set_scalar(
                    inputs
                        .and_then(|at| at.variances)
                        .map_or(0.0, |variances| variances[(0, *input)]),
                ),
                _ => array.set_scalar(member.nugget),
            }
        }
        program.forward_fixed(arrays, Keys { expert: part, ..keys })
    }

    /// The head's imports must be in place already.
    fn run_rows(
        &self,
        part: usize,
        fixed: &[Array],
        (table, rows): (Table<'_>, &[usize]),
        arrays: &mut Vec<Array>,
        keys: Keys,
    ) -> Result<()> {
        let program = self.program(part);
        arrays.resize_with(program.rows.arrays, Array::default);
        for (place, source) in &program.rows.sources {
            let (matrix, column) = match (source, table.inputs.variances, table.targets) {
                (Source::Input(input), ..) => (table.inputs.x, input),
                (Source::Variance(input), Some(variances), _) => (variances, input),
                (Source::Target(target), _, Some([values, _])) => (values, target),
                (Source::Presence(target), _, Some([_, presence])) => (presence, target),
                (Source::RowNumber, ..) => {
                    arrays[*place].set_column(rows.iter().map(|&row| row as f64));
                    continue;
                }
                _ => continue,
            };
            let values = gp_linalg::column(matrix, *column);
            arrays[*place].set_column(rows.iter().map(|&row| values[row]));
        }
        program.forward_rows(fixed, arrays, Keys { expert: part, ..keys })
    }

    /// Each export of an expert, with the head's array that it is added to.
    fn exports(&self, part: usize) -> impl Iterator<Item = (Slot, usize)> {
        let root = self.experts[part].0;
        self.chains[root].outputs.iter().copied().zip(self.imports[root].iter().copied())
    }

    /// Adds an expert's exports to the head's imports. `started` has the roots that have any so far.
    fn import(
        &self,
        part: usize,
        arrays: [&[Array]; 2],
        head: &mut Vec<Array>,
        started: &mut Vec<usize>,
    ) {
        head.resize_with(self.head.rows.arrays, Array::default);
        let (root, is_first) = (self.experts[part].0, !started.contains(&self.experts[part].0));
        started.extend(is_first.then_some(root));
        for (slot, place) in self.exports(part) {
            let export = slot.of(arrays);
            if is_first {
                head[place].reshape(export.shape());
                head[place].clear();
            }
            head[place].add(export);
        }
    }
}

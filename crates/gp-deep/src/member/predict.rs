//! The moments and the draws of a member's nodes, on the latent scale.

use gp_core::Queries;
use nalgebra::DMatrix;

use super::{Member, get_or_fill};
use crate::Result;
use crate::engine::Evaluator;
use crate::graph::Variances;
use crate::ops::DRAWS;
use crate::signal::Column;
use crate::tape::{Keys, Var};

const OVERFLOW: gp_core::Error = gp_core::Error::Overflow { what: "the prediction" };

/// A node at some rows, blended over the experts. Each matrix has a column for each of the node's.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Moments {
    /// The means.
    pub mean: DMatrix<f64>,
    /// The variances.
    pub variance: DMatrix<f64>,
    /// The part of each variance that comes of the row's own uncertain input.
    pub jitter: DMatrix<f64>,
}

/// All the means, then the variances, then the jitters.
fn moments_of<'t>(columns: &[Column<'t>]) -> Vec<Var<'t>> {
    let parts: [fn(&Column<'t>) -> Var<'t>; 3] =
        [|column| column.rows.mean, |column| column.rows.variance, |column| column.jitter];
    parts.into_iter().flat_map(|part| columns.iter().map(part)).collect()
}

impl Moments {
    fn new(table: &DMatrix<f64>) -> Result<Self> {
        if table.iter().any(|value| !value.is_finite()) {
            return Err(OVERFLOW.into());
        }
        let width = table.ncols() / 3;
        let [mean, variance, jitter] =
            [0, 1, 2].map(|part| table.columns(part * width, width).into_owned());
        Ok(Self { mean, variance: variance.map(|variance| variance.max(0.0)), jitter })
    }
}

impl Member {
    /// The moments of any node.
    ///
    /// # Errors
    ///
    /// If there is no such node, or the rows do not suit the model.
    pub fn moments<'a>(&self, node: &str, at: impl Into<Queries<'a>>) -> Result<Moments> {
        let (at, node) = (at.into(), self.network.find(node)?);
        let evaluator =
            Evaluator::new(self, (self.check_queries(at)?, Some(at)), None, |graph, _| {
                Ok(moments_of(&graph.top[node].columns))
            })?;
        Moments::new(&evaluator.columns(at, self.selection()?)?)
    }

    /// The moments of all the outputs' columns, side by side.
    pub(crate) fn output_moments(&self, at: Queries<'_>) -> Result<Moments> {
        Moments::new(&self.with_outputs(at, |outputs| outputs.columns(at, self.selection()?))?)
    }

    /// Hands `sink` each row with the mean and the variance of one of those columns, and keeps none.
    pub(crate) fn stream_moments(
        &self,
        at: Queries<'_>,
        column: usize,
        mut sink: impl FnMut(usize, f64, f64),
    ) -> Result<()> {
        let mut is_finite = true;
        self.with_outputs(at, |outputs| {
            outputs.for_each_block(at, self.selection()?, |rows, arrays| {
                let (means, variances) = (&arrays[column], &arrays[arrays.len() / 3 + column]);
                for (place, &row) in rows.iter().enumerate() {
                    let (mean, variance) = (means.get(place, 0), variances.get(place, 0));
                    is_finite &= mean.is_finite() && variance.is_finite();
                    sink(row, mean, variance.max(0.0));
                }
            })
        })?;
        if is_finite { Ok(()) } else { Err(OVERFLOW.into()) }
    }

    /// Lends the evaluator of the outputs' moments. It is kept, unless it holds the rows' common variance.
    fn with_outputs<R>(
        &self,
        at: Queries<'_>,
        work: impl FnOnce(&Evaluator) -> Result<R>,
    ) -> Result<R> {
        let variances = self.check_queries(at)?;
        let build = || {
            Evaluator::new(self, (variances, Some(at)), None, |graph, network| {
                let mut columns = Vec::new();
                for output in network.outputs() {
                    columns.extend(&graph.top[network.find(&output.node)?].columns);
                }
                Ok(moments_of(&columns))
            })
        };
        match variances {
            Variances::None => work(get_or_fill(&self.cache.moments[0], build)?),
            Variances::PerRow => work(get_or_fill(&self.cache.moments[1], build)?),
            Variances::Common => work(&build()?),
        }
    }

    /// Realizations of any node: for each of its columns, a matrix with one in each column. Those of
    /// a walk are exact paths through the field's realizations of the same seed and place. Those at
    /// uncertain inputs leave out the jitter.
    ///
    /// # Errors
    ///
    /// Those of [`moments`](Self::moments), and a result over the memory limit.
    pub fn realizations<'a>(
        &self,
        node: &str,
        at: impl Into<Queries<'a>>,
        count: usize,
        seed: u64,
    ) -> Result<Vec<DMatrix<f64>>> {
        let keys = Keys { seed, ..Keys::default() };
        self.draw(self.network.find(node)?, at.into(), count, keys, |column| column.realization)
    }

    /// `count` draws of a part of each of a node's columns.
    pub(crate) fn draw(
        &self,
        node: usize,
        at: Queries<'_>,
        count: usize,
        keys: Keys,
        part: for<'t> fn(&Column<'t>) -> Var<'t>,
    ) -> Result<Vec<DMatrix<f64>>> {
        let (variances, rows) = (self.check_queries(at)?, at.x.nrows());
        let mut draws = Vec::new();
        for first in (0..count.max(1)).step_by(DRAWS) {
            let keys = Keys { round: (first / DRAWS) as u64, ..keys };
            let evaluator = Evaluator::new(self, (variances, Some(at)), Some(keys), |graph, _| {
                Ok(graph.top[node].columns.iter().map(part).collect())
            })?;
            let shape = (rows, count.saturating_mul(2 * evaluator.width()));
            self.memory.check(&[shape], || format!("{count} draws at {rows} points"))?;
            draws.resize_with(evaluator.width(), || DMatrix::zeros(rows, count));
            evaluator.for_each_block(at, self.selection()?, |rows, outputs| {
                for (draws, output) in draws.iter_mut().zip(outputs) {
                    for draw in first..count.min(first + DRAWS) {
                        for (place, &row) in rows.iter().enumerate() {
                            draws[(row, draw)] = output.get(place, draw - first);
                        }
                    }
                }
            })?;
        }
        Ok(draws)
    }
}

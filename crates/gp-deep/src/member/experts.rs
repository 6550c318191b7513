//! What one expert hands from node to node.

use gp_core::Queries;
use nalgebra::DMatrix;

use super::Member;
use crate::engine::{Evaluator, Selection};
use crate::error::check_count;
use crate::signal::{Column, Origin, Signal};
use crate::tape::Var;
use crate::{Error, Result};

/// One column of a node, as one expert hands it on.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ExpertColumn {
    /// Its mean at each row.
    pub mean: Vec<f64>,
    /// Its variance there.
    pub variance: Vec<f64>,
    /// Its covariance between each row and each inducing location.
    pub covariance: DMatrix<f64>,
    /// Its mean at each inducing location.
    pub inducing_mean: Vec<f64>,
    /// Its covariance among those.
    pub inducing_covariance: DMatrix<f64>,
}

/// An array in an expert's chain.
struct Part<'t> {
    var: Var<'t>,
    /// Whether it runs down the rows, and not down the inducing points.
    down_rows: bool,
    /// Whether it has a column for each inducing point.
    is_matrix: bool,
}

impl<'t> Part<'t> {
    fn column(var: Var<'t>, down_rows: bool) -> Self {
        Self { var, down_rows, is_matrix: false }
    }

    fn matrix(var: Var<'t>, down_rows: bool) -> Self {
        Self { var, down_rows, is_matrix: true }
    }
}

impl Member {
    /// Each column of a node, as one expert of its root hands it on.
    ///
    /// # Errors
    ///
    /// Those of [`moments`](Self::moments), and if there is no such expert or the node has no chain.
    pub fn expert_signal<'a>(
        &self,
        node: &str,
        expert: usize,
        at: impl Into<Queries<'a>>,
    ) -> Result<Vec<ExpertColumn>> {
        let arrays = self.in_chain(node, expert, at.into(), |signal| {
            let parts = |Column { rows, inducing, .. }| {
                [
                    Part::column(rows.mean, true),
                    Part::column(rows.variance, true),
                    Part::matrix(rows.covariance, true),
                    Part::column(inducing.mean, false),
                    Part::matrix(inducing.covariance, false),
                ]
            };
            Some(signal.columns.iter().copied().flat_map(parts).collect())
        })?;
        let column = |parts: &[DMatrix<f64>]| ExpertColumn {
            mean: parts[0].as_slice().into(),
            variance: parts[1].as_slice().into(),
            covariance: parts[2].clone(),
            inducing_mean: parts[3].as_slice().into(),
            inducing_covariance: parts[4].clone(),
        };
        Ok(arrays.chunks(5).map(column).collect())
    }

    /// A GP node's kernel in one expert: between the rows and the inducing points, and among those.
    ///
    /// # Errors
    ///
    /// Those of [`expert_signal`](Self::expert_signal), and if it is no GP node.
    pub fn expert_kernels<'a>(
        &self,
        node: &str,
        expert: usize,
        at: impl Into<Queries<'a>>,
    ) -> Result<[DMatrix<f64>; 2]> {
        let mut arrays = self.in_chain(node, expert, at.into(), |signal| match &signal.origin {
            Origin::Gp(field) => {
                Some(vec![Part::matrix(field.cross, true), Part::matrix(field.gram, false)])
            }
            _ => None,
        })?;
        Ok([arrays.remove(0), arrays.remove(0)])
    }

    /// The parts that `choose` takes of a node's signal in one expert.
    fn in_chain(
        &self,
        name: &str,
        expert: usize,
        at: Queries<'_>,
        choose: impl for<'t> Fn(&Signal<'t>) -> Option<Vec<Part<'t>>>,
    ) -> Result<Vec<DMatrix<f64>>> {
        let (node, variances) = (self.network.find(name)?, self.check_queries(at)?);
        let (mut owner, mut matrices) = (0, Vec::new());
        let evaluator = Evaluator::new(self, (variances, Some(at)), None, |graph, _| {
            let signal = &graph.chain[node];
            let (&Ok(root), Some(parts)) = (&signal.root, choose(signal)) else {
                let problem = "it has no such part in an expert".into();
                return Err(Error::Node { node: name.into(), problem });
            };
            let experts = &self.setting.roots[root].experts;
            check_count("the expert's number", 0, experts.len() - 1, expert)?;
            owner = self.setting.first_expert(root) + expert;
            let points = experts[expert].len();
            for Part { down_rows, is_matrix, .. } in &parts {
                let rows = if *down_rows { at.x.nrows() } else { points };
                let columns = if *is_matrix { points } else { 1 };
                matrices.push((*down_rows, DMatrix::zeros(rows, columns)));
            }
            Ok(parts.into_iter().map(|part| graph.sum_over_experts(root, part.var)).collect())
        })?;
        evaluator.for_each_block(at, Selection::One(owner), |rows, outputs| {
            for ((down_rows, matrix), output) in matrices.iter_mut().zip(outputs) {
                let rows = if *down_rows { rows.to_vec() } else { (0..matrix.nrows()).collect() };
                for (place, row) in rows.into_iter().enumerate() {
                    for column in 0..matrix.ncols() {
                        matrix[(row, column)] = output.get(place, column);
                    }
                }
            }
        })?;
        Ok(matrices.into_iter().map(|(_, matrix)| matrix).collect())
    }
}

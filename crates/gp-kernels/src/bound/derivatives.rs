//! Derivatives in the parameters and the inputs. Each is the one contraction Σⱼ wᵢⱼ ∂kᵢⱼ, with its
//! own weights.

use gp_simd::{LANES, Lanes, threads, vectorized};
use nalgebra::DMatrix;

use super::BoundKernel;
use super::matrices::{finite, tile};
use super::plan::{Pair, Variables};
use crate::points::Block;
use crate::{Error, Points};

impl BoundKernel {
    /// Σᵢⱼ Wᵢⱼ ∂kᵢⱼ/∂θ for each free parameter, for a symmetric W given by its lower triangle. No
    /// derivative matrix is stored.
    ///
    /// # Errors
    ///
    /// If a shape is wrong or the result is not finite.
    pub fn contract(&self, points: &Points, w: &DMatrix<f64>) -> Result<Vec<f64>, Error> {
        self.check_pair(points, points, w.shape())?;
        let (n, outputs) = (points.len(), self.outputs(Variables::Parameters));
        let panels = w.as_slice().chunks(LANES * n.max(1)).enumerate().collect();
        let contract_panel = |tile: &mut [Lanes; LANES], (index, panel): (usize, &[f64])| {
            let (tile, mut sums) = (&mut tile[..panel.len() / n], self.sums(Variables::Parameters));
            for block in index..points.block_count() {
                let columns = tile.iter_mut().zip(panel.chunks_exact(n));
                vectorized!(for (j, (w, column)) in columns.enumerate() {
                    *w = Lanes::load(&column[block * LANES..]);
                    // Everything is doubled below, so the diagonal counts half.
                    if block == index {
                        w.0[..j].fill(0.0);
                        w.0[j] *= 0.5;
                    }
                });
                let pair = self.pair(points, block, points, index);
                self.structure.plan.contract(Variables::Parameters, pair, tile, &mut sums)?;
            }
            Ok(outputs.iter().map(|&(place, slope)| 2.0 * slope * sums[place].sum()).collect())
        };
        let totals = threads::map(panels, self.nanoseconds(n * n), tile, contract_panel);
        let mut gradient = vec![0.0; outputs.len()];
        for panel in totals {
            let panel: Vec<f64> = panel?;
            gradient.iter_mut().zip(panel).for_each(|(total, part)| *total += part);
        }
        finite(gradient.iter().sum()).map(|()| gradient)
    }

    /// (∂K/∂θ) v for each free parameter, as the columns of a matrix.
    ///
    /// # Errors
    ///
    /// If a shape is wrong or the result is not finite.
    pub fn derivative_products(&self, points: &Points, v: &[f64]) -> Result<DMatrix<f64>, Error> {
        self.check_pair(points, points, (v.len(), v.len()))?;
        self.contract_rows(Variables::Parameters, points, points, |_, column| v[column].into())
    }

    /// Σⱼ Wᵢⱼ ∂k(rowᵢ, columnⱼ)/∂rowᵢ: a row for each of `rows` and a column for each input.
    ///
    /// # Errors
    ///
    /// If a shape is wrong, the result is not finite, or a family has no input derivatives.
    pub fn contract_inputs(
        &self,
        rows: &Points,
        columns: &Points,
        w: &DMatrix<f64>,
    ) -> Result<DMatrix<f64>, Error> {
        self.check_pair(rows, columns, w.shape())?;
        let (w, height) = (w.as_slice(), rows.len());
        self.contract_rows(Variables::Inputs, rows, columns, |first, column| {
            Lanes::load(&w[column * height..][first..height])
        })
    }

    /// ∂k(rowᵢ, columnⱼ)/∂θ, a matrix for each free parameter. [`contract`](Self::contract) needs
    /// none of that memory.
    ///
    /// # Errors
    ///
    /// If the points have the wrong number of inputs or the result is not finite.
    pub fn derivative_matrices(
        &self,
        rows: &Points,
        columns: &Points,
    ) -> Result<Vec<DMatrix<f64>>, Error> {
        self.matrices(Variables::Parameters, rows, columns)
    }

    /// ∂k(rowᵢ, columnⱼ)/∂rowᵢ, a matrix for each input. At a kink it is 0.
    ///
    /// # Errors
    ///
    /// Those of [`contract_inputs`](Self::contract_inputs).
    pub fn input_derivative_matrices(
        &self,
        rows: &Points,
        columns: &Points,
    ) -> Result<Vec<DMatrix<f64>>, Error> {
        self.matrices(Variables::Inputs, rows, columns)
    }

    /// `weights(i, j)` gives column j's weights for the block of rows that starts at row i.
    fn contract_rows(
        &self,
        variables: Variables,
        rows: &Points,
        columns: &Points,
        weights: impl Fn(usize, usize) -> Lanes + Sync,
    ) -> Result<DMatrix<f64>, Error> {
        let blocks = (0..rows.block_count()).collect();
        let nanoseconds = self.nanoseconds(2 * rows.len() * columns.len());
        let sums = threads::map(blocks, nanoseconds, tile, |tile, block| {
            let mut sums = self.sums(variables);
            for index in 0..columns.block_count() {
                let pair = self.pair(rows, block, columns, index);
                let tile = &mut tile[..pair.columns.len];
                vectorized!(for (j, w) in tile.iter_mut().enumerate() {
                    *w = weights(block * LANES, index * LANES + j);
                });
                self.structure.plan.contract(variables, pair, tile, &mut sums)?;
            }
            Ok(sums)
        });
        let (sums, outputs) =
            (sums.into_iter().collect::<Result<Vec<_>, Error>>()?, self.outputs(variables));
        let result = DMatrix::from_fn(rows.len(), outputs.len(), |i, output| {
            let (place, slope) = outputs[output];
            slope * sums[i / LANES][place].0[i % LANES]
        });
        finite(result.sum()).map(|()| result)
    }

    /// With one column point and weights of 1, the contraction is a column of each matrix.
    fn matrices(
        &self,
        variables: Variables,
        rows: &Points,
        columns: &Points,
    ) -> Result<Vec<DMatrix<f64>>, Error> {
        let (height, width, outputs) = (rows.len(), columns.len(), self.outputs(variables));
        self.check_pair(rows, columns, (height, width))?;
        let mut matrices: Vec<_> = outputs.iter().map(|_| DMatrix::zeros(height, width)).collect();
        let mut sums = self.sums(variables);
        for j in 0..width {
            let block = columns.block(j / LANES).inputs;
            let point: Vec<Lanes> = block.iter().map(|input| input.0[j % LANES].into()).collect();
            for index in 0..rows.block_count() {
                let columns = Block { inputs: &point, len: 1 };
                let pair = Pair { rows: rows.block(index), columns, values: &self.values };
                sums.fill(Lanes::ZERO);
                self.structure.plan.contract(variables, pair, &[1.0.into()], &mut sums)?;
                for (matrix, &(place, slope)) in matrices.iter_mut().zip(&outputs) {
                    (sums[place] * slope)
                        .store(&mut matrix.as_mut_slice()[j * height..][index * LANES..height]);
                }
            }
        }
        finite(matrices.iter().map(DMatrix::sum).sum()).map(|()| matrices)
    }

    fn sums(&self, variables: Variables) -> Vec<Lanes> {
        match variables {
            Variables::Parameters => vec![Lanes::ZERO; self.values.len()],
            Variables::Inputs => vec![Lanes::ZERO; self.structure.inputs],
        }
    }

    /// For each derivative returned, its place among the sums and its chain-rule factor.
    pub(super) fn outputs(&self, variables: Variables) -> Vec<(usize, f64)> {
        let slope = |place: usize| self.structure.parameters[place].role.slope(self.values[place]);
        match variables {
            Variables::Parameters => self.structure.free.iter().map(|&i| (i, slope(i))).collect(),
            Variables::Inputs => (0..self.structure.inputs).map(|input| (input, 1.0)).collect(),
        }
    }
}

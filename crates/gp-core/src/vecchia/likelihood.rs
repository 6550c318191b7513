//! The approximate evidence, its exact gradient, and its Fisher information.
//!
//! Each set has the covariance A = L Lᵀ, and u is the last row of L⁻¹. Those rows make a sparse
//! stand-in for the exact model's L⁻¹, which whitens [y H] as that does. With h = L⁻¹ (∂A/∂θ) u, split
//! into its last entry t = ∂ log variance and the rest h′, a set adds
//!
//! - ½ (‖z‖² − 1) t + (L⁻¹ s)′·h′ to the gradient, where z is its row of the whitened [residual, Q],
//!   and s is [y − Hβ, H R⁻¹] z at its members;
//! - h′·h′ + ½ t² to the information.

use std::f64::consts::FRAC_1_SQRT_2;
use std::ops::Range;

use gp_linalg::{add_batch_gram, column};
use gp_simd::{BATCH, Batch, Octet, vectorized};
use nalgebra::{DMatrix, DVector};

use super::neighbours::Graph;
use super::regressions::{Regressions, Sites, map_chunks};
use crate::Result;
use crate::evaluation::Derivatives;
use crate::model::Model;
use crate::targets::Targets;
use crate::training::Training;
use crate::trend::{Trend, right_hand_sides};

/// A model, its data and its neighbours.
#[derive(Clone, Copy)]
pub struct Likelihood<'a> {
    sites: Sites<'a>,
    training: &'a Training,
    targets: &'a Targets,
    graph: &'a Graph,
}

/// The memory of a pass for the derivatives.
#[derive(Default)]
struct Scratch {
    regressions: Regressions,
    u: Vec<Octet>,
    /// h for each parameter of the kernel, the warp and the noise, and then s.
    rows: Batch,
}

impl<'a> Likelihood<'a> {
    /// `targets` are the training rows' under the model's warp.
    pub fn new(
        model: &'a Model,
        training: &'a Training,
        targets: &'a Targets,
        graph: &'a Graph,
        least_jitter: f64,
    ) -> Self {
        let (points, pools) = (&training.points, &targets.pools);
        let sites = Sites { model, points, pools, queries: None, least_jitter };
        Self { sites, training, targets, graph }
    }

    /// The mean's fit and the evidence, and the most jitter that any set had. The whitened rows are
    /// in the graph's order.
    pub fn trend(&self) -> Result<(Trend, f64)> {
        let sides = right_hand_sides(self.training, self.targets);
        let chunks = self.map_chunks(Regressions::default, |regressions, chunk| {
            let mut whitened = DMatrix::zeros(chunk.len(), sides.ncols());
            let (mut logs, mut inflation) = (Octet::ZERO, 1.0);
            for (first, batch) in self.batches(chunk.clone()) {
                regressions.solve(&self.sites, batch, self.graph.size)?;
                let (variance, mut scale) = (regressions.variance(), Octet::ZERO);
                vectorized!({
                    logs += variance.map(gp_simd::ln);
                    scale = variance.map(|variance| variance.sqrt().recip());
                });
                inflation = regressions.inflation().0.into_iter().fold(inflation, f64::max);
                for (index, out) in whitened.as_mut_slice().chunks_mut(chunk.len()).enumerate() {
                    (regressions.residuals(column(&sides, index)) * scale)
                        .store(&mut out[first - chunk.start..]);
                }
            }
            Ok((chunk.start, whitened, logs.sum(), inflation - 1.0))
        })?;
        let (mut whitened, mut log_determinant, mut jitter) = (sides, 0.0, 0.0);
        for (first, rows, logs, own_jitter) in chunks {
            whitened.rows_mut(first, rows.nrows()).copy_from(&rows);
            (log_determinant, jitter) = (log_determinant + logs, own_jitter.max(jitter));
        }
        Trend::new(self.sites.model, self.training, self.targets, log_determinant, whitened)
            .map(|trend| (trend, jitter))
    }

    /// The derivatives of the evidence of targets `shrink` times their size.
    pub fn derivatives(&self, trend: &Trend, shrink: f64) -> Result<Derivatives> {
        let mut sides = trend.residual_and_basis(self.training, self.targets)?;
        sides.column_mut(0).scale_mut(shrink);
        let warps = self.targets.jacobian_slopes.len();
        let count = self.sites.model.kernel.coordinates().len() + warps + 1;
        let chunks = self.map_chunks(Scratch::default, |scratch, chunk| {
            let (mut gram, mut slopes) = (Batch::default(), vec![Octet::ZERO; count]);
            let mut roundings = Octet::ZERO;
            gram.reshape(count + 1, count + 1);
            scratch.rows.reshape(count + 1, self.graph.size);
            for (first, batch) in self.batches(chunk) {
                scratch.regressions.solve(&self.sites, batch, self.graph.size)?;
                let z = |index| {
                    let rows = &column(&trend.whitened, index)[first..];
                    Octet::load(rows) * if index == 0 { shrink } else { 1.0 }
                };
                roundings += self.whiten_derivatives(scratch, &sides, z)?;
                self.add_variance_parts(scratch, (sides.ncols(), z), shrink, &mut slopes);
                add_batch_gram(&mut gram, &scratch.rows, self.graph.size);
            }
            let gradient = DVector::from_fn(count, |i, _| (slopes[i] + gram[count][i]).sum());
            let information = DMatrix::from_fn(count, count, |i, j| gram[i.max(j)][i.min(j)].sum());
            Ok((gradient, information, roundings.sum()))
        })?;
        let zeros = (DVector::zeros(count), DMatrix::zeros(count, count), 0.0);
        let (gradient, information, roundings) =
            chunks.into_iter().fold(zeros, |a, b| (a.0 + b.0, a.1 + b.1, a.2 + b.2));
        Ok(Derivatives {
            gradient,
            information,
            noise_slopes: Vec::new(),
            rounding: f64::EPSILON * roundings.sqrt(),
        })
    }

    /// Writes h and L⁻¹ s, and returns (‖u‖² Aᵢᵢ)², which scales the square of the rounding error.
    fn whiten_derivatives(
        &self,
        Scratch { regressions, u, rows }: &mut Scratch,
        sides: &DMatrix<f64>,
        z: impl Fn(usize) -> Octet,
    ) -> Result<Octet> {
        let (size, inflation, s) = (self.graph.size, regressions.inflation(), rows.shape().0 - 1);
        let scale = regressions.variance().map(|variance| variance.sqrt().recip());
        u.clone_from(&regressions.weights);
        vectorized!(for u in &mut *u {
            *u *= scale;
        });
        let kernel = &self.sites.model.kernel;
        kernel.derivative_products_batch(&mut regressions.sets, u, inflation, rows)?;
        let mut squares = Octet::ZERO;
        vectorized!({
            for row in s - 1 - self.targets.jacobian_slopes.len()..=s {
                rows[row].fill(Octet::ZERO);
            }
            for (place, u) in u.iter().enumerate() {
                rows[s - 1][place] = regressions.noise[place] * inflation * *u;
                squares = u.mul_add(*u, squares);
            }
            for index in 0..sides.ncols() {
                let (z, values) = (z(index), column(sides, index));
                for (place, sum) in rows[s][..size].iter_mut().enumerate() {
                    *sum = regressions.values(place, values).mul_add(z, *sum);
                }
            }
            for row in 0..=s {
                for (entry, present) in rows[row].iter_mut().zip(&regressions.present) {
                    *entry *= *present;
                }
            }
        });
        regressions.factor.whiten_rows(rows);
        let rounding =
            squares * regressions.factor.diagonal(size - 1) * regressions.present[size - 1];
        Ok(rounding * rounding)
    }

    /// Adds to `slopes` what comes through each set's variance and through the warp, and leaves in the
    /// rows' last entries the roots of that part of the information.
    ///
    /// A warp has no Fisher information in closed form. It takes −2 uᵀ ∂z/∂θ in the place of t z, and
    /// z² is then left as observed, as in the exact model's average information.
    fn add_variance_parts(
        &self,
        Scratch { regressions, rows, .. }: &mut Scratch,
        (columns, z): (usize, impl Fn(usize) -> Octet),
        shrink: f64,
        slopes: &mut [Octet],
    ) {
        let (last, warps) = (self.graph.size - 1, self.targets.jacobian_slopes.len());
        let (first_warp, residual) = (slopes.len() - 1 - warps, z(0));
        let excess = (0..columns).fold(Octet::from(-1.0), |sum, index| sum + z(index) * z(index));
        let size = if warps > 0 { residual } else { 1.0.into() } * FRAC_1_SQRT_2;
        vectorized!(for (row, slope) in slopes.iter_mut().enumerate() {
            *slope = rows[row][last].mul_add(excess * 0.5, *slope);
            rows[row][last] *= size;
        });
        rows[slopes.len()][last] = Octet::ZERO;
        for warp in 0..warps {
            let scale = regressions.variance().map(|variance| shrink / variance.sqrt());
            let change = regressions.residuals(column(&self.targets.values, 1 + warp))
                * (scale * regressions.present[last]);
            slopes[first_warp + warp] -= change * residual;
            rows[first_warp + warp][last] = change * (-2.0 * FRAC_1_SQRT_2);
        }
    }

    fn map_chunks<S, R: Send>(
        &self,
        scratch: impl Fn() -> S + Sync,
        task: impl Fn(&mut S, Range<usize>) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        map_chunks((self.graph.len(), self.graph.size), scratch, task)
    }

    /// Each batch's first set, and its members.
    fn batches(&self, chunk: Range<usize>) -> impl Iterator<Item = (usize, &[u32])> {
        let Graph { members, size } = self.graph;
        let batches = members[chunk.start * size..chunk.end * size].chunks(BATCH * size);
        chunk.step_by(BATCH).zip(batches)
    }
}

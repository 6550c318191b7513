//! Distance in a rotated ellipse or ellipsoid.

use gp_simd::{Lanes, vectorized};
use nalgebra::{Matrix3, Rotation3, Vector3};

use super::radial::{ANGLES, LENGTH_SCALE};
use crate::{RowSums, Tile};

/// r = ‖B (x − x′)‖, with B = diag(1/ℓ) S Qᵀ and Q = Rz(−azimuth) Rx(−dip) Ry(rake). S swaps the
/// first two axes, so that the first length scale lies along north before any rotation.
pub(super) struct Ellipsoid {
    transform: Matrix3<f64>,
    /// The axis that each angle turns about, in the inputs' frame.
    pivots: [Vector3<f64>; 3],
}

impl Ellipsoid {
    #[inline(always)]
    pub fn of(tile: &Tile<'_>) -> Option<Self> {
        ANGLES.iter().any(|&slot| tile.has(slot)).then(|| Self::new(tile))
    }

    fn new(tile: &Tile<'_>) -> Self {
        let mut rotation = Rotation3::identity();
        let mut pivots = [-Vector3::z(), -Vector3::x(), Vector3::y()];
        for (pivot, slot) in pivots.iter_mut().zip(ANGLES) {
            if tile.has(slot) {
                rotation *= Rotation3::new(*pivot * tile.value(slot, 0).to_radians());
            }
            *pivot = rotation * *pivot;
        }
        let mut transform = Matrix3::zeros();
        for (axis, column) in [1, 0, 2].into_iter().enumerate().take(tile.inputs()) {
            let direction = rotation.matrix().column(column).transpose();
            transform.set_row(axis, &(direction / tile.value(LENGTH_SCALE, axis)));
        }
        Self { transform, pivots }
    }

    /// A = BᵀB.
    pub fn metric(&self) -> Matrix3<f64> {
        self.transform.tr_mul(&self.transform)
    }

    /// One entry of B x, for the row points.
    pub fn along(&self, tile: &Tile<'_>, axis: usize) -> Lanes {
        let term = |input| tile.centred_rows(input) * self.transform[(axis, input)];
        (0..tile.inputs()).map(term).fold(Lanes::ZERO, |sum, term| sum + term)
    }

    pub fn add_squared_distances(&self, tile: &Tile<'_>, r2: &mut [Lanes]) {
        if tile.inputs() == 2 { self.add_in::<2>(tile, r2) } else { self.add_in::<3>(tile, r2) }
    }

    /// With the number of inputs known, the rows and the transform stay in registers.
    fn add_in<const INPUTS: usize>(&self, tile: &Tile<'_>, r2: &mut [Lanes]) {
        let rows: [Lanes; INPUTS] = std::array::from_fn(|input| tile.rows(input));
        let columns: [&[f64]; INPUTS] = std::array::from_fn(|input| tile.columns(input));
        vectorized!(for (column, r2) in r2.iter_mut().enumerate() {
            let mut sum = *r2;
            for axis in 0..INPUTS {
                let mut along = Lanes::ZERO;
                for input in 0..INPUTS {
                    let difference = rows[input] - columns[input][column];
                    along = difference.mul_add(self.transform[(axis, input)], along);
                }
                sum = along.mul_add(along, sum);
            }
            *r2 = sum;
        });
    }

    /// Adds Σⱼ gᵢⱼ ∂r²/∂θ = Σₛₜ (∂Aₛₜ/∂θ) Σⱼ gᵢⱼ dₛ dₜ, with d = xᵢ − xⱼ.
    pub fn contract(&self, tile: &Tile<'_>, g: &[Lanes], sums: &mut RowSums<'_>) {
        // Turning Q about p changes it by [p]ₓ Q, and so r² by 2 dᵀ [p]ₓ A d.
        let turns = self.pivots.map(|p| p.cross_matrix() * self.metric() * 2f64.to_radians());
        vectorized!(for s in 0..tile.inputs() {
            for t in 0..tile.inputs() {
                let (mut moment, first, second) = (Lanes::ZERO, tile.rows(s), tile.rows(t));
                for ((g, &a), &b) in g.iter().zip(tile.columns(s)).zip(tile.columns(t)) {
                    moment = ((first - a) * *g).mul_add(second - b, moment);
                }
                for axis in 0..tile.inputs() {
                    let outer = self.transform[(axis, s)] * self.transform[(axis, t)];
                    let slope = -2.0 * outer / tile.value(LENGTH_SCALE, axis);
                    sums.add_parameter(LENGTH_SCALE, axis, moment * slope);
                }
                for (turn, slot) in turns.iter().zip(ANGLES) {
                    sums.add_parameter(slot, 0, moment * turn[(s, t)]);
                }
            }
        });
    }
}

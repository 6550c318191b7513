//! The periodic kernel, summed over the inputs so that it is valid for any number of them.

use std::f64::consts::PI;

use gp_simd::{LANES, Lanes, exp, sin_cos_pi, vectorized};

use crate::{Covariance, Error, Kernel, Role, RowSums, Signature, Slot, Tile, Values};

const LENGTH_SCALE: usize = 0;
const PERIOD: usize = 1;

/// exp(−2 Σₛ sin²(π (xₛ − x′ₛ) / pₛ) / ℓₛ²). The period p > 0 is in the inputs' units; ℓ > 0 has none.
///
/// On one input this is scikit-learn's `ExpSineSquared`. GPflow's length scale is ℓ/2.
///
/// ```
/// let k = gp_kernels::periodic(1.0, 2.0).matrix(&nalgebra::dmatrix![0.0; 1.0; 4.0])?;
/// assert!((k[(0, 1)] - (-2f64).exp()).abs() < 1e-15 && k[(0, 2)] == 1.0);
/// # Ok::<(), gp_kernels::Error>(())
/// ```
pub fn periodic(length_scale: impl Into<Values>, period: impl Into<Values>) -> Kernel {
    Kernel::new(Periodic).with("length_scale", length_scale).with("period", period)
}

pub(super) struct Periodic;

impl Covariance for Periodic {
    fn signature(&self) -> Signature {
        let length_scale = Slot::per_input("length_scale", Role::Shape);
        let slots = vec![length_scale, Slot::per_input("period", Role::Period)];
        Signature { name: "periodic", slots }
    }

    fn fill(&self, tile: &Tile<'_>, k: &mut [Lanes]) {
        vectorized!({
            k.fill(Lanes::ZERO);
            for input in 0..tile.inputs() {
                let phases = Phases::new(tile, input);
                let scale = -2.0 / tile.value(LENGTH_SCALE, input).powi(2);
                for (column, k) in k.iter_mut().enumerate() {
                    let sin = phases.sin(column);
                    *k = (sin * scale).mul_add(sin, *k);
                }
            }
            for k in k {
                for entry in &mut k.0 {
                    *entry = exp(*entry);
                }
            }
        });
    }

    fn diagonal(&self, _tile: &Tile<'_>) -> Lanes {
        1.0.into()
    }

    /// Each input goes round a circle of radius 1/ℓ. The kernel is exp(−r²/2) in those coordinates.
    fn scaled_inputs(&self, tile: &Tile<'_>) -> Vec<Lanes> {
        let circle = |input| {
            let [sin, cos] = vectorized!(Phases::of(tile.rows(input), tile.value(PERIOD, input)));
            let radius = tile.value(LENGTH_SCALE, input).recip();
            [sin * cos * (2.0 * radius), (cos * cos - sin * sin) * radius]
        };
        (0..tile.inputs()).flat_map(circle).collect()
    }

    /// With φ = π d / p: ∂k/∂ℓ = 4k sin²φ / ℓ³, and ∂k/∂p = 4πk d sin φ cos φ / (ℓp)².
    fn contract(&self, tile: &Tile<'_>, w: &[Lanes], sums: &mut RowSums<'_>) -> Lanes {
        let g = &mut [Lanes::ZERO; LANES][..w.len()];
        vectorized!({
            let total = self.weigh(tile, w, g);
            for input in 0..tile.inputs() {
                let (phases, rows) = (Phases::new(tile, input), tile.rows(input));
                let (mut lengths, mut periods) = (Lanes::ZERO, Lanes::ZERO);
                for (column, (g, &x)) in g.iter().zip(tile.columns(input)).enumerate() {
                    let sin = phases.sin(column);
                    lengths = (sin * *g).mul_add(sin, lengths);
                    periods = (sin * *g * phases.cos(column)).mul_add(rows - x, periods);
                }
                let (length, period) = (tile.value(LENGTH_SCALE, input), tile.value(PERIOD, input));
                sums.add_parameter(LENGTH_SCALE, input, lengths * (4.0 / length.powi(3)));
                sums.add_parameter(PERIOD, input, periods * (4.0 * PI / (length * period).powi(2)));
            }
            total
        })
    }

    /// ∂k/∂x = −4πk sin φ cos φ / (ℓ² p).
    fn contract_inputs(
        &self,
        tile: &Tile<'_>,
        w: &[Lanes],
        sums: &mut RowSums<'_>,
    ) -> Result<(), Error> {
        let g = &mut [Lanes::ZERO; LANES][..w.len()];
        vectorized!({
            self.weigh(tile, w, g);
            for input in 0..tile.inputs() {
                let (phases, mut sum) = (Phases::new(tile, input), Lanes::ZERO);
                for (column, g) in g.iter().enumerate() {
                    sum = (phases.sin(column) * *g).mul_add(phases.cos(column), sum);
                }
                let scale = tile.value(LENGTH_SCALE, input).powi(2) * tile.value(PERIOD, input);
                sums.add_input(input, sum * (-4.0 * PI / scale));
            }
        });
        Ok(())
    }
}

impl Periodic {
    /// Writes gᵢⱼ = wᵢⱼ kᵢⱼ and returns Σⱼ gᵢⱼ.
    #[inline(always)]
    fn weigh(&self, tile: &Tile<'_>, w: &[Lanes], g: &mut [Lanes]) -> Lanes {
        self.fill(tile, g);
        let mut total = Lanes::ZERO;
        for (g, w) in g.iter_mut().zip(w) {
            *g *= *w;
            total += *g;
        }
        total
    }
}

/// The sine and cosine of πx/p for each point, from which those of a difference take three
/// operations. Both may have the wrong sign together, which no formula here sees.
struct Phases {
    rows: [Lanes; 2],
    columns: [Lanes; 2],
}

impl Phases {
    #[inline(always)]
    fn new(tile: &Tile<'_>, input: usize) -> Self {
        let period = tile.value(PERIOD, input);
        let columns = Lanes::load(tile.columns(input));
        Self { rows: Self::of(tile.rows(input), period), columns: Self::of(columns, period) }
    }

    #[inline(always)]
    fn of(x: Lanes, period: f64) -> [Lanes; 2] {
        let (mut sin, mut cos, frequency) = (Lanes::ZERO, Lanes::ZERO, period.recip());
        for i in 0..LANES {
            // The fused product takes away whole periods exactly, so a large x keeps its digits.
            let rest = (x.0[i] * frequency).round_ties_even().mul_add(-period, x.0[i]);
            (sin.0[i], cos.0[i]) = sin_cos_pi(rest * frequency);
        }
        [sin, cos]
    }

    #[inline(always)]
    fn sin(&self, column: usize) -> Lanes {
        self.rows[0] * self.columns[1].0[column] - self.rows[1] * self.columns[0].0[column]
    }

    #[inline(always)]
    fn cos(&self, column: usize) -> Lanes {
        self.rows[1].mul_add(self.columns[1].0[column], self.rows[0] * self.columns[0].0[column])
    }
}

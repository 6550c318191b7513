//! Kernels of the dot product about an offset c.

use gp_simd::{LANES, Lanes, vectorized};

use crate::{Covariance, Error, Kernel, Param, Role, RowSums, Signature, Slot, Tile};

const SIGMA0: usize = 0;
const OFFSET: usize = 1;
const DEGREE: usize = 2;

/// σ₀² + (x − c)·(x′ − c): linear functions. σ₀ > 0 and c are in the inputs' units.
///
/// The offset c is the inputs' mean, unless you set it:
///
/// ```
/// let x = nalgebra::dmatrix![2.0; 4.0];
/// assert_eq!(gp_kernels::dot_product(3.0).matrix(&x)?[(0, 1)], 9.0 - 1.0);
/// assert_eq!(gp_kernels::dot_product(3.0).with("offset", 0.0).matrix(&x)?[(0, 1)], 9.0 + 8.0);
/// # Ok::<(), gp_kernels::Error>(())
/// ```
pub fn dot_product(sigma0: impl Into<Param>) -> Kernel {
    Kernel::new(Polynomial::DotProduct).with("sigma0", sigma0.into())
}

/// [`dot_product`] to the power `degree`, from 1 to 16: polynomials of that degree.
pub fn polynomial(sigma0: impl Into<Param>, degree: u32) -> Kernel {
    Kernel::new(Polynomial::AnyDegree)
        .with("sigma0", sigma0.into())
        .with("degree", f64::from(degree))
}

pub(super) enum Polynomial {
    DotProduct,
    AnyDegree,
}

impl Polynomial {
    #[inline(always)]
    fn degree(&self, tile: &Tile<'_>) -> f64 {
        match self {
            Self::DotProduct => 1.0,
            Self::AnyDegree => tile.value(DEGREE, 0),
        }
    }

    /// Writes gᵢⱼ = wᵢⱼ dk/db, where k = b to the degree, and returns Σⱼ wᵢⱼ kᵢⱼ.
    #[inline(always)]
    fn weigh_slopes(&self, tile: &Tile<'_>, w: &[Lanes], g: &mut [Lanes]) -> Lanes {
        bases(tile, g);
        let (degree, mut total) = (self.degree(tile), Lanes::ZERO);
        for (g, w) in g.iter_mut().zip(w) {
            let lower = power(*g, degree - 1.0) * *w;
            total = lower.mul_add(*g, total);
            *g = lower * degree;
        }
        total
    }
}

impl Covariance for Polynomial {
    fn signature(&self) -> Signature {
        let mut slots =
            vec![Slot::one("sigma0", Role::Magnitude), Slot::per_input("offset", Role::Centre)];
        let Self::AnyDegree = self else { return Signature { name: "dot_product", slots } };
        slots.push(Slot::one("degree", Role::Degree));
        Signature { name: "polynomial", slots }
    }

    fn fill(&self, tile: &Tile<'_>, k: &mut [Lanes]) {
        vectorized!({
            bases(tile, k);
            for k in k {
                *k = power(*k, self.degree(tile));
            }
        });
    }

    fn diagonal(&self, tile: &Tile<'_>) -> Lanes {
        vectorized!({
            let mut base = Lanes::from(tile.value(SIGMA0, 0).powi(2));
            for input in 0..tile.inputs() {
                let centred = tile.rows(input) - tile.value(OFFSET, input);
                base = centred.mul_add(centred, base);
            }
            power(base, self.degree(tile))
        })
    }

    fn contract(&self, tile: &Tile<'_>, w: &[Lanes], sums: &mut RowSums<'_>) -> Lanes {
        let g = &mut [Lanes::ZERO; LANES][..w.len()];
        vectorized!({
            let (total, mut sum) = (self.weigh_slopes(tile, w, g), Lanes::ZERO);
            for g in g {
                sum += *g;
            }
            sums.add_parameter(SIGMA0, 0, sum * (2.0 * tile.value(SIGMA0, 0)));
            total
        })
    }

    fn contract_inputs(
        &self,
        tile: &Tile<'_>,
        w: &[Lanes],
        sums: &mut RowSums<'_>,
    ) -> Result<(), Error> {
        let g = &mut [Lanes::ZERO; LANES][..w.len()];
        vectorized!({
            self.weigh_slopes(tile, w, g);
            for input in 0..tile.inputs() {
                let (offset, mut sum) = (tile.value(OFFSET, input), Lanes::ZERO);
                for (g, column) in g.iter().zip(tile.columns(input)) {
                    sum = g.mul_add(column - offset, sum);
                }
                sums.add_input(input, sum);
            }
        });
        Ok(())
    }
}

/// bᵢⱼ = σ₀² + (xᵢ − c)·(xⱼ − c).
#[inline(always)]
fn bases(tile: &Tile<'_>, b: &mut [Lanes]) {
    b.fill(tile.value(SIGMA0, 0).powi(2).into());
    for input in 0..tile.inputs() {
        let offset = tile.value(OFFSET, input);
        let rows = tile.rows(input) - offset;
        for (b, column) in b.iter_mut().zip(tile.columns(input)) {
            *b = rows.mul_add(column - offset, *b);
        }
    }
}

#[inline(always)]
fn power(base: Lanes, exponent: f64) -> Lanes {
    let mut power = Lanes::from(1.0);
    for _ in 0..exponent as u32 {
        power *= base;
    }
    power
}

//! The kernels that can read an uncertain input. The published protocols give them in practical
//! ranges: the correlation at a distance of ρ = 1 is about 0.05.

use gp_core::kernels::simd::{dispatch, exp, ln_1p};
use gp_core::kernels::{self, Kernel, Values, auto};
use gp_core::nalgebra::DMatrix;
use gp_deep::nodes::Gp;

/// The rational quadratic's shape.
const ALPHA: f64 = 0.7;

/// A radial kernel of unit variance.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    /// exp(−3ρ²).
    Rbf,
    /// exp(−3ρ).
    Matern12,
    /// (1 + 5ρ) exp(−5ρ).
    Matern32,
    /// (1 + 6ρ + 12ρ²) exp(−6ρ).
    Matern52,
    /// (1 + 3ρ²/α)^−α, with α = 0.7.
    RationalQuadratic,
}

impl Family {
    /// Its name in a kernel's text.
    pub fn name(self) -> &'static str {
        ["rbf", "matern12", "matern32", "matern52", "rational_quadratic"][self as usize]
    }

    /// Its length scale at a practical range of 1.
    pub fn unit_scale(self) -> f64 {
        match self {
            Self::Rbf | Self::RationalQuadratic => 6f64.sqrt().recip(),
            Self::Matern12 => 1.0 / 3.0,
            Self::Matern32 => 3f64.sqrt() / 5.0,
            Self::Matern52 => 5f64.sqrt() / 6.0,
        }
    }

    /// The length scales at these practical ranges.
    pub fn length_scales(self, ranges: &[f64]) -> Vec<f64> {
        ranges.iter().map(|range| range * self.unit_scale()).collect()
    }

    /// Its kernel, with these length scales.
    pub fn kernel(self, length_scale: impl Into<Values>) -> Kernel {
        match self {
            Self::Rbf => kernels::rbf(length_scale),
            Self::Matern12 => kernels::matern12(length_scale),
            Self::Matern32 => kernels::matern32(length_scale),
            Self::Matern52 => kernels::matern52(length_scale),
            Self::RationalQuadratic => kernels::rational_quadratic(length_scale, ALPHA),
        }
    }

    /// A GP node whose ranges start at 1.
    pub fn node(self, outputs: usize) -> Gp {
        Gp { kernel: self.kernel(auto()), outputs, ..Gp::default() }
    }

    /// Replaces each ρ² by the correlation there. These formulas share no code with gp-deep's.
    pub fn correlate(self, squares: &mut [f64]) {
        #[inline(always)]
        fn apply(squares: &mut [f64], formula: impl Fn(f64) -> f64) {
            for square in squares {
                *square = formula(*square);
            }
        }
        dispatch(
            #[inline(always)]
            || match self {
                Self::Rbf => apply(squares, |s| exp(-3.0 * s)),
                Self::Matern12 => apply(squares, |s| exp(-3.0 * s.sqrt())),
                Self::Matern32 => apply(squares, |s| (1.0 + 5.0 * s.sqrt()) * exp(-5.0 * s.sqrt())),
                Self::Matern52 => {
                    apply(squares, |s| (1.0 + 6.0 * s.sqrt() + 12.0 * s) * exp(-6.0 * s.sqrt()));
                }
                Self::RationalQuadratic => apply(squares, |s| exp(-ALPHA * ln_1p(3.0 * s / ALPHA))),
            },
        );
    }

    /// The correlation between each row of `a` and each row of `b`, which are in practical ranges.
    pub fn between(self, a: &DMatrix<f64>, b: &DMatrix<f64>) -> DMatrix<f64> {
        let mut squares = DMatrix::zeros(a.nrows(), b.nrows());
        for (column, point) in squares.as_mut_slice().chunks_mut(a.nrows()).zip(b.row_iter()) {
            for (along, at) in a.as_slice().chunks(a.nrows()).zip(&point) {
                column.iter_mut().zip(along).for_each(|(sum, x)| *sum += (x - at).powi(2));
            }
        }
        self.correlate(squares.as_mut_slice());
        squares
    }
}

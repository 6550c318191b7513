//! The kernel families that a node can use: their formulas, their mixtures and their spectra.

mod mixture;
mod spectrum;
mod tables;

use gp_kernels::Profile;
use gp_kernels::profiles::{
    Cubic, Matern12, Matern32, Matern52, RationalQuadratic, Rbf, Spherical,
};

use crate::ops::plain_kernel;
use crate::tape::Var;
pub use mixture::Component;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    Rbf,
    Matern12,
    Matern32,
    Matern52,
    RationalQuadratic,
    Spherical,
    Cubic,
}

/// Evaluates `$work` with `$P` as the family's profile in gp-kernels.
macro_rules! with_profile {
    ($family:expr, $P:ident => $work:expr) => {
        with_profile!($family, $P => $work; Rbf Matern12 Matern32 Matern52 RationalQuadratic Spherical Cubic)
    };
    ($family:expr, $P:ident => $work:expr; $($Name:ident)*) => {
        match $family {
            $(Family::$Name => {
                type $P = $Name;
                $work
            })*
        }
    };
}

impl Family {
    pub const ALL: [Self; 7] = [
        Self::Rbf,
        Self::Matern12,
        Self::Matern32,
        Self::Matern52,
        Self::RationalQuadratic,
        Self::Spherical,
        Self::Cubic,
    ];

    /// The family of a kernel, if it is one of these alone.
    pub fn of(kernel: &gp_kernels::Kernel) -> Option<Self> {
        Self::ALL
            .into_iter()
            .find(|family| kernel.as_family().is_some_and(|(name, _)| name == family.name()))
    }

    pub fn name(self) -> &'static str {
        with_profile!(self, P => P::NAME)
    }

    pub fn max_inputs(self) -> usize {
        with_profile!(self, P => P::MAX_INPUTS)
    }

    pub fn has_shape(self) -> bool {
        with_profile!(self, P => P::SHAPE.is_some())
    }

    /// Whether it is a mixture of Gaussians, as the expected kernel needs.
    pub fn is_mixture(self) -> bool {
        !matches!(self, Self::Spherical | Self::Cubic)
    }

    /// The length scale at which its practical range is 1: the correlation there is about 0.05.
    pub fn unit_scale(self) -> f64 {
        match self {
            Self::Rbf | Self::RationalQuadratic => 6f64.sqrt().recip(),
            Self::Matern12 => 1.0 / 3.0,
            Self::Matern32 => 3f64.sqrt() / 5.0,
            Self::Matern52 => 5f64.sqrt() / 6.0,
            Self::Spherical | Self::Cubic => 1.0,
        }
    }

    /// The kernel between certain points, which are in length scales.
    pub fn plain<'t>(self, shape: Var<'t>, x: &[Var<'t>], z: &[Var<'t>]) -> Var<'t> {
        with_profile!(self, P => plain_kernel::<P>(shape, x, z))
    }

    /// The kernel at squared distances.
    #[cfg(feature = "baselines")]
    pub fn profile<'t>(self, r2: Var<'t>, shape: Var<'t>) -> Var<'t> {
        if self.has_shape() {
            return (-1.0 * (shape * (1.0 + 0.5 * (r2 / shape)).ln())).exp();
        }
        with_profile!(self, P => r2.map(#[inline(always)] |r2| {
            let (value, slope) = P::value_and_slope(r2, 1.0);
            (value, if r2 > 0.0 { slope } else { 0.0 })
        }))
    }
}

//! The kernels of geostatistics that reach 0 at r = ‖(x − x′) / ℓ‖ = 1, so that ℓ is the range.

use gp_simd::polynomial;

use crate::{Kernel, Profile, Radial, Values};

/// 1 − 1.5 r + 0.5 r³, and 0 past r = 1. It is valid on at most three inputs.
///
/// ```
/// let k = gp_kernels::spherical(2.0).matrix(&nalgebra::dmatrix![0.0; 1.0; 2.5])?;
/// assert_eq!((k[(0, 1)], k[(0, 2)]), (0.3125, 0.0));
/// # Ok::<(), gp_kernels::Error>(())
/// ```
pub fn spherical(length_scale: impl Into<Values>) -> Kernel {
    Radial::<Spherical>::kernel(length_scale)
}

/// 1 − 7 r² + 8.75 r³ − 3.5 r⁵ + 0.75 r⁷, and 0 past r = 1. It is valid on at most three inputs.
pub fn cubic(length_scale: impl Into<Values>) -> Kernel {
    Radial::<Cubic>::kernel(length_scale)
}

/// The profile of [`spherical`].
pub struct Spherical;

impl Profile for Spherical {
    const NAME: &'static str = "spherical";
    const MAX_INPUTS: usize = 3;

    #[inline(always)]
    fn value_and_slope(r2: f64, _shape: f64) -> (f64, f64) {
        let r = r2.sqrt().min(1.0);
        ((1.0 - r) * (1.0 - r) * (1.0 + 0.5 * r), -0.75 * (1.0 - r * r) / r)
    }
}

/// The profile of [`cubic`].
pub struct Cubic;

impl Profile for Cubic {
    const NAME: &'static str = "cubic";
    const MAX_INPUTS: usize = 3;

    /// Factored about its root at r = 1, where the expanded form cancels.
    #[inline(always)]
    fn value_and_slope(r2: f64, _shape: f64) -> (f64, f64) {
        let r = r2.sqrt().min(1.0);
        let cube = (1.0 - r) * (1.0 - r) * (1.0 - r);
        let value = cube * (1.0 - r) * polynomial(r, &[1.0, 4.0, 3.0, 0.75]);
        (value, -cube * polynomial(r, &[7.0, 7.875, 2.625]))
    }
}

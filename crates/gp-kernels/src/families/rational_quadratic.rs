//! A mixture of RBF kernels over length scales.

use gp_simd::{exp, ln_1p};

use crate::{Kernel, Param, Profile, Radial, Values};

/// (1 + r²/(2α))^(−α), with r = ‖(x − x′) / ℓ‖. ℓ > 0 is in the inputs' units and α > 0 has none.
/// It tends to [`rbf`](crate::rbf) as α grows.
///
/// ```
/// let k = gp_kernels::rational_quadratic(1.0, 2.0).matrix(&nalgebra::dmatrix![0.0; 2.0])?;
/// assert!((k[(0, 1)] - 0.25).abs() < 1e-15);
/// # Ok::<(), gp_kernels::Error>(())
/// ```
pub fn rational_quadratic(length_scale: impl Into<Values>, alpha: impl Into<Param>) -> Kernel {
    Radial::<RationalQuadratic>::kernel(length_scale).with("alpha", alpha.into())
}

/// The profile of [`rational_quadratic`].
pub struct RationalQuadratic;

impl Profile for RationalQuadratic {
    const NAME: &'static str = "rational_quadratic";
    const SHAPE: Option<&'static str> = Some("alpha");

    #[inline(always)]
    fn value_and_slope(r2: f64, alpha: f64) -> (f64, f64) {
        let u = r2 * (0.5 / alpha);
        let k = exp(-alpha * ln_1p(u));
        (k, -0.5 * k / (1.0 + u))
    }

    #[inline(always)]
    fn shape_derivative(r2: f64, alpha: f64) -> f64 {
        let u = r2 * (0.5 / alpha);
        Self::value_and_slope(r2, alpha).0 * (u / (1.0 + u) - ln_1p(u))
    }
}

//! The Matérn kernels and their smooth limit. Throughout, r = ‖(x − x′) / ℓ‖.

use gp_simd::exp;

use crate::{Kernel, Profile, Radial, Values};

/// exp(−r²/2): infinitely differentiable functions. ℓ > 0 is in the inputs' units.
///
/// ```
/// let k = gp_kernels::rbf(2.0).matrix(&nalgebra::dmatrix![0.0; 2.0])?;
/// assert!((k[(0, 1)] - (-0.5f64).exp()).abs() < 1e-15);
/// # Ok::<(), gp_kernels::Error>(())
/// ```
pub fn rbf(length_scale: impl Into<Values>) -> Kernel {
    Radial::<Rbf>::kernel(length_scale)
}

/// exp(−r): continuous functions with no derivative. ℓ > 0 is in the inputs' units.
pub fn matern12(length_scale: impl Into<Values>) -> Kernel {
    Radial::<Matern12>::kernel(length_scale)
}

/// (1 + √3 r) exp(−√3 r): once differentiable functions. ℓ > 0 is in the inputs' units.
pub fn matern32(length_scale: impl Into<Values>) -> Kernel {
    Radial::<Matern32>::kernel(length_scale)
}

/// (1 + √5 r + 5r²/3) exp(−√5 r): twice differentiable functions. ℓ > 0 is in the inputs' units.
pub fn matern52(length_scale: impl Into<Values>) -> Kernel {
    Radial::<Matern52>::kernel(length_scale)
}

/// The profile of [`rbf`].
pub struct Rbf;

impl Profile for Rbf {
    const NAME: &'static str = "rbf";

    #[inline(always)]
    fn value_and_slope(r2: f64, _shape: f64) -> (f64, f64) {
        let k = exp(-0.5 * r2);
        (k, -0.5 * k)
    }
}

/// The profile of [`matern12`].
pub struct Matern12;

impl Profile for Matern12 {
    const NAME: &'static str = "matern12";

    #[inline(always)]
    fn value_and_slope(r2: f64, _shape: f64) -> (f64, f64) {
        let r = r2.sqrt();
        let k = exp(-r);
        (k, -0.5 * k / r)
    }
}

/// The profile of [`matern32`].
pub struct Matern32;

impl Profile for Matern32 {
    const NAME: &'static str = "matern32";

    #[inline(always)]
    fn value_and_slope(r2: f64, _shape: f64) -> (f64, f64) {
        let s = (3.0 * r2).sqrt();
        let decay = exp(-s);
        ((1.0 + s) * decay, -1.5 * decay)
    }
}

/// The profile of [`matern52`].
pub struct Matern52;

impl Profile for Matern52 {
    const NAME: &'static str = "matern52";

    #[inline(always)]
    fn value_and_slope(r2: f64, _shape: f64) -> (f64, f64) {
        let s = (5.0 * r2).sqrt();
        let decay = exp(-s);
        (r2.mul_add(5.0 / 3.0, 1.0 + s) * decay, -5.0 / 6.0 * (1.0 + s) * decay)
    }
}

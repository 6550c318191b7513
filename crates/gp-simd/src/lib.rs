//! What the other crates need to use the whole CPU: run-time dispatch, elementary functions that
//! vectorise, and one level of threads.
//!
//! Write a plain loop, or arithmetic on [`Lanes`], inside [`vectorized!`]. It is compiled for each
//! instruction set, and the widest one that the CPU has is chosen at run time.
//!
//! ```
//! let mut values = vec![0.0, 1.0, -1.0];
//! gp_simd::vectorized!(for value in &mut values {
//!     *value = gp_simd::exp(*value);
//! });
//! assert!((values[1] - std::f64::consts::E).abs() < 1e-15);
//! ```
//!
//! Everything that the loop calls must be `#[inline(always)]`, as the functions here are. Code that
//! is not inlined is compiled for the baseline CPU, where `mul_add` is a library call.

mod batch;
mod elementary;
mod erfc;
mod lanes;
pub mod threads;

pub use batch::Batch;
pub use elementary::{exp, ln, ln_1p, polynomial, sin_cos_pi};
pub use erfc::{erfc, erfcx};
pub use lanes::{BATCH, LANES, Lanes, Octet};

/// Evaluates an expression with the widest vector instructions that the CPU has.
#[macro_export]
macro_rules! vectorized {
    ($work:expr) => {
        $crate::dispatch(
            #[inline(always)]
            || $work,
        )
    };
}

#[doc(hidden)]
#[inline(always)]
pub fn dispatch<R>(work: impl FnOnce() -> R) -> R {
    pulp::Arch::new().dispatch(work)
}

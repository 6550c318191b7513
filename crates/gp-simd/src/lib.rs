#![doc = include_str!("../README.md")]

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

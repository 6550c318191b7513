//! The primitives that each back end supplies. Callers have checked the shapes, and no
//! matrix is empty.

#[cfg(not(feature = "openblas"))]
mod embedded;
#[cfg(feature = "openblas")]
mod openblas;

#[cfg(not(feature = "openblas"))]
pub use embedded::{Factor, describe, multiply, rank_update};
#[cfg(feature = "openblas")]
pub use openblas::{Factor, describe, multiply, rank_update};

/// The threads for an operation of `flops`. Under about 10⁸ a second one only adds waiting.
fn threads_for(flops: usize) -> usize {
    gp_simd::threads::count_for(flops as f64 / 500.0)
}

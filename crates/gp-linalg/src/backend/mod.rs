//! The primitives that each back end supplies. Callers have checked the shapes, and no
//! matrix is empty. L is the leading `order` × `order` part of a square matrix.

#[cfg(not(feature = "openblas"))]
mod embedded;
#[cfg(feature = "openblas")]
mod openblas;

#[cfg(not(feature = "openblas"))]
pub use embedded::{
    Factor, describe, invert_lower, multiply, rank_update, rows_per_solve, triangular_solve,
};
#[cfg(feature = "openblas")]
pub use openblas::{
    Factor, describe, invert_lower, multiply, rank_update, rows_per_solve, triangular_solve,
};

/// Which triangular solve to do.
#[derive(Clone, Copy)]
pub enum Solve {
    /// B ← L⁻¹ B.
    Forward,
    /// B ← L⁻ᵀ B.
    Back,
    /// B ← B L⁻ᵀ.
    ForwardRows,
    /// B ← B L⁻¹.
    BackRows,
}

/// The threads for an operation of `flops`. Under about 10⁸ a second one only adds waiting.
fn threads_for(flops: usize) -> usize {
    gp_simd::threads::count_for(flops as f64 / 500.0)
}

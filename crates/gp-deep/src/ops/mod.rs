//! The fused operations. Each file has a forward pass, its reverse pass, and the call that records it.
//! A bar in a comment marks an adjoint: x̄ is the objective's derivative in x.

mod carry;
mod expected;
mod factor;
mod gaussian;
mod map;
mod matrix;
mod plain;
mod random;
mod rearrange;
mod sum;
mod trace;
mod warp;

pub use carry::{Carried, MAX_COORDINATES, carry_with_field};
pub use expected::{Difference, expected_kernel};
pub use factor::solve_transposed_root;
pub use plain::plain_kernel;
pub use random::{Chance, DRAWS, Stream};
pub use rearrange::{join, row_of};
pub use sum::{Sum, Term, write_products};
pub use trace::second_moment_trace;
pub use warp::warp;

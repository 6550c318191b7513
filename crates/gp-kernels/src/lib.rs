//! Composable covariance kernels, with derivatives in their log-parameters and their inputs.
//!
//! A [`Kernel`] is a description: sums and products of families, built in Rust or parsed from text.
//! Binding it to [`Points`] checks it and takes what was left out from the data. The
//! [`BoundKernel`] does the arithmetic.
//!
//! ```
//! use gp_kernels::{Kernel, Points, fixed, periodic, rbf};
//! use nalgebra::dmatrix;
//!
//! let kernel = 2500.0 * rbf(50.0) + (4.0 * periodic(1.3, fixed(1.0))).named("season");
//! let text = "2500 * rbf(length_scale=50) + season: 4 * periodic(length_scale=1.3, period=fixed(1))";
//! assert_eq!(kernel, text.parse::<Kernel>()?);
//!
//! let points = Points::new(&dmatrix![0.0; 0.5; 1.0])?;
//! let bound = kernel.bind(&points)?;
//! assert_eq!(bound.matrix(&points, &points)?[(0, 0)], 2504.0);
//! assert_eq!(bound.derivative_matrices(&points, &points)?.len(), 4);
//! # Ok::<(), gp_kernels::Error>(())
//! ```
//!
//! To add a kernel, implement [`Profile`] for a function of distance or [`Covariance`] for anything
//! else, and run [`testing::check`] on it.

mod bound;
mod covariance;
mod error;
mod families;
mod kernel;
mod param;
mod parse;
mod points;
mod print;
mod registry;
mod spec;
pub mod testing;

pub use bound::{BoundKernel, Parameter, PointSets};
pub use covariance::{Covariance, Role, RowSums, Signature, Slot, Tile};
pub use error::Error;
pub use families::{
    Profile, Radial, cubic, dot_product, matern12, matern32, matern52, periodic, polynomial,
    profiles, rational_quadratic, rbf, spherical,
};
/// The vector type and the inlinable functions that a new kernel is written with.
pub use gp_simd as simd;
pub use kernel::{Column, Kernel, MAX_DEPTH, MAX_PARTS, constant};
pub use nalgebra;
pub use param::{Param, Prior, Values, auto, bounded, fixed};
pub use parse::MAX_TEXT_BYTES;
pub use points::{MAX_MAGNITUDE, Points};
pub use registry::Registry;
pub use spec::KernelSpec;

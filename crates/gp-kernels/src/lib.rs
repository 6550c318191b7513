#![doc = include_str!("../README.md")]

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

#![doc = include_str!("../README.md")]

mod bound;
mod column;
mod covariance;
mod error;
mod families;
mod kernel;
mod param;
mod parse;
mod points;
mod print;
mod prior;
mod registry;
mod role;
mod spec;
pub mod testing;
mod tile;

pub use bound::{BoundKernel, Parameter, PointSets};
pub use column::Column;
pub use covariance::{Covariance, Signature, Slot};
pub use error::Error;
pub use families::{
    Profile, Radial, cubic, dot_product, matern12, matern32, matern52, periodic, polynomial,
    profiles, rational_quadratic, rbf, spherical,
};
/// The vector type and the inlinable functions that a new kernel is written with.
pub use gp_simd as simd;
pub use kernel::{Kernel, MAX_DEPTH, MAX_PARTS, constant};
pub use nalgebra;
pub use param::{Param, Values, auto, bounded, fixed};
pub use parse::MAX_TEXT_BYTES;
pub use points::{MAX_MAGNITUDE, Points};
pub use prior::Prior;
pub use registry::Registry;
pub use role::Role;
pub use spec::KernelSpec;
pub use tile::{RowSums, Tile};

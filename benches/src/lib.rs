//! The data and the models that the gates, the comparison with peers and the criterion benchmarks
//! share.

pub mod data;
pub mod large;
pub mod models;
pub mod networks;
pub mod scores;
pub mod timing;

/// Runs the example in the README.
#[cfg(doctest)]
#[doc = include_str!("../../README.md")]
pub struct Readme;

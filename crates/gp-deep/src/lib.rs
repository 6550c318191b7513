#![doc = include_str!("../README.md")]

mod cubature;
mod data;
mod engine;
mod error;
mod expectation;
mod family;
mod graph;
mod inducing;
mod likelihood;
mod member;
mod model;
mod network;
pub mod nodes;
mod ops;
mod parameters;
mod preset;
mod saved;
mod setting;
mod signal;
mod tape;
mod target;
mod train;

pub use data::Data;
pub use error::{Error, Result};
pub use expectation::{expected_kernel, mixture};
pub use gp_core;
pub use gp_core::{Queries, Stop, Warp, kernels, nalgebra, scoring};
pub use inducing::{Inducing, MAX_EXPERTS, MAX_POINTS};
pub use likelihood::{LaplaceForecast, Likelihood, Output};
pub use member::{Bound, ExpertColumn, Member, Moments, Reach};
pub use model::Model;
pub use network::{MAX_NODES, MAX_WIDTH, NamedNode, Network, NetworkBuilder};
pub use preset::{Method, Preset};
pub use saved::{FORMAT_VERSION, SavedModel};
pub use target::Target;
pub use train::{MAX_STARTS, Note, Progress, Report, Training};

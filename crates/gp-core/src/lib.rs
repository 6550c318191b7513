#![doc = include_str!("../README.md")]

mod basis;
mod error;
mod evidence;
mod fit;
mod gp;
mod memory;
mod model;
mod posterior;
mod prediction;
mod saved;
mod solution;
mod training;

pub use error::{Error, Result};
pub use evidence::{Evidence, EvidenceFunction};
pub use fit::{FitOptions, FitReport, Note, Progress, Stop};
pub use gp::{Gp, Mean, Noise};
pub use gp_kernels as kernels;
pub use gp_linalg::backend;
pub use gp_scoring as scoring;
pub use gp_simd::threads::with_count as with_threads;
pub use memory::DEFAULT_MEMORY_LIMIT;
pub use nalgebra;
pub use posterior::Posterior;
pub use prediction::{Joint, Latent, Observed};
pub use saved::{FORMAT_VERSION, SavedModel};

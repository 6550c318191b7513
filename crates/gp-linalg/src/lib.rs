#![doc = include_str!("../README.md")]

mod backend;
mod batch;
mod cholesky;
mod error;
mod products;
mod update;
mod view;

pub use backend::describe as backend;
pub use batch::{BatchCholesky, add_batch_gram};
pub use cholesky::{Cholesky, MAX_JITTER, next_jitter, smallest_jitter};
pub use error::Error;
pub use products::{
    add_symmetric_product, column, mirror_lower, product, squared_row_norms, zeros,
};
pub use view::{View, Write, write_product};

//! The dense linear algebra of Gaussian processes, on nalgebra's matrices.
//!
//! The feature `openblas` selects LAPACK. Without it the embedded back end, faer, needs no system
//! library. A symmetric matrix is held in its lower triangle; the upper one is never read.
//!
//! ```
//! use gp_linalg::Cholesky;
//! use nalgebra::DMatrix;
//!
//! let factor = Cholesky::new(&DMatrix::from_row_slice(2, 2, &[4.0, 2.0, 2.0, 5.0]))?;
//! let mut b = DMatrix::from_column_slice(2, 1, &[6.0, 7.0]);
//! factor.solve(&mut b)?;
//! assert!((b[0] - 1.0).abs() < 1e-15 && (factor.log_determinant() - 16f64.ln()).abs() < 1e-15);
//! # Ok::<(), gp_linalg::Error>(())
//! ```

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
pub use products::{add_symmetric_product, mirror_lower, product, zeros};
pub use view::{View, Write, write_product};

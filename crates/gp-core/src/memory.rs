//! The limit on memory, checked before each large allocation.

use crate::{Error, Result};

/// The memory that a model may use unless [`Gp::with_memory_limit`](crate::Gp::with_memory_limit)
/// says otherwise: 8 GiB, enough to fit 23,000 distinct inputs.
pub const DEFAULT_MEMORY_LIMIT: u64 = 8 << 30;

/// A limit in bytes.
#[derive(Clone, Copy, Debug)]
pub struct MemoryLimit(pub u64);

impl MemoryLimit {
    /// Checks that matrices of these shapes fit together.
    ///
    /// # Errors
    ///
    /// [`Error::Memory`], which says that `what` needs too much.
    pub fn check(self, shapes: &[(usize, usize)], what: impl FnOnce() -> String) -> Result<()> {
        let bytes: f64 =
            shapes.iter().map(|&(rows, columns)| 8.0 * rows as f64 * columns as f64).sum();
        if bytes <= self.0 as f64 {
            Ok(())
        } else {
            Err(Error::Memory { what: what(), bytes: bytes as u64, limit: self.0 })
        }
    }
}

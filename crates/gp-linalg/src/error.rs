/// Why an operation was refused.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The factorisation failed with the largest jitter allowed.
    #[error(
        "the matrix is not positive definite at row {pivot}, even with a relative jitter of {jitter:e}"
    )]
    NotPositiveDefinite {
        /// The row at which it failed, from 0.
        pivot: usize,
        /// The last jitter tried, relative to the diagonal.
        jitter: f64,
    },
    /// The matrix holds a NaN or an infinity.
    #[error("the matrix is not finite at row {row}, column {column}")]
    NotFinite {
        /// The row, from 0.
        row: usize,
        /// The column, from 0.
        column: usize,
    },
    /// There is nothing to factor.
    #[error("the matrix has no rows")]
    Empty,
    /// A dimension of an operand is wrong.
    #[error("{what} must be {expected}, not {found}")]
    Shape {
        /// Which dimension.
        what: &'static str,
        /// What the other operands call for.
        expected: usize,
        /// What it is.
        found: usize,
    },
}

pub(crate) fn check_shape(what: &'static str, expected: usize, found: usize) -> Result<(), Error> {
    if expected == found { Ok(()) } else { Err(Error::Shape { what, expected, found }) }
}

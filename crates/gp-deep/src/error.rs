use crate::Model;

/// Why a network, its data or a request was refused. Rows and columns count from 0.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says what its fields are")]
pub enum Error {
    #[error(transparent)]
    Core(#[from] gp_core::Error),
    #[error("node `{node:.60}`: {problem}")]
    Node { node: String, problem: String },
    #[error("the network {problem}")]
    Network { problem: String },
    #[error(
        "the variance of input {column} at row {row} is {value:?}; it must be finite and not negative"
    )]
    InputVariance { row: usize, column: usize, value: f64 },
    #[error("target {target} {problem}")]
    Target { target: usize, problem: String },
    #[error("the parameter `{name:.60}` {problem}")]
    Parameter { name: String, problem: String },
    #[error("{problem}")]
    Option { problem: String },
    #[error(
        "a kernel matrix is singular, even with the largest nugget; use fewer inducing points or a rougher kernel"
    )]
    Singular,
    /// `last_good` has the last parameters at which the bound was finite, if there were any.
    #[error(
        "training broke down at step {step}, since {cause}; try a lower rate, or inputs on a common scale"
    )]
    Diverged { step: usize, cause: String, last_good: Option<Box<Model>> },
}

/// This crate's result.
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl From<gp_linalg::Error> for Error {
    fn from(error: gp_linalg::Error) -> Self {
        Self::Core(error.into())
    }
}

impl From<gp_kernels::Error> for Error {
    fn from(error: gp_kernels::Error) -> Self {
        Self::Core(error.into())
    }
}

impl From<Error> for gp_core::Error {
    fn from(error: Error) -> Self {
        match error {
            Error::Core(error) => error,
            other => Self::Predictor { problem: other.to_string() },
        }
    }
}

/// What is wrong with a node, and the remedy. The graph adds the node's name.
pub(crate) struct Refusal(pub String);

impl<T: ToString> From<T> for Refusal {
    fn from(problem: T) -> Self {
        Self(problem.to_string())
    }
}

impl Refusal {
    pub fn of(self, node: &str) -> Error {
        Error::Node { node: node.into(), problem: self.0 }
    }
}

pub(crate) fn require(holds: bool, problem: impl ToString) -> Result<(), Refusal> {
    if holds { Ok(()) } else { Err(problem.into()) }
}

pub(crate) fn check_shape(
    what: &'static str,
    expected: usize,
    found: usize,
) -> Result<(), gp_core::Error> {
    if expected == found { Ok(()) } else { Err(gp_core::Error::Shape { what, expected, found }) }
}

pub(crate) fn check_count(
    what: &'static str,
    least: usize,
    most: usize,
    found: usize,
) -> Result<(), gp_core::Error> {
    (least..=most).contains(&found).then_some(()).ok_or(gp_core::Error::Count {
        what,
        least,
        most,
        found,
    })
}

/// Why a kernel or its inputs were refused.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says what its fields are")]
pub enum Error {
    #[error("the kernel text is wrong at character {position}, {found}: expected {expected}")]
    Syntax { position: usize, found: String, expected: String },
    #[error("the {what} is over the limit of {limit}")]
    TooLarge { what: &'static str, limit: usize },
    #[error("there is no kernel `{name}`; the kernels are {known}")]
    UnknownKernel { name: String, known: String },
    #[error("the kernel name `{name}` is taken")]
    DuplicateKernel { name: String },
    #[error("`{kernel}` has no parameter `{name}`; it has {known}")]
    UnknownParameter { kernel: String, name: String, known: String },
    #[error("`{name}` {problem}")]
    Parameter { name: String, problem: String },
    #[error("`{kernel}` {problem}")]
    Structure { kernel: String, problem: String },
    #[error("the kernel reads the column {column}, but the inputs are {known}")]
    UnknownColumn { column: String, known: String },
    #[error(
        "the input at row {row}, column {column} (from 0) is {value:?}; it must be finite and within ±1e100"
    )]
    Input { row: usize, column: usize, value: f64 },
    #[error("{what} must be {expected}, not {found}")]
    Shape { what: &'static str, expected: usize, found: usize },
    #[error("the kernel overflows on these inputs; rescale them or its parameters")]
    Overflow,
    #[error("`{kernel}` has no input derivatives")]
    NoInputDerivatives { kernel: String },
    #[error("the kernel fails the check of {property} on {inputs} inputs")]
    Conformance { property: String, inputs: usize },
}

impl Error {
    pub(crate) fn structure(kernel: &str, problem: impl Into<String>) -> Self {
        Self::Structure { kernel: kernel.into(), problem: problem.into() }
    }
}

pub(crate) fn check_shape(what: &'static str, expected: usize, found: usize) -> Result<(), Error> {
    if expected == found { Ok(()) } else { Err(Error::Shape { what, expected, found }) }
}

//! How a command fails, and with which exit status.

use std::fmt::Display;
use std::io::{self, ErrorKind, Write};
use std::process::ExitCode;

/// A result whose error is an [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a command stopped.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A wrong call or bad input: exit status 2. The text says where, and what to change.
    #[error("{0}")]
    Input(String),
    /// Anything else: exit status 1.
    #[error("{0}")]
    System(String),
    /// Whoever read the output has had enough, as `head` does. That is no failure.
    #[error("the output was closed")]
    ClosedPipe,
}

impl Error {
    /// A failure to read or write the file called `name`.
    pub(crate) fn io(name: &str, error: &io::Error) -> Self {
        use ErrorKind::{BrokenPipe, IsADirectory, NotADirectory, NotFound, PermissionDenied};
        match error.kind() {
            BrokenPipe => Self::ClosedPipe,
            NotFound | PermissionDenied | IsADirectory | NotADirectory => {
                Self::Input(format!("{name}: {error}"))
            }
            _ => Self::System(format!("{name}: {error}")),
        }
    }

    /// What is wrong with the value of an option, or with anything else that has a name.
    pub(crate) fn option(option: &str, problem: impl Display) -> Self {
        Self::Input(format!("{option}: {problem}"))
    }

    /// The same refusal, followed by what to do about it.
    pub(crate) fn advise(self, advice: impl Display) -> Self {
        match self {
            Self::Input(problem) => Self::Input(format!("{problem}; {advice}")),
            other => other,
        }
    }

    /// Prints the error, and returns its exit status.
    pub(crate) fn report(&self) -> ExitCode {
        let status = match self {
            Self::ClosedPipe => return ExitCode::SUCCESS,
            Self::System(_) => 1,
            Self::Input(_) => 2,
        };
        tell("error", &self.to_string());
        ExitCode::from(status)
    }
}

impl From<gp_scoring::Error> for Error {
    fn from(error: gp_scoring::Error) -> Self {
        Self::Input(error.to_string())
    }
}

impl From<gp_core::Error> for Error {
    fn from(error: gp_core::Error) -> Self {
        let refusal = Self::Input(error.to_string());
        match error {
            gp_core::Error::NeedsExact { .. } => refusal.advise("fit with --method exact"),
            gp_core::Error::Memory { .. } => refusal.advise("--memory-limit sets it"),
            _ => refusal,
        }
    }
}

impl From<gp_deep::Error> for Error {
    fn from(error: gp_deep::Error) -> Self {
        match error {
            gp_deep::Error::Diverged { .. } | gp_deep::Error::Singular => {
                Self::System(error.to_string())
            }
            other => gp_core::Error::from(other).into(),
        }
    }
}

/// Prints a note to standard error.
pub(crate) fn note(text: &str) {
    tell("note", text);
}

fn tell(kind: &str, text: &str) {
    // If standard error is closed there is nobody left to tell, and `eprintln!` would panic.
    let _ = writeln!(io::stderr(), "{kind}: {}", crate::text::printable(text));
}

//! A model with what it knows of its table: the columns' names and kinds, and the rows' lines.

mod columns;
mod deformation;
mod file;
mod inputs;
mod origins;
pub mod plots;
pub mod report;
mod rows;

use gp_core::{Observed, Posterior, Predictor, Queries};
use gp_deep::{Likelihood, Network};

use crate::error::{Error, Result};
pub use columns::Columns;
pub use inputs::{Input, Reading};
pub use origins::Origins;
pub use rows::{Rows, drop_missing};

/// What is wrong with a row of [`gp_core::Error::TooFar`].
pub const TOO_FAR: &str =
    "this row is so far outside the data that its forecast overflows under the warp";

/// What a model file holds.
pub struct Model {
    /// The fitted model.
    pub fitted: Fitted,
    /// How to read a table for it.
    pub columns: Columns,
    /// Where its rows came from.
    pub origins: Origins,
}

/// A model of one kind.
pub enum Fitted {
    /// One Gaussian process, exact or under Vecchia's approximation.
    Posterior(Box<Posterior>),
    /// A network.
    Network(gp_deep::Model),
}

impl Model {
    /// What every kind of model answers.
    pub fn predictor(&self) -> &dyn Predictor {
        match &self.fitted {
            Fitted::Posterior(posterior) => &**posterior,
            Fitted::Network(model) => model,
        }
    }

    /// New observations, with `noise` as their variances if the model's are known.
    pub fn observe(&self, at: Queries<'_>, noise: Option<&[f64]>) -> gp_core::Result<Observed> {
        match noise {
            Some(variances) => self.predictor().latent(at)?.with_noise_variances(variances),
            None => self.predictor().observed(at),
        }
    }

    /// The exact or Vecchia model that `what` needs. A refusal ends with what to do `instead`.
    pub fn posterior(&self, what: &str, instead: &str) -> Result<&Posterior> {
        match &self.fitted {
            Fitted::Posterior(posterior) => Ok(posterior),
            Fitted::Network(_) => Err(needs_exact(what, "a network", instead)),
        }
    }

    /// As [`posterior`](Self::posterior), where only an exact model will do.
    pub fn exact(&self, what: &str, instead: &str) -> Result<&Posterior> {
        let posterior = self.posterior(what, instead)?;
        match posterior.neighbours() {
            Some(_) => Err(needs_exact(what, "a Vecchia model", instead)),
            None => Ok(posterior),
        }
    }

    /// The rows that it learned from; 0 for a network that does not say.
    pub fn rows(&self) -> usize {
        self.origins.rows()
    }
}

/// The refusal of `what` on another `kind` of model.
pub fn needs_exact(what: &str, kind: &str, instead: &str) -> Error {
    Error::Input(format!("{what} needs an exact model, and this is {kind}; {instead}"))
}

/// Checks that a network has the one normal target that the commands work with.
pub fn check_network(network: &Network) -> Result<()> {
    let output = &network.outputs()[0];
    if network.targets() == 1 && output.likelihood == Likelihood::Gaussian && output.pca.is_none() {
        return Ok(());
    }
    let problem = "gpreg takes a network with one Gaussian output of one column, and no PCA";
    Err(Error::Input(problem.into()).advise("the gp-deep library takes the others"))
}

//! The questions that every kind of fitted model answers.

use nalgebra::DMatrix;
use rand::{SeedableRng, rngs::StdRng};

use crate::{Error, Latent, Observed, Posterior, Result, Warp};

/// The points to predict at, a row for each. A reference to a matrix converts to it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Queries<'a> {
    /// The inputs, or their means if they are uncertain.
    pub x: &'a DMatrix<f64>,
    /// The variance of each entry of `x`.
    pub variances: Option<&'a DMatrix<f64>>,
}

impl<'a> Queries<'a> {
    /// Inputs that are normal and independent, with these variances if there are any.
    pub fn uncertain(x: &'a DMatrix<f64>, variances: impl Into<Option<&'a DMatrix<f64>>>) -> Self {
        Self { x, variances: variances.into() }
    }

    fn certain(self) -> Result<&'a DMatrix<f64>> {
        self.variances.map_or(Ok(self.x), |_| Err(Error::UncertainInputs))
    }
}

impl<'a> From<&'a DMatrix<f64>> for Queries<'a> {
    fn from(x: &'a DMatrix<f64>) -> Self {
        Self { x, variances: None }
    }
}

/// A fitted model of one target, of any kind.
pub trait Predictor: Sync {
    /// The function, without noise.
    ///
    /// # Errors
    ///
    /// If the queries do not suit the model.
    fn latent(&self, at: Queries<'_>) -> Result<Latent>;

    /// New observations.
    ///
    /// # Errors
    ///
    /// If the queries do not suit the model, or it does not know the noise there.
    fn observed(&self, at: Queries<'_>) -> Result<Observed>;

    /// Joint draws of the function in the data's units, one in each column.
    ///
    /// # Errors
    ///
    /// If the queries do not suit the model, or the draws are over its memory limit.
    fn draws(&self, at: Queries<'_>, count: usize, seed: u64) -> Result<DMatrix<f64>>;

    /// How many rows of `x` lie outside the range of the training data.
    ///
    /// # Errors
    ///
    /// If `x` does not suit the model.
    fn count_outside(&self, x: &DMatrix<f64>) -> Result<usize>;

    /// The warp under which its forecasts are normal.
    fn warp(&self) -> Warp;
}

impl Predictor for Posterior {
    fn latent(&self, at: Queries<'_>) -> Result<Latent> {
        self.predict_latent(at.certain()?)
    }

    fn observed(&self, at: Queries<'_>) -> Result<Observed> {
        self.predict_observed(at.certain()?)
    }

    fn draws(&self, at: Queries<'_>, count: usize, seed: u64) -> Result<DMatrix<f64>> {
        self.draw(at.certain()?, count, &mut StdRng::seed_from_u64(seed))
    }

    fn count_outside(&self, x: &DMatrix<f64>) -> Result<usize> {
        self.count_outside(x)
    }

    fn warp(&self) -> Warp {
        self.warp().clone()
    }
}

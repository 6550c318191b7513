//! The description of a model, before it has seen data.

use gp_kernels::{Kernel, Param, Points, Role, auto, fixed};
use nalgebra::DMatrix;
use serde::{Deserialize, Serialize};

use crate::memory::MemoryLimit;
use crate::model::Model;
use crate::training::Training;
use crate::{DEFAULT_MEMORY_LIMIT, Error, Joint, Posterior, Result};

/// A Gaussian-process prior with its noise: y = mean(x) + f(x) + ε, where f has the kernel as its
/// covariance.
///
/// Inputs are matrices with a row for each point. Whatever the kernel leaves out is taken from the
/// data, and each of its terms gets a fitted variance unless one is written.
#[derive(Clone, Debug)]
pub struct Gp {
    pub(crate) kernel: Kernel,
    pub(crate) noise: Noise,
    pub(crate) mean: Mean,
    pub(crate) input_names: Vec<String>,
    pub(crate) memory: MemoryLimit,
}

/// What the function returns to away from the data.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mean {
    /// Zero.
    Zero,
    /// The average of the training targets, taken as known.
    Average,
    /// An unknown constant. Here and below the coefficients have a flat prior and are integrated
    /// out, so predictions carry their uncertainty and the evidence is the restricted one.
    #[default]
    Constant,
    /// A constant and a slope for each input.
    Linear,
    /// Those, and the square of each input and the product of each pair.
    Quadratic,
}

/// The variance of the error in an observation, in the target's units squared.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Noise {
    /// One variance for all rows.
    Variance(Param),
    /// A known variance for each training row; 0 marks an exact one.
    PerRow(Vec<f64>),
}

impl Noise {
    /// One variance for all rows, fitted from a start that the data suggest.
    pub fn fitted() -> Self {
        Self::Variance(auto())
    }

    /// One variance for all rows. A plain number is a start; `fixed(0.0)` interpolates.
    pub fn variance(variance: impl Into<Param>) -> Self {
        Self::Variance(variance.into())
    }

    fn check(&self) -> Result<()> {
        match self {
            Self::Variance(param) if *param == fixed(0.0) => Ok(()),
            Self::Variance(param) => Ok(param.check("noise variance", Role::Variance)?),
            Self::PerRow(variances) => check_noise_variances(variances),
        }
    }
}

pub(crate) fn check_noise_variances(variances: &[f64]) -> Result<()> {
    match variances.iter().position(|variance| !(0.0..f64::INFINITY).contains(variance)) {
        Some(row) => Err(Error::NoiseVariance { row, value: variances[row] }),
        None => Ok(()),
    }
}

impl Gp {
    /// A model with [`Mean::Constant`].
    ///
    /// # Errors
    ///
    /// If a parameter of the kernel or the noise is outside its domain.
    pub fn new(kernel: Kernel, noise: Noise) -> Result<Self> {
        kernel.check()?;
        noise.check()?;
        let memory = MemoryLimit(DEFAULT_MEMORY_LIMIT);
        Ok(Self { kernel, noise, mean: Mean::default(), input_names: Vec::new(), memory })
    }

    /// Sets the mean.
    #[must_use]
    pub fn with_mean(self, mean: Mean) -> Self {
        Self { mean, ..self }
    }

    /// Names the inputs, for the kernel's `on=[…]` and for reports.
    #[must_use]
    pub fn with_input_names(self, names: impl IntoIterator<Item: Into<String>>) -> Self {
        Self { input_names: names.into_iter().map(Into::into).collect(), ..self }
    }

    /// Sets the bytes past which a problem is refused; [`DEFAULT_MEMORY_LIMIT`] otherwise.
    #[must_use]
    pub fn with_memory_limit(self, bytes: u64) -> Self {
        Self { memory: MemoryLimit(bytes), ..self }
    }

    /// The posterior with every parameter as written. [`fit`](Self::fit) optimises them first.
    ///
    /// # Errors
    ///
    /// If the data are empty, not finite or of unequal lengths, the kernel does not suit them, exact
    /// rows contradict each other, or the problem is over the memory limit.
    pub fn condition(&self, x: &DMatrix<f64>, y: &[f64]) -> Result<Posterior> {
        let (model, training) = self.prepare(x, y, 1)?;
        Posterior::new(self, model, training, x.clone(), y.to_vec(), 0.0)
    }

    /// The prior of the function at the rows of `x`, jointly.
    ///
    /// ```
    /// use gp_core::{Gp, Mean, Noise, kernels::rbf, nalgebra::dmatrix};
    /// use rand::{SeedableRng, rngs::StdRng};
    ///
    /// let gp = Gp::new(4.0 * rbf(1.0), Noise::fitted())?.with_mean(Mean::Zero);
    /// let prior = gp.prior(&dmatrix![0.0; 0.5; 1.0])?;
    /// assert_eq!(prior.covariance()[(1, 1)], 4.0);
    /// assert_eq!(prior.draw(10, &mut StdRng::seed_from_u64(0))?.shape(), (3, 10));
    /// # Ok::<(), gp_core::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the mean is not [`Mean::Zero`], since the others need data; if the kernel does not suit
    /// `x`; or if the covariance is over the memory limit.
    pub fn prior(&self, x: &DMatrix<f64>) -> Result<Joint> {
        if self.mean != Mean::Zero {
            return Err(Error::ImproperPrior);
        }
        let (points, count) = (self.points(x)?, x.nrows());
        self.memory.check(&[(count, count)], || format!("the covariance of {count} points"))?;
        let covariance = self.kernel.bind(&points)?.matrix(&points, &points)?;
        let prior_variance = covariance.diagonal();
        Ok(Joint { mean: vec![0.0; count], covariance, prior_variance, memory: self.memory })
    }

    /// Checks and pools the data, and binds the kernel, for work that needs `matrices` of n × n.
    pub(crate) fn prepare(
        &self,
        x: &DMatrix<f64>,
        y: &[f64],
        matrices: usize,
    ) -> Result<(Model, Training)> {
        let points = self.points(x)?;
        let used = self.kernel.bind(&points)?;
        let training = Training::new(self, x, y, used.used_inputs(), matrices)?;
        let kernel = self.kernel.bind_to_targets(&points, training.variance)?;
        Ok((Model::new(kernel, &self.noise, training.variance), training))
    }

    fn points(&self, x: &DMatrix<f64>) -> Result<Points> {
        let points = Points::new(x)?;
        Ok(if self.input_names.is_empty() { points } else { points.named(&self.input_names)? })
    }
}

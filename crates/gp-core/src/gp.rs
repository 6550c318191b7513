//! The description of a model, before it has seen data.

use gp_kernels::{BoundKernel, Kernel, Param, Points, Role, auto, fixed, matern52};
use nalgebra::DMatrix;
use serde::{Deserialize, Serialize};

use crate::memory::MemoryLimit;
use crate::model::Model;
use crate::training::{Rows, Training, pick};
use crate::{DEFAULT_MEMORY_LIMIT, Error, Joint, Posterior, Result, Solver, Warp};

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
    pub(crate) warp: Warp,
    pub(crate) solver: Solver,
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

/// The variance of the error in an observation, in the target's units squared; under a [`Warp`],
/// in the warped target's.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Noise {
    /// One variance for all rows.
    Variance(Param),
    /// A known variance for each training row; 0 marks an exact one.
    PerRow(Vec<f64>),
    /// A variance whose log is a second Gaussian process over the inputs, with this kernel.
    Varying(Kernel),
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

    /// A variance that varies smoothly with the inputs: Matérn-5/2, with a weak prior on each
    /// length scale.
    pub fn varying() -> Self {
        Self::Varying(matern52(auto()))
    }

    /// The weight of each row where none has its own: 0 if they are exact.
    pub(crate) fn shared_weight(&self) -> f64 {
        if *self == Self::variance(fixed(0.0)) { 0.0 } else { 1.0 }
    }

    fn check(&self) -> Result<()> {
        match self {
            Self::Variance(param) if *param == fixed(0.0) => Ok(()),
            Self::Variance(param) => Ok(param.check("noise variance", Role::Variance)?),
            Self::PerRow(variances) => check_noise_variances(variances),
            Self::Varying(kernel) => Ok(kernel.check()?),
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
        Ok(Self {
            kernel,
            noise,
            mean: Mean::default(),
            warp: Warp::default(),
            solver: Solver::default(),
            input_names: Vec::new(),
            memory,
        })
    }

    /// Sets the mean.
    #[must_use]
    pub fn with_mean(self, mean: Mean) -> Self {
        Self { mean, ..self }
    }

    /// Models the warped target. It cannot be combined with [`Noise::PerRow`].
    #[must_use]
    pub fn with_warp(self, warp: Warp) -> Self {
        Self { warp, ..self }
    }

    /// Sets how its equations are solved; [`Solver::Exact`] otherwise.
    #[must_use]
    pub fn with_solver(self, solver: Solver) -> Self {
        Self { solver, ..self }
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
        match &self.noise {
            Noise::Varying(kernel) => {
                crate::fit::condition_with_varying_noise(self, kernel, model, training, x)
            }
            _ => Posterior::new(self, model, training, x.clone(), 0.0),
        }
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
        self.warp.check(true)?;
        Ok(Joint {
            warp: self.warp.clone(),
            mean: vec![0.0; count],
            covariance,
            prior_variance,
            memory: self.memory,
        })
    }

    /// Checks and pools the data, and binds the kernel, for work that needs `matrices` of n × n.
    pub(crate) fn prepare(
        &self,
        x: &DMatrix<f64>,
        y: &[f64],
        matrices: usize,
    ) -> Result<(Model, Training)> {
        self.warp.check(false)?;
        let weights = match &self.noise {
            Noise::PerRow(_) if !self.warp.is_identity() => return Err(Error::KnownNoiseWithWarp),
            Noise::PerRow(variances) => variances.clone(),
            noise => vec![noise.shared_weight(); y.len()],
        };
        self.prepare_weighted(x, y, weights, matrices)
    }

    /// [`prepare`](Self::prepare), with each row's noise variance in proportion to its weight.
    pub(crate) fn prepare_weighted(
        &self,
        x: &DMatrix<f64>,
        y: &[f64],
        weights: Vec<f64>,
        matrices: usize,
    ) -> Result<(Model, Training)> {
        let points = self.points(x)?;
        let bound = self.kernel.bind(&points)?;
        let rows = Rows::new(x, y, weights, &self.used_inputs(&bound, x.ncols()))?;
        self.check_size(&bound, &rows, x.ncols(), matrices)?;
        let warp = self.warp.bind(y)?;
        let training = Training::new(x, rows, self.mean, &warp)?;
        let variance = training.spread().variance;
        let kernel = self.kernel.bind_to_targets(&points, variance)?;
        Ok((Model::new(kernel, warp, &self.noise, variance), training))
    }

    /// The model of some of its training rows.
    pub(crate) fn for_rows(&self, rows: &[usize]) -> Self {
        let noise = match &self.noise {
            Noise::PerRow(variances) => Noise::PerRow(pick(variances, rows)),
            noise => noise.clone(),
        };
        Self { noise, ..self.clone() }
    }

    /// The inputs that the model reads. Only they tell rows apart.
    pub(crate) fn used_inputs(&self, kernel: &BoundKernel, inputs: usize) -> Vec<usize> {
        let reads_all =
            self.mean.coefficient_count(inputs) > 1 || matches!(self.noise, Noise::Varying(_));
        if reads_all { (0..inputs).collect() } else { kernel.used_inputs().to_vec() }
    }

    pub(crate) fn points(&self, x: &DMatrix<f64>) -> Result<Points> {
        let points = Points::new(x)?;
        Ok(if self.input_names.is_empty() { points } else { points.named(&self.input_names)? })
    }
}

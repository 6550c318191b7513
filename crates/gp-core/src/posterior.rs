//! A model conditioned on data, and what it knows of itself.

use gp_kernels::{Kernel, Parameter, Points};
use nalgebra::DMatrix;

use crate::error::{check_finite, check_shape};
use crate::model::Model;
use crate::solver::Solved;
use crate::training::Training;
use crate::{Error, Evidence, Gp, Mean, Noise, Result, Solver, Warp};

/// A model conditioned on data. It comes from [`Gp::fit`], [`Gp::condition`] or a saved model.
#[derive(Clone, Debug)]
pub struct Posterior {
    /// The prior, with every value written out.
    pub(crate) gp: Gp,
    pub(crate) x: DMatrix<f64>,
    pub(crate) model: Model,
    pub(crate) training: Training,
    pub(crate) solved: Solved,
    pub(crate) varying: Option<Box<VaryingNoise>>,
}

/// Noise that varies. The training rows' own variances are their weights.
#[derive(Clone, Debug)]
pub(crate) struct VaryingNoise {
    pub log_variance: Posterior,
    /// What is added to the exponential of that.
    pub floor: f64,
    /// See [`Evidence::noise_penalty`].
    pub penalty: f64,
}

impl VaryingNoise {
    /// The mean of the noise variance, given the mean and the variance of its log.
    pub fn expected(&self, mean: f64, variance: f64) -> f64 {
        (mean + 0.5 * variance).exp() + self.floor
    }
}

impl Posterior {
    pub(crate) fn new(
        prior: &Gp,
        model: Model,
        training: Training,
        x: DMatrix<f64>,
        least_jitter: f64,
    ) -> Result<Self> {
        let solved = Solved::new(prior, &model, &training, least_jitter)?;
        let solver = match solved.neighbours() {
            None => prior.solver,
            neighbours => Solver::Vecchia { neighbours },
        };
        let mut gp =
            Gp { kernel: model.kernel.kernel(), warp: model.warp.clone(), solver, ..prior.clone() };
        if let Noise::Variance(param) = &mut gp.noise {
            *param = param.with_value(model.noise.value);
        }
        Ok(Self { gp, x, model, training, solved, varying: None })
    }

    /// Gives it noise that varies, of which its rows' weights are the variances.
    pub(crate) fn with_varying_noise(mut self, varying: VaryingNoise) -> Self {
        self.gp.noise = Noise::Varying(varying.log_variance.kernel().clone());
        Self { varying: Some(Box::new(varying)), ..self }
    }

    /// The model with every parameter at its present value, to condition or fit on other data.
    pub fn prior(&self) -> &Gp {
        &self.gp
    }

    /// The kernel. It prints as text that parses back to it.
    pub fn kernel(&self) -> &Kernel {
        &self.gp.kernel
    }

    /// The kind of mean.
    pub fn mean(&self) -> Mean {
        self.gp.mean
    }

    /// The kind of noise, with its present parameters.
    pub fn noise(&self) -> &Noise {
        &self.gp.noise
    }

    /// The noise variance, if all rows share one.
    pub fn noise_variance(&self) -> Option<f64> {
        matches!(self.gp.noise, Noise::Variance(_)).then_some(self.model.noise.value)
    }

    /// Every number of the kernel, fixed ones too, the warp's free ones, and any shared noise variance.
    pub fn parameters(&self) -> Vec<Parameter> {
        let noise = self.noise_variance().map(|_| self.model.noise.clone());
        self.model
            .kernel
            .all_parameters()
            .chain(self.model.warp.parameters())
            .chain(noise)
            .collect()
    }

    /// The names that the inputs were given, if any.
    pub fn input_names(&self) -> &[String] {
        &self.gp.input_names
    }

    /// The training inputs and targets, as given.
    pub fn data(&self) -> (&DMatrix<f64>, &[f64]) {
        (&self.x, &self.training.rows.y)
    }

    /// The number of distinct training inputs, which sets the cost.
    pub fn distinct_inputs(&self) -> usize {
        self.training.len()
    }

    /// The log marginal likelihood of the training targets.
    pub fn evidence(&self) -> Evidence {
        Evidence {
            noise_penalty: self.varying.as_ref().map(|varying| varying.penalty),
            ..self.solved.trend().evidence
        }
    }

    /// What the factorisation had to add to the covariance's diagonal, as a share of it; mostly 0.
    /// Under Vecchia's approximation it is the most that any point's neighbours needed.
    pub fn jitter(&self) -> f64 {
        self.solved.jitter()
    }

    /// The neighbours of each point under Vecchia's approximation; `None` for an exact model.
    pub fn neighbours(&self) -> Option<usize> {
        self.solved.neighbours()
    }

    /// The warp, with every number written out.
    pub fn warp(&self) -> &Warp {
        &self.gp.warp
    }

    /// Where the noise varies, the posterior of its log variance.
    pub fn log_noise(&self) -> Option<&Posterior> {
        self.varying.as_ref().map(|varying| &varying.log_variance)
    }

    /// The noise variance of an observation at each row of `x`.
    ///
    /// # Errors
    ///
    /// If the noise is known row by row, and those of [`predict_latent`](Self::predict_latent).
    pub fn noise_variances(&self, x: &DMatrix<f64>) -> Result<Vec<f64>> {
        let Some(varying) = &self.varying else {
            return Ok(vec![self.noise_variance().ok_or(Error::NoiseUnknown)?; x.nrows()]);
        };
        let variances: Vec<f64> = varying
            .log_variance
            .moments(x)?
            .pairs()
            .map(|(mean, sd)| varying.expected(mean, sd * sd))
            .collect();
        check_finite("the noise variance", &variances).map(|()| variances)
    }

    /// How many rows of `x` lie outside the range of the training data in an input that the model
    /// reads. [`leave_one_out`](Self::leave_one_out) says nothing of forecasts there;
    /// [`rolling_origin`](Self::rolling_origin) does.
    ///
    /// # Errors
    ///
    /// If `x` has the wrong number of columns or a value that is not finite.
    pub fn count_outside(&self, x: &DMatrix<f64>) -> Result<usize> {
        self.check_queries(x)?;
        let range = |input: usize| {
            (input, self.training.x.column(input).min()..=self.training.x.column(input).max())
        };
        let ranges: Vec<_> = self.used_inputs().into_iter().map(range).collect();
        Ok(x.row_iter()
            .filter(|row| ranges.iter().any(|(input, range)| !range.contains(&row[*input])))
            .count())
    }

    pub(crate) fn used_inputs(&self) -> Vec<usize> {
        self.gp.used_inputs(&self.model.kernel, self.x.ncols())
    }

    /// Checks all the rows before any block, so that an error names the caller's own row.
    pub(crate) fn check_queries(&self, x: &DMatrix<f64>) -> Result<()> {
        check_shape("the number of inputs", self.x.ncols(), x.ncols())?;
        Ok(Points::check(x)?)
    }
}

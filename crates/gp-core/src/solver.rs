//! How a model's equations are solved: exactly, or by Vecchia's approximation.

use gp_kernels::BoundKernel;

use crate::error::check_count;
use crate::exact::Solution;
use crate::model::Model;
use crate::training::{Rows, Training};
use crate::trend::Trend;
use crate::vecchia::Approximation;
use crate::{Error, Gp, Noise, Result};

/// How a model's equations are solved. The model, and so the meaning of its parameters, is the same.
///
/// ```
/// use gp_core::{FitOptions, Gp, Noise, Solver, nalgebra::DMatrix};
///
/// let x = DMatrix::from_fn(200, 1, |row, _| row as f64);
/// let y: Vec<f64> = x.iter().map(|x| (x / 9.0).sin() + 0.1 * (x * x).sin()).collect();
/// let gp = Gp::new("matern32".parse()?, Noise::fitted())?.with_solver(Solver::vecchia());
/// let (quick, _) = gp.fit(&x, &y, &FitOptions::default())?;
///
/// // The parameters carry over to the exact model.
/// let exact = quick.prior().clone().with_solver(Solver::Exact).condition(&x, &y)?;
/// assert!((exact.evidence().total() - quick.evidence().total()).abs() < 0.5);
/// # Ok::<(), gp_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Solver {
    /// One Cholesky factor. Time grows as the cube of the distinct inputs, and memory as the square.
    #[default]
    Exact,
    /// Vecchia's approximation, whose time and memory grow about as the distinct inputs do. It does
    /// not take [`Noise::Varying`], and gives no components, slopes or suggestions.
    Vecchia {
        /// The earlier points that each is conditioned on, from 1 to [`Solver::MOST_NEIGHBOURS`].
        /// `None` gives 30 to one kernel on up to three inputs, and 60 to any other. Forecasts use four
        /// times as many, but at most 150 more.
        neighbours: Option<usize>,
    },
    /// [`Exact`](Self::Exact) up to [`Solver::MOST_EXACT_INPUTS`] distinct inputs or where the noise
    /// varies, and otherwise [`Solver::vecchia`].
    Automatic,
}

/// What a solver leaves.
#[derive(Clone, Debug)]
pub(crate) enum Solved {
    Exact(Solution),
    Vecchia(Approximation),
}

impl Solver {
    /// The most distinct inputs that [`Automatic`](Self::Automatic) solves exactly.
    pub const MOST_EXACT_INPUTS: usize = 5000;
    /// The most neighbours.
    pub const MOST_NEIGHBOURS: usize = 1000;

    /// Vecchia's approximation, with the neighbours that suit the kernel.
    pub const fn vecchia() -> Self {
        Self::Vecchia { neighbours: None }
    }
}

impl Gp {
    /// The neighbours for this many distinct inputs, unless they are solved exactly.
    pub(crate) fn neighbours(&self, kernel: &BoundKernel, distinct: usize) -> Option<usize> {
        // Near points screen off far ones well only under one kernel on few inputs.
        let suited = if kernel.leaves() <= 1 && kernel.used_inputs().len() <= 3 { 30 } else { 60 };
        let is_large = distinct > Solver::MOST_EXACT_INPUTS;
        match self.solver {
            Solver::Vecchia { neighbours } => neighbours.or(Some(suited)),
            Solver::Automatic if is_large && !matches!(self.noise, Noise::Varying(_)) => {
                Some(suited)
            }
            _ => None,
        }
    }

    /// Refuses rows that its solver cannot take. The exact one needs `matrices` of n × n.
    pub(crate) fn check_size(
        &self,
        kernel: &BoundKernel,
        rows: &Rows,
        inputs: usize,
        matrices: usize,
    ) -> Result<()> {
        let (n, is_varying) = (rows.groups.len(), matches!(self.noise, Noise::Varying(_)));
        let Some(neighbours) = self.neighbours(kernel, n) else {
            return rows.check_memory(self.memory, matrices + usize::from(is_varying));
        };
        if is_varying {
            return Err(Error::NeedsExact { what: "noise that varies" });
        }
        check_count("the number of neighbours", 1, Solver::MOST_NEIGHBOURS, neighbours)?;
        check_count("the number of distinct inputs", 1, i32::MAX as usize, n)?;
        // Half a number for each neighbour, and a few copies of the inputs and of the mean's basis.
        let width = neighbours.min(n) / 2 + 8 * (4 + inputs + self.mean.coefficient_count(inputs));
        self.memory
            .check(&[(n, width)], || format!("Vecchia's approximation on {n} distinct inputs"))
    }
}

impl Solved {
    /// Vecchia's sets each find their own jitter, so `least_jitter` is for the exact solver.
    pub fn new(gp: &Gp, model: &Model, training: &Training, least_jitter: f64) -> Result<Self> {
        Ok(match gp.neighbours(&model.kernel, training.len()) {
            None => Self::Exact(Solution::afresh(model, training, least_jitter)?),
            Some(neighbours) => Self::Vecchia(Approximation::new(model, training, neighbours)?),
        })
    }

    pub fn neighbours(&self) -> Option<usize> {
        match self {
            Self::Exact(_) => None,
            Self::Vecchia(approximation) => Some(approximation.neighbours),
        }
    }

    pub fn jitter(&self) -> f64 {
        match self {
            Self::Exact(solution) => solution.factor.jitter(),
            Self::Vecchia(approximation) => approximation.jitter,
        }
    }

    pub fn trend(&self) -> &Trend {
        match self {
            Self::Exact(solution) => &solution.trend,
            Self::Vecchia(approximation) => &approximation.trend,
        }
    }

    /// The exact solution, which `what` needs.
    pub fn exact(&self, what: &'static str) -> Result<&Solution> {
        match self {
            Self::Exact(solution) => Ok(solution),
            Self::Vecchia(_) => Err(Error::NeedsExact { what }),
        }
    }
}

//! How to train.

use gp_core::{DEFAULT_MEMORY_LIMIT, MemoryLimit};

use crate::error::check_count;
use crate::member::MAX_NUGGET;
use crate::{Data, Error, Network, Result};

/// The most starts, and so the most members of a model.
pub const MAX_STARTS: usize = 256;
/// The steps, and the epochs by expert, after which the stopping rule gives up.
const STEP_LIMIT: usize = 5000;
const EPOCH_LIMIT: usize = 100;
/// The rows of a batch that suits many rows, and the experts past which they go by expert.
const BATCH: usize = 500;
const FEW_EXPERTS: usize = 64;

/// How a network is trained: by AMSGrad, from one start, on all the rows at once, until the bound
/// stops rising. The same seed gives the same model on any number of threads.
///
/// ```
/// let training = gp_deep::Training::default().restarts(7).keep(4).seed(1);
/// # let _ = training;
/// ```
#[derive(Clone, Debug)]
pub struct Training {
    pub(crate) steps: Option<usize>,
    pub(crate) batching: Batching,
    pub(crate) is_adam: bool,
    /// The steps for which only the experts' own parameters move. Until they have learned
    /// something, the shared ones would take all for noise.
    pub(crate) warm_up: usize,
    pub(crate) rate: f64,
    pub(crate) decay: f64,
    pub(crate) starts: usize,
    pub(crate) keep: usize,
    pub(crate) seed: u64,
    pub(crate) held: Vec<String>,
    pub(crate) nugget: f64,
    pub(crate) memory: MemoryLimit,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Batching {
    Full,
    Rows(usize),
    ByExpert(usize),
}

impl Default for Training {
    fn default() -> Self {
        Self {
            steps: None,
            batching: Batching::Full,
            is_adam: false,
            warm_up: 0,
            rate: 0.01,
            decay: 0.999,
            starts: 1,
            keep: 1,
            seed: 0,
            held: Vec::new(),
            nugget: 1e-9,
            memory: MemoryLimit(DEFAULT_MEMORY_LIMIT),
        }
    }
}

impl Training {
    /// Steps and batches that suit the size of a network and of its data, from one start.
    pub fn suited_to(network: &Network, data: &Data<'_>) -> Self {
        let training = Self { warm_up: 60, ..Self::default() }.adam().rate(0.05, 0.997);
        let roots: Vec<_> =
            network.roots().map(|(_, input)| input.inducing.experts_hint()).collect();
        match data.len() {
            rows if rows <= 2 * BATCH => training,
            _ if matches!(roots[..], [experts] if experts > FEW_EXPERTS) => {
                Self { warm_up: 1, ..training }.by_expert(BATCH).rate(0.1, 0.93)
            }
            _ => training.minibatch(BATCH),
        }
    }

    /// Takes exactly this many steps. By default training stops once two windows of 100 steps in a row
    /// have raised the average bound by under 0.0002 for each row, or after 5,000.
    #[must_use]
    pub fn steps(self, steps: usize) -> Self {
        Self { steps: Some(steps), ..self }
    }

    /// Steps on all the rows at once, as by default.
    #[must_use]
    pub fn full_batch(self) -> Self {
        Self { batching: Batching::Full, ..self }
    }

    /// Steps on this many shuffled rows at a time.
    #[must_use]
    pub fn minibatch(self, rows: usize) -> Self {
        Self { batching: Batching::Rows(rows), ..self }
    }

    /// Takes up to this many rows at a time from near one expert, and evaluates only the experts that
    /// hold 99% of the weight there, 12 at most. The model then predicts that way too. A step is an epoch, the
    /// stopping rule's window is 2 of them, and its limit 100. It needs a network with one root.
    #[must_use]
    pub fn by_expert(self, rows: usize) -> Self {
        Self { batching: Batching::ByExpert(rows), ..self }
    }

    /// Takes Adam's steps, with a short memory. AMSGrad never forgets the first, large gradients, so
    /// it is slow to shrink the pseudo-noises where rows are many.
    #[must_use]
    pub fn adam(self) -> Self {
        Self { is_adam: true, ..self }
    }

    /// The first step's size, 0.01 by default, and the factor on it at each step, 0.999 by default.
    #[must_use]
    pub fn rate(self, rate: f64, decay: f64) -> Self {
        Self { rate, decay, ..self }
    }

    /// The starts beyond the first; none by default. Each has its own inducing points and random means.
    #[must_use]
    pub fn restarts(self, restarts: usize) -> Self {
        Self { starts: restarts.saturating_add(1), ..self }
    }

    /// Keeps this many of the starts with the highest bounds, as an equal mixture; 1 by default. The
    /// members of a mixture share their warps, so those stay at their starts.
    #[must_use]
    pub fn keep(self, members: usize) -> Self {
        Self { keep: members, ..self }
    }

    /// Seeds the inducing points, the starts and the batches; 0 by default.
    #[must_use]
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Leaves the parameters of this name, such as `f.target_sd`, as they are.
    #[must_use]
    pub fn hold(mut self, name: &str) -> Self {
        self.held.push(name.into());
        self
    }

    /// What a new model adds to the diagonal of its kernel matrices: 10⁻⁹ by default. If one is
    /// singular, that is raised tenfold up to 10⁻⁴.
    #[must_use]
    pub fn nugget(self, nugget: f64) -> Self {
        Self { nugget, ..self }
    }

    /// Sets the bytes past which a new model's work is refused; [`DEFAULT_MEMORY_LIMIT`] otherwise.
    #[must_use]
    pub fn memory_limit(self, bytes: u64) -> Self {
        Self { memory: MemoryLimit(bytes), ..self }
    }

    pub(crate) fn most_steps(&self) -> usize {
        self.steps.unwrap_or(if matches!(self.batching, Batching::ByExpert(_)) {
            EPOCH_LIMIT
        } else {
            STEP_LIMIT
        })
    }

    pub(crate) fn check(&self) -> Result<()> {
        check_count("the number of starts", 1, MAX_STARTS, self.starts)?;
        check_count("the number of starts to keep", 1, MAX_STARTS, self.keep)?;
        check_count("the number of steps", 0, i32::MAX as usize, self.most_steps())?;
        let problem = match self.batching {
            Batching::Rows(0) | Batching::ByExpert(0) => "a batch needs at least one row",
            _ if !(self.rate > 0.0 && self.rate.is_finite()) => {
                "the rate must be positive and finite"
            }
            _ if !(self.decay > 0.0 && self.decay <= 1.0) => {
                "the rate's decay must be above 0, and at most 1"
            }
            _ if !(1e-15..=MAX_NUGGET).contains(&self.nugget) => {
                "the nugget must be from 1e-15 to 1e-4"
            }
            _ => return Ok(()),
        };
        Err(Error::Option { problem: problem.into() })
    }
}

/// Why a model, its data or a request was refused. Rows count from 0.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says what its fields are")]
pub enum Error {
    #[error(transparent)]
    Kernel(#[from] gp_kernels::Error),
    #[error("{0}; allow more noise, or check that the kernel is a valid one")]
    Factorization(#[from] gp_linalg::Error),
    #[error(transparent)]
    Scoring(#[from] gp_scoring::Error),
    #[error("the warp is wrong: {problem}")]
    Warp { problem: String },
    #[error(
        "the {warp} warp needs positive values, and row {row} gives it {value:?}; sinh-arcsinh takes any"
    )]
    NotPositive { warp: &'static str, row: usize, value: f64 },
    #[error(
        "noise that is known in the target's units is not known after a warp; fit the noise, or drop the warp"
    )]
    KnownNoiseWithWarp,
    #[error("the model fits its own noise, so it takes no variances for new rows")]
    NoiseIsFitted,
    #[error("with noise that varies there is only a bound on the evidence")]
    NoExactEvidence,
    #[error("{what} must be from {least} to {most}, not {found}")]
    Count { what: &'static str, least: usize, most: usize, found: usize },
    #[error(
        "without the fold of row {row}, the rest cannot determine the mean; use smaller folds or a simpler mean"
    )]
    FoldTooLarge { row: usize },
    #[error(
        "the horizon must be positive and leave rows before the first origin, which {horizon:?} does not"
    )]
    Horizon { horizon: f64 },
    #[error("{what} needs the exact solver, not Vecchia's approximation")]
    NeedsExact { what: &'static str },
    #[error("this model takes its inputs as certain; a network can take their variances")]
    UncertainInputs,
    /// What a [`Predictor`](crate::Predictor) of another crate refused.
    #[error("{problem}")]
    Predictor { problem: String },
    #[error("there are no rows to learn from")]
    NoData,
    #[error("{what} must be {expected}, not {found}")]
    Shape { what: &'static str, expected: usize, found: usize },
    #[error("the target at row {row} is {value:?}; it must be finite and within ±1e100")]
    Target { row: usize, value: f64 },
    #[error("the noise variance at row {row} is {value:?}; it must be finite and not negative")]
    NoiseVariance { row: usize, value: f64 },
    #[error(
        "rows {first} and {second} have the same inputs, different targets and no noise; allow some noise"
    )]
    Contradiction { first: usize, second: usize },
    #[error(
        "the mean has {coefficients} coefficients but the data have only {distinct} distinct inputs; use a simpler mean"
    )]
    TooFewRows { coefficients: usize, distinct: usize },
    #[error(
        "{what} needs {:.3} GiB, over the memory limit of {:.3} GiB; use fewer rows or raise the limit",
        gibibytes(*bytes), gibibytes(*limit)
    )]
    Memory { what: String, bytes: u64, limit: u64 },
    #[error("the model's noise is known row by row, so a new observation needs its own variance")]
    NoiseUnknown,
    #[error("a mean with unknown coefficients has no prior to predict from; use `Mean::Zero`")]
    ImproperPrior,
    #[error(
        "the variance at row {row} is {variance:e}, too negative for rounding; allow more noise, or check that the kernel is a valid one"
    )]
    NegativeVariance { row: usize, variance: f64 },
    #[error("row {row} is so far outside the data that its forecast overflows under the warp")]
    TooFar { row: usize },
    #[error("{what} needs at least {least}, and there are {found}")]
    TooFew { what: &'static str, least: &'static str, found: usize },
    #[error("the level must lie between 0 and 1, not {level:?}")]
    Level { level: f64 },
    #[error("{what} overflows; rescale the data or the parameters")]
    Overflow { what: &'static str },
    #[error("this is not a whole model file: {problem}")]
    NotAModel { problem: String },
    #[error(
        "the model has format version {found}, and this build reads up to {supported}; upgrade it"
    )]
    FormatVersion { found: u64, supported: u64 },
    #[error("could not read or write the model: {problem}")]
    Io { kind: std::io::ErrorKind, problem: String },
}

/// This crate's result.
pub type Result<T, E = Error> = std::result::Result<T, E>;

fn gibibytes(bytes: u64) -> f64 {
    bytes as f64 / f64::from(1 << 30)
}

pub(crate) fn check_shape(what: &'static str, expected: usize, found: usize) -> Result<()> {
    if expected == found { Ok(()) } else { Err(Error::Shape { what, expected, found }) }
}

pub(crate) fn check_count(
    what: &'static str,
    least: usize,
    most: usize,
    found: usize,
) -> Result<()> {
    (least..=most).contains(&found).then_some(()).ok_or(Error::Count { what, least, most, found })
}

pub(crate) fn check_finite<'a>(
    what: &'static str,
    values: impl IntoIterator<Item = &'a f64>,
) -> Result<()> {
    values.into_iter().all(|value| value.is_finite()).then_some(()).ok_or(Error::Overflow { what })
}

//! How a fit is going, and how it ended.

use std::fmt;
use std::time::Duration;

use crate::Evidence;

/// The state of a fit, for [`Gp::fit_with_progress`](crate::Gp::fit_with_progress).
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Progress {
    /// An estimate of the share of the work that is done. It never falls.
    pub fraction: f64,
    /// Evaluations of the evidence so far.
    pub evaluations: usize,
    /// The best log evidence on all the rows, plus any priors, once the search has reached them.
    pub best: Option<f64>,
}

/// Why the best start stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stop {
    /// The objective stopped rising. For an exact model, no step could raise the log evidence by
    /// 10⁻⁵ for each 100 distinct inputs, or by more than its rounding error. Under Vecchia's
    /// approximation that is 10⁻⁴, or fifty times as much over four steps.
    Converged,
    /// No step was accepted, although the gradient promised a gain.
    Stalled,
    /// It took the most steps allowed.
    StepLimit,
    /// The progress callback asked to stop. The model is the best found until then.
    Cancelled,
}

/// Something about a model that its user should know.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Note {
    /// A parameter ended on a bound of the search.
    AtBound {
        /// Its name.
        parameter: String,
        /// Its value.
        value: f64,
        /// Whether that is the upper bound.
        upper: bool,
    },
    /// The kernel raises the log evidence by less than its number of parameters.
    AllNoise,
    /// The mean alone fits every target, as with one row or constant targets.
    NoVariation,
    /// There are under ten rows for each free parameter.
    FewRows {
        /// The rows.
        rows: usize,
        /// The free parameters.
        parameters: usize,
    },
    /// There are few rows for the inputs, so the length scales had a prior that favours long ones.
    Restrained,
    /// These inputs have one value in all the rows.
    ConstantInputs(Vec<String>),
    /// Noise that varies came down to its floor, a thousandth of the constant noise.
    NoiseAtFloor {
        /// At how many distinct inputs.
        inputs: usize,
    },
    /// The factorisation needed this jitter, as a share of the diagonal.
    Jitter(f64),
    /// The inputs cannot tell these terms of the mean from the others, so they were left out.
    DroppedTerms(Vec<String>),
}

/// How a fit ended.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FitReport {
    /// The evidence of the fitted model.
    pub evidence: Evidence,
    /// Why the best start stopped.
    pub stop: Stop,
    /// The number of starts.
    pub starts: usize,
    /// Evaluations of the evidence, on all the rows or on a sample of them.
    pub evaluations: usize,
    /// The time that the fit took.
    pub duration: Duration,
    /// What its user should know, with [`Posterior::notes`](crate::Posterior::notes).
    pub notes: Vec<Note>,
}

impl FitReport {
    /// Whether the best start reached a maximum.
    pub fn converged(&self) -> bool {
        self.stop == Stop::Converged
    }

    /// How the search ended and what it cost, in words.
    pub fn describe_search(&self) -> String {
        self.stop.describe(self.starts, &format!("{} evaluations", self.evaluations), self.duration)
    }
}

impl Stop {
    /// How the best of some starts ended, and the work and the time that they took, in words.
    pub fn describe(self, starts: usize, work: &str, duration: Duration) -> String {
        let which = if starts == 1 {
            "the one start".into()
        } else {
            format!("the best of {starts} starts")
        };
        format!("{which} {self} ({work} in {:.3} s)", duration.as_secs_f64())
    }
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Converged => "converged",
            Self::Stalled => "stalled before converging",
            Self::StepLimit => "reached the step limit",
            Self::Cancelled => "was cancelled",
        })
    }
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::AtBound { parameter, value, upper } => {
                let side = if *upper { "upper" } else { "lower" };
                write!(f, "{parameter} ended on its {side} bound, {value:.3e}")
            }
            Self::AllNoise => f.write_str(
                "the data look all noise: the kernel explains no more than chance would, so distrust any pattern in the fit",
            ),
            Self::NoVariation => f.write_str(
                "the targets are constant about the mean, so the data say nothing of the kernel or of the spread",
            ),
            Self::FewRows { rows, parameters } => write!(f, "{rows} rows are few for {parameters} parameters, so the bands may be too narrow; a check that refits will show it"),
            Self::Restrained => f.write_str("with so few rows for each input, a prior switched off the inputs that explain little"),
            Self::ConstantInputs(names) => write!(f, "{} never changes in the data, so forecasts at other values of it are guesses", names.join(", ")),
            Self::NoiseAtFloor { inputs } => write!(f, "the noise is at its floor at {inputs} inputs; if many targets are tied there, constant noise may forecast better"),
            Self::Jitter(jitter) => {
                write!(f, "the covariance is singular to rounding, so a jitter of {jitter:.1e} of its diagonal was added")
            }
            Self::DroppedTerms(terms) => {
                write!(f, "the mean leaves out {}, which the data cannot tell from its other terms", terms.join(", "))
            }
        }
    }
}

impl fmt::Display for FitReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} {:.3}; {}",
            self.evidence.kind(),
            self.evidence.total(),
            self.describe_search()
        )?;
        self.notes.iter().try_for_each(|note| write!(f, "\nnote: {note}"))
    }
}

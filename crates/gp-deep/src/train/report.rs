//! How training is going, and how it ended.

use std::fmt;
use std::time::Duration;

use gp_core::Stop;

/// The state of training, for a progress callback.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Progress {
    /// The share of the most steps allowed that is done. The stopping rule may end training sooner.
    pub fraction: f64,
    /// The steps so far, over all the starts.
    pub steps: usize,
    /// The highest of their latest bounds.
    pub bound: f64,
}

/// How training ended.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report {
    /// The best start's bound on the log evidence of the targets as given, with the log priors.
    pub bound: f64,
    /// Why that start stopped.
    pub stop: Stop,
    /// The starts.
    pub starts: usize,
    /// The steps, over all of them.
    pub steps: usize,
    /// The time taken.
    pub duration: Duration,
    /// What the model's user should know.
    pub notes: Vec<Note>,
}

/// Something about a trained network that its user should know.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Note {
    /// A kernel matrix was singular, so the nugget was raised to this.
    Nugget(f64),
    /// This many steps gave a bound that was not finite, and were taken back.
    Recovered(usize),
    /// This many starts broke down, and were left out.
    LostStarts(usize),
    /// A root has this many distinct rows, no more than the inducing points asked for, and uses them.
    FewRows(usize),
    /// A walk's reach is over a fifth of its field's range, past which its variance is not accurate.
    LongWalk(crate::Reach),
    /// A preset's flat member has a bound this much above that of its best deep one.
    FlatFitsBetter(f64),
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Nugget(nugget) => {
                write!(f, "a kernel matrix was singular, so {nugget:.0e} was added to its diagonal")
            }
            Self::Recovered(steps) => write!(
                f,
                "steps taken back for a bound that was not finite, each halving the rate: {steps}"
            ),
            Self::LostStarts(starts) => write!(f, "starts left out for breaking down: {starts}"),
            Self::FewRows(rows) => {
                write!(f, "there are only {rows} distinct inputs, so those are the inducing points")
            }
            Self::FlatFitsBetter(gain) => write!(
                f,
                "a flat model's bound is higher by {gain:.1}, so depth may not help on these data; compare the two on held-out rows"
            ),
            Self::LongWalk(reach) => write!(
                f,
                "the walk `{}` reaches {:.2} of its field's range, and its linearised variance holds only to 0.2; check the bands on held-out data",
                reach.node,
                reach.share()
            ),
        }
    }
}

impl Report {
    /// How training ended and what it cost, in words.
    pub fn describe_search(&self) -> String {
        self.stop.describe(self.starts, &format!("{} steps", self.steps), self.duration)
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "bound {:.3}; {}", self.bound, self.describe_search())?;
        self.notes.iter().try_for_each(|note| write!(f, "\nnote: {note}"))
    }
}

//! How a node's columns meet the targets.

mod decoder;
mod laplace;
mod scaling;
mod terms;

use gp_core::Warp;
use gp_kernels::{Param, Role};
use serde::{Deserialize, Serialize};

use crate::error::{Refusal, require};
pub(crate) use decoder::Decoder;
pub use laplace::LaplaceForecast;
pub(crate) use scaling::Scaling;
pub(crate) use terms::{CLASS_VARIANCE, log_likelihood};

/// A node that models targets.
///
/// A continuous target is warped, and then standardised by the trained parameters `target_mean` and
/// `target_sd`. That is the node's column plus noise. The other parameters are `noise`, and the free
/// numbers of the warps, `warp` and `pca_warp`. All are named after the node, with a value for each
/// column.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Output {
    /// The node's name.
    pub node: String,
    /// The law of the noise; Gaussian by default.
    #[serde(default)]
    pub likelihood: Likelihood,
    /// The Gaussian's variance or the Laplace's scale. If a value is written, it is in the warped
    /// target's units. By default it is in the standardised target's, from 0.1 and within [10⁻⁶, 10].
    #[serde(default)]
    pub noise: Param,
    /// Each column's warp; none by default.
    #[serde(default)]
    pub warp: Warp,
    /// If present, the warped columns are turned to their principal axes and each divided by its sd,
    /// and then each takes this warp. The noise is independent along those axes.
    #[serde(default)]
    pub pca: Option<Warp>,
    /// Whether a Gaussian likelihood trains with the jitter of uncertain inputs as each row's own noise,
    /// as by default. Otherwise the jitter counts as error, which gives a true bound, but the fitted
    /// noise then absorbs it and forecasts count it twice.
    #[serde(default = "crate::nodes::yes")]
    pub jitter_is_noise: bool,
}

/// How targets scatter about a node.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Likelihood {
    /// Normal noise.
    #[default]
    Gaussian,
    /// Laplace noise, which gives outliers less weight.
    Laplace,
    /// One target that holds a class. The node has a column for each class, positive where it occurs.
    Categorical,
}

impl Output {
    /// A node with a likelihood, and the other defaults.
    pub fn new(node: &str, likelihood: Likelihood) -> Self {
        Self {
            node: node.into(),
            likelihood,
            noise: Param::default(),
            warp: Warp::default(),
            pca: None,
            jitter_is_noise: true,
        }
    }

    /// A node with normal noise.
    pub fn gaussian(node: &str) -> Self {
        Self::new(node, Likelihood::Gaussian)
    }

    pub(crate) fn is_categorical(&self) -> bool {
        self.likelihood == Likelihood::Categorical
    }

    /// The targets of a node with this many columns.
    pub(crate) fn targets(&self, width: usize) -> usize {
        if self.is_categorical() { 1 } else { width }
    }

    pub(crate) fn check(&self, width: usize) -> Result<(), Refusal> {
        self.noise.check("noise", Role::Variance)?;
        [&self.warp].into_iter().chain(&self.pca).try_for_each(|warp| warp.check(false))?;
        let plain = self.warp.is_identity() && self.pca.is_none() && self.noise == Param::default();
        require(
            !self.is_categorical() || width > 1,
            "a categorical output needs a column for each class, so at least two",
        )?;
        require(!self.is_categorical() || plain, "a categorical output takes no noise and no warp")
    }
}

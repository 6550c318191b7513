//! Priors on parameters.

use serde::{Deserialize, Serialize};

/// A prior on a positive parameter θ. Its density is that of log θ, which is what a fit moves.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
#[non_exhaustive]
pub enum Prior {
    /// log θ is normal. With no data a fit returns the median.
    LogNormal {
        /// The median of θ.
        median: f64,
        /// The standard deviation of log θ.
        sd_log: f64,
    },
    /// θ is gamma distributed. With no data a fit returns the mean, shape / rate.
    Gamma {
        /// The shape, a.
        shape: f64,
        /// The rate, b; the density of θ is proportional to θᵃ⁻¹ exp(−bθ).
        rate: f64,
    },
}

impl Prior {
    /// The log density of log θ less its maximum, and its first two derivatives in log θ.
    pub fn log_density(self, value: f64) -> [f64; 3] {
        match self {
            Self::LogNormal { median, sd_log } => {
                let z = (value / median).ln() / sd_log;
                [-0.5 * z * z, -z / sd_log, -sd_log.powi(-2)]
            }
            Self::Gamma { shape, rate } => {
                let scaled = rate * value;
                [shape * (scaled / shape).ln() + shape - scaled, shape - scaled, -scaled]
            }
        }
    }

    /// The θ at which the density of log θ is highest.
    pub fn mode(self) -> f64 {
        match self {
            Self::LogNormal { median, .. } => median,
            Self::Gamma { shape, rate } => shape / rate,
        }
    }

    pub(crate) fn numbers(self) -> [f64; 2] {
        match self {
            Self::LogNormal { median, sd_log } => [median, sd_log],
            Self::Gamma { shape, rate } => [shape, rate],
        }
    }
}

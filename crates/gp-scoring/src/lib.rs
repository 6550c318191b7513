#![doc = include_str!("../README.md")]

mod blocks;
mod calibration;
mod climatology;
mod columns;
mod comparison;
mod decomposition;
mod error;
mod evidence;
mod forecast;
mod gaussian;
mod histogram;
mod laws;
mod multivariate;
mod quadrature;
mod repair;
mod scored;
mod scores;
mod series;
mod sorting;
mod summary;
mod tally;
mod tilting;
mod verdict;

pub use calibration::{Coverage, coverage, pit, pit_histogram, rank_histogram, sharpness};
pub use comparison::{CompareOptions, Comparison, compare, skill};
pub use decomposition::{CrpsSplit, crps_split};
pub use error::{Error, Result};
pub use forecast::Forecast;
pub use laws::{
    Ensemble, Event, LogNormal, Normal, NormalMixture, Quantiles, Reliability, ReliabilityBin,
    StudentT, brier_score, interval_score, quantile_score, reliability,
};
pub use multivariate::{VectorEnsemble, energy_score, variogram_score};
pub use repair::Repair;
pub use scores::{Scores, crps, log_score, squared_error, threshold_crps};
pub use summary::{Summary, summarize};
pub use tally::{Groups, Tally, omit_missing};
pub use verdict::{Tests, Verdict};

//! The kinds of forecast.

mod ensemble;
mod event;
mod log_normal;
mod mixture;
mod normal;
mod quantiles;
mod student_t;

pub use ensemble::Ensemble;
pub use event::{Event, Reliability, ReliabilityBin, brier_score, reliability};
pub use log_normal::LogNormal;
pub use mixture::NormalMixture;
pub use normal::Normal;
pub use quantiles::{Quantiles, interval_score, quantile_score};
pub use student_t::StudentT;

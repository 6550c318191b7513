//! Proper scores and calibration checks for probabilistic forecasts from any model.

mod blocks;
mod calibration;
mod error;
mod forecast;
mod gaussian;
mod laws;
mod quadrature;
mod scores;

pub use calibration::{Coverage, coverage, pit, sharpness};
pub use error::{Error, Result};
pub use forecast::Forecast;
pub use laws::Normal;
pub use scores::{Scores, crps, log_score, squared_error, threshold_crps};

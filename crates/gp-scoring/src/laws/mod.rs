//! The kinds of forecast.

mod normal;

pub use normal::Normal;

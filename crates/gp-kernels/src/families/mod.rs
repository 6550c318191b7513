//! The built-in families. None has a variance of its own: multiply by a number for that.

mod compact;
mod matern;
mod periodic;
mod polynomial;
mod radial;
mod rational_quadratic;
mod rotation;

use std::sync::Arc;

pub use compact::{cubic, spherical};
pub use matern::{matern12, matern32, matern52, rbf};
pub use periodic::periodic;
pub use polynomial::{dot_product, polynomial};
pub use radial::{Profile, Radial};
pub use rational_quadratic::rational_quadratic;

use crate::Covariance;

/// The built-in [`Profile`]s, for code that needs a family's formula itself.
pub mod profiles {
    pub use super::compact::{Cubic, Spherical};
    pub use super::matern::{Matern12, Matern32, Matern52, Rbf};
    pub use super::rational_quadratic::RationalQuadratic;
}

pub(crate) fn all() -> Vec<Arc<dyn Covariance>> {
    vec![
        Arc::new(Radial::<matern::Rbf>::new()),
        Arc::new(Radial::<matern::Matern12>::new()),
        Arc::new(Radial::<matern::Matern32>::new()),
        Arc::new(Radial::<matern::Matern52>::new()),
        Arc::new(Radial::<rational_quadratic::RationalQuadratic>::new()),
        Arc::new(periodic::Periodic),
        Arc::new(polynomial::Polynomial::DotProduct),
        Arc::new(polynomial::Polynomial::AnyDegree),
        Arc::new(Radial::<compact::Spherical>::new()),
        Arc::new(Radial::<compact::Cubic>::new()),
    ]
}

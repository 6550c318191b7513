//! The kinds of parameter.

/// What a parameter measures. That sets its domain, its start and how a fit moves it.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Role {
    /// A variance; positive.
    Variance,
    /// A distance over which correlation decays, in the inputs' units; positive.
    Length,
    /// A distance after which the function repeats; positive.
    Period,
    /// Any other positive quantity in the inputs' units.
    Magnitude,
    /// A positive number without units, near 1.
    Shape,
    /// A number of either sign without units, by default 0. Derivatives are in the number itself.
    Real,
    /// An angle in degrees. Derivatives are per radian.
    Angle,
    /// A position on an input, by default its mean. It is never fitted.
    Centre,
    /// A whole number from 1 to 16, by default 2. It is never fitted.
    Degree,
}

impl Role {
    /// The coordinate that derivatives are taken in: the log of a positive value, radians, or
    /// the value itself.
    pub fn coordinate(self, value: f64) -> f64 {
        if self.is_positive() { value.ln() } else { value / self.slope(value) }
    }

    /// The inverse of [`coordinate`](Self::coordinate).
    pub fn value(self, coordinate: f64) -> f64 {
        if self.is_positive() { coordinate.exp() } else { coordinate * self.slope(coordinate) }
    }

    /// d value / d coordinate.
    pub fn slope(self, value: f64) -> f64 {
        match self {
            Self::Angle => 1f64.to_degrees(),
            _ if self.is_positive() => value,
            _ => 1.0,
        }
    }

    pub(crate) fn is_positive(self) -> bool {
        !matches!(self, Self::Real | Self::Angle | Self::Centre | Self::Degree)
    }

    pub(crate) fn is_fitted(self) -> bool {
        !matches!(self, Self::Centre | Self::Degree)
    }

    pub(crate) fn admits(self, value: f64) -> bool {
        match self {
            Self::Real | Self::Angle | Self::Centre => value.is_finite(),
            Self::Degree => (1.0..=16.0).contains(&value) && value.fract() == 0.0,
            _ => value.is_normal() && value > 0.0,
        }
    }

    pub(crate) fn domain(self) -> &'static str {
        match self {
            Self::Real | Self::Angle | Self::Centre => "finite",
            Self::Degree => "a whole number from 1 to 16",
            _ => "positive and finite",
        }
    }
}

//! A kernel as floor + Σ π exp(−w r²), with r in length scales and weights that sum to 1.

use statrs::function::gamma::{digamma, ln_gamma};

use super::{Family, tables};

/// The points of the rational quadratic's trapezoid rule.
const POINTS: usize = 48;

/// The slopes are derivatives in the family's shape.
#[derive(Clone, Debug, Default)]
pub struct Mixture {
    pub floor: f64,
    pub floor_slope: f64,
    pub components: Vec<Component>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Component {
    pub rate: f64,
    pub weight: f64,
    pub log_rate_slope: f64,
    pub log_weight_slope: f64,
}

impl Family {
    /// It has no components unless the family [is a mixture](Self::is_mixture).
    pub fn mixture(self, shape: f64) -> Mixture {
        let table: &[(f64, f64)] = match self {
            Self::Rbf => &[(3.0, 1.0)],
            Self::Matern12 => &tables::MATERN12,
            Self::Matern32 => &tables::MATERN32,
            Self::Matern52 => &tables::MATERN52,
            Self::RationalQuadratic => return rational_quadratic(shape),
            Self::Spherical | Self::Cubic => &[],
        };
        let component = |&(rate, weight)| Component {
            rate: rate * self.unit_scale().powi(2),
            weight,
            ..Component::default()
        };
        Mixture { components: table.iter().map(component).collect(), ..Mixture::default() }
    }
}

/// Exactly, w = g / 2α with g ~ Gamma(α, 1). This is the trapezoid rule in log(g/α), and what it
/// misses below its range is the floor.
fn rational_quadratic(alpha: f64) -> Mixture {
    // Each end of the range, with its derivative in α.
    let (reach, least, most) = (8.0 / alpha.sqrt(), (1e-7f64 / 3.0).ln(), (1e9f64 / 3.0).ln());
    let low = if -reach > least { (-reach, 0.5 * reach / alpha) } else { (least, 0.0) };
    let high = if (4.0..most).contains(&reach) {
        (reach, -0.5 * reach / alpha)
    } else {
        (reach.clamp(4.0, most), 0.0)
    };
    let (span, span_slope) = (high.0 - low.0, high.1 - low.1);
    let (log_gamma, psi) = (ln_gamma(alpha), digamma(alpha));
    let component = |point: usize| {
        let share = point as f64 / (POINTS - 1) as f64;
        let (offset, offset_slope) = (low.0 + share * span, low.1 + share * span_slope);
        let (y, g) = (alpha.ln() + offset, alpha * offset.exp());
        let width =
            span / (POINTS - 1) as f64 * if point.is_multiple_of(POINTS - 1) { 0.5 } else { 1.0 };
        Component {
            rate: 0.5 * offset.exp(),
            weight: width * (alpha * y - g - log_gamma).exp(),
            log_rate_slope: offset_slope,
            log_weight_slope: span_slope / span + y - psi
                + (alpha - g) * (alpha.recip() + offset_slope),
        }
    };
    let mut components: Vec<Component> = (0..POINTS).map(component).collect();
    let total: f64 = components.iter().map(|part| part.weight).sum();
    let total_slope: f64 = components.iter().map(|part| part.weight * part.log_weight_slope).sum();
    if total < 1.0 {
        return Mixture { floor: 1.0 - total, floor_slope: -total_slope, components };
    }
    for part in &mut components {
        part.weight /= total;
        part.log_weight_slope -= total_slope / total;
    }
    Mixture { components, ..Mixture::default() }
}

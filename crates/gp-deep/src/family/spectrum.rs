//! Frequencies for random Fourier features: k(x − x′) = E[weight · cos ω·(x − x′)].
//!
//! What the data leave unexplained is mostly the spectrum's tail, so the tail is drawn more often
//! and weighted less.

use std::f64::consts::{FRAC_PI_2, PI};

use rand::RngExt;
use rand::rngs::StdRng;
use rand_distr::{Gamma, StandardNormal};

use super::Family;

/// How much a Matérn kernel's mixing variable is shrunk for its tail.
const ROUGHER: f64 = 1.0 / 30.0;

impl Family {
    /// Writes a frequency in radians for each length scale, and returns its weight.
    pub fn draw_frequency(self, shape: f64, frequency: &mut [f64], rng: &mut StdRng) -> f64 {
        let inputs = frequency.len() as f64;
        // Half the squared length of a standard normal vector is Gamma(d/2).
        let mut normal_length = |stretch| {
            let (half, weight) = gamma(0.5 * inputs, stretch, rng);
            ((2.0 * half).sqrt(), weight)
        };
        let (length, weight) = match self {
            Self::Rbf => normal_length(1.0 + 4.0 / inputs.sqrt()),
            Self::RationalQuadratic => {
                let ((length, weight), (g, more)) =
                    (normal_length(2.0), gamma(shape, 1.0 + 2.0 / shape.sqrt().max(1.0), rng));
                (length * (g / shape).sqrt(), weight * more)
            }
            Self::Matern12 | Self::Matern32 | Self::Matern52 => {
                let smoothness =
                    0.5 + f64::from(self != Self::Matern12) + f64::from(self == Self::Matern52);
                let ((length, _), (g, weight)) =
                    (normal_length(1.0), gamma(smoothness, ROUGHER, rng));
                (length * (smoothness / g.max(1e-20)).sqrt(), weight)
            }
            Self::Spherical | Self::Cubic => self.compact_length(rng),
        };
        // The compact kernels have their spectra in three dimensions, of which some are read.
        let unread = if self.is_mixture() { 0 } else { 3usize.saturating_sub(frequency.len()) };
        frequency.fill_with(|| rng.sample(StandardNormal));
        let others = (0..unread).map(|_| rng.sample::<f64, _>(StandardNormal).powi(2));
        let norm = frequency.iter().map(|part| part * part).chain(others).sum::<f64>().sqrt();
        frequency.iter_mut().for_each(|part| *part *= length / norm);
        weight
    }

    /// t = |ω|/2 has the density 6 j₁(t)²/π for the spherical kernel and 105 j₂(t)²/(πt²) for the
    /// cubic. It is drawn from a half-Cauchy law.
    fn compact_length(self, rng: &mut StdRng) -> (f64, f64) {
        const SCALE: f64 = 3.0;
        let t = (SCALE * (FRAC_PI_2 * rng.random::<f64>()).tan()).max(1e-3);
        let j0 = t.sin() / t;
        let j1 = (j0 - t.cos()) / t;
        let density = if self == Self::Spherical {
            6.0 / PI * j1 * j1
        } else {
            105.0 / PI * ((3.0 * j1 / t - j0) / t).powi(2)
        };
        (2.0 * t, density * FRAC_PI_2 * (SCALE + t * t / SCALE))
    }
}

/// A draw of Gamma(`shape`, 1), times `stretch` half of the time, and the weight that makes up for it.
fn gamma(shape: f64, stretch: f64, rng: &mut StdRng) -> (f64, f64) {
    let drawn = Gamma::new(shape, 1.0).map_or(shape, |law| rng.sample(law));
    let g = if rng.random() { drawn * stretch } else { drawn };
    (g, 2.0 / (1.0 + (g * (1.0 - stretch.recip()) - shape * stretch.ln()).exp()))
}

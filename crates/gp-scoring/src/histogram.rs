//! Where the observations fell in their forecasts, as weights in bins of level.

use crate::series::add;

/// The outer bins of a continuous law are finer, to tell heavy tails from a wrong spread.
const TAIL_LEVELS: [f64; 5] = [3e-5, 2e-4, 1e-3, 5e-3, 1e-2];
const EVEN_BINS: u32 = 40;

#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Histogram {
    /// From 0 to 1.
    pub edges: Vec<f64>,
    pub weights: Vec<f64>,
}

impl Histogram {
    /// Bins that meet at the levels where a forecast is known.
    pub fn new(known_levels: Option<&[f64]>) -> Self {
        let even = (1..EVEN_BINS).map(|k| f64::from(k) / f64::from(EVEN_BINS));
        let upper = TAIL_LEVELS.into_iter().rev().map(|level| 1.0 - level);
        match known_levels {
            Some(levels) => Self::cut_at(levels.iter().copied()),
            None => Self::cut_at(TAIL_LEVELS.into_iter().chain(even).chain(upper)),
        }
    }

    pub fn even(bins: usize) -> Self {
        Self::cut_at((1..bins).map(|k| k as f64 / bins as f64))
    }

    fn cut_at(levels: impl Iterator<Item = f64>) -> Self {
        let edges: Vec<f64> = [0.0].into_iter().chain(levels).chain([1.0]).collect();
        Self { weights: vec![0.0; edges.len() - 1], edges }
    }

    /// Spreads each case's weight evenly over its levels from `low` to `high`.
    pub fn extend(&mut self, low: &[f64], high: &[f64], weights: impl IntoIterator<Item = f64>) {
        // Most bins are as wide as the middle one, so a guess from that is seldom off.
        let (middle, last) = (self.weights.len() / 2, self.weights.len() - 1);
        let scale = (self.edges[middle + 1] - self.edges[middle]).recip();
        let offset = middle as f64 - self.edges[middle] * scale + 1e-6;
        for ((&low, &high), weight) in low.iter().zip(high).zip(weights) {
            let mut bin = ((low * scale + offset) as u32 as usize).min(last);
            while bin > 0 && self.edges[bin] > low {
                bin -= 1;
            }
            while bin < last && self.edges[bin + 1] <= low {
                bin += 1;
            }
            self.add(bin, low, high, weight);
        }
    }

    #[inline(always)]
    fn add(&mut self, mut bin: usize, low: f64, high: f64, weight: f64) {
        let last = self.weights.len() - 1;
        if high == low || bin == last || high <= self.edges[bin + 1] {
            self.weights[bin] += weight;
            return;
        }
        while bin <= last && self.edges[bin] < high {
            self.weights[bin] += weight * self.overlap(bin, low, high) / (high - low);
            bin += 1;
        }
    }

    pub fn merge(&mut self, other: &Self) {
        add(&mut self.weights, &other.weights);
    }

    fn overlap(&self, bin: usize, low: f64, high: f64) -> f64 {
        let overlap = high.min(self.edges[bin + 1]) - low.max(self.edges[bin]);
        // The same level can be rounded in two ways, which must not leave a sliver.
        if overlap > 4.0 * f64::EPSILON { overlap } else { 0.0 }
    }

    /// The weight between two levels, taken as even within each bin.
    pub fn between(&self, low: f64, high: f64) -> f64 {
        let share = |bin: usize| {
            let share = self.overlap(bin, low, high) / (self.edges[bin + 1] - self.edges[bin]);
            if share > 1.0 - 1e-10 { 1.0 } else { share }
        };
        self.weights.iter().enumerate().map(|(bin, weight)| weight * share(bin)).sum()
    }
}

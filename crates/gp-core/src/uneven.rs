//! A test of whether the errors, for their bands, change in size along an input.

use nalgebra::DMatrix;
use statrs::distribution::{ChiSquared, ContinuousCDF};

use crate::Validation;

/// The cases are cut into this many equal parts along an input, of at least `LEAST_CASES` each.
const PARTS: usize = 4;
const LEAST_CASES: usize = 5;
/// The chance of finding an uneven spread where there is none, over all the inputs.
const FALSE_ALARMS: f64 = 0.005;
/// A smaller ratio of spreads is not worth a word, however sure it is.
const LEAST_RATIO: f64 = 1.5;

/// Bands that are too wide at one end of an input and too narrow at another, which can average out
/// to a verdict of calibrated.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct UnevenSpread {
    /// The input.
    pub input: usize,
    /// The quarter of the cases with the smallest errors for their bands.
    pub least: Stretch,
    /// The quarter with the largest.
    pub most: Stretch,
}

/// A range of an input.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Stretch {
    /// Its ends.
    pub range: (f64, f64),
    /// The root mean square of the standard scores in it, which should be 1.
    pub spread: f64,
}

impl Validation {
    /// The input along which the size of the errors changes most, if it clearly does: a
    /// Kruskal–Wallis test of the standard scores' sizes between the quarters of each input. `x` has
    /// the inputs of [`rows`](Self::rows).
    pub fn uneven_spread(&self, x: &DMatrix<f64>) -> Option<UnevenSpread> {
        let scores = self.standard_scores();
        let count = scores.len();
        let has_inputs = self.rows.len() == count && self.rows.iter().all(|&row| row < x.nrows());
        if count < PARTS * LEAST_CASES || !has_inputs {
            return None;
        }
        // Uniform about 0, so with the variance 1/12.
        let mut ranks = vec![0.0; count];
        for (rank, (case, _)) in self.worst(count).into_iter().enumerate() {
            ranks[case] = (rank as f64 + 0.5) / count as f64 - 0.5;
        }
        let inflation = self.inflation.map_or(1.0, |(_, size)| size);
        let test = |input: usize| {
            let at: Vec<f64> = self.rows.iter().map(|&row| x[(row, input)]).collect();
            let (mut statistic, mut stretches) = (0.0, Vec::new());
            for part in parts(&at) {
                let (size, range) = (part.len() as f64, (at[part[0]], at[part[part.len() - 1]]));
                let rank_sum: f64 = part.iter().map(|&case| ranks[case]).sum();
                let squares: f64 = part.iter().map(|&case| scores[case].powi(2)).sum();
                statistic += 12.0 * rank_sum.powi(2) / size;
                stretches.push(Stretch { range, spread: (squares / size).sqrt() });
            }
            stretches.sort_by(|a, b| a.spread.total_cmp(&b.spread));
            let law = ChiSquared::new(stretches.len() as f64 - 1.0).ok()?;
            let chance = law.sf(statistic / inflation) * x.ncols() as f64;
            let (most, least) = (stretches.pop()?, stretches.swap_remove(0));
            (chance < FALSE_ALARMS && most.spread > LEAST_RATIO * least.spread)
                .then_some((statistic, UnevenSpread { input, least, most }))
        };
        (0..x.ncols()).filter_map(test).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, uneven)| uneven)
    }
}

/// The cases in the order of their values, in about equal parts. Equal values stay in one part.
fn parts(values: &[f64]) -> Vec<Vec<usize>> {
    let mut order: Vec<usize> = (0..values.len()).collect();
    order.sort_by(|&a, &b| values[a].total_cmp(&values[b]));
    let (mut parts, mut start) = (Vec::new(), 0);
    for part in 1..=PARTS {
        let last = values[order[part * order.len() / PARTS - 1]];
        let end = order.partition_point(|&case| values[case] <= last);
        parts.extend((end - start >= LEAST_CASES).then(|| order[start..end].to_vec()));
        start = end;
    }
    parts
}

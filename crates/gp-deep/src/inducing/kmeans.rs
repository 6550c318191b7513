//! k-means: greedy k-means++ starts, then Lloyd's rounds.

use gp_simd::threads::each;
use gp_simd::{LANES, Lanes, vectorized};
use rand::RngExt;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;

use super::{Point, distinct};
use crate::ops::Chance;

const STARTS: usize = 10;
const ROUNDS: usize = 50;
/// Rows beyond this many for each centre, and beyond `LEAST_SAMPLE`, add little.
const ROWS_PER_CENTRE: usize = 10;
const LEAST_SAMPLE: usize = 10_000;
/// The coordinates compared in a round, over all the starts, past which there are fewer starts.
const BUDGET: usize = 40_000_000;

/// Points laid out to measure their distances from one other, each axis in its own unit.
pub struct Centres {
    /// For each block of points, each axis.
    blocks: Vec<Lanes>,
    count: usize,
    inverse_units: Vec<f64>,
}

impl Centres {
    pub fn new(points: &[Point], units: &[f64]) -> Self {
        let axis = |block: &[Point], axis| Lanes::from_fn(|i| block[i.min(block.len() - 1)][axis]);
        let blocks = points
            .chunks(LANES)
            .flat_map(|block| (0..units.len()).map(move |place| axis(block, place)));
        Self {
            blocks: blocks.collect(),
            count: points.len(),
            inverse_units: units.iter().map(|unit| unit.recip()).collect(),
        }
    }

    #[inline(always)]
    fn squared_distances_in(&self, block: &[Lanes], from: &[f64]) -> Lanes {
        let mut sum = Lanes::ZERO;
        for ((axis, &from), &inverse) in block.iter().zip(from).zip(&self.inverse_units) {
            let gap = (*axis - from) * inverse;
            sum = gap.mul_add(gap, sum);
        }
        sum
    }

    pub fn squared_distances(&self, from: &[f64]) -> Vec<f64> {
        let mut distances = vec![0.0; self.count];
        vectorized!(for (block, out) in
            self.blocks.chunks_exact(from.len()).zip(distances.chunks_mut(LANES))
        {
            self.squared_distances_in(block, from).store(out);
        });
        distances
    }

    /// For each of these points, the nearest of `others` and its squared distance.
    pub fn nearest(&self, others: &[Point]) -> Vec<(usize, f64)> {
        let mut found = Vec::with_capacity(self.count + LANES);
        vectorized!(for block in self.blocks.chunks_exact(self.inverse_units.len()) {
            let (mut best, mut least) = (Lanes::ZERO, Lanes::from(f64::INFINITY));
            for (place, other) in others.iter().enumerate() {
                let distance = self.squared_distances_in(block, other);
                best = Lanes::from_fn(
                    #[inline(always)]
                    |i| if distance.0[i] < least.0[i] { place as f64 } else { best.0[i] },
                );
                least = Lanes::from_fn(
                    #[inline(always)]
                    |i| if distance.0[i] < least.0[i] { distance.0[i] } else { least.0[i] },
                );
            }
            found.extend((0..LANES).map(|i| (best.0[i] as usize, least.0[i])));
        });
        found.truncate(self.count);
        found
    }
}

/// `count` centres of the rows, or the distinct rows if there are no more than that.
pub fn centres(rows: &[Point], count: usize, units: &[f64], seed: u64) -> Vec<Point> {
    // Repeated rows count once: they need no more inducing points than one does.
    let mut rows = distinct(rows.to_vec());
    if rows.len() <= count {
        return rows;
    }
    let most = LEAST_SAMPLE.max(ROWS_PER_CENTRE * count);
    if rows.len() > most {
        rows = rows.sample(&mut Chance::RowsForCentres.generator(seed, 0), most).cloned().collect();
    }
    let points = Centres::new(&rows, units);
    let work = rows.len() * count * units.len();
    let starts = (0..(BUDGET / work).clamp(1, STARTS)).collect();
    let fits = each(starts, work as f64 * 10.0, |start| {
        let rng = &mut Chance::Centres.generator(seed, start);
        lloyd(&rows, &points, first_centres(&rows, &points, count, rng))
    });
    fits.into_iter()
        .min_by(|a, b| a.1.total_cmp(&b.1))
        .map(|(centres, _)| distinct(centres))
        .unwrap_or_default()
}

/// Each is the best of a few rows, drawn in proportion to their squared distance from those before.
fn first_centres(rows: &[Point], points: &Centres, count: usize, rng: &mut StdRng) -> Vec<Point> {
    let mut centres = vec![rows[rng.random_range(0..rows.len())].clone()];
    let mut least = points.squared_distances(&centres[0]);
    let tries = if count > 1000 { 1 } else { 2 + (count as f64).ln() as usize };
    while centres.len() < count {
        let sums: Vec<f64> = least
            .iter()
            .scan(0.0, |sum, distance| Some(*sum + distance).inspect(|next| *sum = *next))
            .collect();
        let candidate = |_| {
            let level = rng.random::<f64>() * sums[rows.len() - 1];
            let row = sums.partition_point(|&sum| sum <= level).min(rows.len() - 1);
            let mut after = points.squared_distances(&rows[row]);
            after.iter_mut().zip(&least).for_each(|(after, &before)| *after = after.min(before));
            (
                after.chunks(LANES).fold(Lanes::ZERO, |sum, part| sum + Lanes::load(part)).sum(),
                row,
                after,
            )
        };
        let Some((_, row, after)) = (0..tries).map(candidate).min_by(|a, b| a.0.total_cmp(&b.0))
        else {
            break;
        };
        centres.push(rows[row].clone());
        least = after;
    }
    centres
}

/// The centres, and the rows' summed squared distances from them.
fn lloyd(rows: &[Point], points: &Centres, mut centres: Vec<Point>) -> (Vec<Point>, f64) {
    let mut inertia = f64::INFINITY;
    for _ in 0..ROUNDS {
        let nearest = points.nearest(&centres);
        // The running mean starts afresh at a centre's first row, and one with no rows stays put.
        let mut counts = vec![0.0; centres.len()];
        for (row, &(centre, _)) in rows.iter().zip(&nearest) {
            counts[centre] += 1.0;
            centres[centre]
                .iter_mut()
                .zip(row)
                .for_each(|(mean, value)| *mean += (value - *mean) / counts[centre]);
        }
        let before =
            std::mem::replace(&mut inertia, nearest.iter().map(|(_, distance)| distance).sum());
        if inertia > before * (1.0 - 1e-3) {
            break;
        }
    }
    (centres, inertia)
}

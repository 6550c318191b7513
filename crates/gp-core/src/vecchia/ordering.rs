//! The max-min order: each point is about as far from the earlier ones as any that remains.
//!
//! Points are taken in sweeps. One sweep takes each point whose gap is still within a set share of
//! the widest, which needs no heap and walks through memory in the tree's order.

use gp_simd::{LANES, Lanes};
use nalgebra::DMatrix;

use super::tree::{MOST_LEAVES, NONE, Search, Tree, point};

/// Each point's squared gap is at least this share of the widest.
const SHARE: f64 = 0.76;
/// The gap of a point that is taken, or of no point.
const TAKEN: f64 = -1.0;

/// The columns of `coordinates` in order, from the most central. `tree` has them all, as its ids.
pub fn max_min(coordinates: &DMatrix<f64>, tree: &Tree) -> Vec<u32> {
    let mut search = Search::default();
    let unseen = |ids: &[u32]| Lanes::from_fn(|i| if ids[i] == NONE { TAKEN } else { f64::MAX });
    let mut gaps: Vec<Lanes> = tree.ids.chunks(LANES).map(unseen).collect();
    let mean = |axis: usize| coordinates.row(axis).iter().sum::<f64>() / coordinates.ncols() as f64;
    let centre: Vec<f64> = (0..coordinates.nrows()).map(mean).collect();
    let central = tree.nearest(&centre, (1, NONE), (&[], |_| true), &mut search).next();
    let mut order = Vec::with_capacity(coordinates.ncols());
    while order.len() < coordinates.ncols() {
        let widest =
            gaps.iter().flat_map(|gaps| gaps.0).fold(0.0, |a, b| if b > a { b } else { a });
        let first = order.len();
        for (slot, &id) in tree.ids.iter().enumerate() {
            let gap = &mut gaps[slot / LANES].0[slot % LANES];
            if *gap >= SHARE * widest && (first > 0 || id == central.unwrap_or(0)) {
                *gap = TAKEN;
                order.push(id);
                let budget = MOST_LEAVES / 4 + 16 * gaps.len() / order.len();
                tree.shrink_gaps(point(coordinates, id), (widest, budget), &mut gaps, &mut search);
            }
        }
        // Any order of one sweep is as good, and a scrambled one spreads every prefix evenly.
        order[first..].sort_by_cached_key(|&id| scramble(id.into()));
    }
    order
}

/// SplitMix64's output for this state. It is one to one, so it leaves no ties.
pub fn scramble(state: u64) -> u64 {
    let z = state.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let z = (z ^ z >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let z = (z ^ z >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    z ^ z >> 31
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng, rngs::StdRng};

    use super::*;

    #[test]
    fn each_point_is_nearly_the_farthest_from_the_earlier_ones() {
        let mut rng = StdRng::seed_from_u64(0);
        // Rounding makes ties and repeats.
        let x = DMatrix::from_fn(2, 700, |_, _| (40.0 * rng.random::<f64>().powi(2)).round());
        let order = max_min(&x, &Tree::new(&x, &Vec::from_iter(0..700)));
        let mut gaps = vec![f64::MAX; 700];
        for &next in &order {
            let widest = gaps.iter().copied().fold(0.0, f64::max);
            assert!(gaps[next as usize] >= SHARE * widest);
            for (gap, other) in gaps.iter_mut().zip(x.column_iter()) {
                *gap = gap.min((other - x.column(next as usize)).norm_squared());
            }
            gaps[next as usize] = TAKEN;
        }
        assert!(order.len() == 700 && gaps.iter().all(|&gap| gap == TAKEN));
    }
}

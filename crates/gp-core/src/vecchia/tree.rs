//! A k-d tree in any number of dimensions, whose leaves are measured a vector at a time.
//!
//! Every comparison ends on an id, so nothing depends on how a sort or a selection treats ties.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use gp_simd::{LANES, Lanes, vectorized};
use nalgebra::DMatrix;

/// In many dimensions a tree prunes little. A search then ends after this many of the nearest leaves,
/// which keeps its cost from growing with the points.
pub const MOST_LEAVES: usize = 256;
/// The id of no point.
pub const NONE: u32 = u32::MAX;

#[derive(Clone, Debug)]
pub struct Tree {
    dimensions: usize,
    /// Each node's first leaf and number of leaves. A node is followed by its left subtree.
    nodes: Vec<(u32, u32)>,
    /// Each node's range in each dimension.
    boxes: Vec<[f64; 2]>,
    /// Each leaf's coordinates. The last is padded with infinity.
    leaves: Vec<Lanes>,
    /// The id of each lane of each leaf.
    pub ids: Vec<u32>,
}

/// The memory of searches, kept from one to the next.
#[derive(Default)]
pub struct Search {
    /// Nodes yet to be opened, and below, the points found: see [`key`].
    frontier: BinaryHeap<Reverse<u64>>,
    found: Vec<u64>,
}

/// Sorts by the leading bits of a squared distance and then by id, so that rounding breaks no ties.
#[inline(always)]
fn key(distance: f64, id: u32) -> u64 {
    distance.to_bits() >> 32 << 32 | u64::from(id)
}

#[inline(always)]
fn distance_of(key: u64) -> f64 {
    f64::from_bits(key >> 32 << 32)
}

/// The coordinates of one point, where each has a column.
#[inline(always)]
pub fn point(coordinates: &DMatrix<f64>, column: u32) -> &[f64] {
    gp_linalg::column(coordinates, column as usize)
}

impl Tree {
    /// Of one or more columns of `coordinates`. Each one's id is its place in `columns`.
    pub fn new(coordinates: &DMatrix<f64>, columns: &[u32]) -> Self {
        let mut tree = Self {
            dimensions: coordinates.nrows(),
            nodes: Vec::new(),
            boxes: Vec::new(),
            leaves: Vec::new(),
            ids: Vec::with_capacity(columns.len().next_multiple_of(LANES)),
        };
        let mut items: Vec<_> = columns.iter().zip(0..).map(|(&at, id)| (0.0, at, id)).collect();
        tree.split(coordinates, &mut items);
        tree
    }

    /// Adds the subtree of these items, each a sort key, a column and an id.
    fn split(&mut self, coordinates: &DMatrix<f64>, items: &mut [(f64, u32, u32)]) {
        let (leaves, first) = (items.len().div_ceil(LANES), self.boxes.len());
        self.nodes.push(((self.ids.len() / LANES) as u32, leaves as u32));
        self.boxes.resize(first + self.dimensions, [f64::INFINITY, f64::NEG_INFINITY]);
        let ranges = &mut self.boxes[first..];
        for item in &*items {
            for ([low, high], &value) in ranges.iter_mut().zip(point(coordinates, item.1)) {
                *low = if value < *low { value } else { *low };
                *high = if value > *high { value } else { *high };
            }
        }
        if leaves == 1 {
            items.sort_unstable_by_key(|item| item.2);
            self.ids.extend((0..LANES).map(|lane| items.get(lane).map_or(NONE, |item| item.2)));
            self.leaves.extend((0..self.dimensions).map(|axis| {
                Lanes::from_fn(|lane| {
                    items.get(lane).map_or(f64::INFINITY, |item| point(coordinates, item.1)[axis])
                })
            }));
            return;
        }
        let width = |&axis: &usize| key(ranges[axis][1] - ranges[axis][0], 0);
        let axis = (0..self.dimensions).max_by_key(width).unwrap_or(0);
        items.iter_mut().for_each(|item| item.0 = point(coordinates, item.1)[axis]);
        let middle = leaves / 2 * LANES;
        items.select_nth_unstable_by(middle, |a, b| a.0.total_cmp(&b.0).then(a.2.cmp(&b.2)));
        let (left, right) = items.split_at_mut(middle);
        self.split(coordinates, left);
        self.split(coordinates, right);
    }

    /// The ids of the `count` points nearest to `query` among the allowed ones with ids below
    /// `limit`, as far as there are so many, less those that are `taken`. The nearest is first.
    pub fn nearest<'a, F: Fn(u32) -> bool>(
        &self,
        query: &[f64],
        (count, limit): (usize, u32),
        (taken, is_allowed): (&[u32], F),
        Search { frontier, found }: &'a mut Search,
    ) -> impl Iterator<Item = u32> + use<'a, F> {
        let wanted = count + taken.iter().filter(|&&id| id < limit).count();
        let (mut length, mut reach) = (0, f64::INFINITY);
        found.resize(2 * wanted + LANES, 0);
        vectorized!(self.visit(
            query,
            (if count > 0 { reach } else { 0.0 }, MOST_LEAVES + wanted),
            frontier,
            #[inline(always)]
            |leaf, distances| {
                let mut near = 0u32;
                let ids = &self.ids[leaf * LANES..][..LANES];
                for (lane, (&distance, &id)) in distances.0.iter().zip(ids).enumerate() {
                    near |= u32::from((distance < reach) & (id < limit)) << lane;
                }
                while near != 0 {
                    let lane = near.trailing_zeros() as usize;
                    found[length] = key(distances.0[lane], ids[lane]);
                    (length, near) =
                        (length + usize::from(is_allowed(ids[lane])), near & (near - 1));
                }
                if length >= if reach.is_finite() { 2 * wanted } else { wanted } {
                    reach = distance_of(*found[..length].select_nth_unstable(wanted - 1).1);
                    length = wanted;
                }
                reach
            }
        ));
        found.truncate(length);
        keep_least(found, wanted);
        if wanted > count {
            vectorized!(found.retain(|&key| !taken.contains(&(key as u32))));
            keep_least(found, count);
        }
        found.sort_unstable();
        found.iter().map(|&key| key as u32)
    }

    /// Lowers each point's entry of `gaps`, none of which is over `widest`, to its squared distance
    /// from `query`.
    pub fn shrink_gaps(
        &self,
        query: &[f64],
        (widest, most_leaves): (f64, usize),
        gaps: &mut [Lanes],
        search: &mut Search,
    ) {
        vectorized!(self.visit(
            query,
            (widest, most_leaves),
            &mut search.frontier,
            #[inline(always)]
            |leaf, distances| {
                for (gap, &distance) in gaps[leaf].0.iter_mut().zip(&distances.0) {
                    *gap = if distance < *gap { distance } else { *gap };
                }
                widest
            }
        ));
    }

    /// Hands `leaf` the squared distances in each leaf within reach, roughly the nearest first. It
    /// returns the new reach. Once that is finite, `budget` more leaves at most are opened.
    #[inline(always)]
    fn visit(
        &self,
        query: &[f64],
        (mut reach, mut budget): (f64, usize),
        frontier: &mut BinaryHeap<Reverse<u64>>,
        mut leaf: impl FnMut(usize, &Lanes) -> f64,
    ) {
        frontier.clear();
        frontier.push(Reverse(0));
        while let Some(Reverse(mut next)) = frontier.pop() {
            if distance_of(next) >= reach || budget == 0 {
                return;
            }
            while distance_of(next) < reach {
                let (first, leaves) = self.nodes[next as u32 as usize];
                if leaves == 1 {
                    let mut distances = Lanes::ZERO;
                    let axes = &self.leaves[first as usize * self.dimensions..];
                    for (&value, coordinates) in query.iter().zip(axes) {
                        let difference = *coordinates - value;
                        distances = difference.mul_add(difference, distances);
                    }
                    reach = leaf(first as usize, &distances);
                    budget -= usize::from(reach.is_finite());
                    break;
                }
                let left = self.box_key(query, next as u32 + 1);
                let right = self.box_key(query, next as u32 + leaves / 2 * 2);
                if distance_of(left.max(right)) < reach {
                    frontier.push(Reverse(left.max(right)));
                }
                next = left.min(right);
            }
        }
    }

    #[inline(always)]
    fn box_key(&self, query: &[f64], node: u32) -> u64 {
        let mut distance = 0.0;
        for (value, [low, high]) in query.iter().zip(&self.boxes[node as usize * self.dimensions..])
        {
            let (below, above) = (low - value, value - high);
            let gap = if below > above { below } else { above };
            let gap = if gap > 0.0 { gap } else { 0.0 };
            distance = gap.mul_add(gap, distance);
        }
        key(distance, node)
    }
}

fn keep_least(keys: &mut Vec<u64>, count: usize) {
    if keys.len() > count {
        keys.select_nth_unstable(count);
        keys.truncate(count);
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng, rngs::StdRng};

    use super::*;

    #[test]
    fn it_finds_the_points_that_a_full_scan_does() {
        let (mut rng, mut search) = (StdRng::seed_from_u64(0), Search::default());
        for (dimensions, points, count, limit) in
            [(1, 1, 3, 1), (2, 1000, 30, 400), (5, 333, 100, 333), (3, 70, 9, 5), (2, 50, 0, 50)]
        {
            let x = DMatrix::from_fn(dimensions, points + 1, |_, _| rng.random::<f64>());
            let tree = Tree::new(&x, &Vec::from_iter(0..points as u32));
            let distance = |id: u32| (x.column(id as usize) - x.column(points)).norm();
            let mut expected: Vec<u32> = (0..limit).filter(|id| id % 7 != 2).collect();
            expected.sort_by(|&a, &b| distance(a).total_cmp(&distance(b)));
            let taken: Vec<u32> = expected.iter().copied().skip(1).step_by(3).take(4).collect();
            expected.retain(|id| !taken.contains(id));
            expected.truncate(count);
            let found: Vec<u32> = tree
                .nearest(
                    point(&x, points as u32),
                    (count, limit),
                    (&taken, |id| id % 7 != 2),
                    &mut search,
                )
                .collect();
            assert_eq!(found, expected);
        }
    }
}

//! Which points each point is conditioned on.

use gp_kernels::{BoundKernel, Points};
use gp_simd::threads;
use nalgebra::DMatrix;

use super::ordering::max_min;
use super::tree::{NONE, Search, Tree, point};
use crate::Result;

/// Each level holds the first of this many parts of the one before, in max-min order.
const THINNING: usize = 4;
const SMALLEST_LEVEL: usize = 16;
/// The points that a thread takes at a time.
const CHUNK: usize = 1024;

/// Points in the kernel's scaled inputs, a column for each. The first matrix has the coordinates of
/// all the terms of a sum, and the others those of one term each.
pub struct Scaled(Vec<DMatrix<f64>>);

/// Points in max-min order, with trees on ever shorter prefixes of it. A tree's ids are ranks.
#[derive(Clone, Debug)]
pub struct Index {
    /// The point at each rank.
    pub order: Vec<u32>,
    /// Each prefix's length, and its tree for each matrix of [`Scaled`].
    levels: Vec<(usize, Vec<Tree>)>,
}

/// A set for each point: [`NONE`] where neighbours are lacking, its neighbours, and last itself.
/// Sets that follow each other are close in space, and so share most of their points.
#[derive(Debug)]
pub struct Graph {
    pub members: Vec<u32>,
    pub size: usize,
}

/// The memory of the choice of neighbours.
#[derive(Default)]
pub struct Choice {
    search: Search,
    ranks: Vec<u32>,
}

impl Scaled {
    pub fn new(kernel: &BoundKernel, points: &Points) -> Result<Self> {
        let mut terms = kernel.scaled_inputs(points)?;
        if terms.len() != 1 {
            let dimensions: usize = terms.iter().map(DMatrix::nrows).sum();
            let (mut joined, mut first) = (DMatrix::zeros(dimensions.max(1), points.len()), 0);
            for term in &terms {
                joined.rows_mut(first, term.nrows()).copy_from(term);
                first += term.nrows();
            }
            terms.insert(0, joined);
        }
        Ok(Self(terms))
    }

    /// How much the shape of distances between these pairs differs in `other`: the largest standard
    /// deviation, in any term, of the log of their ratio. A common factor changes no neighbour.
    pub fn distortion(&self, other: &Self, pairs: &[(usize, usize)]) -> f64 {
        let spread = |(old, new): (&DMatrix<f64>, &DMatrix<f64>)| {
            let log_ratio = |&(a, b): &(usize, usize)| {
                let distance = |x: &DMatrix<f64>| x.column(a).metric_distance(&x.column(b));
                Some((distance(new) / distance(old)).ln()).filter(|log| log.is_finite())
            };
            let logs: Vec<f64> = pairs.iter().filter_map(log_ratio).collect();
            nalgebra::DVector::from(logs).variance().sqrt()
        };
        self.0.iter().zip(&other.0).map(spread).fold(0.0, f64::max)
    }
}

impl Index {
    /// Of one or more points.
    pub fn new(Scaled(spaces): &Scaled) -> Self {
        let count = spaces[0].ncols();
        let mut whole = Tree::new(&spaces[0], &Vec::from_iter(0..count as u32));
        let (order, mut ranks) = (max_min(&spaces[0], &whole), vec![0; count]);
        order.iter().zip(0..).for_each(|(&point, rank)| ranks[point as usize] = rank);
        whole.ids.iter_mut().filter(|id| **id != NONE).for_each(|id| *id = ranks[*id as usize]);

        let thinner = |length: &usize| Some(length / THINNING).filter(|&n| n >= SMALLEST_LEVEL);
        let lengths: Vec<usize> = std::iter::successors(Some(count), thinner).collect();
        let rest = lengths.iter().flat_map(|&length| spaces.iter().map(move |x| (x, length)));
        let build = |(x, length)| Tree::new(x, &order[..length]);
        let rest = threads::each(rest.skip(1).collect(), 50.0 * count as f64, build);
        let mut trees = std::iter::once(whole).chain(rest);
        let level = |length| (length, trees.by_ref().take(spaces.len()).collect());
        Self { levels: lengths.into_iter().map(level).collect(), order }
    }

    /// Each point with its `neighbours` nearest earlier ones.
    pub fn graph(&self, scaled: &Scaled, neighbours: usize) -> Graph {
        let count = self.order.len();
        let size = count.min(neighbours + 1);
        let mut ranks: Vec<u32> = Vec::with_capacity(count);
        for (length, trees) in self.levels.iter().rev() {
            let own = ranks.len() as u32..*length as u32;
            ranks.extend(trees[0].ids.iter().filter(|rank| own.contains(rank)));
        }
        let mut members = vec![NONE; count * size];
        let chunks = ranks.chunks(CHUNK).zip(members.chunks_mut(CHUNK * size)).collect();
        threads::map(chunks, 50.0 * (count * size) as f64, Choice::default, |choice, chunk| {
            let (ranks, sets): (&[u32], &mut [u32]) = chunk;
            for (&rank, set) in ranks.iter().zip(sets.chunks_mut(size)) {
                let earlier = self.earlier(scaled, rank, size - 1, choice);
                fill_set(set, earlier.chain([self.order[rank as usize]]));
            }
        });
        Graph { members, size }
    }

    /// The `count` neighbours of the point at `rank`, among those before it.
    pub fn earlier<'a>(
        &'a self,
        scaled: &Scaled,
        rank: u32,
        count: usize,
        choice: &'a mut Choice,
    ) -> impl DoubleEndedIterator<Item = u32> + use<'a> {
        let level = self.levels.iter().rposition(|level| level.0 >= rank as usize).unwrap_or(0);
        self.choose_nearest(
            level,
            (scaled, self.order[rank as usize]),
            (count, rank),
            |_| true,
            choice,
        );
        choice.ranks.iter().map(|&rank| self.order[rank as usize])
    }

    /// `count` neighbours, among the allowed points, for a forecast at a column of some queries. Two
    /// thirds are the nearest. The others are the nearest in ever thinner subsets, which reach across
    /// a gap and all round it.
    pub fn around<'a, F: Fn(u32) -> bool>(
        &'a self,
        (queries, column): (&Scaled, u32),
        count: usize,
        is_allowed: F,
        choice: &'a mut Choice,
    ) -> impl DoubleEndedIterator<Item = u32> + use<'a, F> {
        let (all, thinned) = (self.order.len(), self.levels.len() - 1);
        let far = if count < all { (count / 3).checked_div(thinned).unwrap_or(0) } else { 0 };
        let is_allowed = |rank: u32| is_allowed(self.order[rank as usize]);
        self.choose_nearest(
            0,
            (queries, column),
            (count - far * thinned, all as u32),
            is_allowed,
            choice,
        );
        let (Choice { search, ranks }, query) = (choice, point(&queries.0[0], column));
        for (length, trees) in &self.levels[1..] {
            let found = trees[0].nearest(query, (far, *length as u32), (ranks, is_allowed), search);
            ranks.extend(found);
        }
        ranks.iter().map(|&rank| self.order[rank as usize])
    }

    /// Chooses `count` allowed ranks below `limit`: an equal share of the nearest in each term's
    /// coordinates, and in those of all the terms together.
    fn choose_nearest(
        &self,
        level: usize,
        (Scaled(spaces), column): (&Scaled, u32),
        (count, limit): (usize, u32),
        is_allowed: impl Fn(u32) -> bool + Copy,
        Choice { search, ranks }: &mut Choice,
    ) {
        ranks.clear();
        if limit as usize <= count {
            return ranks.extend((0..limit).filter(|&rank| is_allowed(rank)));
        }
        for (place, (x, tree)) in spaces.iter().zip(&self.levels[level].1).enumerate().rev() {
            let share = (count - ranks.len()) / (place + 1);
            let found = tree.nearest(point(x, column), (share, limit), (ranks, is_allowed), search);
            ranks.extend(found);
        }
    }
}

/// Writes the members to the end of a set, and [`NONE`] before them.
pub fn fill_set(set: &mut [u32], members: impl DoubleEndedIterator<Item = u32>) {
    let mut members = members.rev();
    set.iter_mut().rev().for_each(|place| *place = members.next().unwrap_or(NONE));
}

impl Graph {
    pub fn new(kernel: &BoundKernel, points: &Points, neighbours: usize) -> Result<Self> {
        let scaled = Scaled::new(kernel, points)?;
        Ok(Index::new(&scaled).graph(&scaled, neighbours))
    }

    pub fn len(&self) -> usize {
        self.members.len() / self.size
    }

    pub fn sets(&self) -> impl Iterator<Item = &[u32]> {
        self.members.chunks(self.size)
    }
}

#[cfg(test)]
mod tests {
    use gp_kernels::Kernel;

    use super::super::ordering::scramble;
    use super::*;

    /// If a sum here changes, so do the forecasts of saved models.
    #[test]
    fn the_order_and_the_neighbours_never_change() {
        let grid = DMatrix::from_fn(1200, 2, |row, input| [row % 40, row / 40][input] as f64);
        // So many inputs that searches end on their budget, and so few values that distances tie.
        let cloud = DMatrix::from_fn(12_000, 12, |i, j| (scramble((12 * i + j) as u64) % 5) as f64);
        let sums = [
            ("rbf(length_scale=3)", &grid),
            ("matern32(length_scale=[2, 7]) + periodic(on=[0], length_scale=1, period=8)", &grid),
            ("rbf(length_scale=3)", &cloud),
        ]
        .map(|(kernel, x)| {
            let points = Points::new(x).unwrap();
            let kernel = kernel.parse::<Kernel>().unwrap().bind(&points).unwrap();
            let scaled = Scaled::new(&kernel, &points).unwrap();
            let (index, mut choice) = (Index::new(&scaled), Choice::default());
            let mut all = [index.order.clone(), index.graph(&scaled, 10).members].concat();
            for query in (0..1200).step_by(7) {
                all.extend(index.around((&scaled, query), 40, |_| true, &mut choice));
            }
            all.into_iter().fold(0, |sum, id| scramble(sum ^ u64::from(id)))
        });
        assert_eq!(sums, [6354626101034285713, 9663653154680045471, 16246330138719237929]);
    }
}

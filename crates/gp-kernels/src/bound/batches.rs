//! A kernel over several small sets of points at once, with each set's results in a lane of its own.
//! Each set is evaluated in ordinary tiles, which are then transposed.

use gp_simd::{BATCH, Batch, LANES, Lanes, Octet, vectorized};

use super::BoundKernel;
use super::plan::Variables;
use crate::error::check_shape;
use crate::{Error, Points};

/// Up to [`BATCH`] sets of points of one size. The memory is kept from one use to the next.
#[derive(Debug, Default)]
pub struct PointSets {
    sets: [Points; BATCH],
    count: usize,
    /// Each set's tile, or its sums.
    scratch: [Vec<Lanes>; BATCH],
}

impl PointSets {
    /// Starts again with no sets.
    pub fn clear(&mut self) {
        self.count = 0;
    }

    /// Adds a set. Each member is a point of some `Points`.
    ///
    /// # Panics
    ///
    /// If there are [`BATCH`] sets already, or a member does not exist.
    pub fn push<'a>(&mut self, members: impl ExactSizeIterator<Item = (&'a Points, usize)>) {
        self.sets[self.count].gather(members);
        self.count += 1;
    }
}

impl BoundKernel {
    /// Writes the lower triangle of each set's covariance. Lanes with no set are left finite.
    ///
    /// # Errors
    ///
    /// If the sets do not suit the kernel or the shape of `lower`. Entries that overflow are left for
    /// the factorisation to find.
    pub fn fill_batch(&self, sets: &mut PointSets, lower: &mut Batch) -> Result<(), Error> {
        let (size, PointSets { sets, count, scratch }) = (lower.shape().0, sets);
        sets[..*count].iter().try_for_each(|set| self.check_pair(set, set, lower.shape()))?;
        scratch.iter_mut().for_each(|tile| tile.resize(tile.len().max(LANES + 1), Lanes::ZERO));
        scratch[*count..].iter_mut().for_each(|tile| tile.fill(Lanes::ZERO));
        for (i, first) in (0..size).step_by(LANES).enumerate() {
            let height = LANES.min(size - first);
            for j in 0..=i {
                // By symmetry, a tile's columns are the triangle's rows.
                for (set, tile) in sets[..*count].iter().zip(&mut *scratch) {
                    self.structure.plan.fill(self.pair(set, j, set, i), &mut tile[..height]);
                }
                for row in 0..height {
                    let entries = &mut lower[first + row][j * LANES..];
                    let width = if j == i { row + 1 } else { LANES };
                    transpose(scratch.each_ref().map(|tile| &tile[row]), &mut entries[..width]);
                }
            }
        }
        Ok(())
    }

    /// Writes (∂K/∂θ) v for each set, in a row of `products` for each free parameter. Each K's
    /// diagonal is taken as `inflation` times its size, as after a jitter.
    ///
    /// # Errors
    ///
    /// If the sets do not suit the kernel, or the shapes of `v` and `products`.
    pub fn derivative_products_batch(
        &self,
        sets: &mut PointSets,
        v: &[Octet],
        inflation: Octet,
        products: &mut Batch,
    ) -> Result<(), Error> {
        let (PointSets { sets, count, scratch }, size) = (sets, v.len());
        let (outputs, rows) = (self.outputs(Variables::Parameters), products.shape().0);
        check_shape("the number of rows", rows.max(outputs.len()), rows)?;
        let shape = (size, products.shape().1);
        sets[..*count].iter().try_for_each(|set| self.check_pair(set, set, shape))?;
        let weights = &mut super::matrices::tile();
        for (i, first) in (0..size).step_by(LANES).enumerate() {
            for sums in &mut *scratch {
                sums.resize(sums.len().max(self.values.len()), Lanes::ZERO);
                sums[..self.values.len()].fill(Lanes::ZERO);
            }
            for (lane, (set, sums)) in sets[..*count].iter().zip(&mut *scratch).enumerate() {
                for (j, v) in v.chunks(LANES).enumerate() {
                    let (weights, own) =
                        (&mut weights[..v.len()], if j == i { inflation.0[lane] } else { 1.0 });
                    vectorized!(for (column, (w, v)) in weights.iter_mut().zip(v).enumerate() {
                        *w = v.0[lane].into();
                        w.0[column] *= own;
                    });
                    let pair = self.pair(set, i, set, j);
                    self.structure.plan.contract(Variables::Parameters, pair, weights, sums)?;
                }
            }
            for (row, &(place, slope)) in outputs.iter().enumerate() {
                let entries = &mut products[row][first..size.min(first + LANES)];
                transpose(scratch.each_ref().map(|sums| &sums[place]), entries);
                vectorized!(for entry in entries {
                    *entry *= slope;
                });
            }
        }
        Ok(())
    }
}

/// Entry i takes lane i of each source.
#[inline(always)]
fn transpose(sources: [&Lanes; BATCH], entries: &mut [Octet]) {
    vectorized!(for (i, entry) in entries.iter_mut().enumerate().take(LANES) {
        *entry = Octet::from_fn(|lane| sources[lane].0[i]);
    });
}

//! Many small factorisations at once, one in each lane. No back end is involved, and no lane's
//! result depends on another's.

use gp_simd::{BATCH, Batch, Octet, vectorized};

use crate::cholesky::smallest_pivot;

const BLOCK: usize = Batch::BLOCK;
type Block = [[Octet; BLOCK]; BLOCK];

/// The factors A = L Lᵀ of a [`Batch`] of symmetric matrices.
///
/// ```
/// let mut factor = gp_linalg::BatchCholesky::default();
/// let a = factor.matrices(2);
/// (a[0][0], a[1][0], a[1][1]) = (4.0.into(), 2.0.into(), 5.0.into());
/// factor.factor();
/// assert_eq!(factor.pivot(1).0, [4.0; 8]);
/// ```
#[derive(Clone, Debug, Default)]
pub struct BatchCholesky {
    /// L below the diagonal, and A on it.
    lower: Batch,
    /// Lᵢᵢ² and 1 / Lᵢᵢ.
    pivots: Vec<Octet>,
    inverse_roots: Vec<Octet>,
}

impl BatchCholesky {
    /// The matrices of this order, whose lower triangles are to be written before each
    /// [`factor`](Self::factor).
    pub fn matrices(&mut self, order: usize) -> &mut Batch {
        self.lower.reshape(order, order);
        &mut self.lower
    }

    /// Factors them in place. A matrix that is not positive definite leaves NaN in its lane, from
    /// the row after the pivot at fault.
    pub fn factor(&mut self) {
        let Self { lower, pivots, inverse_roots } = self;
        let order = lower.shape().0;
        let padded = order.next_multiple_of(BLOCK);
        for row in order..padded {
            lower[row][..row].fill(Octet::ZERO);
            lower[row][row] = 1.0.into();
        }
        pivots.resize(padded, Octet::ZERO);
        inverse_roots.resize(padded, Octet::ZERO);
        vectorized!(for row in (0..padded).step_by(BLOCK) {
            for column in (0..row).step_by(BLOCK) {
                let solved = solve_block(lower, row, lower, inverse_roots, column);
                store(&solved, lower, row, column);
            }
            let mut block = remainder(lower, row, lower, row);
            for j in 0..BLOCK {
                let inverse = block[j][j].map(|pivot| pivot.sqrt().recip());
                (pivots[row + j], inverse_roots[row + j]) = (block[j][j], inverse);
                for i in j + 1..BLOCK {
                    block[i][j] *= inverse;
                    lower[row + i][row + j] = block[i][j];
                    for k in j + 1..=i {
                        block[i][k] = (block[i][j] * -1.0).mul_add(block[k][j], block[i][k]);
                    }
                }
            }
        });
    }

    /// Lᵢᵢ²: the variance of entry i given the earlier ones.
    pub fn pivot(&self, i: usize) -> Octet {
        self.pivots[i]
    }

    /// Aᵢᵢ.
    pub fn diagonal(&self, i: usize) -> Octet {
        self.lower[i][i]
    }

    /// For each matrix, the first of its leading `count` pivots that is lost in rounding, or is not
    /// positive.
    pub fn lost_pivots(&self, count: usize) -> [Option<usize>; BATCH] {
        let (least, mut first) = (smallest_pivot(self.lower.shape().0), Octet::from(-1.0));
        vectorized!(for i in (0..count).rev() {
            let (pivot, floor) = (self.pivots[i], self.lower[i][i] * least);
            first = Octet::from_fn(|l| if pivot.0[l] > floor.0[l] { first.0[l] } else { i as f64 });
        });
        first.0.map(|pivot| (pivot >= 0.0).then_some(pivot as usize))
    }

    /// Writes the weights w, of which the last is 1, that leave the least variance wᵀA w. That is
    /// the last pivot, which need not be positive.
    pub fn residual_weights(&self, weights: &mut Vec<Octet>) {
        let Some(last) = self.lower.shape().0.checked_sub(1) else { return weights.clear() };
        weights.clear();
        weights.resize(last + 1, Octet::ZERO);
        vectorized!(for i in (0..=last).rev() {
            weights[i] = if i == last { 1.0.into() } else { weights[i] * self.inverse_roots[i] };
            let minus = weights[i] * -1.0;
            for (weight, entry) in weights[..i].iter_mut().zip(&self.lower[i]) {
                *weight = entry.mul_add(minus, *weight);
            }
        });
    }

    /// B ← B L⁻ᵀ.
    ///
    /// # Panics
    ///
    /// If B has fewer columns than L.
    pub fn whiten_rows(&self, b: &mut Batch) {
        vectorized!(for row in (0..b.shape().0).step_by(BLOCK) {
            for column in (0..self.pivots.len()).step_by(BLOCK) {
                let solved = solve_block(b, row, &self.lower, &self.inverse_roots, column);
                store(&solved, b, row, column);
            }
        });
    }
}

/// Adds B Bᵀ, over B's first `columns`, to the lower triangle of `sums`.
///
/// # Panics
///
/// If `sums` has fewer rows or columns than B has rows, or B has too few columns.
pub fn add_batch_gram(sums: &mut Batch, b: &Batch, columns: usize) {
    vectorized!(for row in (0..b.shape().0).step_by(BLOCK) {
        for column in (0..=row).step_by(BLOCK) {
            let block = products(b.block(row, columns), b.block(column, columns));
            for (i, products) in block.iter().enumerate() {
                for (sum, product) in sums[row + i][column..].iter_mut().zip(products) {
                    *sum += *product;
                }
            }
        }
    });
}

/// The dot product of each row of `a` with each of `b`.
#[inline(always)]
fn products(a: [&[Octet]; BLOCK], b: [&[Octet]; BLOCK]) -> Block {
    let mut sums = [[Octet::ZERO; BLOCK]; BLOCK];
    for k in 0..a[0].len() {
        for i in 0..BLOCK {
            for j in 0..BLOCK {
                sums[i][j] = a[i][k].mul_add(b[j][k], sums[i][j]);
            }
        }
    }
    sums
}

/// B's block at (`row`, `column`), less what the finished columns before it account for.
#[inline(always)]
fn remainder(b: &Batch, row: usize, lower: &Batch, column: usize) -> Block {
    let mut block = products(b.block(row, column), lower.block(column, column));
    for (i, sums) in block.iter_mut().enumerate() {
        for (sum, entry) in sums.iter_mut().zip(&b[row + i][column..column + BLOCK]) {
            *sum = *entry - *sum;
        }
    }
    block
}

/// The block of B L⁻ᵀ at (`row`, `column`), where B already holds the blocks to its left.
#[inline(always)]
fn solve_block(
    b: &Batch,
    row: usize,
    lower: &Batch,
    inverse_roots: &[Octet],
    column: usize,
) -> Block {
    let mut block = remainder(b, row, lower, column);
    for j in 0..BLOCK {
        let (entries, inverse) =
            (&lower[column + j][column..column + j], inverse_roots[column + j]);
        for solved in &mut block {
            for k in 0..j {
                solved[j] = (entries[k] * -1.0).mul_add(solved[k], solved[j]);
            }
            solved[j] *= inverse;
        }
    }
    block
}

#[inline(always)]
fn store(block: &Block, b: &mut Batch, row: usize, column: usize) {
    for (i, entries) in block.iter().enumerate() {
        b[row + i][column..column + BLOCK].copy_from_slice(entries);
    }
}

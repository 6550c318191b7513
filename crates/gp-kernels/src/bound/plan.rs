//! Sums and products of leaves, evaluated on one pair of blocks.

use std::sync::Arc;

use gp_simd::{LANES, Lanes, vectorized};

use crate::points::Block;
use crate::tile::Layout;
use crate::{Covariance, Error, RowSums, Tile};

/// A kernel's tree, with its parameters replaced by their places in one list of values.
#[derive(Clone)]
pub(super) enum Plan {
    Leaf(Arc<dyn Covariance>, Layout),
    Sum(Vec<Plan>),
    /// The variances are kept apart, as they need no tile. A lone variance has no factors.
    Product {
        variances: Vec<usize>,
        factors: Vec<Plan>,
    },
}

/// Two blocks of points and all the kernel's values.
#[derive(Clone, Copy)]
pub(super) struct Pair<'a> {
    pub rows: Block<'a>,
    pub columns: Block<'a>,
    pub values: &'a [f64],
}

/// What to differentiate in. The sums are indexed by value or by input to match.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Variables {
    Parameters,
    Inputs,
}

impl<'a> Pair<'a> {
    pub fn tile(self, layout: &'a Layout) -> Tile<'a> {
        Tile { rows: self.rows, columns: self.columns, values: self.values, layout }
    }

    fn product(self, variances: &[usize]) -> f64 {
        variances.iter().map(|&index| self.values[index]).product()
    }
}

impl Plan {
    pub fn fill(&self, pair: Pair<'_>, k: &mut [Lanes]) {
        match self {
            Self::Leaf(covariance, layout) => covariance.fill(&pair.tile(layout), k),
            Self::Sum(terms) => combine::<false>(terms, pair, k),
            Self::Product { variances, factors } => {
                combine::<true>(factors, pair, k);
                let scale = pair.product(variances);
                vectorized!(for k in k {
                    *k *= scale;
                });
            }
        }
    }

    pub fn diagonal(&self, points: Block<'_>, values: &[f64]) -> Lanes {
        let pair = Pair { rows: points, columns: points, values };
        let each = |part: &Self| part.diagonal(points, values);
        match self {
            Self::Leaf(covariance, layout) => covariance.diagonal(&pair.tile(layout)),
            Self::Sum(terms) => terms.iter().map(each).fold(Lanes::ZERO, |sum, term| sum + term),
            Self::Product { variances, factors } => {
                factors.iter().map(each).fold(1.0.into(), |all: Lanes, factor| all * factor)
                    * pair.product(variances)
            }
        }
    }

    /// Adds Σⱼ wᵢⱼ ∂kᵢⱼ to `sums` in natural units. For parameters it returns Σⱼ wᵢⱼ kᵢⱼ.
    pub fn contract(
        &self,
        variables: Variables,
        pair: Pair<'_>,
        w: &[Lanes],
        sums: &mut [Lanes],
    ) -> Result<Lanes, Error> {
        match self {
            Self::Leaf(covariance, layout) => {
                let (tile, sums) = (pair.tile(layout), &mut RowSums { sums, layout });
                match variables {
                    Variables::Parameters => Ok(covariance.contract(&tile, w, sums)),
                    Variables::Inputs => {
                        covariance.contract_inputs(&tile, w, sums).map(|()| Lanes::ZERO)
                    }
                }
            }
            Self::Sum(terms) => terms.iter().try_fold(Lanes::ZERO, |total, term| {
                Ok(total + term.contract(variables, pair, w, sums)?)
            }),
            Self::Product { variances, factors } => {
                let (scale, scaled) =
                    (pair.product(variances), &mut [Lanes::ZERO; LANES][..w.len()]);
                vectorized!(for (scaled, w) in scaled.iter_mut().zip(w) {
                    *scaled = *w * scale;
                });
                let total = contract_product(factors, variables, pair, scaled, sums)?;
                for &index in variances.iter().filter(|_| variables == Variables::Parameters) {
                    sums[index] += total * pair.values[index].recip();
                }
                Ok(total)
            }
        }
    }

    /// The number of leaves and of inputs that they read, which set the cost of an entry.
    pub fn size(&self) -> (usize, usize) {
        match self {
            Self::Leaf(_, layout) => (1, layout.inputs.len()),
            Self::Sum(parts) | Self::Product { factors: parts, .. } => {
                parts.iter().map(Self::size).fold((0, 0), |a, b| (a.0 + b.0, a.1 + b.1))
            }
        }
    }
}

/// Writes the product of the parts, or their sum.
fn combine<const PRODUCT: bool>(parts: &[Plan], pair: Pair<'_>, k: &mut [Lanes]) {
    let Some((first, rest)) = parts.split_first() else { return k.fill(1.0.into()) };
    first.fill(pair, k);
    for part in rest {
        let next = &mut [Lanes::ZERO; LANES][..k.len()];
        part.fill(pair, next);
        vectorized!(for (k, next) in k.iter_mut().zip(next) {
            *k = if PRODUCT { *k * *next } else { *k + *next };
        });
    }
}

/// Each half of a product takes the weights times the other half. Dividing the whole by a factor
/// would fail where that factor underflows.
fn contract_product(
    factors: &[Plan],
    variables: Variables,
    pair: Pair<'_>,
    w: &[Lanes],
    sums: &mut [Lanes],
) -> Result<Lanes, Error> {
    match factors {
        [] => Ok(w.iter().fold(Lanes::ZERO, |sum, w| sum + *w)),
        [only] => only.contract(variables, pair, w, sums),
        _ => {
            let (left, right) = factors.split_at(factors.len() / 2);
            let (weights, mut total) = (&mut [Lanes::ZERO; LANES][..w.len()], Lanes::ZERO);
            for (half, other) in [(left, right), (right, left)] {
                combine::<true>(other, pair, weights);
                vectorized!(for (weight, w) in weights.iter_mut().zip(w) {
                    *weight *= *w;
                });
                total = contract_product(half, variables, pair, weights, sums)?;
            }
            Ok(total)
        }
    }
}

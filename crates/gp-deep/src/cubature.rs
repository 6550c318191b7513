//! Rules for averaging over a standard normal vector.

use std::f64::consts::PI;

use gp_core::quadrature::hermite;
use gp_scoring::Normal;
use nalgebra::DMatrix;

/// Half of the nodes; the rest are their negatives.
const HALF: usize = 32;

/// Equally weighted nodes, a row each, whose mean and covariance are exact: a spiral in two
/// dimensions, and scrambled Sobol points in others. There are 64 up to 16 dimensions.
pub fn nodes(dimensions: usize) -> DMatrix<f64> {
    let count = HALF.max((2 * dimensions).next_power_of_two());
    let half = DMatrix::from_fn(count, dimensions, |point, axis| {
        let k = point as f64;
        if dimensions == 2 {
            let (radius, angle) = (
                (-2.0 * (1.0 - (k + 0.5) / HALF as f64).ln()).sqrt(),
                k * PI * (5f64.sqrt() - 1.0) / 2.0,
            );
            return radius * [angle.cos(), angle.sin()][axis];
        }
        let table = sobol_burley::NUM_DIMENSIONS;
        let uniform = sobol_burley::sample(point as u32, axis as u32 % table, axis as u32 / table);
        Normal::quantile_of(0.0, 1.0, f64::from(uniform).clamp(1e-7, 1.0 - 1e-7))
    });
    let moments = half.tr_mul(&half) / count as f64;
    let whitened =
        moments.cholesky().and_then(|factor| factor.l().solve_lower_triangular(&half.transpose()));
    let half = whitened.map_or(half, |columns| columns.transpose());
    DMatrix::from_fn(2 * count, dimensions, |point, axis| {
        if point < count { half[(point, axis)] } else { -half[(point - count, axis)] }
    })
}

/// [`nodes`], each with its weight.
pub fn even_rule(dimensions: usize) -> Vec<(Vec<f64>, f64)> {
    let nodes = nodes(dimensions);
    nodes
        .row_iter()
        .map(|node| (node.iter().copied().collect(), (nodes.nrows() as f64).recip()))
        .collect()
}

/// The product of Gauss–Hermite rules with these numbers of points.
pub fn product_rule(counts: &[usize]) -> Vec<(Vec<f64>, f64)> {
    counts.iter().fold(vec![(Vec::new(), 1.0)], |rule, &count| {
        let axis = hermite(count);
        let extend = |(node, weight): &(Vec<f64>, f64)| {
            axis.iter()
                .map(|&(t, share)| ([node, &[t][..]].concat(), weight * share))
                .collect::<Vec<_>>()
        };
        rule.iter().flat_map(extend).collect()
    })
}

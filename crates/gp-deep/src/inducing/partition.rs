//! Overlapping sets of inducing points, for local experts.

use nalgebra::{DMatrix, DVector};

use super::{Centres, MAX_EXPERTS, Point, centres, range};
use crate::error::{Refusal, check_count};

/// What a group borrows from its neighbours, as a share of its size.
const OVERLAP: f64 = 0.1;

/// Groups of one size about k-means centres. The points with the most to lose choose first.
pub fn split(pool: &[Point], experts: usize, units: &[f64], seed: u64) -> Vec<Vec<Point>> {
    let middles = centres(pool, experts, units, seed);
    let (capacity, table) = (pool.len().div_ceil(middles.len()), Centres::new(&middles, units));
    let stake = |point: &Point| {
        let (low, high) = range(table.squared_distances(point).into_iter());
        high - low
    };
    let mut order: Vec<(f64, usize)> = pool.iter().map(stake).zip(0..).collect();
    order.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut groups = vec![Vec::new(); middles.len()];
    for (_, point) in order {
        let open = groups
            .iter_mut()
            .zip(table.squared_distances(&pool[point]))
            .filter(|(group, _)| group.len() < capacity);
        if let Some((group, _)) = open.min_by(|a, b| a.1.total_cmp(&b.1)) {
            group.push(point);
        }
    }
    groups.retain(|group| !group.is_empty());
    let scaled = DMatrix::from_fn(units.len(), pool.len(), |axis, point| {
        (pool[point][axis] - pool[0][axis]) / units[axis]
    });
    groups
        .into_iter()
        .map(|group| {
            with_borrowed(group, &scaled).into_iter().map(|point| pool[point].clone()).collect()
        })
        .collect()
}

/// Adds the nearest outside points by the group's own Mahalanobis distance. `pool` has a column each.
fn with_borrowed(mut group: Vec<usize>, pool: &DMatrix<f64>) -> Vec<usize> {
    group.sort_unstable();
    let mean = pool.select_columns(&group).column_mean();
    let centred = DMatrix::from_fn(pool.nrows(), pool.ncols(), |axis, point| {
        pool[(axis, point)] - mean[axis]
    });
    let own = centred.select_columns(&group);
    let scatter = &own * own.transpose();
    let ridge = DVector::repeat(pool.nrows(), 1e-3 * scatter.trace() / pool.nrows() as f64);
    let factor = (scatter + DMatrix::from_diagonal(&ridge)).cholesky();
    let whitened =
        factor.and_then(|factor| factor.l().solve_lower_triangular(&centred)).unwrap_or(centred);
    let outside = (0..pool.ncols()).filter(|point| group.binary_search(point).is_err());
    let mut outside: Vec<(f64, usize)> =
        outside.map(|point| (whitened.column(point).norm_squared(), point)).collect();
    outside.sort_by(|a, b| a.0.total_cmp(&b.0));
    let borrowed = (OVERLAP * group.len() as f64).round() as usize;
    group.extend(outside.into_iter().take(borrowed).map(|(_, point)| point));
    group
}

/// Along each axis, block k takes the lattice's nodes from k · `block` to (k + 1) · `block` + 1.
pub fn grid(rows: &[Point], spacing: f64, block: usize) -> Result<Vec<Vec<Point>>, Refusal> {
    let mut experts: Vec<Vec<Point>> = vec![vec![Vec::new()]];
    for axis in 0..rows[0].len() {
        let (low, high) = range(rows.iter().map(|row| row[axis]));
        let blocks = (((high - low) / (spacing * block as f64)).ceil() as usize).max(1);
        check_count(
            "the number of blocks in its grid",
            1,
            MAX_EXPERTS,
            blocks.saturating_mul(experts.len()),
        )?;
        let node = |node: usize| {
            0.5 * (low + high) + spacing * (node as f64 - 0.5 * (blocks * block + 1) as f64)
        };
        let extend = |expert: &[Point], k: usize| {
            let along = |point: &Point| {
                (k * block..(k + 1) * block + 2)
                    .map(|place| [point, &[node(place)][..]].concat())
                    .collect::<Vec<_>>()
            };
            expert.iter().flat_map(along).collect()
        };
        experts =
            experts.iter().flat_map(|expert| (0..blocks).map(|k| extend(expert, k))).collect();
    }
    Ok(experts)
}

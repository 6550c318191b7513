//! Samples of the training rows that keep both their extent and their close pairs.

use nalgebra::DMatrix;
use rand::Rng;
use rand::seq::SliceRandom;

/// The rows in each clump.
const CLUMP: usize = 8;

/// The given inputs of each row, in standard deviations, with a row in each column.
pub(super) fn standardized(x: &DMatrix<f64>, inputs: &[usize]) -> DMatrix<f64> {
    let mut z = x.select_columns(inputs);
    for mut column in z.column_iter_mut() {
        column.add_scalar_mut(-column.mean());
        column /= (column.norm_squared() / x.nrows() as f64).sqrt().max(f64::MIN_POSITIVE);
    }
    z.transpose()
}

fn squared_distances(z: &DMatrix<f64>, from: usize) -> impl Iterator<Item = f64> {
    let centre = z.column(from);
    z.column_iter().map(move |point| point.iter().zip(&centre).map(|(a, b)| (a - b).powi(2)).sum())
}

/// The lower quartile of the distance to the nearest neighbour.
pub(super) fn neighbour_distance(z: &DMatrix<f64>) -> f64 {
    let nearest =
        |row| squared_distances(z, row).filter(|&d| d > 0.0).fold(f64::INFINITY, f64::min);
    let mut distances: Vec<f64> =
        (0..z.ncols()).step_by(z.ncols().div_ceil(32)).map(nearest).collect();
    distances.sort_by(f64::total_cmp);
    Some(distances[distances.len() / 4].sqrt()).filter(|d| d.is_finite()).unwrap_or(1.0)
}

/// An order of `count` rows whose every prefix is a good sample: half are scattered, and half lie in
/// clumps of neighbours. A plain random sample would take structure at short range for noise. A
/// clump costs a pass over the rows, so there are none after the first `clumped` rows.
pub(super) fn order(
    z: &DMatrix<f64>,
    (clumped, count): (usize, usize),
    rng: &mut impl Rng,
) -> Vec<usize> {
    let mut shuffled: Vec<usize> = (0..z.ncols()).collect();
    shuffled.shuffle(rng);
    let (mut order, mut taken) = (Vec::new(), vec![false; z.ncols()]);
    for (turn, row) in shuffled.into_iter().enumerate() {
        if order.len() >= count {
            break;
        }
        let mut rows = vec![(0.0, row)];
        if turn % CLUMP == 0 && order.len() < clumped {
            rows = squared_distances(z, row).zip(0..).filter(|&(_, row)| !taken[row]).collect();
            if rows.len() > CLUMP {
                rows.select_nth_unstable_by(CLUMP, |a, b| a.0.total_cmp(&b.0));
                rows.truncate(CLUMP);
                rows.sort_unstable_by_key(|&(_, row)| row);
            }
        }
        order.extend(
            rows.iter()
                .map(|&(_, row)| row)
                .filter(|&row| !std::mem::replace(&mut taken[row], true)),
        );
    }
    order.truncate(count);
    order
}

//! Draws from normal laws over locations, and the exact kernel averaged over them.

use gp_benches::networks::{Family, normals};
use gp_deep::ExpertColumn;
use nalgebra::{DMatrix, DVector, RowDVector};
use rand::rngs::StdRng;

/// The draws that are held at once.
const BATCH: usize = 500;

/// The normal law of one column at some locations.
pub struct Law {
    mean: RowDVector<f64>,
    /// Each location's response, in a column, to the normals that all share.
    loadings: DMatrix<f64>,
    /// The sd of what the first locations have besides.
    own: DVector<f64>,
}

impl Law {
    pub fn new(mean: &[f64], covariance: &DMatrix<f64>) -> Self {
        let loadings = inverse_square_root(covariance) * covariance;
        Self { mean: RowDVector::from_row_slice(mean), loadings, own: DVector::zeros(0) }
    }

    /// At the rows, and then at the inducing locations. Given the latter, the rows are independent.
    pub fn of_signal(column: &ExpertColumn) -> Self {
        let (rows, points) = column.covariance.shape();
        let mut with_inducing =
            column.covariance.transpose().resize_horizontally(rows + points, 0.0);
        with_inducing.columns_mut(rows, points).copy_from(&column.inducing_covariance);
        let loadings = inverse_square_root(&column.inducing_covariance) * with_inducing;
        let own = DVector::from_fn(rows, |row, _| {
            (column.variance[row] - loadings.column(row).norm_squared()).max(0.0).sqrt()
        });
        Self { mean: [&column.mean[..], &column.inducing_mean].concat().into(), loadings, own }
    }

    /// A draw in each row.
    pub fn draw(&self, count: usize, rng: &mut StdRng) -> DMatrix<f64> {
        let mut draws = normals(count, self.loadings.nrows(), rng) * &self.loadings;
        for (location, mut column) in draws.column_iter_mut().enumerate() {
            column.add_scalar_mut(self.mean[location]);
            if let Some(&sd) = self.own.get(location) {
                column += sd * normals(count, 1, rng);
            }
        }
        draws
    }
}

/// V Λ^(−1/2) Vᵀ, with 0 for the directions whose variance is only rounding.
fn inverse_square_root(covariance: &DMatrix<f64>) -> DMatrix<f64> {
    let eigen = covariance.clone().symmetric_eigen();
    let least = 1e-12 * eigen.eigenvalues.max();
    let scales =
        eigen.eigenvalues.map(|value| if value > least { value.sqrt().recip() } else { 0.0 });
    // The symmetric root, unlike the eigenvectors' signs and order, does not jump with rounding.
    &eigen.eigenvectors * DMatrix::from_diagonal(&scales) * eigen.eigenvectors.transpose()
}

/// The exact kernel between each pair of locations, averaged over `count` draws. `draw` gives some
/// more of each input, as [`Law::draw`] does and in practical ranges.
pub fn averaged_kernel(
    family: Family,
    pairs: &[(usize, usize)],
    count: usize,
    mut draw: impl FnMut(usize) -> Vec<DMatrix<f64>>,
) -> Vec<f64> {
    let (batches, mut squares) = (count.div_ceil(BATCH), DVector::zeros(BATCH));
    let (mut averages, shares) =
        (vec![0.0; pairs.len()], DVector::repeat(BATCH, ((batches * BATCH) as f64).recip()));
    for _ in 0..batches {
        let inputs = draw(BATCH);
        for (average, &(i, j)) in averages.iter_mut().zip(pairs) {
            squares.as_mut_slice().fill(0.0);
            for draws in &inputs {
                let [a, b] = [i, j].map(|location| &draws.as_slice()[location * BATCH..][..BATCH]);
                let each = squares.as_mut_slice().iter_mut().zip(a.iter().zip(b));
                each.for_each(|(sum, (a, b))| *sum += (a - b).powi(2));
            }
            family.correlate(squares.as_mut_slice());
            *average += squares.dot(&shares);
        }
    }
    averages
}

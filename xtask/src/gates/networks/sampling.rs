//! Draws from normal laws over locations, and the exact kernel averaged over them.

use gp_benches::networks::{Family, normals};
use gp_deep::ExpertColumn;
use nalgebra::{DMatrix, DVector, RowDVector};
use rand::rngs::StdRng;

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

/// The exact kernel between two locations at each draw. Each input's draws are in practical ranges.
pub fn kernel_draws(
    family: Family,
    inputs: &[DMatrix<f64>],
    (i, j): (usize, usize),
) -> DVector<f64> {
    let mut squares = DVector::zeros(inputs[0].nrows());
    for draws in inputs {
        let (a, b) = (draws.column(i), draws.column(j));
        let pairs = squares.as_mut_slice().iter_mut().zip(a.as_slice().iter().zip(b.as_slice()));
        pairs.for_each(|(sum, (a, b)): (&mut f64, _)| *sum += (a - b).powi(2));
    }
    family.correlate(squares.as_mut_slice());
    squares
}

//! Gauss rules, as nodes with weights that sum to 1.

use nalgebra::DMatrix;

/// The rule for a standard normal variable.
pub fn hermite(count: usize) -> Vec<(f64, f64)> {
    gauss_rule(count, f64::sqrt)
}

/// The rule for a uniform variable on [0, 1].
pub(crate) fn legendre(count: usize) -> Vec<(f64, f64)> {
    let rule = gauss_rule(count, |k| k / (4.0 * k * k - 1.0).sqrt());
    rule.into_iter().map(|(node, weight)| (0.5 + 0.5 * node, weight)).collect()
}

/// From the eigenvectors of the Jacobi matrix, which has `beside(k)` next to its diagonal in row k.
fn gauss_rule(count: usize, beside: impl Fn(f64) -> f64) -> Vec<(f64, f64)> {
    if count == 0 {
        return Vec::new();
    }
    let entry = |i: usize, j: usize| if i.abs_diff(j) == 1 { beside(i.max(j) as f64) } else { 0.0 };
    let eigen = DMatrix::from_fn(count, count, entry).symmetric_eigen();
    eigen.eigenvalues.iter().zip(&eigen.eigenvectors.row(0)).map(|(&x, v)| (x, v * v)).collect()
}

//! A GP node's posterior, rebuilt from its parameters with nalgebra for the Monte Carlo references.

use anyhow::{Context, Result};
use gp_benches::networks::{Family, normals};
use gp_deep::Member;
use nalgebra::{DMatrix, DVector};
use rand::rngs::StdRng;

/// One output of a node that has one expert. K is its kernel among the inducing points with the
/// nugget, and B = K + diag(δ). At a kernel row l, the mean is l α + bias and the variance 1 − l B⁻¹ lᵀ.
pub struct Weights {
    pub alpha: DVector<f64>,
    pub bias: f64,
    /// δ and the nugget.
    pub noise: DVector<f64>,
    /// B.
    pub noisy_gram: DMatrix<f64>,
    /// L⁻ᵀ, where L Lᵀ = K.
    pub whitener: DMatrix<f64>,
    /// R, where R Rᵀ = K⁻¹ − B⁻¹: a draw of the weights is α + R η.
    pub root: DMatrix<f64>,
}

impl Weights {
    pub fn of(member: &Member, node: &str, output: usize) -> Result<Self> {
        let [_, gram] = member.expert_kernels(node, 0, &member.inducing_locations()[0])?;
        let (size, nugget) = (gram.nrows(), member.nugget());
        let own = |name| {
            let values = member.parameter(&format!("{node}.{name}"))?;
            anyhow::Ok(DVector::from_column_slice(&values[output * size..][..size]))
        };
        let (delta, identity) = (own("pseudo_noise")?, DMatrix::identity(size, size));
        let kernel = gram + nugget * &identity;
        let whitener = inverse_root(&kernel)?;
        let lower = &kernel * &whitener;
        let precision = lower.tr_mul(&DMatrix::from_diagonal(&delta.map(f64::recip))) * lower;
        Ok(Self {
            alpha: &whitener * own("mean")?,
            bias: member.parameter(&format!("{node}.bias"))?[0],
            noise: delta.add_scalar(nugget),
            noisy_gram: kernel + DMatrix::from_diagonal(&delta),
            root: &whitener * inverse_root(&(precision + identity))?,
            whitener,
        })
    }
}

/// L⁻ᵀ, where L is the Cholesky factor.
pub fn inverse_root(matrix: &DMatrix<f64>) -> Result<DMatrix<f64>> {
    let lower = matrix.clone().cholesky().context("a matrix is not positive definite")?.unpack();
    let identity = DMatrix::identity(lower.nrows(), lower.nrows());
    lower.tr_solve_lower_triangular(&identity).context("a factor is singular")
}

/// |l W|² for each row l of `kernel`.
pub fn squared_norms(kernel: &DMatrix<f64>, weights: &DMatrix<f64>) -> DVector<f64> {
    (kernel * weights).map(|value| value * value).column_sum()
}

/// A node's practical range along each of its `width` inputs.
pub fn ranges(member: &Member, node: &str, family: Family, width: usize) -> Result<Vec<f64>> {
    let scales = member.parameter(&format!("{node}.length_scale"))?;
    Ok(scales.iter().cycle().take(width).map(|scale| scale / family.unit_scale()).collect())
}

/// Gives an untrained node standard normal whitened means, and one pseudo-noise.
pub fn randomise(member: &mut Member, node: &str, noise: f64, rng: &mut StdRng) -> Result<()> {
    let name = format!("{node}.mean");
    member.set_parameter(&name, normals(member.parameter(&name)?.len(), 1, rng).as_slice())?;
    Ok(member.set_parameter(&format!("{node}.pseudo_noise"), &[noise])?)
}

//! Examples small enough to work by hand.

use anyhow::Result;
use gp_benches::data::Csv;
use gp_core::kernels::rbf;
use gp_core::{Gp, Mean, Noise};
use gp_linalg::Cholesky;
use gp_scoring::{Normal, coverage, crps, log_score};
use nalgebra::{DMatrix, dmatrix};

use super::Section;

pub fn compute(section: &mut Section) -> Result<()> {
    section.text(
        "From *Gaussian processes, scoring rules and calibration*. The mean is zero, the kernel is \
         `1·RBF(1)`, and nothing is fitted.",
    );
    two_points(section)?;
    one_point(section)?;
    coverage_error(section)?;
    determinant(section)
}

/// 1 · RBF(1) about a mean of zero.
pub fn unit_model(noise: f64) -> Result<Gp> {
    Ok(Gp::new(1.0 * rbf(1.0), Noise::variance(noise))?.with_mean(Mean::Zero))
}

/// The factor of that model's covariance with noise 0.1.
fn factor(x: &DMatrix<f64>) -> Result<Cholesky> {
    let noise = 0.1 * DMatrix::identity(x.nrows(), x.nrows());
    Ok(Cholesky::new(&(rbf(1.0).matrix(x)? + noise))?)
}

fn two_points(section: &mut Section) -> Result<()> {
    section.text("Two points, x = (0, 1) and y = (1, 0), with noise 0.1. At x = 0.5, y is 0.8.");
    let (x, y, query, outcome) = (dmatrix![0.0; 1.0], [1.0, 0.0], dmatrix![0.5], [0.8]);
    let (factor, mut alpha) = (factor(&x)?, DMatrix::from_column_slice(2, 1, &y));
    factor.solve(&mut alpha)?;
    let lower = factor.into_lower();

    let gp = unit_model(0.1)?;
    let mut function = gp.evidence_function(&x, &y)?;
    let (evidence, gradient) = function.evaluate(&function.start())?;
    let posterior = gp.condition(&x, &y)?;
    let (latent, observed) =
        (posterior.predict_latent(&query)?, posterior.predict_observed(&query)?);
    let noiseless = Normal::from_std_dev(latent.mean(), latent.std_dev())?;
    let (latent_sd, observed_sd) = (latent.std_dev()[0], observed.std_dev()[0]);
    let inside = 2.0 * Normal::cdf_of(0.0, observed_sd, 1.96 * latent_sd) - 1.0;

    for (quantity, published, reference, ours) in [
        ("L₁₁", 1.0488, 1.0488088, lower[(0, 0)]),
        ("L₂₁", 0.5783, 0.5783043, lower[(1, 0)]),
        ("L₂₂", 0.8750, 0.8749652, lower[(1, 1)]),
        ("α₁", 1.3062, 1.3062263, alpha[0]),
        ("α₂", -0.7202, -0.7202421, alpha[1]),
        ("Mean", 0.5171, 0.5171292, latent.mean()[0]),
        ("Latent variance", 0.0873, 0.0872701, latent_sd.powi(2)),
        ("Observed variance", 0.1873, 0.1872701, observed_sd.powi(2)),
        ("Data fit", -0.6531, -0.6531131, evidence.data_fit),
        ("Complexity", 0.0859, 0.0859160, evidence.complexity),
        ("Evidence", -2.4051, -2.4050742, evidence.total()),
        ("Gradient in log v", -0.3275, -0.3275130, gradient[0]),
        ("Gradient in log ℓ", -0.1338, -0.1337746, gradient[1]),
        ("Gradient in log noise", -0.0194, -0.0193738, gradient[2]),
        ("CRPS", 0.1724, 0.1723777, crps(&outcome, &observed)?[0]),
        ("CRPS without the noise", 0.1695, 0.1695371, crps(&outcome, &noiseless)?[0]),
        ("Log score", 0.295, 0.2949745, log_score(&outcome, &observed)?[0]),
        ("Log score without the noise", 0.158, 0.1580029, log_score(&outcome, &noiseless)?[0]),
        ("True coverage of the latent ±1.96 sd band", 0.82, 0.8191020, inside),
    ] {
        section.row(quantity, ours, 7).published(published).near(reference, 1e-6);
    }
    Ok(())
}

fn one_point(section: &mut Section) -> Result<()> {
    section.text("One point, x = 0 and y = 1, with noise 0.25.");
    let posterior = unit_model(0.25)?.condition(&dmatrix![0.0], &[1.0])?;
    let latent = posterior.predict_latent(&dmatrix![0.0; 1.0])?;
    for (quantity, published, reference, ours) in [
        ("Mean at 0", 0.8, 0.8, latent.mean()[0]),
        ("Latent variance at 0", 0.2, 0.2, latent.std_dev()[0].powi(2)),
        ("Mean at 1", 0.4852, 0.4852245, latent.mean()[1]),
        ("Latent variance at 1", 0.7057, 0.7056964, latent.std_dev()[1].powi(2)),
    ] {
        section.row(quantity, ours, 7).published(published).near(reference, 1e-6);
    }
    Ok(())
}

fn coverage_error(section: &mut Section) -> Result<()> {
    section.text("A 95% interval that holds 91% of n cases.");
    let covered = |cases: usize| {
        let y: Vec<f64> = (0..cases).map(|case| if case % 100 < 91 { 0.0 } else { 9.0 }).collect();
        coverage(&y, &Normal::from_std_dev(&vec![0.0; cases], &vec![1.0; cases])?, 0.95)
    };
    let (many, few) = (covered(1000)?, covered(400)?);
    let distance = (few.expected - few.fraction) / few.standard_error;
    section
        .row("Standard error, n = 1,000", many.standard_error, 6)
        .published(0.0069)
        .near(0.006892, 5e-7);
    section
        .row("Standard error, n = 400", few.standard_error, 6)
        .published(0.0109)
        .near(0.010897, 5e-7);
    section.row("Standard errors short, n = 400", distance, 3).published(3.7).near(3.671, 5e-4);
    Ok(())
}

fn determinant(section: &mut Section) -> Result<()> {
    section.text(
        "The 400 points of `sim_logdet_400.csv` with noise 0.1, whose determinant underflows.",
    );
    let log = factor(&Csv::open("sim_logdet_400")?.matrix(&["x"])?)?.log_determinant();
    section.row("Log determinant", log, 6).published("about -860").near(-860.450714, 1e-5);
    section
        .row("Determinant", log.exp(), 0)
        .published(0)
        .reference(0)
        .require("0", log.exp() == 0.0);
    Ok(())
}

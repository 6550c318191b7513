//! The expected kernel by itself, outside any network.

use gp_kernels::Kernel;
use nalgebra::DMatrix;

use crate::data::check_inputs;
use crate::error::Refusal;
use crate::nodes::Correlation;
use crate::ops::Difference;
use crate::tape::{Array, Keys, Source, Tape, Var};
use crate::{Error, Queries, Result};

/// E k(x, x′) where each column of x − x′ is normal and independent, for a row of means and a row of
/// variances of that difference. It returns the values, and their slopes in the means.
///
/// ```
/// use gp_deep::{expected_kernel, kernels::rbf, nalgebra::dmatrix};
///
/// let (values, _) = expected_kernel(&rbf(1.0), &dmatrix![0.0], &dmatrix![3.0])?;
/// assert!((values[0] - 0.5).abs() < 1e-15);
/// # Ok::<(), gp_deep::Error>(())
/// ```
///
/// # Errors
///
/// Unless the kernel is one RBF, Matérn or rational quadratic with all its numbers written, and the
/// matrices are finite and of one shape.
pub fn expected_kernel(
    kernel: &Kernel,
    means: &DMatrix<f64>,
    variances: &DMatrix<f64>,
) -> Result<(Vec<f64>, DMatrix<f64>)> {
    let outputs = evaluate(kernel, means, variances, |correlation, columns| {
        let (value, slopes) = correlation.expected(columns, true);
        [vec![value], slopes].concat()
    })?;
    let slopes = DMatrix::from_fn(means.nrows(), means.ncols(), |row, column| {
        outputs[1 + column].get(row, 0)
    });
    Ok((outputs[0].column(0).to_vec(), slopes))
}

/// The Gaussians that stand for a kernel in its expectation: the rate w and the weight π of each term
/// of Σ π exp(−w r²), with r in length scales.
///
/// # Errors
///
/// Those of [`expected_kernel`] for the kernel, but that length scales may be left out.
pub fn mixture(kernel: &Kernel) -> Result<Vec<(f64, f64)>> {
    let tape = Tape::new();
    let (correlation, shape) =
        Correlation::written(&tape, &kernel.clone().with("length_scale", 1.0), 1)
            .map_err(refuse)?;
    let mixture = correlation.family.mixture(shape);
    let floor = (mixture.floor > 0.0).then_some((0.0, mixture.floor));
    Ok(floor
        .into_iter()
        .chain(mixture.components.iter().map(|part| (part.rate, part.weight)))
        .collect())
}

fn refuse(refusal: Refusal) -> Error {
    Error::Option { problem: format!("for an expected kernel, {}", refusal.0) }
}

/// Runs a formula of a kernel and of columns with these means and variances, on all the rows at once.
pub(crate) fn evaluate(
    kernel: &Kernel,
    means: &DMatrix<f64>,
    variances: &DMatrix<f64>,
    formula: impl for<'t> FnOnce(&Correlation<'t>, &[Difference<'t>]) -> Vec<Var<'t>>,
) -> Result<Vec<Array>> {
    check_inputs(Queries::uncertain(means, variances))?;
    if means.is_empty() {
        return Err(gp_core::Error::NoData.into());
    }
    let tape = Tape::new();
    let column = |input| Difference {
        from: tape.read(Source::Input(input)),
        to: tape.zero(),
        variance: tape.read(Source::Variance(input)),
    };
    let (correlation, _) = Correlation::written(&tape, kernel, means.ncols()).map_err(refuse)?;
    let program =
        tape.program(&formula(&correlation, &(0..means.ncols()).map(column).collect::<Vec<_>>()));
    let [mut fixed, mut rows] =
        [&program.fixed, &program.rows].map(|stage| vec![Array::default(); stage.arrays]);
    for (place, source) in &program.rows.sources {
        match *source {
            Source::Input(input) => rows[*place].set_column(means.column(input).iter().copied()),
            Source::Variance(input) => {
                rows[*place].set_column(variances.column(input).iter().copied())
            }
            _ => {}
        }
    }
    program.forward_fixed(&mut fixed, Keys::default())?;
    program.forward_rows(&fixed, &mut rows, Keys::default())?;
    Ok(program.outputs.iter().map(|slot| slot.of([&fixed, &rows]).clone()).collect())
}

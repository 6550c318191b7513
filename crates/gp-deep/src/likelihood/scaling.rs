//! What an output takes from its targets: the warps' starts, the principal axes and the z-scores.

use gp_core::Warp;
use nalgebra::DMatrix;
use serde::{Deserialize, Serialize};

use super::Output;
use crate::data::mean_and_sd;
use crate::{Error, Result};

/// The values tried for each of a warp's free numbers, and the most targets that they are tried on.
const GRID: usize = 81;
const SAMPLE: usize = 2000;

/// A categorical output has no columns.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Scaling {
    pub columns: Vec<ColumnScaling>,
    pub pca: Option<Pca>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ColumnScaling {
    pub warp: Warp,
    pub pca_warp: Warp,
    /// Of the values that come out of those.
    pub mean: f64,
    pub sd: f64,
}

/// The map u ↦ A (u − centre).
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pca {
    pub centre: Vec<f64>,
    /// A's rows: each principal axis over its sd.
    pub axes: Vec<Vec<f64>>,
}

impl Pca {
    fn new(columns: &[Vec<f64>]) -> Option<Self> {
        let centre: Vec<f64> = columns.iter().map(|column| mean_and_sd(column).0).collect();
        let centred = DMatrix::from_fn(columns[0].len(), columns.len(), |row, column| {
            columns[column][row] - centre[column]
        });
        let rows = centred.nrows() as f64;
        let svd = centred.try_svd(false, true, f64::EPSILON, 10_000)?;
        let (values, directions) = (svd.singular_values, svd.v_t?);
        let axis = |k: usize| {
            // The sign of an axis is free, so its largest entry is made positive.
            let direction = directions.row(k).transpose();
            (&direction * (direction[direction.iamax()].signum() * rows.sqrt() / values[k]))
                .data
                .into()
        };
        (values.len() == columns.len() && values.min() > 1e-10 * values.max())
            .then(|| Self { centre, axes: (0..values.len()).map(axis).collect() })
    }

    pub fn matrix(&self) -> DMatrix<f64> {
        DMatrix::from_fn(self.axes.len(), self.axes.len(), |axis, column| self.axes[axis][column])
    }

    fn apply(&self, columns: &[Vec<f64>]) -> Vec<Vec<f64>> {
        let along = |axis: &[f64], row: usize| {
            (0..axis.len()).map(|k| axis[k] * (columns[k][row] - self.centre[k])).sum()
        };
        self.axes
            .iter()
            .map(|axis| (0..columns[0].len()).map(|row| along(axis, row)).collect())
            .collect()
    }
}

impl Scaling {
    /// `first` is the output's first column of `y`.
    pub fn new(output: &Output, width: usize, y: &DMatrix<f64>, first: usize) -> Result<Self> {
        output.check_targets(width, y, first)?;
        if output.is_categorical() {
            return Ok(Self::default());
        }
        let (mut warps, mut values) = (Vec::new(), Vec::new());
        for target in first..first + width {
            let present: Vec<f64> =
                y.column(target).iter().copied().filter(|value| !value.is_nan()).collect();
            let (warp, warped) =
                start(&output.warp, &present).map_err(|error| with_true_row(error, y, target))?;
            warps.push(warp);
            values.push(warped);
        }
        let problem =
            "and the others of its output are collinear or too few, so they have no principal axes";
        let pca = output
            .pca
            .as_ref()
            .map(|_| {
                Pca::new(&values).ok_or(Error::Target { target: first, problem: problem.into() })
            })
            .transpose()?;
        let values = pca.as_ref().map(|pca| pca.apply(&values)).unwrap_or(values);
        let column = |(warp, values): (Warp, Vec<f64>)| {
            let (pca_warp, values) = start(&output.pca.clone().unwrap_or_default(), &values)?;
            let (mean, sd) = mean_and_sd(&values);
            Ok(ColumnScaling { warp, pca_warp, mean, sd })
        };
        Ok(Self { columns: warps.into_iter().zip(values).map(column).collect::<Result<_>>()?, pca })
    }

    /// Whether one that was read from a file has the right shape.
    pub fn suits(&self, output: &Output, width: usize) -> bool {
        let square = |pca: &Pca| {
            pca.centre.len() == width
                && pca.axes.len() == width
                && pca.axes.iter().all(|axis| axis.len() == width)
                && pca.matrix().is_invertible()
        };
        let sound = |column: &ColumnScaling| {
            column.sd > 0.0 && column.warp.check(true).and(column.pca_warp.check(true)).is_ok()
        };
        self.columns.len() == if output.is_categorical() { 0 } else { width }
            && self.columns.iter().all(sound)
            && self.pca.is_some() == output.pca.is_some()
            && self.pca.iter().all(square)
    }
}

impl Output {
    pub(crate) fn check_targets(&self, width: usize, y: &DMatrix<f64>, first: usize) -> Result<()> {
        for target in first..first + self.targets(width) {
            let column = y.column(target);
            let no_class = |&value: &f64| {
                !value.is_nan() && (value.fract() != 0.0 || !(0.0..width as f64).contains(&value))
            };
            let partial = |row: &usize| column[*row].is_nan() != y[(*row, first)].is_nan();
            let problem = if column.iter().all(|value| value.is_nan()) {
                "is missing in every row".into()
            } else if let Some(row) =
                column.iter().position(no_class).filter(|_| self.is_categorical())
            {
                format!(
                    "is {:?} at row {row}, but classes are whole numbers from 0 to {}",
                    column[row],
                    width - 1
                )
            } else if let Some(row) = (0..y.nrows()).find(partial).filter(|_| self.pca.is_some()) {
                format!(
                    "or target {first} is missing at row {row}, but a PCA needs all of a row's targets or none"
                )
            } else {
                continue;
            };
            return Err(Error::Target { target, problem });
        }
        Ok(())
    }
}

/// A warp's error counts only the rows that are present.
fn with_true_row(error: gp_core::Error, y: &DMatrix<f64>, target: usize) -> gp_core::Error {
    let gp_core::Error::NotPositive { warp, row, value } = error else { return error };
    let row = (0..y.nrows()).filter(|&row| !y[(row, target)].is_nan()).nth(row).unwrap_or(row);
    gp_core::Error::NotPositive { warp, row, value }
}

/// The warp under which the targets look most normal, with the warped targets. Each number that was
/// left to the data takes the best of a grid, in turn.
fn start(written: &Warp, y: &[f64]) -> gp_core::Result<(Warp, Vec<f64>)> {
    let (mut warp, sample) =
        (written.bind(y)?, y.iter().copied().step_by(y.len().div_ceil(SAMPLE)).collect::<Vec<_>>());
    let parameters = warp.parameters();
    let mut values: Vec<f64> = parameters.iter().map(|parameter| parameter.value).collect();
    let open: Vec<usize> = (0..values.len())
        .filter(|&place| written.parameters()[place].written.value().is_none())
        .collect();
    let normality = |warp: &Warp| {
        let (z, log_slopes): (Vec<f64>, Vec<f64>) = sample.iter().map(|&y| warp.forward(y)).unzip();
        mean_and_sd(&log_slopes).0 - mean_and_sd(&z).1.ln()
    };
    for &place in open.iter().cycle().take(if open.len() > 1 { 3 * open.len() } else { open.len() })
    {
        let (role, (low, high)) =
            (parameters[place].role, parameters[place].written.bounds().unwrap_or_default());
        let mut best = normality(&warp);
        for step in 0..GRID {
            let (share, mut tried) = (step as f64 / (GRID - 1) as f64, values.clone());
            tried[place] = role
                .value((1.0 - share) * role.coordinate(low) + share * role.coordinate(high))
                .clamp(low, high);
            // Binding again lets the later steps take their own numbers from what now reaches them.
            let Ok(other) = written.with_values(&tried).bind(&sample) else { continue };
            let score = normality(&other);
            if score > best && score.is_finite() {
                (best, values, warp) = (score, tried, other);
            }
        }
    }
    let warp = written.with_values(&values).bind(y)?;
    let warped = warp.differentiate(y)?.z.column(0).as_slice().to_vec();
    Ok((warp, warped))
}

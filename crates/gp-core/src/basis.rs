//! The polynomial basis of the mean, centred and scaled so that raw inputs do no harm.

use nalgebra::{DMatrix, DVector};

use crate::Mean;

/// A column is dropped when the earlier ones leave less than this share of its norm.
const DEPENDENT: f64 = 1e-7;

/// The monomials of (x − centre) / scale that the training inputs can tell apart.
#[derive(Clone, Debug)]
pub(crate) struct Basis {
    /// The inputs that each monomial multiplies.
    pub terms: Vec<Vec<usize>>,
    /// The monomials that were combinations of the earlier ones.
    pub dropped: Vec<Vec<usize>>,
    centres: Vec<f64>,
    scales: Vec<f64>,
}

impl Mean {
    pub(crate) fn coefficient_count(self, inputs: usize) -> usize {
        match self {
            Self::Zero | Self::Average => 0,
            Self::Constant => 1,
            Self::Linear => 1 + inputs,
            Self::Quadratic => (inputs + 1).saturating_mul(inputs + 2) / 2,
        }
    }
}

impl Basis {
    pub fn new(mean: Mean, x: &DMatrix<f64>) -> Self {
        let inputs = x.ncols();
        let linear = (0..inputs).map(|input| vec![input]);
        let quadratic = (0..inputs).flat_map(|i| (i..inputs).map(move |j| vec![i, j]));
        let terms = [Vec::new()].into_iter().chain(linear).chain(quadratic);
        let (centres, scales) = (x.column_iter())
            .map(|column| {
                let centre = column[0] + column.add_scalar(-column[0]).mean();
                let scale = column.add_scalar(-centre).amax();
                (centre, if scale > 0.0 { scale } else { 1.0 })
            })
            .unzip();
        let terms = terms.take(mean.coefficient_count(inputs)).collect();
        let all = Self { terms, dropped: Vec::new(), centres, scales };

        // Gram–Schmidt, in order, so that the simplest terms are the ones kept.
        let (mut terms, mut dropped, mut directions) = (Vec::new(), Vec::new(), Vec::new());
        for (term, column) in all.terms.iter().zip(all.design(x).column_iter()) {
            let mut rest: DVector<f64> = column.into();
            for direction in &directions {
                rest.axpy(-rest.dot(direction), direction, 1.0);
            }
            if rest.norm() > DEPENDENT * column.norm() {
                directions.push(rest.normalize());
                terms.push(term.clone());
            } else {
                dropped.push(term.clone());
            }
        }
        Self { terms, dropped, ..all }
    }

    /// H: a row for each point and a column for each term.
    pub fn design(&self, x: &DMatrix<f64>) -> DMatrix<f64> {
        DMatrix::from_fn(x.nrows(), self.terms.len(), |row, term| {
            let scaled =
                |&input: &usize| (x[(row, input)] - self.centres[input]) / self.scales[input];
            self.terms[term].iter().map(scaled).product()
        })
    }

    /// log det T, where the monomials of the raw inputs are H T. The restricted evidence is reported
    /// for those, so that it does not depend on this scaling.
    pub fn log_scale(&self) -> f64 {
        self.terms.iter().flatten().map(|&input| self.scales[input].ln()).sum()
    }
}

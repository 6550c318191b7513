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
            self.terms[term].iter().map(|&input| self.scaled(x, row, input)).product()
        })
    }

    /// ∂H/∂x in one input.
    pub fn design_slope(&self, x: &DMatrix<f64>, input: usize) -> DMatrix<f64> {
        DMatrix::from_fn(x.nrows(), self.terms.len(), |row, term| {
            let slope = match self.terms[term][..] {
                [i] if i == input => 1.0,
                [i, j] => {
                    f64::from(i == input) * self.scaled(x, row, j)
                        + f64::from(j == input) * self.scaled(x, row, i)
                }
                _ => 0.0,
            };
            slope / self.scales[input]
        })
    }

    /// The matrix that turns coefficients of the terms into those of the same monomials of the raw
    /// inputs.
    pub fn to_raw(&self) -> DMatrix<f64> {
        let mut matrix = DMatrix::zeros(self.terms.len(), self.terms.len());
        for (column, term) in self.terms.iter().enumerate() {
            // Each factor (x − c)/s gives either its x or its −c.
            for choice in 0..1usize << term.len() {
                let (mut monomial, mut factor) = (Vec::new(), 1.0);
                for (place, &input) in term.iter().enumerate() {
                    if choice >> place & 1 == 1 {
                        monomial.push(input)
                    } else {
                        factor *= -self.centres[input]
                    }
                    factor /= self.scales[input];
                }
                if let Some(row) = self.terms.iter().position(|term| *term == monomial) {
                    matrix[(row, column)] += factor;
                }
            }
        }
        matrix
    }

    fn scaled(&self, x: &DMatrix<f64>, row: usize, input: usize) -> f64 {
        (x[(row, input)] - self.centres[input]) / self.scales[input]
    }

    /// log det T, where the monomials of the raw inputs are H T. The restricted evidence is reported
    /// for those, so that it does not depend on this scaling.
    pub fn log_scale(&self) -> f64 {
        self.terms.iter().flatten().map(|&input| self.scales[input].ln()).sum()
    }
}

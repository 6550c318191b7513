//! The conformance test that every built-in kernel passes, for your own kernels too.

use nalgebra::{DMatrix, DVector};

use crate::{BoundKernel, Error, Kernel, KernelSpec, Points, Registry};

/// More than one tile, and a ragged one.
const POINTS: usize = 45;
const STEP: f64 = 1e-6;

/// Checks a kernel on each number of inputs from 1 to 5 that it accepts, on points in [−2, 2] with
/// one repeated: symmetry, no negative eigenvalue, the diagonal, independence of the tiling, all
/// derivatives against finite differences, and the text and serde forms.
///
/// # Errors
///
/// [`Error::Conformance`] with the first property that fails, or why the kernel binds to none.
pub fn check(kernel: &Kernel, registry: &Registry) -> Result<(), Error> {
    let mut outcome = None;
    for inputs in 1..=5 {
        let x = scattered(POINTS, inputs, 0.0);
        match kernel.bind(&Points::new(&x)?) {
            Ok(bound) => {
                let trial = Trial { bound, x };
                trial.forms(kernel, registry)?;
                trial.values()?;
                trial.parameter_derivatives()?;
                trial.input_derivatives()?;
                outcome = Some(Ok(()));
            }
            Err(error) => outcome = outcome.or(Some(Err(error))),
        }
    }
    outcome.unwrap_or(Ok(()))
}

/// Irregular but repeatable numbers in [−2, 2]. The last row repeats the first.
fn scattered(rows: usize, columns: usize, phase: f64) -> DMatrix<f64> {
    DMatrix::from_fn(rows, columns, |i, j| {
        let count = (i % (rows - 1) + 1) as f64;
        2.0 * (count * count * (j as f64 + 2.3).sqrt() + phase).sin()
    })
}

struct Trial {
    bound: BoundKernel,
    x: DMatrix<f64>,
}

impl Trial {
    fn forms(&self, written: &Kernel, registry: &Registry) -> Result<(), Error> {
        for kernel in [written, &self.bound.kernel()] {
            self.require("its text", registry.parse(&kernel.to_string())? == *kernel)?;
            self.require("its serde form", registry.build(KernelSpec::from(kernel))? == *kernel)?;
        }
        Ok(())
    }

    fn values(&self) -> Result<(), Error> {
        let points = Points::new(&self.x)?;
        let k = self.bound.matrix(&points, &points)?;
        self.close("symmetry", k.as_slice(), k.transpose().as_slice(), 1e-13)?;
        let diagonal = self.bound.diagonal(&points)?;
        self.close("the diagonal", diagonal.as_slice(), k.diagonal().as_slice(), 1e-13)?;
        let eigenvalues = k.symmetric_eigenvalues();
        self.require("positive definiteness", eigenvalues.min() >= -1e-13 * eigenvalues.max())?;
        let part = |first, count| Points::new(&self.x.rows(first, count));
        let shifted = self.bound.matrix(&part(7, 35)?, &part(40, 3)?)?;
        let expected = k.view((7, 40), (35, 3)).into_owned();
        self.close("ragged tiles", shifted.as_slice(), expected.as_slice(), 1e-13)
    }

    fn parameter_derivatives(&self) -> Result<(), Error> {
        let points = Points::new(&self.x)?;
        let mut w = scattered(POINTS, POINTS, 1.0);
        w.fill_upper_triangle_with_lower_triangle();
        let v: DVector<f64> = w.column(1).into();
        let matrices = self.bound.derivative_matrices(&points, &points)?;
        let products = self.bound.derivative_products(&points, v.as_slice())?;
        for (place, (matrix, parameter)) in matrices.iter().zip(self.bound.parameters()).enumerate()
        {
            let property = format!("the derivative in {}", parameter.name);
            self.differences(&property, matrix, |step| {
                let mut coordinates = self.bound.coordinates();
                coordinates[place] += step;
                self.bound.at(&coordinates)?.matrix(&points, &points)
            })?;
            self.close(
                &property,
                products.column(place).as_slice(),
                (matrix * &v).as_slice(),
                1e-11,
            )?;
        }
        let expected: Vec<f64> = matrices.iter().map(|matrix| matrix.dot(&w)).collect();
        w.fill_upper_triangle(f64::NAN, 1);
        self.close("the contraction", &self.bound.contract(&points, &w)?, &expected, 1e-11)
    }

    fn input_derivatives(&self) -> Result<(), Error> {
        let (rows, z) = (Points::new(&self.x)?, scattered(POINTS - 9, self.x.ncols(), 2.0));
        match self.bound.input_derivative_matrices(&rows, &rows) {
            Err(Error::NoInputDerivatives { .. }) => return Ok(()),
            other => self.require("input derivatives at repeated points", other.is_ok())?,
        }
        let (columns, w) = (Points::new(&z)?, scattered(POINTS, z.nrows(), 3.0));
        let sums = self.bound.contract_inputs(&rows, &columns, &w)?;
        for (input, matrix) in
            self.bound.input_derivative_matrices(&rows, &columns)?.iter().enumerate()
        {
            let property = format!("the derivative in input {input}");
            self.differences(&property, matrix, |step| {
                let mut x = self.x.clone();
                x.column_mut(input).add_scalar_mut(step);
                self.bound.matrix(&Points::new(&x)?, &columns)
            })?;
            let expected = matrix.component_mul(&w).column_sum();
            self.close(&property, sums.column(input).as_slice(), expected.as_slice(), 1e-11)?;
        }
        Ok(())
    }

    /// Compares `derivative` with the central difference of `moved`.
    fn differences(
        &self,
        property: &str,
        derivative: &DMatrix<f64>,
        moved: impl Fn(f64) -> Result<DMatrix<f64>, Error>,
    ) -> Result<(), Error> {
        let (above, below) = (moved(STEP)?, moved(-STEP)?);
        let error = ((&above - below) / (2.0 * STEP) - derivative).norm();
        self.require(property, error <= 1e-6 * derivative.norm() + 1e-8 * above.norm())
    }

    fn close(
        &self,
        property: &str,
        got: &[f64],
        expected: &[f64],
        tolerance: f64,
    ) -> Result<(), Error> {
        let allowed =
            tolerance * expected.iter().fold(1.0, |most: f64, value| most.max(value.abs()));
        self.require(property, got.iter().zip(expected).all(|(a, b)| (a - b).abs() <= allowed))
    }

    fn require(&self, property: &str, holds: bool) -> Result<(), Error> {
        let failure = || Error::Conformance { property: property.into(), inputs: self.x.ncols() };
        holds.then_some(()).ok_or_else(failure)
    }
}

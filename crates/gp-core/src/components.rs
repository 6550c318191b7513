//! The posterior of each term of the kernel, and of the mean.

use gp_linalg::{product, squared_row_norms};
use nalgebra::DMatrix;

use crate::marginals::Moments;
use crate::{Mean, Posterior, Result};

/// One additive part of the function. Under a warp it is a part of the warped function.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Component {
    /// The term's name, or else its first kernel's; `baseline` for the mean.
    pub name: String,
    /// Its posterior mean at each point. The components' means add up to the function's.
    pub mean: Vec<f64>,
    /// Its posterior sd. Parts that can trade a level with each other are each less sure than
    /// their sum.
    pub std_dev: Vec<f64>,
}

/// One coefficient of the mean, as a polynomial in the raw inputs.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Coefficient {
    /// Its monomial, such as `1`, `year` or `east·north`.
    pub term: String,
    /// Its posterior mean.
    pub mean: f64,
    /// Its posterior sd.
    pub std_dev: f64,
}

impl Posterior {
    /// Each term of the kernel's sum at the rows of `x`, and then the mean unless that is zero.
    ///
    /// # Errors
    ///
    /// Those of [`predict_latent`](Self::predict_latent), and Vecchia's approximation.
    pub fn components(&self, x: &DMatrix<f64>) -> Result<Vec<Component>> {
        let whole = self.solved.exact("splitting the function into components")?.projector(self);
        self.check_queries(x)?;
        let mut components = Vec::new();
        for (name, term) in self.model.kernel.terms() {
            let Moments { mean, std_dev } = whole.term(&term).moments(x)?;
            components.push(Component { name, mean, std_dev });
        }
        if self.mean() != Mean::Zero {
            let (design, trend) = (self.training.basis.design(x), self.solved.trend());
            let taken = components.iter().any(|component| component.name == "baseline");
            let name = if taken { "baseline#2" } else { "baseline" }.into();
            let mean = (&design * &trend.coefficients).add_scalar(self.training.targets.offset);
            let std_dev = squared_row_norms(&product(&design, &trend.r_inverse)?).map(f64::sqrt);
            components.push(Component {
                name,
                mean: mean.data.into(),
                std_dev: std_dev.data.into(),
            });
        }
        Ok(components)
    }

    /// The coefficients of a constant, linear or quadratic mean.
    pub fn coefficients(&self) -> Vec<Coefficient> {
        let (to_raw, trend) = (self.training.basis.to_raw(), self.solved.trend());
        let (means, variances) =
            (&to_raw * &trend.coefficients, squared_row_norms(&(&to_raw * &trend.r_inverse)));
        let coefficient = |(place, term): (usize, &Vec<usize>)| Coefficient {
            term: self.term_name(term),
            mean: means[place] + if term.is_empty() { self.training.targets.offset } else { 0.0 },
            std_dev: variances[place].sqrt(),
        };
        self.training.basis.terms.iter().enumerate().map(coefficient).collect()
    }

    pub(crate) fn term_name(&self, inputs: &[usize]) -> String {
        let name = |&input: &usize| {
            self.input_names().get(input).cloned().unwrap_or_else(|| format!("x{input}"))
        };
        inputs.iter().map(name).reduce(|a, b| format!("{a}·{b}")).unwrap_or_else(|| "1".into())
    }
}

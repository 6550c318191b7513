//! The evidence, and the evidence as a function of the parameters.

use gp_kernels::Parameter;
use nalgebra::DMatrix;

use crate::evaluation::{Derivatives, Evaluation};
use crate::exact::Workspace;
use crate::model::Model;
use crate::training::Training;
use crate::vecchia::Graph;
use crate::{Error, Gp, Noise, Result};

/// The log marginal likelihood of the targets as given, term by term.
///
/// With K the covariance of the n targets, it is −½ yᵀK⁻¹y − ½ log det K − ½ n log 2π. Where the
/// mean has m coefficients, with the monomials of the raw inputs as the columns of H, it is the
/// restricted one: y is the residual, ½ log det HᵀK⁻¹H joins the complexity, and n becomes n − m.
/// Compare restricted evidence only between models with the same mean.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Evidence {
    /// −½ yᵀK⁻¹y.
    pub data_fit: f64,
    /// −½ log det K.
    pub complexity: f64,
    /// −½ n log 2π.
    pub constant: f64,
    /// Σ log dz/dy, where there is a warp and the terms above are of the warped targets z. In the
    /// restricted evidence it is scaled by (n − m)/n, so that warps can be compared.
    pub jacobian: f64,
    /// Where the noise varies, the price of its flexibility. The total is then a lower bound.
    pub noise_penalty: Option<f64>,
    /// Whether the mean's coefficients were integrated out.
    pub restricted: bool,
}

impl Evidence {
    /// The sum of the terms.
    pub fn total(&self) -> f64 {
        self.data_fit
            + self.complexity
            + self.constant
            + self.jacobian
            + self.noise_penalty.unwrap_or(0.0)
    }

    /// What the total is, in words.
    pub fn kind(&self) -> &'static str {
        match (self.noise_penalty, self.restricted) {
            (None, false) => "log evidence",
            (None, true) => "restricted log evidence",
            (Some(_), false) => "lower bound on the log evidence",
            (Some(_), true) => "lower bound on the restricted log evidence",
        }
    }
}

/// A model's evidence on one data set at any parameters, for your own optimiser or sampler.
///
/// ```
/// use gp_core::{Gp, Mean, Noise, kernels::rbf, nalgebra::dmatrix};
///
/// let gp = Gp::new(1.0 * rbf(1.0), Noise::variance(0.1))?.with_mean(Mean::Zero);
/// let mut function = gp.evidence_function(&dmatrix![0.0; 1.0], &[1.0, 0.0])?;
/// let (evidence, gradient) = function.evaluate(&function.start())?;
/// assert_eq!(function.parameters()[1].name, "rbf.length_scale");
/// assert!((evidence.total() + 2.4051).abs() < 1e-4 && (gradient[1] + 0.1338).abs() < 1e-4);
/// # Ok::<(), gp_core::Error>(())
/// ```
#[derive(Debug)]
pub struct EvidenceFunction {
    model: Model,
    training: Training,
    graph: Option<Graph>,
    workspace: Workspace,
}

impl Gp {
    /// The evidence for these data as a function of the free parameters. Under Vecchia's
    /// approximation the neighbours are those of the parameters as written, so that it is smooth.
    ///
    /// # Errors
    ///
    /// Those of [`condition`](Self::condition), and noise that varies, which has only a bound.
    pub fn evidence_function(&self, x: &DMatrix<f64>, y: &[f64]) -> Result<EvidenceFunction> {
        if let Noise::Varying(_) = self.noise {
            return Err(Error::NoExactEvidence);
        }
        let (model, training) = self.prepare(x, y, 2)?;
        let graph = |neighbours| Graph::new(&model.kernel, &training.points, neighbours);
        let graph = self.neighbours(&model.kernel, training.len()).map(graph).transpose()?;
        Ok(EvidenceFunction { model, training, graph, workspace: Workspace::default() })
    }
}

impl EvidenceFunction {
    /// The free parameters: the kernel's, the warp's, then the noise variance.
    pub fn parameters(&self) -> Vec<Parameter> {
        self.model.parameters()
    }

    /// Their coordinates as written: the natural log of each, or radians for an angle.
    pub fn start(&self) -> Vec<f64> {
        self.model.coordinates()
    }

    /// The evidence and its gradient in the coordinates. Priors are not included. If exact, it holds
    /// two n × n matrices whatever the number of parameters, and keeps them for the next call.
    ///
    /// # Errors
    ///
    /// If the coordinates are of the wrong number or overflow, or the covariance cannot be factored.
    pub fn evaluate(&mut self, coordinates: &[f64]) -> Result<(Evidence, Vec<f64>)> {
        let (evidence, derivatives) = self.differentiate(coordinates, false)?;
        Ok((evidence, derivatives.gradient.data.into()))
    }

    /// The information in the coordinates, whose inverse estimates their covariance at the maximum.
    ///
    /// Under Vecchia's approximation it is Fisher's, with the mean's coefficients taken as known. For
    /// an exact model it is the average information, which has that expectation. Replicates and a
    /// fitted warp enter as they were observed.
    ///
    /// # Errors
    ///
    /// Those of [`evaluate`](Self::evaluate).
    pub fn information(&mut self, coordinates: &[f64]) -> Result<DMatrix<f64>> {
        Ok(self.differentiate(coordinates, true)?.1.information)
    }

    fn differentiate(
        &mut self,
        coordinates: &[f64],
        information: bool,
    ) -> Result<(Evidence, Derivatives)> {
        let data = (&self.training, self.graph.as_ref());
        let evaluation =
            Evaluation::new(self.model.at(coordinates)?, data, 0.0, &mut self.workspace)?;
        Ok((evaluation.evidence, evaluation.differentiate(information, &mut self.workspace)?))
    }
}

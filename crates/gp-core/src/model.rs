//! The kernel and the noise at one set of parameter values.

use gp_kernels::{BoundKernel, Parameter, Role, fixed};

use crate::error::check_shape;
use crate::{Noise, Result};

/// Where the noise is left to the data, it starts at this share of the targets' variance.
const NOISE_SHARE: f64 = 0.1;

/// Row i has the noise variance `noise.value · Training::noise_weights[i]`. Among the free
/// parameters the noise comes last.
#[derive(Clone, Debug)]
pub(crate) struct Model {
    pub kernel: BoundKernel,
    pub noise: Parameter,
}

impl Model {
    pub fn new(kernel: BoundKernel, noise: &Noise, target_variance: f64) -> Self {
        let written = match noise {
            Noise::Variance(param) => *param,
            Noise::PerRow(_) => fixed(1.0),
        };
        let typical = NOISE_SHARE * target_variance;
        Self {
            kernel,
            noise: Parameter::new("noise.variance".into(), Role::Variance, written, typical),
        }
    }

    pub fn parameters(&self) -> Vec<Parameter> {
        let mut parameters = self.kernel.parameters();
        parameters.extend(self.noise.is_free().then(|| self.noise.clone()));
        parameters
    }

    pub fn coordinates(&self) -> Vec<f64> {
        let mut coordinates = self.kernel.coordinates();
        coordinates.extend(self.noise.is_free().then(|| self.noise.value.ln()));
        coordinates
    }

    pub fn at(&self, coordinates: &[f64]) -> Result<Self> {
        check_shape("the number of coordinates", self.coordinates().len(), coordinates.len())?;
        let mut noise = self.noise.clone();
        let (own, rest) = coordinates.split_at(coordinates.len() - usize::from(noise.is_free()));
        if let [coordinate] = rest {
            noise.value = noise.value_at(*coordinate)?;
        }
        Ok(Self { kernel: self.kernel.at(own)?, noise })
    }
}

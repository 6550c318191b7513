//! The kernel, the warp and the noise at one set of parameter values.

use gp_kernels::{BoundKernel, Parameter, Role, auto, fixed};

use crate::error::check_shape;
use crate::{Noise, Result, Warp};

/// Where the noise is left to the data, it starts at this share of the targets' variance.
const NOISE_SHARE: f64 = 0.1;

/// Row i has the noise variance `noise.value · Rows::weights[i]`. The free parameters are the
/// kernel's, then the warp's, then the noise.
#[derive(Clone, Debug)]
pub(crate) struct Model {
    pub kernel: BoundKernel,
    pub warp: Warp,
    pub noise: Parameter,
}

impl Model {
    pub fn new(kernel: BoundKernel, warp: Warp, noise: &Noise, target_variance: f64) -> Self {
        let written = match noise {
            Noise::Variance(param) => *param,
            Noise::PerRow(_) => fixed(1.0),
            Noise::Varying(_) => auto(),
        };
        let noise = Parameter::new(
            "noise.variance".into(),
            Role::Variance,
            written,
            NOISE_SHARE * target_variance,
        );
        Self { kernel, warp, noise }
    }

    /// Fixes the noise at 1, so that the rows' weights are their variances.
    pub fn fix_unit_noise(&mut self) {
        (self.noise.written, self.noise.value) = (fixed(1.0), 1.0);
    }

    pub fn parameters(&self) -> Vec<Parameter> {
        [self.kernel.parameters(), self.other_parameters()].concat()
    }

    pub fn coordinates(&self) -> Vec<f64> {
        let others = self
            .other_parameters()
            .into_iter()
            .map(|parameter| parameter.role.coordinate(parameter.value));
        self.kernel.coordinates().into_iter().chain(others).collect()
    }

    pub fn at(&self, coordinates: &[f64]) -> Result<Self> {
        let (count, others) = (self.kernel.coordinates().len(), self.other_parameters());
        check_shape("the number of coordinates", count + others.len(), coordinates.len())?;
        let values =
            others.iter().zip(&coordinates[count..]).map(|(parameter, &at)| parameter.value_at(at));
        let (values, mut noise) = (values.collect::<Result<Vec<_>, _>>()?, self.noise.clone());
        noise.value = values.last().copied().filter(|_| noise.is_free()).unwrap_or(noise.value);
        Ok(Self {
            kernel: self.kernel.at(&coordinates[..count])?,
            warp: self.warp.with_values(&values),
            noise,
        })
    }

    fn other_parameters(&self) -> Vec<Parameter> {
        let mut parameters = self.warp.parameters();
        parameters.extend(self.noise.is_free().then(|| self.noise.clone()));
        parameters
    }
}

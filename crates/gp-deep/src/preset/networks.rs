//! The presets' graphs, and their sizes.

use gp_core::MemoryLimit;
use gp_kernels::{Kernel, auto, rbf};

use super::{Method, Preset};
use crate::member::check_parameters_fit;
use crate::nodes::{Gp, Input, Walk};
use crate::{Data, Error, Inducing, Network, Output, Result};

/// The fewest rows for each of several experts.
const ROWS_PER_EXPERT: usize = 5;

impl Preset {
    /// Its network for these data, to be trained in a way of your own. The walk takes ten steps.
    ///
    /// # Errors
    ///
    /// If the data are not sound, or an option does not suit them.
    pub fn network(&self, data: &Data<'_>) -> Result<Network> {
        self.network_with(Walk::default(), data)
    }

    pub(super) fn network_with(&self, walk: Walk, data: &Data<'_>) -> Result<Network> {
        self.check(data)?;
        let (experts, points) = (self.experts.unwrap_or(1), self.points_for(data));
        // The pilot fit below takes a while, so what can be refused is refused first.
        let pool = experts.saturating_mul(points).min(data.len());
        check_parameters_fit(MemoryLimit(self.memory_limit), pool, 1)?;
        let (width, uncertain) = (data.inputs.x.ncols(), data.inputs.variances.is_some());
        let inducing = Inducing::experts(experts, points);
        let root = Input { uncertain, inducing, ..Input::new(0..width) };
        let mut noise = if self.leaves_noise_to_data() { auto() } else { self.noise };
        let builder = Network::builder();
        let kernel = self.kernel.clone().unwrap_or_else(|| rbf(auto()));
        let node = |outputs| Gp { kernel: kernel.clone(), outputs, ..Gp::default() };
        let builder = match self.method {
            Method::Flat => {
                let (transform, kernel);
                (transform, kernel, noise) = self.flat_parts(noise, data)?;
                let builder = builder.input("x", Input { transform, ..root });
                builder.node("f", &["x"], Gp { kernel, ..Gp::default() })
            }
            Method::Deep => {
                let builder = builder.input("x", root).node("hidden", &["x"], node(width));
                builder.node("f", &["hidden"], node(1))
            }
            Method::Walk => builder
                .input("x", root)
                .node("field", &["x"], node(width))
                .node("walk", &["field"], walk)
                .node("f", &["walk"], node(1)),
        };
        builder.output(Output { noise, warp: self.warp.clone(), ..Output::gaussian("f") }).build()
    }

    fn check(&self, data: &Data<'_>) -> Result<()> {
        data.check(1)?;
        let written =
            self.kernel.as_ref().and_then(Kernel::as_family).map_or(&[][..], |(_, values)| values);
        let has_scales =
            written.iter().any(|(name, values)| name == "length_scale" && *values != auto().into());
        let problem = match self.experts {
            _ if has_scales && self.method != Method::Flat => {
                "a deep network's length scales are not in the inputs' units, so name only the kernel's family".into()
            }
            Some(experts) if experts > 1 && experts > data.len() / ROWS_PER_EXPERT => {
                format!("{experts} experts are too many for {} rows; each needs {ROWS_PER_EXPERT}", data.len())
            }
            _ => return Ok(()),
        };
        Err(Error::Option { problem })
    }

    /// Deep networks overfit with many points, and a flat one only gains by them.
    fn points_for(&self, data: &Data<'_>) -> usize {
        let (rows, experts) = (data.len(), self.experts.unwrap_or(1));
        let is_uncertain = data.inputs.variances.is_some();
        let points = match self.method {
            Method::Flat if is_uncertain && data.inputs.x.ncols() == 1 => 40,
            Method::Flat if is_uncertain || self.has_experts() => 100,
            Method::Flat => (12 * rows.isqrt()).clamp(128, 500),
            Method::Deep => (rows / 6 / experts.max(1)).clamp(16, 128),
            Method::Walk => (rows / 4 / experts.max(1)).clamp(16, 96),
        };
        self.inducing.unwrap_or(points)
    }
}

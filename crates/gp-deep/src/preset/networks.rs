//! The presets' graphs, and their sizes.

use gp_kernels::{auto, rbf};

use super::{Method, Preset};
use crate::nodes::{Gp, Input, Walk};
use crate::{Data, Inducing, Network, Output, Result};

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
        data.check(1)?;
        let (width, uncertain) = (data.inputs.x.ncols(), data.inputs.variances.is_some());
        let root = Input { uncertain, inducing: self.inducing_for(data), ..Input::new(0..width) };
        let output = Output { noise: self.noise, warp: self.warp.clone(), ..Output::gaussian("f") };
        let builder = Network::builder().output(output);
        let kernel = self.kernel.clone().unwrap_or_else(|| rbf(auto()));
        let node = |outputs| Gp { kernel: kernel.clone(), outputs, ..Gp::default() };
        let builder = match self.method {
            Method::Flat => {
                let (transform, kernel) = self.flat_kernel(data)?;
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
        builder.build()
    }

    /// Deep networks overfit with many points, and a flat one only gains by them.
    fn inducing_for(&self, data: &Data<'_>) -> Inducing {
        let (rows, experts) = (data.len(), self.experts.unwrap_or(1));
        let points = match self.method {
            Method::Flat if experts > 1 => 100,
            Method::Flat => (12 * rows.isqrt()).clamp(128, 500),
            Method::Deep => (rows / 6 / experts.max(1)).clamp(16, 128),
            Method::Walk => (rows / 4 / experts.max(1)).clamp(16, 96),
        };
        Inducing::experts(experts, self.inducing.unwrap_or(points))
    }
}

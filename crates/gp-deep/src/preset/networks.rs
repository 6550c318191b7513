//! The presets' graphs, and their sizes.

use gp_kernels::{Kernel, Param, Prior, Values, auto, bounded, fixed, matern52, rbf};

use super::{Method, Preset};
use crate::data::mean_and_sd;
use crate::family::Family;
use crate::nodes::{Gp, Input, Node, Structure, Transform, Walk};
use crate::{Data, Error, Inducing, Model, Network, Output, Result};

/// In up to `LOCAL_INPUTS` inputs, a flat model has an expert for each this many rows.
const ROWS_PER_EXPERT: usize = 1000;
const LOCAL_INPUTS: usize = 3;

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
        let (rows, is_flat) = (data.len(), self.method == Method::Flat);
        let is_local = is_flat && data.inputs.x.ncols() <= LOCAL_INPUTS && self.inducing.is_none();
        let suited =
            if is_local && rows > 5 * ROWS_PER_EXPERT { rows / ROWS_PER_EXPERT } else { 1 };
        let experts = self.experts.unwrap_or(suited.min(100));
        let points = match self.method {
            Method::Flat if experts > 1 => 100,
            Method::Flat => (4 * rows.isqrt()).clamp(128, 400),
            Method::Deep => (rows / 6 / experts.max(1)).clamp(16, 128),
            Method::Walk => (rows / 4 / experts.max(1)).clamp(16, 96),
        };
        Inducing::experts(experts, self.inducing.unwrap_or(points))
    }

    /// Moves the length scales to the root, where they are in the inputs' units.
    fn flat_kernel(&self, data: &Data<'_>) -> Result<(Transform, Kernel)> {
        let kernel = self.kernel.clone().unwrap_or_else(|| matern52(auto()));
        let (Some(_), Some((_, values))) = (Family::of(&kernel), kernel.as_family()) else {
            return Ok((Transform::Standard, kernel));
        };
        let written = values
            .iter()
            .find(|(name, _)| name == "length_scale")
            .map_or(auto().into(), |(_, values)| values.clone());
        let sds: Vec<f64> =
            data.inputs.x.column_iter().map(|column| mean_and_sd(column.as_slice()).1).collect();
        let complete = |param: Param, sd: f64| {
            let start =
                param.value().unwrap_or(param.within_bounds(0.5 * sd * (sds.len() as f64).sqrt()));
            let (low, high) =
                param.bounds().unwrap_or(((1e-3 * sd).min(start), (1e3 * sd).max(start)));
            bounded(param.with_value(start), low..=high).with_prior(
                param.prior().unwrap_or(Prior::LogNormal { median: start, sd_log: 2.0 }),
            )
        };
        let transform = match written {
            Values::One(param) if param.value().is_some() => {
                Transform::Isotropic(complete(param, sds.iter().copied().fold(0.0, f64::max)))
            }
            Values::One(param) => Transform::PerInput(
                sds.iter().map(|&sd| complete(param, sd)).collect::<Vec<_>>().into(),
            ),
            Values::Each(params) if params.len() == sds.len() => Transform::PerInput(
                params
                    .into_iter()
                    .zip(&sds)
                    .map(|(param, &sd)| complete(param, sd))
                    .collect::<Vec<_>>()
                    .into(),
            ),
            Values::Each(params) => {
                return Err(Error::Option {
                    problem: format!(
                        "the kernel has {} length scales for {} inputs",
                        params.len(),
                        sds.len()
                    ),
                });
            }
        };
        Ok((transform, kernel.with("length_scale", fixed(1.0))))
    }
}

impl Model {
    /// The kernel of its last GP node, as a [`Preset`] takes it. For a flat model that has the best
    /// member's length scales, in the inputs' units.
    pub fn kernel(&self) -> Option<Kernel> {
        let (nodes, best) = (self.network().nodes(), &self.members()[0]);
        let (name, gp) = nodes.iter().rev().find_map(|named| {
            if let Node::Gp(gp) = &named.node { Some((&named.name, gp)) } else { None }
        })?;
        let mut kernel: Kernel = Family::of(&gp.kernel)?.name().parse().ok()?;
        if let Ok(alpha) = best.parameter(&format!("{name}.alpha")) {
            kernel = kernel.with("alpha", alpha[0]);
        }
        let scales = [format!("{}.scale", nodes[0].name), format!("{name}.length_scale")]
            .map(|name| best.parameter(&name).unwrap_or_default());
        Some(match (&nodes[0].node, scales) {
            (_, _) if nodes.len() > 2 || gp.structure != Structure::Single => kernel,
            (Node::Input(Input { transform: Transform::Isotropic(_), .. }), [[scale], [unit]]) => {
                kernel.with("length_scale", scale * unit)
            }
            (Node::Input(Input { transform: Transform::PerInput(_), .. }), [scales, [unit]]) => {
                kernel.with(
                    "length_scale",
                    scales.iter().map(|scale| scale * unit).collect::<Vec<_>>(),
                )
            }
            _ => kernel,
        })
    }
}

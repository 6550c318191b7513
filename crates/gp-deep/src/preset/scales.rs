//! A flat model's length scales. They live on its root, where they are in the inputs' units.

use gp_core::{FitOptions, Noise};
use gp_kernels::{Kernel, Param, Prior, Role, Values, auto, bounded, fixed, matern52};

use super::Preset;
use crate::data::mean_and_sd;
use crate::family::Family;
use crate::nodes::{Input, Node, Structure, Transform};
use crate::{Data, Error, Model, Result};

/// The rows of the exact fit that gives the scales their starts.
const PILOT_ROWS: usize = 400;

impl Preset {
    /// The root's transform, and the kernel that is left for the node.
    pub(super) fn flat_kernel(&self, data: &Data<'_>) -> Result<(Transform, Kernel)> {
        let kernel = self.kernel.clone().unwrap_or_else(|| matern52(auto()));
        let (Some(_), Some((_, values))) = (Family::of(&kernel), kernel.as_family()) else {
            return Ok((Transform::Standard, kernel));
        };
        let written = values.iter().find(|(name, _)| name == "length_scale");
        let sds: Vec<f64> =
            data.inputs.x.column_iter().map(|column| mean_and_sd(column.as_slice()).1).collect();
        let each = |params: Vec<Param>| {
            let is_open = params.iter().any(|param| param.value().is_none());
            let pilot = is_open.then(|| self.pilot_scales(&kernel, data)).flatten();
            let scale = |(input, param): (usize, Param)| {
                let found = pilot.as_ref().and_then(|scales| scales.get(input).copied());
                complete(param, found.unwrap_or(sds[input]).min(30.0 * sds[input]), sds[input])
            };
            Transform::PerInput(
                params.into_iter().enumerate().map(scale).collect::<Vec<_>>().into(),
            )
        };
        let transform = match written.map_or(auto().into(), |(_, values)| values.clone()) {
            Values::One(param) if param.value().is_some() => {
                let widest = sds.iter().copied().fold(0.0, f64::max);
                Transform::Isotropic(complete(param, widest, widest))
            }
            Values::One(param) => each(vec![param; sds.len()]),
            Values::Each(params) if params.len() == sds.len() => each(params),
            Values::Each(params) => {
                let (scales, inputs) = (params.len(), sds.len());
                let problem = format!("the kernel has {scales} length scales for {inputs} inputs");
                return Err(Error::Option { problem });
            }
        };
        Ok((transform, kernel.with("length_scale", fixed(1.0))))
    }

    /// Those of an exact model on a sample, whose search avoids the optimum where all is noise.
    fn pilot_scales(&self, kernel: &Kernel, data: &Data<'_>) -> Option<Vec<f64>> {
        let gp =
            gp_core::Gp::new(kernel.clone(), Noise::fitted()).ok()?.with_warp(self.warp.clone());
        let options = FitOptions::default().seed(self.seed);
        let fit = |rows: &Data<'_>| {
            gp_simd::threads::serially(|| gp.fit(rows.inputs.x, rows.y.as_slice(), &options))
        };
        let (exact, _) = data.with_rows(&data.sample(PILOT_ROWS, self.seed), fit).ok()?;
        let scales = exact.parameters().into_iter().filter(|found| found.role == Role::Length);
        Some(scales.map(|found| found.value).collect())
    }
}

/// Gives a scale the start, the bounds and the prior that were not written.
fn complete(param: Param, start: f64, sd: f64) -> Param {
    let start = param.value().unwrap_or(param.within_bounds(start));
    let (low, high) = param.bounds().unwrap_or(((1e-3 * sd).min(start), (1e3 * sd).max(start)));
    let prior = param.prior().unwrap_or(Prior::LogNormal { median: start, sd_log: 2.0 });
    bounded(param.with_value(start), low..=high).with_prior(prior)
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

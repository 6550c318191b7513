//! A flat model's starts. Its length scales live on its root, where they are in the inputs' units.

use gp_core::{FitOptions, Noise, Solver};
use gp_kernels::{Kernel, Param, Prior, Role, Values, auto, bounded, fixed, matern52, rbf};

use super::Preset;
use crate::data::mean_and_sd;
use crate::family::Family;
use crate::nodes::{Input, Node, Structure, Transform};
use crate::{Data, Error, Model, Result};

/// The rows of the exact fit that gives the scales their starts.
const PILOT_ROWS: usize = 400;
/// Experts can follow detail that so few would miss, so theirs is a Vecchia fit to this many.
const DETAILED_ROWS: usize = 10_000;

/// What an exact model on a sample found. Its search avoids the optimum where all is noise.
struct Pilot {
    scales: Vec<f64>,
    noise: Param,
}

impl Preset {
    /// The root's transform, the kernel that is left for the node, and the noise.
    pub(super) fn flat_parts(
        &self,
        noise: Param,
        data: &Data<'_>,
    ) -> Result<(Transform, Kernel, Param)> {
        // At uncertain inputs only `rbf` has a closed second moment, which is ten times as fast.
        let usual = if data.inputs.variances.is_some() { rbf(auto()) } else { matern52(auto()) };
        let kernel = self.kernel.clone().unwrap_or(usual);
        let (Some(_), Some((_, values))) = (Family::of(&kernel), kernel.as_family()) else {
            return Ok((Transform::Standard, kernel, noise));
        };
        let pilot =
            self.pilot(&kernel, data).unwrap_or(Pilot { scales: Vec::new(), noise: auto() });
        // Each of several experts could fit its few rows with a scale that is far too long.
        let room = if self.has_experts() && data.len() <= PILOT_ROWS { 1.5 } else { f64::INFINITY };
        let written = values.iter().find(|(name, _)| name == "length_scale");
        let sds: Vec<f64> =
            data.inputs.x.column_iter().map(|column| mean_and_sd(column.as_slice()).1).collect();
        let each = |params: Vec<Param>| {
            let scale = |(input, param): (usize, Param)| {
                let found = pilot.scales.get(input).copied().unwrap_or(sds[input]);
                complete(param, found.min(30.0 * sds[input]), sds[input], room)
            };
            Transform::PerInput(
                params.into_iter().enumerate().map(scale).collect::<Vec<_>>().into(),
            )
        };
        let transform = match written.map_or(auto().into(), |(_, values)| values.clone()) {
            Values::One(param) if param.value().is_some() => {
                let widest = sds.iter().copied().fold(0.0, f64::max);
                Transform::Isotropic(complete(
                    param,
                    pilot.scales.first().copied().unwrap_or(widest),
                    widest,
                    room,
                ))
            }
            Values::One(param) => each(vec![param; sds.len()]),
            Values::Each(params) if params.len() == sds.len() => each(params),
            Values::Each(params) => {
                let (scales, inputs) = (params.len(), sds.len());
                let problem = format!("the kernel has {scales} length scales for {inputs} inputs");
                return Err(Error::Option { problem });
            }
        };
        let noise = if noise == auto() { pilot.noise } else { noise };
        Ok((transform, kernel.with("length_scale", fixed(1.0)), noise))
    }

    fn pilot(&self, kernel: &Kernel, data: &Data<'_>) -> Option<Pilot> {
        let gp =
            gp_core::Gp::new(kernel.clone(), Noise::fitted()).ok()?.with_warp(self.warp.clone());
        let (gp, rows) = match self.has_experts() && data.len() > PILOT_ROWS {
            true => (gp.with_solver(Solver::vecchia()), DETAILED_ROWS),
            false => (gp, PILOT_ROWS),
        };
        let options = FitOptions::default().seed(self.seed);
        let fit = |rows: &Data<'_>| {
            gp_simd::threads::serially(|| gp.fit(rows.inputs.x, rows.y.as_slice(), &options))
        };
        let (exact, _) = data.with_rows(&data.sample(rows, self.seed), fit).ok()?;
        let scales = exact.parameters().into_iter().filter(|found| found.role == Role::Length);
        let warped: Vec<f64> = exact.data().1.iter().map(|&y| exact.warp().forward(y).0).collect();
        let (total, found) = (mean_and_sd(&warped).1.powi(2), exact.noise_variance()?);
        // If it has seen all that there is, much less noise than its own would be overfitting.
        let noise = match data.len() <= PILOT_ROWS && data.inputs.variances.is_none() {
            true => bounded(
                found.max(0.1 * total),
                (0.7 * found).max(1e-8 * total)..=10.0 * total.max(found),
            ),
            false => auto(),
        };
        Some(Pilot { scales: scales.map(|found| found.value).collect(), noise })
    }
}

/// Gives a scale the start, the bounds and the prior that were not written. It may grow to `room` times
/// what was `found`.
fn complete(param: Param, found: f64, sd: f64, room: f64) -> Param {
    let start = param.value().unwrap_or(param.within_bounds(found));
    let (low, high) =
        param.bounds().unwrap_or(((1e-3 * sd).min(start), (1e3 * sd).min(room * found).max(start)));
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

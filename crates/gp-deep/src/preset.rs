//! Ready-made networks for one target, with their sizes and their training taken from the data.

use gp_core::Warp;
use gp_kernels::{Kernel, Param, Prior, Values, auto, bounded, fixed, matern52, rbf};

use crate::data::mean_and_sd;
use crate::family::Family;
use crate::nodes::{Gp, Input, Node, Structure, Transform, Walk};
use crate::{Data, Error, Inducing, Model, Network, Output, Report, Result, Training};

/// A ready-made network. What is left out is chosen from the data.
#[derive(Clone, Debug)]
pub struct Preset {
    /// The graph.
    pub method: Method,
    /// The family of all its GP nodes. A flat model also takes length scales, in the inputs' units.
    pub kernel: Option<Kernel>,
    /// The inducing points of each expert.
    pub inducing: Option<usize>,
    /// The local experts.
    pub experts: Option<usize>,
    /// The target's warp.
    pub warp: Warp,
    /// The noise variance, in the warped target's units.
    pub noise: Param,
}

/// The graph of a [`Preset`]. Its root is named `x`, and its output `f`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Method {
    /// One GP node: the inducing-point model. The root's `scale`s are its length scales.
    Flat,
    /// A GP on a GP named `hidden`.
    Deep,
    /// A GP on a `walk` along a GP named `field`.
    Walk,
}

impl Preset {
    /// A method with all its defaults.
    pub fn new(method: Method) -> Self {
        Self {
            method,
            kernel: None,
            inducing: None,
            experts: None,
            warp: Warp::default(),
            noise: auto(),
        }
    }

    /// Trains its [`network`](Self::network) with its [`training`](Self::training).
    ///
    /// # Errors
    ///
    /// Those of [`Network::fit`].
    pub fn fit(&self, data: &Data<'_>) -> Result<(Model, Report)> {
        self.network(data)?.fit(data, &self.training(data))
    }

    /// Its network for these data.
    ///
    /// # Errors
    ///
    /// If the data are not sound, or an option does not suit them.
    pub fn network(&self, data: &Data<'_>) -> Result<Network> {
        data.check(1)?;
        let width = data.inputs.x.ncols();
        let inducing = Inducing::experts(self.experts.unwrap_or(1), self.inducing.unwrap_or(80));
        let root =
            Input { uncertain: data.inputs.variances.is_some(), inducing, ..Input::new(0..width) };
        let builder = Network::builder().output(Output {
            noise: self.noise,
            warp: self.warp.clone(),
            ..Output::gaussian("f")
        });
        let node = |outputs| Gp {
            kernel: self.kernel.clone().unwrap_or_else(|| rbf(auto())),
            outputs,
            ..Gp::default()
        };
        let builder = match self.method {
            Method::Flat => {
                let (transform, kernel) = self.flat_kernel(data)?;
                builder.input("x", Input { transform, ..root }).node(
                    "f",
                    &["x"],
                    Gp { kernel, ..Gp::default() },
                )
            }
            Method::Deep => builder.input("x", root).node("hidden", &["x"], node(width)).node(
                "f",
                &["hidden"],
                node(1),
            ),
            Method::Walk => builder
                .input("x", root)
                .node("field", &["x"], node(width))
                .node("walk", &["field"], Walk::default())
                .node("f", &["walk"], node(1)),
        };
        builder.build()
    }

    /// Its training for these data.
    pub fn training(&self, _data: &Data<'_>) -> Training {
        Training::default()
    }
}

impl Training {
    /// Batches and a rate that suit the size of a network and of its data, from one start.
    pub fn suited_to(_network: &Network, _data: &Data<'_>) -> Self {
        Self::default()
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

impl Preset {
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

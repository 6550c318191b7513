//! One trained copy of a network.

use std::fmt;
use std::sync::{Arc, OnceLock};

use gp_core::{MemoryLimit, Queries};
use gp_kernels::Param;

use crate::data::{Data, check_inputs};
use crate::engine::{Batch, Cells, Evaluator, Objective, Selection};
use crate::error::check_shape;
use crate::graph::{Draws, Graph, Variances};
use crate::likelihood::log_likelihood;
use crate::parameters::Layout;
use crate::setting::Setting;
use crate::tape::{Keys, Tape};
use crate::{Error, Network, Result, Training};

/// The most that is added to the diagonal of a kernel matrix.
pub(crate) const MAX_NUGGET: f64 = 1e-4;

/// One start's inducing points and parameters. A [`Model`](crate::Model) is a mixture of them.
#[derive(Clone)]
pub struct Member {
    pub(crate) network: Network,
    pub(crate) setting: Arc<Setting>,
    pub(crate) layout: Arc<Layout>,
    pub(crate) values: Vec<f64>,
    pub(crate) weight: usize,
    pub(crate) nugget: f64,
    pub(crate) by_expert: bool,
    /// The columns of the inputs.
    pub(crate) inputs: usize,
    pub(crate) memory: MemoryLimit,
    cache: Arc<Cache>,
}

/// What predictions share while the parameters stay as they are.
#[derive(Default)]
pub(crate) struct Cache {
    cells: OnceLock<Cells>,
    /// The outputs' moments, for certain inputs and for those with their own variances.
    pub moments: [OnceLock<Evaluator>; 2],
}

/// The objective that training raises, with its parts and its gradient.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Bound {
    /// The expected log likelihood, less the KL divergence, plus the log priors.
    pub total: f64,
    /// The KL divergence of all the GP nodes and experts.
    pub kl: f64,
    /// The derivatives of the total in the natural units of each of [`Member::parameters`].
    pub gradient: Vec<(String, Vec<f64>)>,
}

/// What `cell` holds, filling it first if need be.
pub(crate) fn get_or_fill<T>(cell: &OnceLock<T>, fill: impl FnOnce() -> Result<T>) -> Result<&T> {
    match cell.get() {
        Some(known) => Ok(known),
        None => fill().map(|value| cell.get_or_init(|| value)),
    }
}

impl Member {
    pub(crate) fn new(
        network: &Network,
        data: &Data<'_>,
        training: &Training,
        seed: u64,
    ) -> Result<Self> {
        let setting = Setting::new(network, data, seed)?;
        let mut member = Self::blank(network, setting, data.inputs.x.ncols(), training.memory)?;
        (member.values, member.nugget) = (member.layout.start(seed), training.nugget);
        member.check_data(data)?;
        member.silence_experts_without(data);
        Ok(member)
    }

    /// An expert that is nearest to no row starts at its prior, which training would near only slowly.
    fn silence_experts_without(&mut self, data: &Data<'_>) {
        let roots = self.network.roots().zip(&self.setting.roots);
        let unused: Vec<bool> = roots
            .flat_map(|((_, input), root)| root.group(input, data.inputs.x, 0..data.len()))
            .map(|rows| rows.is_empty())
            .collect();
        for group in self.layout.groups.iter().filter(|group| group.name.ends_with(".pseudo_noise"))
        {
            for place in group.places.clone() {
                let entry = &self.layout.entries[place];
                if entry.owner.is_some_and(|expert| unused[expert]) {
                    self.values[place] = entry.bounds.1;
                }
            }
        }
    }

    /// One with no values yet.
    pub(crate) fn blank(
        network: &Network,
        setting: Setting,
        inputs: usize,
        memory: MemoryLimit,
    ) -> Result<Self> {
        let widest = network
            .nodes()
            .iter()
            .map(|named| if let crate::nodes::Node::Gp(gp) = &named.node { gp.outputs } else { 0 });
        let points: usize = setting.roots.iter().map(|root| root.locations().count()).sum();
        memory.check(&[(points, 32 * widest.sum::<usize>())], || {
            format!("a network with {points} inducing points")
        })?;
        let tape = Tape::new();
        let mut graph = Graph::new(&tape, network, &setting, Variances::None, Draws::Marginal)?;
        log_likelihood(&mut graph, network)?;
        let layout = Arc::new(graph.layout);
        let (network, setting) = (network.clone(), Arc::new(setting));
        Ok(Self {
            network,
            setting,
            layout,
            values: Vec::new(),
            weight: 1,
            nugget: MAX_NUGGET,
            by_expert: false,
            inputs,
            memory,
            cache: Arc::default(),
        })
    }

    /// Its description.
    pub fn network(&self) -> &Network {
        &self.network
    }

    /// The places that it takes in its mixture: 1, but for a [`Preset`](crate::Preset)'s flat member.
    pub fn weight(&self) -> usize {
        self.weight
    }

    /// Each group of parameters, such as `f.length_scale`, with its values. Those of the experts run
    /// by expert, then by output, then by inducing point.
    pub fn parameters(&self) -> impl Iterator<Item = (&str, &[f64])> {
        self.layout
            .groups
            .iter()
            .map(|group| (group.name.as_str(), &self.values[group.places.clone()]))
    }

    /// The same without the experts' own.
    fn shared_parameters(&self) -> impl Iterator<Item = (&str, &[f64])> {
        let shared = self.layout.groups.iter().map(|group| {
            self.layout.entries[group.places.clone()].iter().all(|entry| entry.owner.is_none())
        });
        self.parameters().zip(shared).filter_map(|(parameter, shared)| shared.then_some(parameter))
    }

    /// What is worth showing in a table: the parameters that the experts share, with
    /// each output's noise in its warped target's units.
    pub fn parameters_in_data_units(&self) -> Vec<(String, Vec<f64>)> {
        let convert = |(name, values): (&str, &[f64])| {
            let output = self.network.outputs().iter().find(|output| {
                output.noise.value().is_none() && name.strip_suffix(".noise") == Some(&output.node)
            });
            let units = output.and_then(|output| {
                let power = if output.likelihood == crate::Likelihood::Laplace { 1 } else { 2 };
                Some(
                    self.parameter(&format!("{}.target_sd", output.node))
                        .ok()?
                        .iter()
                        .zip(values)
                        .map(|(sd, value)| value * sd.powi(power))
                        .collect(),
                )
            });
            (name.to_string(), units.unwrap_or_else(|| values.to_vec()))
        };
        self.shared_parameters().map(convert).collect()
    }

    /// The values of one group.
    ///
    /// # Errors
    ///
    /// If there is none of this name.
    pub fn parameter(&self, name: &str) -> Result<&[f64]> {
        Ok(&self.values[self.layout.places(name)?])
    }

    /// Sets a group, to one value for all or one for each. Training clips them to their bounds.
    ///
    /// # Errors
    ///
    /// If there is no such group, or the values are of the wrong number or outside their domain.
    pub fn set_parameter(&mut self, name: &str, values: &[f64]) -> Result<()> {
        let places = self.layout.places(name)?;
        if ![1, places.len()].contains(&values.len()) {
            return Err(Error::Parameter {
                name: name.into(),
                problem: format!("has {} values, not {}", places.len(), values.len()),
            });
        }
        let each = places.zip(values.iter().cycle());
        each.clone().try_for_each(|(place, &value)| {
            Param::from(value).check(name, self.layout.entries[place].role)
        })?;
        each.for_each(|(place, &value)| self.values[place] = value);
        self.forget();
        Ok(())
    }

    /// Each expert's inducing locations, over all the roots: a row for each, in the inputs' units.
    pub fn inducing_locations(&self) -> Vec<nalgebra::DMatrix<f64>> {
        let experts = self.setting.roots.iter().flat_map(|root| &root.experts);
        experts
            .map(|points| {
                nalgebra::DMatrix::from_fn(points.len(), points[0].len(), |point, axis| {
                    points[point][axis]
                })
            })
            .collect()
    }

    /// What is added to the diagonal of its kernel matrices.
    pub fn nugget(&self) -> f64 {
        self.nugget
    }

    /// Has it evaluate only the experts near each row, as [`Training::by_expert`] does, or all of them.
    pub fn set_by_expert(&mut self, by_expert: bool) {
        self.by_expert = by_expert && self.setting.experts().count() > 1;
    }

    /// The bound on these data.
    ///
    /// # Errors
    ///
    /// If the data do not suit it, or a kernel matrix is singular.
    pub fn bound(&self, data: &Data<'_>) -> Result<Bound> {
        self.bound_with(&mut Objective::new(self, data)?, data)
    }

    pub(crate) fn bound_with(
        &self,
        objective: &mut Objective<'_>,
        data: &Data<'_>,
    ) -> Result<Bound> {
        let (rows, experts) = match self.selection()? {
            Selection::Local(cells) => {
                let rows = cells.group(data.inputs.x, 0..data.len());
                let shares = cells.shares(&rows);
                (rows, shares)
            }
            _ => (
                vec![(0..data.len()).collect()],
                vec![(0..self.setting.experts().count()).map(|expert| (expert, 1.0)).collect()],
            ),
        };
        let (mut total, mut kl, mut gradient, prior_share) =
            (0.0, 0.0, vec![0.0; self.values.len()], (rows.len() as f64).recip());
        for (rows, experts) in rows.iter().zip(&experts) {
            let terms = objective.evaluate(
                self,
                &Batch { rows, scale: 1.0, experts, prior_share, keys: Keys::default() },
                &mut gradient,
            )?;
            (total, kl) = (total + terms.total(), kl + terms.kl);
        }
        let gradient = self
            .layout
            .groups
            .iter()
            .map(|group| (group.name.clone(), gradient[group.places.clone()].to_vec()))
            .collect();
        Ok(Bound { total, kl, gradient })
    }

    pub(crate) fn cache(&self) -> &Cache {
        &self.cache
    }

    /// To be called when its values change.
    pub(crate) fn forget(&mut self) {
        self.cache = Arc::default();
    }

    pub(crate) fn selection(&self) -> Result<Selection<'_>> {
        Ok(if self.by_expert {
            Selection::Local(get_or_fill(&self.cache.cells, || Cells::new(self))?)
        } else {
            Selection::All
        })
    }

    pub(crate) fn check_queries(&self, at: Queries<'_>) -> Result<Variances> {
        check_shape("the number of inputs", self.inputs, at.x.ncols())?;
        let variances = check_inputs(at)?;
        self.setting.check_variances(&self.network, at).map(|()| variances)
    }

    pub(crate) fn check_data(&self, data: &Data<'_>) -> Result<()> {
        data.check(self.network.targets())?;
        let mut first = 0;
        for (output, width) in self.network.output_widths() {
            output.check_targets(width, &data.y, first)?;
            first += output.targets(width);
        }
        self.check_queries(data.inputs).map(|_| ())
    }
}

impl fmt::Debug for Member {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.shared_parameters()).finish()
    }
}

//! One trained copy of a network.

mod bound;
mod experts;
mod predict;
mod walks;

use std::fmt;
use std::sync::{Arc, OnceLock};

use gp_core::{MemoryLimit, Queries};
use gp_kernels::Param;
use nalgebra::DMatrix;

use crate::data::{Data, check_inputs};
use crate::engine::{Cells, Evaluator, Selection};
use crate::error::check_shape;
use crate::graph::{Draws, Graph, Variances};
use crate::likelihood::log_likelihood;
use crate::nodes::Node;
use crate::parameters::Layout;
use crate::setting::Setting;
use crate::tape::Tape;
use crate::{Error, Likelihood, Network, Result, Training};
pub use bound::Bound;
pub use experts::ExpertColumn;
pub use predict::Moments;
pub use walks::Reach;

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
struct Cache {
    cells: OnceLock<Cells>,
    /// The outputs' moments, for certain inputs and for those with their own variances.
    moments: [OnceLock<Evaluator>; 2],
}

/// What `cell` holds, filling it first if need be.
fn get_or_fill<T>(cell: &OnceLock<T>, fill: impl FnOnce() -> Result<T>) -> Result<&T> {
    match cell.get() {
        Some(known) => Ok(known),
        None => fill().map(|value| cell.get_or_init(|| value)),
    }
}

/// Checks the memory for the parameters of GP nodes with this many outputs in all, and their optimiser.
pub(crate) fn check_parameters_fit(
    memory: MemoryLimit,
    points: usize,
    outputs: usize,
) -> Result<()> {
    let what = || format!("a network with {points} inducing points");
    Ok(memory.check(&[(points, 32 * outputs)], what)?)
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
        if self.setting.roots.iter().all(|root| root.experts.len() == 1) {
            return;
        }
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
        let outputs = network.nodes().iter().map(|named| match &named.node {
            Node::Gp(gp) => gp.outputs,
            _ => 0,
        });
        let points = setting.roots.iter().map(|root| root.locations().count()).sum();
        check_parameters_fit(memory, points, outputs.sum())?;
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
            (name.to_string(), self.unscaled_noise(name, values).unwrap_or_else(|| values.to_vec()))
        };
        self.shared_parameters().map(convert).collect()
    }

    /// A group in its warped targets' units, if it is a noise that is kept in the standardised ones.
    fn unscaled_noise(&self, name: &str, values: &[f64]) -> Option<Vec<f64>> {
        let node = name.strip_suffix(".noise")?;
        let mut outputs = self.network.outputs().iter();
        let output =
            outputs.find(|output| output.node == node && output.noise.value().is_none())?;
        let power = if output.likelihood == Likelihood::Laplace { 1 } else { 2 };
        let sds = self.parameter(&format!("{node}.target_sd")).ok()?;
        Some(sds.iter().zip(values).map(|(sd, value)| value * sd.powi(power)).collect())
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
    pub fn inducing_locations(&self) -> Vec<DMatrix<f64>> {
        let experts = self.setting.roots.iter().flat_map(|root| &root.experts);
        experts
            .map(|points| {
                DMatrix::from_fn(points.len(), points[0].len(), |point, axis| points[point][axis])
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

    /// To be called when its values change.
    pub(crate) fn forget(&mut self) {
        self.cache = Arc::default();
    }

    fn selection(&self) -> Result<Selection<'_>> {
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

//! Records a network on a tape.
//!
//! Each node is recorded twice: in the chain that one expert runs, and on top of the experts, where
//! GP nodes and walks are blends of the chains' results. Programs keep only what is asked for.

use std::collections::HashMap;

use gp_kernels::Param;

use crate::error::{Refusal, check_count};
use crate::network::{MAX_WIDTH, Network};
use crate::ops::Stream;
use crate::parameters::{Entry, Layout};
use crate::setting::{Root, Setting};
use crate::signal::{Column, Origin, Side, Signal};
use crate::tape::{Source, Tape, Var};
use crate::{Result, gp_core};

const MAX_OPERATIONS: usize = 1 << 20;
/// What keeps an expert's weight finite and positive.
const SLACK: f64 = 1e-6;

/// What the rows say of their inputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Variances {
    None,
    /// All the rows have the same.
    Common,
    PerRow,
}

/// Which draws the signals carry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Draws {
    /// Independent ones at each row, on top of the experts, which have a reverse pass.
    Marginal,
    /// Whole functions.
    Joint,
}

/// What a node's random numbers are for.
#[derive(Clone, Copy)]
pub enum Purpose {
    Row,
    Nugget,
    PseudoNoise,
    /// The prior draw of a term of the kernel.
    Prior(usize),
}

pub struct Graph<'t> {
    pub tape: &'t Tape,
    pub setting: &'t Setting,
    pub variances: Variances,
    pub draws: Draws,
    pub layout: Layout,
    pub chain: Vec<Signal<'t>>,
    pub top: Vec<Signal<'t>>,
    pub log_prior: Var<'t>,
    /// For each root, what one of its experts takes off the bound.
    pub penalties: Vec<Var<'t>>,
    /// The chains' results that are summed over the experts, each with its root.
    pub exports: Vec<(usize, Var<'t>)>,
    /// An expert's weight in each blend, before it is divided by their sum.
    pub weights: Vec<Var<'t>>,
    /// The node in hand: its place and its name.
    pub node: (usize, &'t str),
    shared: HashMap<String, Vec<Var<'t>>>,
}

impl<'t> Graph<'t> {
    pub fn new(
        tape: &'t Tape,
        network: &'t Network,
        setting: &'t Setting,
        variances: Variances,
        draws: Draws,
    ) -> Result<Self> {
        let mut graph = Self {
            tape,
            setting,
            variances,
            draws,
            layout: Layout::default(),
            chain: Vec::new(),
            top: Vec::new(),
            log_prior: tape.zero(),
            penalties: vec![tape.zero(); setting.roots.len()],
            exports: Vec::new(),
            weights: Vec::new(),
            node: (0, ""),
            shared: HashMap::new(),
        };
        for (place, named) in network.nodes().iter().enumerate() {
            graph.node = (place, &named.name);
            let parents = network.parents(place)?;
            graph.add(named.node.rule(), &parents).map_err(|refusal| refusal.of(&named.name))?;
        }
        Ok(graph)
    }

    fn add(&mut self, rule: &dyn crate::nodes::Rule, parents: &[usize]) -> Result<(), Refusal> {
        let record = |graph: &mut Self, signals: Vec<Signal<'t>>| {
            rule.record(graph, &signals.iter().collect::<Vec<_>>())
        };
        let read = |signals: &[Signal<'t>]| {
            parents.iter().map(|&parent| signals[parent].clone()).collect()
        };
        let chain = record(self, read(&self.chain))?;
        check_count("its number of columns", 1, MAX_WIDTH, chain.width())?;
        let top = match (&chain.origin, &chain.root) {
            (Origin::Gp(field) | Origin::Walk(field), &Ok(root)) => {
                let each = chain.columns.iter().zip(&field.outputs).enumerate();
                let columns = each.map(|(place, (column, output))| {
                    self.blend(root, place, column, output.explained)
                });
                Signal { columns: columns.collect(), ..chain.clone() }
            }
            _ => record(self, read(&self.top))?,
        };
        self.chain.push(chain);
        self.top.push(top);
        self.check_size()?;
        Ok(())
    }

    pub fn check_size(&self) -> gp_core::Result<()> {
        check_count("the network's number of operations", 0, MAX_OPERATIONS, self.tape.len())
    }

    /// The sum of a chain's result over a root's experts.
    pub fn sum_over_experts(&mut self, root: usize, var: Var<'t>) -> Var<'t> {
        if var.is_absent() {
            return var;
        }
        self.exports.push((root, var));
        self.tape.import(self.exports.len() - 1, var)
    }

    /// Weights each expert by what it explains over what it leaves.
    fn blend(
        &mut self,
        root: usize,
        place: usize,
        column: &Column<'t>,
        explained: Var<'t>,
    ) -> Column<'t> {
        let (tape, alone, side) =
            (self.tape, self.setting.roots[root].experts.len() == 1, column.rows);
        let left = (1.0 - explained).positive();
        let weight = if alone { tape.constant(1.0) } else { (1.0 - left) / (left + SLACK) + SLACK };
        let total = if alone { weight } else { self.sum_over_experts(root, weight) };
        self.weights.push(weight);
        let mut average = |var: Var<'t>| {
            let sum = self.sum_over_experts(root, weight * var);
            if alone { sum } else { sum / total }
        };
        let [mean, variance, explained, jitter] =
            [side.mean, side.variance, column.explained, column.jitter].map(&mut average);
        // An average of draws that are not fully correlated is too narrow, so it is scaled to the
        // average of their spreads.
        let [draws, realization] = [side.draws, column.realization].map(|draws| {
            if alone {
                return average(draws);
            }
            let deviation = draws - side.mean;
            let (blended, spread) = (average(deviation), average(deviation.dot(deviation)));
            mean + blended * (spread / blended.dot(blended)).sqrt()
        });
        let [draws, realization] = match self.draws {
            Draws::Joint => [draws, realization],
            Draws::Marginal => [mean + variance.sqrt() * self.row_normals(place); 2],
        };
        let rows = Side { mean, variance, covariance: tape.zero(), draws };
        Column { rows, inducing: Side::certain(tape.zero()), explained, jitter, realization }
    }

    /// The root that the node in hand is, with its number.
    pub fn root(&self) -> (usize, &'t Root) {
        let number = self.setting.roots.partition_point(|root| root.node < self.node.0);
        (number, &self.setting.roots[number])
    }

    pub fn stream(&self, column: usize, purpose: Purpose) -> Stream {
        let purpose = match purpose {
            Purpose::Row => 0,
            Purpose::Nugget => 1,
            Purpose::PseudoNoise => 2,
            Purpose::Prior(term) => 3 + term,
        };
        Stream(((self.node.0 << 22) + (column << 11) + purpose) as u64)
    }

    /// Standard normals for a column of the node in hand, independent between the rows.
    pub fn row_normals(&self, column: usize) -> Var<'t> {
        self.stream(column, Purpose::Row)
            .row_normals(self.tape.once_for("rows", 0, || self.tape.read(Source::RowNumber)))
    }

    /// Parameters of the node in hand that the experts share.
    pub fn shared(&mut self, name: &str, entries: impl IntoIterator<Item = Entry>) -> Vec<Var<'t>> {
        self.shared_with_prior(name, entries, |_, value| value.tape.zero())
    }

    /// The same, with the log prior of each, given its place. A second call only looks them up.
    pub fn shared_with_prior(
        &mut self,
        name: &str,
        entries: impl IntoIterator<Item = Entry>,
        prior: impl Fn(usize, Var<'t>) -> Var<'t>,
    ) -> Vec<Var<'t>> {
        let name = format!("{}.{name}", self.node.1);
        if !self.shared.contains_key(&name) {
            let places = self.layout.add(name.clone(), entries).places.clone();
            let values: Vec<_> =
                places.map(|place| self.tape.read(Source::Shared(place))).collect();
            self.log_prior = self.log_prior
                + self
                    .tape
                    .sum(values.iter().enumerate().map(|(place, &value)| prior(place, value)));
            self.shared.insert(name.clone(), values);
        }
        self.shared[&name].clone()
    }

    /// Shared parameters as a user wrote them, each over its default.
    pub fn written(
        &mut self,
        name: &str,
        params: &[(Param, Entry)],
    ) -> Result<Vec<Var<'t>>, Refusal> {
        self.written_with_prior(name, params, |_, value| value.tape.zero())
    }

    /// The same, with a prior for those that are free and have none of their own.
    pub fn written_with_prior(
        &mut self,
        name: &str,
        params: &[(Param, Entry)],
        default: impl Fn(usize, Var<'t>) -> Var<'t>,
    ) -> Result<Vec<Var<'t>>, Refusal> {
        let entries = params.iter().map(|&(param, entry)| entry.written(name, param));
        let prior = |place: usize, value: Var<'t>| match params[place].0.prior() {
            _ if params[place].0.is_fixed() => value.tape.zero(),
            Some(prior) => value.map(move |value| {
                let [density, slope, _] = prior.log_density(value);
                (density, slope / value)
            }),
            None => default(place, value),
        };
        Ok(self.shared_with_prior(name, entries.collect::<Result<Vec<_>, _>>()?, prior))
    }

    /// A parameter of each expert of a root: a column over its inducing points for each of `outputs`.
    pub fn own_columns(
        &mut self,
        name: &str,
        root: usize,
        outputs: usize,
        entry: Entry,
    ) -> Vec<Var<'t>> {
        let sizes: Vec<usize> =
            self.setting.roots[root].experts.iter().map(|expert| expert.len()).collect();
        let firsts = self.own(name, root, entry, sizes.iter().map(|size| outputs * size));
        let places = |output| {
            firsts
                .iter()
                .zip(&sizes)
                .map(|(first, size)| first + output * size..first + (output + 1) * size)
                .collect()
        };
        (0..outputs).map(|output| self.tape.read(Source::OwnVector(places(output)))).collect()
    }

    /// A scalar parameter of each expert of a root.
    pub fn own_scalar(&mut self, name: &str, root: usize, entry: Entry) -> Var<'t> {
        let counts = self.setting.roots[root].experts.iter().map(|_| 1);
        self.tape.read(Source::OwnScalar(self.own(name, root, entry, counts)))
    }

    /// Returns where each expert's values start.
    fn own(
        &mut self,
        name: &str,
        root: usize,
        entry: Entry,
        counts: impl Iterator<Item = usize>,
    ) -> Vec<usize> {
        let (mut firsts, mut entries) = (Vec::new(), Vec::new());
        for (owner, count) in (self.setting.first_expert(root)..).zip(counts) {
            firsts.push(self.layout.entries.len() + entries.len());
            entries.extend(std::iter::repeat_n(Entry { owner: Some(owner), ..entry }, count));
        }
        self.layout.add(format!("{}.{name}", self.node.1), entries);
        firsts
    }
}

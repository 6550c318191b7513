//! The description of a network, before it has seen data.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::error::check_count;
use crate::graph::{Draws, Graph, Variances};
use crate::nodes::{Input, Node};
use crate::setting::Setting;
use crate::tape::Tape;
use crate::{Error, Output, Result};

/// The most nodes in a network.
pub const MAX_NODES: usize = 256;
/// The most columns that a node may have.
pub const MAX_WIDTH: usize = 256;

/// A checked graph of nodes, with the likelihoods that some of them meet.
///
/// Its serde form has the nodes in order, each with its `name`, its `type`, the earlier nodes that it
/// `reads`, and the fields of its struct in [`nodes`](crate::nodes):
///
/// ```
/// let network: gp_deep::Network = serde_json::from_str(r#"{
///     "nodes": [
///         {"name": "x", "type": "input", "columns": [0, 1]},
///         {"name": "hidden", "type": "gp", "reads": ["x"], "outputs": 2},
///         {"name": "f", "type": "gp", "reads": ["hidden"], "kernel": "matern32"}],
///     "outputs": [{"node": "f"}]}"#)?;
/// # Ok::<(), serde_json::Error>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "NetworkBuilder", into = "NetworkBuilder")]
pub struct Network {
    parts: Arc<NetworkBuilder>,
    /// The columns of each output's node.
    widths: Vec<usize>,
}

/// A network in the making. Adding to it never fails: [`build`](Self::build) says what is wrong.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NetworkBuilder {
    nodes: Vec<NamedNode>,
    outputs: Vec<Output>,
}

/// A node in its place in a network.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct NamedNode {
    /// Its name.
    pub name: String,
    /// The names of its parents.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub reads: Vec<String>,
    /// What it does.
    #[serde(flatten)]
    pub node: Node,
}

impl NetworkBuilder {
    /// Adds a root.
    #[must_use]
    pub fn input(self, name: &str, input: Input) -> Self {
        self.node(name, &[], input)
    }

    /// Adds a node that reads earlier ones.
    #[must_use]
    pub fn node(mut self, name: &str, reads: &[&str], node: impl Into<Node>) -> Self {
        let reads = reads.iter().map(ToString::to_string).collect();
        self.nodes.push(NamedNode { name: name.into(), reads, node: node.into() });
        self
    }

    /// Has a node model the next columns of the targets.
    #[must_use]
    pub fn output(mut self, output: Output) -> Self {
        self.outputs.push(output);
        self
    }

    /// Checks the graph.
    ///
    /// # Errors
    ///
    /// [`Error::Node`] names the first node that is wrong, and the remedy.
    pub fn build(self) -> Result<Network> {
        check_count("the number of nodes", 1, MAX_NODES, self.nodes.len())?;
        if self.outputs.is_empty() {
            return Err(Error::Network {
                problem: "has no output; name the node that models the target".into(),
            });
        }
        let mut network = Network { parts: Arc::new(self), widths: Vec::new() };
        let (tape, setting) = (Tape::new(), Setting::placeholder(&network)?);
        let graph = Graph::new(&tape, &network, &setting, Variances::PerRow, Draws::Marginal)?;
        let width = |output: &Output| {
            let width = graph.top[network.find(&output.node)?].width();
            output.check(width).map(|()| width).map_err(|refusal| refusal.of(&output.node))
        };
        network.widths = network.outputs().iter().map(width).collect::<Result<_>>()?;
        network.check_names().map(|()| network)
    }
}

impl Network {
    /// Starts an empty network.
    pub fn builder() -> NetworkBuilder {
        NetworkBuilder::default()
    }

    /// Its nodes, each after those that it reads.
    pub fn nodes(&self) -> &[NamedNode] {
        &self.parts.nodes
    }

    /// Its outputs, in the order of the targets' columns.
    pub fn outputs(&self) -> &[Output] {
        &self.parts.outputs
    }

    /// The number of targets: one for a categorical output, and one for each column of any other.
    pub fn targets(&self) -> usize {
        self.output_widths().map(|(output, width)| output.targets(width)).sum()
    }

    pub(crate) fn output_widths(&self) -> impl Iterator<Item = (&Output, usize)> {
        self.outputs().iter().zip(self.widths.iter().copied())
    }

    pub(crate) fn roots(&self) -> impl Iterator<Item = (usize, &Input)> {
        self.nodes().iter().enumerate().filter_map(|(place, named)| match &named.node {
            Node::Input(input) => Some((place, input)),
            _ => None,
        })
    }

    pub(crate) fn find(&self, name: &str) -> Result<usize> {
        let found = self.nodes().iter().position(|named| named.name == name);
        found.ok_or_else(|| Error::Network { problem: format!("has no node `{name:.60}`") })
    }

    pub(crate) fn parents(&self, place: usize) -> Result<Vec<usize>> {
        let NamedNode { name, reads, .. } = &self.nodes()[place];
        let refuse = |problem| Error::Node { node: name.clone(), problem };
        check_count("its number of parents", 0, MAX_NODES, reads.len())
            .map_err(|error| refuse(error.to_string()))?;
        let find = |parent: &String| {
            let found = self.find(parent).ok().filter(|&found| found < place);
            found.ok_or_else(|| {
                refuse(format!("it reads `{parent:.60}`, which is no earlier node; add that first"))
            })
        };
        reads.iter().map(find).collect()
    }

    fn check_names(&self) -> Result<()> {
        for (place, NamedNode { name, .. }) in self.nodes().iter().enumerate() {
            let outputs = self.outputs().iter().filter(|output| output.node == *name).count();
            let problem = match outputs {
                _ if self.find(name)? != place => "an earlier node has this name; give it another",
                0 if self.nodes().iter().all(|other| !other.reads.contains(name)) => {
                    "nothing reads it; make it an output or a parent, or remove it"
                }
                0 | 1 => continue,
                _ => "it is an output twice; give it two columns, or put another node above it",
            };
            return Err(Error::Node { node: name.clone(), problem: problem.into() });
        }
        Ok(())
    }
}

impl TryFrom<NetworkBuilder> for Network {
    type Error = Error;

    fn try_from(builder: NetworkBuilder) -> Result<Self> {
        builder.build()
    }
}

impl From<Network> for NetworkBuilder {
    fn from(network: Network) -> Self {
        Arc::unwrap_or_clone(network.parts)
    }
}

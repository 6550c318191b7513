//! Where a member's walks go, and how far.

use nalgebra::DMatrix;

use super::Member;
use crate::family::Family;
use crate::nodes::Node;
use crate::{Error, NamedNode, Result};

/// How far a walk goes, in the units of its start.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Reach {
    /// The walk's name.
    pub node: String,
    /// The distance that a field of size 1 would move a point.
    pub reach: f64,
    /// The field's shortest practical range.
    pub range: f64,
    /// Whether it is one step from certain inputs, whose moments are exact at any reach.
    pub is_exact: bool,
}

impl Reach {
    /// The reach over the range.
    pub fn share(&self) -> f64 {
        self.reach / self.range
    }

    /// Whether the walk's linearised variance holds: it is exact, or within a fifth of the range.
    pub fn linearisation_holds(&self) -> bool {
        self.is_exact || self.share() <= 0.2
    }
}

impl Member {
    /// Where a walk takes the rows of `x` on average, in the inputs' own units.
    ///
    /// # Errors
    ///
    /// Those of [`moments`](Self::moments), and unless the walk's field reads a root.
    pub fn walked_inputs(&self, walk: &str, x: &DMatrix<f64>) -> Result<DMatrix<f64>> {
        let refuse =
            || Error::Node { node: walk.into(), problem: "it is no walk from a root".into() };
        let nodes = self.network.nodes();
        let [_, start] =
            self.field_and_start(&nodes[self.network.find(walk)?]).ok_or_else(refuse)?;
        let mut roots = self.setting.roots.iter();
        let root = roots.find(|root| nodes[root.node].name == start.name).ok_or_else(refuse)?;
        // The root is an affine map, so a step along each input gives its matrix.
        let mut probes = DMatrix::zeros(root.inputs.len() + 1, self.inputs);
        for (axis, &input) in root.inputs.iter().enumerate() {
            probes.column_mut(input).fill(root.centre[axis]);
            probes[(axis + 1, input)] += root.spread[axis];
        }
        let images = self.moments(&start.name, &probes)?.mean;
        let matrix = DMatrix::from_fn(images.ncols(), images.ncols(), |axis, column| {
            (images[(axis + 1, column)] - images[(0, column)]) / root.spread[axis]
        });
        let moves = self.moments(walk, x)?.mean - self.moments(&start.name, x)?.mean;
        let shifts = moves * matrix.try_inverse().ok_or_else(refuse)?;
        let mut walked = x.clone();
        for (&input, shift) in root.inputs.iter().zip(shifts.column_iter()) {
            walked.column_mut(input).axpy(1.0, &shift, 1.0);
        }
        Ok(walked)
    }

    /// How far each walk goes.
    pub fn reaches(&self) -> Vec<Reach> {
        self.network.nodes().iter().filter_map(|named| self.reach(named)).collect()
    }

    fn reach(&self, named: &NamedNode) -> Option<Reach> {
        let [field, start] = self.field_and_start(named)?;
        let (Node::Walk(walk), Node::Gp(gp)) = (&named.node, &field.node) else { return None };
        let amplitude = self.parameter(&format!("{}.amplitude", named.name)).ok()?[0];
        let scales = self.parameter(&format!("{}.length_scale", field.name)).ok()?;
        let shortest = scales.iter().copied().fold(f64::INFINITY, f64::min);
        Some(Reach {
            node: named.name.clone(),
            reach: walk.steps as f64 * walk.step * amplitude,
            range: shortest / Family::of(&gp.kernel)?.unit_scale(),
            is_exact: walk.steps == 1
                && matches!(&start.node, Node::Input(root) if !root.uncertain),
        })
    }

    /// A walk's parent, and that one's. Any other node has none.
    fn field_and_start(&self, named: &NamedNode) -> Option<[&NamedNode; 2]> {
        let Node::Walk(_) = named.node else { return None };
        let parent = |named: &NamedNode| {
            Some(&self.network.nodes()[self.network.find(&named.reads[0]).ok()?])
        };
        let field = parent(named)?;
        Some([field, parent(field)?])
    }
}

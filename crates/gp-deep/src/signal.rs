//! What travels between nodes. Columns are taken as independent of each other.

use std::rc::Rc;

use crate::nodes::Field;
use crate::ops::Difference;
use crate::tape::{Tape, Var};

/// One column at some locations: the data's, or the expert's inducing ones.
#[derive(Clone, Copy)]
pub struct Side<'t> {
    pub mean: Var<'t>,
    pub variance: Var<'t>,
    /// With the column at each inducing location.
    pub covariance: Var<'t>,
    /// Joint draws that have these moments.
    pub draws: Var<'t>,
}

#[derive(Clone, Copy)]
pub struct Column<'t> {
    pub rows: Side<'t>,
    pub inducing: Side<'t>,
    /// The share of the prior variance that the inducing points account for.
    pub explained: Var<'t>,
    /// The part of the variance that comes of the row's own uncertain input.
    pub jitter: Var<'t>,
    /// Draws without the jitter; for a walk, exact paths in place of linearised ones.
    pub realization: Var<'t>,
}

/// Why a signal cannot feed a GP node.
#[derive(Clone)]
pub enum Barrier {
    /// It has passed this node, which keeps no covariance.
    Node(String),
    SeveralRoots,
}

#[derive(Clone)]
pub struct Signal<'t> {
    pub columns: Vec<Column<'t>>,
    /// The root whose inducing locations it carries.
    pub root: Result<usize, Barrier>,
    pub is_normal: bool,
    pub origin: Origin<'t>,
}

/// The kind of node that made a signal, where that matters to those that read it.
#[derive(Clone)]
pub enum Origin<'t> {
    Gp(Rc<Field<'t>>),
    /// It holds the field.
    Walk(Rc<Field<'t>>),
    Other,
}

impl<'t> Side<'t> {
    pub fn certain(mean: Var<'t>) -> Self {
        let zero = mean.tape.zero();
        Self { mean, variance: zero, covariance: zero, draws: mean }
    }

    /// Its difference from the same column at each inducing location.
    pub fn minus(self, inducing: Self) -> Difference<'t> {
        Difference {
            from: self.mean,
            to: inducing.mean.as_row(),
            variance: self.variance + inducing.variance.as_row() - 2.0 * self.covariance,
        }
    }
}

impl<'t> Column<'t> {
    /// One with no jitter, and with nothing explained.
    pub fn new(rows: Side<'t>, inducing: Side<'t>) -> Self {
        let zero = rows.mean.tape.zero();
        Self { rows, inducing, explained: zero, jitter: zero, realization: rows.draws }
    }

    /// One that cannot feed a GP node.
    pub fn terminal(mean: Var<'t>, variance: Var<'t>, explained: Var<'t>, draws: Var<'t>) -> Self {
        let zero = mean.tape.zero();
        Self {
            explained,
            ..Self::new(Side { mean, variance, covariance: zero, draws }, Side::certain(zero))
        }
    }

    /// `shift` + Σ weight · column: means go by the weights, and spreads by their squares.
    pub fn combine(
        tape: &'t Tape,
        terms: impl IntoIterator<Item = (Var<'t>, Self)>,
        shift: Var<'t>,
    ) -> Self {
        let terms: Vec<_> = terms.into_iter().collect();
        let mean = |part: &dyn Fn(&Self) -> Var<'t>| {
            tape.sum(terms.iter().map(|(weight, column)| *weight * part(column))) + shift
        };
        let spread = |part: &dyn Fn(&Self) -> Var<'t>| {
            tape.sum(terms.iter().map(|(weight, column)| weight.square() * part(column)))
        };
        let side = |side: fn(&Self) -> Side<'t>| Side {
            mean: mean(&|column| side(column).mean),
            variance: spread(&|column| side(column).variance),
            covariance: spread(&|column| side(column).covariance),
            draws: mean(&|column| side(column).draws),
        };
        Self {
            rows: side(|column| column.rows),
            inducing: side(|column| column.inducing),
            explained: spread(&|column| column.explained),
            jitter: spread(&|column| column.jitter),
            realization: mean(&|column| column.realization),
        }
    }
}

impl<'t> Signal<'t> {
    /// Columns that are linear in those of the parents.
    pub fn linear(parents: &[&Self], columns: Vec<Column<'t>>) -> Self {
        let same = |a: Result<usize, Barrier>, b: Result<usize, Barrier>| {
            let (a, b) = (a?, b?);
            if a == b { Ok(a) } else { Err(Barrier::SeveralRoots) }
        };
        let root = parents.iter().map(|parent| parent.root.clone()).reduce(same).unwrap_or(Ok(0));
        Self {
            columns,
            root,
            is_normal: parents.iter().all(|parent| parent.is_normal),
            origin: Origin::Other,
        }
    }

    /// Columns that are neither normal nor able to feed a GP node, from the node of this name.
    pub fn terminal(node: &str, columns: Vec<Column<'t>>) -> Self {
        Self {
            columns,
            root: Err(Barrier::Node(node.into())),
            is_normal: false,
            origin: Origin::Other,
        }
    }

    pub fn width(&self) -> usize {
        self.columns.len()
    }

    pub fn rows(&self) -> Vec<Side<'t>> {
        self.columns.iter().map(|column| column.rows).collect()
    }

    pub fn inducing(&self) -> Vec<Side<'t>> {
        self.columns.iter().map(|column| column.inducing).collect()
    }
}

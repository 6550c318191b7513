//! What a fit minimises: minus the log evidence, minus any log priors.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use gp_linalg::smallest_jitter;
use nalgebra::{DMatrix, DVector};

use super::space::{Bounds, Space};
use crate::Result;
use crate::evaluation::{Derivatives, Evaluation};
use crate::exact::Workspace;
use crate::model::Model;
use crate::training::Training;
use crate::vecchia::Graph;

pub(super) struct Objective<'a> {
    pub space: &'a Space,
    pub training: &'a Training,
    /// The space's, or narrower ones.
    pub bounds: Bounds,
    /// What is always on the diagonal, so that the cost is smooth where K turns singular.
    pub jitter: f64,
    model: &'a Model,
    /// The neighbours, under Vecchia's approximation.
    graph: Option<&'a Graph>,
    /// Spare workspaces; at most one for each thread.
    workspaces: Mutex<Vec<Workspace>>,
    evaluations: AtomicUsize,
}

/// The cost at a point, with the factorisation that its derivatives will need.
pub(super) struct Value<'a> {
    pub cost: f64,
    point: Vec<f64>,
    evaluation: Evaluation<'a>,
    workspace: Workspace,
}

/// The cost at a point with its derivatives.
#[derive(Clone)]
pub(super) struct Local {
    pub point: Vec<f64>,
    pub cost: f64,
    pub gradient: DVector<f64>,
    pub information: DMatrix<f64>,
    /// The log evidence's derivative in the log noise variance at each distinct input.
    pub noise_slopes: Vec<f64>,
    /// About how far rounding moves the cost.
    pub rounding: f64,
}

impl<'a> Objective<'a> {
    pub fn new(model: &'a Model, training: &'a Training, space: &'a Space) -> Self {
        Self {
            space,
            training,
            bounds: space.bounds(),
            jitter: smallest_jitter(training.len()),
            model,
            graph: None,
            workspaces: Mutex::default(),
            evaluations: AtomicUsize::new(0),
        }
    }

    pub fn with_graph(self, graph: Option<&'a Graph>) -> Self {
        Self { graph, ..self }
    }

    pub fn within(self, bounds: Bounds) -> Self {
        Self { bounds, ..self }
    }

    /// Whether it is Vecchia's approximation.
    pub fn is_approximate(&self) -> bool {
        self.graph.is_some()
    }

    pub fn evaluations(&self) -> usize {
        self.evaluations.load(Ordering::Relaxed)
    }

    /// The cost at `point` after moving it to the best overall size of K, which needs no second
    /// factorisation: c K turns yᵀPy = q into q/c and adds ν log c to log det K, so c = q/ν.
    pub fn value(&self, point: &[f64]) -> Result<Value<'a>> {
        self.evaluations.fetch_add(1, Ordering::Relaxed);
        let mut workspace =
            self.workspaces.lock().ok().and_then(|mut spare| spare.pop()).unwrap_or_default();
        let model = self.model.at(point)?;
        let mut evaluation =
            Evaluation::new(model, (self.training, self.graph), self.jitter, &mut workspace)?;
        let best_size = -2.0 * evaluation.evidence.data_fit / self.training.degrees_of_freedom();
        let (point, shift) = self.space.scaled(point, best_size.ln(), &self.bounds);
        evaluation.rescale(shift.exp());
        let prior: f64 = self.space.log_priors(&point).map(|(_, [density, ..])| density).sum();
        Ok(Value { cost: -evaluation.evidence.total() - prior, point, evaluation, workspace })
    }

    /// The cost alone; infinite where it cannot be found.
    pub fn cost(&self, point: &[f64]) -> f64 {
        self.value(point).map_or(f64::INFINITY, |value| {
            let cost = value.cost;
            self.discard(value);
            cost
        })
    }

    /// The number of distinct inputs that would cost as much to evaluate, warp included.
    pub fn size(&self) -> f64 {
        let warped = if self.training.is_warped_anew() { self.training.rows.y.len() } else { 0 };
        ((self.training.len().pow(2) + 20 * warped) as f64).sqrt()
    }

    pub fn differentiate(&self, value: Value<'_>) -> Result<Local> {
        let Value { cost, point, evaluation, mut workspace } = value;
        let Derivatives { gradient, mut information, noise_slopes, rounding } =
            evaluation.differentiate(true, &mut workspace)?;
        self.keep(workspace);
        let mut gradient = -gradient;
        for (place, [_, first, second]) in self.space.log_priors(&point) {
            gradient[place] -= first;
            information[(place, place)] -= second;
        }
        Ok(Local { point, cost, gradient, information, noise_slopes, rounding })
    }

    /// Gives back the memory of a value whose derivatives are not wanted.
    pub fn discard(&self, Value { evaluation, mut workspace, .. }: Value<'_>) {
        evaluation.discard(&mut workspace);
        self.keep(workspace);
    }

    fn keep(&self, workspace: Workspace) {
        if let Ok(mut spare) = self.workspaces.lock() {
            spare.push(workspace);
        }
    }
}

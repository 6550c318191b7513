//! One start's way down to a minimum, by argmin's trust-region method, a step at a time.

use std::cell::RefCell;
use std::collections::VecDeque;

use argmin::core::{CostFunction, Error, Gradient, Hessian, Problem, Solver, State};
use argmin::solver::trustregion::TrustRegion;
use nalgebra::{DMatrix, DVector};

use super::Stop;
use super::objective::{Local, Objective, Value};
use super::step::{BoundedStep, Iterate, Matrix, predicted_change};
use crate::Result;

const MAX_STEPS: usize = 300;
const SECANTS: usize = 2;
/// The first and the largest radius of the trust region, in log units.
const RADII: (f64, f64) = (2.0, 8.0);
/// Each refused step quarters the radius, so this many leave under 10⁻⁶ of it.
const MAX_REFUSALS: usize = 10;
/// Under Vecchia's approximation, four steps must gain this many times the tolerance. Less is far below
/// the approximation's own error, and on a ridge it can go on for dozens of costly steps.
const APPROXIMATE_PACE: f64 = 50.0;

pub(super) struct Descent {
    pub here: Local,
    /// What a step of length 1 would gain, by the quadratic model.
    pub promise: f64,
    pub steps: usize,
    solver: TrustRegion<BoundedStep, f64>,
    hessian: Matrix,
    /// The latest steps, and the change in the gradient over each.
    secants: VecDeque<(DVector<f64>, DVector<f64>)>,
    refusals: usize,
    /// The cost after each accepted step.
    costs: Vec<f64>,
    /// What four steps must gain, in tolerances.
    pace: f64,
}

impl Descent {
    pub fn new(objective: &Objective<'_>, point: &[f64]) -> Result<Self> {
        let here = objective.differentiate(objective.value(point)?)?;
        let solver =
            TrustRegion::new(BoundedStep { bounds: objective.bounds.clone(), radius: 1.0 });
        let solver = solver
            .clone()
            .with_radius(RADII.0)
            .and_then(|s| s.with_max_radius(RADII.1))
            .unwrap_or(solver);
        let (secants, costs) = (VecDeque::new(), vec![here.cost]);
        let mut descent = Self {
            here,
            promise: 0.0,
            steps: 0,
            solver,
            hessian: Vec::new(),
            secants,
            refusals: 0,
            costs,
            pace: if objective.is_approximate() { APPROXIMATE_PACE } else { 1.0 },
        };
        descent.update_model(objective);
        Ok(descent)
    }

    /// Why it should take no more steps, where a gain below `tolerance` is not worth one.
    pub fn stop(&self, tolerance: f64) -> Option<Stop> {
        let least_gain = (self.pace * tolerance).max(self.here.rounding);
        let tolerance = tolerance.max(self.here.rounding);
        let crawling = self
            .costs
            .iter()
            .rev()
            .nth(4)
            .is_some_and(|earlier| earlier - self.here.cost < least_gain);
        // `rounding` is a rough figure. Steps that promise little more than it and fail are lost in it.
        let noisy = self.refusals >= 3 && self.promise < 100.0 * self.here.rounding.max(1e-6);
        if self.promise < tolerance || crawling || noisy {
            Some(Stop::Converged)
        } else if self.refusals >= MAX_REFUSALS {
            Some(Stop::Stalled)
        } else {
            (self.steps >= MAX_STEPS).then_some(Stop::StepLimit)
        }
    }

    /// Whether it lags so far that it will not catch the leader.
    pub fn is_hopeless(&self, leader: &Self) -> bool {
        self.steps >= 3 && self.here.cost - leader.here.cost > 5.0 + 20.0 * self.promise
    }

    pub fn step(&mut self, objective: &Objective<'_>) {
        self.steps += 1;
        let trial = Trial { objective, value: RefCell::default(), accepted: RefCell::default() };
        let Local { point, cost, gradient, .. } = &self.here;
        let state = Iterate::new().param(point.clone()).cost(*cost);
        let state = state.gradient(gradient.as_slice().to_vec()).hessian(self.hessian.clone());
        let mut problem = Problem::new(&trial);
        let outcome = self
            .solver
            .init(&mut problem, state)
            .and_then(|(state, _)| self.solver.next_iter(&mut problem, state));
        if let Some(refused) = trial.value.take() {
            objective.discard(refused);
        }
        let Some(next) = trial.accepted.take() else {
            self.refusals = if outcome.is_ok() { self.refusals + 1 } else { MAX_REFUSALS };
            return;
        };
        let step =
            DVector::from_column_slice(&next.point) - DVector::from_column_slice(&self.here.point);
        self.secants.push_back((step, &next.gradient - &self.here.gradient));
        if self.secants.len() > SECANTS {
            self.secants.pop_front();
        }
        self.costs.push(next.cost);
        (self.here, self.refusals) = (next, 0);
        self.update_model(objective);
    }

    /// Steps until one is accepted, unless a gain of `tolerance` is out of reach.
    pub fn advance(&mut self, objective: &Objective<'_>, tolerance: f64) {
        let accepted = self.costs.len();
        while self.costs.len() == accepted && self.stop(tolerance).is_none() {
            self.step(objective);
        }
    }

    /// The quadratic model starts from the average information. Toward a plateau, such as a length
    /// scale that grows without end, that vanishes faster than the true curvature, which stays near
    /// the gradient's size; so a share of that is added. What comes from a misfit of the model is
    /// put back by BFGS updates along the latest steps, if they were short enough to still hold.
    fn update_model(&mut self, objective: &Objective<'_>) {
        let Local { gradient, information, rounding, .. } = &self.here;
        let mut hessian = information + DMatrix::from_diagonal(&(0.3 * gradient.abs()));
        for (step, change) in &self.secants {
            let image = &hessian * step;
            let (modelled, measured) = (step.dot(&image), step.dot(change));
            if modelled > 0.0 && measured > (0.1 * modelled).max(10.0 * rounding) && measured < 1.0
            {
                hessian.ger(-1.0 / modelled, &image, &image, 1.0);
                hessian.ger(1.0 / measured, change, change, 1.0);
            }
        }
        self.hessian = hessian.row_iter().map(|row| row.iter().copied().collect()).collect();
        let gradient = self.here.gradient.as_slice().to_vec();
        let step = BoundedStep { bounds: objective.bounds.clone(), radius: 1.0 }.solve(
            &self.here.point,
            &gradient,
            &self.hessian,
        );
        self.promise =
            step.map_or(f64::INFINITY, |step| -predicted_change(&step, &gradient, &self.hessian));
    }
}

/// One step as argmin sees it. It asks for the cost and then, only if it accepts the step, for the
/// derivatives at the same point, so the factorisation is kept in between.
struct Trial<'a> {
    objective: &'a Objective<'a>,
    value: RefCell<Option<Value<'a>>>,
    accepted: RefCell<Option<Local>>,
}

impl CostFunction for &Trial<'_> {
    type Param = Vec<f64>;
    type Output = f64;

    /// A point that cannot be evaluated is refused, and the trust region shrinks.
    fn cost(&self, point: &Vec<f64>) -> Result<f64, Error> {
        self.value.replace(self.objective.value(point).ok());
        Ok(self.value.borrow().as_ref().map_or(f64::INFINITY, |value| value.cost))
    }
}

impl Gradient for &Trial<'_> {
    type Param = Vec<f64>;
    type Gradient = Vec<f64>;

    fn gradient(&self, _: &Vec<f64>) -> Result<Vec<f64>, Error> {
        let local = self
            .objective
            .differentiate(self.value.take().ok_or_else(|| Error::msg("no cost"))?)?;
        Ok(self.accepted.borrow_mut().insert(local).gradient.as_slice().to_vec())
    }
}

impl Hessian for &Trial<'_> {
    type Param = Vec<f64>;
    type Hessian = Matrix;

    /// Never used: each step starts from the model that `Descent::update_model` made.
    fn hessian(&self, _: &Vec<f64>) -> Result<Matrix, Error> {
        Ok(Vec::new())
    }
}

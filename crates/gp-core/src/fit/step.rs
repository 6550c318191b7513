//! One trust-region step within bounds. argmin's Steihaug solver finds it; as that knows no bounds,
//! a parameter that reaches one is held there and the others are solved for again.

use argmin::core::{
    Error, Executor, IterState, KV, Problem, Solver, State, TerminationReason, TrustRegionRadius,
};
use argmin::solver::trustregion::Steihaug;
use argmin_math::ArgminDot;

use super::space::Bounds;

/// The most parameters that one step brings to their bounds.
const MOST_HELD: usize = 16;

/// Matrices are lists of rows, which argmin can multiply.
pub(super) type Matrix = Vec<Vec<f64>>;
pub(super) type Iterate = IterState<Vec<f64>, Vec<f64>, (), Matrix, (), f64>;

/// The subproblem solver of argmin's `TrustRegion`.
#[derive(Clone)]
pub(super) struct BoundedStep {
    pub bounds: Bounds,
    pub radius: f64,
}

/// The change in cost that the quadratic model predicts.
pub(super) fn predicted_change(step: &Vec<f64>, gradient: &Vec<f64>, hessian: &Matrix) -> f64 {
    dot(step, gradient) + 0.5 * dot(step, &hessian.dot(step))
}

impl BoundedStep {
    pub fn solve(
        &self,
        point: &[f64],
        gradient: &Vec<f64>,
        hessian: &Matrix,
    ) -> Result<Vec<f64>, Error> {
        let room = |i: usize, upward: bool| {
            (if upward { self.bounds[i].1 } else { self.bounds[i].0 }) - point[i]
        };
        let mut free: Vec<usize> =
            (0..point.len()).filter(|&i| room(i, gradient[i] < 0.0).abs() > 1e-9).collect();
        let (mut step, mut held) = (vec![0.0; point.len()], vec![0.0; point.len()]);
        let (mut best, mut best_change, pinned) = (step.clone(), 0.0, point.len() - free.len());
        loop {
            let radius = (self.radius.powi(2) - dot(&held, &held)).sqrt();
            let slope: Vec<f64> =
                free.iter().map(|&i| gradient[i] + dot(&hessian[i], &held)).collect();
            if radius.is_nan() || radius == 0.0 || dot(&slope, &slope) < 1e-18 {
                return Ok(best);
            }
            let curvature =
                free.iter().map(|&i| free.iter().map(|&j| hessian[i][j]).collect()).collect();
            let target = steihaug(slope, curvature, radius)?;

            // Go toward the target as far as the first bound.
            let share = |(&i, &to): (&usize, &f64)| {
                ((room(i, to > step[i]) - step[i]) / (to - step[i])).abs()
            };
            let shares = free.iter().zip(&target).map(share).enumerate();
            let blocked =
                shares.filter(|(_, share)| *share < 1.0).min_by(|a, b| a.1.total_cmp(&b.1));
            for (&i, to) in free.iter().zip(&target) {
                step[i] = blocked.map_or(*to, |(_, share)| step[i] + share * (to - step[i]));
            }
            let change = predicted_change(&step, gradient, hessian);
            if change < best_change {
                (best, best_change) = (step.clone(), change);
            }
            let Some((place, _)) = blocked else { return Ok(best) };
            if point.len() - free.len() >= pinned + MOST_HELD {
                return Ok(best);
            }
            let i = free.remove(place);
            held[i] = step[i];
        }
    }
}

fn dot(a: &Vec<f64>, b: &Vec<f64>) -> f64 {
    a.dot(b)
}

fn steihaug(gradient: Vec<f64>, hessian: Matrix, radius: f64) -> Result<Vec<f64>, Error> {
    // The solver squares these more than once, and panics if that overflows.
    let size = dot(&gradient, &gradient).sqrt().max(1.0);
    let gradient: Vec<f64> = gradient.iter().map(|g| g / size).collect();
    let hessian = hessian.iter().map(|row| row.iter().map(|h| h / size).collect()).collect();
    let mut solver =
        Steihaug::new().with_epsilon(1e-10)?.with_max_iters((3 * gradient.len() as u64).min(100));
    solver.set_radius(radius);
    let run = Executor::new((), solver)
        .configure(|state: Iterate| state.gradient(gradient).hessian(hessian));
    run.ctrlc(false).run()?.state.take_param().ok_or_else(|| Error::msg("no step"))
}

impl TrustRegionRadius<f64> for BoundedStep {
    fn set_radius(&mut self, radius: f64) {
        self.radius = radius;
    }
}

impl<O> Solver<O, Iterate> for BoundedStep {
    fn name(&self) -> &str {
        "bounded Steihaug"
    }

    fn next_iter(
        &mut self,
        _: &mut Problem<O>,
        state: Iterate,
    ) -> Result<(Iterate, Option<KV>), Error> {
        let (Some(point), Some(gradient), Some(hessian)) =
            (&state.param, &state.grad, &state.hessian)
        else {
            return Err(Error::msg("no quadratic model"));
        };
        let step = self.solve(point, gradient, hessian)?;
        Ok((state.param(step).terminate_with(TerminationReason::SolverConverged), None))
    }
}

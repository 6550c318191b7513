//! The later part of a search under Vecchia's approximation. The best starts of an exact search on a
//! sample go on to more rows, and their neighbours are chosen again whenever the scales have moved.

use gp_kernels::{BoundKernel, Points};

use super::descent::Descent;
use super::objective::Objective;
use super::search::Search;
use crate::Result;
use crate::training::Training;
use crate::vecchia::{Graph, Scaled};

/// The neighbours are stale once distances to them have changed shape by this share.
const MOST_DISTORTION: f64 = 0.15;
/// New neighbours move the objective a little, so they could chase the scales for ever. The descent runs
/// to its end on the last of these. If that leaves them stale, the variances alone are fitted to new ones.
const MOST_CHOICES: usize = 6;
/// The sets that are watched for that.
const WATCHED_SETS: usize = 32;

/// What waking a start's sleeping parameters may cost for each row. Under a large variance it can cost
/// far more, and dozens of steps to undo.
const MOST_WAKING_LOSS: f64 = 0.01;

pub(super) struct Start {
    pub point: Vec<f64>,
    /// The same after [`Space::wake`](super::space::Space::wake).
    pub woken: Option<Vec<f64>>,
}

/// Some points, each paired with its neighbours, as they lay when those were chosen.
struct Watch {
    points: Points,
    pairs: Vec<(usize, usize)>,
    scaled: Scaled,
}

impl Search<'_> {
    /// Runs each start to its minimum. The best ends up first.
    pub(super) fn refine(
        &mut self,
        training: &Training,
        neighbours: usize,
        starts: Vec<Start>,
        tolerance: f64,
    ) -> Result<Vec<Descent>> {
        let (mut field, mut failure) = (Vec::new(), None);
        for start in starts {
            if self.cancelled && !field.is_empty() {
                break;
            }
            match self.settle(training, neighbours, start, tolerance, field.first()) {
                Ok(descent) => field.push(descent),
                Err(error) => failure = failure.or(Some(error)),
            }
            self.thin(&mut field);
        }
        failure.filter(|_| field.is_empty()).map_or(Ok(field), Err)
    }

    /// Descends from `point` until it stops, or cannot beat the `leader`.
    fn settle(
        &mut self,
        training: &Training,
        neighbours: usize,
        Start { mut point, mut woken }: Start,
        tolerance: f64,
        leader: Option<&Descent>,
    ) -> Result<Descent> {
        let mut choices = 0;
        loop {
            choices += 1;
            let kernel = self.model.at(&point)?.kernel;
            let graph = Graph::new(&kernel, &training.points, neighbours)?;
            let watch = Watch::new(&kernel, training, &graph)?;
            let bounds = if choices > MOST_CHOICES {
                self.space.variances_alone(&point, &self.bounds)
            } else {
                self.bounds.clone()
            };
            let objective = Objective::new(self.model, training, self.space)
                .with_graph(Some(&graph))
                .within(bounds);
            let most_loss = MOST_WAKING_LOSS * training.len() as f64;
            let is_cheap = |woken: &Vec<f64>| {
                *woken == point || objective.cost(woken) < objective.cost(&point) + most_loss
            };
            point = woken.take().filter(is_cheap).unwrap_or(point);
            let (mut descent, mut is_stale) = (Descent::new(&objective, &point)?, false);
            let is_out = |descent: &Descent| {
                leader.is_some_and(|leader| {
                    descent.is_hopeless(leader)
                        || self.space.same_basin(&leader.here, &descent.here)
                })
            };
            while !(is_stale && choices < MOST_CHOICES)
                && !self.cancelled
                && descent.stop(tolerance).is_none()
                && !is_out(&descent)
            {
                descent.step(&objective);
                self.report(&objective, descent.here.cost);
                let scaled =
                    Scaled::new(&self.model.at(&descent.here.point)?.kernel, &watch.points)?;
                is_stale = watch.scaled.distortion(&scaled, &watch.pairs) > MOST_DISTORTION;
            }
            self.earlier_evaluations += objective.evaluations();
            let is_last = choices > MOST_CHOICES || (choices == MOST_CHOICES && is_out(&descent));
            if !is_stale || self.cancelled || is_last {
                return Ok(descent);
            }
            point = descent.here.point;
        }
    }
}

impl Watch {
    fn new(kernel: &BoundKernel, training: &Training, graph: &Graph) -> Result<Self> {
        let (mut rows, mut pairs) = (Vec::new(), Vec::new());
        for set in graph.sets().step_by(graph.len().div_ceil(WATCHED_SETS)) {
            let first = rows.len();
            rows.extend(set.iter().map(|&member| member as usize).filter(|&row| row < graph.len()));
            pairs.extend((first..rows.len() - 1).map(|neighbour| (neighbour, rows.len() - 1)));
        }
        let points = Points::new(&training.x.select_rows(&rows))?;
        Ok(Self { scaled: Scaled::new(kernel, &points)?, points, pairs })
    }
}

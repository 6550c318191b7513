//! The rows of exact regression, against scikit-learn, GPy, GPyTorch and gprx.

use anyhow::Result;
use gp_benches::data::{self, Data};
use gp_benches::models::{self, fit_once, fit_with_restarts};
use gp_benches::networks::normals;
use gp_core::kernels::{matern52, periodic, rational_quadratic};
use gp_core::{Gp, Posterior};
use nalgebra::{DMatrix, DVectorView};
use rand::{SeedableRng, rngs::StdRng};

use super::contestant::Program::{self, Gprx, Python};
use super::floors;
use super::row::Target::{Floor, Speedup};
use super::row::{Input, Job, Measure, Row, Target};

const PEERS: &[Program] =
    &[Python("exact_gpy.py"), Python("exact_sklearn.py"), Python("exact_gpytorch.py"), Gprx];
pub const PYTHON_PEERS: &[Program] = PEERS.split_at(3).0;
const QUERIES: usize = 10_000;

/// A model and its data, which every peer can build too.
#[derive(Clone, Copy)]
pub enum Problem {
    /// Matérn-5/2 with eight length scales, on this many rows.
    California(usize),
    MaunaLoa,
    /// A model that the peers know by this name, on this many scattered rows of this many inputs.
    Scattered(&'static str, usize, usize),
}
use Problem::{California, MaunaLoa, Scattered};

impl Problem {
    pub fn load(self) -> Result<(Gp, Data)> {
        Ok(match self {
            California(rows) => {
                (models::california_matern52()?, data::standardized_california(rows)?.0)
            }
            MaunaLoa => {
                // Some peers expand ‖a − b‖², which loses digits far from the origin.
                let Data { x, y } = data::mauna_loa()?;
                (models::mauna_loa()?, Data { x: x.add_scalar(-1980.0), y })
            }
            Scattered(name, rows, inputs) => {
                let gp = models::california(|one| match name {
                    "periodic" => periodic(one, one),
                    "rational_quadratic" => rational_quadratic(one, one),
                    _ => matern52(vec![one; inputs]),
                })?;
                let rng = &mut StdRng::seed_from_u64(0);
                let x = normals(rows, inputs, rng) * (2.0 / (inputs as f64).sqrt());
                let y = x.column_sum().map(f64::sin) + 0.5 * normals(rows, 1, rng);
                (gp, Data { x, y: y.data.into() })
            }
        })
    }

    /// The posterior at the start.
    pub fn condition(self) -> Result<Posterior> {
        let (gp, data) = self.load()?;
        Ok(gp.condition(&data.x, &data.y)?)
    }

    /// Held-out inputs.
    pub fn queries(self, count: usize) -> Result<DMatrix<f64>> {
        Ok(match self {
            California(rows) => data::standardized_california(rows)?.1.queries(count),
            MaunaLoa => self.load()?.1.queries(count).add_scalar(44.0),
            Scattered(..) => self.load()?.1.queries(count).add_scalar(0.1),
        })
    }

    /// A task of `benches/peers/exact.py`, with this many queries.
    pub fn job(self, task: &'static str, queries: usize) -> Job {
        let inputs = move || {
            let Data { x, y } = self.load()?.1;
            let average = mean(&y);
            let centered: Vec<f64> = y.iter().map(|y| y - average).collect();
            let y = Input::array("y", &centered, vec![y.len()])?;
            Ok(vec![Input::matrix("x", &x)?, y, Input::matrix("queries", &self.queries(queries)?)?])
        };
        let model = match self {
            California(_) => "matern52",
            MaunaLoa => "mauna_loa",
            Scattered(name, ..) => name,
        };
        Job { peers: PEERS, task, model, inputs: Box::new(inputs) }
    }
}

pub fn mean(values: &[f64]) -> f64 {
    DVectorView::from(values).mean()
}

pub const EVIDENCE: &str = "One evaluation for variance × Matérn-5/2 with eight length scales, plus \
    noise, on the first n rows of California housing. The floor is the back end's bare Cholesky \
    factorisation and inverse, in the faster of its layouts.";

/// The peers' parameters differ from ours for some kernels, so only California's gradient is compared.
fn evidence_row(name: String, problem: Problem, targets: &[Target]) -> Row {
    let is_alike = matches!(problem, California(_));
    let ours = move || {
        let (gp, data) = problem.load()?;
        let mut function = gp.evidence_function(&data.x, &data.y)?;
        let start = function.start();
        let floors = floors::factor_and_inverse(&gp.condition(&data.x, &data.y)?)?;
        Measure::of(
            || Ok(function.evaluate(&start)?),
            floors,
            |(evidence, gradient)| {
                let norm = is_alike.then(|| DVectorView::from(&gradient[..]).norm());
                [evidence.total()].into_iter().chain(norm).collect()
            },
        )
    };
    let task = if is_alike { "evidence" } else { "evidence_value" };
    Row::new(name, targets, ours).against(problem.job(task, 0))
}

pub fn evidence_rows() -> Vec<Row> {
    let row = |rows, targets| evidence_row(format!("n = {rows}"), California(rows), targets);
    vec![
        row(200, &[Speedup(5.0)]),
        row(1000, &[Speedup(3.0)]),
        row(2000, &[Floor(1.15)]),
        row(4000, &[Speedup(2.5), Floor(1.15)]),
    ]
}

pub const FIT: &str = "The models and starts are those of [the gates](gates.md): Matérn-5/2 with \
    eight length scales for California, and the composite kernel on 521 months of Mauna Loa. The \
    peers always make one start. The evidence reached is in brackets. A peer that ends more than 0.1 \
    below both us and another peer is not counted as the fastest, and we miss the target if we end \
    that far below any. A peer is stopped after twice the fastest time so far, or a second if that is \
    more.";

pub fn fit_rows() -> Vec<Row> {
    type Fit = fn(&Gp, &Data) -> Result<Posterior>;
    let mut rows = Vec::new();
    for (name, problem, once, with_restarts) in [
        ("California, n = 200", California(200), 20.0, 4.0),
        ("California, n = 1500", California(1500), 8.0, 4.0),
        ("Mauna Loa", MaunaLoa, 10.0, 4.0),
    ] {
        let searches: [(_, Fit, _); 2] =
            [("one start", fit_once, once), ("default restarts", fit_with_restarts, with_restarts)];
        for (search, fit, speedup) in searches {
            let ours = move || {
                let (gp, data) = problem.load()?;
                Measure::of(|| fit(&gp, &data), Vec::new(), |fit| vec![fit.evidence().total()])
            };
            let row = Row::new(format!("{name}, {search}"), [Speedup(speedup)], ours);
            rows.push(row.against(problem.job("fit", 0)));
        }
    }
    rows
}

pub const PREDICT: &str = "The mean and variance of 10,000 new observations, from the California \
    model conditioned on n rows. The floor is the back end's bare triangular solve for all of them \
    at once, in the faster of its layouts; working in blocks can beat it.";

fn predict_row(name: String, problem: Problem, targets: &[Target]) -> Row {
    let ours = move || {
        let (posterior, queries) = (problem.condition()?, problem.queries(QUERIES)?);
        let floors = floors::triangular_solves(&posterior, QUERIES)?;
        Measure::of(
            || Ok(posterior.predict_observed(&queries)?),
            floors,
            |forecast| {
                let variances: Vec<f64> = forecast.std_dev().iter().map(|sd| sd * sd).collect();
                vec![mean(forecast.mean()) - mean(posterior.data().1), mean(&variances)]
            },
        )
    };
    Row::new(name, targets, ours).against(problem.job("predict", QUERIES))
}

pub fn predict_rows() -> Vec<Row> {
    let row = |rows, targets| predict_row(format!("n = {rows}"), California(rows), targets);
    let ahead_and_near_the_floor = const { [Speedup(1.0), Floor(1.2)] };
    vec![
        row(200, &[Speedup(2.0)]),
        row(1000, &ahead_and_near_the_floor),
        row(4000, &ahead_and_near_the_floor),
    ]
}

pub const SHAPES: &str = "The two kinds of work above, with the same floors, on other kernels and \
    shapes. The inputs are normal draws. Matérn-5/2 has a length scale for each, and the other kernels \
    one in all. Mauna Loa's kernel is a sum of three terms, one of them a product.";

pub fn shape_rows() -> Vec<Row> {
    let problems = [
        ("Matérn, 1 input, n = 30", Scattered("matern52", 30, 1)),
        ("Matérn, 1 input, n = 1000", Scattered("matern52", 1000, 1)),
        ("Matérn, 50 inputs, n = 1000", Scattered("matern52", 1000, 50)),
        ("Periodic, n = 1000", Scattered("periodic", 1000, 1)),
        ("Rational quadratic, 3 inputs, n = 1000", Scattered("rational_quadratic", 1000, 3)),
        ("Mauna Loa, n = 521", MaunaLoa),
    ];
    let target = [Target::SpeedupOrFloor(2.0, 1.2)];
    let evidence =
        problems.map(|(name, problem)| evidence_row(format!("Evidence: {name}"), problem, &target));
    let predict = problems
        .map(|(name, problem)| predict_row(format!("Prediction: {name}"), problem, &target));
    evidence.into_iter().chain(predict).collect()
}

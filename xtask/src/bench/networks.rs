//! The rows of training a network: one node against GPyTorch, and the gates' models alone.

use anyhow::Result;
use gp_benches::data::{self, Data};
use gp_benches::networks::folded::{Design, Rule, STORED, Shape, Survey};
use gp_benches::networks::walker_lake::{self, Layers};
use gp_benches::networks::workloads::{UncertainCell, Workload, many_experts};
use gp_benches::networks::{Family, one_node, place, root};
use gp_deep::nodes::{Gp, Transform};
use gp_deep::{Inducing, Training};
use nalgebra::{DMatrix, DVector};

use super::contestant::Program::Python;
use super::floors;
use super::row::{Floor, Input, Job, Measure, Row, Target};

const CALIFORNIA_ROWS: usize = 16_000;
/// These two are also in `benches/peers/sparse_gpytorch.py`.
const BATCH: usize = 1000;
const WHITENED_MEAN: f64 = 0.1;

pub const METHOD: &str = "The time of one training step: a call of `Model::train`, with its set-up and \
    its closing bound, over its many steps. The first rows are one `matern52` node with eight length \
    scales on fixed k-means centres, in batches of 1,000 from 16,000 rows of California housing. \
    GPyTorch's SVGP has the same kernel and points, and takes Adam's steps in f64; its time is that of \
    its best single step. It trains a full Cholesky factor, where we train a pseudo-noise for each point, \
    and the two are checked to start at the same bound. For m points the floor is four bare matrix \
    products, two of 1,000 × m × m and two of m × m × m. The folded section's and Walker Lake's models \
    are those of [the gates](gates.md). The uncertain inputs are 1,000 points in a square of side 100, \
    whose variances are all 25 or are drawn from 12.5 to 37.5. An epoch is of one `rbf` node on 50 \
    experts of 100 points and their overlap, trained by expert in batches of up to 1,000.";

pub fn rows() -> Vec<Row> {
    let mut rows = Vec::from([100, 500].map(against_gpytorch));
    let joint = |shape| Design::new(shape, Rule::Joint);
    for design in
        [joint(Shape::Flat), joint(Shape::Stacked), joint(Shape::Beside), Design::ISOTROPIC_WALK]
    {
        for points in [30, 80] {
            rows.push(alone(
                format!("Folded section, {points} points: {}", design.shape.name()),
                if design.shape == Shape::Walk { 200 } else { 2000 },
                move || {
                    let survey = Survey::stored(STORED[0])?.with_points(points);
                    Ok(Workload::new(
                        design.network(&survey.inducing)?,
                        survey.train,
                        design.training(),
                    ))
                },
            ));
        }
    }
    for cell in UncertainCell::all() {
        rows.push(alone(format!("Uncertain inputs, {cell}"), 40, move || cell.workload()));
    }
    rows.push(alone("Walker Lake, two layers on 16 experts".into(), 40, || {
        let samples = walker_lake::shifted(walker_lake::samples()?);
        Ok(Workload::new(Layers::Joint.network()?, samples, Training::default()))
    }));
    for thousands in [25, 50, 100] {
        rows.push(alone(format!("An epoch by expert, {thousands},000 rows"), 4, move || {
            many_experts(1000 * thousands)
        }));
    }
    rows
}

fn alone(name: String, steps: usize, workload: impl Fn() -> Result<Workload> + 'static) -> Row {
    Row::new(name, [], move || {
        let workload = workload()?;
        time_step(&workload, &workload.start()?, steps, Vec::new())
    })
}

/// Each run takes `steps` steps from the same start.
fn time_step(
    workload: &Workload,
    start: &gp_deep::Model,
    steps: usize,
    floors: Vec<Floor<'_>>,
) -> Result<Measure> {
    let whole = Measure::of(|| workload.train(start.clone(), steps), floors, |_| Vec::new())?;
    Ok(Measure { seconds: whole.seconds / steps as f64, ..whole })
}

/// Standardised rows, and their inducing points.
fn california(points: usize) -> Result<(Data, DMatrix<f64>)> {
    let Data { x, y } = data::standardized_california(CALIFORNIA_ROWS)?.0;
    let (y, centres) = (DVector::from(y), place(Inducing::KMeans(points), &x, 0)?.swap_remove(0));
    let y = y.add_scalar(-y.mean()) / y.variance().sqrt();
    Ok((Data { x, y: y.data.into() }, centres))
}

fn against_gpytorch(points: usize) -> Row {
    let ours = move || {
        let (rows, centres) = california(points)?;
        let node =
            Gp { kernel: Family::Matern52.kernel([1.0; 8]), prior_strength: 1.0, ..Gp::default() };
        let network = one_node(root(8, Transform::Identity, Inducing::at(&centres)), node)?;
        let workload = Workload::new(network, rows, Training::default().minibatch(BATCH));
        let mut start = workload.start()?;
        start.members_mut()[0].set_parameter("f.mean", &[WHITENED_MEAN])?;
        let values =
            vec![start.members()[0].bound(&workload.data())?.total / CALIFORNIA_ROWS as f64];
        Ok(Measure {
            values,
            ..time_step(&workload, &start, 400, floors::step_products(BATCH, points))?
        })
    };
    let inputs = move || {
        let (Data { x, y }, centres) = california(points)?;
        Ok(vec![
            Input::matrix("x", &x)?,
            Input::array("y", &y, vec![y.len()])?,
            Input::matrix("inducing", &centres)?,
        ])
    };
    let job = Job {
        peers: &[Python("sparse_gpytorch.py")],
        task: "step",
        model: "california",
        inputs: Box::new(inputs),
    };
    Row::new(format!("California, {points} points"), [Target::SpeedupOrFloor(3.0, 1.2)], ours)
        .against(job)
}

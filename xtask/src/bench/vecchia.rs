//! The rows of Vecchia's approximation: against GPBoost, at a million rows, and beside the others.

use std::process;

use anyhow::{Context, Result};
use gp_benches::data::{self, Data};
use gp_benches::large::{
    self, CALIFORNIA_KERNEL, Field, SATELLITE_DIRECTORY, SATELLITE_SOURCE, vecchia,
};
use gp_benches::models::fit_with_restarts;
use gp_core::{Observed, Predictor, Solver};
use gp_deep::{Method, Preset};
use gp_scoring::{coverage, crps, squared_error};

use super::contestant::Program::Python;
use super::report::{Contest, duration, table};
use super::row::{Input, Job, Measure, Row, Target};
use crate::workspace::peak_memory;

type Problem = fn() -> Result<(Data, Data)>;

pub const SATELLITE: &str = "A fit on 105,569 satellite pixels and a forecast, with variances, of \
    42,740 more; [the gate](gates.md#satellite-temperatures) has the data and the model. GPBoost has \
    its default optimiser and its default forecast, and we have our default restarts. In brackets are \
    the log evidence, and the test RMSE, CRPS and 95% coverage. The two order the points differently, so \
    their approximations to the evidence differ.";

pub const SCALE: &str = "The default fit of [the gate's field](gates.md#a-million-rows). The growth is \
    the time on 10⁶ rows over that on 10⁵, in one process, and the memory is that process's peak.";

pub const CHOICE: &str = "A default fit and a forecast of the test rows, with their RMSE, CRPS and 95% \
    coverage; [Choosing a method](choosing.md) draws the conclusions. California's sum is that of [its \
    gate](gates.md#california-housing-all-the-rows), and its one kernel is `matern32`. The fields are \
    [simulated](gates.md#a-million-rows) with `matern32`, and fitted with it. The rough one has a \
    length scale of 0.02 and noise of sd 0.1, and the smooth one 0.5 and 1. The inducing points are \
    those of `Preset::new(Method::Flat)`, which takes no sum.";

/// RMSE, CRPS and the coverage of the 95% interval.
fn scores(test: &Data, forecast: &Observed) -> Result<Vec<f64>> {
    Ok(vec![
        squared_error(&test.y, forecast)?.mean().sqrt(),
        crps(&test.y, forecast)?.mean(),
        coverage(&test.y, forecast, 0.95)?.fraction,
    ])
}

pub fn satellite_rows() -> Vec<Row> {
    if SATELLITE_DIRECTORY.get().is_none() {
        eprintln!("satellite: not run. {SATELLITE_SOURCE}");
        return Vec::new();
    }
    let pixels = || large::satellite()?.context("no satellite data");
    let ours = move || {
        let (train, test) = pixels()?;
        let work = || {
            let posterior = fit_with_restarts(&large::exponential()?, &train)?;
            let scores = scores(&test, &posterior.predict_observed(&test.x)?)?;
            Ok([vec![posterior.evidence().total()], scores].concat())
        };
        Measure::of(work, Vec::new(), |values| values)
    };
    let inputs = move || {
        let (train, test) = pixels()?;
        Ok(vec![
            Input::matrix("x", &train.x)?,
            Input::array("y", &train.y, vec![train.y.len()])?,
            Input::matrix("queries", &test.x)?,
            Input::array("observed", &test.y, vec![test.y.len()])?,
        ])
    };
    let peers = &[Python("vecchia_gpboost.py")];
    let job = Job { peers, task: "fit", model: "satellite", inputs: Box::new(inputs) };
    vec![Row::new("Fit and forecast", [Target::Speedup(10.0)], ours).against(job).on_one_back_end()]
}

pub fn scale_rows() -> Vec<Row> {
    let ours = || {
        let fit = |rows| {
            let (train, _) = Field::ROUGH.simulate(rows)?;
            Measure::alone(|| fit_with_restarts(&vecchia("matern32")?, &train), Vec::new())
        };
        let (small, large) = (fit(100_000)?, fit(1_000_000)?);
        let values =
            vec![large.seconds / small.seconds, small.seconds, peak_memory(process::id())?];
        Ok(Measure { values, ..large })
    };
    vec![Row::new("Fit", [Target::AtMost(13.0, "times")], ours).on_one_back_end()]
}

pub fn scale_table(contests: &[Contest]) -> String {
    table(contests, &["10⁵ rows", "10⁶ rows", "Growth", "Memory"], |_, ours| {
        let [growth, small, bytes] = [0, 1, 2].map(|place| ours.values[place]);
        let (growth, memory) = (format!("{growth:.1}×"), format!("{:.0} MB", bytes / 1e6));
        vec![duration(small), duration(ours.seconds), growth, memory]
    })
}

/// One way to model a problem.
#[derive(Clone, Copy)]
enum Way {
    /// On this many of the first rows.
    Exact(usize),
    Vecchia(Option<usize>),
    /// Vecchia's parameters, in an exact model of all the rows.
    HandedOver,
    InducingPoints,
}

impl Way {
    fn name(self) -> String {
        match self {
            Self::Exact(rows) => format!("exact, on {rows} rows"),
            Self::Vecchia(None) => "Vecchia".into(),
            Self::Vecchia(Some(neighbours)) => format!("Vecchia, {neighbours} neighbours"),
            Self::HandedOver => "exact, with Vecchia's parameters".into(),
            Self::InducingPoints => "inducing points".into(),
        }
    }

    fn fit(self, kernel: &str, train: &Data) -> Result<Box<dyn Predictor>> {
        let model = |solver| anyhow::Ok(vecchia(kernel)?.with_solver(solver));
        Ok(match self {
            Self::Exact(rows) => Box::new(fit_with_restarts(
                &model(Solver::Exact)?,
                &train.select(|row| row < rows),
            )?),
            Self::Vecchia(neighbours) => {
                Box::new(fit_with_restarts(&model(Solver::Vecchia { neighbours })?, train)?)
            }
            Self::HandedOver => {
                let found = fit_with_restarts(&vecchia(kernel)?, train)?.prior().clone();
                Box::new(found.with_solver(Solver::Exact).condition(&train.x, &train.y)?)
            }
            Self::InducingPoints => {
                let preset = Preset { kernel: Some(kernel.parse()?), ..Preset::new(Method::Flat) };
                Box::new(preset.fit(&train.for_network())?.0)
            }
        })
    }
}

pub fn choice_rows() -> Vec<Row> {
    use Way::{Exact, HandedOver, InducingPoints, Vecchia};
    let california: Problem = || data::california(usize::MAX);
    let each = [Exact(3000), Vecchia(Some(10)), Vecchia(None), InducingPoints];
    let sums = [Exact(3000), Vecchia(Some(10)), Vecchia(None), HandedOver];
    let problems: [(&str, Problem, &str, [Way; 4]); 4] = [
        ("California, the sum", california, CALIFORNIA_KERNEL, sums),
        ("California, one kernel", california, "matern32", each),
        ("Rough field, 10⁵ rows", || Field::ROUGH.simulate(100_000), "matern32", each),
        ("Smooth field, 10⁵ rows", || Field::SMOOTH.simulate(100_000), "matern32", each),
    ];
    let rows = problems.into_iter().flat_map(|(name, problem, kernel, ways)| {
        ways.map(|way| {
            let ours = move || {
                let (train, test) = problem()?;
                let work = || scores(&test, &way.fit(kernel, &train)?.observed((&test.x).into())?);
                Measure::of(work, Vec::new(), |values| values)
            };
            Row::new(format!("{name}: {}", way.name()), [], ours).on_one_back_end()
        })
    });
    rows.collect()
}

pub fn choice_table(contests: &[Contest]) -> String {
    table(contests, &["Time", "RMSE", "CRPS", "Coverage"], |_, ours| {
        let scores = ours.values.iter().map(|score| format!("{score:.4}"));
        std::iter::once(duration(ours.seconds)).chain(scores).collect()
    })
}

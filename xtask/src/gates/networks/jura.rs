//! Rock type and seven metals in the Swiss Jura, from one network with a walk.

use anyhow::Result;
use gp_benches::data::Csv;
use gp_benches::networks::{Family, isotropic_root, lattice};
use gp_core::kernels::{auto, spherical};
use gp_deep::nodes::{Combination, Gp, Input, Linear, Walk};
use gp_deep::{Data, Inducing, Likelihood, Network, Output, Training};
use nalgebra::{DMatrix, DVector};

use super::statistics::{Accuracy, mean, sample_coverage};
use super::{EXACT_GP, exact_gp};
use crate::gates::Section;
use crate::gates::figure::figure;

const INPUTS: [&str; 2] = ["x_km", "y_km"];
const ROCKS: [&str; 5] = ["argovian", "kimmeridgian", "portlandian", "quaternary", "sequanian"];
const METALS: [&str; 7] = ["cd", "co", "cr", "cu", "ni", "pb", "zn"];
const PUBLISHED_GOODNESS: [f64; 7] = [0.84, 0.88, 0.92, 0.82, 0.82, 0.94, 0.85];
const REALIZATIONS: usize = 30;
/// The measurements of each realization.
const EACH: usize = 8;

pub fn compute(section: &mut Section) -> Result<()> {
    section.text(
        "This section has no criterion and no reference. Four experts share the 259 training sites and a \
         21 × 21 lattice. A five-step walk feeds a `matern32` GP for the rock type. The metals mix a \
         linear map of that GP with a spherical GP on the coordinates, and have Laplace noise under \
         Box–Cox, a PCA and sinh-arcsinh. After 250 steps we score 30 realizations of eight measurements \
         each at the 100 validation sites. The RMSE and the CRPS are in each metal's sd there. Goodness \
         is 1 less the mean gap between an interval's level and its coverage, with shortfalls doubled. \
         geoML's PCA uses a robust covariance, and ours does not. The exact GP takes each metal alone.",
    );
    let (train, test) = (Csv::open("jura_prediction")?, Csv::open("jura_validation")?);
    let (x, at) = (train.matrix(&INPUTS)?, test.matrix(&INPUTS)?);
    let mut targets = train.matrix(&METALS)?.insert_column(0, 0.0);
    targets.set_column(0, &DVector::from(train.classes("rock", &ROCKS)?));
    let training = Training::default().steps(250).nugget(1e-6);
    let model = network(&x)?.fit(&Data::with_targets(&x, targets), &training)?.0;

    let (mut rows, mut all) = (Vec::new(), Vec::new());
    for (place, metal) in METALS.into_iter().enumerate() {
        let truth = test.numbers(metal)?;
        let samples = model.target(1 + place)?.measurements(&at, REALIZATIONS, EACH, 0)?;
        let exact = exact_gp(&train.data(&INPUTS, metal)?)?.predict_observed(&at)?;
        let (ours, exact) =
            (Accuracy::of_samples(&truth, &samples)?, Accuracy::of(&truth, &exact)?);
        let sd = DVector::from_column_slice(&truth).variance().sqrt();
        let scores = [ours.rmse, exact.rmse, ours.crps, exact.crps].map(|score| score / sd);
        let mut cells = vec![format!("`{metal}`"), PUBLISHED_GOODNESS[place].to_string()];
        cells.extend(
            [goodness(&truth, &samples)].into_iter().chain(scores).map(|score| figure(score, 2)),
        );
        rows.push(cells);
        all.push(scores);
    }
    let header =
        ["Metal", "Published goodness", "Goodness", "RMSE", "Exact GP's", "CRPS", "Exact GP's"];
    section.table(&header, rows);

    section.text("Over the metals, and for the rock type. The published figures are from a later geoML benchmark.");
    let average = |column: usize| mean(all.iter().map(|scores| scores[column]));
    for (column, score, published) in [(0, "RMSE", 0.91), (2, "CRPS", 0.51)] {
        section.row(format!("Network: {score}"), average(column), 2).published(published);
        section.row(format!("{EXACT_GP}: {score}"), average(column + 1), 2);
    }
    let chances = model.target(0)?.predict_classes(&at)?;
    let sites = chances.row_iter().zip(test.classes("rock", &ROCKS)?);
    let accuracy =
        mean(sites.map(|(chances, rock)| f64::from(chances.transpose().imax() as f64 == rock)));
    section.row("Rock type: accuracy", accuracy, 2).published("0.68 to 0.70");
    Ok(())
}

fn network(sites: &DMatrix<f64>) -> Result<Network> {
    let lattice = lattice([6.0; 2], [21; 2]);
    let pool =
        sites.row_iter().chain(lattice.row_iter()).map(|point| point.iter().copied().collect());
    let inducing =
        Inducing::Split { pool: Box::new(Inducing::Given(vec![pool.collect()])), experts: 4 };
    let metals = Output {
        warp: "box-cox(lambda=bounded(auto, 0, 2), scale=1)".parse()?,
        pca: Some("sinh-arcsinh".parse()?),
        ..Output::new("metals", Likelihood::Laplace)
    };
    let nodes = Network::builder()
        .input("x", Input { uncertain: false, ..isotropic_root(0.05, inducing) })
        .node("field", &["x"], Family::Rbf.node(2))
        .node("walk", &["field"], Walk { steps: 5, ..Walk::default() })
        .node("rock", &["walk"], Family::Matern32.node(ROCKS.len()))
        .node("trend", &["rock"], Linear { outputs: METALS.len(), unit_norm: false })
        .node(
            "residual",
            &["x"],
            Gp { kernel: spherical(auto()), outputs: METALS.len(), ..Gp::default() },
        )
        .node("metals", &["trend", "residual"], Combination {});
    Ok(nodes.output(Output::new("rock", Likelihood::Categorical)).output(metals).build()?)
}

/// By the trapezoid rule, over the levels from 0.05 to 0.95.
fn goodness(truth: &[f64], samples: &DMatrix<f64>) -> f64 {
    let gap = |step: u32| {
        let level = f64::from(step) / 20.0;
        let excess = sample_coverage(truth, samples, level) - level;
        excess.max(-2.0 * excess)
    };
    1.0 - mean((1..19).map(|step| 0.5 * (gap(step) + gap(step + 1))))
}

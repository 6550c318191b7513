//! Training on inputs that come with variances: missing entries, and locations that are reported wrongly.

use anyhow::{Context, Result};
use gp_benches::data::Data;
use gp_benches::networks::{
    Family, isotropic_root, lattice, normals, one_node, place, root, walker_lake,
};
use gp_core::kernels::auto;
use gp_deep::nodes::{Gp, Input, Moment, Transform};
use gp_deep::{Inducing, Method, Preset, Queries, Training};
use nalgebra::{DMatrix, DVector};
use rand::{RngExt, SeedableRng, rngs::StdRng};

use super::statistics::{Accuracy, mean};
use super::{EXACT_GP, exact_gp, for_each};
use crate::gates::Section;
use crate::gates::section::Row;

const SEEDS: [u64; 3] = [11, 22, 33];
const ARMS: [&str; 5] = ["Told nothing", "First moment", "Second moment", EXACT_GP, "Flat preset"];
const INPUTS: usize = 8;

/// The RMSE, coverage and CRPS of each network.
type Figures = [[f64; 3]; 3];

/// The published figures, and the reference's.
const MISSING: [Figures; 2] = [
    [[1.701, 0.877, 0.894], [1.59, 0.89, 0.816], [1.591, 0.907, 0.82]],
    [[1.67, 0.913, 0.86], [1.565, 0.921, 0.803], [1.564, 0.928, 0.803]],
];
/// The same for each sd of the locations' errors.
#[rustfmt::skip]
const MISPLACED: [(f64, [Figures; 2]); 2] = [
    (5.0, [
        [[176.9, 0.927, 99.2], [184.1, 0.928, 103.5], [180.3, 0.933, 101.5]],
        [[174.0, 0.94, 97.6], [181.7, 0.936, 102.1], [177.6, 0.945, 100.0]],
    ]),
    (15.0, [
        [[205.0, 0.928, 115.8], [231.4, 0.919, 130.5], [220.2, 0.93, 124.4]],
        [[202.9, 0.935, 114.6], [230.9, 0.924, 130.3], [220.4, 0.935, 124.5]],
    ]),
];

pub fn compute(section: &mut Section) -> Result<()> {
    section.text(
        "One `rbf` node takes 250 steps, and the figures are means over three seeds. First, eight \
         correlated inputs of which 30% are missing, in 400 training rows and 300 test rows of another \
         correlation. A model that is told nothing gets the columns' means, as does the exact GP. The \
         others get each missing entry's conditional mean and variance. The RMSE varies fourfold with \
         the seed and our draws are not the record's, so only the two moments are compared. They train \
         on the published bound. The flat preset, with all its defaults, takes the jitter as noise.",
    );
    let ours = average_over_seeds(missing_entries)?;
    for (arm, name) in ARMS.into_iter().enumerate() {
        let [rmse, coverage, _] =
            rows(section, name, ours[arm], 3, MISSING.map(|table| table.get(arm).copied()));
        if arm == 4 {
            // The preset's stopping rule magnifies rounding.
            rmse.slack(0.03);
            coverage.slack(0.01);
        } else if arm == 2 {
            rmse.require(
                "within 5% of the first moment's",
                (ours[2].rmse / ours[1].rmse - 1.0).abs() <= 0.05,
            );
            coverage.require(
                "at most 0.01 below the first moment's",
                ours[2].coverage >= ours[1].coverage - 0.01,
            );
        }
    }

    let grid = walker_lake::grid()?;
    for (sd, figures) in MISPLACED {
        section.text(&format!(
            "Walker Lake's V at 470 random nodes, whose reported coordinates have errors of sd {sd} m, \
             forecast at 2,000 exact ones. The inducing points are a 15 × 17 lattice."
        ));
        let ours = average_over_seeds(|seed| misplaced(&grid, sd, seed))?;
        for (arm, name) in ARMS.into_iter().enumerate() {
            let name = format!("{name}, sd {sd}");
            let [rmse, coverage, _] =
                rows(section, &name, ours[arm], 1, figures.map(|table| table.get(arm).copied()));
            let Some([published, ..]) = figures[0].get(arm) else { continue };
            rmse.require("±6% of the published", (ours[arm].rmse / published - 1.0).abs() <= 0.06);
            coverage.between(0.9, 0.96);
            if arm == 2 {
                rmse.require(
                    "between the two above",
                    ours[0].rmse < ours[2].rmse && ours[2].rmse < ours[1].rmse,
                );
            }
        }
    }
    Ok(())
}

/// Adds a model's three rows, beside the published figures and the reference's.
fn rows<'s>(
    section: &'s mut Section,
    name: &str,
    ours: Accuracy,
    decimals: usize,
    [published, reference]: [Option<[f64; 3]>; 2],
) -> &'s mut [Row; 3] {
    let rows = ours.report(section, name, decimals);
    for (place, row) in rows.iter_mut().enumerate() {
        if let Some((published, reference)) = published.zip(reference) {
            row.published(published[place]).reference(reference[place]);
        }
    }
    rows
}

/// Rows as a model sees them when told nothing, and their inputs' means and variances when told.
struct Rows {
    plain: Data,
    means: DMatrix<f64>,
    variances: Option<DMatrix<f64>>,
}

impl Rows {
    fn told(&self) -> Queries<'_> {
        Queries::uncertain(&self.means, self.variances.as_ref())
    }
}

struct Problem {
    root: Input,
    train: Rows,
    test: Rows,
}

/// The scores of each of [`ARMS`].
fn average_over_seeds(draw: impl Fn(u64) -> Result<Problem> + Sync) -> Result<[Accuracy; 5]> {
    let runs = for_each(SEEDS, |seed| {
        let Problem { root, train, test } = draw(seed)?;
        let score = |moment, inputs: Queries<'_>, queries: Queries<'_>| {
            let network = one_node(root.clone(), Gp { moment, ..Family::Rbf.node(1) })?;
            let data = gp_deep::Data::new(inputs, &train.plain.y);
            let model = network.fit(&data, &Training::default().steps(250).seed(seed))?.0;
            Accuracy::of(&test.plain.y, &model.predict_observed(queries)?)
        };
        let told = gp_deep::Data::new(train.told(), &train.plain.y);
        let preset = Preset::new(Method::Flat).fit(&told)?.0;
        Ok([
            score(None, (&train.plain.x).into(), (&test.plain.x).into())?,
            score(Some(Moment::First), train.told(), test.told())?,
            score(Some(Moment::Second), train.told(), test.told())?,
            Accuracy::of(&test.plain.y, &exact_gp(&train.plain)?.predict_observed(&test.plain.x)?)?,
            Accuracy::of(&test.plain.y, &preset.predict_observed(test.told())?)?,
        ])
    })?;
    Ok([0, 1, 2, 3, 4]
        .map(|arm| Accuracy::average(&Vec::from_iter(runs.iter().map(|run| run[arm])))))
}

fn misplaced(grid: &Data, sd: f64, seed: u64) -> Result<Problem> {
    let rng = &mut StdRng::seed_from_u64(seed);
    let nodes = rand::seq::index::sample(rng, grid.y.len(), 2470).into_vec();
    let [mut train, test] = [&nodes[..470], &nodes[470..]].map(|nodes| Data {
        x: grid.x.select_rows(nodes),
        y: nodes.iter().map(|&node| grid.y[node]).collect(),
    });
    train.x += sd * normals(train.y.len(), 2, rng);
    let variances = Some(train.x.map(|_| sd * sd));
    Ok(Problem {
        root: isotropic_root(40.0, Inducing::at(&lattice(walker_lake::CORNER, [15, 17]))),
        train: Rows { means: train.x.clone(), variances, plain: train },
        test: Rows { means: test.x.clone(), variances: None, plain: test },
    })
}

fn missing_entries(seed: u64) -> Result<Problem> {
    let rng = &mut StdRng::seed_from_u64(seed);
    let [train, test] = [400, 300].map(|count| with_gaps(count, rng));
    let centre = DVector::from_fn(INPUTS, |input, _| {
        mean(train.x.column(input).iter().copied().filter(|x| !x.is_nan()))
    });
    let complete = train.select(|row| !train.x.row(row).sum().is_nan()).x;
    let deviations = complete.map_with_location(|_, input, x| x - complete.column(input).mean());
    let covariance = deviations.tr_mul(&deviations) / (complete.nrows() - 1) as f64;
    let (train, test) = (impute(train, &centre, &covariance)?, impute(test, &centre, &covariance)?);
    let centres = place(Inducing::KMeans(100), &train.plain.x, seed)?;
    Ok(Problem {
        root: root(INPUTS, Transform::PerInput(auto().into()), Inducing::at(&centres[0])),
        train,
        test,
    })
}

/// Inputs that are a random map of four factors, plus noise. NaN marks a missing entry.
fn with_gaps(count: usize, rng: &mut StdRng) -> Data {
    let x = normals(count, 4, rng) * normals(4, INPUTS, rng) + 0.5 * normals(count, INPUTS, rng);
    let noise = 0.1 * normals(count, 1, rng);
    let y = x.row_iter().zip(&noise).map(|(x, noise)| {
        x[0].sin()
            + 0.5 * (1.3 * x[1]).cos()
            + 0.3 * x[2] * x[3]
            + 0.2 * (x[4] + x[5]).sin()
            + noise
    });
    Data { y: y.collect(), x: x.map(|x| if rng.random_bool(0.3) { f64::NAN } else { x }) }
}

/// Conditions a normal law on the entries that each row has.
fn impute(Data { x, y }: Data, centre: &DVector<f64>, covariance: &DMatrix<f64>) -> Result<Rows> {
    let filled = x.map_with_location(|_, input, x| if x.is_nan() { centre[input] } else { x });
    let (mut means, mut variances) = (filled.clone(), x.map(|_| 0.0));
    for (row, entries) in x.row_iter().enumerate() {
        let (missing, known): (Vec<usize>, Vec<usize>) =
            (0..INPUTS).partition(|&input| entries[input].is_nan());
        let with_known = covariance.select_rows(&known);
        let factor =
            with_known.select_columns(&known).cholesky().context("too few complete rows")?;
        let (gains, deviations) =
            (factor.solve(&with_known), (entries.transpose() - centre).select_rows(&known));
        for input in missing {
            means[(row, input)] += gains.column(input).dot(&deviations);
            variances[(row, input)] =
                covariance[(input, input)] - gains.column(input).dot(&with_known.column(input));
        }
    }
    Ok(Rows { plain: Data { x: filled, y }, means, variances: Some(variances) })
}

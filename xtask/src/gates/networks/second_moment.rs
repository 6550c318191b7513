//! A trained GP read at uncertain inputs, against reading it at draws of those inputs.

use anyhow::Result;
use gp_benches::data::Csv;
use gp_benches::networks::Family::{self, Matern12, Matern32, Matern52, Rbf};
use gp_benches::networks::{isotropic_root, normals, one_node, scattered, walker_lake};
use gp_deep::nodes::baselines::Baseline;
use gp_deep::nodes::{Gp, Moment, Node};
use gp_deep::{Inducing, Member, Queries, Training};
use nalgebra::{DMatrix, RowDVector};
use rand::{SeedableRng, rngs::StdRng};

use super::for_each;
use super::statistics::relative_error;
use super::weights::ranges;
use crate::gates::Section;
use crate::gates::figure::figure;

const DRAWS: usize = 3000;
const LEVELS: [f64; 4] = [0.01, 0.1, 1.0, 3.0];
const COLUMNS: [&str; 5] =
    ["Variance", "Mean", "Variance, first moment", "Variance, marginal", "Mean, marginal"];

/// For `rbf` and `matern12`, at each level, in the order of [`COLUMNS`].
const PUBLISHED: [[[f64; 5]; 4]; 2] = [
    [
        [0.007, 0.007, 0.627, 0.281, 0.112],
        [0.013, 0.018, 1.317, 0.727, 0.613],
        [0.009, 0.015, 0.468, 0.899, 0.602],
        [0.005, 0.012, 0.176, 0.855, 0.712],
    ],
    [
        [0.013, 0.013, 0.408, 0.38, 0.613],
        [0.015, 0.012, 0.44, 0.664, 0.68],
        [0.009, 0.007, 0.098, 0.764, 0.681],
        [0.011, 0.005, 0.037, 0.64, 0.62],
    ],
];

pub fn compute(section: &mut Section) -> Result<()> {
    section.text(
        "One GP on 100 k-means centres takes 150 steps on Walker Lake's 470 samples of V. It is read at \
         200 random locations, whose variance is the level times the squared range. The figures are \
         relative errors, mean |a − b| / mean |b|, against reading it at 3,000 draws of each location, \
         with the published ones in brackets. The first two are of the second moment, and must be below \
         0.025; sampling alone leaves up to 0.018. The others must be within 20% of the published.",
    );
    section.text(
        "The last three columns belong to the fit. The centres are the reference's \
         (`walker_inducing.csv`): on five other sets, ours or scikit-learn's, some of those cells were \
         more than 20% off, the marginal rule's mean by up to eightfold. The target's mean is held. \
         The record steps it in ppm, so that it all but stays put, and we would step it in sds. It would \
         then take over from the node's bias, and shrink the latent means by which errors are divided.",
    );
    let (families, mut rows) = ([Rbf, Matern12, Matern32, Matern52], Vec::new());
    for (place, errors) in for_each(families, errors)?.into_iter().enumerate() {
        for (step, ours) in errors.into_iter().enumerate() {
            let published = PUBLISHED.get(place).map(|table| table[step]);
            let is_near =
                |theirs: [f64; 5]| (2..5).all(|k| (ours[k] / theirs[k] - 1.0).abs() <= 0.2);
            let met = ours[0] < 0.025 && ours[1] < 0.025 && published.is_none_or(is_near);
            let mut cells = vec![format!("`{}`", families[place].name()), LEVELS[step].to_string()];
            let result = section.judge(cells.join(" at "), met);
            cells.extend((0..5).map(|k| {
                figure(ours[k], 3)
                    + &published.map(|row| format!(" ({:.3})", row[k])).unwrap_or_default()
            }));
            rows.push([cells, vec![result]].concat());
        }
    }
    section.table(&[&["Kernel", "Level"][..], &COLUMNS, &["Result"]].concat(), rows);
    Ok(())
}

/// The [`COLUMNS`] at each level.
fn errors(family: Family) -> Result<Vec<[f64; 5]>> {
    let training = Training::default().steps(150).hold("f.target_mean");
    let samples = walker_lake::samples()?;
    let centres = Csv::open("walker_inducing")?.matrix(&["x", "y"])?;
    let (data, gp) = (samples.for_network(), family.node(1));
    let network = |node: Node| one_node(isotropic_root(40.0, Inducing::at(&centres)), node);
    let trained = network(gp.clone().into())?.fit(&data, &training)?.0;
    let second = &trained.members()[0];
    let under_another_rule = |node| {
        let mut member = network(node)?.start(&data, &training)?.members()[0].clone();
        second.parameters().try_for_each(|(name, values)| member.set_parameter(name, values))?;
        anyhow::Ok(member)
    };
    let first = under_another_rule(Gp { moment: Some(Moment::First), ..gp.clone() }.into())?;
    let marginal = under_another_rule(Baseline::MarginalGp(gp).into())?;

    let rng = &mut StdRng::seed_from_u64(0);
    let at = scattered(200, walker_lake::CORNER, rng);
    let in_metres =
        second.parameter("x.scale")?[0] * RowDVector::from(ranges(second, "f", family, 2)?);
    let at_level = |level: f64| {
        let sds = level.sqrt() * &in_metres;
        let (means, variances) = sampled_moments(second, &at, &sds, rng)?;
        let spread = DMatrix::from_fn(at.nrows(), 2, |_, axis| sds[axis].powi(2));
        let errors = |member: &Member| {
            let moments = member.moments("f", Queries::uncertain(&at, &spread))?;
            let variance = relative_error(moments.variance.as_slice(), &variances);
            anyhow::Ok([variance, relative_error(moments.mean.as_slice(), &means)])
        };
        let (second, first, marginal) = (errors(second)?, errors(&first)?, errors(&marginal)?);
        Ok([second[0], second[1], first[0], marginal[0], marginal[1]])
    };
    LEVELS.into_iter().map(at_level).collect()
}

/// At each location, the mean of the means, and the mean of the variances plus the variance of the means.
fn sampled_moments(
    member: &Member,
    at: &DMatrix<f64>,
    sds: &RowDVector<f64>,
    rng: &mut StdRng,
) -> Result<(Vec<f64>, Vec<f64>)> {
    let scores = normals(at.nrows() * DRAWS, 2, rng);
    let drawn =
        scores.map_with_location(|row, axis, score| at[(row / DRAWS, axis)] + sds[axis] * score);
    let moments = member.moments("f", &drawn)?;
    let of_location = |location| {
        let [means, variances] =
            [&moments.mean, &moments.variance].map(|all| all.rows(location * DRAWS, DRAWS));
        (means.mean(), variances.mean() + means.variance())
    };
    Ok((0..at.nrows()).map(of_location).unzip())
}

//! The expected kernel as a function, and the mixtures that stand for the kernels in it.

use std::fs;

use anyhow::Result;
use gp_benches::networks::Family::{self, Matern12, Matern32, Matern52, RationalQuadratic, Rbf};
use gp_deep::expected_kernel;
use gp_deep::nodes::baselines::marginal_kernel;
use nalgebra::DMatrix;
use rand::{SeedableRng, rngs::StdRng};
use serde::Deserialize;

use super::sampling::{Law, averaged_kernel};
use super::statistics::largest;
use crate::gates::Section;
use crate::mixtures::{TABLES, largest_error, stored};
use crate::workspace;

const DRAWS: usize = 400_000;
const RANGES: [f64; 2] = [0.7, 1.1];

/// The published and the reference's errors: joint, with the covariance dropped, and marginal.
const FIGURES: [(Family, [f64; 3], [f64; 3]); 5] = [
    (Rbf, [0.0008, 0.195, 0.796], [0.0009, 0.194, 0.796]),
    (Matern12, [0.0005, 0.107, 0.616], [0.0005, 0.107, 0.616]),
    (Matern32, [0.0005, 0.138, 0.773], [0.0006, 0.137, 0.773]),
    (Matern52, [0.0006, 0.159, 0.794], [0.0007, 0.158, 0.794]),
    (RationalQuadratic, [0.0007, 0.201, 0.618], [0.0006, 0.2, 0.618]),
];

/// Two uncertain inputs at some locations. The last index is the input's.
#[derive(Deserialize)]
struct JointInput {
    mean: Vec<[f64; 2]>,
    covariance: Vec<Vec<[f64; 2]>>,
}

pub fn compute(section: &mut Section) -> Result<()> {
    section.text(
        "From here on the sections are about networks. Their published figures are those of geoML's \
         expected-kernel record, and their reference is an independent model in JAX. Ranges are \
         practical ones, at which the correlation is about 0.05.",
    );
    section.text(
        "Two inputs are jointly normal over 12 locations (`joint_input.json`). The ranges are 0.7 and \
         1.1, and the rational quadratic's α is 0.7. Each figure is the largest error, over the pairs, \
         against the exact kernel averaged over 400,000 draws. Leaving out the covariance between \
         locations, or using the marginal rule (Paciorek's kernel), must be as wrong as published.",
    );
    let text = fs::read_to_string(workspace::path("xtask/data/joint_input.json"))?;
    let JointInput { mean, covariance } = serde_json::from_str(&text)?;
    let size = mean.len();
    let means = DMatrix::from_fn(size, 2, |i, input| mean[i][input]);
    let variances = DMatrix::from_fn(size, 2, |i, input| covariance[i][i][input]);
    let laws = [0, 1].map(|input| {
        let among = DMatrix::from_fn(size, size, |i, j| covariance[i][j][input]);
        Law::new(means.column(input).as_slice(), &among)
    });
    let pairs: Vec<_> = (0..size).flat_map(|i| (0..i).map(move |j| (i, j))).collect();
    let of_pairs = |entry: &dyn Fn(usize, usize, usize) -> f64| {
        DMatrix::from_fn(pairs.len(), 2, |pair, input| entry(pairs[pair].0, pairs[pair].1, input))
    };
    let differences = of_pairs(&|i, j, input| means[(i, input)] - means[(j, input)]);
    let apart = of_pairs(&|i, j, input| variances[(i, input)] + variances[(j, input)]);
    let together = &apart - of_pairs(&|i, j, input| 2.0 * covariance[i][j][input]);

    for (family, published, reference) in FIGURES {
        let rng = &mut StdRng::seed_from_u64(0);
        let sampled = averaged_kernel(family, &pairs, DRAWS, |count| {
            laws.iter().zip(RANGES).map(|(law, range)| law.draw(count, rng) / range).collect()
        });
        let error = |values: &[f64]| largest(values.iter().zip(&sampled).map(|(a, b)| a - b));
        let (kernel, name) = (family.kernel(family.length_scales(&RANGES)), family.name());
        let joint = error(&expected_kernel(&kernel, &differences, &together)?.0);
        let row = section.row(format!("`{name}`: expected kernel"), joint, 4);
        row.published(published[0]).reference(reference[0]).below(0.002);

        let marginal = marginal_kernel(&kernel, &means, &variances)?;
        for (place, rule, values) in [
            (1, "covariance left out", expected_kernel(&kernel, &differences, &apart)?.0),
            (2, "marginal rule", pairs.iter().map(|&pair| marginal[pair]).collect()),
        ] {
            let row = section.row(format!("`{name}`: {rule}"), error(&values), 3);
            row.reference(reference[place]).near_published(published[place], 0.003);
        }
    }

    section.text(
        "The expectation is taken over a mixture of Gaussians, so the mixture's largest error against \
         its kernel bounds the expectation's. These are in millionths, out to six ranges. \
         `cargo xtask mixtures` fits the Matérn tables again.",
    );
    for (table, (published, reference)) in TABLES.iter().zip([(510.0, 600), (9.8, 13), (9.1, 1)]) {
        let error = 1e6 * largest_error(table.family, &stored(table.family)?);
        let row = section.row(format!("`{}`", table.family.name()), error, 1);
        row.published(published).reference(reference).at_most((1e6 * table.limit).round());
    }
    let error = 1e6 * largest_error(RationalQuadratic, &stored(RationalQuadratic)?);
    section.row("`rational_quadratic`", error, 1).reference("at most 7");
    Ok(())
}

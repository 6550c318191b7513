//! The walk's linearised moments, against walking along sampled fields.

use anyhow::Result;
use gp_benches::networks::{Family, isotropic_root, normals, scattered};
use gp_deep::nodes::Walk;
use gp_deep::{Data, ExpertColumn, Inducing, Member, Network, Output, Training};
use nalgebra::DMatrix;
use rand::{SeedableRng, rngs::StdRng};

use super::for_each;
use super::statistics::{largest, quantiles};
use super::weights::{Weights, randomise, squared_norms};
use crate::gates::Section;

const FIELDS: usize = 40_000;
const ROWS: usize = 20;

/// An amplitude, with its mean error, least and greatest variance ratio and covariance error.
struct Case {
    amplitude: f64,
    published: [f64; 4],
    reference: [&'static str; 4],
    /// None where the method itself fails, and nothing is judged.
    covariance_limit: Option<f64>,
}

#[rustfmt::skip]
const CASES: [Case; 4] = [
    Case { amplitude: 1.0, published: [0.04, 0.98, 1.07, 0.06], reference: ["0.03", "0.99", "1.04", "0.03 to 0.04"], covariance_limit: Some(0.06) },
    Case { amplitude: 2.0, published: [0.07, 0.99, 1.13, 0.13], reference: ["0.04 to 0.06", "0.99", "1.13", "0.12"], covariance_limit: Some(0.2) },
    Case { amplitude: 4.0, published: [0.12, 0.86, 1.54, 0.53], reference: ["0.09 to 0.11", "0.89", "1.78", "0.56 to 0.77"], covariance_limit: None },
    Case { amplitude: 8.0, published: [0.31, 0.9, 3.19, 2.19], reference: ["0.25 to 0.45", "0.67", "4.66", "2.3 to 3.0"], covariance_limit: None },
];

pub fn compute(section: &mut Section) -> Result<()> {
    section.text(
        "An untrained `rbf` field on 30 k-means centres of 60 random points has ranges of 1, standard \
         normal whitened means and a pseudo-noise of 0.3. Twenty points and the inducing locations take \
         ten steps along each of 40,000 draws of it. The errors are the largest, in sampled sds, and a \
         ratio is the linearised variance over the sampled one. The linearisation fails at amplitudes \
         of 4 and 8, which are only reported. The record and the reference drew other fields.",
    );
    let figures = for_each(&CASES, |case| compare(case.amplitude))?;
    for (case, ours) in CASES.iter().zip(figures) {
        let names =
            ["mean error", "least variance ratio", "greatest variance ratio", "covariance error"];
        for (place, name) in names.into_iter().enumerate() {
            let row = section.row(format!("Amplitude {}: {name}", case.amplitude), ours[place], 2);
            row.published(case.published[place]).reference(case.reference[place]);
            match (place, case.covariance_limit) {
                (_, None) => row,
                (0, _) => row.below(0.2),
                (1 | 2, _) => row.between(0.8, 1.25),
                (_, Some(limit)) => row.below(limit),
            };
        }
    }
    Ok(())
}

fn compare(amplitude: f64) -> Result<[f64; 4]> {
    let rng = &mut StdRng::seed_from_u64(0);
    let (x, walk) =
        (scattered(60, [100.0; 2], rng), Walk { amplitude: amplitude.into(), ..Walk::default() });
    let (steps, stride) = (walk.steps, walk.step * amplitude);
    let network = Network::builder()
        .input("x", isotropic_root(40.0, Inducing::KMeans(30)))
        .node("field", &["x"], Family::Rbf.node(2))
        .node("walk", &["field"], walk)
        .output(Output::gaussian("walk"))
        .build()?;
    let mut model = network.start(&Data::with_targets(&x, x.clone()), &Training::default())?;
    let (member, at) = (&mut model.members_mut()[0], x.rows(0, ROWS).into_owned());
    randomise(member, "field", 0.3, rng)?;

    let ends = sampled_ends(member, &at, steps, stride, rng)?;
    let (mut mean_errors, mut ratios, mut covariance_errors) = (Vec::new(), Vec::new(), Vec::new());
    for (ours, ends) in member.expert_signal("walk", 0, &at)?.iter().zip(ends) {
        let centre = ends.column_mean();
        let covariance = &ends * ends.transpose() / FIELDS as f64 - &centre * centre.transpose();
        let sd = covariance.diagonal().map(f64::sqrt);
        for (i, mean) in all_means(ours).into_iter().enumerate() {
            let (variance, with_inducing) = match i.checked_sub(ROWS) {
                None => (ours.variance[i], ours.covariance.row(i)),
                Some(j) => (ours.inducing_covariance[(j, j)], ours.inducing_covariance.row(j)),
            };
            mean_errors.push((mean - centre[i]) / sd[i]);
            ratios.push(variance / covariance[(i, i)]);
            let each = with_inducing.iter().zip(ROWS..);
            covariance_errors.extend(each.map(|(c, j)| (c - covariance[(i, j)]) / (sd[i] * sd[j])));
        }
    }
    let [least, greatest] = quantiles(ratios, [0.0, 1.0]);
    Ok([largest(mean_errors), least, greatest, largest(covariance_errors)])
}

/// At the rows, and then at the inducing locations.
fn all_means(column: &ExpertColumn) -> Vec<f64> {
    [&column.mean[..], &column.inducing_mean].concat()
}

/// For each coordinate, where each walker (a row) ends along each field (a column). The field is
/// k(p, U)(α + R η) + bias + √gap · ξ, with η drawn for each field and ξ for each walker.
fn sampled_ends(
    member: &Member,
    at: &DMatrix<f64>,
    steps: usize,
    stride: f64,
    rng: &mut StdRng,
) -> Result<[DMatrix<f64>; 2]> {
    let starts: Vec<f64> = member.expert_signal("x", 0, at)?.iter().flat_map(all_means).collect();
    let starts = DMatrix::from_vec(starts.len() / 2, 2, starts);
    let (walkers, inducing) = (starts.nrows(), starts.rows_range(ROWS..).into_owned());
    let outputs = [Weights::of(member, "field", 0)?, Weights::of(member, "field", 1)?];
    let mut ends = [(); 2].map(|()| DMatrix::zeros(walkers, FIELDS));
    for field in 0..FIELDS {
        let weights = outputs
            .each_ref()
            .map(|output| &output.alpha + &output.root * normals(inducing.nrows(), 1, rng));
        let (own, mut points) = (normals(walkers, 2, rng), starts.clone());
        for _ in 0..steps {
            let kernel = Family::Rbf.between(&points, &inducing);
            let gap = squared_norms(&kernel, &outputs[0].whitener)
                .map(|seen| (1.0 - seen).max(0.0).sqrt());
            for (axis, mut along) in points.column_iter_mut().enumerate() {
                let velocity = &kernel * &weights[axis] + gap.component_mul(&own.column(axis));
                along += stride * velocity.add_scalar(outputs[axis].bias);
            }
        }
        for (ends, along) in ends.iter_mut().zip(points.column_iter()) {
            ends.set_column(field, &along);
        }
    }
    Ok(ends)
}

//! The variance that realizations lack at an uncertain input, and what it does to a warped forecast.

use anyhow::Result;
use gp_benches::networks::Family::{self, Matern52, Rbf};
use gp_benches::networks::{isotropic_root, normals, scattered};
use gp_deep::{Data, Inducing, Member, Model, Network, Output, Queries, Training};
use gp_scoring::Normal;
use nalgebra::DMatrix;
use rand::{SeedableRng, rngs::StdRng};

use super::for_each;
use super::statistics::{mean, quantiles, relative_error};
use super::weights::{Weights, randomise};
use crate::gates::Section;

const RANGES: [f64; 2] = [0.5, 0.8];
const NOISE: f64 = 0.1;
const QUERIES: usize = 15;
/// The realizations come in groups, each with a seed of its own.
const GROUPS: u64 = 125;
const GROUP: usize = 32;
/// The measurements of each realization.
const EACH: usize = 8;
const SOBOL_POINTS: u32 = 4096;

/// A family and a level, with the published and the reference's errors: of the prediction with the
/// jitter and without, and the same of the quantiles.
#[allow(clippy::approx_constant, reason = "0.318 is a published error")]
const CASES: [(Family, f64, [f64; 4], [f64; 4]); 6] = [
    (Rbf, 0.1, [0.011, 0.206, 0.045, 0.277], [0.006, 0.194, 0.049, 0.269]),
    (Rbf, 0.5, [0.011, 0.265, 0.045, 0.319], [0.008, 0.28, 0.032, 0.323]),
    (Rbf, 1.0, [0.009, 0.258, 0.043, 0.318], [0.007, 0.283, 0.024, 0.328]),
    (Matern52, 0.1, [0.009, 0.191, 0.035, 0.271], [0.007, 0.165, 0.041, 0.252]),
    (Matern52, 0.5, [0.014, 0.236, 0.047, 0.307], [0.011, 0.225, 0.031, 0.3]),
    (Matern52, 1.0, [0.025, 0.227, 0.054, 0.301], [0.011, 0.229, 0.029, 0.302]),
];

pub fn compute(section: &mut Section) -> Result<()> {
    section.text(
        "An untrained GP on 30 k-means centres has ranges of 0.5 and 0.8, standard normal whitened means, \
         a pseudo-noise of 0.05, a bias of 0.3 and noise 0.1, under a sinh-arcsinh warp of skew 0.8 and \
         tail 0.6. It is read at 15 points whose variance is the level times (40 × range)². We compare \
         4,000 realizations with the same ones read at an input draw each. The prediction's error is \
         relative. That of a measurement's 5% and 95% quantiles is over the interval's mean width. The \
         jitter itself is compared with its value over 4,096 Sobol inputs. The record and the reference \
         drew other fields.",
    );
    let figures = for_each(CASES, |(family, level, ..)| Setting::new(family, level)?.errors())?;
    for ((family, level, published, reference), ours) in CASES.into_iter().zip(figures) {
        let case = format!("`{}` at {level}", family.name());
        for (with, quantity, limit) in [(0, "prediction", 0.04), (2, "quantiles", 0.08)] {
            let without = with + 1;
            let row = section.row(format!("{case}: {quantity}"), ours[with], 3);
            row.published(published[with]).reference(reference[with]).below(limit);
            row.require("under a third of the next", ours[with] < ours[without] / 3.0);
            let row = section.row(format!("{case}: {quantity}, no jitter"), ours[without], 3);
            row.published(published[without]).reference(reference[without]);
        }
        let limit = if family == Rbf { 0.02 } else { 0.1 };
        section.row(format!("{case}: the jitter"), ours[4], 3).at_most(limit);
    }
    Ok(())
}

/// A model, and the uncertain points at which it is read.
struct Setting {
    family: Family,
    model: Model,
    at: DMatrix<f64>,
    variances: DMatrix<f64>,
}

/// One query's values and measurements.
#[derive(Clone, Default)]
struct Samples {
    values: Vec<f64>,
    measurements: Vec<f64>,
}

impl Setting {
    fn new(family: Family, level: f64) -> Result<Self> {
        let rng = &mut StdRng::seed_from_u64(0);
        let x = scattered(80, [100.0; 2], rng);
        let warp = "sinh-arcsinh(skew=fixed(0.8), tail=fixed(0.6), mean=0, sd=1)".parse()?;
        let network = Network::builder()
            .input("x", isotropic_root(40.0, Inducing::KMeans(30)))
            .node("f", &["x"], family.node(1))
            .output(Output { warp, ..Output::gaussian("f") })
            .build()?;
        let mut model =
            network.start(&Data::new(&x, x.column(0).as_slice()), &Training::default())?;
        let member = &mut model.members_mut()[0];
        randomise(member, "f", 0.05, rng)?;
        member.set_parameter("f.length_scale", &family.length_scales(&RANGES))?;
        for (name, value) in
            [("bias", 0.3), ("noise", NOISE), ("target_mean", 0.0), ("target_sd", 1.0)]
        {
            member.set_parameter(&format!("f.{name}"), &[value])?;
        }
        let at = scattered(QUERIES, [80.0; 2], rng).add_scalar(10.0);
        let variances =
            DMatrix::from_fn(QUERIES, 2, |_, axis| level * (40.0 * RANGES[axis]).powi(2));
        Ok(Self { family, model, at, variances })
    }

    fn member(&self) -> &Member {
        &self.model.members()[0]
    }

    fn queries(&self) -> Queries<'_> {
        Queries::uncertain(&self.at, &self.variances)
    }

    /// The inputs at these standard scores, of which each query has an equal run of rows.
    fn moved(&self, scores: &DMatrix<f64>) -> DMatrix<f64> {
        scores.map_with_location(|row, axis, score| {
            let place = (row * QUERIES / scores.nrows(), axis);
            self.at[place] + self.variances[place].sqrt() * score
        })
    }

    /// The four errors of [`CASES`], and that of the jitter itself.
    fn errors(&self) -> Result<[f64; 5]> {
        let [exact, with, without] = self.samples()?.map(|queries| {
            let predictions: Vec<f64> =
                queries.iter().map(|query| mean(query.values.iter().copied())).collect();
            let bands: Vec<_> = queries
                .into_iter()
                .map(|query| quantiles(query.measurements, [0.05, 0.95]))
                .collect();
            (predictions, bands)
        });
        let width = mean(exact.1.iter().map(|[low, high]| high - low));
        let band_error = |bands: &[[f64; 2]]| {
            mean(
                bands.as_flattened().iter().zip(exact.1.as_flattened()).map(|(a, b)| (a - b).abs()),
            ) / width
        };
        let jitter = self.member().moments("f", self.queries())?.jitter;
        Ok([
            relative_error(&with.0, &exact.0),
            relative_error(&without.0, &exact.0),
            band_error(&with.1),
            band_error(&without.1),
            relative_error(jitter.as_slice(), &self.sobol_jitter()?),
        ])
    }

    /// Each query's samples: at drawn inputs, with the jitter, and without it.
    fn samples(&self) -> Result<[Vec<Samples>; 3]> {
        let (target, rng) = (self.model.target(0)?, &mut StdRng::seed_from_u64(1));
        let [mut exact, mut with, mut without] =
            [(); 3].map(|()| vec![Samples::default(); QUERIES]);
        let warp = target.warp();
        for seed in 0..GROUPS {
            let drawn = self.moved(&normals(QUERIES * GROUP, 2, rng));
            let (values, measured) = (
                target.values(&drawn, GROUP, seed)?,
                target.measurements(&drawn, GROUP, EACH, seed)?,
            );
            for row in 0..drawn.nrows() {
                let (samples, own) = (&mut exact[row / GROUP], row % GROUP);
                samples.values.push(values[(row, own)]);
                samples.measurements.extend(&measured.view((row, own * EACH), (1, EACH)));
            }
            let at = self.queries();
            let (values, measured) =
                (target.values(at, GROUP, seed)?, target.measurements(at, GROUP, EACH, seed)?);
            let latent = &self.member().realizations("f", at, GROUP, seed)?[0];
            for query in 0..QUERIES {
                with[query].values.extend(&values.row(query));
                with[query].measurements.extend(&measured.row(query));
                let noisy = normals(EACH, GROUP, rng).map_with_location(|_, draw, score| {
                    warp.inverse(latent[(query, draw)] + NOISE.sqrt() * score)
                });
                without[query].values.push(noisy.mean());
                without[query].measurements.extend(&noisy);
            }
        }
        Ok([exact, with, without])
    }

    /// The variance over each query's input of k α, plus those of the entries of k R.
    fn sobol_jitter(&self) -> Result<Vec<f64>> {
        let points = SOBOL_POINTS as usize;
        let scores = DMatrix::from_fn(QUERIES * points, 2, |row, axis| {
            let level = sobol_burley::sample(row as u32 % SOBOL_POINTS, axis as u32, 0);
            Normal::quantile_of(0.0, 1.0, f64::from(level.max(f32::EPSILON)))
        });
        let scale = self.member().parameter("x.scale")?[0];
        let in_ranges =
            |x: &DMatrix<f64>| x.map_with_location(|_, axis, x| x / (scale * RANGES[axis]));
        let inducing = in_ranges(&self.member().inducing_locations()[0]);
        let kernel = self.family.between(&in_ranges(&self.moved(&scores)), &inducing);
        let Weights { alpha, root, .. } = Weights::of(self.member(), "f", 0)?;
        let of_query = |query| {
            let kernel = kernel.rows(query * points, points);
            (kernel * &alpha).variance() + (kernel * &root).row_variance().sum()
        };
        Ok((0..QUERIES).map(of_query).collect())
    }
}

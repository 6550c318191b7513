//! One start of a walk, trained on rows that spread outward from one of them.
//!
//! Trained on all the rows at once, distant parts of a layered structure lock onto different layers,
//! and no gradient leads out of that. A growing fit meets each new row with a deformation that is
//! already nearly right.

use gp_linalg::Cholesky;
use nalgebra::DMatrix;
use rand::RngExt;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand_distr::StandardNormal;

use crate::{Data, Member, Model, Result, Training};

/// The stages of growth, the steps in each, and the steps on all the rows afterwards.
pub const STAGES: usize = 8;
const STAGE_STEPS: usize = 40;
const FINAL_STEPS: usize = 200;
/// The most steps that a start takes.
pub const STEPS: usize = STAGES * STAGE_STEPS + FINAL_STEPS;
/// The factors on the field's first length scales, and on its draws between stages. Each start
/// takes one of each at random.
const STRETCHES: [f64; 3] = [1.7, 2.4, 3.4];
const TEMPERATURES: [f64; 2] = [0.7, 1.5];

/// A model, with its bound and the steps that it took.
pub struct Grown {
    pub model: Model,
    pub bound: f64,
    pub steps: usize,
}

/// Lengthens an untrained field, so that it extrapolates smoothly.
pub fn stretch_field(member: &mut Member, rng: &mut StdRng) -> Result<()> {
    let stretch = STRETCHES.choose(rng).unwrap_or(&1.0);
    for place in member.layout.places("field.length_scale")? {
        member.values[place] =
            (member.values[place] * stretch).min(member.layout.entries[place].bounds.1);
    }
    Ok(())
}

/// Trains from the stage `first`, counted from 1. A trained model thus keeps what it has learned of
/// that stage's rows, and tries the rest afresh.
pub fn grow(
    mut model: Model,
    first: usize,
    data: &Data<'_>,
    training: &Training,
    rng: &mut StdRng,
) -> Result<Grown> {
    let held = ["field.length_scale", "walk.amplitude", "f.target_mean", "f.target_sd"];
    let held = held.into_iter().chain(rng.random_bool(0.7).then_some("f.length_scale"));
    let growing = held.fold(training.clone(), Training::hold).steps(STAGE_STEPS).rate(0.1, 0.999);
    let temperature = *TEMPERATURES.choose(rng).unwrap_or(&1.0);
    let order = outward(data, &model.members[0].setting.roots[0].spread, rng);
    let mut steps = 0;
    for stage in first..=STAGES {
        if stage > first {
            shake_field(&mut model.members[0], data, temperature, rng)?;
        }
        let rows = &order[..(order.len() * stage).div_ceil(STAGES)];
        steps += data.with_rows(rows, |rows| model.train(rows, &growing))?.steps;
    }
    let report = model.train(data, &training.clone().steps(FINAL_STEPS).rate(0.05, 0.997))?;
    Ok(Grown { model, bound: report.bound, steps: steps + report.steps })
}

/// The rows by their distance from a random one, in these units.
fn outward(data: &Data<'_>, units: &[f64], rng: &mut StdRng) -> Vec<usize> {
    let (x, origin) = (data.inputs.x, rng.random_range(0..data.len()));
    let gap = |row, input: usize| (x[(row, input)] - x[(origin, input)]) / units[input];
    let distance = |row| (0..x.ncols()).map(|input| gap(row, input).powi(2)).sum();
    let distances: Vec<f64> = (0..data.len()).map(distance).collect();
    let mut order: Vec<usize> = (0..data.len()).collect();
    order.sort_by(|&a, &b| distances[a].total_cmp(&distances[b]));
    order
}

/// Moves the field's whitened means by a draw from their posterior, whose precision is I + Lᵀ D⁻¹ L.
/// That leaves the field alone where rows hold it, and guesses anew beyond them.
fn shake_field(
    member: &mut Member,
    data: &Data<'_>,
    temperature: f64,
    rng: &mut StdRng,
) -> Result<()> {
    let (anywhere, mut means) = (data.inputs.x.rows(0, 1).into_owned(), Vec::new());
    let mut own =
        member.parameter("field.mean")?.iter().zip(member.parameter("field.pseudo_noise")?);
    for expert in 0..member.setting.experts().count() {
        let [_, gram] = member.expert_kernels("field", expert, &anywhere)?;
        let identity = DMatrix::identity(gram.nrows(), gram.nrows());
        let lower = Cholesky::new(&(gram + member.nugget * &identity))?.into_lower();
        for _ in 0..member.inputs {
            let (before, noises): (Vec<f64>, Vec<f64>) = own.by_ref().take(lower.nrows()).unzip();
            let scaled = lower.map_with_location(|row, _, entry| entry / noises[row].sqrt());
            let mut draw = DMatrix::from_fn(lower.nrows(), 1, |_, _| rng.sample(StandardNormal));
            Cholesky::new(&(scaled.tr_mul(&scaled) + &identity))?.finish_columns(&mut draw)?;
            means.extend(before.iter().zip(&draw).map(|(mean, draw)| mean + temperature * draw));
        }
    }
    member.set_parameter("field.mean", &means)
}

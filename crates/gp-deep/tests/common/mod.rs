//! Small networks and data that the tests share.
#![allow(dead_code, reason = "each test uses its own part")]

use gp_deep::nalgebra::DMatrix;
use gp_deep::{Data, Model, Network, Training};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use serde_json::{Value, json};

pub fn uniform(rows: usize, columns: usize, seed: u64) -> DMatrix<f64> {
    let mut rng = StdRng::seed_from_u64(seed);
    DMatrix::from_fn(rows, columns, |_, _| rng.random())
}

pub fn normal(rows: usize, columns: usize, seed: u64) -> DMatrix<f64> {
    let mut rng = StdRng::seed_from_u64(seed);
    DMatrix::from_fn(rows, columns, |_, _| rng.sample(StandardNormal))
}

/// A smooth function of the first and the last input.
pub fn truth(x: &DMatrix<f64>) -> Vec<f64> {
    x.row_iter().map(|row| (5.0 * row[0]).sin() + (4.0 * row[row.len() - 1]).cos()).collect()
}

pub fn noisy(x: &DMatrix<f64>, sd: f64, seed: u64) -> Vec<f64> {
    truth(x)
        .into_iter()
        .zip(&normal(x.nrows(), 1, seed))
        .map(|(value, noise)| value + sd * noise)
        .collect()
}

/// A root `x` on two inputs with these fields, then nodes as (name, type, parents, fields), and an
/// output on the last of them.
pub fn description(root: Value, nodes: &[(&str, &str, &str, Value)], output: Value) -> Value {
    let merge = |mut base: Value, fields: &Value| {
        fields.as_object().into_iter().flatten().for_each(|(key, value)| base[key] = value.clone());
        base
    };
    let mut all = vec![merge(
        json!({ "name": "x", "type": "input", "columns": [0, 1], "inducing": { "k_means": 7 } }),
        &root,
    )];
    for (name, kind, reads, fields) in nodes {
        all.push(merge(json!({ "name": name, "type": kind, "reads": reads.split_whitespace().collect::<Vec<_>>() }), fields));
    }
    let output = merge(json!({ "node": all[all.len() - 1]["name"] }), &output);
    json!({ "nodes": all, "outputs": [output] })
}

pub fn network(root: Value, nodes: &[(&str, &str, &str, Value)], output: Value) -> Network {
    serde_json::from_value(description(root, nodes, output)).unwrap()
}

/// An untrained model whose parameters are far from their starts, as a trained one's are.
pub fn shaken(network: &Network, data: &Data<'_>) -> Model {
    let mut model = network.start(data, &Training::default().nugget(1e-6)).unwrap();
    let member = &mut model.members_mut()[0];
    let groups: Vec<(String, Vec<f64>)> =
        member.parameters().map(|(name, values)| (name.into(), values.into())).collect();
    for (seed, (name, values)) in (100..).zip(groups) {
        let shake = |(value, noise): (&f64, &f64)| match name.rsplit('.').next().unwrap() {
            "mean" => *noise,
            "pseudo_noise" => 0.1 * (0.5 * noise).exp(),
            "amplitude" => 3.0,
            "angles" => 40.0 * noise,
            "bias" | "logits" | "shift" | "weights" | "target_mean" => value + 0.3 * noise,
            _ => (value + 0.01) * (0.15 * noise).exp(),
        };
        let values: Vec<f64> =
            values.iter().zip(&normal(values.len(), 1, seed)).map(shake).collect();
        member.set_parameter(&name, &values).unwrap();
    }
    model
}

/// Each row's mean and variance.
pub fn row_moments(draws: &DMatrix<f64>) -> (Vec<f64>, Vec<f64>) {
    draws.row_iter().map(|row| (row.mean(), row.variance())).unzip()
}

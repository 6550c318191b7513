//! Training: what it learns, how it stops, and what it survives.

mod common;

use std::ops::ControlFlow;

use common::{network, noisy, normal, truth, uniform};
use gp_deep::gp_core::{self, with_threads};
use gp_deep::kernels::{auto, bounded, matern52};
use gp_deep::nalgebra::{DMatrix, dmatrix};
use gp_deep::{
    Data, Error, Method, Model, Network, Note, Preset, Queries, Stop, Training, scoring,
};
use serde_json::{Value, json};

const NONE: Value = Value::Null;

fn flat(inducing: Value) -> Network {
    network(json!({ "inducing": inducing }), &[("f", "gp", "x", NONE)], NONE)
}

fn split(points: usize, experts: usize) -> Value {
    json!({ "split": { "pool": { "k_means": points }, "experts": experts } })
}

fn quick(steps: usize) -> Training {
    Training::default().steps(steps).rate(0.05, 0.995)
}

/// The root mean square error against the truth, inside the data.
fn error(model: &Model) -> f64 {
    let x = (0.8 * uniform(300, 2, 9)).add_scalar(0.1);
    let mean = model.predict_latent(&x).unwrap().mean().to_vec();
    (mean.iter().zip(truth(&x)).map(|(mean, truth)| (mean - truth).powi(2)).sum::<f64>() / 300.0)
        .sqrt()
}

#[test]
fn the_flat_preset_is_close_to_the_exact_model_in_any_units() {
    let (x, test) = (uniform(200, 2, 0), uniform(500, 2, 1));
    let (y, observed) = (noisy(&x, 0.1, 2), noisy(&test, 0.1, 3));
    let exact = gp_core::Gp::new(matern52(auto()), gp_core::Noise::fitted())
        .unwrap()
        .fit(&x, &y, &Default::default())
        .unwrap()
        .0;
    let best = scoring::crps(&observed, &exact.predict_observed(&test).unwrap()).unwrap().mean();
    for (scales, factor, shift) in
        [([1.0, 1.0], 1.0, 0.0), ([1e5, 1e-4], 1e-6, 3e-3), ([1e-3, 1e3], 1e7, -1e9)]
    {
        let [x, test] = [&x, &test].map(|x| {
            DMatrix::from_fn(x.nrows(), 2, |row, input| scales[input] * (x[(row, input)] + 1e4))
        });
        let [y, observed] =
            [&y, &observed].map(|y| y.iter().map(|y| factor * y + shift).collect::<Vec<_>>());
        let (model, report) = Preset::new(Method::Flat).fit(&Data::new(&x, &y)).unwrap();
        let crps =
            scoring::crps(&observed, &model.predict_observed(&test).unwrap()).unwrap().mean()
                / factor;
        assert!(
            report.stop == Stop::Converged && crps < 1.03 * best,
            "{crps} against {best}; {report}"
        );
    }
}

#[test]
fn every_way_of_batching_learns_the_function() {
    let x = uniform(2000, 2, 0);
    let data = Data::new(&x, &noisy(&x, 0.1, 1));
    for (inducing, training) in [
        (json!({ "k_means": 30 }), quick(600).minibatch(100)),
        (split(90, 6), quick(300).adam()),
        (split(90, 6), quick(150).rate(0.05, 0.98).adam().by_expert(100)),
    ] {
        let (mut model, report) = flat(inducing).fit(&data, &training).unwrap();
        let noise = model.target(0).unwrap().noise_variance().unwrap();
        assert!(
            error(&model) < 0.04 && (0.008..0.014).contains(&noise),
            "{}, {noise}: {training:?}",
            error(&model)
        );
        // Working by expert leaves out only 1% of the weight.
        let local = model.predict_latent(&x).unwrap();
        model.members_mut()[0].set_by_expert(false);
        let all = model.predict_latent(&x).unwrap();
        assert!(
            (0..2000)
                .all(|row| (local.mean()[row] - all.mean()[row]).abs() < 0.6 * all.std_dev()[row])
        );
        assert!(
            (model.members()[0].bound(&data).unwrap().total - report.bound).abs() < 0.03 * 2000.0
        );
    }
}

#[test]
fn the_thread_count_changes_nothing() {
    let x = uniform(1500, 2, 0);
    let data = Data::new(&x, &noisy(&x, 0.1, 1));
    let cases = [
        (json!({ "k_means": 140 }), quick(3)),
        (split(240, 4), quick(3).minibatch(700)),
        (split(240, 4), quick(1).by_expert(200)),
        (json!({ "k_means": 20 }), quick(3).restarts(2).keep(2)),
    ];
    for (inducing, training) in cases {
        let network = network(
            json!({ "inducing": inducing }),
            &[("h", "gp", "x", NONE), ("c", "concatenate", "x h", NONE), ("f", "gp", "c", NONE)],
            NONE,
        );
        let [one, three] = [1, 3].map(|threads| {
            let work = || {
                let (model, mut bytes) = (network.fit(&data, &training).unwrap().0, Vec::new());
                model.save(&mut bytes).unwrap();
                (bytes, model.predict_observed(&x).unwrap())
            };
            with_threads(threads, work).unwrap()
        });
        assert!(one == three, "{training:?}");
    }
}

#[test]
fn restarts_keep_the_best_and_progress_can_cancel() {
    let x = uniform(100, 2, 0);
    let (data, network) = (Data::new(&x, &noisy(&x, 0.1, 1)), flat(json!({ "k_means": 8 })));
    let (model, report) = network.fit(&data, &quick(100).restarts(4).keep(3)).unwrap();
    let bounds: Vec<f64> =
        model.members().iter().map(|member| member.bound(&data).unwrap().total).collect();
    assert!(
        bounds.len() == 3
            && bounds[0] == report.bound
            && bounds[0] >= bounds[1]
            && bounds[1] >= bounds[2]
    );
    assert_eq!((report.starts, report.steps, report.stop), (5, 500, Stop::StepLimit));

    let mut seen = Vec::new();
    let outcome = network.fit_with_progress(&data, &quick(100_000_000), |progress| {
        seen.push(progress.fraction);
        if seen.len() < 2 { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    });
    let (model, report) = outcome.unwrap();
    assert!(report.stop == Stop::Cancelled && seen[0] < seen[1] && error(&model) < 0.5);
}

#[test]
fn a_singular_matrix_raises_the_nugget() {
    let (x, twice) = (uniform(50, 2, 0), json!({ "given": [vec![[0.5, 0.5]; 60]] }));
    let (model, report) =
        flat(twice).fit(&Data::new(&x, &noisy(&x, 0.1, 1)), &quick(20).nugget(1e-15)).unwrap();
    assert!(
        matches!(report.notes[..], [Note::Nugget(nugget)] if nugget == model.members()[0].nugget() && nugget > 1e-15),
        "{report}"
    );
}

#[test]
fn a_bound_that_is_not_finite_is_taken_back_or_ends_with_the_last_good_model() {
    let x = uniform(50, 2, 0);
    let data = Data::new(&x, &noisy(&x, 0.1, 1));
    // A long step takes this noise so near to 0 that its gradient overflows.
    let noise = json!({ "noise": bounded(100.0, 1e-300..=1e3) });
    let network = network(NONE, &[("f", "gp", "x", NONE)], noise);
    let (model, report) =
        network.fit(&data, &Training::default().steps(30).rate(600.0, 1.0)).unwrap();
    assert!(
        matches!(report.notes[..], [Note::Recovered(_)])
            && model.members()[0].bound(&data).unwrap().total.is_finite(),
        "{report}"
    );
    let Err(Error::Diverged { last_good: Some(model), .. }) =
        network.fit(&data, &Training::default().steps(30).rate(1e9, 1.0))
    else {
        panic!("so large a rate must break down");
    };
    assert!(model.members()[0].bound(&data).unwrap().total.is_finite());
}

#[test]
fn several_outputs_learn_from_the_targets_that_they_have() {
    let x = uniform(300, 2, 0);
    let (f, noise) = (truth(&x), normal(300, 1, 1));
    let y = DMatrix::from_fn(300, 3, |row, target| match target {
        0 if x[(row, 0)] > 0.6 => f64::NAN,
        0 => 100.0 - 20.0 * f[row] + noise[row],
        1 => f[row] + if row % 20 == 0 { 10.0 } else { 0.05 * noise[299 - row] },
        _ => f64::from(f[row] > 0.0),
    });
    let network: Network = serde_json::from_value(json!({
        "nodes": [
            { "name": "x", "type": "input", "columns": [0, 1], "inducing": { "k_means": 30 } },
            { "name": "h", "type": "gp", "reads": ["x"] },
            { "name": "both", "type": "linear", "reads": ["h"], "outputs": 2, "unit_norm": false },
            { "name": "class", "type": "gp", "reads": ["x"], "outputs": 2 }],
        "outputs": [{ "node": "both", "likelihood": "laplace" }, { "node": "class", "likelihood": "categorical" }]
    }))
    .unwrap();
    let (model, _) = network.fit(&Data::with_targets(&x, y.clone()), &quick(600)).unwrap();
    let [first, second] =
        [0, 1].map(|target| model.target(target).unwrap().predict_latent(&x).unwrap());
    let classes = model.target(2).unwrap().predict_classes(&x).unwrap();
    let mean = |term: &dyn Fn(usize) -> f64| (0..300).map(term).sum::<f64>() / 300.0;
    // The first target is filled in from the second, and the second ignores its outliers.
    assert!(
        mean(&|row| (first.mean()[row] - 100.0 + 20.0 * f[row]).abs()) < 1.5
            && mean(&|row| (second.mean()[row] - f[row]).abs()) < 0.08
    );
    assert!(
        mean(&|row| classes[(row, y[(row, 2)] as usize)]) > 0.9
            && (classes.sum() - 300.0).abs() < 1e-9
    );
    assert!(model.predict_observed(&x).is_err() && model.target(3).is_err());
}

#[test]
fn a_pca_keeps_the_targets_correlation_in_their_own_units() {
    let (x, noise) = (uniform(400, 2, 0), normal(400, 2, 1));
    let f = truth(&x);
    let y = DMatrix::from_fn(400, 2, |row, target| {
        (0.3 * f[row] + 0.2 * noise[(row, 0)] + [0.0, 3.0 + 0.05 * noise[(row, 1)]][target]).exp()
    });
    let network = network(
        json!({ "inducing": { "k_means": 25 } }),
        &[("f", "gp", "x", json!({ "outputs": 2 }))],
        json!({ "warp": "log", "pca": "none" }),
    );
    let ((model, _), at) =
        (network.fit(&Data::with_targets(&x, y), &quick(500)).unwrap(), dmatrix![0.5, 0.5]);
    let [first, second] = [0, 1].map(|target| {
        model.target(target).unwrap().measurements(&at, 200, 10, 0).unwrap().map(f64::ln)
    });
    let gap = &second - &first;
    assert!(
        (first.mean() - 0.3 * truth(&at)[0]).abs() < 0.08
            && (first.variance().sqrt() - 0.2).abs() < 0.03
    );
    assert!((gap.mean() - 3.0).abs() < 0.02 && (gap.variance().sqrt() - 0.05).abs() < 0.01);
    assert!(
        (model.target(1).unwrap().values(&at, 200, 0).unwrap().mean()
            / second.map(f64::exp).mean()
            - 1.0)
            .abs()
            < 0.01
    );
}

#[test]
fn uncertain_inputs_widen_the_bands_by_what_they_should() {
    let (x, blur, variances) =
        (uniform(400, 2, 0), 0.05 * normal(400, 2, 1), DMatrix::repeat(400, 2, 0.0025));
    let (reported, y) = (&x + blur, noisy(&x, 0.05, 2));
    let (model, _) = Preset { inducing: Some(30), ..Preset::new(Method::Flat) }
        .fit(&Data::new(Queries::uncertain(&reported, &variances), &y))
        .unwrap();
    let test = (0.8 * uniform(5000, 2, 3)).add_scalar(0.1);
    let observed = noisy(&(&test + 0.05 * normal(5000, 2, 4)), 0.05, 5);
    let variances = DMatrix::repeat(5000, 2, 0.0025);
    let [blurred, exact] = [Some(&variances), None]
        .map(|variances| model.predict_observed(Queries::uncertain(&test, variances)).unwrap());
    let covered = scoring::coverage(&observed, &blurred, 0.9).unwrap();
    assert!(
        (0.88..0.93).contains(&covered.fraction)
            && (0..400).all(|row| blurred.std_dev()[row] > exact.std_dev()[row]),
        "{covered:?}"
    );
}

#[test]
fn experts_without_data_few_rows_and_far_queries_give_sound_results() {
    let x = uniform(200, 2, 0);
    let (data, points) = (Data::new(&x, &noisy(&x, 0.1, 1)), |shift: f64| {
        json!(gp_deep::Inducing::at(&uniform(25, 2, 2).add_scalar(shift)))["given"][0].clone()
    });
    for training in [quick(400), quick(100).by_expert(100)] {
        let (model, _) =
            flat(json!({ "given": [points(0.0), points(20.0)] })).fit(&data, &training).unwrap();
        let prior = model.members()[0].parameter("f.target_sd").unwrap()[0];
        let far = model.predict_latent(&dmatrix![20.5, 20.5; -1e9, 1e9]).unwrap();
        assert!(
            error(&model) < 0.06
                && far.std_dev().iter().all(|sd| (0.9..1.001).contains(&(sd / prior))),
            "{} {far:?}",
            error(&model)
        );
    }
    let few = dmatrix![0.0, 5.0; 0.0, 5.0; 1.0, 5.0];
    for (inducing, y) in [(json!({ "k_means": 50 }), [1.0, 1.2, 3.0]), (split(50, 8), [0.1; 3])] {
        let (model, report) = flat(inducing).fit(&Data::new(&few, &y), &quick(200)).unwrap();
        let forecast = model.predict_observed(&few).unwrap();
        assert!(
            (forecast.mean()[2] - y[2]).abs() < 2.0 * forecast.std_dev()[2]
                && report.notes.contains(&Note::FewRows(2)),
            "{report}"
        );
    }
}

#[test]
fn partitions_are_even_and_overlap() {
    let x = uniform(1000, 2, 0);
    let experts = |inducing| {
        flat(inducing).start(&Data::new(&x, &truth(&x)), &Training::default()).unwrap().members()[0]
            .inducing_locations()
    };
    assert_eq!(experts(split(200, 4)).iter().map(DMatrix::nrows).collect::<Vec<_>>(), [55; 4]);
    let blocks = experts(json!({ "grid": { "spacing": 0.1, "block": 4 } }));
    assert!(blocks.len() == 9 && blocks.iter().all(|block| block.nrows() == 36));
    assert!((blocks[0].column(1).max() - blocks[1].column(1).min() - 0.1).abs() < 1e-12);
}

//! Moments against Monte Carlo, and draws against the moments.

mod common;

use common::{network, noisy, normal, row_moments, shaken, uniform};
use gp_deep::nalgebra::DMatrix;
use gp_deep::scoring::Forecast;
use gp_deep::{Data, Model, Network, Queries, Training};
use serde_json::{Value, json};

const NONE: Value = Value::Null;
const DRAWS: usize = 4096;

fn untrained(network: &Network) -> Model {
    let x = uniform(60, 2, 1);
    shaken(network, &Data::with_targets(&x, normal(60, network.targets(), 2)))
}

/// Rows among the data, and one far outside them.
fn queries() -> DMatrix<f64> {
    uniform(7, 2, 3).insert_row(0, 3.0)
}

/// At every row, the variance is within 10% and the mean within 0.1 sd.
#[track_caller]
fn assert_matches(draws: &DMatrix<f64>, mean: &[f64], sd: &[f64], what: &str) {
    let (means, variances) = row_moments(draws);
    for row in 0..mean.len() {
        let (shift, ratio) = ((means[row] - mean[row]) / sd[row], variances[row] / sd[row].powi(2));
        assert!(
            shift.abs() < 0.1 && (0.9..1.1).contains(&ratio),
            "{what}, row {row}: shift {shift}, ratio {ratio}"
        );
    }
}

#[track_caller]
fn assert_full_variance(model: &Model, at: Queries<'_>) {
    let (latent, draws) = (
        model.predict_latent(at).unwrap(),
        model.target(0).unwrap().realizations(at, DRAWS, 0).unwrap(),
    );
    assert_matches(
        &draws,
        latent.mean(),
        latent.std_dev(),
        &serde_json::to_string(model.network()).unwrap(),
    );
}

fn walk() -> [(&'static str, &'static str, &'static str, Value); 3] {
    [
        ("h", "gp", "x", json!({ "outputs": 2 })),
        ("w", "walk", "h", json!({ "steps": 4, "step": 0.025 })),
        ("f", "gp", "w", NONE),
    ]
}

fn experts() -> Value {
    json!({ "inducing": { "split": { "pool": { "k_means": 20 }, "experts": 4 } } })
}

#[test]
fn realizations_have_the_full_variance_for_each_family() {
    for kernel in
        ["rbf", "matern12", "matern32", "matern52", "rational_quadratic", "spherical", "cubic"]
    {
        assert_full_variance(
            &untrained(&network(NONE, &[("f", "gp", "x", json!({ "kernel": kernel }))], NONE)),
            (&queries()).into(),
        );
    }
    for structure in [json!("additive"), json!({ "multiple": 2 })] {
        assert_full_variance(
            &untrained(&network(
                NONE,
                &[("f", "gp", "x", json!({ "structure": structure }))],
                NONE,
            )),
            (&queries()).into(),
        );
    }
}

#[test]
fn realizations_have_the_full_variance_through_layers_walks_and_experts() {
    let deep = [
        ("h", "gp", "x", json!({ "outputs": 2 })),
        ("f", "gp", "h", json!({ "kernel": "matern32" })),
    ];
    let three = [
        ("g", "gp", "x", NONE),
        ("c", "concatenate", "g x", NONE),
        ("h", "gp", "c", NONE),
        ("s", "scale", "h", NONE),
        ("f", "gp", "s", NONE),
    ];
    for (root, nodes) in [
        (NONE, &deep[..]),
        (NONE, &three),
        (NONE, &walk()),
        (experts(), &[("f", "gp", "x", NONE)]),
        (experts(), &walk()),
    ] {
        assert_full_variance(&untrained(&network(root, nodes, NONE)), (&queries()).into());
    }
}

#[test]
fn realizations_have_the_full_variance_after_training() {
    let x = uniform(150, 2, 1);
    let data = Data::new(&x, &noisy(&x, 0.1, 2));
    for (root, nodes) in [
        (json!({ "inducing": { "k_means": 25 } }), &walk()[..]),
        (experts(), &[("f", "gp", "x", NONE)]),
    ] {
        let (model, _) = network(root, nodes, NONE)
            .fit(&data, &Training::default().steps(250).rate(0.05, 1.0).restarts(1).keep(2))
            .unwrap();
        assert_full_variance(&model, (&queries()).into());
    }
}

#[test]
fn nodes_that_are_not_normal_report_the_moments_of_their_draws() {
    let parents = [("a", "gp", "x", NONE), ("b", "gp", "x", NONE)];
    let gate = [("g", "gp", "x", json!({ "outputs": 2 })), ("n", "mixture", "g a b", NONE)];
    let exponential = [("s", "combination", "a b", NONE), ("n", "exponential", "s", NONE)];
    for above in [
        &[("n", "multiply", "a b", NONE)][..],
        &[("n", "product_of_experts", "a b", NONE)],
        &gate,
        &exponential,
    ] {
        let model = untrained(&network(NONE, &[&parents, above].concat(), NONE));
        // Their tails are heavy, so they need more draws.
        let (at, target) = (queries(), model.target(0).unwrap());
        let latent = target.predict_latent(&at).unwrap();
        assert_matches(
            &target.realizations(&at, 4 * DRAWS, 0).unwrap(),
            latent.mean(),
            latent.std_dev(),
            above[above.len() - 1].1,
        );
    }
}

#[test]
fn the_second_moment_is_the_average_over_the_inputs() {
    let (x, variances, noise) = (queries(), 0.02 * uniform(8, 2, 4), normal(20_000, 2, 5));
    for (kernel, structure) in [
        ("rbf", json!("additive")),
        ("rbf", json!({ "multiple": 3 })),
        ("matern52", json!({ "multiple": 2 })),
        ("rational_quadratic", json!("single")),
    ] {
        let model = untrained(&network(
            json!({ "uncertain": true }),
            &[("f", "gp", "x", json!({ "kernel": kernel, "structure": structure }))],
            NONE,
        ));
        let (at, member) = (Queries::uncertain(&x, &variances), &model.members()[0]);
        let found = member.moments("f", at).unwrap();
        for row in 0..x.nrows() {
            let drawn = DMatrix::from_fn(noise.nrows(), 2, |draw, input| {
                x[(row, input)] + variances[(row, input)].sqrt() * noise[(draw, input)]
            });
            let each = member.moments("f", &drawn).unwrap();
            let variance = each.variance.mean() + each.mean.variance();
            let (shift, ratio) = (
                (found.mean[row] - each.mean.mean()) / variance.sqrt(),
                found.variance[row] / variance,
            );
            assert!(
                shift.abs() < 0.03 && (ratio - 1.0).abs() < 0.04,
                "{kernel} {structure}, row {row}: shift {shift}, ratio {ratio}"
            );
        }
        assert_full_variance(&model, at);
        // A row's result is the same where the others share its variances.
        let (one, its) = (x.rows(2, 1).into_owned(), variances.rows(2, 1).into_owned());
        assert!(
            (member.moments("f", Queries::uncertain(&one, &its)).unwrap().variance[0]
                - found.variance[2])
                .abs()
                < 1e-10
        );
    }
}

#[test]
fn the_gap_is_a_correlated_draw_of_the_prior() {
    let model = untrained(&network(
        json!({ "transform": "identity" }),
        &[("f", "gp", "x", json!({ "kernel": "matern32(length_scale=1)" }))],
        NONE,
    ));
    let scale = model.members()[0].parameter("f.length_scale").unwrap()[0];
    let far = DMatrix::from_fn(3, 2, |row, input| {
        50.0 + if input == 0 { [0.0, 1e-3, 1.0][row] * scale } else { 0.0 }
    });
    let draws = &model.members()[0].realizations("f", &far, DRAWS, 0).unwrap()[0];
    let [near, apart] = [1, 2].map(|row| (draws.row(row) - draws.row(0)).variance());
    let expected = 2.0 * (1.0 - (1.0 + 3f64.sqrt()) * (-3f64.sqrt()).exp());
    assert!(
        near < 1e-5 && (apart / expected - 1.0).abs() < 0.1,
        "{near}, {apart} against {expected}"
    );
}

#[test]
fn a_seed_gives_the_same_functions_at_any_queries_and_count() {
    let (model, x) = (untrained(&network(experts(), &walk(), NONE)), uniform(300, 2, 3));
    let target = model.target(0).unwrap();
    let (all, some) = (
        target.realizations(&x, 40, 7).unwrap(),
        target.realizations(&x.rows(200, 3).into_owned(), 35, 7).unwrap(),
    );
    assert!((all.view((200, 0), (3, 35)) - &some).amax() < 1e-9);
    assert!((target.realizations(&x, 40, 8).unwrap() - all).amax() > 0.1);
}

#[test]
fn a_walks_paths_ride_the_fields_realizations() {
    let mut model = untrained(&network(NONE, &walk(), NONE));
    let (member, x) = (&mut model.members_mut()[0], queries());
    member.set_parameter("w.amplitude", &[0.01]).unwrap();
    let (start, moments) =
        (member.moments("x", &x).unwrap().mean, member.moments("w", &x).unwrap());
    let [field, paths] = ["h", "w"].map(|node| member.realizations(node, &x, DRAWS, 3).unwrap());
    for column in 0..2 {
        let velocity = DMatrix::from_fn(x.nrows(), DRAWS, |row, draw| {
            (paths[column][(row, draw)] - start[(row, column)]) / 0.001
        });
        assert!((velocity - &field[column]).amax() < 0.05);
        assert_matches(
            &paths[column],
            moments.mean.column(column).as_slice(),
            moments.variance.column(column).map(f64::sqrt).as_slice(),
            "paths",
        );
    }
}

#[test]
fn values_and_measurements_follow_the_forecast_of_an_observation() {
    let (train, x, variances) = (uniform(60, 2, 1), queries(), 0.01 * uniform(8, 2, 4));
    let data = Data::new(&train, &noisy(&train, 0.2, 2));
    for likelihood in ["gaussian", "laplace"] {
        let output = json!({ "likelihood": likelihood, "warp": "sinh-arcsinh(skew=fixed(0.3), tail=fixed(1.2))" });
        let model = shaken(
            &network(json!({ "uncertain": true }), &[("f", "gp", "x", NONE)], output),
            &data,
        );
        let (target, at) = (model.target(0).unwrap(), Queries::uncertain(&x, &variances));
        let law: Box<dyn Forecast> = match likelihood {
            "gaussian" => Box::new(target.predict_observed(at).unwrap()),
            _ => Box::new(target.predict_laplace(at).unwrap()),
        };
        let (mean, sd): (Vec<f64>, Vec<f64>) = (0..8).map(|row| law.mean_and_std_dev(row)).unzip();
        let (samples, values) =
            (target.measurements(at, DRAWS, 8, 0).unwrap(), target.values(at, DRAWS, 0).unwrap());
        assert_matches(&samples, &mean, &sd, likelihood);
        for row in 0..8 {
            assert!(
                (values.row(row).mean() - mean[row]).abs() < 0.06 * sd[row]
                    && values.row(row).variance() < sd[row].powi(2)
            );
            let (level, step) = (mean[row] + sd[row], 1e-5);
            let below = samples.row(row).iter().filter(|&&sample| sample <= level).count() as f64
                / samples.ncols() as f64;
            let slope = (law.cdf(row, level + step) - law.cdf(row, level - step)) / (2.0 * step);
            assert!(
                (below - law.cdf(row, level)).abs() < 0.025
                    && (slope.ln() - law.log_density(row, level).unwrap()).abs() < 1e-6
            );
        }
    }
}

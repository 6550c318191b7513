//! What is refused, and what is saved.

mod common;

use common::{description, network, noisy, normal, shaken, uniform};
use gp_deep::kernels::rbf;
use gp_deep::nalgebra::{DMatrix, dmatrix};
use gp_deep::{Data, Model, Network, Queries, Training};
use serde_json::{Value, json};

const NONE: Value = Value::Null;

#[track_caller]
fn assert_refused<T: std::fmt::Debug, E: ToString>(outcome: Result<T, E>, words: &[&str]) {
    let message = outcome.map_err(|error| error.to_string()).unwrap_err();
    assert!(words.iter().all(|word| message.contains(word)), "{message}");
}

#[test]
fn an_invalid_graph_is_refused_with_its_node_and_the_remedy() {
    let gp = |name, reads, fields| (name, "gp", reads, fields);
    let (two, hidden) = (|| json!({ "outputs": 2 }), gp("h", "x", NONE));
    let cases = [
        (
            NONE,
            vec![hidden.clone(), gp("f", "h", json!({ "kernel": "spherical" }))],
            ["`f`", "Matérn"],
        ),
        (
            json!({ "uncertain": true }),
            vec![gp("f", "x", json!({ "kernel": "cubic" }))],
            ["`f`", "uncertain input"],
        ),
        (
            NONE,
            vec![
                gp("h", "x", json!({ "kernel": "cubic", "outputs": 2 })),
                ("w", "walk", "h", NONE),
            ],
            ["`w`", "Matérn"],
        ),
        (
            json!({ "columns": [0, 1, 2, 3] }),
            vec![gp("f", "x", json!({ "kernel": "spherical" }))],
            ["`f`", "at most 3"],
        ),
        (NONE, vec![gp("f", "x", json!({ "kernel": "periodic" }))], ["`f`", "one of rbf"]),
        (NONE, vec![gp("f", "x", json!({ "kernel": "rbf + matern12" }))], ["`f`", "add"]),
        (
            NONE,
            vec![gp("f", "x", json!({ "kernel": "rbf(length_scale=[1, 2, 3])" }))],
            ["`f`", "must be 2"],
        ),
        (
            NONE,
            vec![
                hidden.clone(),
                ("e", "exponential", "h", NONE),
                ("s", "scale", "e", NONE),
                gp("f", "s", NONE),
            ],
            ["`f`", "`e`"],
        ),
        (
            NONE,
            vec![
                ("z", "input", "", json!({ "columns": [2] })),
                ("c", "concatenate", "x z", NONE),
                gp("f", "c", NONE),
            ],
            ["`f`", "different roots"],
        ),
        (NONE, vec![("w", "walk", "x", NONE)], ["`w`", "GP node"]),
        (NONE, vec![hidden.clone(), ("w", "walk", "h", NONE)], ["`w`", "2 outputs"]),
        (
            NONE,
            vec![hidden.clone(), gp("g", "x", two()), ("s", "add", "g h", NONE)],
            ["`s`", "[2, 1]"],
        ),
        (
            NONE,
            vec![hidden.clone(), gp("g", "x", two()), ("s", "multiply", "g h", NONE)],
            ["`s`", "[2, 1]"],
        ),
        (NONE, vec![hidden.clone(), ("m", "mixture", "h h h", NONE)], ["`m`", "components"]),
        (NONE, vec![("s", "select", "x", json!({ "columns": [2] }))], ["`s`", "0 to 1"]),
        (NONE, vec![gp("f", "f", NONE)], ["`f`", "no earlier node"]),
        (NONE, vec![gp("f", "", NONE)], ["`f`", "reads one node"]),
        (NONE, vec![hidden.clone(), gp("f", "x", NONE)], ["`h`", "nothing reads it"]),
        (NONE, vec![hidden.clone(), gp("h", "h", NONE)], ["`h`", "this name"]),
        (NONE, vec![gp("f", "x", json!({ "outputs": 1u64 << 40 }))], ["`f`", "256"]),
        (NONE, vec![gp("f", "x", json!({ "output": 2 }))], ["unknown field", "outputs"]),
        (json!({ "inducing": { "k_means": 0 } }), vec![hidden], ["`x`", "inducing points"]),
    ];
    for (root, nodes, words) in cases {
        assert_refused(serde_json::from_value::<Network>(description(root, &nodes, NONE)), &words);
    }
}

#[test]
fn unsound_data_are_refused() {
    let (x, y) = (dmatrix![0.0, 1.0; 1.0, 0.0], [1.0, 2.0]);
    let start = |root, output, data: &Data<'_>| {
        network(root, &[("f", "gp", "x", NONE)], output).start(data, &Training::default())
    };
    let (negative, positive) = (dmatrix![0.0, 0.0; 0.0, -1.0], dmatrix![0.0, 0.0; 0.0, 1.0]);
    assert_refused(
        start(
            json!({ "uncertain": true }),
            NONE,
            &Data::new(Queries::uncertain(&x, &negative), &y),
        ),
        &["input 1 at row 1"],
    );
    assert_refused(
        start(NONE, NONE, &Data::new(Queries::uncertain(&x, &positive), &y)),
        &["`x`", "mark it as uncertain"],
    );
    assert_refused(start(NONE, NONE, &Data::new(&dmatrix![0.0, f64::NAN; 1.0, 0.0], &y)), &["NaN"]);
    assert_refused(start(NONE, NONE, &Data::new(&x, &[1.0, f64::INFINITY])), &["row 1"]);
    assert_refused(start(NONE, NONE, &Data::new(&x, &[f64::NAN; 2])), &["missing in every row"]);
    assert_refused(start(NONE, NONE, &Data::new(&x, &[1.0])), &["must be 2"]);
    assert_refused(
        start(NONE, json!({ "warp": "log" }), &Data::new(&x, &[f64::NAN, -1.0])),
        &["row 1"],
    );
    assert_refused(
        start(
            json!({ "columns": ["a", "c"] }),
            NONE,
            &Data::new(&x, &y).with_input_names(["a", "b"]),
        ),
        &["`c`"],
    );
    let classes = network(
        NONE,
        &[("f", "gp", "x", json!({ "outputs": 2 }))],
        json!({ "likelihood": "categorical" }),
    );
    assert_refused(classes.start(&Data::new(&x, &y), &Training::default()), &["row 1", "0 to 1"]);

    let model = start(NONE, NONE, &Data::new(&x, &y)).unwrap();
    assert_refused(model.predict_latent(&dmatrix![0.0]), &["must be 2"]);
    assert_refused(model.target(0).unwrap().realizations(&x, 1 << 40, 0), &["memory limit"]);
    assert!(model.predict_observed(&DMatrix::zeros(0, 2)).unwrap().mean().is_empty());
    let wide = uniform(3000, 2, 0);
    let large =
        network(json!({ "inducing": { "k_means": 3000 } }), &[("f", "gp", "x", NONE)], NONE);
    assert_refused(
        large.fit(
            &Data::new(&wide, &noisy(&wide, 0.1, 1)),
            &Training::default().memory_limit(1 << 27),
        ),
        &["memory limit"],
    );
}

#[test]
fn a_rotated_root_has_the_axes_of_gp_kernels() {
    for (scales, angles) in
        [(vec![2.0, 1.0], vec![35.0]), (vec![2.0, 1.0, 0.25], vec![35.0, 20.0, -50.0])]
    {
        let (x, fixed) =
            (uniform(5, scales.len(), 0), |value: f64| json!({ "value": value, "fixed": true }));
        let ratios: Vec<_> = scales.windows(2).map(|pair| fixed(pair[1] / pair[0])).collect();
        let transform =
            json!({ "rotated": { "scale": fixed(scales[0]), "ratios": ratios, "angles": angles } });
        let root = json!({ "columns": Vec::from_iter(0..scales.len()), "transform": transform, "inducing": gp_deep::Inducing::at(&x) });
        let model =
            network(root, &[("f", "gp", "x", json!({ "kernel": "rbf(length_scale=1)" }))], NONE)
                .start(&Data::new(&x, &[0.0; 5]), &Training::default());
        let [found, _] = model.unwrap().members()[0].expert_kernels("f", 0, &x).unwrap();
        let kernel = ["azimuth", "dip", "rake"]
            .into_iter()
            .zip(angles)
            .fold(rbf(scales), |kernel, (name, angle)| kernel.with(name, angle));
        assert!((found - kernel.matrix(&x).unwrap()).amax() < 1e-12);
    }
}

fn saved() -> (Model, Vec<u8>) {
    let root = json!({ "uncertain": true, "transform": { "isotropic": 0.5 }, "inducing": { "split": { "pool": { "k_means": 8 }, "experts": 2 } } });
    let nodes = [
        ("h", "gp", "x", json!({ "outputs": 2 })),
        ("w", "walk", "h", json!({ "steps": 2 })),
        ("f", "gp", "w", json!({ "outputs": 2, "kernel": "rational_quadratic" })),
    ];
    let (x, mut bytes) = (uniform(30, 2, 0).add_scalar(1e6), Vec::new());
    let model = shaken(
        &network(root, &nodes, json!({ "warp": "box-cox", "pca": "sinh-arcsinh" })),
        &Data::with_targets(&x, normal(30, 2, 1).map(f64::exp)),
    );
    model.save(&mut bytes).unwrap();
    (model, bytes)
}

fn sample(model: &Model) -> gp_deep::Result<DMatrix<f64>> {
    model.target(1)?.measurements(&uniform(4, 2, 2).add_scalar(1e6), 2, 2, 0)
}

#[test]
fn a_saved_model_predicts_identically() {
    let (model, bytes) = saved();
    assert_eq!(sample(&Model::load(&bytes[..]).unwrap()).unwrap(), sample(&model).unwrap());
    assert_refused(Model::load(&bytes[..bytes.len() / 2]), &["cut short"]);
    assert_refused(
        Model::load(
            String::from_utf8(bytes).unwrap().replace("\"version\":1", "\"version\":2").as_bytes(),
        ),
        &["version 2"],
    );
}

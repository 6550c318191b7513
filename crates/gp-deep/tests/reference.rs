//! Whole networks against an independent model's values.

use gp_deep::kernels::{Kernel, auto};
use gp_deep::nalgebra::DMatrix;
use gp_deep::nodes::baselines::Baseline;
use gp_deep::nodes::{self, Gp, Input, Moment, Node, Transform, Walk};
use gp_deep::{Data, Inducing, Model, Network, Output, Queries, Training};
use serde_json::{Value, from_value};

fn numbers(value: &Value) -> Vec<f64> {
    value.as_array().map_or_else(
        || vec![value.as_f64().unwrap()],
        |items| items.iter().flat_map(numbers).collect(),
    )
}

fn matrix(value: &Value) -> DMatrix<f64> {
    let (rows, all) = (value.as_array().unwrap().len(), numbers(value));
    DMatrix::from_row_slice(rows, all.len() / rows, &all)
}

#[track_caller]
fn assert_close(what: &str, found: &[f64], expected: &[f64]) {
    let close = found.iter().zip(expected).all(|(a, b)| (a - b).abs() <= 1e-8 * b.abs().max(1.0));
    assert!(close && found.len() == expected.len(), "{what}: {found:?} against {expected:?}");
}

/// The kernel, and its length scale at a practical range of 1.
fn kernel(node: &Value) -> (Kernel, f64) {
    let (text, unit) = match node["kernel"].as_str().unwrap() {
        "Gaussian" => ("rbf", 6f64.sqrt().recip()),
        "Exponential" => ("matern12", 1.0 / 3.0),
        "Matern32" => ("matern32", 3f64.sqrt() / 5.0),
        "RationalQuadratic" => ("rational_quadratic(alpha=0.7)", 6f64.sqrt().recip()),
        _ => ("matern52", 5f64.sqrt() / 6.0),
    };
    (text.parse().unwrap(), unit)
}

struct Case(Value);

impl Case {
    fn nodes(&self) -> &[Value] {
        self.0["model"]["nodes"].as_array().unwrap()
    }

    fn node(&self, node: &Value) -> Node {
        let (is_marginal, size) =
            (self.0["model"]["rule"] == "marginal", node["size"].as_u64().unwrap_or(1) as usize);
        match node["type"].as_str().unwrap() {
            "Input" => Node::from(Input {
                uncertain: !self.0["x_variance"].is_null(),
                transform: Transform::Isotropic(auto()),
                centred: false,
                inducing: Inducing::Given(from_value(self.0["inducing"].clone()).unwrap()),
                ..Input::new(0..2)
            }),
            "BasicGP" => {
                let (isotropic, moment) = (
                    Some(node["isotropic"] == true),
                    node.get("conditioned").map(|_| Moment::Second),
                );
                let gp = Gp {
                    kernel: kernel(node).0,
                    outputs: size,
                    isotropic,
                    moment,
                    ..Gp::default()
                };
                if is_marginal { Baseline::MarginalGp(gp).into() } else { gp.into() }
            }
            "GPWalk" => {
                let walk =
                    Walk { steps: node["steps"].as_u64().unwrap() as usize, ..Walk::default() };
                if is_marginal { Baseline::MarginalWalk(walk).into() } else { walk.into() }
            }
            "Linear" => nodes::Linear::default().into(),
            "Scale" => nodes::Scale::default().into(),
            "Bias" => nodes::Bias::default().into(),
            "Add" => nodes::Add {}.into(),
            "LinearCombination" => nodes::Combination {}.into(),
            "SelectInput" => {
                nodes::Select { columns: from_value(node["columns"].clone()).unwrap() }.into()
            }
            _ => nodes::Concatenate {}.into(),
        }
    }

    /// Our name for a parameter, and our value over the reference's.
    fn translate(&self, key: &str) -> (String, f64) {
        let (node, name) = key.split_once('.').unwrap_or(("f", key));
        let unit = || kernel(self.nodes().iter().find(|other| other["id"] == node).unwrap()).1;
        let (node, name, factor) = match (node, name) {
            ("warp", name) => return (format!("f.target_{name}"), 1.0),
            ("mix", _) => (node, "logits", 1.0),
            (_, "a") => (node, "mean", 1.0),
            (_, "delta") => (node, "pseudo_noise", 1.0),
            (_, "ranges") => (node, "length_scale", unit()),
            (_, "range") => (node, "scale", 1.0),
            (_, "scale") => (node, "variance", 1.0),
            (_, "amp") => (node, "amplitude", 1.0),
            _ => (node, name, 1.0),
        };
        (format!("{node}.{name}"), factor)
    }

    fn model(&self, data: &Data<'_>) -> Model {
        let builder = self.nodes().iter().fold(Network::builder(), |builder, node| {
            let parents: Vec<&str> = node["parents"]
                .as_array()
                .into_iter()
                .flatten()
                .filter_map(Value::as_str)
                .collect();
            builder.node(node["id"].as_str().unwrap(), &parents, self.node(node))
        });
        let network = builder
            .output(Output { jitter_is_noise: false, ..Output::gaussian("f") })
            .build()
            .unwrap();
        let mut model = network
            .start(data, &Training::default().nugget(self.0["model"]["eps"].as_f64().unwrap()))
            .unwrap();
        let parameters = self.0["parameters"].as_object().unwrap();
        assert_eq!(model.members()[0].parameters().count(), parameters.len());
        for (key, values) in parameters {
            let (name, factor) = self.translate(key);
            let ours = |value: f64| if name == "mix.logits" { value.ln() } else { factor * value };
            model.members_mut()[0]
                .set_parameter(&name, &numbers(values).into_iter().map(ours).collect::<Vec<_>>())
                .unwrap();
        }
        model
    }

    fn check_signals(&self, model: &Model, at: Queries<'_>) {
        for (node, expected) in self.0["expected"]["signals"].as_object().unwrap() {
            let columns = model.members()[0].expert_signal(node, 0, at).unwrap();
            for part in ["mx", "vx", "cxz", "mz", "czz"] {
                if part.starts_with('c') && self.0["model"]["rule"] == "marginal" {
                    continue;
                }
                let each = columns.iter().map(|column| match part {
                    "mx" => column.mean.clone(),
                    "vx" => column.variance.clone(),
                    "cxz" => column.covariance.transpose().as_slice().to_vec(),
                    "mz" => column.inducing_mean.clone(),
                    _ => column.inducing_covariance.as_slice().to_vec(),
                });
                let each: Vec<Vec<f64>> = each.collect();
                let found: Vec<f64> = (0..each[0].len())
                    .flat_map(|entry| each.iter().map(move |column| column[entry]))
                    .collect();
                assert_close(
                    &format!("{node}.{part}"),
                    &found,
                    &expected.get(part).map_or(vec![0.0; found.len()], numbers),
                );
            }
        }
    }

    fn check(&self) {
        let (x, y, expected) = (matrix(&self.0["x"]), numbers(&self.0["y"]), &self.0["expected"]);
        let variances = Some(&self.0["x_variance"]).filter(|value| !value.is_null()).map(matrix);
        let at = Queries::uncertain(&x, variances.as_ref());
        let data = Data::new(at, &y);
        let mut model = self.model(&data);
        self.check_signals(&model, at);
        let moments = model.members()[0].moments("f", at).unwrap();
        for (name, found) in
            [("mean", moments.mean), ("variance", moments.variance), ("jitter", moments.jitter)]
        {
            assert_close(name, found.as_slice(), &numbers(&expected[name]));
        }
        let bound = model.members()[0].bound(&data).unwrap();
        assert_close("kl", &[bound.kl], &numbers(&expected["kl"]));
        assert_close("bound", &[bound.total], &numbers(&expected["bound"]));
        for (key, slopes) in expected["gradient"].as_object().unwrap() {
            let ((name, factor), mut slopes) = (self.translate(key), numbers(slopes));
            if name == "mix.logits" {
                let weights = numbers(&self.0["parameters"][key]);
                let average: f64 =
                    weights.iter().zip(&slopes).map(|(weight, slope)| weight * slope).sum();
                slopes
                    .iter_mut()
                    .zip(weights)
                    .for_each(|(slope, weight)| *slope = weight * (*slope - average));
            }
            let (_, found) = bound.gradient.iter().find(|(other, _)| *other == name).unwrap();
            assert_close(
                key,
                &found.iter().map(|slope| factor * slope).collect::<Vec<_>>(),
                &slopes,
            );
        }
        let Some(after) = expected["parameters_after_20_steps"].as_object() else { return };
        model
            .train(
                &data,
                &Training::default()
                    .steps(20)
                    .hold("x.scale")
                    .hold("f.target_mean")
                    .hold("f.target_sd"),
            )
            .unwrap();
        for (key, values) in after {
            let (name, factor) = self.translate(key);
            let found =
                model.members()[0].parameter(&name).unwrap().iter().map(|value| value / factor);
            assert_close(
                &format!("{key} after 20 steps"),
                &found.collect::<Vec<_>>(),
                &numbers(values),
            );
        }
    }
}

macro_rules! cases {
    ($($name:ident)*) => {$(
        #[test]
        fn $name() {
            Case(serde_json::from_str(include_str!(concat!("reference/case_", stringify!($name), ".json"))).unwrap()).check();
        }
    )*};
}

cases! {
    single_gaussian single_matern52_two_experts two_layers_gaussian two_layers_marginal beside_matern32_two_experts
    beside_conditioned three_layers operations uncertain_gaussian uncertain_matern32 walk walk_marginal
    walk_from_uncertain_field
}

#[test]
fn the_expected_kernel_and_its_slope() {
    let case: Value = serde_json::from_str(include_str!("reference/expected_kernel.json")).unwrap();
    for (name, expected) in case["expected"].as_object().unwrap() {
        let (family, unit) = kernel(&serde_json::json!({ "kernel": name }));
        let scales: Vec<f64> = numbers(&case["ranges"]).iter().map(|range| range * unit).collect();
        let kernel = family.with("length_scale", scales);
        let (values, slopes) =
            gp_deep::expected_kernel(&kernel, &matrix(&case["delta"]), &matrix(&case["v"]))
                .unwrap();
        assert_close(name, &values, &numbers(&expected["value"]));
        assert_close(name, slopes.transpose().as_slice(), &numbers(&expected["slope"]));
    }
}

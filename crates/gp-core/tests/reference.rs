//! Values from scikit-learn and mpmath.

use gp_core::kernels::{Kernel, Points};
use gp_core::nalgebra::DMatrix;
use gp_core::{Gp, Mean, Noise};
use serde_json::Value;

fn numbers(value: &Value) -> Vec<f64> {
    match value {
        Value::Array(items) => items.iter().flat_map(numbers).collect(),
        number => vec![number.as_f64().unwrap()],
    }
}

fn matrix(rows: &Value) -> DMatrix<f64> {
    DMatrix::from_row_slice(rows.as_array().unwrap().len(), numbers(&rows[0]).len(), &numbers(rows))
}

/// Lists the gradient's keys in the order of our parameters, and writes out what the reference
/// implies: offsets of 0, and a variance of 1 in front of a bare term.
fn adapt(kernel: &mut Value, path: &str, is_term: bool, keys: &mut Vec<String>) {
    let family = kernel["type"].as_str().unwrap().to_owned();
    for field in ["variance", "length_scale", "alpha", "period", "sigma0"] {
        match &kernel[field] {
            Value::Array(list) => {
                keys.extend((0..list.len()).map(|i| format!("{path}.{field}[{i}]")))
            }
            Value::Number(_) => keys.push(format!("{path}.{field}")),
            _ => {}
        }
    }
    if kernel.get("sigma0").is_some() {
        kernel["offset"] = 0.into();
    }
    if let Some(terms) = kernel.get_mut("terms").and_then(Value::as_array_mut) {
        for (place, term) in terms.iter_mut().enumerate() {
            adapt(term, &format!("{path}.{place}"), family == "sum", keys);
        }
    } else if is_term && family != "constant" {
        let one = serde_json::json!({"type": "constant", "variance": {"value": 1, "fixed": true}});
        *kernel = serde_json::json!({"type": "product", "terms": [one, kernel]});
    }
}

fn check(mut case: Value) {
    let mut keys = Vec::new();
    adapt(&mut case["kernel"], "kernel", true, &mut keys);
    let kernel: Kernel = serde_json::from_value(case["kernel"].clone()).unwrap();
    let noise = case["noise_variance"]
        .as_f64()
        .map_or_else(|| Noise::PerRow(numbers(&case["noise_variance"])), Noise::variance);
    let means = [Mean::Constant, Mean::Linear, Mean::Quadratic];
    let mean = case["basis_degree"].as_u64().map_or(Mean::Zero, |degree| means[degree as usize]);
    let (x, y, queries) = (matrix(&case["x"]), numbers(&case["y"]), matrix(&case["x_test"]));
    let gp = Gp::new(kernel.clone(), noise).unwrap().with_mean(mean);

    let tolerance = case["tolerance"].as_f64().unwrap();
    let compare = |what: &str, got: &[f64], expected: &Value| {
        let expected = numbers(expected);
        let close = |(got, expected): (&f64, &f64)| {
            (got - expected).abs() <= tolerance * expected.abs().max(1.0)
        };
        let matches = got.len() == expected.len() && got.iter().zip(&expected).all(close);
        assert!(matches, "{}, {what}: {got:?} against {expected:?}", case["name"]);
    };
    let field = |name: &str, got: &[f64]| compare(name, got, &case[name]);

    let posterior = gp.condition(&x, &y).unwrap();
    let (latent, joint) =
        (posterior.predict_latent(&queries).unwrap(), posterior.predict_joint(&queries).unwrap());
    assert_eq!(posterior.jitter(), 0.0);
    field("log_marginal_likelihood", &[posterior.evidence().total()]);
    field("mean", latent.mean());
    field("mean", joint.mean());
    field("mean", &posterior.predict_mean(&queries).unwrap());
    field("sd_latent", latent.std_dev());
    field("covariance_latent", joint.covariance().as_slice());
    if case.get("sd_observed").is_some() {
        field("sd_observed", posterior.predict_observed(&queries).unwrap().std_dev());
        keys.push("noise_variance".into());
    }
    if case.get("kernel_first_row").is_some() {
        let (first, all) = (Points::new(&x.rows(0, 1)).unwrap(), Points::new(&x).unwrap());
        field(
            "kernel_first_row",
            kernel.bind(&all).unwrap().matrix(&first, &all).unwrap().as_slice(),
        );
    }

    if case.get("loo_mean").is_some() {
        let forecast = posterior.leave_one_out().unwrap().forecast;
        field("loo_mean", forecast.mean());
        field("loo_sd_observed", forecast.std_dev());
    }
    if case.get("component_means").is_some() {
        let components = posterior.components(&queries).unwrap();
        field(
            "component_means",
            &components.into_iter().flat_map(|part| part.mean).collect::<Vec<_>>(),
        );
    }
    if mean != Mean::Zero {
        field(
            "coefficients",
            &posterior.coefficients().iter().map(|term| term.mean).collect::<Vec<_>>(),
        );
    }

    let mut function = gp.evidence_function(&x, &y).unwrap();
    let (_, gradient) = function.evaluate(&function.start()).unwrap();
    assert_eq!(keys.len(), case["gradient"].as_object().unwrap().len());
    compare("gradient", &gradient, &keys.iter().map(|key| case["gradient"][key].clone()).collect());
}

#[test]
fn all_thirty_cases_match() {
    let folder =
        std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/reference")).unwrap();
    let files = folder
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension().unwrap() == "json");
    let cases: Vec<Value> =
        files.map(|path| serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()).collect();
    assert_eq!(cases.len(), 30);
    cases.into_iter().for_each(check);
}

//! Networks, fitted and used as a user does.

mod common;

use std::fmt::Write;

use common::Folder;
use serde_json::json;

/// Bent layers in raw units, with noise of sd 2 and a column of sds for the depth.
fn survey(rows: std::ops::Range<u32>) -> String {
    let mut table = String::from("east,depth,sd,grade\n");
    for row in rows.map(f64::from) {
        let (east, depth) = ((0.7549 * row).fract(), (0.5698 * row).fract());
        let grade =
            300.0 + 40.0 * (5.0 * depth - (4.0 * east).sin()).sin() + 2.8 * (row * row).sin();
        writeln!(table, "{},{},0.5,{grade}", 5e5 + 900.0 * east, 50.0 * depth).unwrap();
    }
    table
}

const GRAPH: &str = r#"{"nodes": [
    {"name": "site", "type": "input", "columns": ["east", "depth"], "inducing": {"k_means": 25}},
    {"name": "<b>", "type": "gp", "reads": ["site"], "kernel": "matern52"}],
  "outputs": [{"node": "<b>"}]}"#;

fn folder() -> Folder {
    let (broken, classes) = (
        GRAPH.replace(r#"["site"]"#, r#"["sight"]"#),
        GRAPH.replace(r#""<b>"}"#, r#""<b>", "likelihood": "laplace"}"#),
    );
    let graphs = [("graph.json", GRAPH), ("broken.json", &broken), ("laplace.json", &classes)];
    Folder::with(
        &[],
        &[&[("a.csv", &*survey(0..80)), ("b.csv", &survey(80..200))], &graphs[..]].concat(),
    )
}

const FIT: &str = "fit a.csv --target grade --inputs east,depth --out m.json";

#[test]
fn every_method_forecasts_raw_units_and_agrees_with_its_pipe() {
    let folder = folder();
    for (options, method) in [
        ("--method vgp", "vgp"),
        ("--method vgp --experts 2 --inducing 20 --warp log", "vgp"),
        ("--method deep --restarts 1", "deep"),
        ("--method walk --restarts 9 --warp box-cox", "walk"),
        ("--method vgp --input-sd depth=sd --kernel rbf --inducing 25", "vgp"),
        ("--network graph.json", "network"),
    ] {
        let fit = folder.json(&format!("{FIT} {options} --report m.html"));
        assert_eq!([&fit["method"], &fit["evidence_kind"]], [method, "bound"]);
        let page = folder.read("m.html");
        assert!(page.contains("deformation") == (method == "walk") && !page.contains("<b>"));
        assert!(folder.command("predict m.json b.csv --out p.csv").status().unwrap().success());
        let (checked, piped) =
            (folder.json("check m.json --test b.csv"), folder.json("score p.csv --observed grade"));
        let [crps, other, covered] =
            [&checked["crps"], &piped["crps"], &checked["coverage"]["0.95"]]
                .map(|value| value.as_f64().unwrap());
        assert!(
            crps < 2.5 && (crps - other).abs() < 1e-9 && covered > 0.88,
            "{options}: {checked}"
        );
    }
}

#[test]
fn iterations_are_exact_and_a_long_walk_is_reported() {
    let fit = folder().json(&format!("{FIT} --method walk --inducing 12 --iterations 7"));
    assert_eq!([&fit["evaluations"], &fit["members"], &fit["inducing"]], [7, 1, 12]);
    assert_eq!(fit["walks"][0]["linearisation_holds"], json!(true));
    let folder = Folder::with(
        &[],
        &[
            ("a.csv", &survey(0..30)),
            (
                "far.json",
                r#"{"nodes": [
        {"name": "x", "type": "input", "columns": [0, 1], "inducing": {"k_means": 9}},
        {"name": "field", "type": "gp", "reads": ["x"], "outputs": 2},
        {"name": "walk", "type": "walk", "reads": ["field"], "step": 0.1},
        {"name": "f", "type": "gp", "reads": ["walk"]}], "outputs": [{"node": "f"}]}"#,
            ),
        ],
    );
    let fit = folder.json(&format!("{FIT} --network far.json --iterations 1"));
    assert!(fit["notes"][0].as_str().unwrap().contains("linearised"), "{fit}");
}

#[test]
fn draws_have_the_variance_that_predict_reports() {
    let folder = folder();
    folder.json(&format!("{FIT} --method walk --restarts 2"));
    let (mean, sd) =
        ["mean", "sd"].map(|name| folder.column("predict m.json b.csv --latent", name).1).into();
    let output = folder.command("sample m.json b.csv --draws 600").output().unwrap();
    let mut squares = 0.0;
    for (row, record) in csv::Reader::from_reader(output.stdout.as_slice()).records().enumerate() {
        let draws =
            record.unwrap().iter().skip(4).map(|draw| draw.parse().unwrap()).collect::<Vec<f64>>();
        squares += draws.iter().map(|draw| (draw - mean[row]).powi(2)).sum::<f64>() / 600.0;
    }
    let ratio = squares / sd.iter().map(|sd| sd * sd).sum::<f64>();
    assert!((0.9..1.1).contains(&ratio), "{ratio}");
}

#[test]
fn what_does_not_apply_is_refused_with_its_remedy() {
    let folder = folder();
    for (options, message) in [
        ("--inducing 5", "--method vgp"),
        ("--method vgp --mean linear", "--method exact"),
        ("--method deep --noise varying", "--method exact"),
        ("--method deep --kernel periodic", "must be one of rbf"),
        ("--method vgp --input-sd grade=sd", "must be an input"),
        ("--network broken.json", "no earlier node"),
        ("--network laplace.json", "one Gaussian output"),
    ] {
        folder.assert_refuses(&format!("{FIT} {options}"), message);
    }
    folder.json(&format!("{FIT} --method vgp --iterations 2 --inducing 5"));
    for command in [
        "check m.json",
        "update m.json b.csv --out n.json",
        "suggest m.json b.csv --count 1",
        "predict m.json b.csv --components",
    ] {
        folder.assert_refuses(command, "this is a network");
    }
}

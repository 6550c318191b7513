//! Vecchia models, run as a user runs them.

mod common;

use std::fmt::Write;

use common::Folder;
use serde_json::json;

/// A surface at the scattered points of `rows`, with noise of sd 0.1 and a known variance.
fn survey(rows: std::ops::Range<u32>) -> String {
    let mut table = String::from("east,north,block,v,z\n");
    for row in rows.map(f64::from) {
        let (east, north) =
            (10.0 * (row * 0.754_877_7).fract(), 10.0 * (row * 0.569_840_3).fract());
        let z = east.sin() * (0.7 * north).cos() + 0.141 * (row * row).sin();
        writeln!(table, "{east},{north},b{},0.01,{z}", east as u32).unwrap();
    }
    table
}

fn folder(rows: u32) -> Folder {
    Folder::with(&[], &[("a.csv", &survey(0..rows)), ("b.csv", &survey(9000..9100))])
}

const FIT: &str = "fit a.csv --target z --inputs east,north --restarts 0 --out m.json";

#[test]
fn many_distinct_inputs_get_vecchia_and_a_note() {
    let folder = folder(5001);
    let fit = folder.json(&format!("{FIT} --report fit.html"));
    assert_eq!([&fit["method"], &fit["neighbours"]], [&json!("vecchia"), &json!(30)]);
    assert!(fit["notes"].to_string().contains("5001 distinct inputs are many"), "{fit}");
    assert!(folder.read("fit.html").contains("a Vecchia model of 5001 rows"));
    // The blocks are strips a tenth of the survey wide, which are harder to forecast.
    for (scheme, most) in
        [("", 0.13), (" --folds 20", 0.13), (" --test b.csv", 0.13), (" --group block", 0.25)]
    {
        let rmse = folder.json(&format!("check m.json{scheme}"))["rmse"].as_f64().unwrap();
        assert!((0.08..most).contains(&rmse), "{scheme}: {rmse}");
    }
    let (_, mean) = folder.column("predict m.json b.csv --latent", "mean");
    let (_, draw) = folder.column("sample m.json b.csv --draws 2", "draw_2");
    let gap = mean.iter().zip(&draw).map(|(mean, draw)| (mean - draw).abs()).fold(0.0, f64::max);
    assert!(draw.len() == 100 && gap > 0.01 && gap < 0.2, "{gap}");
    assert_eq!(folder.json("update m.json b.csv --out m.json")["n"], 5101);
}

#[test]
fn its_parameters_can_be_handed_to_the_exact_model() {
    let folder = folder(80);
    let fit = folder.json(&format!("{FIT} --method vecchia --neighbours 79"));
    let (_, approximate) = folder.column("predict m.json b.csv", "upper");
    let kernel = fit["kernel"].as_str().unwrap().replace(' ', "");
    let exact = folder.json(&format!(
        "fit a.csv --target z --inputs east,north --no-optimize --kernel {kernel} --noise {} --out m.json",
        fit["noise_variance"]
    ));
    assert_eq!([&fit["method"], &exact["method"]], ["vecchia", "exact"]);
    let (_, upper) = folder.column("predict m.json b.csv", "upper");
    assert!(upper.iter().zip(approximate).all(|(a, b)| (a - b).abs() < 1e-8));
}

#[test]
fn what_needs_an_exact_model_is_refused() {
    let folder = folder(80);
    folder.json(&format!("{FIT} --method vecchia --noise column(v)"));
    for command in [
        "predict m.json b.csv --components",
        "predict m.json b.csv --gradient",
        "suggest m.json b.csv --count 1",
    ] {
        folder.assert_refuses(command, "needs an exact model, and this is a Vecchia model");
    }
    folder.assert_refuses(&format!("{FIT} --method vecchia --noise varying"), "--method exact");
    folder.assert_refuses(&format!("{FIT} --neighbours 5"), "it is for --method vecchia");
    folder.assert_refuses(&format!("{FIT} --method vecchia --neighbours 0"), "1..=1000");
    folder.assert_refuses(&format!("{FIT} --method vecchia --inducing 5"), "it is for networks");
}

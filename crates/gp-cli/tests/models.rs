//! `fit` and the commands that use its model, run as a user runs them.

mod common;

use std::fmt::Write;

use common::Folder;
use serde_json::{Value, json};

/// A positive seasonal series over `rows`, with a date, a site and a known noise variance.
fn series(rows: std::ops::Range<u32>) -> String {
    let mut table = String::from("t,day,site,v,<y>\n");
    for row in rows {
        let (t, jolt) = (f64::from(row) / 4.0, 0.1 * f64::from(row * row).sin());
        let (day, site) = (
            format!("{}-{:02}-01", 2000 + row / 12, 1 + row % 12),
            ["=a", "b", "c"][row as usize % 3],
        );
        writeln!(table, "{t},{day},{site},0.01,{}", (t.sin() + jolt).exp()).unwrap();
    }
    table
}

fn folder() -> Folder {
    Folder::with(
        &[],
        &[("a.csv", &series(0..60)), ("b.csv", &series(60..70)), ("all.csv", &series(0..70))],
    )
}

const FIT: &str = "fit a.csv --target <y> --inputs t --out m.json";

#[track_caller]
fn assert_near(got: &Value, expected: &Value, tolerance: f64) {
    assert!(
        (got.as_f64().unwrap() - expected.as_f64().unwrap()).abs() <= tolerance,
        "{got} against {expected}"
    );
}

#[test]
fn the_worked_example_goes_through_the_pipe() {
    let folder =
        Folder::with(&[], &[("a.csv", "x,y\n0,1\n1,0\n7,NA\n"), ("new.csv", "y,X\n0.8,0.5\n")]);
    let fit = folder.json("fit - --target y --kernel 1*rbf(length_scale=1) --noise 0.1 --mean zero --no-optimize --out m.json");
    assert_near(&fit["log_evidence"], &json!(-2.405_074_2), 1e-7);
    assert_eq!(
        [&fit["n"], &fit["method"], &fit["evaluations"], &fit["noise_variance"]],
        [&json!(2), &json!("exact"), &json!(0), &json!(0.1)]
    );
    assert_eq!(fit["notes"], json!(["rows left out for having no `y`: 1"]));
    let (header, sd) = folder.column("predict m.json new.csv --latent", "sd");
    assert_eq!(header, "y,X,mean,sd,lower,upper");
    assert_near(&json!(sd[0] * sd[0]), &json!(0.087_270_1), 1e-7);
    assert!(folder.command("predict m.json new.csv --out p.csv").status().unwrap().success());
    assert_near(&folder.json("score p.csv --observed y")["crps"], &json!(0.172_377_7), 1e-7);
}

#[test]
fn the_printed_kernel_gives_the_same_model() {
    let folder = folder();
    let fit = folder.json(&format!("{FIT} --kernel matern32+periodic(on=[t])"));
    assert_eq!(fit["converged"], true);
    let kernel = fit["kernel"].as_str().unwrap().replace(' ', "");
    let again = folder
        .json(&format!("{FIT} --kernel {kernel} --noise {} --no-optimize", fit["noise_variance"]));
    assert_eq!(again["log_evidence"], fit["log_evidence"]);
}

#[test]
fn the_pipe_agrees_with_check_for_every_kind_of_model() {
    let folder = folder();
    for options in [
        "--mean linear",
        "--warp log",
        "--warp box-cox,sinh-arcsinh",
        "--noise varying --warp log",
        "--noise column(v)",
    ] {
        folder.json(&format!("{FIT} {options}"));
        let predict =
            "predict m.json b.csv --components --gradient --quantiles 0.1 --above -1,2 --out p.csv";
        let notes = String::from_utf8(folder.command(predict).output().unwrap().stderr).unwrap();
        assert!(
            notes.contains("10 of 10 rows lie outside") && notes.contains("check --rolling"),
            "{notes}"
        );
        let (piped, checked) =
            (folder.json("score p.csv --observed <y>"), folder.json("check m.json --test b.csv"));
        for key in ["crps", "log_score", "rmse", "coverage", "pit_histogram", "verdict"] {
            assert_eq!(piped[key], checked[key], "{options}: {key}");
        }
        assert!(
            folder.read("p.csv").contains("above_-1,above_2,")
                && folder.read("p.csv").contains(",'=a,")
        );
    }
}

#[test]
fn an_earlier_forecast_is_not_scored_in_place_of_a_later_one() {
    let folder = folder();
    folder.json(&format!("{FIT} --warp log"));
    assert!(folder.command("predict m.json b.csv --out first.csv").status().unwrap().success());
    folder.json(FIT);
    assert!(folder.command("predict m.json first.csv --out p.csv").status().unwrap().success());
    assert_eq!(
        folder.json("score p.csv --observed <y>")["crps"],
        folder.json("check m.json --test b.csv")["crps"]
    );
}

#[test]
fn every_check_runs_and_names_its_worst_rows() {
    let mut table = series(0..60);
    table.push_str("3.1,2009-01-01,b,0.01,9\n");
    let folder = Folder::with(&[], &[("a.csv", &table)]);
    folder.json(&format!("{FIT} --report fit.html"));
    for scheme in
        ["", " --folds 4", " --group SITE", " --group t", " --refit", " --group site --refit"]
    {
        let check = folder.json(&format!("check m.json{scheme} --report check.html"));
        assert_eq!([&check["n"], &check["worst"][0]["line"]], [61, 62], "{scheme}");
    }
    assert!(!folder.read("m.json").contains("=a"));
    assert_eq!(folder.json("check m.json --rolling --horizon 2 --origins 3")["n"], 24);
    for page in ["fit.html", "check.html"].map(|name| folder.read(name)) {
        assert!(
            page.contains("&lt;y&gt;")
                && !page.contains("<y>")
                && page.contains("<svg")
                && !page.contains("NaN")
        );
    }
}

#[test]
fn an_update_equals_a_fit_of_all_the_rows() {
    let folder = folder();
    for noise in ["0.01", "column(v)"] {
        let options = format!("--kernel 1*rbf(length_scale=1) --noise {noise}");
        folder.json(&format!("{FIT} {options} --no-optimize"));
        let all = format!("fit all.csv --target <y> --inputs t {options}");
        assert_near(
            &folder.json("update m.json b.csv --out m2.json")["log_evidence"],
            &folder.json(&format!("{all} --no-optimize"))["log_evidence"],
            1e-9,
        );
        assert_near(
            &folder.json("update m.json b.csv --refit --out m.json")["log_evidence"],
            &folder.json(&all)["log_evidence"],
            1e-3,
        );
        assert_eq!(folder.json("check m2.json --group site")["n"], 70);
    }
}

#[test]
fn draws_follow_the_seed_and_suggestions_the_goal() {
    let folder = folder();
    folder.json(FIT);
    let draws = |seed: u32| {
        folder.column(&format!("sample m.json b.csv --draws 2 --seed {seed}"), "draw_2")
    };
    assert!(
        draws(1) == draws(1) && draws(1) != draws(2) && draws(1).0.ends_with("<y>,draw_1,draw_2")
    );
    let picks = |arguments: &str| folder.column(&format!("suggest m.json {arguments}"), "t").1;
    assert_eq!(picks("all.csv"), [17.25]);
    assert!(picks("all.csv --goal map --count 3").iter().all(|&t| t > 14.75));
    assert!(
        picks("a.csv --goal maximize")[0].sin() > 0.95
            && picks("a.csv --goal minimize")[0].sin() < -0.8
    );
}

#[test]
fn default_inputs_are_the_numbers_and_dates() {
    let fit = folder().json("fit a.csv --target <y> --noise column(v) --no-optimize");
    assert_eq!(fit["inputs"], json!(["t", "day"]));
    assert!(
        fit["notes"].to_string().contains("`site`")
            && fit["notes"].to_string().contains("`day` is in years")
    );
}

#[test]
fn times_without_separators_are_dates() {
    let evidence = |spell: fn(u32, u32) -> String| {
        let row =
            |hour: u32| format!("{},{}\n", spell(1 + hour / 24, hour % 24), f64::from(hour).sin());
        let table = format!("t,y\n{}", (12..36).map(row).collect::<String>());
        let fit =
            "fit a.csv --target y --kernel 1*rbf(length_scale=2e-4) --noise 0.1 --no-optimize";
        Folder::with(&[], &[("a.csv", &table)]).json(fit)["log_evidence"].clone()
    };
    let expected = evidence(|day, hour| format!("2024-03-{day:02} {hour:02}:00"));
    assert_eq!(evidence(|day, hour| format!("202403{day:02}{hour:02}")), expected);
    assert_eq!(evidence(|day, hour| format!("202403{day:02}{hour:02}0000")), expected);
}

#[test]
fn a_grid_is_not_taken_for_dates_nor_a_mistyped_date_for_a_number() {
    let table = |first: u32, step: u32| {
        let row = |row: u32| format!("{},{}\n", first + row * step, f64::from(row).sin());
        format!("t,y\n{}", (0..15).map(row).collect::<String>())
    };
    let (grid, days) = (table(180_010, 2000), table(20_240_216, 1));
    let files = [("a.csv", &*grid), ("days.csv", &days), ("new.csv", "t\n185000\n")];
    let folder = Folder::with(&[], &files);
    folder.json("fit a.csv --target y --out m.json");
    assert_eq!(folder.column("predict m.json new.csv", "mean").1.len(), 1);
    folder.assert_refuses("fit days.csv --target y", "line 16, column `t`: the column holds dates");
}

#[test]
fn bad_input_is_refused_and_damages_nothing() {
    let files = [
        ("a.csv", "t,<y>\n0,1\n\n0,0\n1,2\n"),
        ("typo.csv", "t,<y>\n0,1\n1o,2\n2,3\n"),
        ("dates.csv", "t\n2020-01-01\n"),
        ("u.csv", "u\n1\n"),
    ];
    let folder = Folder::with(&[], &files);
    folder.json(FIT);
    let model = folder.read("m.json");
    std::fs::write(folder.0.path().join("cut.json"), &model[..model.len() / 2]).unwrap();
    for (options, cause) in [
        ("--kernel gauss", "--kernel: there is no kernel `gauss`"),
        ("--kernel rbf(on=[u])", "the column u, but the inputs are t"),
        ("--noise loud", "--noise: `loud` is not"),
        ("--noise -1", "must be positive"),
        ("--noise fixed(0)", "a.csv, line 2 and a.csv, line 4 have the same inputs"),
        ("--warp log", "a.csv, line 4, column `<y>`: the log warp needs positive"),
        ("--report m.json", "named for two results"),
        ("--noise column(<y>)", "its own variance"),
        ("--mean quadratic", "3 coefficients"),
        ("--memory-limit 1e-8", "--memory-limit"),
    ] {
        folder.assert_refuses(&format!("{FIT} {options}"), cause);
    }
    for (arguments, cause) in [
        ("fit typo.csv --target <y>", "typo.csv, line 3, column `t`: `1o` is not a number"),
        ("fit a.csv --target z", "no column `z`"),
        ("fit a.csv --target t --out a.csv", "is an input"),
        ("predict cut.json a.csv", "cut.json: this is not a whole model file"),
        ("predict a.csv a.csv", "a.csv: this is not a whole model file"),
        ("predict m.json u.csv", "the model's inputs are `t`"),
        ("predict m.json dates.csv", "fitted on numbers"),
        ("predict m.json a.csv --level 95", "between 0 and 1"),
        ("update m.json typo.csv --out m.json", "line 3"),
        ("check m.json --folds 4", "--folds: the number of folds must be from 2 to 3"),
        ("check m.json --group site", "--group `site`"),
        ("suggest m.json a.csv --count 4", "--count 4 is more than the 3 candidates"),
    ] {
        folder.assert_refuses(arguments, cause);
    }
    assert_eq!(folder.read("m.json"), model);
}

#[test]
fn a_named_text_column_is_a_category() {
    let mut table = String::from("t,Rock,y\n");
    for row in 0..60 {
        let (rock, shift) =
            [("granite", 0.0), ("none", 5.0), (" Old  Red ", -3.0), ("GRANITE", 0.0)][row % 4];
        let t = row as f64 / 10.0;
        writeln!(table, "{t},{rock},{}", t.sin() + shift + 0.02 * (1e3 * t * t).sin()).unwrap();
    }
    let files = [
        ("a.csv", &*table),
        ("new.csv", "rock,t\nold red,2\nGranite,2\nnone,2\n"),
        ("units.csv", "u,t,y\n3,1 km,0\n5,2.5 km,1\n"),
        ("genes.csv", "g,y\nAA,0\nAa,1\naa,2\n"),
        ("odd.csv", "rock,t\nchalk,2\n"),
    ];
    let folder = Folder::with(&[], &files);
    let fit = "fit a.csv --target y --out m.json";
    assert_eq!(folder.json(fit)["inputs"], json!(["t"]));
    for options in
        ["--method vgp", "--kernel rbf(on=[t])+rbf(on=[rock],length_scale=1)", "--mean linear"]
    {
        assert_eq!(
            folder.json(&format!("{fit} --inputs t,rock {options}"))["inputs"],
            json!(["t", "Rock"])
        );
        let (_, means) = folder.column("predict m.json new.csv", "mean");
        for (mean, shift) in means.into_iter().zip([-3.0, 0.0, 5.0]) {
            assert_near(&json!(mean), &json!(2f64.sin() + shift), 0.05);
        }
    }
    assert!(
        folder
            .column("predict m.json new.csv --gradient", "mean")
            .0
            .ends_with("upper,d_mean_d_t,d_sd_d_t")
    );
    folder.assert_refuses("fit units.csv --target y --inputs t", "remove any unit");
    folder.assert_refuses("fit units.csv --target y", "remove any unit");
    folder.assert_refuses("fit genes.csv --target y --inputs g", "`AA` and `Aa` may be one level");
    folder.assert_refuses(
        "predict m.json odd.csv",
        "line 2, column `rock`: the model has not seen `chalk`",
    );
}

//! `gpreg score`, run as a user runs it.

mod common;

use std::fs;
use std::process::Stdio;

use common::Folder;
use serde_json::{Value, json};

/// The CRPS of the standard normal at 0 and at 3.
const AT_0: f64 = 0.233_694_977_255_109_07;
const AT_3: f64 = 2.436_574_725_086_339;
const NORMAL: &str = "site,w,y,mean,sd\n<i>a</i>,3,0,0,1\nb,1,3,0,1\n";

fn scoring(files: &[(&str, &str)]) -> Folder {
    Folder::with(&["score", "--observed", "y"], files)
}

#[track_caller]
fn assert_close(got: &Value, expected: f64) {
    assert!((got.as_f64().unwrap() - expected).abs() < 1e-12, "{got} against {expected}");
}

#[test]
fn normal_forecasts_with_weights_and_groups() {
    let folder = scoring(&[("a.csv", NORMAL)]);
    let plain = folder.json("-");
    assert_close(&plain["crps"], (AT_0 + AT_3) / 2.0);
    assert_close(&plain["rmse"], 4.5f64.sqrt());
    assert_close(&plain["log_score"], 0.918_938_533_204_672_8 + 2.25);
    assert_eq!(plain["coverage"], json!({ "0.5": 0.5, "0.8": 0.5, "0.95": 0.5 }));
    let grouped = folder.json("a.csv --weights w --by site");
    assert_close(&grouped["crps"], 0.75 * AT_0 + 0.25 * AT_3);
    assert_close(&grouped["groups"]["b"]["crps"], AT_3);
}

#[test]
fn ensembles_and_missing_values() {
    let folder = scoring(&[("a.csv", "y,mean,m1,m2,m3\n2,2,0,1,5\n1,2,0,NA,4\n,2,1,2,3\n")]);
    folder.assert_refuses("a.csv --members m*", "line 4, column `y`: the value is missing");
    let scores = folder.json("a.csv --members m* --missing omit");
    assert_close(&scores["crps"], (8.0 / 9.0 + 1.0) / 2.0);
    assert_close(&scores["crps_fair"], 1.0 / 6.0);
    assert_eq!(
        ["n", "omitted", "omitted_members"].map(|key| scores[key].as_u64()),
        [2, 1, 1].map(Some)
    );
    assert_eq!(scores["rank_histogram"].as_array().unwrap().len(), 4);
    assert_eq!(scores, folder.json("a.csv --members m1,m2,m3 --missing omit"));
}

#[test]
fn a_long_table_against_a_rival_on_any_number_of_threads() {
    let table = |sd: f64| {
        let row = |i: u32| format!("{},0,{sd}\n", f64::from(i * i % 10_007).sin());
        format!("y,mean,sd\n{}", (0..40_000).map(row).collect::<String>())
    };
    let folder = scoring(&[("a.csv", &table(3.0)), ("b.csv", &table(0.8))]);
    let scores = folder.json("a.csv --against b.csv --threads 1");
    assert_eq!(scores, folder.json("a.csv --against b.csv --threads 3"));
    assert_ne!(scores, folder.json("a.csv --against b.csv --seed 1"));
    assert_eq!(scores["verdict"], "too wide");
    assert_close(&scores["against"]["other_crps"], folder.json("b.csv")["crps"].as_f64().unwrap());
    assert!(scores["against"]["difference_interval"][0].as_f64().unwrap() > 0.0);
}

#[test]
fn bad_input_is_named_and_leaves_the_output_alone() {
    let folder = scoring(&[
        ("a.csv", NORMAL),
        ("negative.csv", "y,mean,sd\n0,0,1\n0,0,-1\n"),
        ("swapped.csv", "y,mean,sd\n3,0,1\n0,0,1\n"),
        ("short.csv", "mean,sd\n0,1\n"),
        ("old.txt", "old"),
    ]);
    folder.assert_refuses("negative.csv --out old.txt", "negative.csv, line 3, column `sd`");
    folder.assert_refuses(
        "a.csv --against swapped.csv --report old.txt",
        "swapped.csv, line 2, column `y`",
    );
    folder.assert_refuses("a.csv --against short.csv", "short.csv has fewer rows");
    folder.assert_refuses("a.csv --out a.csv", "is an input");
    folder.assert_refuses("a.csv --by region", "no column `region`");
    folder.assert_refuses("absent.csv", "absent.csv");
    folder.assert_refuses("a.csv --threads 0", "--threads");
    assert_eq!(folder.read("old.txt"), "old");
    assert_eq!(fs::read_dir(&folder.0).unwrap().count(), 5);
}

#[test]
fn the_page_stands_alone_and_escapes_what_it_quotes() {
    let folder = scoring(&[("a.csv", NORMAL)]);
    assert!(
        folder.command("a.csv --by site --report a.html --out a.txt").status().unwrap().success()
    );
    let page = folder.read("a.html");
    assert!(page.contains("&lt;i&gt;a") && page.matches("<svg").count() == 2);
    assert!(["<i>", "<script", "http", "NaN"].iter().all(|text| !page.contains(text)));
    assert!(folder.read("a.txt").contains("Verdict: "));
}

#[test]
fn a_closed_pipe_is_no_failure() {
    let folder = scoring(&[("a.csv", NORMAL)]);
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = folder.command("a.csv").stdout(writer).stderr(Stdio::piped()).output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty());
}

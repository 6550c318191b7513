//! `cargo xtask install`: the last commit, used as a stranger would use it.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::manual::code_blocks;
use crate::workspace::{self, output};

/// Each crate that must work alone, with its features.
const ALONE: [(&str, &[&str]); 3] =
    [("gp-scoring", &[]), ("gp-kernels", &[]), ("gp-core", &["openblas"])];

pub fn run() -> Result<()> {
    let (scratch, root) = (tempfile::tempdir()?, workspace::path(""));
    let (scratch, url) = (scratch.path(), format!("file://{}", root.display()));
    let git = |arguments: &[&str]| output(Command::new("git").current_dir(&root).args(arguments));
    let commit = git(&["rev-parse", "HEAD"])?.trim().to_string();
    // The builds share their dependencies with each other, and with the next run.
    let target = workspace::path("target/install");
    let cargo = |directory: &Path, arguments: &[&str]| {
        output(
            workspace::cargo()
                .current_dir(directory)
                .env("CARGO_TARGET_DIR", &target)
                .args(arguments),
        )
    };

    cargo(
        scratch,
        &["install", "--debug", "--root", ".", "--git", &url, "--rev", &commit, "gp-cli"],
    )?;
    try_gpreg(scratch, "bin/gpreg").context("gpreg, installed from git")?;

    let clone = scratch.join("clone");
    git(&["clone", "--quiet", &url, &clone.to_string_lossy()])?;
    cargo(&clone, &["package", "--workspace"])?;
    // Verifying a package builds it against the others' packages.
    try_gpreg(scratch, target.join("debug/gpreg")).context("gpreg, built from its package")?;

    for (name, features) in ALONE {
        let (user, readme) = (
            scratch.join(name),
            fs::read_to_string(clone.join(format!("crates/{name}/README.md")))?,
        );
        let example = code_blocks(&readme, "rust").next().context("a README has no example")?;
        let dependency =
            format!("{name} = {{ git = {url:?}, rev = {commit:?}, features = {features:?} }}");
        fs::create_dir_all(user.join("src"))?;
        fs::write(
            user.join("Cargo.toml"),
            format!(
                "[package]\nname = \"user\"\nedition = \"2024\"\n[dependencies]\n{dependency}\n"
            ),
        )?;
        fs::write(
            user.join("src/main.rs"),
            format!("fn main() -> Result<(), impl std::fmt::Debug> {{\n{example}}}\n"),
        )?;
        cargo(&user, &["run"]).with_context(|| format!("the README's example of {name}"))?;
    }
    println!("gpreg installs, the packages build and run, and {} crates work alone", ALONE.len());
    Ok(())
}

fn try_gpreg(scratch: &Path, program: impl AsRef<Path>) -> Result<()> {
    let rows: String = (0..30).map(|x| format!("{x},{}\n", (f64::from(x) / 5.0).sin())).collect();
    fs::write(scratch.join("wave.csv"), format!("x,y\n{rows}"))?;
    let gpreg = |arguments: &str| {
        output(Command::new(scratch.join(&program)).current_dir(scratch).args(arguments.split(' ')))
    };
    gpreg("fit wave.csv --target y --out wave.json")?;
    let scores: serde_json::Value = serde_json::from_str(&gpreg("check wave.json --json")?)?;
    ensure!(
        scores["rmse"].as_f64().is_some_and(|rmse| rmse < 0.01),
        "it does not learn a sine: {scores}"
    );
    Ok(())
}

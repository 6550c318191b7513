//! The source tree, and the programs that the tasks run.

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

/// A path in the source tree.
pub fn path(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name(relative)
}

/// Runs a command to its successful end, and returns what it printed.
pub fn output(command: &mut Command) -> Result<String> {
    let output = command.stderr(Stdio::inherit()).output();
    let output = output.with_context(|| format!("cannot start {command:?}"))?;
    ensure!(output.status.success(), "{command:?} ended with {}", output.status);
    Ok(String::from_utf8(output.stdout)?)
}

/// The cargo that runs this program.
pub fn cargo() -> Command {
    Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()))
}

/// Builds one binary in the release profile, and returns its path.
pub fn build(arguments: &[&str]) -> Result<PathBuf> {
    let mut cargo = cargo();
    cargo.current_dir(path(""));
    cargo.args(["build", "--release", "--message-format=json-render-diagnostics"]).args(arguments);
    let executable = |line| {
        let message: Value = serde_json::from_str(line).ok()?;
        message["executable"].as_str().map(PathBuf::from)
    };
    output(&mut cargo)?.lines().rev().find_map(executable).context("cargo built no binary")
}

/// Builds this program on one back end.
pub fn build_self(openblas: bool) -> Result<PathBuf> {
    build(&["--package", "xtask", "--features", if openblas { "openblas" } else { "" }])
}

/// A process's peak resident memory so far, in bytes.
pub fn peak_memory(process: u32) -> Result<f64> {
    let status =
        std::fs::read_to_string(format!("/proc/{process}/status")).context("this needs Linux")?;
    let kibibytes = status.split_whitespace().skip_while(|&word| word != "VmHWM:").nth(1);
    Ok(1024.0 * kibibytes.context("no peak in the process's status")?.parse::<f64>()?)
}

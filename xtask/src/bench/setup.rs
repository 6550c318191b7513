//! The contestants' home outside the source tree: `gp-bench` in the user's cache directory.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result};

use crate::workspace::{self, build, build_self, output};

fn cache(directory: &str) -> Result<PathBuf> {
    let base = env::var_os("XDG_CACHE_HOME").filter(|base| !base.is_empty()).map(PathBuf::from);
    let base = base.or_else(|| Some(env::home_dir()?.join(".cache")));
    let path = base.context("set XDG_CACHE_HOME or HOME")?.join("gp-bench").join(directory);
    fs::create_dir_all(&path).with_context(|| path.display().to_string())?;
    Ok(path)
}

pub fn binary(name: &str) -> Result<PathBuf> {
    Ok(cache("bin")?.join(name))
}

pub fn input(name: &str) -> Result<PathBuf> {
    Ok(cache("inputs")?.join(name))
}

pub fn python() -> Result<PathBuf> {
    Ok(cache("venv")?.join("bin/python"))
}

/// Installs and builds whatever is missing or out of date.
pub fn prepare() -> Result<()> {
    install_python_peers()?;
    // Both of our builds have one path in the target directory, so each is copied away at once.
    let keep = |name, built: PathBuf| anyhow::Ok(fs::copy(built, binary(name)?)?);
    keep("xtask-lapack", build_self(true)?)?;
    keep("xtask-embedded", build_self(false)?)?;
    // Naming xtask too reuses its build of the dependencies.
    keep("gpreg", build(&["--package=xtask", "--package=gp-cli", "--bin=gpreg"])?)?;
    let target = format!("--target-dir={}", cache("gprx-target")?.display());
    let manifest = "--manifest-path=benches/peers/gprx/Cargo.toml";
    keep("gprx-peer", build(&["--locked", manifest, &target])?)?;
    Ok(())
}

fn install_python_peers() -> Result<()> {
    let (venv, wanted) = (cache("venv")?, workspace::path("benches/peers/requirements.txt"));
    let installed = venv.join("requirements.txt");
    if fs::read(&installed).ok() != Some(fs::read(&wanted)?) {
        eprintln!("Installing the Python peers in {}", venv.display());
        if !python()?.exists() {
            output(Command::new("python3").args(["-m", "venv"]).arg(&venv))?;
        }
        output(Command::new(python()?).args(["-m", "pip", "install", "-r"]).arg(&wanted))?;
        fs::copy(wanted, installed)?;
    }
    Ok(())
}

//! `cargo xtask manual`: runs the manual's shell examples. Its Rust ones are doctests.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result};

use crate::workspace;

#[derive(clap::Args)]
pub struct Options {
    /// The gpreg to run; by default, a release build.
    #[arg(long, value_name = "FILE")]
    gpreg: Option<PathBuf>,
}

/// The text of each fenced block in one language.
pub fn code_blocks<'a>(page: &'a str, language: &'a str) -> impl Iterator<Item = &'a str> {
    page.split("```")
        .skip(1)
        .step_by(2)
        .filter_map(move |block| block.strip_prefix(language)?.strip_prefix('\n'))
}

/// Each page's blocks run in order, in a folder of their own that has the sample data.
pub fn run(options: &Options) -> Result<()> {
    let gpreg =
        options.gpreg.clone().map_or_else(|| workspace::build(&["--package", "gp-cli"]), Ok)?;
    let (mut directories, others) =
        (fs::canonicalize(gpreg)?, env::var_os("PATH").unwrap_or_default());
    directories.pop();
    let path = env::join_paths([directories].into_iter().chain(env::split_paths(&others)))?;
    let mut pages = vec![workspace::path("README.md")];
    for entry in fs::read_dir(workspace::path("docs"))? {
        pages.extend(
            Some(entry?.path()).filter(|page| page.extension().is_some_and(|kind| kind == "md")),
        );
    }
    for page in pages {
        let (text, scratch) = (fs::read_to_string(&page)?, tempfile::tempdir()?);
        let lines = code_blocks(&text, "sh")
            .flat_map(str::lines)
            .filter(|line| !line.starts_with("cargo "));
        let lines: Vec<&str> = lines.collect();
        let script =
            format!("ln -s '{}' xtask\n{}", workspace::path("xtask").display(), lines.join("\n"));
        let mut shell = Command::new("bash");
        shell.current_dir(&scratch).env("PATH", &path).args(["-euo", "pipefail", "-c", &script]);
        workspace::output(&mut shell)
            .with_context(|| format!("an example in {}", page.display()))?;
    }
    Ok(())
}

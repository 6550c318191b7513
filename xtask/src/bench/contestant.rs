//! The processes that are timed. `benches/peers/protocol.py` describes the exchange.

use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use anyhow::{Context, Result};
use gp_benches::large::SATELLITE_DIRECTORY;
use serde_json::Value;

use super::row::Measure;
use super::setup;
use crate::workspace;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Program {
    Embedded,
    Lapack,
    Gprx,
    /// A script in `benches/peers`.
    Python(&'static str),
}

impl Program {
    /// Whether it stays for further requests, to save its start-up.
    pub fn stays(self) -> bool {
        matches!(self, Self::Python(_))
    }

    fn command(self) -> Result<Command> {
        let (program, argument) = match self {
            Self::Embedded => (setup::binary("xtask-embedded")?, Some("measure".into())),
            Self::Lapack => (setup::binary("xtask-lapack")?, Some("measure".into())),
            Self::Gprx => (setup::binary("gprx-peer")?, None),
            Self::Python(script) => {
                (setup::python()?, Some(workspace::path("benches/peers").join(script)))
            }
        };
        let mut command = Command::new(program);
        command.args(argument).env("PYTHONDONTWRITEBYTECODE", "1");
        if matches!(self, Self::Embedded | Self::Lapack) {
            if let Some(directory) = SATELLITE_DIRECTORY.get() {
                command.arg("--satellite").arg(directory);
            }
        } else {
            // Otherwise glibc hands back a peer's temporaries, and each costs page faults. Those
            // over 32 MiB are better left to mmap.
            command.env("MALLOC_MMAP_THRESHOLD_", "33554432");
            command.env("MALLOC_TRIM_THRESHOLD_", "2000000000");
        }
        Ok(command)
    }
}

pub struct Contestant {
    program: Program,
    child: Child,
    replies: Lines<BufReader<ChildStdout>>,
}

impl Contestant {
    /// Starts it, and returns it with its versions and kernels.
    pub fn start(program: Program, threads: u16) -> Result<(Self, String)> {
        let mut command = program.command()?;
        for pool in ["RAYON", "OMP", "OPENBLAS", "MKL", "NUMBA"] {
            command.env(format!("{pool}_NUM_THREADS"), threads.to_string());
        }
        // These force older kernels on OpenBLAS.
        command.env_remove("OPENBLAS_CORETYPE").env_remove("OPENBLAS_L2_SIZE");
        let child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
        let mut child = child.with_context(|| format!("cannot start {command:?}"))?;
        let replies = BufReader::new(child.stdout.take().context("no pipe")?).lines();
        let mut contestant = Self { program, child, replies };
        let description = contestant.reply()?;
        Ok((contestant, description))
    }

    pub fn ask(&mut self, request: &Value) -> Result<Vec<Measure>> {
        writeln!(self.child.stdin.as_mut().context("no pipe")?, "{request}")?;
        let reply = self.reply()?;
        serde_json::from_str(&reply).with_context(|| format!("{:?} said {reply}", self.program))
    }

    fn reply(&mut self) -> Result<String> {
        Ok(self.replies.next().with_context(|| format!("{:?} did not reply", self.program))??)
    }
}

impl Drop for Contestant {
    /// Waiting closes its input, which ends it.
    fn drop(&mut self) {
        let _ = self.child.wait();
    }
}

//! Runs each row's contestants back to back, and checks their results against ours.

use std::collections::HashMap;
use std::process::Command;
use std::{fs, thread};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::contestant::{Contestant, Program};
use super::report::{Contest, fastest_fit};
use super::row::{Job, Measure, Row};
use crate::workspace;

/// The largest relative difference between a peer's value and ours.
const TOLERANCE: f64 = 1e-6;

#[derive(Default)]
pub struct Session {
    waiting: HashMap<(Program, u16), Contestant>,
    descriptions: Vec<String>,
    /// The last request to the peers with its threads, and their answers.
    previous: ((Value, u16), Vec<Measure>),
}

impl Session {
    pub fn contest(&mut self, row: Row, section: &str, threads: u16) -> Result<Contest> {
        let request = |job: &Job| {
            anyhow::Ok(json!({ "task": job.task, "model": job.model, "inputs": (job.inputs)()? }))
        };
        let request = row.job.as_ref().map(request).transpose()?;
        let mut ours = Vec::new();
        for &build in row.builds {
            let measure = self.ask(build, threads, &json!([section, row.name]))?.pop();
            let name = if build == Program::Lapack { "LAPACK" } else { "embedded" }.into();
            ours.push(Measure { name, ..measure.context("no measure")? });
        }
        let peers = match row.job.as_ref().zip(request) {
            Some((job, request)) => self.ask_peers(job, (request, threads), &ours[0])?,
            None => Vec::new(),
        };
        let contest = Contest { row, threads, ours, peers };
        check_values(&contest)?;
        Ok(contest)
    }

    /// The machine and the versions of all that has run.
    pub fn conditions(&self) -> Result<String> {
        let cpuinfo = fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
        let model =
            cpuinfo.lines().find_map(|line| line.strip_prefix("model name")?.split_once(':'));
        let cpu = model.map_or(std::env::consts::ARCH, |(_, name)| name.trim());
        let has = |flag| cpuinfo.split_whitespace().any(|word| word == flag);
        let vectors = ["avx512f", "avx2", "asimd"].into_iter().find(|&flag| has(flag));
        let vectors = vectors.map(|flag| format!(", {flag}")).unwrap_or_default();
        let cores = thread::available_parallelism()?;
        let rustc = workspace::output(Command::new("rustc").arg("--version"))?;
        let (rustc, versions) = (rustc.trim(), self.descriptions.join("; "));
        Ok(format!("Measured on {cpu} ({cores} cores{vectors}) with {rustc}; {versions}."))
    }

    fn ask_peers(
        &mut self,
        job: &Job,
        asked: (Value, u16),
        ours: &Measure,
    ) -> Result<Vec<Measure>> {
        if self.previous.0 != asked {
            let (mut request, mut answers) = (asked.0.clone(), Vec::<Measure>::new());
            for &peer in job.peers {
                let fastest = job.is_fit().then(|| fastest_fit(answers.iter(), ours)).flatten();
                request["limit"] = json!(fastest.map(|seconds| (2.0 * seconds).max(1.0)));
                answers.extend(self.ask(peer, asked.1, &request)?);
            }
            self.previous = (asked, answers);
        }
        Ok(self.previous.1.clone())
    }

    fn ask(&mut self, program: Program, threads: u16, request: &Value) -> Result<Vec<Measure>> {
        self.waiting.retain(|&(_, theirs), _| theirs == threads);
        let mut contestant = match self.waiting.remove(&(program, threads)) {
            Some(contestant) => contestant,
            None => {
                let (contestant, description) = Contestant::start(program, threads)?;
                if !self.descriptions.contains(&description) {
                    self.descriptions.push(description);
                }
                contestant
            }
        };
        let measures = contestant.ask(request)?;
        if program.stays() {
            self.waiting.insert((program, threads), contestant);
        }
        Ok(measures)
    }
}

/// Everyone who was set the same computation must get the same values. Fits are judged by theirs.
fn check_values(contest: &Contest) -> Result<()> {
    if contest.row.job.is_none() || contest.is_fit() {
        return Ok(());
    }
    let (row, ours) = (&contest.row.name, &contest.ours[0].values);
    for Measure { name, values, .. } in contest.ours[1..].iter().chain(&contest.peers) {
        let close = |(a, b): (&f64, &f64)| (a - b).abs() <= TOLERANCE * b.abs();
        let same = values.len() == ours.len() && values.iter().zip(ours).all(close);
        ensure!(same, "{row}: {name} computes {values:?}, and we {ours:?}");
    }
    Ok(())
}

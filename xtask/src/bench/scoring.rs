//! The rows of gp-scoring and `gpreg score`, against scoringrules and properscoring.

use std::fs::File;
use std::io;
use std::process::Command;

use anyhow::{Context, Result};
use gp_benches::scores::{self, JOBS, forecast_table};
use gp_benches::timing::time;
use gp_simd::{threads, vectorized};
use serde_json::Value;

use super::contestant::Program;
use super::row::{Floor, Input, Job, Measure, Row, Target};
use super::setup;
use crate::workspace;

const PEERS: &[Program] = &[Program::Python("scoring.py")];
const TABLE: &str = "forecasts.csv";

pub const METHOD: &str = "One score for each of the simulated cases, with our checks of the input \
    included. Sizes are cases × members or components × dimensions. The floor is the time to read \
    the inputs once. `gpreg score` is timed as a whole process, against pandas with scoringrules in \
    an interpreter that is already running.";

pub fn rows() -> Vec<Row> {
    JOBS.iter().map(library_row).chain([file_row()]).map(Row::on_one_back_end).collect()
}

fn library_row(job: &'static scores::Job) -> Row {
    let ours = move || {
        let inputs = job.draw_inputs();
        let floor: Floor<'_> = Box::new(|| Ok(time(|| read_all(&inputs)).0));
        Measure::of(|| Ok((job.score)(&inputs)?), vec![floor], |scores| vec![scores.mean()])
    };
    let inputs = move || {
        let arrays = job.draw_inputs().into_iter().zip(job.shapes()).enumerate();
        arrays.map(|(i, (values, shape))| Input::array(&i.to_string(), &values, shape)).collect()
    };
    let target = if job.floor_suffices {
        Target::SpeedupOrFloor(job.target, 1.2)
    } else {
        Target::Speedup(job.target)
    };
    let theirs = Job { peers: PEERS, task: job.kind, model: "", inputs: Box::new(inputs) };
    Row::new(job.name, [target], ours).against(theirs)
}

fn file_row() -> Row {
    let ours = || {
        let (table, mut gpreg) = (setup::input(TABLE)?, score_command()?);
        gpreg.arg(&table);
        let floor: Floor<'_> = Box::new(|| {
            let (seconds, read) = time(|| io::copy(&mut File::open(&table)?, &mut io::sink()));
            Ok(read.map(|_| seconds)?)
        });
        let crps = || {
            let report: Value = serde_json::from_str(&workspace::output(&mut gpreg)?)?;
            report["crps"].as_f64().context("gpreg gave no CRPS")
        };
        Measure::of(crps, vec![floor], |crps| vec![crps])
    };
    let inputs = Box::new(|| Ok(vec![Input::file(TABLE, forecast_table().as_bytes())?]));
    Row::new("`gpreg score`, 10⁶ rows", [Target::SpeedupOver("pandas", 2.0)], ours).against(Job {
        peers: PEERS,
        task: "file",
        model: "",
        inputs,
    })
}

/// `gpreg`, with this process's threads.
pub fn gpreg() -> Result<Command> {
    let mut gpreg = Command::new(setup::binary("gpreg")?);
    gpreg.args(["--threads", &threads::count_for(f64::INFINITY).to_string()]);
    Ok(gpreg)
}

/// `gpreg score` for a [`forecast_table`]. It lacks the file.
pub fn score_command() -> Result<Command> {
    let mut gpreg = gpreg()?;
    gpreg.args(["score", "--observed", "y", "--json"]);
    Ok(gpreg)
}

/// Reads every input once, with vector instructions.
fn read_all(inputs: &[Vec<f64>]) -> Vec<u64> {
    let blocks = inputs.iter().flat_map(|input| input.chunks(1 << 15)).collect();
    let fold =
        |block: &[f64]| vectorized!(block.iter().fold(0, |bits, value| bits ^ value.to_bits()));
    threads::each(blocks, 1e6, fold)
}

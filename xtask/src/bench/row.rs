//! What a benchmark row is made of: our work, the peers' job and the targets.

use std::{fmt, fs};

use anyhow::{Context, Result};
use gp_benches::timing::{best, time};
use nalgebra::DMatrix;
use serde::{Deserialize, Serialize};

use super::contestant::Program;
use super::setup;

pub struct Row {
    pub name: String,
    pub ours: Box<dyn Fn() -> Result<Measure>>,
    /// Our builds that it runs on.
    pub builds: &'static [Program],
    pub job: Option<Job>,
    /// All must be met.
    pub targets: Vec<Target>,
}

impl Row {
    /// A row on both back ends, with no peers. Its name must be unique in its section.
    pub fn new(
        name: impl Into<String>,
        targets: impl Into<Vec<Target>>,
        ours: impl Fn() -> Result<Measure> + 'static,
    ) -> Self {
        let (builds, ours) = (&[Program::Embedded, Program::Lapack], Box::new(ours));
        Self { name: name.into(), ours, builds, job: None, targets: targets.into() }
    }

    pub fn against(self, job: Job) -> Self {
        Self { job: Some(job), ..self }
    }

    /// For work that has no linear algebra in it.
    pub fn on_one_back_end(self) -> Self {
        Self { builds: &[Program::Embedded], ..self }
    }
}

/// What the peers are asked to do. Consecutive rows with the same request share the answers.
pub struct Job {
    /// In order, the one that is likely fastest first.
    pub peers: &'static [Program],
    pub task: &'static str,
    pub model: &'static str,
    /// Writes the inputs. It is called before anything is timed.
    pub inputs: Box<dyn Fn() -> Result<Vec<Input>>>,
}

impl Job {
    /// Whether its value is the evidence that a search reached, on which contestants may differ.
    pub fn is_fit(&self) -> bool {
        self.task == "fit"
    }
}

/// A file that the peers read.
#[derive(Serialize)]
pub struct Input {
    file: std::path::PathBuf,
    shape: Vec<usize>,
}

impl Input {
    /// Writes an array of this shape, from values in row-major order.
    pub fn array(name: &str, values: &[f64], shape: Vec<usize>) -> Result<Self> {
        let bytes: Vec<u8> = values.iter().flat_map(|value| value.to_le_bytes()).collect();
        Ok(Self { shape, ..Self::file(&format!("{name}.f64"), &bytes)? })
    }

    /// Writes a matrix.
    pub fn matrix(name: &str, x: &DMatrix<f64>) -> Result<Self> {
        Self::array(name, x.transpose().as_slice(), vec![x.nrows(), x.ncols()])
    }

    /// Writes any file, to [`setup::input`].
    pub fn file(name: &str, bytes: &[u8]) -> Result<Self> {
        let file = setup::input(name)?;
        fs::write(&file, bytes).with_context(|| file.display().to_string())?;
        Ok(Self { file, shape: Vec::new() })
    }
}

#[derive(Clone, Copy)]
pub enum Target {
    /// At least this many times as fast as the fastest peer.
    Speedup(f64),
    /// The same, against the peer of this name.
    SpeedupOver(&'static str, f64),
    /// At most this many times the floor.
    Floor(f64),
    /// Either of a speed-up and a multiple of the floor.
    SpeedupOrFloor(f64, f64),
    /// The first value is at most this, in this unit.
    AtMost(f64, &'static str),
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Speedup(least) => write!(f, "{least}×"),
            Self::SpeedupOver(peer, least) => write!(f, "{least}× {peer}"),
            Self::Floor(most) if most < 0.5 => write!(f, "≤ floor / {:.0}", 1.0 / most),
            Self::Floor(most) => write!(f, "≤ {most} floors"),
            Self::SpeedupOrFloor(least, most) => {
                write!(f, "{} or {}", Self::Speedup(least), Self::Floor(most))
            }
            Self::AtMost(most, unit) => write!(f, "≤ {most} {unit}"),
        }
    }
}

/// One contestant's result.
#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Measure {
    pub name: String,
    pub seconds: f64,
    /// Whether it was stopped at `seconds`, unfinished.
    pub stopped: bool,
    pub floor: Option<f64>,
    /// What it computed, for comparison.
    pub values: Vec<f64>,
}

/// One way to do the bare work. It returns its own seconds, so that it can first ready its buffers.
pub type Floor<'a> = Box<dyn FnMut() -> Result<f64> + 'a>;

impl Measure {
    /// Times `work` in turns with the `floors`, and takes the `values` of its last result.
    pub fn of<R>(
        mut work: impl FnMut() -> Result<R>,
        mut floors: Vec<Floor<'_>>,
        values: impl FnOnce(R) -> Vec<f64>,
    ) -> Result<Self> {
        let (mut last, mut floor) = (None, None::<f64>);
        let seconds = best(|| {
            last = None;
            let (seconds, result) = time(&mut work);
            last = Some(result?);
            for bare in &mut floors {
                floor = Some(bare()?.min(floor.unwrap_or(f64::INFINITY)));
            }
            anyhow::Ok(seconds)
        })?;
        let values = values(last.context("the work never ran")?);
        Ok(Self { seconds, floor, values, ..Self::default() })
    }

    /// The same for work whose result no peer's is compared with.
    pub fn alone<R>(work: impl FnMut() -> Result<R>, floors: Vec<Floor<'_>>) -> Result<Self> {
        Self::of(work, floors, |_| Vec::new())
    }
}

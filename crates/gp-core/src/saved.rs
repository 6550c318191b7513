//! The model file: JSON that holds the model and its data with exact floats. Loading factors the
//! covariance again, so the file grows with n and not with n².

use std::collections::BTreeMap;
use std::io::{BufReader, BufWriter, Read, Write};

use gp_kernels::{KernelSpec, Registry};
use nalgebra::DMatrix;
use serde::{Deserialize, Serialize};

use crate::error::check_shape;
use crate::{DEFAULT_MEMORY_LIMIT, Error, Gp, Mean, Noise, Posterior, Result};

/// The version of the model file that this build writes. It reads this and every earlier one.
pub const FORMAT_VERSION: u64 = 1;
const FORMAT: &str = "gpreg-model";

/// A model as its file holds it, not yet checked or factored.
///
/// [`Posterior::save`] and [`Posterior::load`] are the short way. Use this type to keep your own
/// labels with a model, or to load with your own kernels or memory limit.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SavedModel {
    format: String,
    version: u64,
    /// Text that travels with the model and has no effect on it, such as the target's name.
    pub labels: BTreeMap<String, String>,
    kernel: KernelSpec,
    mean: Mean,
    noise: Noise,
    jitter: f64,
    input_names: Vec<String>,
    /// One list for each input.
    x: Vec<Vec<f64>>,
    y: Vec<f64>,
}

/// What every version of the file starts with.
#[derive(Deserialize)]
#[serde(expecting = "a JSON object")]
struct Header {
    format: String,
    version: u64,
}

impl SavedModel {
    /// Reads a model file.
    ///
    /// # Errors
    ///
    /// If it is cut short, damaged, some other kind of file, or of a later format version.
    pub fn read(reader: impl Read) -> Result<Self> {
        // Parsed as it is read, so that a large file of another kind is refused at its first bytes.
        let file: Box<serde_json::value::RawValue> =
            serde_json::from_reader(BufReader::new(reader))?;
        let Header { format, version } = serde_json::from_str(file.get())?;
        if format != FORMAT {
            return Err(Error::NotAModel { problem: format!("its format is not `{FORMAT}`") });
        }
        if version != FORMAT_VERSION {
            return Err(Error::FormatVersion { found: version, supported: FORMAT_VERSION });
        }
        Ok(serde_json::from_str(file.get())?)
    }

    /// Writes the model file.
    ///
    /// # Errors
    ///
    /// Those of `writer`.
    pub fn write(&self, writer: impl Write) -> Result<()> {
        let mut writer = BufWriter::new(writer);
        serde_json::to_writer(&mut writer, self)?;
        Ok(writeln!(writer).and_then(|()| writer.flush()).map_err(serde_json::Error::io)?)
    }

    /// Checks the model and conditions it on its data.
    ///
    /// # Errors
    ///
    /// If it names a kernel that `registry` lacks, and those of [`Gp::condition`].
    pub fn open(self, registry: &Registry, memory_limit: u64) -> Result<Posterior> {
        let gp = Gp::new(registry.build(self.kernel)?, self.noise)?;
        let gp = gp
            .with_mean(self.mean)
            .with_input_names(self.input_names)
            .with_memory_limit(memory_limit);
        for input in &self.x {
            check_shape("the length of each saved input", self.y.len(), input.len())?;
        }
        let x = DMatrix::from_vec(self.y.len(), self.x.len(), self.x.concat());
        let (model, training) = gp.prepare(&x, &self.y, 1)?;
        Posterior::new(&gp, model, training, x, self.y, self.jitter)
    }
}

impl From<&Posterior> for SavedModel {
    fn from(posterior: &Posterior) -> Self {
        let Gp { kernel, noise, mean, input_names, .. } = &posterior.gp;
        Self {
            format: FORMAT.into(),
            version: FORMAT_VERSION,
            labels: BTreeMap::new(),
            kernel: kernel.into(),
            mean: *mean,
            noise: noise.clone(),
            jitter: posterior.jitter(),
            input_names: input_names.clone(),
            x: posterior.x.column_iter().map(|input| input.iter().copied().collect()).collect(),
            y: posterior.y.clone(),
        }
    }
}

impl Posterior {
    /// Writes the model, with its training data. Loaded by the same build, it predicts identically.
    ///
    /// # Errors
    ///
    /// Those of `writer`.
    pub fn save(&self, writer: impl Write) -> Result<()> {
        SavedModel::from(self).write(writer)
    }

    /// Reads a model that uses the built-in kernels, within the default memory limit.
    ///
    /// # Errors
    ///
    /// Those of [`SavedModel::read`] and [`SavedModel::open`].
    pub fn load(reader: impl Read) -> Result<Self> {
        SavedModel::read(reader)?.open(&Registry::standard(), DEFAULT_MEMORY_LIMIT)
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        let problem = error.to_string();
        match error.io_error_kind() {
            Some(kind) => Self::Io { kind, problem },
            None if error.is_eof() => Self::NotAModel { problem: "it is cut short".into() },
            None => Self::NotAModel { problem },
        }
    }
}

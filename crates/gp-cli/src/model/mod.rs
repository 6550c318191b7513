//! A model with what it knows of its table: the columns' names and kinds, and the rows' lines.

pub mod plots;
pub mod report;
mod rows;

use std::fs::File;
use std::path::Path;

use gp_core::kernels::Registry;
use gp_core::{Posterior, SavedModel};

use crate::error::{Error, Result};
use crate::options::Common;
use crate::output::Output;
pub use rows::{Columns, Origins, Rows};

/// What is wrong with a row of [`gp_core::Error::TooFar`].
pub const TOO_FAR: &str =
    "this row is so far outside the data that its forecast overflows under the warp";

/// What a model file holds.
pub struct Model {
    /// The fitted model.
    pub posterior: Posterior,
    /// How to read a table for it.
    pub columns: Columns,
    /// Where its rows came from.
    pub origins: Origins,
}

#[derive(serde::Serialize, serde::Deserialize)]
struct Labels {
    columns: Columns,
    origins: Origins,
}

impl Model {
    /// Reads a model file, of `gpreg` or of the library.
    pub fn open(path: &Path, common: &Common) -> Result<Self> {
        let name = path.display().to_string();
        let refuse = |problem: String| Error::Input(format!("{name}: {problem}"));
        let file = File::open(path).map_err(|error| Error::io(&name, &error))?;
        let mut saved = SavedModel::read(file).map_err(|error| refuse(error.to_string()))?;
        let labels = saved.extra.remove("gpreg");
        let posterior = saved.open(&Registry::standard(), common.memory_limit());
        let posterior = posterior.map_err(|error| refuse(Error::from(error).to_string()))?;
        let (x, _) = posterior.data();
        let Labels { columns, origins } = match labels {
            Some(labels) => serde_json::from_value(labels)
                .map_err(|error| refuse(format!("its labels are damaged: {error}")))?,
            None => Labels {
                columns: Columns::unlabelled(&posterior),
                origins: Origins::numbered(&name, x.nrows()),
            },
        };
        if columns.inputs.len() != x.ncols() || !origins.describes(x.nrows()) {
            return Err(refuse("its labels do not match its data".into()));
        }
        Ok(Self { posterior, columns, origins })
    }

    /// Opens the file for a model, which cannot share standard output with the report.
    pub fn create(path: &Path) -> Result<Output> {
        if path == Path::new("-") {
            return Err(Error::Input(
                "--out needs a file for the model, as the report goes to standard output".into(),
            ));
        }
        Output::create(Some(path))
    }

    /// Writes the model file.
    pub fn save(&self, mut output: Output) -> Result<()> {
        let (mut saved, mut bytes) = (SavedModel::from(&self.posterior), Vec::new());
        let labels = Labels { columns: self.columns.clone(), origins: self.origins.clone() };
        saved.extra.insert("gpreg".into(), serde_json::json!(labels));
        saved.write(&mut bytes)?;
        output.write(&bytes)?;
        output.finish()
    }
}

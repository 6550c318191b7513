//! A model with what it knows of its table: the columns' names and kinds, and the rows' lines.

mod deformation;
mod inputs;
mod origins;
pub mod plots;
pub mod report;
mod rows;

use std::collections::BTreeMap;
use std::fs::File;
use std::path::Path;

use gp_core::kernels::Registry;
use gp_core::{ModelFile, Noise, Posterior, Predictor, SavedModel};
use gp_deep::{Likelihood, Network};
use serde_json::Value;

use crate::error::{Error, Result};
use crate::options::Common;
use crate::output::Output;
pub use inputs::{Input, Reading};
pub use origins::Origins;
pub use rows::{Columns, Rows};

/// What is wrong with a row of [`gp_core::Error::TooFar`].
pub const TOO_FAR: &str =
    "this row is so far outside the data that its forecast overflows under the warp";

/// What a model file holds.
pub struct Model {
    /// The fitted model.
    pub fitted: Fitted,
    /// How to read a table for it.
    pub columns: Columns,
    /// Where its rows came from.
    pub origins: Origins,
}

/// A model of one kind.
pub enum Fitted {
    /// One Gaussian process, exact or under Vecchia's approximation.
    Posterior(Box<Posterior>),
    /// A network.
    Network(gp_deep::Model),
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
        let file = File::open(path).map_err(|error| Error::io(&name, &error))?;
        Self::read(&name, file, common).map_err(|error| Error::Input(format!("{name}: {error}")))
    }

    fn read(name: &str, file: File, common: &Common) -> Result<Self> {
        let (file, limit) = (ModelFile::read(file)?, common.memory_limit());
        let (labels, fitted) = if file.format() == gp_deep::SavedModel::FORMAT {
            let mut saved = gp_deep::SavedModel::try_from(&file)?;
            let (labels, model) = (saved.extra.remove("gpreg"), saved.open(limit)?);
            check_network(model.network())?;
            (labels, Fitted::Network(model))
        } else {
            let mut saved = SavedModel::try_from(&file)?;
            (
                saved.extra.remove("gpreg"),
                Fitted::Posterior(Box::new(saved.open(&Registry::standard(), limit)?)),
            )
        };
        let (unlabelled, rows) = match &fitted {
            Fitted::Posterior(posterior) => {
                let (x, known) =
                    (posterior.data().0, matches!(posterior.noise(), Noise::PerRow(_)));
                (Columns::unlabelled(posterior.input_names(), x.ncols(), known), Some(x.nrows()))
            }
            Fitted::Network(model) => {
                (Columns::unlabelled(model.input_names(), model.input_ranges().len(), false), None)
            }
        };
        let inputs = unlabelled.inputs.len();
        let Labels { columns, origins } = match labels {
            Some(labels) => serde_json::from_value(labels)
                .map_err(|error| Error::Input(format!("its labels are damaged: {error}")))?,
            None => {
                Labels { columns: unlabelled, origins: Origins::numbered(name, rows.unwrap_or(0)) }
            }
        };
        if columns.inputs.len() != inputs
            || columns.input_sds.keys().any(|&input| input >= inputs)
            || !origins.describes(rows.unwrap_or(origins.rows()))
        {
            return Err(Error::Input("its labels do not match its data".into()));
        }
        Ok(Self { fitted, columns, origins })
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
        let labels = Labels { columns: self.columns.clone(), origins: self.origins.clone() };
        let (extra, mut bytes) = (
            BTreeMap::<String, Value>::from([("gpreg".into(), serde_json::json!(labels))]),
            Vec::new(),
        );
        match &self.fitted {
            Fitted::Posterior(posterior) => {
                let mut saved = SavedModel::from(&**posterior);
                saved.extra = extra;
                saved.write(&mut bytes)?;
            }
            Fitted::Network(model) => {
                let mut saved = gp_deep::SavedModel::from(model);
                saved.extra = extra;
                saved.write(&mut bytes)?;
            }
        }
        output.write(&bytes)?;
        output.finish()
    }

    /// What every kind of model answers.
    pub fn predictor(&self) -> &dyn Predictor {
        match &self.fitted {
            Fitted::Posterior(posterior) => &**posterior,
            Fitted::Network(model) => model,
        }
    }

    /// The exact or Vecchia model that `what` needs. A refusal ends with what to do `instead`.
    pub fn posterior(&self, what: &str, instead: &str) -> Result<&Posterior> {
        match &self.fitted {
            Fitted::Posterior(posterior) => Ok(posterior),
            Fitted::Network(_) => Err(needs_exact(what, instead)),
        }
    }

    /// As [`posterior`](Self::posterior), where only an exact model will do.
    pub fn exact(&self, what: &str, instead: &str) -> Result<&Posterior> {
        Some(self.posterior(what, instead)?)
            .filter(|model| model.neighbours().is_none())
            .ok_or_else(|| {
                Error::Input(format!(
                    "{what} needs an exact model, and this is a Vecchia model; {instead}"
                ))
            })
    }

    /// The rows that it learned from; 0 for a network that does not say.
    pub fn rows(&self) -> usize {
        self.origins.rows()
    }
}

/// The refusal of `what` on a network.
pub fn needs_exact(what: &str, instead: &str) -> Error {
    Error::Input(format!("{what} needs an exact model, and this is a network; {instead}"))
}

/// Checks that a network has the one normal target that the commands work with.
pub fn check_network(network: &Network) -> Result<()> {
    let output = &network.outputs()[0];
    if network.targets() == 1 && output.likelihood == Likelihood::Gaussian && output.pca.is_none() {
        return Ok(());
    }
    Err(Error::Input("gpreg takes a network with one Gaussian output of one column, and no PCA; the gp-deep library takes the others".into()))
}

//! The model file: the library's, with the table's labels under `extra.gpreg`.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::Path;

use gp_core::kernels::Registry;
use gp_core::{ModelFile, Noise, SavedModel};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Columns, Fitted, Model, Origins, check_network};
use crate::error::{Error, Result};
use crate::options::Common;
use crate::output::Output;
use crate::table::decoded;

const LABELS: &str = "gpreg";

#[derive(Serialize, Deserialize)]
struct Labels<C = Columns, O = Origins> {
    columns: C,
    origins: O,
}

impl Model {
    /// Reads a model file, of `gpreg` or of the library.
    pub fn open(path: &Path, common: &Common) -> Result<Self> {
        let name = path.display().to_string();
        let file = File::open(path).map_err(|error| Error::io(&name, &error))?;
        read(file, common.memory_limit())
            .and_then(|(fitted, labels)| Self::labelled(fitted, labels, &name))
            .map_err(|error| Error::option(&name, error))
    }

    fn labelled(fitted: Fitted, labels: Option<Value>, name: &str) -> Result<Self> {
        let (columns, rows) = match &fitted {
            Fitted::Posterior(posterior) => {
                let (rows, inputs) = posterior.data().0.shape();
                let known = matches!(posterior.noise(), Noise::PerRow(_));
                (Columns::unlabelled(posterior.input_names(), inputs, known), Some(rows))
            }
            Fitted::Network(model) => {
                (Columns::unlabelled(model.input_names(), model.input_ranges().len(), false), None)
            }
        };
        let Some(labels) = labels else {
            let origins = Origins::numbered(name, rows.unwrap_or(0));
            return Ok(Self { fitted, columns, origins });
        };
        let (inputs, has_noise) = (columns.inputs.len(), columns.noise.is_some());
        let Labels { columns, origins } = serde_json::from_value::<Labels>(labels)
            .map_err(|error| Error::option("its labels are damaged", error))?;
        if columns.inputs.len() != inputs
            || columns.noise.is_some() != has_noise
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
            let problem = "the model needs a file, as the report goes to standard output";
            return Err(Error::option("--out", problem));
        }
        Output::create(Some(path))
    }

    /// Writes the model file.
    pub fn save(&self, mut output: Output) -> Result<()> {
        let labels = Labels { columns: &self.columns, origins: &self.origins };
        let (extra, mut bytes) = (BTreeMap::from([(LABELS.into(), json!(labels))]), Vec::new());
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
}

/// The model in a file, and any labels.
fn read(file: File, memory_limit: u64) -> Result<(Fitted, Option<Value>)> {
    let file = ModelFile::read(decoded(file))?;
    if file.format() == gp_deep::SavedModel::FORMAT {
        let mut saved = gp_deep::SavedModel::try_from(&file)?;
        let labels = saved.extra.remove(LABELS);
        let model = saved.open(memory_limit)?;
        check_network(model.network())?;
        return Ok((Fitted::Network(model), labels));
    }
    let mut saved = SavedModel::try_from(&file)?;
    let labels = saved.extra.remove(LABELS);
    let posterior = saved.open(&Registry::standard(), memory_limit)?;
    Ok((Fitted::Posterior(Box::new(posterior)), labels))
}

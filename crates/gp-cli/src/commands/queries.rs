//! What `predict`, `sample` and `suggest` share: a model, and a table of inputs to write out again.

use std::path::PathBuf;

use crate::error::{Error, Result, note};
use crate::model::{Fitted, Model, TOO_FAR};
use crate::options::Common;
use crate::output::{Output, protect_inputs};
use crate::table::{Block, Header, Table, TableWriter};

/// The columns that carry a law that is not normal, from `predict` to `score`.
pub const LAW_COLUMNS: [&str; 3] = ["warped_mean", "warped_sd", "warp"];

#[derive(clap::Args)]
pub struct Queries {
    /// The model, from `gpreg fit`
    model: PathBuf,
    /// A table with the model's input columns; `-` for standard input
    file: PathBuf,
}

impl Queries {
    pub fn open(&self, common: &Common) -> Result<(Model, Table, Output)> {
        protect_inputs([&self.model, &self.file], &common.out)?;
        if common.json {
            note("the result is a table, so --json has no effect");
        }
        let output = Output::create(common.out.as_deref())?;
        let model = Model::open(&self.model, common)?;
        let table = model.columns.open(&self.file, common)?;
        Ok((model, table, output))
    }
}

/// Starts a result with the input's columns, then `added`. An input column gets `_input` after its
/// name if that is one of those, or one that `score` would take for part of the forecast.
pub fn start_table(output: Output, input: &Header, added: Vec<String>) -> Result<TableWriter> {
    let reserved = || added.iter().map(String::as_str).chain(LAW_COLUMNS);
    let mut names = input.names().to_vec();
    for column in 0..names.len() {
        let mut name = names[column].clone();
        if reserved().any(|reserved| reserved.eq_ignore_ascii_case(&name)) {
            while names.contains(&name) {
                name += "_input";
            }
            names[column] = name;
        }
    }
    names.extend(added);
    TableWriter::new(output, &names)
}

/// The library's error, with its row turned into a line.
pub fn explain(error: gp_core::Error, block: &Block) -> Error {
    let gp_core::Error::TooFar { row } = error else { return error.into() };
    block.row_error(row, TOO_FAR)
}

/// Says that some rows are extrapolated, if any are.
pub fn note_outside(model: &Model, outside: usize, rows: usize) {
    if outside > 0 {
        let test = if let Fitted::Posterior(_) = model.fitted { "--rolling" } else { "--test" };
        note(&format!(
            "{outside} of {rows} rows lie outside the range of the training data, where the bands hold only \
             if the model's form does; `gpreg check {test}` tests that"
        ));
    }
}

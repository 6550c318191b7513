//! The columns that a model reads, and where they are in a table.

use std::collections::BTreeMap;
use std::path::Path;

use gp_core::kernels::Column;
use serde::{Deserialize, Serialize};

use super::Input;
use crate::error::Result;
use crate::options::Common;
use crate::table::{Header, Table};
use crate::text::{list, quote};

/// The columns that a model reads.
#[derive(Clone, Serialize, Deserialize)]
pub struct Columns {
    /// The target's name.
    pub target: String,
    /// The inputs. The levels of one column follow each other.
    pub inputs: Vec<Input>,
    /// For each uncertain input's place, the column of its sd.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub input_sds: BTreeMap<usize, String>,
    /// The column of known noise variances.
    pub noise: Option<String>,
}

impl Columns {
    /// For a model that the library saved: its inputs' names, or `x0`, `x1`, …; `y`; and `noise`.
    pub(super) fn unlabelled(names: &[String], inputs: usize, noise_is_known: bool) -> Self {
        let name = |input| names.get(input).cloned().unwrap_or_else(|| format!("x{input}"));
        Self {
            target: "y".into(),
            inputs: (0..inputs).map(|input| Input::numbers(name(input))).collect(),
            input_sds: BTreeMap::new(),
            noise: noise_is_known.then(|| "noise".into()),
        }
    }

    /// The inputs' names.
    pub fn names(&self) -> Vec<&str> {
        self.inputs.iter().map(|input| input.name.as_str()).collect()
    }

    /// The columns that they read.
    pub fn input_columns(&self) -> Vec<&str> {
        self.by_column().map(|inputs| inputs[0].column.as_str()).collect()
    }

    /// The inputs of each of those: one, or the levels of a category.
    pub(super) fn by_column(&self) -> impl Iterator<Item = &[Input]> {
        self.inputs.chunk_by(|a, b| a.column == b.column && a.level().and(b.level()).is_some())
    }

    /// The places of the inputs that a name stands for, as it would in a kernel.
    pub fn find_inputs(&self, asked: &str) -> Vec<usize> {
        find(self.inputs.iter().map(|input| &input.name), asked)
    }

    /// Opens a table and checks that it has the inputs.
    pub fn open(&self, path: &Path, common: &Common) -> Result<Table> {
        let table = Table::open(path, &self.input_columns(), common.spelling)?;
        let header = table.header();
        self.places(header)?;
        for (&input, name) in &self.input_sds {
            let input = quote(&self.inputs[input].name);
            let advice =
                format!("the model reads the sd of {input} there, which is 0 where that is exact");
            header.column(name).map_err(|error| error.advise(advice))?;
        }
        self.check_distinct(header, header.names().contains(&self.target))?;
        Ok(table)
    }

    /// Refuses a table in which one column would have two jobs.
    pub(super) fn check_distinct(&self, header: &Header, with_target: bool) -> Result<()> {
        let mut names = self.input_columns();
        names.extend(self.input_sds.values().chain(&self.noise).map(String::as_str));
        names.extend(with_target.then_some(self.target.as_str()));
        header.check_distinct(&names)
    }

    /// Where the [`input_columns`](Self::input_columns) are.
    pub(super) fn places(&self, header: &Header) -> Result<Vec<usize>> {
        let names = self.input_columns();
        let places: Result<_> = names.iter().map(|name| header.column(name)).collect();
        places.map_err(|error| error.advise(format!("the model's inputs are {}", list(&names))))
    }
}

/// The places among `names` that `asked` stands for, as it would in a kernel.
pub(super) fn find<'a>(names: impl Iterator<Item = &'a String>, asked: &str) -> Vec<usize> {
    let names: Vec<String> = names.cloned().collect();
    Column::Name(asked.trim().into()).find(&names, names.len())
}

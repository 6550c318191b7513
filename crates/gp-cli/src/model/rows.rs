//! From a table's columns to a model's inputs and targets.

use std::collections::BTreeMap;
use std::path::Path;

use gp_core::nalgebra::DMatrix;
use gp_core::{Queries, kernels};
use serde::{Deserialize, Serialize};

use super::Origins;
use super::inputs::{Input, Reading, indicators};
use crate::error::{Error, Result};
use crate::options::Common;
use crate::table::{Block, Header, Table};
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

/// Rows with a target.
pub struct Rows {
    /// The inputs.
    pub x: DMatrix<f64>,
    /// Their variances, if any is uncertain.
    pub variances: Option<DMatrix<f64>>,
    /// The targets.
    pub y: Vec<f64>,
    /// The known noise variances.
    pub noise: Option<Vec<f64>>,
    /// Where they are.
    pub origins: Origins,
}

impl Rows {
    /// The inputs, as a model takes them.
    pub fn inputs(&self) -> Queries<'_> {
        Queries::uncertain(&self.x, self.variances.as_ref())
    }
}

impl Columns {
    /// For a model that the library saved: its inputs' names, or `x0`, `x1`, …; `y`; and `noise`.
    pub(super) fn unlabelled(names: &[String], inputs: usize, noise_is_known: bool) -> Self {
        let name = |input| names.get(input).cloned().unwrap_or_else(|| format!("x{input}"));
        let inputs = (0..inputs).map(|input| Input::numbers(name(input))).collect();
        Self {
            target: "y".into(),
            inputs,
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

    fn by_column(&self) -> impl Iterator<Item = &[Input]> {
        self.inputs.chunk_by(|a, b| a.column == b.column && a.level().and(b.level()).is_some())
    }

    /// The place among the inputs of the one with this name, in any case.
    pub fn find_input(&self, asked: &str) -> Option<usize> {
        find_name(&self.names(), asked)
    }

    /// Opens a table and checks that it has the inputs.
    pub fn open(&self, path: &Path, common: &Common) -> Result<Table> {
        let table = Table::open(path, &self.input_columns(), common.spelling)?;
        self.places(table.header())?;
        for (&input, name) in &self.input_sds {
            let advice = |error| {
                Error::Input(format!(
                    "{error}; the model reads the sd of {} there, which is 0 where that is exact",
                    quote(&self.inputs[input].name)
                ))
            };
            table.header().column(name).map_err(advice)?;
        }
        Ok(table)
    }

    fn places(&self, header: &Header) -> Result<Vec<usize>> {
        let explain = |error| {
            Error::Input(format!("{error}; the model's inputs are {}", list(&self.input_columns())))
        };
        self.input_columns().into_iter().map(|name| header.column(name).map_err(explain)).collect()
    }

    /// The inputs of some rows.
    pub fn read_inputs(&self, block: &Block) -> Result<DMatrix<f64>> {
        let mut values = Vec::with_capacity(block.rows() * self.inputs.len());
        for (column, inputs) in self.places(block.header())?.into_iter().zip(self.by_column()) {
            let levels: Vec<&str> = inputs.iter().filter_map(Input::level).collect();
            if !levels.is_empty() {
                values.extend(indicators(&levels, block, column)?);
                continue;
            }
            let dates = inputs[0].reading == Reading::Dates;
            values.extend(within_range(block, column)?);
            if block.rows() > 0 && block.is_date(0, column) != dates {
                let problem = format!(
                    "the model was fitted on {} in this column",
                    if dates { "dates" } else { "numbers" }
                );
                return Err(block.error(0, column, problem));
            }
        }
        Ok(DMatrix::from_vec(block.rows(), self.inputs.len(), values))
    }

    /// The known noise variances of some rows, if the model has them.
    pub fn read_noise(&self, block: &Block) -> Result<Option<Vec<f64>>> {
        self.noise.as_ref().map(|name| spreads(block, name, "a variance")).transpose()
    }

    /// The variance of each input of some rows, if the model has uncertain ones.
    pub fn read_variances(&self, block: &Block) -> Result<Option<DMatrix<f64>>> {
        let mut variances =
            (!self.input_sds.is_empty()).then(|| DMatrix::zeros(block.rows(), self.inputs.len()));
        for (&input, name) in &self.input_sds {
            let squares: Vec<f64> =
                spreads(block, name, "an sd")?.into_iter().map(|sd| sd * sd).collect();
            variances
                .iter_mut()
                .for_each(|variances| variances.column_mut(input).copy_from_slice(&squares));
        }
        Ok(variances)
    }

    /// Drops the rows with no target, and counts them in a note.
    pub fn drop_missing(target: &str, block: &mut Block, notes: &mut Vec<String>) -> Result<()> {
        let y = block.numbers_or_missing(block.header().column(target)?)?;
        let dropped = block.retain(|row| !y[row].is_nan());
        notes.extend(
            (dropped > 0)
                .then(|| format!("rows left out for having no {}: {dropped}", quote(target))),
        );
        if block.rows() == 0 {
            return Err(Error::Input(format!(
                "{} has no row with a value of {}",
                block.header().file(),
                quote(target)
            )));
        }
        Ok(())
    }

    /// Reads a whole table's rows that have a target.
    pub fn read_table(
        &self,
        path: &Path,
        common: &Common,
        notes: &mut Vec<String>,
    ) -> Result<Rows> {
        let mut block = self.open(path, common)?.read_all()?;
        Self::drop_missing(&self.target, &mut block, notes)?;
        self.read(&block)
    }

    /// Reads rows that all have a target.
    pub fn read(&self, block: &Block) -> Result<Rows> {
        let header = block.header();
        let (target, inputs) = (header.column(&self.target)?, self.places(header)?);
        let measured = inputs
            .into_iter()
            .zip(self.by_column())
            .filter(|(_, inputs)| inputs[0].level().is_none());
        let measured: Vec<usize> = measured.map(|(column, _)| column).collect();
        let origins = Origins::new(block, |column| column != target && !measured.contains(&column));
        Ok(Rows {
            x: self.read_inputs(block)?,
            variances: self.read_variances(block)?,
            y: within_range(block, target)?,
            noise: self.read_noise(block)?,
            origins,
        })
    }
}

/// The place of a name: as written, or else in any case.
pub(super) fn find_name(names: &[&str], asked: &str) -> Option<usize> {
    let (exact, folded) =
        (names.iter().position(|&name| name == asked), asked.trim().to_lowercase());
    exact.or_else(|| names.iter().position(|name| name.to_lowercase() == folded))
}

fn spreads(block: &Block, name: &str, what: &str) -> Result<Vec<f64>> {
    let column = block.header().column(name)?;
    let values = block.numbers(column)?;
    match values.iter().position(|value| !(0.0..=1e50).contains(value)) {
        Some(row) => {
            Err(block.error(row, column, format!("{what} must not be negative, or past 1e50")))
        }
        None => Ok(values),
    }
}

fn within_range(block: &Block, column: usize) -> Result<Vec<f64>> {
    let values = block.numbers(column)?;
    match values.iter().position(|value| value.abs() > kernels::MAX_MAGNITUDE) {
        Some(row) => Err(block.error(
            row,
            column,
            "the value is past ±1e100; if it marks a missing one, leave the cell empty",
        )),
        None => Ok(values),
    }
}

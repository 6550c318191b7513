//! From a table's rows to a model's inputs and targets.

use std::collections::HashSet;
use std::path::Path;

use gp_core::Queries;
use gp_core::nalgebra::DMatrix;

use super::inputs::{self, within_range};
use super::{Columns, Origins};
use crate::error::{Error, Result};
use crate::options::Common;
use crate::table::Block;
use crate::text::quote;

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
    /// Reads a whole table's rows that have a target.
    pub fn read_table(
        &self,
        path: &Path,
        common: &Common,
        notes: &mut Vec<String>,
    ) -> Result<Rows> {
        let mut block = self.open(path, common)?.read_within(common.memory_limit())?;
        drop_missing(&self.target, &mut block, notes)?;
        self.read(&block)
    }

    /// Reads rows that all have a target.
    pub fn read(&self, block: &Block) -> Result<Rows> {
        let header = block.header();
        self.check_distinct(header, true)?;
        let target = header.column(&self.target)?;
        let used: HashSet<usize> = self.places(header)?.into_iter().chain([target]).collect();
        Ok(Rows {
            x: self.read_inputs(block)?,
            variances: self.read_variances(block)?,
            y: within_range(block, target)?,
            noise: self.read_noise(block)?,
            origins: Origins::new(block, |column| !used.contains(&column)),
        })
    }

    /// The inputs of some rows.
    pub fn read_inputs(&self, block: &Block) -> Result<DMatrix<f64>> {
        let mut values = Vec::with_capacity(block.rows() * self.inputs.len());
        for (column, inputs) in self.places(block.header())?.into_iter().zip(self.by_column()) {
            values.extend(inputs::read(inputs, block, column)?);
        }
        Ok(DMatrix::from_vec(block.rows(), self.inputs.len(), values))
    }

    /// The known noise variances of some rows, if the model has them.
    pub fn read_noise(&self, block: &Block) -> Result<Option<Vec<f64>>> {
        self.noise.as_ref().map(|name| spreads(block, name, "a variance")).transpose()
    }

    /// The variance of each input of some rows, if the model has uncertain ones.
    pub fn read_variances(&self, block: &Block) -> Result<Option<DMatrix<f64>>> {
        if self.input_sds.is_empty() {
            return Ok(None);
        }
        let mut sds = DMatrix::zeros(block.rows(), self.inputs.len());
        for (&input, name) in &self.input_sds {
            sds.column_mut(input).copy_from_slice(&spreads(block, name, "an sd")?);
        }
        Ok(Some(sds.component_mul(&sds)))
    }
}

/// Drops the rows with no target, and counts them in a note.
pub fn drop_missing(target: &str, block: &mut Block, notes: &mut Vec<String>) -> Result<()> {
    let y = block.numbers_or_missing(block.header().column(target)?)?;
    let (dropped, target) = (block.retain(|row| !y[row].is_nan()), quote(target));
    if block.rows() == 0 {
        let file = block.header().file();
        return Err(Error::Input(format!("{file} has no row with a value of {target}")));
    }
    if dropped > 0 {
        notes.push(format!("rows left out for having no {target}: {dropped}"));
    }
    Ok(())
}

fn spreads(block: &Block, name: &str, what: &str) -> Result<Vec<f64>> {
    let column = block.header().column(name)?;
    let values = block.numbers(column)?;
    let problem = format!("{what} must not be negative, or past 1e50");
    block.refuse_any(column, &values, |value| !(0.0..=1e50).contains(&value), &problem)?;
    Ok(values)
}

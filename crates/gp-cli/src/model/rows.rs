//! From a table's columns to a model's inputs and targets, and from its rows back to lines.

use std::collections::{BTreeMap, HashMap};
use std::hash::Hasher;
use std::path::Path;

use gp_core::nalgebra::DMatrix;
use gp_core::{Queries, kernels};
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::options::Common;
use crate::table::{Block, Header, Table};
use crate::text::{list, quote};

/// The columns that a model reads.
#[derive(Clone, Serialize, Deserialize)]
pub struct Columns {
    /// The target's name.
    pub target: String,
    /// Each input's name, and whether it holds dates.
    pub inputs: Vec<(String, bool)>,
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

/// Where each row came from, and the other columns' values for `check --group`.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Origins {
    /// Each file, with the line of each of its rows.
    files: Vec<(String, Vec<u64>)>,
    /// The columns in which a value repeats.
    groups: BTreeMap<String, Group>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Group {
    /// Hashes of the cells, so that the model holds no text that it does not use.
    values: Vec<u64>,
    /// Each row's place among the values.
    rows: Vec<usize>,
}

impl Columns {
    /// For a model that the library saved: its inputs' names, or `x0`, `x1`, …; `y`; and `noise`.
    pub(super) fn unlabelled(names: &[String], inputs: usize, noise_is_known: bool) -> Self {
        let name = |input| names.get(input).cloned().unwrap_or_else(|| format!("x{input}"));
        let inputs = (0..inputs).map(|input| (name(input), false)).collect();
        Self {
            target: "y".into(),
            inputs,
            input_sds: BTreeMap::new(),
            noise: noise_is_known.then(|| "noise".into()),
        }
    }

    /// The inputs' names.
    pub fn names(&self) -> Vec<&str> {
        self.inputs.iter().map(|(name, _)| name.as_str()).collect()
    }

    /// The place among the inputs of the one with this name, in any case.
    pub fn find_input(&self, asked: &str) -> Option<usize> {
        find_name(&self.names(), asked)
    }

    /// Opens a table and checks that it has the inputs.
    pub fn open(&self, path: &Path, common: &Common) -> Result<Table> {
        let table = Table::open(path, &self.names(), common.decimal)?;
        self.places(table.header())?;
        for (&input, name) in &self.input_sds {
            let advice = |error| {
                Error::Input(format!(
                    "{error}; the model reads the sd of {} there, which is 0 where that is exact",
                    quote(&self.inputs[input].0)
                ))
            };
            table.header().column(name).map_err(advice)?;
        }
        Ok(table)
    }

    fn places(&self, header: &Header) -> Result<Vec<usize>> {
        let explain = |error| {
            Error::Input(format!("{error}; the model's inputs are {}", list(&self.names())))
        };
        self.names().into_iter().map(|name| header.column(name).map_err(explain)).collect()
    }

    /// The inputs of some rows.
    pub fn read_inputs(&self, block: &Block) -> Result<DMatrix<f64>> {
        let mut values = Vec::with_capacity(block.rows() * self.inputs.len());
        for (column, &(_, dates)) in self.places(block.header())?.into_iter().zip(&self.inputs) {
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
        let others = header
            .names()
            .iter()
            .enumerate()
            .filter(|(column, _)| *column != target && !inputs.contains(column));
        let group = |(column, name): (usize, &String)| {
            let mut group = Group::default();
            group.extend((0..block.rows()).map(|row| hash(block.bytes(row, column))));
            (name.clone(), group)
        };
        // A model or a page may be sent on, so it keeps no folder's name.
        let file = Path::new(header.file()).file_name().unwrap_or_default().to_string_lossy();
        let files = vec![(file.into(), (0..block.rows()).map(|row| block.line(row)).collect())];
        let origins = Origins { files, groups: others.map(group).collect() };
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
fn find_name(names: &[&str], asked: &str) -> Option<usize> {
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

fn hash(cell: &[u8]) -> u64 {
    let mut hasher = fnv::FnvHasher::default();
    hasher.write(cell);
    hasher.finish()
}

impl Group {
    fn extend(&mut self, cells: impl Iterator<Item = u64>) {
        let mut places: HashMap<u64, usize> = self.values.iter().copied().zip(0..).collect();
        for cell in cells {
            let place = *places.entry(cell).or_insert_with_key(|cell| {
                self.values.push(*cell);
                self.values.len() - 1
            });
            self.rows.push(place);
        }
    }
}

impl Origins {
    pub(super) fn numbered(name: &str, rows: usize) -> Self {
        Self {
            files: vec![(format!("the data of {name}"), (1..=rows as u64).collect())],
            ..Self::default()
        }
    }

    pub(super) fn describes(&self, rows: usize) -> bool {
        let whole = |group: &Group| {
            group.rows.len() == rows && group.rows.iter().all(|&place| place < group.values.len())
        };
        self.rows() == rows && self.groups.values().all(whole)
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.files.iter().map(|(_, lines)| lines.len()).sum()
    }

    /// Forgets the columns that cannot form groups, or all of them unless they are `wanted`.
    pub fn keep_groups(&mut self, wanted: bool) {
        self.groups.retain(|_, group| wanted && group.values.len() < group.rows.len());
    }

    /// Adds later rows. A column that they lack can no longer form groups.
    pub fn append(&mut self, later: Self) {
        self.files.extend(later.files);
        let names: Vec<&str> = later.groups.keys().map(String::as_str).collect();
        self.groups.retain(|name, group| {
            let more = find_name(&names, name).map(|place| &later.groups[names[place]]);
            more.map(|more| group.extend(more.rows.iter().map(|&place| more.values[place])))
                .is_some()
        });
    }

    /// A row's file and line.
    pub fn locate(&self, row: usize) -> (&str, u64) {
        let mut all = self
            .files
            .iter()
            .flat_map(|(file, lines)| lines.iter().map(move |&line| (file.as_str(), line)));
        all.nth(row).unwrap_or(("", 0))
    }

    /// Each row's group in a column that is no input.
    pub fn group(&self, asked: &str) -> Result<&[usize]> {
        let names: Vec<&str> = self.groups.keys().map(String::as_str).collect();
        let found = find_name(&names, asked);
        found.map(|place| self.groups[names[place]].rows.as_slice()).ok_or_else(|| {
            let known = list(&names);
            let others = if known.is_empty() { String::new() } else { format!(", such as {known}") };
            Error::Input(format!("--group {}: name an input, or a column of the training table in which values repeat{others}", quote(asked)))
        })
    }

    /// The library's error, with its rows turned into lines.
    pub fn explain(&self, error: gp_core::Error, target: &str) -> Error {
        let place = |row| {
            let (file, line) = self.locate(row);
            format!("{file}, line {line}")
        };
        Error::Input(match error {
            gp_core::Error::NotPositive { warp, row, value } => format!(
                "{}, column {}: the {warp} warp needs positive values, and gets {value} here; --warp sinh-arcsinh takes any",
                place(row),
                quote(target)
            ),
            gp_core::Error::Contradiction { first, second } => format!(
                "{} and {} have the same inputs, different targets and no noise; allow some with --noise",
                place(first),
                place(second)
            ),
            gp_core::Error::FoldTooLarge { row } => format!(
                "without the fold of {}, the rest cannot determine the mean; use smaller folds or a simpler --mean",
                place(row)
            ),
            gp_core::Error::TooFar { row } => format!("{}: {}", place(row), super::TOO_FAR),
            other => return other.into(),
        })
    }
}

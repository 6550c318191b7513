//! From a model's rows back to the lines and the groups of their tables.

use std::collections::{BTreeMap, HashMap};
use std::hash::Hasher;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::columns::find;
use crate::error::{Error, Result};
use crate::table::Block;
use crate::text::{list, quote};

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
    /// Those of a table's rows. Its columns that `may_group` can form groups.
    pub(super) fn new(block: &Block, may_group: impl Fn(usize) -> bool) -> Self {
        let others =
            block.header().names().iter().enumerate().filter(|&(column, _)| may_group(column));
        let group = |(column, name): (usize, &String)| {
            let mut group = Group::default();
            group.extend((0..block.rows()).map(|row| hash(&block.name(row, column))));
            (name.clone(), group)
        };
        // A model or a page may be sent on, so it keeps no folder's name.
        let file =
            Path::new(block.header().file()).file_name().unwrap_or_default().to_string_lossy();
        let files = vec![(file.into(), (0..block.rows()).map(|row| block.line(row)).collect())];
        Self { files, groups: others.map(group).collect() }
    }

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
        self.groups.retain(|name, group| {
            let Some(more) = later.find_group(name) else { return false };
            group.extend(more.rows.iter().map(|&place| more.values[place]));
            true
        });
        self.files.extend(later.files);
    }

    fn find_group(&self, asked: &str) -> Option<&Group> {
        self.groups.values().nth(*find(self.groups.keys(), asked).first()?)
    }

    /// A row's file and line.
    pub fn locate(&self, mut row: usize) -> (&str, u64) {
        for (file, lines) in &self.files {
            if let Some(&line) = lines.get(row) {
                return (file, line);
            }
            row -= lines.len();
        }
        ("", 0)
    }

    /// Each row's group in a column that is no input.
    pub fn group(&self, asked: &str) -> Result<&[usize]> {
        self.find_group(asked).map(|group| group.rows.as_slice()).ok_or_else(|| {
            let mut advice =
                "name an input, or a column of the training table in which values repeat"
                    .to_owned();
            if !self.groups.is_empty() {
                advice += &format!(", such as {}", list(&Vec::from_iter(self.groups.keys())));
            }
            Error::option(&format!("--group {}", quote(asked)), advice)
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

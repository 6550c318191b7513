//! A model's inputs: a column of numbers or of dates each, or one level of a column of text.

use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::table::{Block, Kind};
use crate::text::{list, quote};

/// The most levels of a categorical input. Each is an input, with a length scale of its own.
const MOST_LEVELS: usize = 100;

/// One input of a model.
#[derive(Clone, Serialize, Deserialize)]
pub struct Input {
    /// Its name in the model: the column's, or `column=level`.
    pub name: String,
    /// The column that it reads.
    pub column: String,
    /// How it reads that.
    pub reading: Reading,
}

/// What an input takes from its column.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reading {
    /// The numbers.
    Numbers,
    /// The dates, in years.
    Dates,
    /// 1 where the text is this, in any case, and 0 elsewhere.
    Level(String),
}

impl Input {
    /// One that reads the numbers in a column of its own name.
    pub fn numbers(name: String) -> Self {
        Self { column: name.clone(), name, reading: Reading::Numbers }
    }

    /// The inputs that a column of a training table makes.
    pub fn of(block: &Block, column: usize) -> Result<Vec<Self>> {
        let name = &block.header().names()[column];
        let (plain, mut levels) = (Self::numbers(name.clone()), BTreeMap::new());
        match block.kind(column) {
            Kind::Date => return Ok(vec![Self { reading: Reading::Dates, ..plain }]),
            Kind::Number | Kind::Empty => return Ok(vec![plain]),
            Kind::Text => {}
        }
        for row in 0..block.rows() {
            let level = block.label(row, column)?;
            levels.entry(level.to_lowercase()).or_insert(level);
            if levels.len() > MOST_LEVELS {
                let problem = format!(
                    "a categorical input has at most {MOST_LEVELS} levels; merge some, or leave it out of --inputs"
                );
                return Err(block.error(row, column, problem));
            }
        }
        if has_one_unit(levels.keys()) {
            let problem = "these look like numbers with a unit; remove it, or start each with a letter if they are categories";
            return Err(block.error(0, column, problem));
        }
        let input = |level: String| Self {
            name: format!("{name}={level}"),
            column: name.clone(),
            reading: Reading::Level(level),
        };
        Ok(levels.into_values().map(input).collect())
    }

    /// Its level, if it is one.
    pub fn level(&self) -> Option<&str> {
        if let Reading::Level(level) = &self.reading { Some(level) } else { None }
    }
}

/// Whether texts such as `12%`, `$5` or `2.4 km` differ only in their numbers.
fn has_one_unit<'a>(texts: impl Iterator<Item = &'a String>) -> bool {
    let unit = |text: &'a String| {
        let first = text
            .find(char::is_alphanumeric)
            .filter(|&first| text.as_bytes()[first].is_ascii_digit())?;
        Some(text[first..].trim_start_matches(|c: char| !c.is_alphabetic()))
    };
    let units: Vec<_> = texts.map(unit).collect();
    units.iter().all(|unit| unit.is_some() && *unit == units[0])
}

/// The indicators of these levels in some rows, one after another.
pub fn indicators(levels: &[&str], block: &Block, column: usize) -> Result<Vec<f64>> {
    let places: HashMap<String, usize> =
        levels.iter().map(|level| level.to_lowercase()).zip(0..).collect();
    let mut values = vec![0.0; levels.len() * block.rows()];
    for row in 0..block.rows() {
        let level = block.label(row, column)?;
        let unknown = || {
            let problem = format!(
                "the model has not seen {}; its levels are {}",
                quote(&level),
                list(levels)
            );
            block.error(row, column, problem)
        };
        values[places.get(&level.to_lowercase()).ok_or_else(unknown)? * block.rows() + row] = 1.0;
    }
    Ok(values)
}

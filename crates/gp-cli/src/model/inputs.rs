//! A model's inputs: a column of numbers or of dates each, or one level of a column of text.

use std::collections::{BTreeMap, HashMap};

use gp_core::kernels::MAX_MAGNITUDE;
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::table::{Block, Kind, compact_years};
use crate::text::{list, quote};

/// The most levels of a categorical input. Each is an input, with a length scale of its own.
const MOST_LEVELS: usize = 100;
/// In a code this short, such as the genotypes `AA` and `Aa`, case may carry meaning.
const LONGEST_CODE: usize = 2;
/// Fewer numbers than this could all spell dates, as 20240131 does, by chance.
const LEAST_COMPACT_DATES: usize = 5;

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
        let plain = Self::numbers(name.clone());
        let level = |level: String| Self {
            name: format!("{name}={level}"),
            column: name.clone(),
            reading: Reading::Level(level),
        };
        Ok(match block.kind(column) {
            Kind::Text => levels(block, column)?.into_iter().map(level).collect(),
            Kind::Number if !are_compact_dates(block, column)? => vec![plain],
            Kind::Number | Kind::Date => vec![Self { reading: Reading::Dates, ..plain }],
            Kind::Empty => vec![plain],
        })
    }

    /// Its level, if it is one.
    pub fn level(&self) -> Option<&str> {
        if let Reading::Level(level) = &self.reading { Some(level) } else { None }
    }
}

/// The values in some rows of the `inputs` that one column makes, one input after another.
pub fn read(inputs: &[Input], block: &Block, column: usize) -> Result<Vec<f64>> {
    let levels: Vec<&str> = inputs.iter().filter_map(Input::level).collect();
    if !levels.is_empty() {
        return indicators(&levels, block, column);
    }
    let values = within_range(block, column)?;
    let refuse =
        |kind| block.error(0, column, format!("the model was fitted on {kind} in this column"));
    match (&inputs[0].reading, block.rows() > 0 && block.is_date(0, column)) {
        (Reading::Dates, false) => compact_dates(&values).ok_or_else(|| refuse("dates")),
        (Reading::Numbers, true) => Err(refuse("numbers")),
        _ => Ok(values),
    }
}

/// A column of numbers that a model can take.
pub fn within_range(block: &Block, column: usize) -> Result<Vec<f64>> {
    let values = block.numbers(column)?;
    let problem = "the value is past ±1e100; if it marks a missing one, leave the cell empty";
    block.refuse_any(column, &values, |value| value.abs() > MAX_MAGNITUDE, problem)?;
    Ok(values)
}

/// Whether a column of numbers spells dates. If all but a few do, those are refused.
fn are_compact_dates(block: &Block, column: usize) -> Result<bool> {
    let Ok(numbers) = block.numbers(column) else { return Ok(false) };
    // Six digits that all end alike, as on a grid, are evenly spaced whatever they mean.
    let ends_alike = |number: &f64| *number < 1e6 && number % 100.0 == numbers[0] % 100.0;
    let is_other = |number: f64| compact_years(number).is_none();
    let mut others = numbers.iter().filter(|&&number| is_other(number));
    if numbers.len() < LEAST_COMPACT_DATES
        || others.nth(numbers.len() / 10).is_some()
        || numbers.iter().all(ends_alike)
    {
        return Ok(false);
    }
    let problem =
        "the column holds dates such as 20240131, but this is not in the calendar; correct it";
    block.refuse_any(column, &numbers, is_other, problem).map(|()| true)
}

/// The years, if all the numbers spell dates.
fn compact_dates(numbers: &[f64]) -> Option<Vec<f64>> {
    numbers.iter().copied().map(compact_years).collect()
}

/// The levels of a column of text, in the alphabet's order and each as it is first spelled.
fn levels(block: &Block, column: usize) -> Result<Vec<String>> {
    let mut levels = BTreeMap::new();
    for row in 0..block.rows() {
        let level = block.level(row, column)?;
        let first: &String = levels.entry(level.to_lowercase()).or_insert_with(|| level.clone());
        if *first != level && level.chars().count() <= LONGEST_CODE {
            let problem = format!("{} and {} may be one level or two", quote(first), quote(&level));
            return Err(block
                .error(row, column, problem)
                .advise("spell them alike, or rename one"));
        }
        if levels.len() > MOST_LEVELS {
            let problem = format!("a categorical input has at most {MOST_LEVELS} levels");
            let advice = "merge some, or leave it out of --inputs";
            return Err(block.error(row, column, problem).advise(advice));
        }
    }
    Ok(levels.into_values().collect())
}

/// The indicators of these levels in some rows, one after another.
fn indicators(levels: &[&str], block: &Block, column: usize) -> Result<Vec<f64>> {
    let places: HashMap<String, usize> =
        levels.iter().map(|level| level.to_lowercase()).zip(0..).collect();
    let mut values = vec![0.0; levels.len() * block.rows()];
    for row in 0..block.rows() {
        let level = block.level(row, column)?;
        let Some(place) = places.get(&level.to_lowercase()) else {
            let (level, levels) = (quote(&level), list(levels));
            let problem = format!("the model has not seen {level}; its levels are {levels}");
            return Err(block.error(row, column, problem));
        };
        values[place * block.rows() + row] = 1.0;
    }
    Ok(values)
}

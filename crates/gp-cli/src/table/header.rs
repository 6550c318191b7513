//! Finds the header by the columns that are asked for, and with it the delimiter and the spellings.

use std::collections::HashMap;

use unicode_normalization::UnicodeNormalization;

use super::cell::{self, Cell, Decimal};
use super::records::{Dialect, Records, Row, Rows};
use super::spelling::{Spelling, Style};
use crate::error::{Error, Result};
use crate::text::{list, quote};

const DELIMITERS: [u8; 4] = *b",;\t|";
const MOST_TITLE_ROWS: usize = 200;
const MOST_COLUMNS: usize = 100_000;
/// The spellings are judged from this many rows.
const SAMPLE_ROWS: usize = 1000;

/// A table's name and columns.
#[derive(Clone, Debug)]
pub struct Header {
    pub(super) file: String,
    pub(super) line: u64,
    pub(super) names: Vec<String>,
    pub(super) styles: Vec<Style>,
    /// The columns under each [folded](fold) name.
    places: HashMap<String, Vec<usize>>,
}

/// A name without its case, its spacing or the form of its accents.
fn fold(name: &str) -> impl Iterator<Item = char> {
    let spaced = name.split_whitespace().flat_map(|word| " ".chars().chain(word.chars()));
    spaced.skip(1).nfd().flat_map(char::to_lowercase)
}

/// Whether a column's name folds to the one asked for. A final `*` matches any ending.
fn matches(asked: &str, name: &str) -> bool {
    if !asked.ends_with('*') {
        return fold(name).eq(fold(asked));
    }
    let length = fold(asked).count() - 1;
    !name.is_empty() && fold(name).take(length).eq(fold(asked).take(length))
}

fn names_in(rows: &Rows, row: Row) -> Vec<String> {
    let name = |bytes| cell::label(&String::from_utf8_lossy(bytes)).to_string();
    let mut names: Vec<String> = rows.cells(row).take(MOST_COLUMNS + 1).map(name).collect();
    names.truncate(names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1));
    names
}

/// At least the first `count` rows, if there are that many.
fn first_rows(start: &[u8], dialect: Dialect, count: usize) -> Rows {
    let (mut records, mut rows) = (Records::new(start, dialect), Rows::default());
    // `start` may stop in the middle of a row. A real fault is met again when the rows are read.
    while rows.list.len() < count && !records.at_end && records.read_chunk("", &mut rows).is_ok() {}
    rows
}

/// The header's dialect, line and names. It is the row, under any delimiter, with most of the names
/// in `asked`. Among equals it is the one with most words, which passes over titles and numbers, and
/// then the first. No equal beats a row that heads figures, which would be lost as titles.
fn best_row(start: &[u8], asked: &[&str], told: Spelling) -> Option<(Dialect, u64, Vec<String>)> {
    let line_end = if start.contains(&b'\n') || !start.contains(&b'\r') { b'\n' } else { b'\r' };
    // A single column fits every delimiter, so a decimal comma must not be the first.
    let mut delimiters = DELIMITERS;
    delimiters.rotate_left(usize::from(told.decimal == Some(Decimal::Comma)));
    let (mut best, mut best_rank) = (None, None);
    // The names found and the line of the best row, if it heads figures.
    let mut settled = None;
    for dialect in delimiters.map(|delimiter| Dialect { delimiter, line_end }) {
        let rows = first_rows(start, dialect, MOST_TITLE_ROWS);
        for (place, &row) in rows.list.iter().enumerate().take(MOST_TITLE_ROWS) {
            let names = names_in(&rows, row);
            let columns: Vec<usize> =
                asked.iter().take(16).filter_map(|asked| find_name(&names, asked)).collect();
            let found = columns.len();
            let is_late = settled.is_some_and(|(most, line)| found == most && row.line > line);
            // Counting the words is the slow part, so it waits for a row that could win.
            if !is_late && Some((found, names.len())) > best_rank {
                let rank = Some((found, names.iter().filter(|name| is_word(name)).count()));
                if rank > best_rank {
                    let is_head = columns.iter().any(|&column| heads_figures(&rows, place, column));
                    settled = is_head.then_some((found, row.line));
                    (best, best_rank) = (Some((dialect, row.line, names)), rank);
                }
            }
        }
    }
    best
}

fn find_name(names: &[String], asked: &str) -> Option<usize> {
    names.iter().position(|name| name == asked || (matches(asked, name) && is_word(name)))
}

/// Whether the five rows under the one in this place have figures in this column.
fn heads_figures(rows: &Rows, place: usize, column: usize) -> bool {
    let cells = rows.list[place + 1..].iter().take(5).filter(|row| column < row.width);
    let cells = cells.map(|&row| Cell::parse(rows.cell(row, column), Style::default()));
    cells.filter(|cell| !matches!(cell, Cell::Text | Cell::Missing)).count() == 5
}

fn is_word(name: &str) -> bool {
    Cell::parse(name.as_bytes(), Style::default()) == Cell::Text
}

impl Header {
    /// Finds the header in the `start` of a file.
    pub(super) fn find(
        file: String,
        start: &[u8],
        asked: &[&str],
        told: Spelling,
    ) -> Result<(Self, Dialect)> {
        if start.iter().take(1000).filter(|&&byte| byte == 0).count() > 3 {
            return Err(Error::Input(format!(
                "{file} is not a text table; save it as CSV in UTF-8"
            )));
        }
        let (dialect, line, names) = best_row(start, asked, told)
            .ok_or_else(|| Error::Input(format!("{file} has no rows")))?;
        if names.len() > MOST_COLUMNS {
            return Err(Error::Input(format!("{file} has more than {MOST_COLUMNS} columns")));
        }
        let mut sample = first_rows(start, dialect, MOST_TITLE_ROWS + SAMPLE_ROWS);
        sample.list.retain(|row| row.line > line);
        sample.list.truncate(SAMPLE_ROWS);
        let styles = told.for_columns(&sample, names.len(), dialect);
        let mut places = HashMap::<_, Vec<_>>::new();
        for (column, name) in names.iter().enumerate() {
            places.entry(fold(name).collect()).or_default().push(column);
        }
        Ok((Self { file, line, names, styles, places }, dialect))
    }

    /// The table's file, for messages.
    pub fn file(&self) -> &str {
        &self.file
    }

    /// The names of the columns, without padding.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// The columns that a name, or a prefix and `*`, stands for. An exact match comes before one
    /// that differs in case or spacing.
    pub(crate) fn matching(&self, asked: &str) -> Vec<usize> {
        let alike = self.places.get(&fold(asked).collect::<String>()).cloned().unwrap_or_default();
        let exact: Vec<usize> =
            alike.iter().copied().filter(|&column| self.names[column] == asked).collect();
        match exact[..] {
            [] if asked.ends_with('*') => (0..self.names.len())
                .filter(|&column| matches(asked, &self.names[column]))
                .collect(),
            [] => alike,
            _ => exact,
        }
    }

    /// The one column of that name.
    pub fn column(&self, asked: &str) -> Result<usize> {
        let Self { file, line, names, .. } = self;
        let problem = match self.matching(asked)[..] {
            [column] => return Ok(column),
            [] if names.iter().any(|name| name.contains(char::REPLACEMENT_CHARACTER)) => {
                format!(
                    "no column {}, and the header is not in UTF-8; save the file as UTF-8",
                    quote(asked)
                )
            }
            [] => format!("no column {}; the columns are {}", quote(asked), list(names)),
            [a, b, ..] => {
                format!("columns {} and {} are both {}; rename one", a + 1, b + 1, quote(asked))
            }
        };
        Err(Error::Input(format!("{file}, line {line}: {problem}")))
    }

    /// Refuses a table in which one column would answer to two of these names, as `t` does to `t`
    /// and `T`.
    pub(crate) fn check_distinct(&self, asked: &[&str]) -> Result<()> {
        let (Self { file, line, names, .. }, mut owners) = (self, vec![None; self.names.len()]);
        for &name in asked {
            let Ok(column) = self.column(name) else { continue };
            if let Some(other) = owners[column].replace(name).filter(|&other| other != name) {
                let [found, other, name] = [&names[column], other, name].map(quote);
                return Err(Error::Input(format!(
                    "{file}, line {line}: {found} cannot be both {other} and {name}; add the other column"
                )));
            }
        }
        Ok(())
    }
}

//! Some rows of a table, and their columns as numbers.

use std::fmt::Display;

use gp_simd::threads;

use super::cell::{self, Cell};
use super::header::Header;
use super::records::{Row, Rows};
use crate::error::{Error, Result};
use crate::text::quote;

const MISSING: &str = "the value is missing; fill it in or remove the row";

/// What most of a column's cells are, missing ones aside.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Numbers.
    Number,
    /// Dates or times, which read as years.
    Date,
    /// Anything else.
    Text,
    /// Every cell is missing.
    Empty,
}

/// Consecutive rows of a table. Rows and columns are counted from 0.
#[derive(Clone)]
pub struct Block {
    pub(super) header: Header,
    pub(super) rows: Rows,
}

impl Block {
    /// The table's header.
    pub fn header(&self) -> &Header {
        &self.header
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows.list.len()
    }

    /// The line of the file on which a row is.
    pub fn line(&self, row: usize) -> u64 {
        self.rows.list[row].line
    }

    /// A cell as it is in the file, without padding.
    #[inline]
    pub fn bytes(&self, row: usize, column: usize) -> &[u8] {
        self.rows.cell(self.rows.list[row], column)
    }

    /// Whether a cell is empty, `NA` or the like.
    pub fn is_missing(&self, row: usize, column: usize) -> bool {
        cell::is_missing(self.bytes(row, column))
    }

    /// Whether a cell is a date or a time.
    pub fn is_date(&self, row: usize, column: usize) -> bool {
        matches!(self.cell(row, column), Cell::Date(_))
    }

    /// A cell as the level of a category, with single spaces between its words.
    pub fn label(&self, row: usize, column: usize) -> Result<String> {
        let Ok(text) = str::from_utf8(self.bytes(row, column)).map(cell::trim) else {
            return Err(self.error(
                row,
                column,
                "the text is not in UTF-8; save the file as UTF-8",
            ));
        };
        if cell::is_missing_level(text) {
            return Err(self.error(row, column, MISSING));
        }
        Ok(text.split_whitespace().collect::<Vec<_>>().join(" "))
    }

    /// Keeps these rows, in this order.
    pub fn select(&mut self, rows: &[usize]) {
        self.rows.list = rows.iter().map(|&row| self.rows.list[row]).collect();
    }

    /// Keeps the rows for which `keep` holds, and returns how many were dropped.
    pub fn retain(&mut self, keep: impl Fn(usize) -> bool) -> usize {
        let (before, mut row) = (self.rows(), 0..);
        self.rows.list.retain(|_| row.next().is_some_and(&keep));
        before - self.rows()
    }

    #[inline]
    pub(super) fn cell(&self, row: usize, column: usize) -> Cell {
        Cell::parse(self.bytes(row, column), self.header.spellings[column])
    }

    /// An error that names the file, line and column of a cell.
    pub fn error(&self, row: usize, column: usize, problem: impl Display) -> Error {
        let (file, name) = (&self.header.file, quote(&self.header.names[column]));
        Error::Input(format!("{file}, line {}, column {name}: {problem}", self.line(row)))
    }

    /// Refuses a last row that starts with a word such as `Total`, unless other rows do too.
    pub(super) fn check_footer(&self) -> Result<()> {
        const LABELS: [&str; 7] =
            ["total", "totals", "grand total", "subtotal", "sum", "average", "mean"];
        let Some(last) = self.rows().checked_sub(1) else { return Ok(()) };
        let column = (0..self.header.names.len())
            .find(|&column| !self.bytes(last, column).is_empty())
            .unwrap_or(0);
        let label = self.bytes(last, column);
        let is_total = LABELS.iter().any(|word| {
            word.as_bytes().eq_ignore_ascii_case(label.strip_suffix(b":").unwrap_or(label))
        });
        if is_total && last > 0 && (0..last).all(|row| self.bytes(row, column) != label) {
            return Err(self.error(
                last,
                column,
                "the last row looks like a total; remove it, or relabel it if it is data",
            ));
        }
        Ok(())
    }

    /// What a column holds. One with a few mistyped cells is still numeric, so that
    /// [`numbers`](Self::numbers) refuses it instead of its being left out.
    pub fn kind(&self, column: usize) -> Kind {
        let [mut numbers, mut dates, mut texts] = [0; 3];
        for row in 0..self.rows() {
            match self.cell(row, column) {
                Cell::Missing => {}
                Cell::Number(_) | Cell::OtherMark | Cell::Infinite => numbers += 1,
                Cell::Date(_) | Cell::BadDate => dates += 1,
                Cell::Text => texts += 1,
            }
        }
        match numbers + dates {
            0 if texts == 0 => Kind::Empty,
            figures if figures < texts => Kind::Text,
            _ if dates > numbers => Kind::Date,
            _ => Kind::Number,
        }
    }

    /// A column of finite numbers or of dates, with NaN for a missing cell.
    pub fn numbers_or_missing(&self, column: usize) -> Result<Vec<f64>> {
        const ROWS: usize = 1024;
        let mut values = vec![0.0; self.rows()];
        let parts = self.rows.list.chunks(ROWS).zip(values.chunks_mut(ROWS)).collect();
        threads::map(
            parts,
            20.0 * self.rows() as f64,
            || (),
            |(), (rows, values): (&[Row], &mut [f64])| {
                for (&row, value) in rows.iter().zip(values) {
                    let cell =
                        Cell::parse(self.rows.cell(row, column), self.header.spellings[column]);
                    *value = if let Cell::Number(number) = cell { number } else { f64::NAN };
                }
            },
        );
        let mut date_row = None;
        for (row, value) in values.iter_mut().enumerate().filter(|(_, value)| value.is_nan()) {
            match self.cell(row, column) {
                Cell::Date(years) => (*value, date_row) = (years, Some(row)),
                Cell::Missing => {}
                other => return Err(self.refuse(row, column, other)),
            }
        }
        let is_number = |&row: &usize| matches!(self.cell(row, column), Cell::Number(_));
        match date_row.and_then(|_| (0..self.rows()).find(is_number)).zip(date_row) {
            None => Ok(values),
            Some((number_row, date_row)) => {
                let row = if self.kind(column) == Kind::Date { number_row } else { date_row };
                Err(self.error(
                    row,
                    column,
                    "the column mixes dates and numbers; use one or the other",
                ))
            }
        }
    }

    /// A column of finite numbers or of dates, with no cell missing.
    pub fn numbers(&self, column: usize) -> Result<Vec<f64>> {
        let values = self.numbers_or_missing(column)?;
        match values.iter().position(|value| value.is_nan()) {
            Some(row) => Err(self.error(row, column, MISSING)),
            None => Ok(values),
        }
    }

    fn refuse(&self, row: usize, column: usize, cell: Cell) -> Error {
        let problem = match cell {
            Cell::BadDate => {
                "is not in the calendar, has a short year, or its day and month cannot be told apart; \
                 write dates as 2024-01-31, or say which comes first with --dates day-first|month-first"
            }
            Cell::OtherMark => {
                "has a comma or point that may be a decimal mark or may separate thousands; remove \
                 thousands separators, or say which mark is used with --decimal point|comma"
            }
            Cell::Infinite => "is not finite; correct it, or leave the cell empty",
            _ => "is not a number; correct it, or leave the cell empty",
        };
        let text = quote(&String::from_utf8_lossy(self.bytes(row, column)));
        self.error(row, column, format!("{text} {problem}"))
    }
}

//! A block's columns as numbers.

use gp_simd::{threads, vectorized};

use super::block::{Block, MISSING};
use super::cell::{self, Cell};
use super::records::Row;
use crate::error::{Error, Result};
use crate::text::quote;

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

impl Block {
    /// What a column holds. One with a few mistyped cells, or with a unit in each, is still numeric,
    /// so that [`numbers`](Self::numbers) refuses it instead of its being left out.
    pub fn kind(&self, column: usize) -> Kind {
        let [mut numbers, mut dates, mut texts] = [0; 3];
        for (row, value) in self.plain_numbers(column).into_iter().enumerate() {
            match if value.is_nan() { self.cell(row, column) } else { Cell::Number(value) } {
                Cell::Missing => {}
                Cell::Number(_) | Cell::OtherMark | Cell::Infinite => numbers += 1,
                Cell::Date(_) | Cell::BadDate | Cell::Clock => dates += 1,
                Cell::Text => texts += 1,
            }
        }
        match numbers + dates {
            0 if texts == 0 => Kind::Empty,
            figures if figures < texts && !self.has_one_unit(column) => Kind::Text,
            _ if dates > numbers => Kind::Date,
            _ => Kind::Number,
        }
    }

    /// Whether most of a column's texts are numbers with a unit, as `12%` is, and all with the same.
    fn has_one_unit(&self, column: usize) -> bool {
        let texts = (0..self.rows()).filter(|&row| self.cell(row, column) == Cell::Text);
        let (mut first, mut lead) = (None, 0i64);
        for unit in texts.map(|row| self.unit(row, column)) {
            if unit.is_some_and(|unit| *first.get_or_insert(unit) != unit) {
                return false;
            }
            lead += if unit.is_some() { 1 } else { -1 };
        }
        lead > 0
    }

    fn unit(&self, row: usize, column: usize) -> Option<(&str, &str)> {
        cell::unit(cell::trim(str::from_utf8(self.bytes(row, column)).ok()?))
    }

    /// A column of finite numbers or of dates, with no cell missing.
    pub fn numbers(&self, column: usize) -> Result<Vec<f64>> {
        let values = self.numbers_or_missing(column)?;
        self.refuse_any(column, &values, f64::is_nan, MISSING)?;
        Ok(values)
    }

    /// A column of finite numbers or of dates, with NaN for a missing cell.
    pub fn numbers_or_missing(&self, column: usize) -> Result<Vec<f64>> {
        let mut values = self.plain_numbers(column);
        if first(&values, f64::is_nan).is_none() {
            return Ok(values);
        }
        let (mut first_number, mut first_date) = (None, None);
        for (row, value) in values.iter_mut().enumerate() {
            match if value.is_nan() { self.cell(row, column) } else { Cell::Number(*value) } {
                Cell::Number(number) => {
                    (*value, first_number) = (number, first_number.or(Some(row)))
                }
                Cell::Date(years) => (*value, first_date) = (years, first_date.or(Some(row))),
                Cell::Missing => {}
                other => return Err(self.refuse(row, column, other)),
            }
        }
        let Some((number_row, date_row)) = first_number.zip(first_date) else { return Ok(values) };
        let row = if self.kind(column) == Kind::Date { number_row } else { date_row };
        Err(self.error(row, column, "the column mixes dates and numbers; use one or the other"))
    }

    /// Refuses the first of a column's `values` that `is_wrong`.
    pub(crate) fn refuse_any(
        &self,
        column: usize,
        values: &[f64],
        is_wrong: impl Fn(f64) -> bool,
        problem: &str,
    ) -> Result<()> {
        first(values, is_wrong).map_or(Ok(()), |row| Err(self.error(row, column, problem)))
    }

    /// The numbers that are spelled as a program would, and NaN for every other cell.
    fn plain_numbers(&self, column: usize) -> Vec<f64> {
        const ROWS: usize = 1024;
        let decimal = self.header.styles[column].decimal;
        let read = |(rows, values): (&[Row], &mut [f64])| {
            #[cfg(target_arch = "x86_64")]
            super::decimals::parse(
                self.rows.text(),
                rows.iter().map(
                    #[inline(always)]
                    |&row| self.rows.span(row, column),
                ),
                decimal.marks().0 as u8,
                values,
            );
            let start = first(values, f64::is_nan).unwrap_or(rows.len());
            for (&row, value) in rows.iter().zip(values).skip(start).filter(|(_, v)| v.is_nan()) {
                *value = decimal.plain(self.rows.cell(row, column)).unwrap_or(f64::NAN);
            }
        };
        let mut values = vec![f64::NAN; self.rows()];
        let parts = self.rows.list.chunks(ROWS).zip(values.chunks_mut(ROWS)).collect();
        threads::each(parts, 4.0 * self.rows() as f64, read);
        values
    }

    fn refuse(&self, row: usize, column: usize, cell: Cell) -> Error {
        let problem = match cell {
            Cell::BadDate => {
                "is not in the calendar, has a short year or a named time zone, or its day and month \
                 cannot be told apart; write dates as 2024-01-31, or say which comes first with --dates day-first|month-first"
            }
            Cell::OtherMark => {
                "has a comma or point that may be a decimal mark or may separate thousands; remove \
                 thousands separators, or say which mark is used with --decimal point|comma"
            }
            Cell::Clock => {
                "is a time with no date; put both in one column, as in 2024-01-31 12:30, or write a \
                 number of hours"
            }
            Cell::Text if self.unit(row, column).is_some() => {
                "is not a number; remove any unit, or start each cell with a letter if they are categories"
            }
            Cell::Infinite => "is not finite; correct it, or leave the cell empty",
            _ => "is not a number; correct it, or leave the cell empty",
        };
        let text = quote(&String::from_utf8_lossy(self.bytes(row, column)));
        self.error(row, column, format!("{text} {problem}"))
    }
}

/// The first value that passes a test. Most often there is none, and a count vectorises where a
/// search does not.
fn first(values: &[f64], test: impl Fn(f64) -> bool) -> Option<usize> {
    let count: usize = vectorized!(values.iter().map(|&value| usize::from(test(value))).sum());
    if count == 0 { None } else { values.iter().position(|&value| test(value)) }
}

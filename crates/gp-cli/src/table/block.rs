//! Some rows of a table, and their cells.

use std::borrow::Cow;
use std::fmt::Display;

use unicode_normalization::UnicodeNormalization;

use super::cell::{self, Cell};
use super::header::Header;
use super::records::Rows;
use crate::error::{Error, Result};
use crate::text::quote;

pub(super) const MISSING: &str = "the value is missing; fill it in or remove the row";
/// A total is looked for in this many last rows, as notes may follow it.
const FOOTER_ROWS: usize = 10;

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

    /// Whether a cell is a date or a time.
    pub(crate) fn is_date(&self, row: usize, column: usize) -> bool {
        matches!(self.cell(row, column), Cell::Date(_))
    }

    /// A cell as a name: without padding, with single spaces between its words, and with its accents
    /// composed. Text that is not UTF-8 stays as it is.
    pub(crate) fn name(&self, row: usize, column: usize) -> Cow<'_, [u8]> {
        let bytes = self.bytes(row, column);
        let is_tidy = |byte: &u8| byte.is_ascii_graphic() && !b"\"'".contains(byte);
        if bytes.iter().all(is_tidy) {
            return bytes.into();
        }
        str::from_utf8(bytes).map_or(bytes.into(), |text| {
            let words: Vec<&str> = cell::label(text).split_whitespace().collect();
            words.join(" ").nfc().collect::<String>().into_bytes().into()
        })
    }

    /// A cell's [`name`](Self::name), as the level of a category.
    pub(crate) fn level(&self, row: usize, column: usize) -> Result<String> {
        let problem = match String::from_utf8(self.name(row, column).into_owned()) {
            Ok(text) if cell::is_missing_level(&text) => MISSING,
            Ok(text) => return Ok(text),
            Err(_) => "the text is not in UTF-8; save the file as UTF-8",
        };
        Err(self.error(row, column, problem))
    }

    /// Keeps these rows, in this order.
    pub(crate) fn select(&mut self, rows: &[usize]) {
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
        Cell::parse(self.bytes(row, column), self.header.styles[column])
    }

    /// An error that names the file, line and column of a cell.
    pub(crate) fn error(&self, row: usize, column: usize, problem: impl Display) -> Error {
        let (file, name) = (&self.header.file, quote(&self.header.names[column]));
        Error::Input(format!("{file}, line {}, column {name}: {problem}", self.line(row)))
    }

    /// An error that names the file and line of a row.
    pub(crate) fn row_error(&self, row: usize, problem: impl Display) -> Error {
        Error::Input(format!("{}, line {}: {problem}", self.header.file, self.line(row)))
    }

    /// Refuses one of the last rows if it starts with a word such as `Total`, and no other row does.
    pub(super) fn check_footer(&self) -> Result<()> {
        const LABELS: [&str; 7] =
            ["total", "totals", "grand total", "subtotal", "sum", "average", "mean"];
        for row in self.rows().saturating_sub(FOOTER_ROWS).max(1)..self.rows() {
            let mut cells = self.rows.cells(self.rows.list[row]).enumerate();
            let Some((column, label)) = cells.find(|(_, cell)| !cell.is_empty()) else { continue };
            let word = label.strip_suffix(b":").unwrap_or(label);
            let is_alone =
                || (0..self.rows()).filter(|&row| self.bytes(row, column) == label).count() == 1;
            if LABELS.iter().any(|total| total.as_bytes().eq_ignore_ascii_case(word)) && is_alone()
            {
                let problem = "this row looks like a total; remove it, or relabel it if it is data";
                return Err(self.error(row, column, problem));
            }
        }
        Ok(())
    }
}

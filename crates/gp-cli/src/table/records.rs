//! Bytes to rows of cells, with their line numbers.
//!
//! A line without quotes is cut at its delimiters, 64 bytes at a time. Any other goes through the
//! CSV parser, and is written back in place without its quoting.

use std::io::Read;
use std::ops::{Range, RangeInclusive};

use csv_core::{ReadFieldResult, ReaderBuilder, Terminator};
use wide::u8x16;

use crate::error::{Error, Result};

const MOST_ROW_BYTES: usize = 16 << 20;
/// A chunk stays in the cache. It grows only to reach the end of a long row.
const CHUNK_BYTES: RangeInclusive<usize> = 1 << 18..=1 << 20;
/// The rows that start this near the end of a chunk wait for the next, so that the table's last rows
/// come together.
const HELD_BYTES: usize = 4096;
const QUOTE: u8 = b'"';

#[derive(Clone, Copy)]
pub(super) struct Dialect {
    pub delimiter: u8,
    pub line_end: u8,
}

#[derive(Clone, Copy)]
pub(super) struct Row {
    /// The index in `bounds` of the row's first cell.
    first: usize,
    pub width: usize,
    pub line: u64,
}

/// Rows that are not blank, and their text.
#[derive(Clone, Default)]
pub(super) struct Rows {
    text: Vec<u8>,
    /// For each row, where its first cell starts, and one byte past where each cell ends.
    bounds: Vec<usize>,
    pub list: Vec<Row>,
}

impl Rows {
    pub fn text(&self) -> &[u8] {
        &self.text
    }

    /// The bytes in use.
    pub fn memory(&self) -> usize {
        self.text.len() + size_of_val(&self.bounds[..]) + size_of_val(&self.list[..])
    }

    /// A cell, without padding.
    #[inline]
    pub fn cell(&self, row: Row, column: usize) -> &[u8] {
        &self.text[self.span(row, column)]
    }

    /// Where that is in the text. At least one byte follows it.
    #[inline(always)]
    pub fn span(&self, row: Row, column: usize) -> Range<usize> {
        let bounds = &self.bounds[row.first + column..][..2];
        let rest = self.text[bounds[0]..bounds[1] - 1].trim_ascii_start();
        let start = bounds[1] - 1 - rest.len();
        start..start + rest.trim_ascii_end().len()
    }

    pub fn cells(&self, row: Row) -> impl Iterator<Item = &[u8]> {
        (0..row.width).map(move |column| self.cell(row, column))
    }

    pub fn clear(&mut self) {
        self.text.clear();
        self.bounds.clear();
        self.list.clear();
    }
}

pub(super) struct Records<R> {
    source: R,
    dialect: Dialect,
    parser: csv_core::Reader,
    unquoted: Vec<u8>,
    /// The text that has been read but not cut into rows, and its line.
    unfinished: Vec<u8>,
    line: u64,
    pub at_end: bool,
}

impl<R: Read> Records<R> {
    pub fn new(source: R, dialect: Dialect) -> Self {
        let parser = ReaderBuilder::new()
            .delimiter(dialect.delimiter)
            .terminator(Terminator::Any(dialect.line_end))
            .build();
        Self {
            source,
            dialect,
            parser,
            unquoted: Vec::new(),
            unfinished: Vec::new(),
            line: 1,
            at_end: false,
        }
    }

    /// Adds the rows that end in the next chunk of the file called `name`.
    pub fn read_chunk(&mut self, name: &str, rows: &mut Rows) -> Result<()> {
        let mut start = rows.text.len();
        let wanted = self.unfinished.len().clamp(*CHUNK_BYTES.start(), *CHUNK_BYTES.end());
        rows.text.append(&mut self.unfinished);
        let read = (&mut self.source).take(wanted as u64).read_to_end(&mut rows.text);
        self.at_end = read.map_err(|error| Error::io(name, &error))? < wanted;
        if self.at_end {
            rows.text.push(self.dialect.line_end);
        }
        let end = rows.text.len() - if self.at_end { 0 } else { HELD_BYTES };
        while start < end
            && let Some(next) = self.add_row(rows, start)
        {
            start = next;
        }
        self.unfinished.extend(rows.text.drain(start..));
        let problem = match self.unfinished.len() {
            1.. if self.at_end => "a quote is opened and never closed",
            MOST_ROW_BYTES.. => "the row is longer than 16 MiB; is a quote left open?",
            _ => return Ok(()),
        };
        Err(Error::Input(format!("{name}, line {}: {problem}", self.line)))
    }

    /// Adds the row at `start` if its end has been read, and returns where the next one starts.
    #[inline]
    fn add_row(&mut self, rows: &mut Rows, start: usize) -> Option<usize> {
        let (first, line) = (rows.bounds.len(), self.line);
        let next = self.split_plain(rows, start).or_else(|| {
            rows.bounds.truncate(first);
            self.split_quoted(rows, start)
        })?;
        self.line += 1;
        let row = Row { first, width: rows.bounds.len() - first - 1, line };
        if rows.cells(row).all(<[u8]>::is_empty) {
            rows.bounds.truncate(first);
        } else {
            rows.list.push(row);
        }
        Some(next)
    }

    /// Gives up at a quote, and near the end of the text.
    #[inline]
    fn split_plain(&self, Rows { text, bounds, .. }: &mut Rows, mut start: usize) -> Option<usize> {
        bounds.push(start);
        loop {
            let window: &[u8; 64] = text[start..].first_chunk()?;
            let stops = positions(window, self.dialect.line_end) | positions(window, QUOTE);
            let before_stop = stops.wrapping_sub(1) & !stops;
            let mut delimiters = positions(window, self.dialect.delimiter) & before_stop;
            while delimiters != 0 {
                bounds.push(start + delimiters.trailing_zeros() as usize + 1);
                delimiters &= delimiters - 1;
            }
            start += stops.trailing_zeros() as usize;
            if stops != 0 {
                bounds.push(start + 1);
                return (text[start] != QUOTE).then_some(start + 1);
            }
        }
    }

    #[inline(never)]
    fn split_quoted(
        &mut self,
        Rows { text, bounds, .. }: &mut Rows,
        start: usize,
    ) -> Option<usize> {
        if *text.get(start)? == self.dialect.line_end {
            // The parser would pass over an empty line, and the count of lines would be lost.
            bounds.push(start);
            return Some(start + 1);
        }
        // Without its quotes, a row is no longer than it was.
        self.unquoted.resize(self.unquoted.len().max(text.len() - start), 0);
        self.parser.reset();
        let (first, mut read, mut written) = (bounds.len(), start, 0);
        bounds.push(start);
        while read < text.len() {
            let (result, taken, given) =
                self.parser.read_field(&text[read..], &mut self.unquoted[written..]);
            let ReadFieldResult::Field { record_end } = result else { break };
            (read, written) = (read + taken, written + given + 1);
            bounds.push(start + written);
            if record_end {
                let inside = &text[start..read - 1];
                self.line +=
                    inside.iter().filter(|&&byte| byte == self.dialect.line_end).count() as u64;
                text[start..start + written].copy_from_slice(&self.unquoted[..written]);
                return Some(read);
            }
        }
        bounds.truncate(first);
        None
    }
}

/// Bit i is set if `window[i]` is `byte`.
#[inline(always)]
fn positions(window: &[u8; 64], byte: u8) -> u64 {
    let quarters = window.as_chunks::<16>().0.iter().rev();
    quarters.fold(0, |bits, &quarter| {
        bits << 16 | u64::from(u8x16::from_array(quarter).simd_eq(u8x16::splat(byte)).to_bitmask())
    })
}

//! Bytes to rows of cells, with their line numbers.

use std::io::{Chain, Cursor, Read, Take};

use csv::{ByteRecord, ReaderBuilder, Terminator};

use crate::error::{Error, Result};

const MOST_ROW_BYTES: u64 = 16 << 20;

#[derive(Clone, Copy)]
pub(super) struct Dialect {
    pub delimiter: u8,
    pub line_end: u8,
}

#[derive(Clone, Default)]
pub(super) struct Row {
    pub cells: ByteRecord,
    pub line: u64,
}

/// The rows that are not blank.
pub(super) struct Records<R> {
    reader: csv::Reader<Take<Chain<R, Cursor<[u8; 3]>>>>,
    /// A last line that we add. The parser lets an open quote run to the end of the file without a
    /// word, and then this turns up inside a cell.
    end_mark: [u8; 3],
}

impl<R: Read> Records<R> {
    pub fn new(source: R, Dialect { delimiter, line_end }: Dialect) -> Self {
        let end_mark = [line_end, 0, line_end];
        let reader = ReaderBuilder::new()
            .delimiter(delimiter)
            .terminator(Terminator::Any(line_end))
            .has_headers(false)
            .flexible(true)
            .buffer_capacity(1 << 16)
            .from_reader(source.chain(Cursor::new(end_mark)).take(MOST_ROW_BYTES));
        Self { reader, end_mark }
    }

    /// Reads the next row of the file called `name`, or returns false at the end.
    pub fn read(&mut self, name: &str, row: &mut Row) -> Result<bool> {
        loop {
            let start = self.line();
            self.reader.get_mut().set_limit(MOST_ROW_BYTES);
            if !self.reader.read_byte_record(&mut row.cells).map_err(|error| {
                match error.kind() {
                    csv::ErrorKind::Io(error) => Error::io(name, error),
                    _ => Error::Input(format!("{name}: {error}")),
                }
            })? {
                return Ok(false);
            }
            let refuse = |problem| Err(Error::Input(format!("{name}, line {start}: {problem}")));
            if self.reader.get_ref().limit() == 0 {
                return refuse("the row is longer than 16 MiB; is a quote left open?");
            }
            if row.cells.as_slice().ends_with(&self.end_mark) {
                return refuse("a quote is opened and never closed");
            }
            row.line = self.line() - 1;
            if row.cells.as_slice().iter().any(|&byte| byte != 0 && !byte.is_ascii_whitespace()) {
                return Ok(true);
            }
        }
    }

    /// The line that comes next. The parser counts only line feeds.
    fn line(&self) -> u64 {
        let position = self.reader.position();
        if self.end_mark[0] == b'\n' { position.line() } else { position.record() + 1 }
    }
}

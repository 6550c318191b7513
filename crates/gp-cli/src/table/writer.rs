//! Writes a table's rows again, with columns of numbers added.

use std::borrow::Cow;
use std::ops::Range;

use gp_simd::threads;

use super::cell::Cell;
use super::{Block, Header};
use crate::error::{Error, Result};
use crate::output::Output;

/// A CSV result, with commas and decimal points whatever the input had.
pub struct TableWriter {
    output: Output,
    /// The text that ends each row.
    last_cell: Option<String>,
}

impl TableWriter {
    /// Writes the names of the input's columns, then `added`. An input column that has one of the
    /// added names gets `_input` after it.
    pub fn new(output: Output, input: &Header, added: &[&str]) -> Result<Self> {
        Self::with_text(output, input, added, None, &[])
    }

    /// As [`new`](Self::new), with a last column that has a name and the same text in every row.
    /// Input columns with `reserved` names are renamed too.
    pub fn with_text(
        mut output: Output,
        input: &Header,
        added: &[&str],
        text: Option<(&str, String)>,
        reserved: &[&str],
    ) -> Result<Self> {
        let (last_name, last_cell) = text.unzip();
        let added = [added, last_name.as_slice()].concat();
        let rename = |name: &String| {
            let taken = added.iter().chain(reserved).any(|added| added.eq_ignore_ascii_case(name));
            if taken { format!("{name}_input") } else { name.clone() }
        };
        let names = input.names().iter().map(rename).chain(added.iter().map(ToString::to_string));
        output.write(&encode(|csv| {
            csv.write_record(names.map(|name| as_text(name.as_bytes()).into_owned()))
        })?)?;
        Ok(Self { output, last_cell })
    }

    /// Writes each row of `block`, then its value in each of the `added` columns, in the shortest
    /// form that reads back exactly.
    pub fn write(&mut self, block: &Block, added: &[&[f64]]) -> Result<()> {
        const ROWS: usize = 512;
        let parts = (0..block.rows()).step_by(ROWS).map(|row| row..block.rows().min(row + ROWS));
        let nanoseconds = 40 * block.rows() * (block.header().names().len() + added.len());
        let task = |(): &mut (), rows| {
            encode(|csv| write_rows(csv, block, added, self.last_cell.as_deref(), rows))
        };
        let parts = threads::map(parts.collect(), nanoseconds as f64, || (), task);
        parts.into_iter().try_for_each(|bytes| self.output.write(&bytes?))
    }

    /// Puts the result in place.
    pub fn finish(self) -> Result<()> {
        self.output.finish()
    }
}

type Csv = csv::Writer<Vec<u8>>;

fn encode(write: impl FnOnce(&mut Csv) -> csv::Result<()>) -> Result<Vec<u8>> {
    let mut csv = Csv::from_writer(Vec::new());
    write(&mut csv).map_err(|error| Error::System(error.to_string()))?;
    csv.into_inner().map_err(|error| Error::System(error.to_string()))
}

fn write_rows(
    csv: &mut Csv,
    block: &Block,
    added: &[&[f64]],
    last_cell: Option<&str>,
    rows: Range<usize>,
) -> csv::Result<()> {
    let (mut digits, mut record) = (ryu::Buffer::new(), csv::ByteRecord::new());
    for row in rows {
        record.clear();
        for column in 0..block.header().names().len() {
            let bytes = block.bytes(row, column);
            if is_plain_decimal(bytes) {
                record.push_field(bytes);
                continue;
            }
            match block.cell(row, column) {
                Cell::Number(_) if fast_float2::parse::<f64, _>(bytes).is_ok() => {
                    record.push_field(bytes)
                }
                Cell::Number(value) => record.push_field(digits.format(value).as_bytes()),
                Cell::Missing => record.push_field(bytes),
                _ => record.push_field(&as_text(bytes)),
            }
        }
        for column in added {
            record.push_field(digits.format(column[row]).as_bytes());
        }
        record.extend(last_cell);
        csv.write_byte_record(&record)?;
    }
    Ok(())
}

/// Digits and at most one point after an optional minus: most cells, and they need no closer look.
fn is_plain_decimal(bytes: &[u8]) -> bool {
    let mut others =
        bytes.strip_prefix(b"-").unwrap_or(bytes).iter().filter(|byte| !byte.is_ascii_digit());
    matches!((others.next(), others.next()), (None | Some(b'.'), None))
}

/// Puts an apostrophe before text that a spreadsheet would run as a formula.
fn as_text(bytes: &[u8]) -> Cow<'_, [u8]> {
    match bytes.first() {
        Some(b'=' | b'+' | b'-' | b'@') => [b"'", bytes].concat().into(),
        _ => bytes.into(),
    }
}

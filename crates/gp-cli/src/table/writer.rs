//! Writes a table's rows again, with columns of numbers added.

use std::ops::Range;

use csv_core::Writer as Quoting;
use gp_simd::threads;

use super::Block;
use super::cell::{self, Cell, Decimal};
use super::spelling::Style;
use crate::error::Result;
use crate::output::Output;

/// The cells that one thread writes at a time, and the parts that are held in memory at once.
const PART_CELLS: usize = 4096;
const PARTS: usize = 16;

/// A CSV result, with commas and decimal points whatever the input had.
pub struct TableWriter {
    output: Output,
    quoting: Quoting,
}

impl TableWriter {
    /// Writes the header.
    pub fn new(output: Output, names: &[String]) -> Result<Self> {
        let (mut writer, mut csv) = (Self { output, quoting: Quoting::new() }, Vec::new());
        for name in names {
            writer.push_text(&mut csv, name.as_bytes());
            csv.push(b',');
        }
        end_row(&mut csv);
        writer.output.write(&csv)?;
        Ok(writer)
    }

    /// Writes each row of `block`, then its value in each of the `added` columns, in the shortest
    /// form that reads back exactly, and then any `last` cell.
    pub fn write(&mut self, block: &Block, added: &[&[f64]], last: Option<&str>) -> Result<()> {
        let width = block.header().names().len() + added.len();
        let length = PART_CELLS.div_ceil(width);
        let starts = (0..block.rows()).step_by(length);
        let parts: Vec<_> = starts.map(|row| row..block.rows().min(row + length)).collect();
        for parts in parts.chunks(PARTS) {
            let nanoseconds = 20 * width * parts.iter().map(Range::len).sum::<usize>();
            let encode = |rows| self.encode(block, added, last, rows);
            let parts = threads::each(parts.to_vec(), nanoseconds as f64, encode);
            parts.iter().try_for_each(|csv| self.output.write(csv))?;
        }
        Ok(())
    }

    /// Puts the result in place.
    pub fn finish(self) -> Result<()> {
        self.output.finish()
    }

    fn encode(
        &self,
        block: &Block,
        added: &[&[f64]],
        last: Option<&str>,
        rows: Range<usize>,
    ) -> Vec<u8> {
        let mut csv = Vec::with_capacity(24 * PART_CELLS);
        for row in rows {
            for column in 0..block.header().names().len() {
                self.push_cell(&mut csv, block, row, column);
                csv.push(b',');
            }
            for column in added {
                push_number(&mut csv, column[row]);
                csv.push(b',');
            }
            if let Some(text) = last {
                self.push_text(&mut csv, text.as_bytes());
                csv.push(b',');
            }
            end_row(&mut csv);
        }
        csv
    }

    /// A number keeps its spelling if any program could read that, and text stays text.
    fn push_cell(&self, csv: &mut Vec<u8>, block: &Block, row: usize, column: usize) {
        let bytes = block.bytes(row, column);
        let Style { decimal, has_thousands, .. } = block.header().styles[column];
        let has_commas = decimal == Decimal::Comma;
        let unsigned = bytes.strip_prefix(b"-").unwrap_or(bytes);
        let is_plain = |&byte: &u8| byte.is_ascii_digit() | ((byte == b'.') & !has_commas);
        if unsigned.iter().fold(true, |all, byte| all & is_plain(byte)) {
            return csv.extend_from_slice(bytes);
        }
        let portable = Decimal::Point.plain(bytes);
        let is_doubtful = || str::from_utf8(bytes).is_ok_and(cell::may_be_thousands);
        match block.cell(row, column) {
            Cell::Number(value) if portable == Some(value) => csv.extend_from_slice(bytes),
            // Its digits are kept, as a code may have more of them than a float.
            Cell::Number(_) => {
                let text = String::from_utf8_lossy(bytes);
                let plain = cell::respelled(cell::trim(&text), decimal, has_thousands);
                csv.extend_from_slice(plain.as_deref().map_or(bytes, str::as_bytes));
            }
            // Among decimal points, a `1.234` that may be a thousand would pass for a little over one.
            Cell::OtherMark if portable.is_some() && is_doubtful() => {
                csv.extend([b"'", bytes].concat());
            }
            Cell::OtherMark if portable.is_some() => csv.extend_from_slice(bytes),
            _ => self.push_text(csv, bytes),
        }
    }

    /// Adds quotes if they are needed, and an apostrophe before what a spreadsheet would run.
    fn push_text(&self, csv: &mut Vec<u8>, text: &[u8]) {
        let quote = self.quoting.should_quote(text).then_some(b'"');
        csv.extend(quote);
        csv.extend(cell::is_formula(text).then_some(b'\''));
        let start = csv.len();
        csv.resize(start + 2 * text.len(), 0);
        let (.., written) = csv_core::quote(text, &mut csv[start..], b'"', b'\\', true);
        csv.truncate(start + written);
        csv.extend(quote);
    }
}

fn push_number(csv: &mut Vec<u8>, value: f64) {
    csv.extend_from_slice(zmij::Buffer::new().format(value).as_bytes());
}

/// Turns the comma after the last cell into the end of the line.
fn end_row(csv: &mut Vec<u8>) {
    csv.pop();
    csv.push(b'\n');
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::table::{Spelling, Table};

    fn echo(table: &'static str, spelling: Spelling, added: &[f64]) -> Result<String> {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("out.csv");
        let block = Table::from_reader("t.csv", table.as_bytes(), &["y"], spelling)?.read_all()?;
        let names = [block.header().names(), &["mean".into()]].concat();
        let mut writer = TableWriter::new(Output::create(Some(&path))?, &names)?;
        writer.write(&block, &[added], None)?;
        assert!(!path.exists());
        writer.finish()?;
        Ok(std::fs::read_to_string(path).unwrap())
    }

    #[test]
    fn echoed_rows_are_plain_csv_in_which_text_stays_text() -> Result<()> {
        let table = "y;=name;n\n-1,5;=1+2;7\n2,25;a, b;NA\n1.234.567;c;8\n";
        assert_eq!(
            echo(table, Spelling::default(), &[0.1 + 0.2, 1e-300, 1.0])?,
            "y,'=name,n,mean\n-1.5,'=1+2,7,0.30000000000000004\n2.25,\"a, b\",NA,1e-300\n1234567,c,8,1.0\n"
        );
        let told = Spelling { decimal: Some(Decimal::Comma), dates: None };
        assert_eq!(echo("x;y\n1.234;1,234\n", told, &[0.0])?, "x,y,mean\n1234,1.234,0.0\n");
        let codes = "x;y\n123 456 789 012 345 679;3,10\n";
        assert_eq!(echo(codes, told, &[0.0])?, "x,y,mean\n123456789012345679,3.10,0.0\n");
        Ok(())
    }
}

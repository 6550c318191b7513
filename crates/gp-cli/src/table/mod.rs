//! Reads and writes CSV tables, as people save them.
//!
//! ```no_run
//! let table = gp_cli::table::Table::open("co2.csv".as_ref(), &["co2"], None)?;
//! let column = table.header().column("co2")?;
//! let co2 = table.read_all()?.numbers(column)?;
//! # Ok::<(), gp_cli::error::Error>(())
//! ```

mod block;
mod cell;
mod header;
mod records;
mod writer;

use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;

pub use block::{Block, Kind};
pub use cell::Decimal;
pub use header::Header;
use records::{Records, Row};
pub use writer::TableWriter;

use crate::error::{Error, Result};

/// The header must end within this many bytes.
const START_BYTES: u64 = 4 << 20;
/// A block has at most this many rows, and stops once it has this many bytes.
const BLOCK_ROWS: usize = 4096;
const BLOCK_BYTES: usize = 1 << 20;

/// A table whose header has been read.
pub struct Table {
    header: Header,
    records: Records<Box<dyn Read + Send>>,
}

impl Table {
    /// Opens a file, or standard input for `-`. The names in `asked` serve to find the header;
    /// [`Header::column`] reports one that is absent.
    pub fn open(path: &Path, asked: &[&str], decimal: Option<Decimal>) -> Result<Self> {
        if path == Path::new("-") {
            return Self::from_reader("standard input", io::stdin(), asked, decimal);
        }
        let name = path.display().to_string();
        let file = File::open(path).map_err(|error| Error::io(&name, &error))?;
        Self::from_reader(&name, file, asked, decimal)
    }

    /// As [`open`](Self::open), from any source. Messages call it `name`.
    pub fn from_reader(
        name: &str,
        source: impl Read + Send + 'static,
        asked: &[&str],
        decimal: Option<Decimal>,
    ) -> Result<Self> {
        let mut text =
            DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(source);
        let mut start = Vec::new();
        (&mut text)
            .take(START_BYTES)
            .read_to_end(&mut start)
            .map_err(|error| Error::io(name, &error))?;
        let (header, dialect) = Header::find(name.into(), &start, asked, decimal)?;
        let source: Box<dyn Read + Send> = Box::new(Cursor::new(start).chain(text));
        let (mut records, mut row) = (Records::new(source, dialect), Row::default());
        while row.line < header.line && records.read(name, &mut row)? {}
        Ok(Self { header, records })
    }

    /// The table's header.
    pub fn header(&self) -> &Header {
        &self.header
    }

    /// All the rows at once.
    pub fn read_all(mut self) -> Result<Block> {
        let mut block = self.empty_block();
        self.fill(&mut block, usize::MAX, usize::MAX)?;
        Ok(block)
    }

    /// Hands `work` the rows in blocks, none of them empty, and reads the next block meanwhile.
    pub fn for_each_block(
        mut self,
        mut work: impl FnMut(&Block) -> Result<()> + Send,
    ) -> Result<()> {
        let (mut current, mut next) = (self.empty_block(), self.empty_block());
        self.fill(&mut current, BLOCK_ROWS, BLOCK_BYTES)?;
        while current.rows() > 0 {
            let (worked, read) =
                rayon::join(|| work(&current), || self.fill(&mut next, BLOCK_ROWS, BLOCK_BYTES));
            worked.and(read)?;
            std::mem::swap(&mut current, &mut next);
        }
        Ok(())
    }

    fn empty_block(&self) -> Block {
        Block { header: self.header.clone(), rows: Vec::new() }
    }

    /// Reads over the rows of `block`, to reuse their memory.
    fn fill(&mut self, block: &mut Block, most_rows: usize, most_bytes: usize) -> Result<()> {
        let (mut count, mut bytes) = (0, 0);
        while count < most_rows && bytes < most_bytes {
            if count == block.rows.len() {
                block.rows.push(Row::default());
            }
            let row = &mut block.rows[count];
            if !self.records.read(&self.header.file, row)? {
                break;
            }
            self.check_width(row)?;
            (count, bytes) = (count + 1, bytes + row.cells.as_slice().len() + 8 * row.cells.len());
        }
        block.rows.truncate(count);
        Ok(())
    }

    /// A row with a cell too many or too few would put its values in the wrong columns.
    fn check_width(&self, Row { cells, line }: &Row) -> Result<()> {
        let (found, width) = (cells.len(), self.header.names.len());
        if found >= width && (width..found).all(|extra| cells[extra].trim_ascii().is_empty()) {
            return Ok(());
        }
        let advice = if found < width {
            "complete the row, or remove it if it is a note"
        } else {
            "name every column, and put quotes around a cell that holds the delimiter"
        };
        let Header { file, line: header_line, .. } = &self.header;
        Err(Error::Input(format!(
            "{file}, line {line}: the header on line {header_line} has {width} columns, but this row has {found}; {advice}"
        )))
    }
}

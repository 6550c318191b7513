//! Reads and writes CSV tables, as people save them.
//!
//! ```no_run
//! let table = gp_cli::table::Table::open("co2.csv".as_ref(), &["co2"], Default::default())?;
//! let column = table.header().column("co2")?;
//! let co2 = table.read_all()?.numbers(column)?;
//! # Ok::<(), gp_cli::error::Error>(())
//! ```

mod block;
mod cell;
mod date;
mod header;
mod records;
mod writer;

use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;

pub use block::{Block, Kind};
pub use cell::{Decimal, Spelling};
pub use date::DateOrder;
pub use header::Header;
use records::{Records, Row, Rows};
pub use writer::TableWriter;

use crate::error::{Error, Result};

/// The header must end within this many bytes.
const START_BYTES: u64 = 2 << 20;

/// A table whose header has been read.
pub struct Table {
    header: Header,
    records: Records<Box<dyn Read + Send>>,
}

impl Table {
    /// Opens a file, or standard input for `-`. The names in `asked` serve to find the header;
    /// [`Header::column`] reports one that is absent.
    pub fn open(path: &Path, asked: &[&str], spelling: Spelling) -> Result<Self> {
        if path == Path::new("-") {
            return Self::from_reader("standard input", io::stdin(), asked, spelling);
        }
        let name = path.display().to_string();
        let file = File::open(path).map_err(|error| Error::io(&name, &error))?;
        Self::from_reader(&name, file, asked, spelling)
    }

    /// As [`open`](Self::open), from any source. Messages call it `name`.
    pub fn from_reader(
        name: &str,
        source: impl Read + Send + 'static,
        asked: &[&str],
        spelling: Spelling,
    ) -> Result<Self> {
        let mut text =
            DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(source);
        let mut start = Vec::new();
        (&mut text)
            .take(START_BYTES)
            .read_to_end(&mut start)
            .map_err(|error| Error::io(name, &error))?;
        let (header, dialect) = Header::find(name.into(), &start, asked, spelling)?;
        let source: Box<dyn Read + Send> = Box::new(Cursor::new(start).chain(text));
        Ok(Self { header, records: Records::new(source, dialect) })
    }

    /// The table's header.
    pub fn header(&self) -> &Header {
        &self.header
    }

    /// All the rows at once.
    pub fn read_all(mut self) -> Result<Block> {
        let mut block = self.empty_block();
        self.fill(&mut block, usize::MAX)?;
        Ok(block)
    }

    /// Hands `work` the rows in blocks, none of them empty, and reads the next block meanwhile.
    pub fn for_each_block(
        mut self,
        mut work: impl FnMut(&Block) -> Result<()> + Send,
    ) -> Result<()> {
        let (mut current, mut next) = (self.empty_block(), self.empty_block());
        self.fill(&mut current, 1)?;
        while current.rows() > 0 {
            let (worked, read) = rayon::join(|| work(&current), || self.fill(&mut next, 1));
            worked.and(read)?;
            std::mem::swap(&mut current, &mut next);
        }
        Ok(())
    }

    fn empty_block(&self) -> Block {
        Block { header: self.header.clone(), rows: Rows::default() }
    }

    /// Reads over `block`, to reuse its memory, until it has `enough` rows or the table ends.
    fn fill(&mut self, block: &mut Block, enough: usize) -> Result<()> {
        block.rows.clear();
        while block.rows() < enough && !self.records.at_end {
            let before = block.rows();
            self.records.read_chunk(&self.header.file, &mut block.rows)?;
            if before == 0 {
                block.rows.list.retain(|row| row.line > self.header.line);
            }
            if block.rows() == 0 {
                block.rows.clear();
            }
        }
        block.rows.list.iter().try_for_each(|&row| self.check_width(&block.rows, row))?;
        if self.records.at_end { block.check_footer() } else { Ok(()) }
    }

    /// A row with a cell too many or too few would put its values in the wrong columns.
    fn check_width(&self, rows: &Rows, row: Row) -> Result<()> {
        let (found, width, line) = (row.width, self.header.names.len(), row.line);
        if found >= width && (width..found).all(|extra| rows.cell(row, extra).is_empty()) {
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

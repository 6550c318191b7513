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
#[cfg(target_arch = "x86_64")]
mod decimals;
mod header;
mod numbers;
mod records;
mod spelling;
mod writer;

use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::Path;

use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};

pub use block::Block;
pub use cell::Decimal;
pub use date::DateOrder;
pub(crate) use date::compact_years;
pub use header::Header;
pub use numbers::Kind;
use records::{Records, Row, Rows};
pub use spelling::Spelling;
pub(crate) use writer::TableWriter;

use crate::error::{Error, Result};

/// The header must end within this many bytes.
const START_BYTES: u64 = 2 << 20;
/// A block grows until it has this many rows or bytes.
const BLOCK: (usize, usize) = (2048, 8 << 20);

/// A file's text without a byte-order mark, and in UTF-8 if that mark said UTF-16.
pub(crate) fn decoded<R: Read>(file: R) -> DecodeReaderBytes<R, Vec<u8>> {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(file)
}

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
        let (mut text, mut start) = (decoded(source), Vec::new());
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

    /// All the rows at once, within the default limit on memory.
    pub fn read_all(self) -> Result<Block> {
        self.read_within(gp_core::DEFAULT_MEMORY_LIMIT)
    }

    /// All the rows at once, unless they take more than `limit` bytes.
    pub(crate) fn read_within(mut self, limit: u64) -> Result<Block> {
        let mut block = self.empty_block();
        self.fill(&mut block, (usize::MAX, limit.try_into().unwrap_or(usize::MAX)))?;
        if self.records.at_end {
            return Ok(block);
        }
        let problem = format!("{} takes more memory than the limit", self.header.file);
        Err(Error::Input(problem).advise("use fewer rows, or raise --memory-limit"))
    }

    /// Hands `work` the rows in blocks, none of them empty, and reads the next block meanwhile.
    pub fn for_each_block(
        mut self,
        mut work: impl FnMut(&Block) -> Result<()> + Send,
    ) -> Result<()> {
        let (mut current, mut next) = (self.empty_block(), self.empty_block());
        self.fill(&mut current, BLOCK)?;
        while current.rows() > 0 {
            let (worked, read) = rayon::join(|| work(&current), || self.fill(&mut next, BLOCK));
            worked.and(read)?;
            std::mem::swap(&mut current, &mut next);
        }
        Ok(())
    }

    fn empty_block(&self) -> Block {
        Block { header: self.header.clone(), rows: Rows::default() }
    }

    /// Reads over `block`, to reuse its memory, until it has that many rows or bytes.
    fn fill(&mut self, block: &mut Block, (rows, bytes): (usize, usize)) -> Result<()> {
        block.rows.clear();
        while block.rows() < rows && block.rows.memory() < bytes && !self.records.at_end {
            let before = block.rows();
            self.records.read_chunk(&self.header.file, &mut block.rows)?;
            if before == 0 {
                let titles = block.rows.list.partition_point(|row| row.line <= self.header.line);
                block.rows.list.drain(..titles);
            }
            if block.rows() == 0 {
                block.rows.clear();
            }
        }
        let mut odd = block.rows.list.iter().filter(|row| row.width != self.header.names.len());
        odd.try_for_each(|&row| self.check_width(&block.rows, row))?;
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
        } else if (width, found) == (1, 2) {
            "name every column, or pass --decimal comma if that is what the comma is"
        } else {
            "name every column, and put quotes around a cell that holds the delimiter"
        };
        let Header { file, line: header_line, .. } = &self.header;
        Err(Error::Input(format!(
            "{file}, line {line}: the header on line {header_line} has {width} columns, but this row has {found}; {advice}"
        )))
    }
}

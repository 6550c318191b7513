//! Finds the header by the columns that are asked for, and with it the delimiter and the spellings.

use super::cell::{self, Cell, Decimal, Spelling};
use super::date::{self, DateOrder};
use super::records::{Dialect, Records, Row, Rows};
use crate::error::{Error, Result};
use crate::text::{list, quote};

const DELIMITERS: [u8; 4] = [b',', b';', b'\t', b'|'];
const MOST_TITLE_ROWS: usize = 200;
const MOST_COLUMNS: usize = 100_000;
/// The spellings are judged from this many rows.
const SAMPLE_ROWS: usize = 1000;

/// A table's name and columns.
#[derive(Clone, Debug)]
pub struct Header {
    pub(super) file: String,
    pub(super) line: u64,
    pub(super) names: Vec<String>,
    pub(super) spellings: Vec<Spelling>,
}

/// Whether a column's name is the one asked for, in any case. A final `*` matches any ending.
fn matches(asked: &str, name: &str) -> bool {
    let fold = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase();
    let (asked, name) = (fold(asked), fold(name));
    asked == name
        || asked
            .strip_suffix('*')
            .is_some_and(|prefix| name.starts_with(prefix) && !name.is_empty())
}

fn names_in(rows: &Rows, row: Row) -> Vec<String> {
    let name = |bytes| cell::trim(&String::from_utf8_lossy(bytes)).to_string();
    let mut names: Vec<String> = rows.cells(row).take(MOST_COLUMNS + 1).map(name).collect();
    names.truncate(names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1));
    names
}

/// Enough rows for the titles and a sample, if there are that many.
fn first_rows(start: &[u8], dialect: Dialect) -> Rows {
    let (mut records, mut rows) = (Records::new(start, dialect), Rows::default());
    // `start` may stop in the middle of a row. A real fault is met again when the rows are read.
    while rows.list.len() < 2 * MOST_TITLE_ROWS
        && !records.at_end
        && records.read_chunk("", &mut rows).is_ok()
    {}
    rows
}

impl Header {
    /// The header is the row, under any delimiter, with most of the names in `asked`. Among equals
    /// it is the one with most words, which passes over titles and numbers, and then the first.
    pub(super) fn find(
        file: String,
        start: &[u8],
        asked: &[&str],
        told: Spelling,
    ) -> Result<(Self, Dialect)> {
        if start.iter().take(1000).filter(|&&byte| byte == 0).count() > 3 {
            return Err(Error::Input(format!(
                "{file} is not a text table; save it as CSV in UTF-8"
            )));
        }
        let line_end =
            if start.contains(&b'\r') && !start.contains(&b'\n') { b'\r' } else { b'\n' };
        let (mut best, mut best_rank) = (None, None);
        for dialect in DELIMITERS.map(|delimiter| Dialect { delimiter, line_end }) {
            let rows = first_rows(start, dialect);
            for &row in rows.list.iter().take(MOST_TITLE_ROWS) {
                let names = names_in(&rows, row);
                let rank = Some(rank(&names, asked));
                if rank > best_rank {
                    (best, best_rank) = (Some((dialect, row.line, names)), rank);
                }
            }
        }
        let (dialect, line, names) =
            best.ok_or_else(|| Error::Input(format!("{file} has no rows")))?;
        if names.len() > MOST_COLUMNS {
            return Err(Error::Input(format!("{file} has more than {MOST_COLUMNS} columns")));
        }
        let mut sample = first_rows(start, dialect);
        sample.list.retain(|row| row.line > line);
        sample.list.truncate(SAMPLE_ROWS);
        let spelling = |(column, mark)| Spelling {
            decimal: told.decimal.or(Some(mark)),
            dates: told.dates.or_else(|| date_order(&sample, column)),
        };
        let marks = decimal_marks(&sample, names.len(), dialect);
        let spellings = marks.into_iter().enumerate().map(spelling).collect();
        Ok((Self { file, line, names, spellings }, dialect))
    }

    /// The table's file, for messages.
    pub fn file(&self) -> &str {
        &self.file
    }

    /// The names of the columns, without padding.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// The columns that a name, or a prefix and `*`, stands for. An exact match comes before one
    /// that differs in case or spacing.
    pub fn matching(&self, asked: &str) -> Vec<usize> {
        let columns = |test: &dyn Fn(&str) -> bool| -> Vec<usize> {
            (0..self.names.len()).filter(|&column| test(&self.names[column])).collect()
        };
        let exact = columns(&|name| name == asked);
        if exact.is_empty() { columns(&|name| matches(asked, name)) } else { exact }
    }

    /// The one column of that name.
    pub fn column(&self, asked: &str) -> Result<usize> {
        let Self { file, line, names, .. } = self;
        let problem = match self.matching(asked)[..] {
            [column] => return Ok(column),
            [] if names.iter().any(|name| name.contains(char::REPLACEMENT_CHARACTER)) => {
                format!(
                    "no column {}, and the header is not in UTF-8; save the file as UTF-8",
                    quote(asked)
                )
            }
            [] => format!("no column {}; the columns are {}", quote(asked), list(names)),
            [a, b, ..] => {
                format!("columns {} and {} are both {}; rename one", a + 1, b + 1, quote(asked))
            }
        };
        Err(Error::Input(format!("{file}, line {line}: {problem}")))
    }
}

/// The number of names asked for that a row has, and its number of words.
fn rank(names: &[String], asked: &[&str]) -> (usize, usize) {
    let is_word = |name: &&String| Cell::parse(name.as_bytes(), Spelling::default()) == Cell::Text;
    let words = names.iter().filter(is_word).count();
    // Exact matches settle a long list of names without comparing every pair.
    let exact: std::collections::HashSet<&str> = names.iter().map(String::as_str).collect();
    let found = |asked: &&&str| {
        exact.contains(**asked) || names.iter().filter(is_word).any(|name| matches(asked, name))
    };
    (asked.iter().take(16).filter(found).count(), words)
}

/// Each column takes the mark that most of its cells prove. Failing that it takes the table's, and
/// failing that a comma if the table has semicolons and numbers with commas.
fn decimal_marks(sample: &Rows, width: usize, dialect: Dialect) -> Vec<Decimal> {
    let (mut lead_of_commas, mut doubtful_commas) = (vec![0i64; width], false);
    for &row in &sample.list {
        for (lead, bytes) in lead_of_commas.iter_mut().zip(sample.cells(row)) {
            match str::from_utf8(bytes).ok().map(cell::trim).and_then(cell::proven_mark) {
                Some(Decimal::Comma) => *lead += 1,
                Some(Decimal::Point) => *lead -= 1,
                None => {
                    doubtful_commas |= Cell::parse(bytes, Spelling::default()) == Cell::OtherMark
                }
            }
        }
    }
    let mark =
        |lead: i64| (lead != 0).then_some(if lead > 0 { Decimal::Comma } else { Decimal::Point });
    let custom =
        if doubtful_commas && dialect.delimiter == b';' { Decimal::Comma } else { Decimal::Point };
    let table = mark(lead_of_commas.iter().sum()).unwrap_or(custom);
    lead_of_commas.into_iter().map(|lead| mark(lead).unwrap_or(table)).collect()
}

/// The order that some of a column's dates prove, and none contradicts.
fn date_order(sample: &Rows, column: usize) -> Option<DateOrder> {
    let cells =
        sample.list.iter().filter(|row| column < row.width).map(|&row| sample.cell(row, column));
    let texts = cells.filter_map(|bytes| str::from_utf8(bytes).ok().map(cell::trim));
    let dates = texts
        .filter(|text| fast_float2::parse::<f64, _>(text).is_err() && date::resembles_date(text));
    let mut proofs = dates.filter_map(date::proven_order);
    proofs.next().filter(|&first| proofs.all(|order| order == first))
}

//! How each column spells its numbers and dates.

use super::cell::{self, Cell, Decimal};
use super::date::{self, DateOrder};
use super::records::{Dialect, Rows};

/// What the user says of a table's spelling. What is left out, each column's first rows must prove.
#[derive(clap::Args, Clone, Copy, Debug, Default)]
pub struct Spelling {
    /// The tables' decimal mark, where their numbers leave it in doubt
    #[arg(long, global = true, value_name = "MARK")]
    pub decimal: Option<Decimal>,
    /// How the tables' dates start, where 01/02/2024 leaves it in doubt
    #[arg(long, global = true, value_name = "ORDER")]
    pub dates: Option<DateOrder>,
}

impl Spelling {
    /// The spelling of each of `width` columns, from a `sample` of their rows.
    pub(super) fn for_columns(self, sample: &Rows, width: usize, dialect: Dialect) -> Vec<Self> {
        let spelling = |(column, mark)| Self {
            decimal: self.decimal.or(Some(mark)),
            dates: self.dates.or_else(|| date_order(sample, column)),
        };
        decimal_marks(sample, width, dialect).into_iter().enumerate().map(spelling).collect()
    }
}

/// Each column takes the mark that most of its cells prove. Failing that it takes the table's, and
/// failing that a comma if the table has semicolons and numbers with commas.
fn decimal_marks(sample: &Rows, width: usize, dialect: Dialect) -> Vec<Decimal> {
    let (mut lead_of_commas, mut doubtful_commas) = (vec![0i64; width], false);
    for &row in &sample.list {
        for (lead, bytes) in lead_of_commas.iter_mut().zip(sample.cells(row)) {
            match cell::proven_mark(bytes) {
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

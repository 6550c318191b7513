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

/// The spelling of one column.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Style {
    pub decimal: Decimal,
    /// Whether the other mark is known to separate thousands.
    pub has_thousands: bool,
    pub dates: Option<DateOrder>,
}

impl Spelling {
    /// The style of each of `width` columns, from a `sample` of their rows.
    pub(super) fn for_columns(self, sample: &Rows, width: usize, dialect: Dialect) -> Vec<Style> {
        let style = |(column, decimal)| Style {
            decimal: self.decimal.unwrap_or(decimal),
            has_thousands: self.decimal.is_some() || shows_thousands(sample, column, decimal),
            dates: self.dates.or_else(|| date_order(sample, column)),
        };
        decimal_marks(sample, width, dialect).into_iter().enumerate().map(style).collect()
    }
}

fn texts(sample: &Rows, column: usize) -> impl Iterator<Item = &str> {
    let rows = sample.list.iter().filter(move |row| column < row.width);
    rows.filter_map(move |&row| str::from_utf8(sample.cell(row, column)).ok().map(cell::trim))
}

/// Each column takes the mark that most of its cells prove. Failing that it takes the table's, and
/// failing that a comma if the table has semicolons and numbers such as `1,234` or `1.234`.
fn decimal_marks(sample: &Rows, width: usize, dialect: Dialect) -> Vec<Decimal> {
    let lead_of_commas = |column| -> i64 {
        let proofs = texts(sample, column).filter_map(cell::proven_mark);
        proofs.map(|mark| if mark == Decimal::Comma { 1 } else { -1 }).sum()
    };
    let leads: Vec<i64> = (0..width).map(lead_of_commas).collect();
    let mark =
        |lead: i64| (lead != 0).then_some(if lead > 0 { Decimal::Comma } else { Decimal::Point });
    let is_doubtful = |column| texts(sample, column).any(cell::may_be_thousands);
    let by_custom =
        || (dialect.delimiter == b';' && (0..width).any(is_doubtful)).then_some(Decimal::Comma);
    let table = mark(leads.iter().sum()).or_else(by_custom).unwrap_or_default();
    let disagree = leads.iter().any(|&lead| lead > 0) && leads.iter().any(|&lead| lead < 0);
    // Under the other mark, such a column's `1,010` is refused.
    let unproven = |column| match table {
        Decimal::Point if dialect.delimiter != b';' => table,
        _ if disagree || has_whole_numbers(sample, column) => guarded(sample, column, table),
        _ => table,
    };
    leads
        .iter()
        .enumerate()
        .map(|(column, &lead)| mark(lead).unwrap_or_else(|| unproven(column)))
        .collect()
}

/// Whether a column has a number such as `970`, beside which `1,010` may well be a thousand.
fn has_whole_numbers(sample: &Rows, column: usize) -> bool {
    texts(sample, column).any(|text| text.parse::<i64>().is_ok_and(|whole| whole != 0))
}

/// `decimal`, unless the column has it where it may separate thousands.
fn guarded(sample: &Rows, column: usize, decimal: Decimal) -> Decimal {
    let is_doubtful = |text: &str| text.contains(decimal.marks().0) && cell::may_be_thousands(text);
    match decimal {
        _ if !texts(sample, column).any(is_doubtful) => decimal,
        Decimal::Point => Decimal::Comma,
        Decimal::Comma => Decimal::Point,
    }
}

/// Whether a column has a number such as `1,234.5` or `1,234,567`.
fn shows_thousands(sample: &Rows, column: usize, decimal: Decimal) -> bool {
    let style = Style { decimal, ..Style::default() };
    let is_number = |text: &str| matches!(Cell::parse(text.as_bytes(), style), Cell::Number(_));
    texts(sample, column).any(|text| text.contains(decimal.marks().1) && is_number(text))
}

/// The order that some of a column's dates prove, and none contradicts.
fn date_order(sample: &Rows, column: usize) -> Option<DateOrder> {
    let dates = texts(sample, column)
        .filter(|text| fast_float2::parse::<f64, _>(text).is_err() && date::resembles_date(text));
    let mut proofs = dates.filter_map(date::proven_order);
    proofs.next().filter(|&first| proofs.all(|order| order == first))
}

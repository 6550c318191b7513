//! What one cell holds.

use super::date::{self, DateOrder};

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

/// The mark between the whole part of a number and its fraction.
#[derive(clap::ValueEnum, Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decimal {
    /// 1.5
    Point,
    /// 1,5
    Comma,
}

impl Decimal {
    /// This mark, and the other one, which may separate thousands.
    pub(super) fn marks(self) -> (char, char) {
        if self == Self::Point { ('.', ',') } else { (',', '.') }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Cell {
    Missing,
    Number(f64),
    /// In years.
    Date(f64),
    /// A date whose day and month could be swapped, or that does not exist.
    BadDate,
    /// A number under the other decimal mark.
    OtherMark,
    Infinite,
    Text,
}

const MISSING: [&str; 11] = ["", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "-", "?", "."];
/// How many of those are never a category's level.
const NEVER_LEVELS: usize = 7;

impl Cell {
    #[inline(always)]
    pub fn parse(bytes: &[u8], spelling: Spelling) -> Self {
        if spelling.decimal != Some(Decimal::Comma)
            && let Ok(value) = fast_float2::parse::<f64, _>(bytes)
            && value.is_finite()
        {
            return Self::Number(value);
        }
        Self::parse_text(bytes, spelling)
    }

    #[inline(never)]
    fn parse_text(bytes: &[u8], spelling: Spelling) -> Self {
        let Ok(text) = str::from_utf8(bytes).map(trim) else { return Self::Text };
        if is_missing(text.as_bytes()) {
            return Self::Missing;
        }
        if let Some(value) = number(text, spelling.decimal.unwrap_or(Decimal::Point)) {
            return if value.is_finite() { Self::Number(value) } else { Self::Infinite };
        }
        if number(text, Decimal::Point).or(number(text, Decimal::Comma)).is_some() {
            Self::OtherMark
        } else if let Some(years) = date::years(text, spelling.dates) {
            Self::Date(years)
        } else if date::resembles_date(text) {
            Self::BadDate
        } else {
            Self::Text
        }
    }
}

pub(super) fn is_missing(bytes: &[u8]) -> bool {
    MISSING.iter().any(|word| word.as_bytes().eq_ignore_ascii_case(bytes))
}

pub(super) fn is_missing_level(text: &str) -> bool {
    MISSING[..NEVER_LEVELS].iter().any(|word| word.eq_ignore_ascii_case(text))
}

/// Takes off white space, and the quotes that are left when a space came before them.
pub(super) fn trim(text: &str) -> &str {
    let text = text.trim();
    text.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).map_or(text, str::trim)
}

/// The decimal mark that a cell proves, if any: `1,5` and `1.234,5` do, and `1,234` does not.
pub(super) fn proven_mark(text: &str) -> Option<Decimal> {
    let digits = text.trim_start_matches(['-', '+', '−']);
    match (number(text, Decimal::Point), number(text, Decimal::Comma)) {
        _ if is_grouped(digits, '.') || is_grouped(digits, ',') => None,
        (Some(_), None) => Some(Decimal::Point),
        (None, Some(_)) => Some(Decimal::Comma),
        _ => None,
    }
}

fn number(text: &str, decimal: Decimal) -> Option<f64> {
    let (mark, other) = decimal.marks();
    let (sign, digits) = match text.strip_prefix(['-', '−']) {
        Some(digits) => ("-", digits),
        None => ("", text),
    };
    let (whole, fraction) = digits.split_once(mark).unwrap_or((digits, ""));
    let separator =
        [other, ' ', '\u{a0}', '\u{202f}', '\'', '’'].into_iter().find(|&c| whole.contains(c));
    let whole = match separator {
        None => whole.into(),
        // A lone `1,234` could be either.
        Some(c) if c == other && !digits.contains(mark) && whole.matches(c).count() == 1 => {
            return None;
        }
        Some(c) if is_grouped(whole, c) => whole.replace(c, ""),
        Some(_) => return None,
    };
    let point = if digits.contains(mark) { "." } else { "" };
    [sign, &whole, point, fraction].concat().parse().ok().filter(|value: &f64| !value.is_nan())
}

/// Whether these are digits in groups of three, as in `12,345`.
fn is_grouped(digits: &str, separator: char) -> bool {
    let is_group = |group: &str, least| {
        (least..=3).contains(&group.len()) && group.bytes().all(|b| b.is_ascii_digit())
    };
    digits.split_once(separator).is_some_and(|(first, rest)| {
        is_group(first, 1)
            && !first.starts_with('0')
            && rest.split(separator).all(|group| is_group(group, 3))
    })
}

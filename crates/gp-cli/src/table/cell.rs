//! What one cell holds.

use super::date;
use super::spelling::Style;

/// The mark between the whole part of a number and its fraction.
#[derive(clap::ValueEnum, Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Decimal {
    /// 1.5
    #[default]
    Point,
    /// 1,5
    Comma,
}

impl Decimal {
    /// This mark, and the other one, which may separate thousands.
    pub(super) fn marks(self) -> (char, char) {
        if self == Self::Point { ('.', ',') } else { (',', '.') }
    }

    /// A finite number as a program would spell it, which is never with a decimal comma.
    #[inline(always)]
    pub(super) fn plain(self, bytes: &[u8]) -> Option<f64> {
        let value = if self == Self::Point { fast_float2::parse(bytes).ok() } else { None };
        value.filter(|value: &f64| value.is_finite())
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
    /// A time of day with no date.
    Clock,
    /// A number under the other decimal mark.
    OtherMark,
    Infinite,
    Text,
}

const MISSING: [&str; 11] = ["", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "-", "?", "."];
/// How many of those are never a category's level.
const NEVER_LEVELS: usize = 7;

impl Cell {
    pub fn parse(bytes: &[u8], Style { decimal, has_thousands, dates }: Style) -> Self {
        if let Some(value) = decimal.plain(bytes) {
            return Self::Number(value);
        }
        let Ok(text) = str::from_utf8(bytes).map(trim) else { return Self::Text };
        if MISSING.iter().any(|word| word.eq_ignore_ascii_case(text)) {
            return Self::Missing;
        }
        if let Some(value) = number(text, decimal, has_thousands) {
            return if value.is_finite() { Self::Number(value) } else { Self::Infinite };
        }
        if is_number(text) {
            Self::OtherMark
        } else if let Some(years) = date::years(text, dates) {
            Self::Date(years)
        } else if date::resembles_date(text) {
            Self::BadDate
        } else if date::clock(text).is_some() {
            Self::Clock
        } else {
            Self::Text
        }
    }
}

pub(super) fn is_missing_level(text: &str) -> bool {
    MISSING[..NEVER_LEVELS].iter().any(|word| word.eq_ignore_ascii_case(text))
}

/// Takes off white space, and the quotes that are left when a space came before them.
pub(super) fn trim(text: &str) -> &str {
    let text = text.trim();
    text.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).map_or(text, str::trim)
}

/// Whether a spreadsheet would run this text.
pub(super) fn is_formula(text: &[u8]) -> bool {
    matches!(text, [b'=' | b'+' | b'-' | b'@', ..])
}

/// A name or a level, without the apostrophe that a result has before what looks like a formula.
pub(super) fn label(text: &str) -> &str {
    let text = trim(text);
    text.strip_prefix('\'').filter(|rest| is_formula(rest.as_bytes())).unwrap_or(text)
}

/// The decimal mark that a cell proves, if any: `1,5` and `1.234,5` do, and `1,234` does not.
pub(super) fn proven_mark(text: &str) -> Option<Decimal> {
    if !text.contains(['.', ',']) || may_be_thousands(text) {
        return None;
    }
    match (number(text, Decimal::Point, false), number(text, Decimal::Comma, false)) {
        (Some(_), None) => Some(Decimal::Point),
        (None, Some(_)) => Some(Decimal::Comma),
        _ => None,
    }
}

/// Whether the text is a whole number if its points, or its commas, separate thousands.
pub(super) fn may_be_thousands(text: &str) -> bool {
    let digits = text.trim_start_matches(['-', '+', '−']);
    is_grouped(digits, '.') || is_grouped(digits, ',')
}

/// What comes before and after the number in a text such as `$5`, `12%` or `2.4 km`.
pub(super) fn unit(text: &str) -> Option<(&str, &str)> {
    let text = text.trim_start_matches(['-', '+', '−']);
    let rest = text.trim_start_matches(['$', '€', '£', '¥', '₹']);
    let currency = &text[..text.len() - rest.len()];
    let is_unit = |c: char| c.is_alphabetic() || "%‰°$€£¥₹".contains(c);
    let (figure, unit) = rest.split_at(rest.find(is_unit).unwrap_or(rest.len()));
    is_number(figure.trim()).then_some((currency, unit))
}

/// Whether the text is a number under either decimal mark.
fn is_number(text: &str) -> bool {
    [Decimal::Point, Decimal::Comma].into_iter().any(|mark| number(text, mark, false).is_some())
}

fn number(text: &str, decimal: Decimal, has_thousands: bool) -> Option<f64> {
    if let Some(value) = decimal.plain(text.as_bytes()) {
        return Some(value);
    }
    respelled(text, decimal, has_thousands)?.parse().ok().filter(|value: &f64| !value.is_nan())
}

/// A number's own digits, with a decimal point and nothing between its thousands.
pub(super) fn respelled(text: &str, decimal: Decimal, has_thousands: bool) -> Option<String> {
    let (mark, other) = decimal.marks();
    let (sign, digits) = match text.strip_prefix(['-', '−']) {
        Some(digits) => ("-", digits),
        None => ("", text),
    };
    let (whole, fraction) = digits.split_once(mark).unwrap_or((digits, ""));
    let separator =
        [other, ' ', '\u{a0}', '\u{202f}', '\'', '’'].into_iter().find(|&c| whole.contains(c));
    // Alone, `1,234` could be a thousand or a little over one.
    let is_lone = !digits.contains(mark) && whole.matches(other).count() == 1;
    let whole = match separator {
        None => whole.into(),
        Some(c) if c == other && is_lone && !has_thousands => return None,
        Some(c) if is_grouped(whole, c) => whole.replace(c, ""),
        Some(_) => return None,
    };
    let point = if digits.contains(mark) { "." } else { "" };
    Some([sign, &whole, point, fraction].concat())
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

//! Dates and times, as years.

use jiff::Timestamp;
use jiff::civil::{Date, DateTime, Time};
use jiff::fmt::strtime::BrokenDownTime;
use jiff::tz::Offset;

/// Which comes first in a date such as 01/02/2024.
#[derive(clap::ValueEnum, Clone, Copy, Debug, PartialEq, Eq)]
pub enum DateOrder {
    /// 31/01/2024
    DayFirst,
    /// 01/31/2024
    MonthFirst,
}

const SECONDS_PER_YEAR: f64 = 365.2425 * 86_400.0;
/// The forms that leave no doubt, once their separators are spaces.
#[rustfmt::skip]
const PLAIN_DAYS: [&str; 9] = [
    "%Y %m %d", "%d %B %Y", "%d %b %Y", "%B %d %Y", "%b %d %Y",
    "%A %d %B %Y", "%a %d %b %Y", "%A %B %d %Y", "%a %b %d %Y",
];
const TIMES: [&str; 4] = ["%I:%M:%S %p", "%I:%M %p", "%H:%M:%S%.f", "%H:%M"];

/// 1970 + days/365.2425. Without an offset a time is UTC, and a month alone is its first day.
pub fn years(text: &str, order: Option<DateOrder>) -> Option<f64> {
    let has_year = text.split(|c: char| !c.is_ascii_digit()).any(|digits| digits.len() == 4);
    if !has_year || text.len() > 50 {
        return None;
    }
    let text = text.strip_suffix(" UTC").unwrap_or(text);
    let local = || {
        let time = text.parse().ok().or_else(|| spelled(text, order))?;
        Offset::UTC.to_timestamp(time).ok()
    };
    text.parse().ok().or_else(local).map(years_at)
}

/// The same for a number that spells a time as 20240131123000, or as much of that as its month, from
/// 1800 to 2199.
pub fn compact_years(number: f64) -> Option<f64> {
    let digits = (number.fract() == 0.0).then(|| (number as u64).to_string())?;
    let omitted =
        "01000000".get(digits.len().checked_sub(6)?..).filter(|rest| rest.len() % 2 == 0)?;
    let time = DateTime::strptime("%Y%m%d%H%M%S", digits + omitted).ok()?;
    let time = (1800..2200).contains(&time.year()).then_some(time)?;
    Offset::UTC.to_timestamp(time).ok().map(years_at)
}

fn years_at(time: Timestamp) -> f64 {
    1970.0 + time.as_duration().as_secs_f64() / SECONDS_PER_YEAR
}

/// The order that a date proves, if any: 31/01/2024 does, and 01/02/2024 does not.
pub fn proven_order(text: &str) -> Option<DateOrder> {
    match [DateOrder::DayFirst, DateOrder::MonthFirst].map(|order| years(text, Some(order))) {
        [Some(_), None] => Some(DateOrder::DayFirst),
        [None, Some(_)] => Some(DateOrder::MonthFirst),
        _ => None,
    }
}

/// A time of day.
pub fn clock(text: &str) -> Option<Time> {
    let mut forms = TIMES.into_iter().filter(|_| text.contains(':'));
    forms.find_map(|form| Time::strptime(form, text).ok())
}

/// A day in any form but ISO's, and perhaps a time after it.
fn spelled(text: &str, order: Option<DateOrder>) -> Option<DateTime> {
    let gap = text.find(':').and_then(|colon| text[..colon].rfind([' ', 'T']));
    let (day, time) = match gap {
        Some(gap) => (&text[..gap], clock(&text[gap + 1..])?),
        None => (text, Time::midnight()),
    };
    let parts: Vec<&str> =
        day.split(['-', '/', '.', ',', ' ']).filter(|part| !part.is_empty()).collect();
    let day = match parts[..] {
        [year, month] if year.len() == 4 && month.len() == 2 && day.contains(['-', '/']) => {
            format!("{year} {month} 1")
        }
        [month, year] if month.starts_with(char::is_alphabetic) => format!("1 {month} {year}"),
        [_, _, _] | [_, _, _, _] => parts.join(" "),
        _ => return None,
    };
    let read = |form: &str| -> Option<Date> {
        let date = BrokenDownTime::parse(form, &day).ok()?.to_date().ok()?;
        (date.year() >= 1000).then_some(date)
    };
    let ordered = || match (order, read("%d %m %Y"), read("%m %d %Y")) {
        (Some(DateOrder::DayFirst), date, _) | (Some(DateOrder::MonthFirst), _, date) => date,
        (None, Some(one), Some(other)) => (one == other).then_some(one),
        (None, one, other) => one.or(other),
    };
    Some(PLAIN_DAYS.into_iter().find_map(read).or_else(ordered)?.to_datetime(time))
}

/// Whether the text starts like a date: three short numbers joined by one of `/`, `.` or `-`, or a
/// month's name with a two-digit year.
pub fn resembles_date(text: &str) -> bool {
    let day = text.split([' ', 'T']).next().unwrap_or(text);
    ['/', '.', '-'].into_iter().any(|separator| {
        // A month's name counts as a number of 9 digits.
        let length = |part: &str| match part.bytes().all(|byte| byte.is_ascii_digit()) {
            true => part.len().min(8),
            false => 9 * usize::from(BrokenDownTime::parse("%b", part).is_ok()),
        };
        let lengths: Vec<usize> = day.split(separator).map(length).collect();
        matches!(lengths[..], [1 | 2, 1 | 2 | 9, 2 | 4] | [4, 1 | 2, 1 | 2] | [9, 2])
    })
}

//! Numbers and small tables, for people.

use std::fmt;

/// A number to four significant digits.
pub fn number(value: f64) -> String {
    if value == 0.0 || !value.is_finite() {
        return (value + 0.0).to_string();
    }
    let exponent = value.abs().log10().floor() as i32;
    if (-4..7).contains(&exponent) {
        format!("{value:.*}", (3 - exponent).max(0) as usize)
    } else {
        format!("{value:.3e}")
    }
}

/// A fraction as a percentage with one decimal.
pub fn percent(fraction: f64) -> String {
    format!("{:.1}%", 100.0 * fraction)
}

/// Text from a file, with no control characters for the terminal to act on.
pub fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}

/// Names in backticks, with the middle of a long list left out.
pub fn list<S: AsRef<str>>(names: &[S]) -> String {
    let mut quoted: Vec<String> = names.iter().map(|name| quote(name.as_ref())).collect();
    if quoted.len() > 20 {
        quoted.splice(16..quoted.len() - 2, ["…".to_string()]);
    }
    quoted.join(", ")
}

/// Text in backticks, cut short if it is long.
pub fn quote(text: &str) -> String {
    match text.char_indices().nth(60) {
        Some((end, _)) => format!("`{}…`", &text[..end]),
        None => format!("`{text}`"),
    }
}

/// A small table that prints as aligned text, and goes on a [`Page`](crate::html::Page) as it is.
#[derive(Clone, Debug)]
pub struct Grid {
    /// The header, then the rows.
    pub rows: Vec<Vec<String>>,
}

impl Grid {
    /// A grid with these headings.
    pub fn new(header: &[&str]) -> Self {
        Self { rows: vec![header.iter().map(ToString::to_string).collect()] }
    }

    /// Adds a row.
    pub fn row(&mut self, cells: impl IntoIterator<Item = String>) {
        self.rows.push(cells.into_iter().map(|cell| printable(&cell)).collect());
    }

    /// Whether a column after the first holds only figures, which line up on the right.
    pub fn is_numeric(&self, column: usize) -> bool {
        let mut cells = self.rows[1..].iter().filter_map(|row| row.get(column));
        column > 0 && cells.all(|cell| cell == "inf" || !cell.starts_with(char::is_alphabetic))
    }
}

impl fmt::Display for Grid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let layout = |column: usize| {
            let widths = self.rows.iter().filter_map(|row| Some(row.get(column)?.chars().count()));
            (widths.max().unwrap_or(0).min(100), self.is_numeric(column))
        };
        let layouts: Vec<_> = (0..self.rows[0].len()).map(layout).collect();
        for row in &self.rows {
            let pad = |(cell, &(width, numeric)): (&String, &(usize, bool))| {
                if numeric { format!("{cell:>width$}") } else { format!("{cell:width$}") }
            };
            let cells: Vec<String> = row.iter().zip(&layouts).map(pad).collect();
            writeln!(f, "{}", cells.join("  ").trim_end())?;
        }
        Ok(())
    }
}

/// Breaks a paragraph into lines of about 90 characters.
pub fn wrap(paragraph: &str) -> String {
    let (mut wrapped, mut column) = (String::new(), 0);
    for word in printable(paragraph).split_whitespace() {
        let width = word.chars().count();
        if column > 0 {
            wrapped.push(if column + width < 90 { ' ' } else { '\n' });
        }
        column = if column + width < 90 { column + width + 1 } else { width + 1 };
        wrapped += word;
    }
    wrapped + "\n"
}

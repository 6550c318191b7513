//! Computed figures in a page's text. Rounding differs between back ends and processors, so a figure
//! may be off by one in its last decimal without the page being stale. All else must match.

/// Precedes a computed figure until the text is shown.
const MARK: char = '\u{1}';

/// A computed figure, for a table's cell. Give only the decimals that are reproducible.
pub fn figure(value: f64, decimals: usize) -> String {
    format!("{MARK}{value:.decimals$}")
}

pub fn unmarked(text: &str) -> String {
    text.replace(MARK, "")
}

/// Whether the text of a page says the same as fresh text with [`figure`]s in it.
pub fn agrees(fresh: &str, page: &str) -> bool {
    let mut pieces = fresh.trim().split(MARK);
    let Some(rest) = pieces.next().and_then(|opening| page.trim().strip_prefix(opening)) else {
        return false;
    };
    let unmatched = pieces.try_fold(rest, |rest, piece| {
        let ((ours, text), (theirs, rest)) = (split_number(piece), split_number(rest));
        rest.strip_prefix(text).filter(|_| is_close(ours, theirs))
    });
    unmatched == Some("")
}

fn split_number(text: &str) -> (&str, &str) {
    let is_numeric = |c: char| c.is_ascii_digit() || c == '-' || c == '.';
    text.split_at(text.find(|c| !is_numeric(c)).unwrap_or(text.len()))
}

fn is_close(ours: &str, theirs: &str) -> bool {
    let decimals = |number: &str| number.split_once('.').map(|(_, decimals)| decimals.len());
    let units = |number: &str| number.replace('.', "").parse::<i64>().ok();
    let neighbours = units(ours).zip(units(theirs)).is_some_and(|(a, b)| a.abs_diff(b) <= 1);
    ours == theirs || (decimals(ours).is_some() && decimals(ours) == decimals(theirs) && neighbours)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_last_decimal_of_a_computed_figure_may_differ() {
        let fresh = format!("| 0.25 | {} | {} |\n", figure(-1.996, 2), figure(13.0, 0));
        for page in ["| 0.25 | -2.00 | 13 |", "| 0.25 | -1.99 | 13 |"] {
            assert!(agrees(&fresh, page), "{page}");
        }
        for page in [
            "| 0.25 | -1.98 | 13 |",
            "| 0.25 | -20.0 | 13 |",
            "| 0.26 | -2.00 | 13 |",
            "| 0.25 | -2.00 | 12 |",
            "| 0.25 | -2.00 | 13 | more",
            "",
        ] {
            assert!(!agrees(&fresh, page), "{page}");
        }
    }
}

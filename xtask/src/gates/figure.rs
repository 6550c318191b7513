//! Computed figures in a page's text. Rounding differs between back ends and processors, so a figure
//! may be off by one in its last decimal, or by a slack of its own, without the page being stale. All
//! else must match.

/// Until the text is shown, a computed figure is `MARK`, its slack in units of its last digit,
/// `DIGITS`, and the figure.
const MARK: char = '\u{1}';
const DIGITS: char = '\u{2}';

/// A computed figure, for a table's cell. Give only the decimals that are reproducible.
pub fn figure(value: f64, decimals: usize) -> String {
    rough_figure(value, decimals, 0.0)
}

/// A figure that may be off by `slack`, since training magnifies differences in rounding.
pub fn rough_figure(value: f64, decimals: usize, slack: f64) -> String {
    let units = (slack * 10f64.powi(decimals as i32)).round() as u64;
    format!("{MARK}{}{DIGITS}{value:.decimals$}", units.max(u64::from(decimals > 0)))
}

pub fn unmarked(text: &str) -> String {
    text.split(MARK).map(|piece| split_slack(piece).1).collect()
}

/// Whether the text of a page says the same as fresh text with [`figure`]s in it.
pub fn agrees(fresh: &str, page: &str) -> bool {
    let mut pieces = fresh.trim().split(MARK);
    let Some(rest) = pieces.next().and_then(|opening| page.trim().strip_prefix(opening)) else {
        return false;
    };
    let unmatched = pieces.map(split_slack).try_fold(rest, |rest, (slack, piece)| {
        let ((ours, text), (theirs, rest)) = (split_number(piece), split_number(rest));
        rest.strip_prefix(text).filter(|_| is_close(ours, theirs, slack))
    });
    unmatched == Some("")
}

fn split_slack(piece: &str) -> (u64, &str) {
    piece.split_once(DIGITS).map_or((0, piece), |(slack, rest)| (slack.parse().unwrap_or(0), rest))
}

fn split_number(text: &str) -> (&str, &str) {
    let is_numeric = |c: char| c.is_ascii_digit() || c == '-' || c == '.';
    text.split_at(text.find(|c| !is_numeric(c)).unwrap_or(text.len()))
}

fn is_close(ours: &str, theirs: &str, slack: u64) -> bool {
    let decimals = |number: &str| number.split_once('.').map(|(_, decimals)| decimals.len());
    let units = |number: &str| number.replace('.', "").parse::<i64>().ok();
    let neighbours = units(ours).zip(units(theirs)).is_some_and(|(a, b)| a.abs_diff(b) <= slack);
    ours == theirs || (decimals(ours) == decimals(theirs) && neighbours)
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

    #[test]
    fn a_rough_figure_may_differ_by_its_slack() {
        let fresh = format!("| {} | {} |", rough_figure(-9.04, 1, 0.3), figure(1.0, 1));
        assert_eq!(unmarked(&fresh), "| -9.0 | 1.0 |");
        assert!(agrees(&fresh, "| -9.3 | 1.0 |") && agrees(&fresh, "| -8.7 | 1.1 |"));
        assert!(!agrees(&fresh, "| -9.4 | 1.0 |") && !agrees(&fresh, "| -9.0 | 1.2 |"));
    }
}

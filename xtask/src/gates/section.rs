//! What a gate reports: paragraphs, judged rows and free-form tables.

use std::fmt::Display;

use super::figure::rough_figure;
use crate::page;

#[derive(Default)]
pub struct Section {
    /// Markdown, each with the table of rows that follows it.
    parts: Vec<(String, Vec<Row>)>,
    /// The criteria of free-form tables, and whether each is met.
    judged: Vec<(String, bool)>,
    /// Whether it lacked its data. The page then keeps its last figures.
    pub is_skipped: bool,
}

/// One of our figures, beside what others found.
#[derive(Default)]
pub struct Row {
    quantity: String,
    published: String,
    reference: String,
    ours: f64,
    decimals: usize,
    slack: f64,
    /// Each criterion in words, and whether it is met. NaN meets none.
    criteria: Vec<(String, bool)>,
}

impl Section {
    /// Adds a paragraph.
    pub fn text(&mut self, paragraph: &str) {
        self.parts.push((format!("{paragraph}\n\n"), Vec::new()));
    }

    /// Adds a row to the table under the last paragraph. Ours is judged unrounded.
    pub fn row(&mut self, quantity: impl Display, ours: f64, decimals: usize) -> &mut Row {
        if self.parts.is_empty() {
            self.parts.push(Default::default());
        }
        let (_, rows) = self.parts.last_mut().expect("there is a part");
        rows.push(Row { quantity: quantity.to_string(), ours, decimals, ..Row::default() });
        rows.last_mut().expect("there is a row")
    }

    /// Adds several rows as [`row`](Self::row) does, so that they can be judged together.
    pub fn rows<const N: usize>(&mut self, figures: [(String, f64, usize); N]) -> &mut [Row; N] {
        for (quantity, ours, decimals) in figures {
            self.row(quantity, ours, decimals);
        }
        self.parts.last_mut().and_then(|(_, rows)| rows.last_chunk_mut()).expect("they were added")
    }

    /// Adds a free-form table. Write its computed cells with [`rough_figure`] or `figure`.
    pub fn table(&mut self, header: &[&str], rows: impl IntoIterator<Item = Vec<String>>) {
        self.parts.push((page::table(header, rows), Vec::new()));
    }

    /// Counts a criterion of a free-form table, and returns the cell that says how it went.
    pub fn judge(&mut self, quantity: impl Display, met: bool) -> String {
        self.judged.push((quantity.to_string(), met));
        outcome(met).into()
    }

    /// Each quantity that has a criterion, and whether it is met.
    pub fn outcomes(&self) -> impl Iterator<Item = (&str, bool)> {
        let rows = self.parts.iter().flat_map(|(_, rows)| rows);
        let rows = rows.filter_map(|row| Some((row.quantity.as_str(), row.is_met()?)));
        rows.chain(self.judged.iter().map(|(quantity, met)| (quantity.as_str(), *met)))
    }

    pub fn markdown(&self) -> String {
        let header = ["Quantity", "Published", "Reference", "Ours", "Criterion", "Result"];
        let part = |(text, rows): &(String, Vec<Row>)| match rows.len() {
            0 => text.clone(),
            _ => text.clone() + &page::table(&header, rows.iter().map(Row::cells)),
        };
        self.parts.iter().map(part).collect()
    }
}

impl Row {
    pub fn published(&mut self, figure: impl Display) -> &mut Self {
        self.published = figure.to_string();
        self
    }

    pub fn reference(&mut self, figure: impl Display) -> &mut Self {
        self.reference = figure.to_string();
        self
    }

    /// How far ours may be from the page's figure without the page being stale.
    pub fn slack(&mut self, slack: f64) -> &mut Self {
        self.slack = slack;
        self
    }

    /// Sets the reference, and requires ours to be within `tolerance` of it.
    pub fn near(&mut self, reference: f64, tolerance: f64) -> &mut Self {
        let met = (self.ours - reference).abs() <= tolerance;
        let words =
            if tolerance < 1e-3 { format!("±{tolerance:e}") } else { format!("±{tolerance}") };
        self.reference(reference).require(words, met)
    }

    /// Sets the reference, and requires ours to be within `percent` of it.
    pub fn near_percent(&mut self, reference: f64, percent: f64) -> &mut Self {
        let met = 100.0 * (self.ours / reference - 1.0).abs() <= percent;
        self.reference(reference).require(format!("±{percent}%"), met)
    }

    /// Sets the published figure, and requires ours to be within `tolerance` of that.
    pub fn near_published(&mut self, published: f64, tolerance: f64) -> &mut Self {
        let met = (self.ours - published).abs() <= tolerance;
        self.published(published).require(format!("±{tolerance} of the published"), met)
    }

    pub fn between(&mut self, low: f64, high: f64) -> &mut Self {
        self.require(format!("{low} to {high}"), (low..=high).contains(&self.ours))
    }

    pub fn at_least(&mut self, low: f64) -> &mut Self {
        self.require(format!("≥ {low}"), self.ours >= low)
    }

    pub fn at_most(&mut self, high: f64) -> &mut Self {
        self.require(format!("≤ {high}"), self.ours <= high)
    }

    pub fn above(&mut self, low: f64) -> &mut Self {
        self.require(format!("> {low}"), self.ours > low)
    }

    pub fn below(&mut self, high: f64) -> &mut Self {
        self.require(format!("< {high}"), self.ours < high)
    }

    /// Any other criterion.
    pub fn require(&mut self, words: impl Display, met: bool) -> &mut Self {
        self.criteria.push((words.to_string(), met));
        self
    }

    fn is_met(&self) -> Option<bool> {
        self.criteria.iter().map(|&(_, met)| met).reduce(|a, b| a && b)
    }

    fn cells(&self) -> Vec<String> {
        let criteria: Vec<&str> = self.criteria.iter().map(|(words, _)| words.as_str()).collect();
        vec![
            self.quantity.clone(),
            self.published.clone(),
            self.reference.clone(),
            rough_figure(self.ours, self.decimals, self.slack),
            criteria.join(", "),
            self.is_met().map_or("", outcome).into(),
        ]
    }
}

fn outcome(met: bool) -> &'static str {
    if met { "pass" } else { "**MISS**" }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_criterion_passes_inside_and_fails_outside() {
        for (ours, expected) in [(1.0, true), (1.2, false), (f64::NAN, false)] {
            let mut section = Section::default();
            section.row("near", ours, 0).near(0.95, 0.1);
            section.row("percent", ours, 0).near_percent(0.95, 10.0);
            section.row("between", ours, 0).between(0.9, 1.1);
            section.row("at least", -ours, 0).at_least(-1.1);
            section.row("both", ours, 0).at_least(0.0).at_most(1.1);
            section.row("published", ours, 0).near_published(0.95, 0.1);
            section.row("strictly", ours, 0).above(0.0).below(1.2);
            section.row("not judged", ours, 0).reference(5);
            let outcomes: Vec<bool> = section.outcomes().map(|(_, met)| met).collect();
            assert_eq!(outcomes, [expected; 7], "{ours}");
        }
    }
}

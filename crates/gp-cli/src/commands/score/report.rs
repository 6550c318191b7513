//! The result of `gpreg score`, as JSON, as text and as a page.

use std::collections::HashMap;

use gp_scoring::{Comparison, Groups, Summary, Tally};
use gp_simd::threads;
use serde_json::{Value, json};

use super::against::Rivalry;
use super::columns::{Columns, Law};
use crate::commands::reporting::Findings;
use crate::error::Result;
use crate::html::Page;
use crate::scorecard;
use crate::table::Header;
use crate::text::{Grid, list, number, percent, printable, quote, wrap};

pub struct Report {
    notes: Vec<String>,
    description: String,
    summary: Summary,
    /// The column that forms the groups, and their summaries.
    groups: Option<(String, Vec<(String, Summary)>)>,
    rivalry: Option<Rivalry>,
}

impl Report {
    pub fn new(
        header: &Header,
        columns: &Columns,
        summary: Summary,
        groups: &Groups<Vec<u8>>,
        rivalry: Option<Rivalry>,
    ) -> Self {
        let name = |column: usize| header.names()[column].as_str();
        let mut notes = Vec::new();
        let kind = match &columns.law {
            Law::Normal { warp: None, .. } => "normal forecasts".to_string(),
            Law::Normal { .. } => "warped normal forecasts".to_string(),
            Law::Ensemble(members) => {
                let names: Vec<&str> = members.iter().copied().map(name).collect();
                notes.push(format!("the members are {}", list(&names)));
                format!("forecasts by {} members", members.len())
            }
        };
        let observed = columns.observed.map_or("", name);
        let weighted = columns
            .weights
            .map_or(String::new(), |column| format!(", weighted by {}", name(column)));
        let description =
            format!("{}: {} {kind}, scored against {observed}{weighted}", header.file(), summary.n);

        let summaries = summarize_groups(groups);
        notes.extend(lookalikes(&summaries));
        let unpaired = rivalry.as_ref().map_or(0, |rivalry| summary.n - rivalry.n as u64);
        let counts = [
            (summary.omitted, "rows left out for a missing value"),
            (summary.omitted_members, "missing members left out"),
            (unpaired, "rows left out of the comparison for a value missing in the other table"),
            ((groups.each.len() - summaries.len()) as u64, "groups left out for having no weight"),
        ];
        for (count, what) in counts.into_iter().filter(|&(count, _)| count > 0) {
            notes.push(format!("{what}: {count}"));
        }
        if summary.log_score.is_none() && summary.rank_histogram.is_none() {
            notes.push("there is no log score, because an sd is 0".into());
        }
        let groups = columns.by.map(|column| (name(column).to_string(), summaries));
        Self { notes, description, summary, groups, rivalry }
    }

    fn group_grid(&self) -> Option<Grid> {
        let (column, groups) = self.groups.as_ref()?;
        let column = printable(column);
        let mut grid =
            Grid::new(&[&column, "Cases", "CRPS", "RMSE", "Bias", "80% holds", "Verdict"]);
        for (name, summary) in groups {
            let figures = [summary.crps, summary.rmse, summary.bias].map(number);
            let held = summary.coverage_at(0.8).map(|covered| percent(covered.fraction));
            let cells =
                [name.clone(), summary.n.to_string()].into_iter().chain(figures).chain(held);
            grid.row(cells.chain([summary.verdict.to_string()]));
        }
        Some(grid)
    }
}

impl Findings for Report {
    fn notes(&self) -> &[String] {
        &self.notes
    }

    fn json(&self) -> Value {
        let mut object = scorecard::json(&self.summary);
        if let Some((_, groups)) = &self.groups {
            object["groups"] =
                groups.iter().map(|(name, summary)| (name, scorecard::json(summary))).collect();
        }
        if let Some(Rivalry { file, n, fair, comparison }) = &self.rivalry {
            object["against"] = json!({
                "file": file,
                "n": n,
                "score": if *fair { "crps_fair" } else { "crps" },
                "crps": comparison.mean,
                "other_crps": comparison.reference_mean,
                "difference": comparison.difference,
                "difference_interval": comparison.difference_interval,
                "skill": comparison.skill,
                "skill_interval": comparison.skill_interval,
                "block_length": comparison.block_length,
                "diebold_mariano": comparison.statistic,
                "p_value": comparison.p_value,
            });
        }
        object["notes"] = json!(self.notes);
        object
    }

    fn text(&self) -> String {
        let mut text =
            format!("{}\n\n{}", printable(&self.description), scorecard::text(&self.summary));
        if let Some((_, headline, evidence)) = self.rivalry.as_ref().map(finding) {
            text += &format!("\n{}\n{}", printable(&headline), wrap(&evidence));
        }
        text + &self.group_grid().map_or(String::new(), |grid| format!("\n{grid}"))
    }

    fn page(&self) -> Result<Page> {
        let mut page = Page::new("Forecast verification", &self.description);
        scorecard::add_to_page(&mut page, &self.summary);
        if let Some((good, headline, evidence)) = self.rivalry.as_ref().map(finding) {
            page.heading("Comparison").finding(good, &headline, &evidence);
        }
        if let Some(grid) = self.group_grid() {
            page.heading("Groups").grid(&grid);
            page.paragraph("Each group is tested alone, so about one calibrated group in a hundred is flagged by chance.");
        }
        page.notes(&self.notes);
        Ok(page)
    }
}

/// The groups that have any weight: numbers in their order, then the rest in the alphabet's.
fn summarize_groups(groups: &Groups<Vec<u8>>) -> Vec<(String, Summary)> {
    // Escaping keeps names apart that differ only in bytes that are not UTF-8.
    let name = |key: &[u8]| {
        str::from_utf8(key).map_or_else(|_| key.escape_ascii().to_string(), String::from)
    };
    let tallies: Vec<_> = groups.each.iter().collect();
    let nanoseconds = 1e5 * tallies.len() as f64;
    let summarize = |(key, tally): (&Vec<u8>, &Tally)| Some((name(key), tally.summary().ok()?));
    let summaries = threads::each(tallies, nanoseconds, summarize);
    let mut summaries: Vec<_> = summaries.into_iter().flatten().collect();
    let value = |name: &str| name.parse().unwrap_or(f64::INFINITY);
    summaries.sort_by(|a, b| value(&a.0).total_cmp(&value(&b.0)));
    summaries
}

/// A note on the first two groups whose names differ only in case or in a final full stop.
fn lookalikes(groups: &[(String, Summary)]) -> Option<String> {
    let mut seen = HashMap::new();
    groups.iter().find_map(|(name, _)| {
        let other = seen.insert(name.trim_end_matches('.').to_lowercase(), name)?;
        Some(format!("{} and {} are scored as separate groups", quote(other), quote(name)))
    })
}

/// Whether we clearly beat the rival, a headline, and the evidence.
fn finding(Rivalry { file, n, fair, comparison }: &Rivalry) -> (bool, String, String) {
    let Comparison { difference, difference_interval: (low, high), p_value, .. } = *comparison;
    let clear = p_value < 0.05;
    let relation = match (clear, difference < 0.0) {
        (false, _) => "No clear difference from",
        (true, true) => "Better than",
        (true, false) => "Worse than",
    };
    let score = if *fair { "fair CRPS, since the ensembles differ in size," } else { "CRPS" };
    let skill =
        comparison.skill.map_or(String::new(), |skill| format!(", a skill of {}", percent(skill)));
    let p_value = if p_value < 1e-4 { "p < 0.0001".into() } else { format!("p = {p_value:.4}") };
    let [ours, theirs, difference, low, high] =
        [comparison.mean, comparison.reference_mean, difference, low, high];
    let evidence = format!(
        "On {n} cases the {score} is {} against {}{skill}. The difference is {}, with a 95% \
         block-bootstrap interval from {} to {}. The Diebold–Mariano test gives {p_value}.",
        number(ours),
        number(theirs),
        number(difference),
        number(low),
        number(high),
    );
    (clear && difference < 0.0, format!("{relation} {file}"), evidence)
}

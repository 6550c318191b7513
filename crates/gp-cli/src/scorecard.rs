//! A [`Summary`] of scores as JSON, as text and on a page.

use gp_scoring::{Coverage, Summary, Tests, Verdict};
use serde_json::{Map, Value, json};

use crate::html::{Ink, Page, Plot};
use crate::text::{Grid, number, percent, wrap};

const LEVELS: [f64; 3] = [0.5, 0.8, 0.95];

fn headline_coverage(summary: &Summary) -> impl Iterator<Item = &Coverage> {
    LEVELS.into_iter().filter_map(|level| summary.coverage_at(level))
}

/// The summary as a JSON object. A figure that is undefined or infinite is `null`.
pub fn json(summary: &Summary) -> Value {
    let by_level = |figure: fn(&Coverage) -> f64| -> Map<String, Value> {
        headline_coverage(summary)
            .map(|covered| (covered.level.to_string(), figure(covered).into()))
            .collect()
    };
    let Tests { centre, spread, skew, tails, .. } = summary.tests;
    let mut object = json!({
        "n": summary.n,
        "omitted": summary.omitted,
        "effective_n": summary.effective_n,
        "verdict": summary.verdict.to_string(),
        "evidence": summary.evidence(),
        "tests": { "centre": centre, "spread": spread, "skew": skew, "tails": tails },
        "rmse": summary.rmse,
        "bias": summary.bias,
        "crps": summary.crps,
        "crps_standard_error": summary.crps_standard_error,
        "climatology_crps": summary.climatology_crps,
        "skill": summary.skill(),
        "sharpness": summary.sharpness,
        "coverage": by_level(|covered| covered.fraction),
        "coverage_expected": by_level(|covered| covered.expected),
        "coverage_standard_error": by_level(|covered| covered.standard_error),
    });
    if let Some(ranks) = &summary.rank_histogram {
        object["omitted_members"] = json!(summary.omitted_members);
        object["crps_fair"] = json!(summary.crps_fair);
        object["spread_skill"] = json!(summary.spread_skill);
        object["rank_histogram"] = json!(ranks);
    } else {
        object["log_score"] = json!(summary.log_score);
        object["mean_z_squared"] = json!(summary.mean_z_squared);
        object["pit_histogram"] = json!(summary.pit_histogram);
    }
    object
}

/// The summary for a terminal.
pub fn text(summary: &Summary) -> String {
    let (_, headline, skill) = skill(summary);
    let (title, _, counts) = histogram(summary);
    let tallest = counts.iter().copied().fold(0.0, f64::max);
    let bar = |count: &f64| {
        [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█']
            [((8.0 * count / tallest).ceil() as usize).min(8)]
    };
    let bars: String =
        if counts.len() <= 64 { counts } else { &summary.pit_histogram }.iter().map(bar).collect();
    format!(
        "Verdict: {}\n{}\n{headline}\n{}\n{}\n{}\n{title}  |{bars}|\n",
        summary.verdict,
        wrap(&summary.evidence()),
        wrap(&skill),
        scores(summary),
        coverage(summary),
    )
}

/// Adds the summary to a page.
pub fn add_to_page(page: &mut Page, summary: &Summary) {
    let verdict = format!("Verdict: {}", summary.verdict);
    page.finding(summary.verdict == Verdict::Calibrated, &verdict, &summary.evidence());
    let (good, headline, text) = skill(summary);
    page.finding(good, &headline, &text);
    let mut figures = vec![
        ("Cases", summary.n.to_string()),
        (crps_name(summary), number(summary.crps)),
        ("RMSE", number(summary.rmse)),
    ];
    figures.extend(summary.log_score.map(|score| ("Log score", number(score))));
    figures.extend(summary.crps_fair.map(|score| ("CRPS (fair)", number(score))));
    figures.push(("Sharpness", number(summary.sharpness)));
    page.figures(&figures).heading("Calibration").plots(&[
        (histogram_plot(summary), "Flat is calibrated. A U is too narrow, a hump too wide, and a slope biased. The band is two standard errors."),
        (coverage_plot(summary), "Below the diagonal the intervals are too narrow; above it, too wide. The band is two standard errors."),
    ]);
    page.grid(&coverage(summary)).heading("Scores").grid(&scores(summary));
}

fn crps_name(summary: &Summary) -> &'static str {
    if summary.rank_histogram.is_some() { "CRPS (empirical)" } else { "CRPS" }
}

/// Whether the forecasts clearly beat climatology, a headline, and the reason.
fn skill(summary: &Summary) -> (bool, String, String) {
    let Some(skill) = summary.skill() else {
        return (
            false,
            "Skill: unknown".into(),
            "The observations are all equal, so there is no climatology to beat.".into(),
        );
    };
    let good = summary.crps + 2.0 * summary.crps_standard_error < summary.climatology_crps;
    let lesson = if good {
        "These forecasts beat it."
    } else if summary.verdict == Verdict::Calibrated {
        "These forecasts do not clearly beat it: being calibrated is not the same as being useful."
    } else {
        "These forecasts do not clearly beat it."
    };
    let text = format!(
        "Climatology, which forecasts the distribution of all these observations every time, is \
         calibrated by construction and has a CRPS of {}, against {} here. {lesson}",
        number(summary.climatology_crps),
        number(summary.crps),
    );
    (good, format!("Skill over climatology: {}", percent(skill)), text)
}

fn scores(summary: &Summary) -> Grid {
    let ensemble = summary.rank_histogram.is_some();
    let crps = format!("lower is better; standard error {}", number(summary.crps_standard_error));
    let mut grid = Grid::new(&["Score", "Value", "Reading"]);
    for (name, value, reading) in [
        (crps_name(summary), Some(summary.crps), crps.as_str()),
        ("CRPS (fair)", summary.crps_fair, "what a very large ensemble would score"),
        ("Log score", summary.log_score, "lower is better"),
        ("RMSE", Some(summary.rmse), "of the forecast mean"),
        ("Bias", Some(summary.bias), "forecast mean less observation"),
        ("Sharpness", Some(summary.sharpness), "the mean forecast sd"),
        ("Mean z²", summary.mean_z_squared, "should be 1; more is too narrow"),
        (
            "Spread-skill ratio",
            summary.spread_skill.filter(|_| ensemble),
            "should be 1; less is too narrow",
        ),
    ] {
        if let Some(value) = value {
            grid.row([name.into(), number(value), reading.into()]);
        }
    }
    grid
}

fn coverage(summary: &Summary) -> Grid {
    let mut grid = Grid::new(&["Interval", "Should hold", "Holds", "Standard error"]);
    for covered in headline_coverage(summary) {
        let figures = [covered.expected, covered.fraction, covered.standard_error].map(percent);
        grid.row([format!("{:.0}%", 100.0 * covered.level)].into_iter().chain(figures));
    }
    grid
}

/// The histogram's title, the range of its axis, and its counts.
fn histogram(summary: &Summary) -> (&'static str, (f64, f64), &[f64]) {
    match &summary.rank_histogram {
        Some(ranks) => ("Rank histogram", (0.5, ranks.len() as f64 + 0.5), ranks),
        None => ("PIT histogram", (0.0, 1.0), &summary.pit_histogram),
    }
}

fn histogram_plot(summary: &Summary) -> Plot {
    let (title, (from, to), counts) = histogram(summary);
    let (n, share) = (summary.n as f64, 1.0 / counts.len() as f64);
    let (flat, margin) =
        (n * share, 2.0 * n * (share * (1.0 - share) / summary.effective_n).sqrt());
    let x_label = if summary.rank_histogram.is_some() {
        "Rank of the observation"
    } else {
        "Forecast probability below the observation"
    };
    Plot::new(title, x_label, "Cases")
        .bars(Ink::Main, from, to, counts)
        .band(Ink::Guide, [from, to].map(|x| (x, (flat - margin).max(0.0), flat + margin)))
        .line(Ink::Guide, [(from, flat), (to, flat)])
}

fn coverage_plot(summary: &Summary) -> Plot {
    let held = || {
        summary.coverage.iter().map(|covered| (100.0 * covered.expected, 100.0 * covered.fraction))
    };
    let margin = |covered: &Coverage| {
        let end = |sign: f64| {
            100.0 * (covered.expected + sign * 2.0 * covered.standard_error).clamp(0.0, 1.0)
        };
        (100.0 * covered.expected, end(-1.0), end(1.0))
    };
    Plot::new(
        "Coverage against level",
        "Level of the central interval (%)",
        "Observations inside (%)",
    )
    .band(Ink::Guide, summary.coverage.iter().map(margin))
    .line(Ink::Guide, [(0.0, 0.0), (100.0, 100.0)])
    .line(Ink::Main, held())
    .dots(Ink::Main, held())
}

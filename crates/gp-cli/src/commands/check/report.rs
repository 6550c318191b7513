//! The result of `gpreg check`, as JSON, as text and as a page.

use gp_core::Validation;
use gp_scoring::{Summary, Verdict};
use serde::Serialize;
use serde_json::{Value, json};

use super::trial::Trial;
use crate::commands::reporting::Findings;
use crate::error::Result;
use crate::html::Page;
use crate::model::report::UNEVEN;
use crate::model::{Fitted, Model, plots};
use crate::scorecard;
use crate::text::{Grid, number, printable, wrap};

const WORST_ROWS: usize = 5;

pub struct Report<'a> {
    model: &'a Model,
    trial: &'a Trial,
    summary: Summary,
    worst: Vec<Surprise<'a>>,
    uneven: Option<String>,
    advice: Option<&'static str>,
}

/// A row and its forecast. `z` is the error in sd.
#[derive(Serialize)]
struct Surprise<'a> {
    file: &'a str,
    line: u64,
    observed: f64,
    mean: f64,
    sd: f64,
    z: f64,
}

impl<'a> Report<'a> {
    pub fn new(model: &'a Model, trial: &'a Trial) -> Result<Self> {
        let summary = Validation::summarize_all(&trial.parts)?;
        let (x, _) = trial.data(model)?;
        let extrapolated =
            trial.time.is_some() || 2 * model.predictor().count_outside(x)? > x.nrows();
        let uneven = match &trial.parts[..] {
            [whole] if trial.time.is_none() => model.uneven_spread(whole, x),
            _ => None,
        };
        let advice = advice(model, summary.verdict, extrapolated);
        Ok(Self { model, trial, summary, worst: worst(model, trial), uneven, advice })
    }

    fn description(&self) -> String {
        format!("{}; checked by {}", self.model.describe(), self.trial.scheme)
    }

    fn worst_grid(&self) -> Grid {
        let mut grid = Grid::new(&["Worst rows", "Observed", "Mean", "Sd", "Error in sd"]);
        for &Surprise { file, line, observed, mean, sd, z } in &self.worst {
            let [observed, mean, sd] = [observed, mean, sd].map(number);
            grid.row([format!("{file}, line {line}"), observed, mean, sd, format!("{z:.1}")]);
        }
        grid
    }
}

impl Findings for Report<'_> {
    fn notes(&self) -> &[String] {
        &self.trial.notes
    }

    fn json(&self) -> Value {
        let mut object = scorecard::json(&self.summary);
        object["scheme"] = json!(self.trial.scheme);
        object["worst"] = json!(self.worst);
        object["uneven_spread"] = json!(self.uneven);
        object["advice"] = json!(self.advice);
        object["notes"] = json!(self.trial.notes);
        object
    }

    fn text(&self) -> String {
        let mut text = printable(&self.description()) + "\n\n";
        text.extend(self.uneven.as_ref().map(|uneven| format!("{UNEVEN}\n{}\n", wrap(uneven))));
        text += &format!("{}\n{}", scorecard::text(&self.summary), self.worst_grid());
        text.extend(self.advice.map(|advice| format!("\n{}", wrap(advice))));
        text
    }

    fn page(&self) -> Result<Page> {
        let Self { model, trial, .. } = self;
        let mut page = Page::new("Model check", &self.description());
        if let Some(uneven) = &self.uneven {
            page.finding(false, UNEVEN, uneven);
        }
        scorecard::add_to_page(&mut page, &self.summary);
        page.heading("Forecasts");
        match trial.time {
            Some(input) => {
                plots::add_windows(&mut page, model, trial.data(model)?, input, &trial.parts)?;
            }
            None => plots::add_forecasts(&mut page, model, &trial.parts, plots::HELD_OUT),
        }
        page.heading("Worst rows").grid(&self.worst_grid());
        if let Some(advice) = self.advice {
            page.heading("What to try").paragraph(advice);
        }
        page.notes(&trial.notes);
        Ok(page)
    }
}

/// The most surprising rows.
fn worst<'a>(model: &'a Model, trial: &'a Trial) -> Vec<Surprise<'a>> {
    let origins = trial.test.as_ref().map_or(&model.origins, |(_, origins)| origins);
    let mut rows = Vec::new();
    for part in &trial.parts {
        for (case, z) in part.worst(WORST_ROWS) {
            let (file, line) = origins.locate(part.rows[case]);
            let (mean, sd) = (part.forecast.mean()[case], part.forecast.std_dev()[case]);
            rows.push(Surprise { file, line, observed: part.observed[case], mean, sd, z });
        }
    }
    rows.sort_by(|a, b| b.z.abs().total_cmp(&a.z.abs()));
    rows.truncate(WORST_ROWS);
    rows
}

/// What most often mends each fault.
fn advice(model: &Model, verdict: Verdict, extrapolated: bool) -> Option<&'static str> {
    Some(match verdict {
        Verdict::Calibrated => return None,
        _ if matches!(model.fitted, Fitted::Network(_)) => {
            "Try more --restarts or more --inducing points, a rougher --kernel such as matern32, or --warp for skew. Compare with --method exact."
        }
        Verdict::TooNarrow | Verdict::Biased if extrapolated => {
            "The model does not carry its trend past the data. Try --mean linear or --mean quadratic, and a matern12 term for slow errors."
        }
        _ if matches!(&model.fitted, Fitted::Posterior(fitted) if fitted.neighbours().is_some()) => {
            "Try --warp for skew or heavy tails, a rougher kernel or a sum such as matern32 + matern12, or more --neighbours. If the noise was fixed, fit it."
        }
        Verdict::WrongShape => {
            "Try --warp for skew or heavy tails, or --noise varying if the scatter changes with the inputs. Look at the worst rows."
        }
        Verdict::TooWide => {
            "Try --noise varying or --warp, since a few large errors can widen every band. If the noise was fixed, fit it."
        }
        _ => {
            "Try a rougher kernel such as matern32, a trend with --mean, or --noise varying. If the noise was fixed, fit it."
        }
    })
}

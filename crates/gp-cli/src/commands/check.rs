//! `gpreg check`: scores a model on rows that it did not see.

use std::path::{Path, PathBuf};

use gp_core::nalgebra::DMatrix;
use gp_core::{Posterior, Rolling, Validation};
use gp_scoring::{Summary, Verdict};
use serde_json::{Value, json};

use super::fit::Search;
use super::predict::observe;
use crate::error::{Error, Result, note};
use crate::html::Page;
use crate::model::report::UNEVEN;
use crate::model::{Fitted, Model, Origins, Reading, plots};
use crate::options::Common;
use crate::output::{Output, protect_inputs};
use crate::scorecard;
use crate::text::{Grid, list, number, printable, quote, wrap};

const WORST_ROWS: usize = 5;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("scheme"))]
pub struct Args {
    /// The model, from `gpreg fit`. By default each row is forecast from all the others
    model: PathBuf,
    /// Deal the rows into this many random folds, and forecast each from the others
    #[arg(long, value_name = "K", group = "scheme")]
    folds: Option<usize>,
    /// Forecast the rows that share a value in this column of the training table from the others
    #[arg(long, value_name = "COLUMN", group = "scheme")]
    group: Option<String>,
    /// Fit again for each fold or group: slower, but it shows overfitting. Alone, it makes ten folds
    #[arg(long, conflicts_with_all = ["test", "rolling"])]
    refit: bool,
    /// Forecast the rows of this table
    #[arg(long, value_name = "FILE", group = "scheme")]
    test: Option<PathBuf>,
    /// Forecast later rows from earlier ones alone, with a refit at each origin
    #[arg(long, group = "scheme")]
    rolling: bool,
    /// The input that orders the rows; by default the only one, or the one of dates
    #[arg(long, value_name = "COLUMN", requires = "rolling")]
    time: Option<String>,
    /// How far ahead to forecast from each origin; by default the origins share the later half
    #[arg(long, value_name = "LENGTH", requires = "rolling")]
    horizon: Option<f64>,
    /// How many origins; 5 by default
    #[arg(long, value_name = "K", requires = "rolling")]
    origins: Option<usize>,
    #[command(flatten)]
    search: Search,
    /// Also write a page with the tables and plots
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
}

/// Held-out forecasts, and how they were made.
struct Trial {
    scheme: String,
    parts: Vec<Validation>,
    /// The rows, if they are not the model's own.
    test: Option<(DMatrix<f64>, Origins)>,
    /// The input that was rolled along.
    time: Option<usize>,
}

pub fn run(args: &Args, common: &Common) -> Result<()> {
    let inputs: Vec<&Path> =
        [args.model.as_path()].into_iter().chain(args.test.as_deref()).collect();
    protect_inputs(&inputs, common.out.iter().chain(&args.report))?;
    let output = Output::create(common.out.as_deref())?;
    let page = args.report.as_deref().map(|path| Output::create(Some(path))).transpose()?;
    let (model, mut notes) = (Model::open(&args.model, common)?, Vec::new());
    let trial = Trial::run(&model, args, common, &mut notes)?;
    let summary = Validation::summarize_all(&trial.parts)?;
    notes.iter().for_each(|text| note(text));

    let description = format!("{}; checked by {}", model.describe(), trial.scheme);
    let (worst, grid) = trial.worst(&model);
    let outside =
        trial.test.as_ref().map(|(x, _)| model.predictor().count_outside(x)).transpose()?;
    let advice = advice(
        &model,
        &summary,
        trial.time.is_some() || outside.is_some_and(|outside| 2 * outside as u64 > summary.n),
    );
    let (x, y) = match &trial.test {
        Some((x, _)) => (x, &trial.parts[0].observed[..]),
        None => posterior(&model)?.data(),
    };
    let uneven = match &trial.parts[..] {
        [whole] if trial.time.is_none() => model.uneven_spread(whole, x),
        _ => None,
    };
    if let Some(file) = page {
        let mut page = Page::new("Model check", &description);
        if let Some(uneven) = &uneven {
            page.finding(false, UNEVEN, uneven);
        }
        scorecard::add_to_page(&mut page, &summary);
        page.heading("Forecasts");
        match trial.time {
            Some(input) => plots::add_windows(&mut page, &model, (x, y), input, &trial.parts)?,
            None => plots::add_forecasts(&mut page, &model, &trial.parts, plots::HELD_OUT),
        }
        page.heading("Worst rows").grid(&grid);
        if let Some(advice) = advice {
            page.heading("What to try").paragraph(advice);
        }
        page.notes(&notes);
        file.finish_with(&page.html())?;
    }
    if !common.json {
        let advice = advice.map_or(String::new(), |advice| format!("\n{}", wrap(advice)));
        let uneven =
            uneven.map_or(String::new(), |uneven| format!("{UNEVEN}\n{}\n", wrap(&uneven)));
        return output.finish_with(&format!(
            "{}\n\n{uneven}{}\n{grid}{advice}",
            printable(&description),
            scorecard::text(&summary)
        ));
    }
    let mut object = scorecard::json(&summary);
    for (key, value) in [
        ("scheme", json!(trial.scheme)),
        ("worst", worst),
        ("uneven_spread", json!(uneven)),
        ("advice", json!(advice)),
        ("notes", json!(notes)),
    ] {
        object[key] = value;
    }
    output.finish_with(&format!("{object:#}\n"))
}

fn posterior(model: &Model) -> Result<&Posterior> {
    model.posterior(
        "a check on the training rows",
        "hold some rows back, and check with --test FILE",
    )
}

impl Trial {
    fn run(model: &Model, args: &Args, common: &Common, notes: &mut Vec<String>) -> Result<Self> {
        let Model { columns, origins, .. } = model;
        let explain = |option: &str, error| match error {
            gp_core::Error::Count { .. }
            | gp_core::Error::TooFew { .. }
            | gp_core::Error::Horizon { .. } => Error::option(option, error),
            error => origins.explain(error, &columns.target),
        };
        if args.rolling {
            let time = time_input(model, args.time.as_deref())?;
            let plan = Rolling::along(time).options(args.search.options(common));
            let plan = args.origins.into_iter().fold(plan, Rolling::origins);
            let plan = args.horizon.into_iter().fold(plan, Rolling::horizon);
            let parts = posterior(model)?
                .rolling_origin(&plan)
                .map_err(|error| explain("--rolling", error))?;
            let scheme =
                format!("forecasts from {} origins along {}", parts.len(), columns.names()[time]);
            return Ok(Self { scheme, parts, test: None, time: Some(time) });
        }
        if let Some(path) = &args.test {
            let rows = columns.read_table(path, common, notes)?;
            let forecast = observe(model, rows.inputs(), rows.noise.as_deref());
            let parts = vec![Validation::new(
                rows.y,
                forecast.map_err(|error| rows.origins.explain(error, &columns.target))?,
            )?];
            return Ok(Self {
                scheme: format!("the rows of {}", rows.origins.locate(0).0),
                parts,
                test: Some((rows.x, rows.origins)),
                time: None,
            });
        }
        let posterior = posterior(model)?;
        notes.push(
            "this tests filling in between the data; --rolling tests going beyond them".into(),
        );
        if !args.refit && posterior.has_few_rows() {
            notes.push("with so few rows for each parameter, this check can flatter a fitted model a great deal; add --refit".into());
        }
        let refit = args.refit.then(|| args.search.options(common));
        let (scheme, option, outcome) = match (args.folds, &args.group, &refit) {
            (_, Some(name), _) => {
                let labels: Vec<u64> = match columns.find_input(name) {
                    Some(input) => posterior
                        .data()
                        .0
                        .column(input)
                        .iter()
                        .map(|x| (x + 0.0).to_bits())
                        .collect(),
                    None => origins.group(name)?.iter().map(|&group| group as u64).collect(),
                };
                let outcome = match &refit {
                    Some(options) => posterior.refit_groups_out(&labels, options),
                    None => posterior.leave_groups_out(&labels).map(|whole| vec![whole]),
                };
                (format!("leaving out each {name}"), "--group", outcome)
            }
            (folds, _, Some(options)) => {
                let folds = folds.unwrap_or(posterior.data().1.len().min(10));
                let labels = posterior.random_folds(folds, common.seed);
                (
                    format!("{folds} random folds"),
                    "--folds",
                    labels.and_then(|labels| posterior.refit_groups_out(&labels, options)),
                )
            }
            (Some(folds), ..) => (
                format!("{folds} random folds"),
                "--folds",
                posterior.k_fold(folds, common.seed).map(|whole| vec![whole]),
            ),
            _ => (
                "leave-one-out".into(),
                "leave-one-out",
                posterior.leave_one_out().map(|whole| vec![whole]),
            ),
        };
        let scheme = if refit.is_some() { scheme + ", with a refit for each" } else { scheme };
        Ok(Self {
            scheme,
            parts: outcome.map_err(|error| explain(option, error))?,
            test: None,
            time: None,
        })
    }

    /// The most surprising rows, as JSON and for people.
    fn worst(&self, model: &Model) -> (Value, Grid) {
        let each = self.parts.iter().flat_map(|part| {
            part.worst(WORST_ROWS).into_iter().map(move |(case, z)| (part, case, z))
        });
        let mut cases: Vec<_> = each.collect();
        cases.sort_by(|a, b| b.2.abs().total_cmp(&a.2.abs()));
        let mut grid = Grid::new(&["Worst rows", "Observed", "Mean", "Sd", "Error in sd"]);
        let rows = cases.into_iter().take(WORST_ROWS).map(|(part, case, z)| {
            let (file, line) = self.test.as_ref().map_or(&model.origins, |(_, origins)| origins).locate(part.rows[case]);
            let (observed, mean, sd) = (part.observed[case], part.forecast.mean()[case], part.forecast.std_dev()[case]);
            grid.row([format!("{file}, line {line}"), number(observed), number(mean), number(sd), format!("{z:.1}")]);
            json!({ "file": file, "line": line, "observed": observed, "mean": mean, "sd": sd, "z": z })
        });
        (rows.collect(), grid)
    }
}

fn time_input(model: &Model, asked: Option<&str>) -> Result<usize> {
    let columns = &model.columns;
    let dates: Vec<usize> = (0..columns.inputs.len())
        .filter(|&input| columns.inputs[input].reading == Reading::Dates)
        .collect();
    let found = match (asked, &dates[..]) {
        (Some(name), _) => columns.find_input(name),
        (None, [only]) => Some(*only),
        (None, _) => (columns.inputs.len() == 1).then_some(0),
    };
    found.ok_or_else(|| {
        let problem = asked.map_or("--rolling needs an order".into(), |name| {
            format!("{} is no input", quote(name))
        });
        Error::Input(format!("{problem}; give --time with one of {}", list(&columns.names())))
    })
}

/// What most often mends each fault.
fn advice(model: &Model, summary: &Summary, extrapolated: bool) -> Option<&'static str> {
    Some(match summary.verdict {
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

//! Pictures of a model: curves on one input, maps on two, and forecasts against outcomes on more.

use gp_core::nalgebra::DMatrix;
use gp_core::{Marginals, Mean, Posterior, Validation};

use super::Model;
use crate::error::Result;
use crate::html::{Ink, Page, Plot};

const CURVE_POINTS: usize = 1200;
const MAP_SIDE: usize = 120;
/// A curve runs this share of the data's range past each end.
const MARGIN: f64 = 0.04;
const BAND: f64 = 0.95;
/// The caption of forecasts that were held out.
pub const HELD_OUT: &str = "Each forecast was made without its own row.";

/// The points to draw a model on.
enum Canvas {
    Curve(DMatrix<f64>),
    /// Row by row from the bottom, with the range of each input.
    Map(DMatrix<f64>, [(f64, f64); 2]),
}

impl Canvas {
    fn of(x: &DMatrix<f64>) -> Option<Self> {
        let range = |input: usize| {
            let (low, high) = (x.column(input).min(), x.column(input).max());
            (low - MARGIN * (high - low), high + MARGIN * (high - low))
        };
        let at = |(low, high): (f64, f64), step: usize, steps: usize| {
            low + (high - low) * (step as f64 + 0.5) / steps as f64
        };
        let centred =
            |input: usize| x.column(input).add_scalar(-x.column(input).mean()).normalize();
        match x.ncols() {
            1 => Some(range(0)).map(|range| {
                Self::Curve(DMatrix::from_fn(CURVE_POINTS, 1, |step, _| {
                    at(range, step, CURVE_POINTS)
                }))
            }),
            // Points on a line say nothing of the plane around it.
            2 if centred(0).dot(&centred(1)).abs() < 0.999 => {
                let ranges = [range(0), range(1)];
                let cell = |cell: usize, input: usize| {
                    at(ranges[input], [cell % MAP_SIDE, cell / MAP_SIDE][input], MAP_SIDE)
                };
                Some(Self::Map(DMatrix::from_fn(MAP_SIDE * MAP_SIDE, 2, cell), ranges))
            }
            _ => None,
        }
    }
}

/// Adds the fit to these training rows as a curve or a map, and says whether it is either.
pub fn add_fit(page: &mut Page, model: &Model, (x, y): (&DMatrix<f64>, &[f64])) -> Result<bool> {
    let (predictor, target) = (model.predictor(), &model.columns.target);
    match Canvas::of(x) {
        Some(Canvas::Curve(grid)) => {
            let mut plot =
                Plot::new(&format!("{target} and its fit"), model.columns.names()[0], target);
            let mut caption = "The line is the function's mean, and the band holds the function with 95% probability.";
            if model.columns.noise.is_none() {
                plot =
                    band(plot, Ink::Main, grid.as_slice(), &*predictor.observed((&grid).into())?)?;
                caption = "The line is the function's mean. The inner band holds the function with 95% probability, and the outer one a new observation.";
            }
            let latent = predictor.latent((&grid).into())?;
            plot = band(plot, Ink::Main, grid.as_slice(), &latent)?
                .line(Ink::Main, pairs(grid.as_slice(), latent.mean()));
            page.plots(&[(plot.dots(Ink::Accent, pairs(x.as_slice(), y)), caption)]);
        }
        Some(Canvas::Map(grid, ranges)) => {
            let latent = predictor.latent((&grid).into())?;
            let sites =
                || pairs(x.column(0).as_slice(), x.column(1).as_slice()).collect::<Vec<_>>();
            let draw =
                |title: String, values| map(model, &title, ranges, values).dots(Ink::Site, sites());
            page.plots(&[
                (
                    draw(format!("Mean of {target}"), latent.mean()),
                    "The dots are the training rows.",
                ),
                (
                    draw(format!("Standard deviation of {target}"), latent.std_dev()),
                    "Of the function, without the noise.",
                ),
            ]);
        }
        None => return Ok(false),
    }
    Ok(true)
}

/// Adds each term of the sum, if there are several, and the noise, if it varies.
pub fn add_components(page: &mut Page, model: &Model, posterior: &Posterior) -> Result<()> {
    let Some(canvas) = Canvas::of(posterior.data().0) else { return Ok(()) };
    let (Canvas::Curve(grid) | Canvas::Map(grid, _)) = &canvas;
    let unit = if posterior.warp().is_identity() {
        model.columns.target.clone()
    } else {
        format!("warped {}", model.columns.target)
    };
    let draw = |title: &str, mean: &[f64], sd: Option<&[f64]>| match canvas {
        Canvas::Map(_, ranges) => map(model, title, ranges, mean),
        Canvas::Curve(_) => {
            let ends = grid
                .iter()
                .zip(mean)
                .zip(sd.unwrap_or_default())
                .map(|((&x, mean), sd)| (x, mean - 2.0 * sd, mean + 2.0 * sd));
            Plot::new(title, model.columns.names()[0], &unit)
                .band(Ink::Main, ends)
                .line(Ink::Main, pairs(grid.as_slice(), mean))
        }
    };
    // One point tells whether there is anything to split, at a small part of a map's cost.
    let levels = usize::from(matches!(posterior.mean(), Mean::Average | Mean::Constant));
    let has_parts = posterior.components(&grid.rows(0, 1).into())?.len() > 1 + levels;
    let mut components = if has_parts { posterior.components(grid)? } else { Vec::new() };
    components.retain(|part| part.mean.iter().any(|&mean| mean != part.mean[0]));
    let caption = if let Canvas::Curve(_) = canvas {
        "Its mean, and two sd on each side."
    } else {
        "Its mean."
    };
    let mut plots: Vec<_> = components
        .iter()
        .map(|part| (draw(&part.name, &part.mean, Some(&part.std_dev)), caption))
        .collect();
    plots.truncate(if plots.len() > 1 { 12 } else { 0 });
    if posterior.log_noise().is_some() {
        let sd: Vec<f64> = posterior.noise_variances(grid)?.into_iter().map(f64::sqrt).collect();
        plots.push((
            draw("Standard deviation of the noise", &sd, None),
            "How far an observation strays from the function.",
        ));
    }
    if !plots.is_empty() {
        page.heading("Components").plots(&plots);
    }
    Ok(())
}

/// Adds forecasts against what happened, and their errors.
pub fn add_forecasts(page: &mut Page, model: &Model, validations: &[Validation], caption: &str) {
    let all = |figure: fn(&Validation) -> Vec<f64>| {
        validations.iter().flat_map(figure).collect::<Vec<_>>()
    };
    let (observed, means, scores) = (
        all(|v| v.observed.clone()),
        all(|v| v.forecast.mean().to_vec()),
        all(Validation::standard_scores),
    );
    let Some((low, high)) =
        means.iter().map(|&mean| (mean, mean)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
    else {
        return;
    };
    let forecast = format!("Forecast of {}", model.columns.target);
    let against = Plot::new("Observed against forecast", &forecast, &model.columns.target);
    let errors = Plot::new("Errors", &forecast, "Error, in the forecast's sd")
        .band(Ink::Guide, [low, high].map(|x| (x, -1.96, 1.96)));
    page.plots(&[
        (
            against
                .line(Ink::Guide, [(low, low), (high, high)])
                .dots(Ink::Main, pairs(&means, &observed)),
            caption,
        ),
        (
            errors.dots(Ink::Main, pairs(&means, &scores)),
            "About 95% should lie in the band, evenly along it.",
        ),
    ]);
}

/// Adds the forecasts from each origin along one input.
pub fn add_windows(
    page: &mut Page,
    model: &Model,
    (x, y): (&DMatrix<f64>, &[f64]),
    input: usize,
    windows: &[Validation],
) -> Result<()> {
    let mut plot = Plot::new(
        "Forecasts from each origin",
        model.columns.names()[input],
        &model.columns.target,
    );
    plot = plot.dots(Ink::Accent, pairs(x.column(input).as_slice(), y));
    for window in windows {
        let times: Vec<f64> = window.rows.iter().map(|&row| x[(row, input)]).collect();
        plot = band(plot, Ink::Main, &times, &window.forecast)?
            .line(Ink::Main, pairs(&times, window.forecast.mean()));
    }
    let times: Vec<f64> =
        windows.iter().flat_map(|window| window.rows.iter().map(|&row| x[(row, input)])).collect();
    let scores: Vec<f64> = windows.iter().flat_map(Validation::standard_scores).collect();
    let errors = Plot::new(
        "Errors along the way",
        model.columns.names()[input],
        "Error, in the forecast's sd",
    );
    let errors = errors
        .band(Ink::Guide, times.iter().map(|&time| (time, -1.96, 1.96)))
        .dots(Ink::Main, pairs(&times, &scores));
    page.plots(&[(
        plot,
        "Each stretch is forecast, with its 95% band, by a model refitted on the rows before it.",
    )]);
    page.plots(&[(errors, "About 95% should lie in the band. Errors that grow within each stretch mean that the model does not extrapolate.")]);
    Ok(())
}

fn band(plot: Plot, ink: Ink, x: &[f64], law: &Marginals) -> Result<Plot> {
    let (lower, upper) = law.interval(BAND)?;
    Ok(plot.band(ink, x.iter().zip(lower).zip(upper).map(|((&x, lower), upper)| (x, lower, upper))))
}

fn map(model: &Model, title: &str, ranges: [(f64, f64); 2], values: &[f64]) -> Plot {
    let names = model.columns.names();
    Plot::new(title, names[0], names[1]).cells(ranges, MAP_SIDE, values)
}

pub(super) fn pairs<'a>(x: &'a [f64], y: &'a [f64]) -> impl Iterator<Item = (f64, f64)> + 'a {
    x.iter().copied().zip(y.iter().copied())
}

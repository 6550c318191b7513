//! What an exact or a Vecchia model says of itself.

use gp_core::kernels::Parameter;
use gp_core::{FitReport, Noise, Posterior};
use serde_json::{Value, json};

use super::{Details, Report, UNEVEN, describe_variance};
use crate::error::Result;
use crate::html::Page;
use crate::model::{Model, plots};
use crate::scorecard;
use crate::text::{Grid, number};

impl<'a> Report<'a> {
    /// `fit` is absent where the parameters were kept.
    pub fn posterior(
        model: &'a Model,
        posterior: &Posterior,
        fit: Option<&FitReport>,
        notes: Vec<String>,
    ) -> Self {
        let own = fit.map_or_else(|| posterior.notes(), |fit| fit.notes.clone());
        let unfinished =
            fit.filter(|fit| !fit.converged()).map(|fit| format!("the search {}", fit.stop));
        let details = Details {
            json: as_json(posterior, fit),
            facts: facts(model, posterior, fit),
            grids: [Some(parameter_grid(posterior, fit.is_some())), coefficient_grid(posterior)]
                .into_iter()
                .flatten()
                .collect(),
            notes: own.iter().map(ToString::to_string).chain(unfinished).collect(),
        };
        Self::new(model, details, notes)
    }

    /// The page: the fit, its parts, its parameters and its leave-one-out scores.
    pub fn posterior_page(&self, posterior: &Posterior) -> Result<Page> {
        let (mut page, mut notes) =
            (Page::new("Gaussian-process fit", &self.model.describe()), self.notes.clone());
        let validation = posterior
            .leave_one_out()
            .inspect_err(|error| notes.push(format!("there is no leave-one-out check: {error}")))
            .ok();
        page.heading("Fit");
        if !plots::add_fit(&mut page, self.model, posterior.data())? {
            plots::add_forecasts(&mut page, self.model, validation.as_slice(), plots::HELD_OUT);
        }
        if posterior.neighbours().is_none() {
            plots::add_components(&mut page, self.model, posterior)?;
        }
        self.add_model(&mut page);
        if let Some(validation) = validation {
            page.heading("Leave-one-out check").paragraph(
                "Each row is forecast from all the others. That tests filling in between the data, not going beyond them.",
            );
            if posterior.has_few_rows() {
                page.finding(false, "Few rows for the parameters", "The parameters were fitted on these same rows, so this check can flatter the model. `gpreg check --refit` does not.");
            }
            if let Some(uneven) = self.model.uneven_spread(&validation, posterior.data().0) {
                page.finding(false, UNEVEN, &uneven);
            }
            scorecard::add_to_page(&mut page, &validation.summary()?);
        }
        page.notes(&notes);
        Ok(page)
    }
}

fn as_json(posterior: &Posterior, fit: Option<&FitReport>) -> Value {
    let coefficient =
        |c: gp_core::Coefficient| json!({ "term": c.term, "mean": c.mean, "sd": c.std_dev });
    json!({
        "distinct_inputs": posterior.distinct_inputs(),
        "method": posterior.neighbours().map_or("exact", |_| "vecchia"),
        "neighbours": posterior.neighbours(),
        "log_evidence": posterior.evidence().total(),
        "evidence_kind": posterior.evidence().kind(),
        "kernel": posterior.kernel().to_string(),
        "mean": posterior.mean(),
        "noise_variance": posterior.noise_variance(),
        "noise_kernel": posterior.log_noise().map(|noise| noise.kernel().to_string()),
        "jitter": posterior.jitter(),
        "parameters": parameters(posterior).into_iter().map(|p| (p.name, p.value)).collect::<Value>(),
        "coefficients": posterior.coefficients().into_iter().map(coefficient).collect::<Value>(),
        "converged": fit.is_none_or(FitReport::converged),
        "starts": fit.map_or(0, |fit| fit.starts),
        "evaluations": fit.map_or(0, |fit| fit.evaluations),
        "seconds": fit.map_or(0.0, |fit| fit.duration.as_secs_f64()),
    })
}

fn facts(
    model: &Model,
    posterior: &Posterior,
    fit: Option<&FitReport>,
) -> Vec<(&'static str, String)> {
    let evidence = posterior.evidence();
    let noise = match (posterior.noise(), posterior.noise_variance()) {
        (_, Some(variance)) => describe_variance(variance),
        (Noise::Varying(kernel), _) => {
            format!("varies; its log variance has the kernel {kernel:.4}")
        }
        _ => format!("known, from {}", model.columns.noise.as_deref().unwrap_or_default()),
    };
    let search = fit
        .filter(|fit| fit.starts > 0)
        .map_or("none; the parameters were kept".into(), FitReport::describe_search);
    let mut facts = vec![
        ("Kernel", format!("{:.4}", posterior.kernel())),
        ("Mean", format!("{:?}", posterior.mean()).to_lowercase()),
    ];
    facts.extend(
        (!posterior.warp().is_identity()).then(|| ("Warp", format!("{:.4}", posterior.warp()))),
    );
    let approximation =
        |count| ("Method", format!("Vecchia's approximation, with {count} neighbours"));
    facts.extend(posterior.neighbours().map(approximation));
    facts.extend([
        ("Noise", noise),
        ("Evidence", format!("{:.3} ({})", evidence.total(), evidence.kind())),
        ("Search", search),
    ]);
    facts
}

fn parameters(posterior: &Posterior) -> Vec<Parameter> {
    let mut parameters = posterior.parameters();
    for mut parameter in posterior.log_noise().into_iter().flat_map(Posterior::parameters) {
        parameter.name.insert_str(0, "log_noise.");
        parameters.push(parameter);
    }
    parameters
}

fn parameter_grid(posterior: &Posterior, was_fitted: bool) -> Grid {
    let mut grid = Grid::new(&["Parameter", "Value", "State"]);
    for parameter in parameters(posterior) {
        let state = match (parameter.is_free(), was_fitted) {
            (false, _) => "fixed",
            (true, true) => "fitted",
            (true, false) => "kept",
        };
        grid.row([parameter.name, number(parameter.value), state.into()]);
    }
    grid
}

fn coefficient_grid(posterior: &Posterior) -> Option<Grid> {
    let coefficients = posterior.coefficients();
    let mut grid = Grid::new(&["Term of the mean", "Coefficient", "Its sd"]);
    coefficients.iter().for_each(|c| grid.row([c.term.clone(), number(c.mean), number(c.std_dev)]));
    (!coefficients.is_empty()).then_some(grid)
}

//! A fitted model as JSON, as text and as a page.

use gp_core::kernels::Parameter;
use gp_core::nalgebra::DMatrix;
use gp_core::{FitReport, Noise, Stretch, Validation};
use serde_json::{Value, json};

use super::{Model, plots};
use crate::error::{Result, note};
use crate::html::Page;
use crate::options::Common;
use crate::output::Output;
use crate::scorecard;
use crate::text::{Grid, number, printable, quote};

/// The headline of [`Model::uneven_spread`].
pub const UNEVEN: &str = "The bands are uneven";

/// What `fit` and `update` report.
pub struct Report<'a> {
    model: &'a Model,
    /// Absent where the parameters were kept.
    fit: Option<FitReport>,
    notes: Vec<String>,
}

impl<'a> Report<'a> {
    /// Adds the model's own notes to those on its table.
    pub fn new(model: &'a Model, fit: Option<FitReport>, mut notes: Vec<String>) -> Self {
        let own = fit.as_ref().map_or_else(|| model.posterior.notes(), |fit| fit.notes.clone());
        notes.extend(own.iter().map(ToString::to_string));
        notes.extend(
            fit.iter().filter(|fit| !fit.converged()).map(|fit| format!("the search {}", fit.stop)),
        );
        let dates = model.columns.inputs.iter().filter(|(_, dates)| *dates);
        notes.extend(
            dates.map(|(name, _)| format!("{} is in years, so a yearly period is 1", quote(name))),
        );
        if !model.posterior.warp().is_identity() {
            notes.push("the variances and the mean's coefficients are of the warped target".into());
        }
        Self { model, fit, notes }
    }

    /// Prints the notes and the report.
    pub fn print(&self, common: &Common) -> Result<()> {
        self.notes.iter().for_each(|text| note(text));
        Output::create(None)?.finish_with(&if common.json {
            format!("{:#}\n", self.json())
        } else {
            self.text()
        })
    }

    fn json(&self) -> Value {
        let (Model { posterior, columns, .. }, fit) = (self.model, self.fit.as_ref());
        let coefficient =
            |c: gp_core::Coefficient| json!({ "term": c.term, "mean": c.mean, "sd": c.std_dev });
        json!({
            "n": posterior.data().1.len(),
            "distinct_inputs": posterior.distinct_inputs(),
            "method": "exact",
            "target": columns.target,
            "inputs": columns.names(),
            "log_evidence": posterior.evidence().total(),
            "evidence_kind": posterior.evidence().kind(),
            "kernel": posterior.kernel().to_string(),
            "mean": posterior.mean(),
            "warp": posterior.warp(),
            "noise_variance": posterior.noise_variance(),
            "noise_kernel": posterior.log_noise().map(|noise| noise.kernel().to_string()),
            "jitter": posterior.jitter(),
            "parameters": self.parameters().into_iter().map(|p| (p.name, p.value)).collect::<Value>(),
            "coefficients": posterior.coefficients().into_iter().map(coefficient).collect::<Value>(),
            "converged": fit.is_none_or(FitReport::converged),
            "starts": fit.map_or(0, |fit| fit.starts),
            "evaluations": fit.map_or(0, |fit| fit.evaluations),
            "seconds": fit.map_or(0.0, |fit| fit.duration.as_secs_f64()),
            "notes": self.notes,
        })
    }

    fn text(&self) -> String {
        let lines = self
            .facts()
            .into_iter()
            .map(|(label, fact)| format!("{label:9}{}\n", printable(&fact)));
        let coefficients =
            self.coefficient_grid().map_or(String::new(), |grid| format!("\n{grid}"));
        format!(
            "{}\n\n{}\n{}{coefficients}",
            printable(&self.model.describe()),
            lines.collect::<String>(),
            self.parameter_grid()
        )
    }

    /// The page: the fit, its parts, its parameters and its leave-one-out scores.
    pub fn page(&self) -> Result<Page> {
        let mut page = Page::new("Gaussian-process fit", &self.model.describe());
        let (posterior, mut notes) = (&self.model.posterior, self.notes.clone());
        let validation = posterior
            .leave_one_out()
            .inspect_err(|error| notes.push(format!("there is no leave-one-out check: {error}")))
            .ok();
        page.heading("Fit");
        plots::add_fit(&mut page, self.model, validation.as_slice())?;
        plots::add_components(&mut page, self.model)?;
        let mut facts = Grid::new(&["Part", "What it is"]);
        self.facts().into_iter().for_each(|(label, fact)| facts.row([label.into(), fact]));
        page.heading("Model").prose_grid(&facts).grid(&self.parameter_grid());
        if let Some(grid) = self.coefficient_grid() {
            page.grid(&grid);
        }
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

    fn facts(&self) -> Vec<(&'static str, String)> {
        let Model { posterior, columns, .. } = self.model;
        let evidence = posterior.evidence();
        let noise = match (posterior.noise(), posterior.noise_variance()) {
            (_, Some(variance)) => {
                format!("variance {} (sd {})", number(variance), number(variance.sqrt()))
            }
            (Noise::Varying(kernel), _) => {
                format!("varies; its log variance has the kernel {kernel:.4}")
            }
            _ => format!("known, from {}", columns.noise.as_deref().unwrap_or_default()),
        };
        let search = self
            .fit
            .as_ref()
            .filter(|fit| fit.starts > 0)
            .map_or("none; the parameters were kept".into(), FitReport::describe_search);
        let mut facts = vec![
            ("Kernel", format!("{:.4}", posterior.kernel())),
            ("Mean", format!("{:?}", posterior.mean()).to_lowercase()),
        ];
        facts.extend(
            (!posterior.warp().is_identity()).then(|| ("Warp", format!("{:.4}", posterior.warp()))),
        );
        facts.extend([
            ("Noise", noise),
            ("Evidence", format!("{:.3} ({})", evidence.total(), evidence.kind())),
            ("Search", search),
        ]);
        facts
    }

    fn parameters(&self) -> Vec<Parameter> {
        let mut parameters = self.model.posterior.parameters();
        for mut parameter in
            self.model.posterior.log_noise().into_iter().flat_map(gp_core::Posterior::parameters)
        {
            parameter.name.insert_str(0, "log_noise.");
            parameters.push(parameter);
        }
        parameters
    }

    fn parameter_grid(&self) -> Grid {
        let mut grid = Grid::new(&["Parameter", "Value", "State"]);
        for parameter in self.parameters() {
            let state = match (parameter.is_free(), self.fit.is_some()) {
                (false, _) => "fixed",
                (true, true) => "fitted",
                (true, false) => "kept",
            };
            grid.row([parameter.name, number(parameter.value), state.into()]);
        }
        grid
    }

    fn coefficient_grid(&self) -> Option<Grid> {
        let coefficients = self.model.posterior.coefficients();
        let mut grid = Grid::new(&["Term of the mean", "Coefficient", "Its sd"]);
        coefficients
            .iter()
            .for_each(|c| grid.row([c.term.clone(), number(c.mean), number(c.std_dev)]));
        (!coefficients.is_empty()).then_some(grid)
    }
}

impl Model {
    /// Where the errors are small and large for their bands, if that clearly changes along an input.
    pub fn uneven_spread(&self, validation: &Validation, x: &DMatrix<f64>) -> Option<String> {
        let uneven = validation.uneven_spread(x)?;
        let describe = |Stretch { range: (low, high), spread, .. }: Stretch| {
            format!("{spread:.2} from {} to {}", number(low), number(high))
        };
        let (input, least, most) =
            (self.columns.names()[uneven.input], describe(uneven.least), describe(uneven.most));
        let cure = if self.posterior.log_noise().is_some() {
            "--warp"
        } else {
            "--noise varying, or --warp if they grow with the target"
        };
        Some(format!(
            "Along {input}, the ratio of the errors to the forecast sd is {least}, but {most}. Try {cure}."
        ))
    }

    /// What it models, in a line.
    pub fn describe(&self) -> String {
        let (rows, distinct) = (self.posterior.data().1.len(), self.posterior.distinct_inputs());
        let pooled =
            if distinct < rows { format!(" at {distinct} distinct inputs") } else { String::new() };
        let (target, inputs) = (&self.columns.target, self.columns.names().join(", "));
        format!("{target} from {inputs}: an exact model of {rows} rows{pooled}")
    }
}

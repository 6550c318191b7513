//! A fitted model as JSON, as text and as a page.

mod network;
mod posterior;

use gp_core::nalgebra::DMatrix;
use gp_core::{Stretch, Validation};
use serde_json::{Value, json};

use super::{Fitted, Model, Reading};
use crate::error::{Result, note};
use crate::html::Page;
use crate::options::Common;
use crate::output::Output;
use crate::text::{Grid, number, printable, quote};

/// The headline of [`Model::uneven_spread`].
pub const UNEVEN: &str = "The bands are uneven";

/// What `fit` and `update` report.
pub struct Report<'a> {
    model: &'a Model,
    details: Details,
    notes: Vec<String>,
}

/// What each kind of model says of itself.
struct Details {
    json: Value,
    facts: Vec<(&'static str, String)>,
    grids: Vec<Grid>,
    notes: Vec<String>,
}

impl<'a> Report<'a> {
    /// Adds the model's own notes to those on its table.
    fn new(model: &'a Model, mut details: Details, mut notes: Vec<String>) -> Self {
        notes.append(&mut details.notes);
        for input in model.columns.inputs.iter().filter(|input| input.reading == Reading::Dates) {
            notes.push(format!("{} is in years, so a yearly period is 1", quote(&input.name)));
        }
        if !model.predictor().warp().is_identity() {
            notes.push("the variances and the mean's coefficients are of the warped target".into());
        }
        Self { model, details, notes }
    }

    /// Prints the notes and the report.
    pub fn print(&self, common: &Common) -> Result<()> {
        self.notes.iter().for_each(|text| note(text));
        Output::create(None)?.finish_with(&common.render(|| self.json(), || self.text()))
    }

    fn json(&self) -> Value {
        let Model { columns, .. } = self.model;
        let (n, inputs) = (self.model.rows(), columns.input_columns());
        let mut object = json!({ "n": n, "target": columns.target, "inputs": inputs });
        for (key, value) in self.details.json.as_object().into_iter().flatten() {
            object[key] = value.clone();
        }
        object["warp"] = json!(self.model.predictor().warp());
        object["notes"] = json!(self.notes);
        object
    }

    fn text(&self) -> String {
        let mut text = printable(&self.model.describe()) + "\n\n";
        for (label, fact) in &self.details.facts {
            text += &format!("{label:9}{}\n", printable(fact));
        }
        text.extend(self.details.grids.iter().map(|grid| format!("\n{grid}")));
        text
    }

    fn add_model(&self, page: &mut Page) {
        let mut facts = Grid::new(&["Part", "What it is"]);
        for (label, fact) in &self.details.facts {
            facts.row([label.to_string(), fact.clone()]);
        }
        page.heading("Model").prose_grid(&facts);
        for grid in &self.details.grids {
            page.grid(grid);
        }
    }
}

fn describe_variance(variance: f64) -> String {
    format!("variance {} (sd {})", number(variance), number(variance.sqrt()))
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
        let cure = match &self.fitted {
            Fitted::Posterior(posterior)
                if posterior.log_noise().is_none() && posterior.neighbours().is_none() =>
            {
                "--noise varying, or --warp if they grow with the target"
            }
            _ => "--warp",
        };
        Some(format!(
            "Along {input}, the ratio of the errors to the forecast sd is {least}, but {most}. Try {cure}."
        ))
    }

    /// What it models, in a line.
    pub fn describe(&self) -> String {
        let rows = self.rows();
        let kind = match &self.fitted {
            Fitted::Posterior(posterior) => {
                let kind = posterior.neighbours().map_or("an exact model", |_| "a Vecchia model");
                match posterior.distinct_inputs() {
                    distinct if distinct < rows => {
                        format!("{kind} of {rows} rows at {distinct} distinct inputs")
                    }
                    _ => format!("{kind} of {rows} rows"),
                }
            }
            Fitted::Network(_) if rows == 0 => "a network".into(),
            Fitted::Network(_) => format!("a network trained on {rows} rows"),
        };
        format!("{} from {}: {kind}", self.columns.target, self.columns.input_columns().join(", "))
    }
}

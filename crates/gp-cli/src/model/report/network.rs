//! What a network says of itself. Its parameters are those of its best member.

use gp_core::{Stop, Validation};
use gp_deep::nodes::Node;
use gp_deep::{Member, NamedNode, Reach};
use serde_json::{Value, json};

use super::{Details, Report, describe_variance};
use crate::error::Result;
use crate::html::Page;
use crate::model::{Model, Rows, deformation, plots};
use crate::text::{Grid, number};

impl<'a> Report<'a> {
    /// `method` is the name that `--method` has for it, or `network`.
    pub fn network(
        model: &'a Model,
        network: &gp_deep::Model,
        method: &str,
        fit: &gp_deep::Report,
        notes: Vec<String>,
    ) -> Result<Self> {
        let (best, target) = (&network.members()[0], network.target(0)?);
        let (experts, members) = (best.inducing_locations(), network.members().len());
        let points: usize = experts.iter().map(|expert| expert.nrows()).sum();
        let (kernel, noise) = (network.kernel(), target.noise_variance().unwrap_or_default());
        let parameters = best.parameters_in_data_units();
        let json = json!({
            "method": method,
            "log_evidence": fit.bound,
            "evidence_kind": "bound",
            "kernel": kernel.as_ref().map(ToString::to_string),
            "noise_variance": noise,
            "inducing": points,
            "experts": experts.len(),
            "members": members,
            "walks": best.reaches().iter().map(|walk| json!({ "node": walk.node, "reach": walk.share(), "linearisation_holds": walk.linearisation_holds() })).collect::<Value>(),
            "jitter": best.nugget(),
            "parameters": parameters.iter().map(|(name, values)| (name.clone(), json!(values))).collect::<Value>(),
            "converged": fit.stop == Stop::Converged,
            "starts": fit.starts,
            "evaluations": fit.steps,
            "seconds": fit.duration.as_secs_f64(),
        });

        let shared = if experts.len() > 1 {
            format!(", in {} experts", experts.len())
        } else {
            String::new()
        };
        let mut facts = vec![(
            "Nodes",
            network.network().nodes().iter().map(describe_node).collect::<Vec<_>>().join("; "),
        )];
        facts.extend(kernel.map(|kernel| ("Kernel", format!("{kernel:.4}"))));
        facts.push(("Inducing", format!("{points} points{shared}")));
        facts.extend((members > 1).then(|| ("Mixture", describe_mixture(network.members()))));
        facts.extend(best.reaches().iter().map(|walk| ("Reach", describe_reach(walk))));
        facts.extend(
            (!target.warp().is_identity()).then(|| ("Warp", format!("{:.4}", target.warp()))),
        );
        facts.extend([
            ("Noise", describe_variance(noise)),
            ("Evidence", format!("{:.3} (a variational bound, with the log priors)", fit.bound)),
            ("Training", fit.describe_search()),
        ]);
        let mut grid = Grid::new(&["Parameter", "Value"]);
        for (name, values) in parameters {
            grid.row([name, values.into_iter().map(number).collect::<Vec<_>>().join(", ")]);
        }
        let details = Details {
            json,
            facts,
            grids: vec![grid],
            notes: fit.notes.iter().map(ToString::to_string).collect(),
        };
        Ok(Self::new(model, details, notes))
    }

    /// The page: the fit, any deformation, and the parameters.
    pub fn network_page(&self, network: &gp_deep::Model, rows: &Rows) -> Result<Page> {
        let mut page = Page::new("Gaussian-process network", &self.model.describe());
        page.heading("Fit");
        if !plots::add_fit(&mut page, self.model, (&rows.x, &rows.y))? {
            let fitted =
                Validation::new(rows.y.clone(), self.model.predictor().observed(rows.inputs())?)?;
            plots::add_forecasts(
                &mut page,
                self.model,
                &[fitted],
                "These are the training rows, so they flatter the model.",
            );
        }
        deformation::add(&mut page, self.model, &network.members()[0], &rows.x)?;
        self.add_model(&mut page);
        page.heading("Checking").paragraph("A network has no leave-one-out check. Hold some rows back, and run `gpreg check --test` on them.");
        page.notes(&self.notes);
        Ok(page)
    }
}

fn describe_node(NamedNode { name, reads, node, .. }: &NamedNode) -> String {
    let kind = match node {
        Node::Gp(gp) => format!("a {} GP", gp.kernel),
        other => json!(other)["type"].as_str().unwrap_or_default().replace('_', " "),
    };
    if reads.is_empty() {
        format!("{name}: {kind}")
    } else {
        format!("{name}: {kind} on {}", reads.join(", "))
    }
}

fn describe_reach(walk: &Reach) -> String {
    let verdict = match (walk.is_exact, walk.linearisation_holds()) {
        (true, _) => "in one step, whose variance is exact at any reach",
        (_, true) => "within the 0.2 to which its linearisation holds",
        _ => "past the 0.2 to which its linearisation holds",
    };
    format!("{} goes {:.2} of its field's range, {verdict}", walk.node, walk.share())
}

fn describe_mixture(members: &[Member]) -> String {
    let places: usize = members.iter().map(Member::weight).sum();
    let is_alike =
        |member: &&Member| member.network().nodes().len() == members[0].network().nodes().len();
    let starts = members.iter().filter(is_alike).count();
    let flat = match places - starts {
        0 => String::new(),
        weight => format!(", and a flat model with {weight}/{places} of the weight"),
    };
    format!("the best {starts} of the starts{flat}; the figures here are of the best")
}

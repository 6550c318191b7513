//! One and two layers on Walker Lake, with 16 local experts and a Box–Cox warp.

use anyhow::Result;
use gp_benches::data::Data;
use gp_benches::networks::walker_lake::{self, Layers, shifted};
use gp_core::Predictor;
use gp_deep::{Method, Model, Preset, Training};
use gp_scoring::{Normal, coverage};

use super::statistics::Accuracy;
use super::{EXACT_GP, exact_gp, for_each};
use crate::gates::Section;

const REALIZATIONS: usize = 50;
const SETS: u64 = 3;
/// What the 90% intervals for a measurement must cover.
const COVERAGE: (f64, f64) = (0.85, 0.95);

struct Case {
    layers: Layers,
    steps: usize,
    /// The RMSE, coverage and CRPS of its values. The marginal rule has no realizations.
    figures: Option<([f64; 3], [&'static str; 3])>,
}

#[rustfmt::skip]
const CASES: [Case; 6] = [
    Case { layers: Layers::Flat, steps: 100, figures: Some(([170.4, 0.49, 100.7], ["168.9 to 170.0", "0.51 to 0.52", "97.9 to 99.7"])) },
    Case { layers: Layers::Joint, steps: 100, figures: Some(([163.0, 0.6, 91.8], ["162.5 to 163.9", "0.59 to 0.62", "90.6 to 92.7"])) },
    Case { layers: Layers::Marginal, steps: 100, figures: None },
    Case { layers: Layers::Flat, steps: 400, figures: Some(([162.0, 0.32, 102.2], ["161.7 to 162.2", "0.34", "100.5 to 101.2"])) },
    Case { layers: Layers::Joint, steps: 400, figures: Some(([158.5, 0.39, 95.8], ["158.2 to 158.9", "0.37 to 0.41", "94.8 to 96.5"])) },
    Case { layers: Layers::Marginal, steps: 400, figures: None },
];

impl Case {
    fn name(&self) -> String {
        format!("{:?}, {} steps", self.layers, self.steps)
    }
}

pub fn compute(section: &mut Section) -> Result<()> {
    section.text(
        "V + 1 at the 470 samples, under Box–Cox, on 16 experts that are blocks of a 10 m lattice. The \
         flat model is a `matern32` GP. The others give it an `rbf` GP of two outputs beside the \
         coordinates, by the joint or the marginal rule. First, 50 antithetic realizations as values, \
         which leave out the noise and so cover little. They are scored at every 20th node of the exhaustive grid, \
         and averaged over three sets. Ours carry more of the reported variance than the record's, so \
         each tolerance is on the worse side only. The exact GP has no warp, and its row is of its \
         latent law.",
    );
    let (train, grid) = (shifted(walker_lake::samples()?), shifted(walker_lake::grid()?));
    let test = grid.select(|node| node % 20 == 0);
    let models = for_each(&CASES, |case| {
        Ok(case
            .layers
            .network()?
            .fit(
                &train.for_network(),
                &Training::default().steps(case.steps).hold("f.target_mean"),
            )?
            .0)
    })?;
    let mut flat = None;
    for (case, model) in CASES.iter().zip(&models) {
        let Some((published, reference)) = case.figures else { continue };
        let ours = score_values(model, &test)?;
        let rows = ours.report(section, &case.name(), 1);
        for (place, row) in rows.iter_mut().enumerate() {
            row.published(published[place]).reference(reference[place]);
        }
        let ([rmse, covered, crps], tidy) = (rows, |limit: f64| (100.0 * limit).round() / 100.0);
        rmse.at_most(tidy(published[0] + 3.0));
        covered.at_least(tidy(published[1] - 0.06));
        crps.at_most(tidy(published[2] + 4.0));
        if case.layers == Layers::Flat {
            flat = Some(ours);
        } else {
            rmse.require("below the flat model's", flat.is_some_and(|flat| ours.rmse < flat.rmse));
            crps.require("below the flat model's", flat.is_some_and(|flat| ours.crps < flat.crps));
        }
    }
    let exact = exact_gp(&train)?;
    let latent = exact.predict_latent(&test.x)?;
    Accuracy::of(&test.y, &Normal::from_std_dev(latent.mean(), latent.std_dev())?)?
        .report(section, EXACT_GP, 1);

    section.text(
        "As forecasts of a measurement (`predict_observed`). The RMSE and the CRPS are at the same \
         nodes, and the coverage is of all 78,000. At 100 \
         steps the bands are still narrowing, and the reference's flat model covers 0.96 too.",
    );
    let as_measurements = |model: &dyn Predictor| {
        let [on_test, on_grid] = [&test, &grid].map(|at| model.observed((&at.x).into()));
        let coverage = coverage(&grid.y, &on_grid?, 0.9)?.fraction;
        anyhow::Ok(Accuracy { coverage, ..Accuracy::of(&test.y, &on_test?)? })
    };
    for (case, model) in CASES.iter().zip(&models) {
        let name = format!("{}, measured", case.name());
        let [rmse, covered, crps] = as_measurements(model)?.report(section, &name, 1);
        if case.layers == Layers::Marginal {
            // Training by that rule magnifies rounding.
            rmse.slack(1.5);
            covered.slack(0.005);
            crps.slack(1.0);
        } else {
            covered.between(COVERAGE.0, COVERAGE.1);
        }
    }
    as_measurements(&exact)?.report(section, &format!("{EXACT_GP}, measured"), 1);

    section.text("The same for the presets, with all their defaults and so with no warp.");
    let presets = [
        ("`vgp`", Preset::new(Method::Flat)),
        ("`vgp` on 4 experts", Preset { experts: Some(4), ..Preset::new(Method::Flat) }),
        ("`deep`", Preset::new(Method::Deep)),
        ("`walk`", Preset::new(Method::Walk)),
    ];
    for (name, preset) in presets {
        let model = preset.fit(&train.for_network())?.0;
        let [rmse, covered, crps] = as_measurements(&model)?.report(section, name, 0);
        covered.slack(0.005).between(COVERAGE.0, COVERAGE.1);
        rmse.slack(1.0);
        crps.slack(1.0);
    }
    Ok(())
}

fn score_values(model: &Model, test: &Data) -> Result<Accuracy> {
    let sets = for_each(0..SETS, |seed| {
        Accuracy::of_samples(&test.y, &model.target(0)?.values(&test.x, REALIZATIONS, seed)?)
    })?;
    Ok(Accuracy::average(&sets))
}

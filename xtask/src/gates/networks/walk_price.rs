//! Four ways to keep a walk from folding the inputs further than the data warrant.

use anyhow::Result;
use gp_benches::networks::folded::{Design, Ranges, Rule, STORED, Shape};
use gp_deep::nodes::Walk;

use super::holes::{HoleScores, mean_score, stored_surveys};
use super::{EXACT_GP, for_each};
use crate::gates::Section;
use crate::gates::figure::figure;

const UNPRICED: Design = Design::new(Shape::Walk, Rule::Joint);

/// A price, its mean score and its calibration on each set. The record and the reference agree on them.
const PRICES: [(&str, Design, f64, [f64; 3]); 4] = [
    ("No price", UNPRICED, -11.21, [1.97, 2.74, 1.59]),
    (
        "Displacement term",
        Design { rule: Rule::Displacement, ..UNPRICED },
        -10.73,
        [1.26, 2.24, 1.14],
    ),
    (
        "Leaf ranges held at 1",
        Design { ranges: Ranges::Held, ..UNPRICED },
        -5.0,
        [0.35, 1.17, 0.49],
    ),
    ("Isotropic leaf", Design::ISOTROPIC_WALK, -6.14, [0.58, 1.14, 0.46]),
];

/// The published score, median and reach of the first prices, on the first set.
const PUBLISHED: [&str; 2] = ["-11.28, -1.46, 0.26", "-10.46, -5.59, 0.29"];

pub fn compute(section: &mut Section) -> Result<()> {
    section.text(
        "The folded section's walk under the joint rule, on the three stored training sets and from \
         one start. The isotropic leaf is the record's final design, and our default.",
    );
    let (surveys, mut details) = (stored_surveys()?, Vec::new());
    for (place, (price, design, score, calibrations)) in PRICES.into_iter().enumerate() {
        let models = for_each(&surveys, |survey| design.fit(survey, 0))?;
        let runs = for_each(models.iter().zip(&surveys), |(model, on)| HoleScores::of(model, on))?;
        let row = section.row(format!("{price}: mean score"), mean_score(&runs), 2);
        row.published(score).near(score, 0.3);
        for ((set, run), calibration) in STORED.iter().zip(&runs).zip(calibrations) {
            let row = section.row(format!("{price}: calibration, set {set}"), run.calibration, 2);
            row.published(calibration).near(calibration, 0.1);
        }
        let Walk { steps, step, .. } = Walk::default();
        let reach = steps as f64 * step * models[0].members()[0].parameter("walk.amplitude")?[0];
        let ours = [runs[0].score, runs[0].median, reach].map(|value| figure(value, 2));
        let published = PUBLISHED.get(place).copied().unwrap_or_default();
        details.push([&[price.into()][..], &ours, &[published.into()]].concat());
    }
    let exact = HoleScores::of_exact_gp(&surveys)?;
    section.row(format!("{EXACT_GP}: mean score"), mean_score(&exact), 2).reference(-4.4);

    section.text(
        "On set 2026. A median hole far above the mean shows that a few holes are forecast very badly. \
         The reach is the distance that a field of size 1 would move a point.",
    );
    let [score, median] = [exact[0].score, exact[0].median].map(|value| figure(value, 2));
    details.push(vec![EXACT_GP.into(), score, median, String::new(), String::new()]);
    section.table(&["Model", "Score", "Median", "Reach", "Published"], details);
    Ok(())
}

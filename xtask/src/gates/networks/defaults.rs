//! The presets, with nothing tuned, on stored and on fresh folded sections.

use anyhow::Result;
use gp_benches::networks::folded::{Design, Rule, STORED, Shape, Survey};
use gp_deep::{Method, Preset};
use rand::{SeedableRng, rngs::StdRng};

use super::holes::{HoleScores, mean_score, stored_surveys};
use super::statistics::mean;
use super::{EXACT_GP, for_each};
use crate::gates::Section;

/// How far a score may move with rounding. The stopping rule and the choice among starts magnify it.
const SLACK: f64 = 0.3;
/// The same for the walk on fresh sections, where another start may join other layers.
const WALK_SLACK: f64 = 1.5;

pub fn compute(section: &mut Section) -> Result<()> {
    section.text("`Preset::new(method).fit`, on the folded section's three stored training sets:");
    let stored = stored_surveys()?;
    let (walk, exact) = (fit_preset(Method::Walk, &stored)?, HoleScores::of_exact_gp(&stored)?);
    for (set, run) in STORED.iter().zip(&walk) {
        section.row(format!("Walk: score, set {set}"), run.score, 1).slack(SLACK);
    }
    section.row("Walk: mean score", mean_score(&walk), 1).slack(SLACK).at_least(-3.0);
    section.row(format!("{EXACT_GP}: mean score"), mean_score(&exact), 2).reference(-4.4);

    section.text(
        "On ten fresh sections (seeds 101 to 110), each with 16 training holes and 200 new ones of its \
         own. The flat model is that of the folded section's gate, on 30 k-means centres.",
    );
    let fresh: Vec<_> =
        (101..=110).map(|seed| Survey::drawn(&mut StdRng::seed_from_u64(seed))).collect();
    let exact = mean_score(&HoleScores::of_exact_gp(&fresh)?);
    let flat = mean_score(&HoleScores::of_design(Design::new(Shape::Flat, Rule::Joint), &fresh)?);
    let (walk, deep) = (fit_preset(Method::Walk, &fresh)?, fit_preset(Method::Deep, &fresh)?);
    let calibration = |runs: &[HoleScores]| mean(runs.iter().map(|run| run.calibration));
    section.row(format!("{EXACT_GP}: mean score"), exact, 2);
    section.row("Walk: mean score", mean_score(&walk), 1).slack(WALK_SLACK);
    section
        .row("Walk: gain over the exact GP", mean_score(&walk) - exact, 1)
        .slack(WALK_SLACK)
        .at_least(1.5);
    section.row("Walk: mean z²", calibration(&walk), 1).between(0.5, 1.5);
    section.row("Flat, 30 points: mean score", flat, 2);
    let row = section.row("Deep: mean score", mean_score(&deep), 1).slack(SLACK);
    row.require("above the flat model's", mean_score(&deep) > flat);
    section.row("Deep: mean z²", calibration(&deep), 1);
    Ok(())
}

fn fit_preset(method: Method, surveys: &[Survey]) -> Result<Vec<HoleScores>> {
    for_each(surveys, |survey| {
        HoleScores::of(&Preset::new(method).fit(&survey.train.for_network())?.0, survey)
    })
}

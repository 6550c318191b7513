//! The folded section's networks with more inducing points, beside the model that a user tries first.

use anyhow::Result;
use gp_benches::networks::folded::{Design, Rule, Shape};

use super::EXACT_GP;
use super::holes::{HoleScores, mean_score, stored_surveys};
use crate::gates::Section;
use crate::gates::figure::figure;

pub fn compute(section: &mut Section) -> Result<()> {
    section.text(
        "A flat model on 30 points is a weak rival. These are the folded section's scores on each \
         stored training set, from one start, with no criterion. The 80 points are our own k-means \
         centres, so they are not the reference's. Its exact GP is scikit-learn's.",
    );
    let stored = stored_surveys()?;
    let denser: Vec<_> = stored.iter().map(|survey| survey.with_points(80)).collect();
    let mut rows = vec![cells(EXACT_GP, &HoleScores::of_exact_gp(&stored)?, "-4.94, -4.63, -3.62")];
    let joint = |shape| Design::new(shape, Rule::Joint);
    for (name, design, surveys, reference) in [
        ("Isotropic walk, 30 points", Design::ISOTROPIC_WALK, &stored, "-6.20, -7.73, -4.49"),
        ("Flat, 80", joint(Shape::Flat), &denser, "-6.02, -6.55"),
        ("GP on a GP, 80", joint(Shape::Stacked), &denser, "-8.02, -7.15"),
        ("Beside the coordinates, 80", joint(Shape::Beside), &denser, "-6.25, -7.68"),
        ("Isotropic walk, 80", Design::ISOTROPIC_WALK, &denser, "-1.89, -6.73, -0.28"),
    ] {
        rows.push(cells(name, &HoleScores::of_design(design, surveys)?, reference));
    }
    section
        .table(&["Model", "Set 2026", "Set 1", "Set 2", "Mean", "Calibrations", "Reference"], rows);
    Ok(())
}

fn cells(model: &str, runs: &[HoleScores], reference: &str) -> Vec<String> {
    let scores = runs.iter().map(|run| run.score).chain([mean_score(runs)]);
    let calibrations: Vec<String> = runs.iter().map(|run| figure(run.calibration, 2)).collect();
    let mut cells = vec![model.into()];
    cells.extend(scores.map(|score| figure(score, 2)));
    cells.extend([calibrations.join(", "), reference.into()]);
    cells
}

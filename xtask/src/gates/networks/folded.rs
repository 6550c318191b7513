//! The joint rule against the marginal one, on the folded section.

use anyhow::Result;
use gp_benches::networks::folded::{Design, Rule, STORED, Shape, Survey};

use super::holes::HoleScores;
use super::statistics::median;
use super::{EXACT_GP, exact_gp, for_each};
use crate::gates::Section;
use crate::gates::section::Row;

const STARTS: u64 = 5;

/// A network under both rules. Its figures are the joint score and calibration, then the marginal.
struct Twins {
    shape: Shape,
    joint: Rule,
    published: [f64; 4],
    reference: [&'static str; 4],
    /// The criteria of the joint score and calibration.
    criteria: [fn(&mut Row) -> &mut Row; 2],
}

const TWINS: [Twins; 3] = [
    Twins {
        shape: Shape::Stacked,
        joint: Rule::Joint,
        published: [-8.99, 1.19, -25.39, 5.34],
        reference: ["-9.13 to -8.96", "1.19 to 1.23", "-41.8 to -20.8", "4.0 to 8.2"],
        criteria: [|row| row.between(-9.4, -8.7), |row| row.between(1.0, 1.5)],
    },
    Twins {
        shape: Shape::Beside,
        joint: Rule::Joint,
        published: [-11.12, 1.31, -18.92, 3.17],
        reference: ["-11.59 to -7.96", "1.06 to 1.46", "-20.6 to -11.4", "2.3 to 3.5"],
        criteria: [|row| row.above(-11.8), |row| row.between(1.0, 1.5)],
    },
    Twins {
        shape: Shape::Walk,
        joint: Rule::Displacement,
        published: [-10.46, 1.26, -31.65, 6.04],
        reference: ["-10.46", "1.26", "-31.69", "6.05"],
        criteria: [|row| row, |row| row],
    },
];

pub fn compute(section: &mut Section) -> Result<()> {
    section.text(
        "Layers bent by a sine are sampled at 12 depths in each of 16 holes (`folded_2026.csv`), and \
         forecast in 200 new holes. The score is the sum of a new hole's log densities, averaged over \
         the holes: higher is better. The calibration is the mean of z², which is above 1 where the \
         bands are too narrow. The networks have `rbf` nodes on the 30 stored inducing points, raw \
         coordinates and a range for each column. They take 2,000 steps with the target's mean and sd \
         held. The hidden GP has two outputs, and here the walk pays for its displacement. Our figures \
         for the deep networks are medians of five starts, and the reference's ranges are over twelve.",
    );
    let survey = Survey::stored(STORED[0])?;
    let exact = HoleScores::of(&exact_gp(&survey.train)?, &survey)?;
    section.row(format!("{EXACT_GP}: score"), exact.score, 2).reference(-4.94);
    section.row(format!("{EXACT_GP}: calibration"), exact.calibration, 2);
    let flat = HoleScores::of(&Design::new(Shape::Flat, Rule::Joint).fit(&survey, 0)?, &survey)?;
    section.row("Flat: score", flat.score, 2).published(-12.17).near(-12.17, 0.05);
    section.row("Flat: calibration", flat.calibration, 2).published(0.85).near(0.85, 0.02);

    for Twins { shape, joint, published, reference, criteria } in TWINS {
        let [joint_score, joint_calibration] = medians(Design::new(shape, joint), &survey)?;
        let [score, calibration] = medians(Design::new(shape, Rule::Marginal), &survey)?;
        let figures = [
            ("joint: score", joint_score),
            ("joint: calibration", joint_calibration),
            ("marginal: score", score),
            ("marginal: calibration", calibration),
        ];
        for (place, (quantity, ours)) in figures.into_iter().enumerate() {
            let row = section.row(format!("{}, {quantity}", shape.name()), ours, 2);
            row.published(published[place]).reference(reference[place]);
            // Training by the marginal rule magnifies rounding.
            match place {
                0 | 1 => criteria[place](row),
                2 => row.slack(4.0).require("below the joint score", score < joint_score),
                _ => row.slack(0.6).above(2.0),
            };
        }
    }
    Ok(())
}

/// The median score and calibration over the starts.
fn medians(design: Design, survey: &Survey) -> Result<[f64; 2]> {
    let runs = for_each(0..STARTS, |start| HoleScores::of(&design.fit(survey, start)?, survey))?;
    Ok([median(runs.iter().map(|run| run.score)), median(runs.iter().map(|run| run.calibration))])
}

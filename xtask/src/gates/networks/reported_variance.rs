//! A deep network's latent variance, against sampling its hidden layer and against its realizations.

use anyhow::Result;
use gp_benches::networks::Family;
use gp_benches::networks::folded::{Design, Rule, STORED, Shape, Survey};
use gp_deep::Member;
use nalgebra::DMatrix;
use rand::{SeedableRng, rngs::StdRng};

use super::holes::{HoleScores, stored_surveys};
use super::sampling::Law;
use super::statistics::mean;
use super::weights::{Weights, inverse_root, ranges, squared_norms};
use super::{EXACT_GP, for_each};
use crate::gates::Section;
use crate::gates::figure::figure;

const DRAWS: usize = 4000;
/// The variances are compared at every eighth new sample.
const STRIDE: usize = 8;

pub fn compute(section: &mut Section) -> Result<()> {
    section.text(
        "The folded section's networks, trained from one start with the first moment alone or with the \
         conditioned second moment. Each ratio is of variances of the function, averaged over 300 new \
         samples. For Monte Carlo we draw the leaf's parent 4,000 times, jointly at a sample and at \
         the inducing locations, from the normal law that it hands on; for a walk that law is the \
         linearised one. We read the leaf with the exact kernel k at each draw, and take the mean of \
         the variances plus the variance of the means. The leaf's ranges, bias and pseudo-noise D are \
         always held. The model does not say what else to hold, so there are two answers:",
    );
    section.text(
        "- **Weights held.** α and B = K + D keep their values under the expected kernel K. A draw has \
         the mean k α and the variance max(1 − k B⁻¹ kᵀ, 0). The conditioned second moment holds \
         these too, but averages k over the inducing inputs where we draw them.\n\
         - **Data held.** The pseudo-observations B α keep their values, and each draw conditions an \
         exact GP on them, with the noise D and the kernel among its own inducing inputs.",
    );
    section.text(
        "The last ratio is that of 4,000 of `Target::realizations`. With the first moment it must lie \
         from 0.9 to 1.1.",
    );
    let (surveys, mut rows) = (stored_surveys()?, Vec::new());
    let opening = |model: &str, moment: &str, set: u64, scores: HoleScores| {
        let figures = [scores.score, scores.calibration].map(|value| figure(value, 2));
        [&[model.into(), moment.into(), set.to_string()][..], &figures].concat()
    };
    let joint = |shape| Design::new(shape, Rule::Joint);
    for design in [joint(Shape::Stacked), joint(Shape::Beside), Design::ISOTROPIC_WALK] {
        for (moment, rule) in [("first", Rule::Joint), ("second", Rule::Conditioned)] {
            let runs = for_each(&surveys, |survey| compare(Design { rule, ..design }, survey))?;
            for (set, (scores, ratios)) in STORED.into_iter().zip(runs) {
                let (name, mut result) = (design.shape.name(), String::new());
                if rule == Rule::Joint {
                    let met = (0.9..=1.1).contains(&ratios[2]);
                    result = section.judge(format!("{name}, set {set}: realizations"), met);
                }
                let mut cells = opening(name, moment, set, scores);
                cells.extend(ratios.map(|ratio| figure(ratio, 2)).into_iter().chain([result]));
                rows.push(cells);
            }
        }
    }
    for (set, scores) in STORED.into_iter().zip(HoleScores::of_exact_gp(&surveys)?) {
        rows.push([opening(EXACT_GP, "", set, scores), vec![String::new(); 4]].concat());
    }
    let ratios = ["Reported / weights held", "Reported / data held", "Realizations / reported"];
    let header = [&["Model", "Moment", "Set", "Score", "Calibration"][..], &ratios, &["Result"]];
    section.table(&header.concat(), rows);
    Ok(())
}

/// A trained network's scores, and its three ratios.
fn compare(design: Design, survey: &Survey) -> Result<(HoleScores, [f64; 3])> {
    let (model, at) = (design.fit(survey, 0)?, survey.test.select(|row| row % STRIDE == 0).x);
    let member = &model.members()[0];
    let reported = member.moments("f", &at)?.variance.mean();
    let [weights_held, data_held] = sampled_variances(member, design.shape.parent(), &at)?;
    let realized = model.target(0)?.realizations(&at, DRAWS, 0)?.column_variance().mean();
    let in_target_units = mean(model.predict_latent(&at)?.std_dev().iter().map(|sd| sd * sd));
    let ratios = [reported / weights_held, reported / data_held, realized / in_target_units];
    Ok((HoleScores::of(&model, survey)?, ratios))
}

/// The leaf's average variance over draws of its parent, with its weights held and with its data held.
fn sampled_variances(member: &Member, parent: &str, at: &DMatrix<f64>) -> Result<[f64; 2]> {
    let (rng, columns) = (&mut StdRng::seed_from_u64(0), member.expert_signal(parent, 0, at)?);
    let each = columns.iter().zip(ranges(member, "f", Family::Rbf, columns.len())?);
    let inputs: Vec<_> =
        each.map(|(column, range)| Law::of_signal(column).draw(DRAWS, rng) / range).collect();

    let Weights { alpha, noise, noisy_gram, .. } = Weights::of(member, "f", 0)?;
    let (rows, points) = (at.nrows(), alpha.len());
    let (observations, held_root) = (&noisy_gram * &alpha, inverse_root(&noisy_gram)?);
    let mut totals = [(); 2].map(|()| (DMatrix::zeros(rows, DRAWS), 0.0));
    for draw in 0..DRAWS {
        let drawn = DMatrix::from_fn(rows + points, inputs.len(), |location, input| {
            inputs[input][(draw, location)]
        });
        let kernel = Family::Rbf.between(&drawn, &drawn.rows(rows, points).into());
        let own_root = inverse_root(&(kernel.rows(rows, points) + DMatrix::from_diagonal(&noise)))?;
        let (cross, own_alpha) =
            (kernel.rows(0, rows).into_owned(), &own_root * own_root.tr_mul(&observations));
        let readings = [(&alpha, &held_root), (&own_alpha, &own_root)];
        for ((means, variance), (alpha, root)) in totals.iter_mut().zip(readings) {
            means.set_column(draw, &(&cross * alpha));
            *variance +=
                squared_norms(&cross, root).map(|explained| (1.0 - explained).max(0.0)).mean();
        }
    }
    Ok(totals.map(|(means, variance)| variance / DRAWS as f64 + means.column_variance().mean()))
}

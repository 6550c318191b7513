//! The motorcycle impact again, by ten folds, with constant noise and with noise that varies.

use anyhow::Result;
use gp_benches::data::{self, Csv, Data};
use gp_benches::models::{centered, fit_once, start};
use gp_core::kernels::rbf;
use gp_core::{Gp, Mean, Noise, Observed, Warp};
use gp_scoring::log_score;

use super::Section;
use super::measures::{Skill, mean_width};

/// Scores of all the rows, each forecast by the model of the other folds.
struct Scores {
    skill: Skill,
    log_score: f64,
    early_width: f64,
}

pub fn compute(section: &mut Section) -> Result<()> {
    section.text(
        "One noise variance makes the band too wide before the impact and too narrow during it. Each \
         of the ten folds in `mcycle.csv` is forecast by `2000·RBF(5)`, refitted on the other nine. \
         The reference for varying noise has an RBF kernel on the log variance; ours is the default, \
         `Noise::varying()`. The gain is in the spread: the RMSE does not improve.",
    );
    let (data, kernel) = (data::motorcycle()?, start(2000.0) * rbf(start(5.0)));
    let constant = cross_validate(&centered(kernel.clone(), start(500.0))?, &data)?;
    section.row("Constant: RMSE", constant.skill.rmse(), 2).reference("23.30");
    section.row("Constant: CRPS", constant.skill.crps, 3).near(12.949, 0.01);
    section.row("Constant: log score", constant.log_score, 3).near(4.594, 0.01);
    section.row("Constant: 95% coverage", constant.skill.coverage[2].fraction, 2).reference(0.92);
    section.row("Constant: band's width before 14 ms", constant.early_width, 1).reference(94.2);

    let varying =
        cross_validate(&Gp::new(kernel, Noise::varying())?.with_mean(Mean::Average), &data)?;
    section.row("Varying: RMSE", varying.skill.rmse(), 2).reference(23.44);
    section.row("Varying: CRPS", varying.skill.crps, 2).reference(12.186).at_most(12.4);
    section.row("Varying: log score", varying.log_score, 2).reference(4.248).at_most(4.35);
    section
        .row("Varying: 95% coverage", varying.skill.coverage[2].fraction, 2)
        .reference(0.97)
        .between(0.92, 0.99);
    section
        .row("Varying: band's width before 14 ms", varying.early_width, 1)
        .reference(10.8)
        .at_most(25.0);
    Ok(())
}

fn cross_validate(gp: &Gp, data: &Data) -> Result<Scores> {
    let folds = Csv::open("mcycle")?.numbers("fold")?;
    let (mut mean, mut sd) = (vec![0.0; folds.len()], vec![0.0; folds.len()]);
    for fold in (0..10).map(f64::from) {
        let forecast =
            fit_once(gp, &data.select(|row| folds[row] != fold))?.predict_observed(&data.x)?;
        for row in (0..folds.len()).filter(|&row| folds[row] == fold) {
            (mean[row], sd[row]) = (forecast.mean()[row], forecast.std_dev()[row]);
        }
    }
    let early = data.x.iter().filter(|&&time| time < 14.0).count();
    let first = |rows: usize| {
        Observed::from_warped(mean[..rows].into(), sd[..rows].into(), Warp::default())
    };
    let (y, forecast) = (&data.y, first(folds.len())?);
    Ok(Scores {
        skill: Skill::of_forecast(y, &forecast)?,
        log_score: log_score(y, &forecast)?.mean(),
        early_width: mean_width(&first(early)?)?,
    })
}

//! Vecchia's approximation, on data that an exact model cannot take.

use std::process;

use anyhow::{Context, Result};
use gp_benches::data;
use gp_benches::large::{self, CALIFORNIA_KERNEL, Field, SATELLITE_SOURCE, vecchia};
use gp_benches::models::fit_with_restarts;
use gp_benches::timing::time;

use super::Section;
use super::figure::rough_figure;
use super::measures::Skill;
use crate::workspace::peak_memory;

/// How far a score may move with rounding, which can change the order and the neighbours.
const SLACK: f64 = 0.005;
const GAP_SLACK: f64 = 0.03;
const SUM_SLACK: f64 = 0.1;

const SATELLITE_KERNELS: [&str; 4] = [
    "matern12",
    "matern12(azimuth=0)",
    "matern32(azimuth=0) + matern12(azimuth=0)",
    "matern32(azimuth=0) + matern32(azimuth=0) + matern12(azimuth=0)",
];

pub fn compute_california(section: &mut Section) -> Result<()> {
    section.text(
        "All 16,512 training rows in their raw units, with `matern32 + matern12(on=[latitude, \
         longitude])`, a constant mean, and the default search and neighbours. The reference is an \
         exact model with that kernel. scikit-learn's histogram boosting has an RMSE of 0.461.",
    );
    let (train, test) = data::california(usize::MAX)?;
    let (seconds, skill) =
        time(|| Skill::of(&fit_with_restarts(&vecchia(CALIFORNIA_KERNEL)?, &train)?, &test));
    let skill = skill?;
    section.row("RMSE", skill.rmse(), 3).slack(SLACK).reference(0.388).at_most(0.41);
    section.row("CRPS", skill.crps, 3).slack(SLACK);
    section.row("95% coverage", skill.coverage[2].fraction, 3).slack(SLACK);
    let outcome = section.judge(format!("{seconds:.0} s for the fit and forecast"), seconds < 60.0);
    section.table(
        &["Criterion", "Result"],
        [vec!["Fit and forecast in under a minute".into(), outcome]],
    );
    Ok(())
}

pub fn compute_satellite(section: &mut Section) -> Result<()> {
    section.text(SATELLITE_SOURCE);
    let Some((train, test)) = large::satellite()? else {
        section.is_skipped = true;
        return Ok(());
    };
    section.text(
        "With GPBoost 1.8's model, which gives the reference: an isotropic exponential kernel, the \
         average subtracted, and 30 neighbours.",
    );
    let skill = Skill::of(&fit_with_restarts(&large::exponential()?, &train)?, &test)?;
    section.row("RMSE", skill.rmse(), 3).slack(GAP_SLACK).reference(1.638).at_most(1.66);
    section.row("CRPS", skill.crps, 3).slack(GAP_SLACK).reference(0.832).at_most(0.85);
    section.row("95% coverage", skill.coverage[2].fraction, 3).slack(GAP_SLACK).reference(0.949);

    section.text(
        "Richer kernels, each with a constant mean and the default search and neighbours. The one \
         with the highest restricted evidence on the training rows is chosen, and only it is scored.",
    );
    let fit = |kernel| fit_with_restarts(&vecchia(kernel)?, &train);
    let fits = SATELLITE_KERNELS.into_iter().map(fit).collect::<Result<Vec<_>>>()?;
    let evidence = |place: usize| fits[place].evidence().total();
    let cells =
        |(place, kernel)| vec![format!("`{kernel}`"), rough_figure(evidence(place), 0, 100.0)];
    section.table(&["Kernel", "Evidence"], SATELLITE_KERNELS.iter().enumerate().map(cells));
    let best = (0..fits.len()).max_by(|&a, &b| evidence(a).total_cmp(&evidence(b)));
    let best = best.context("no kernel")?;
    section.text(&format!(
        "`{}`, beside the best scores of the twelve methods in Heaton et al., which are the SPDE \
         method's. They are an aim, and no criterion. The evidence says little of the longest range, so \
         fits with nearly the same evidence have differed by 0.06 in RMSE.",
        SATELLITE_KERNELS[best]
    ));
    let skill = Skill::of(&fits[best], &test)?;
    section.row("RMSE", skill.rmse(), 3).slack(SUM_SLACK).published(1.53);
    section.row("CRPS", skill.crps, 3).slack(SUM_SLACK).published(0.83);
    section.row("95% coverage", skill.coverage[2].fraction, 3).slack(GAP_SLACK).published(0.97);
    Ok(())
}

pub fn compute_million(section: &mut Section) -> Result<()> {
    section.text(
        "10⁶ uniform points of a simulated field on the unit square: 500 waves from the spectrum of \
         `M32(0.02)`, and noise of sd 0.1. `matern32` is fitted with the defaults, and tested on 10,000 \
         new points. No forecast can have an RMSE below the noise's. The memory is the whole process's \
         peak; [Performance](performance.md#a-million-rows) has the times.",
    );
    let (train, test) = Field::ROUGH.simulate(1_000_000)?;
    let posterior = fit_with_restarts(&vecchia("matern32")?, &train)?;
    let skill = Skill::of(&posterior, &test)?;
    let noise = posterior.noise_variance().context("no noise variance")?;
    section.row("Noise sd", noise.sqrt(), 3).near_percent(0.1, 5.0);
    section.row("RMSE", skill.rmse(), 3).between(0.1, 0.11);
    section.row("95% coverage", skill.coverage[2].fraction, 3).slack(SLACK).between(0.94, 0.96);
    let gigabytes = peak_memory(process::id())? / 1e9;
    section.row("Peak memory, GB", gigabytes, 1).slack(0.5).below(2.0);
    Ok(())
}

//! Models of the long CO₂ record that carry its trend forward.

use anyhow::Result;
use gp_benches::data::{self, Csv, Data};
use gp_benches::models::{self, annual_cycle, centered, fit_once, fit_with_restarts, start};
use gp_core::kernels::{Kernel, fixed, matern12, matern52, polynomial, rbf};
use gp_core::{Gp, Mean, Rolling, Validation};
use gp_scoring::Verdict;
use nalgebra::dmatrix;

use super::Section;
use super::figure::figure;
use super::mauna_loa::JANUARY_2012;
use super::measures::{Skill, evidence_in_units_of_20_years};

const PUBLISHED: &str = "the published kernel";
const BEST: &str = "`basis(2)` + S + `0.5·M12(2)`";

/// Each model's name, and the model.
fn models() -> Result<[(&'static str, Gp); 6]> {
    let season = || annual_cycle() * rbf(start(100.0));
    let rough = |variance, scale| start(variance) * matern12(start(scale));
    let plain = |kernel: Kernel| centered(kernel, start(0.04));
    let quadratic = |kernel| Ok::<_, anyhow::Error>(plain(kernel)?.with_mean(Mean::Quadratic));
    let smooth = |variance, scale| start(variance) * rbf(start(scale));
    // 100 (1 + s s′)² in years.
    let parabolas = start(100.0 / 20f64.powi(4)) * polynomial(fixed(20.0), 2);
    Ok([
        (PUBLISHED, models::mauna_loa()?),
        (
            "`2500·M52(100)` + S + `0.25·M12(1)`",
            plain(start(2500.0) * matern52(start(100.0)) + season() + rough(0.25, 1.0))?,
        ),
        ("`100·(1 + s s′)²` + S + `0.5·M12(2)`", plain(parabolas + season() + rough(0.5, 2.0))?),
        (
            "`basis(2)` + `1·RBF(10)` + S + `0.25·RBF(1)`",
            quadratic(smooth(1.0, 10.0) + season() + smooth(0.25, 1.0))?,
        ),
        ("`basis(2)` + the published kernel", models::mauna_loa()?.with_mean(Mean::Quadratic)),
        (BEST, quadratic(season() + rough(0.5, 2.0))?),
    ])
}

fn years(record: &Data, range: std::ops::Range<f64>) -> Data {
    record.select(|row| range.contains(&record.x[row]))
}

pub fn compute(section: &mut Section) -> Result<()> {
    section.text(
        "The same training file. S is `4·Per(1)·RBF(100)`, and the noise starts at 0.04. These fits use the \
         default restarts, as the two with a basis and three terms have a second optimum. `basis(d)` is \
         a polynomial mean of degree d in s = (year − the training mean)/20; its evidence is the \
         restricted one, to be compared only with the same basis. January 2012 measured 393.07. The \
         scores are on the 132 months of 2002 to 2012 in `co2_monthly.csv`. The last column is the \
         verdict of rolling-origin forecasts within the training years, as `gpreg check --rolling` \
         gives it.",
    );
    let (train, test) = (
        data::mauna_loa()?,
        years(&Csv::open("co2_monthly")?.data(&["year"], "co2")?, 2002.0..2013.0),
    );
    let (mut rows, mut figures) = (Vec::new(), Vec::new());
    for (name, gp) in models()? {
        let posterior = fit_with_restarts(&gp, &train)?;
        let (forecast, skill) =
            (posterior.predict_observed(&dmatrix![JANUARY_2012])?, Skill::of(&posterior, &test)?);
        let all = [
            evidence_in_units_of_20_years(&posterior),
            forecast.mean()[0],
            forecast.std_dev()[0],
            skill.rmse(),
            skill.crps,
            skill.coverage[2].count,
        ];
        let verdict =
            Validation::summarize_all(&posterior.rolling_origin(&Rolling::along(0))?)?.verdict;
        let cells =
            all.iter().zip([2, 2, 2, 2, 2, 0]).map(|(&value, decimals)| figure(value, decimals));
        rows.push([name.into()].into_iter().chain(cells).chain([verdict.to_string()]).collect());
        figures.push((all, verdict));
    }
    section.table(
        &[
            "Model",
            "Evidence",
            "January 2012",
            "Its sd",
            "RMSE",
            "CRPS",
            "In the 95% band",
            "Rolling",
        ],
        rows,
    );

    let warned = section
        .judge("the rolling verdict", matches!(figures[0].1, Verdict::TooNarrow | Verdict::Biased));
    section.text(&format!(
        "Rolling origins must call {PUBLISHED} too narrow or biased: {warned}. For {BEST}:"
    ));
    let [evidence, mean, sd, _, crps, inside] = figures[5].0;
    section.row("Evidence", evidence, 2).reference(-107.12).at_least(-107.15);
    section.row("January 2012", mean, 2).near(392.0, 0.15);
    section.row("Its sd", sd, 2).near(2.09, 0.1);
    section.row("CRPS", crps, 2).reference(0.628).at_most(0.7);
    section.row("Months in the 95% band", inside, 0).reference(132).at_least(125.0);
    Ok(())
}

pub fn compute_cut_offs(section: &mut Section) -> Result<()> {
    section.text(
        "The models of the section above learn from all of `co2_monthly.csv` before 1 January of a year, \
         and forecast the next 120 months. Each cell is the CRPS and the 95% coverage. A quadratic \
         trend wins on average, but overshoots from 1985 and 1990 and loses to the published kernel \
         there. No model here is calibrated at ten years. The second column's one start ends at 1995 on \
         another optimum than the reference's, which scores 1.00 / 0.88.",
    );
    let (record, models) = (Csv::open("co2_monthly")?.data(&["year"], "co2")?, models()?);
    let chosen = [0, 4, 5, 2, 1].map(|place| &models[place]);
    let cell =
        |(crps, coverage): (f64, f64)| format!("{} / {}", figure(crps, 2), figure(coverage, 2));
    let (mut rows, mut means) = (Vec::new(), [(0.0, 0.0); 5]);
    for year in (1980..=2010).step_by(5).map(f64::from) {
        let mut row = vec![year.to_string()];
        for ((_, gp), mean) in chosen.iter().zip(&mut means) {
            let skill = Skill::of(
                &fit_once(gp, &years(&record, 0.0..year))?,
                &years(&record, year..year + 10.0),
            )?;
            *mean = (mean.0 + skill.crps / 7.0, mean.1 + skill.coverage[2].fraction / 7.0);
            row.push(cell((skill.crps, skill.coverage[2].fraction)));
        }
        rows.push(row);
    }
    rows.push(["Mean".into()].into_iter().chain(means.map(cell)).collect());
    rows.push(
        [
            "Its reference",
            "2.481 / 0.40",
            "1.007 / 0.75",
            "0.887 / 0.81",
            "0.882 / 0.81",
            "1.305 / 0.85",
        ]
        .map(String::from)
        .into(),
    );
    section.table(&[&["Cut-off"], &chosen.map(|(name, _)| *name)[..]].concat(), rows);
    section.text(&format!("For {BEST}:"));
    section.row("Mean CRPS", means[2].0, 2).reference(0.887).at_most(0.95);
    section.row("Mean coverage", means[2].1, 2).reference(0.81).at_least(0.78);
    Ok(())
}

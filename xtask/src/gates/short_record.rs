//! Five years of CO₂, and two forecasts of the next 26 months.

use anyhow::Result;
use gp_benches::data::{Csv, Data};
use gp_benches::models::{annual_cycle, centered, fit_once, start};
use gp_core::Mean;
use gp_core::kernels::{Kernel, dot_product, fixed, matern12, rbf};

use super::Section;
use super::figure::figure;
use super::measures::{Skill, evidence_in_units_of_20_years};

/// What others found for one model. A pair is (published, reference), unless it is a range.
struct Expected {
    evidence: f64,
    mse: (f64, f64),
    mse_range: (f64, f64),
    inside: (u32, f64),
    width: (f64, f64),
    width_tolerance: f64,
    crps: f64,
}

pub fn compute(section: &mut Section) -> Result<()> {
    section.text(
        "From *Gaussian Processes and Kernel Methods*. The 60 months of `co2_2010_2017.csv` before \
         2015 forecast the next 26, with t = year − 2012.5. The smooth model is \
         `25·RBF(5) + 4·Per(1)` and the trend model is `4·(1 + t t′) + 4·Per(1)` with its inner 1 fixed. \
         Both have noise 0.1. \
         The evidence prefers the one that forecasts worse, and neither band holds enough months. \
         The source probably used an earlier release of the record.",
    );
    let (train, test) = (split("train")?, split("test")?);
    let of_smooth = Expected {
        evidence: -39.195,
        mse: (9.68, 9.575),
        mse_range: (9.3, 9.9),
        inside: (6, 6.0),
        width: (2.68, 2.68),
        width_tolerance: 0.05,
        crps: 2.164,
    };
    let of_trend = Expected {
        evidence: -45.836,
        mse: (1.09, 1.097),
        mse_range: (1.05, 1.15),
        inside: (12, 13.0),
        width: (1.58, 1.59),
        width_tolerance: 0.03,
        crps: 0.681,
    };
    for (name, kernel, expected) in [("Smooth", smooth(), of_smooth), ("Trend", trend(), of_trend)]
    {
        let posterior = fit_once(&centered(kernel, start(0.1))?, &train)?;
        let skill = Skill::of(&posterior, &test)?;
        let Expected { evidence, mse, mse_range, inside, width, width_tolerance, crps } = expected;
        section
            .row(format!("{name}: evidence"), posterior.evidence().total(), 3)
            .near(evidence, 0.01);
        let row = section.row(format!("{name}: MSE"), skill.mse, 2);
        row.published(mse.0).reference(mse.1).between(mse_range.0, mse_range.1);
        let row =
            section.row(format!("{name}: months in the 95% band"), skill.coverage[2].count, 0);
        row.published(inside.0).near(inside.1, 1.0);
        let row = section.row(format!("{name}: its width"), skill.width, 2);
        row.published(width.0).near(width.1, width_tolerance);
        section.row(format!("{name}: CRPS"), skill.crps, 2).reference(crps);
    }
    compare_trends(section, &train, &test)
}

fn compare_trends(section: &mut Section, train: &Data, test: &Data) -> Result<()> {
    section.text(
        "Other trends, each with `4·Per(1)`; the noise starts at 0.05 beside `M12`. The last columns \
         repeat the forecast on `co2_monthly.csv` from each January of 1970 to 2018, with t centred on \
         the 60 training months. `basis(2)` alone wins in 2015 by luck, and has the worst coverage over \
         the 49 cut-offs. What helps throughout is `M12`, which lets the errors stay correlated.",
    );
    let plain = |kernel: Kernel| centered(kernel, start(0.1));
    let rough = || centered(start(0.3) * matern12(start(1.0)) + annual_cycle(), start(0.05));
    let models = [
        ("smooth", plain(smooth())?, "1.330 / 0.60"),
        ("trend", plain(trend())?, "0.478 / 0.72"),
        ("`basis(1)` + `0.3·M12(1)`", rough()?.with_mean(Mean::Linear), "0.382 / 0.89"),
        ("`basis(2)`", plain(annual_cycle())?.with_mean(Mean::Quadratic), "0.839 / 0.53"),
        ("`basis(2)` + `0.3·M12(1)`", rough()?.with_mean(Mean::Quadratic), "0.544 / 0.89"),
    ];
    let record = Csv::open("co2_monthly")?.data(&["year"], "co2")?;
    let (mut rows, mut results) = (Vec::new(), Vec::new());
    for (name, gp, reference) in models {
        let posterior = fit_once(&gp, train)?;
        let (skill, mut crps, mut coverage) = (Skill::of(&posterior, test)?, 0.0, 0.0);
        for year in (1970..=2018).map(f64::from) {
            let (first, centred) = (
                record.x.iter().filter(|&&time| time < year).count(),
                Data { x: record.x.add_scalar(2.5 - year), y: record.y.clone() },
            );
            let months = |range: std::ops::Range<usize>| centred.select(|row| range.contains(&row));
            let skill =
                Skill::of(&fit_once(&gp, &months(first - 60..first))?, &months(first..first + 26))?;
            (crps, coverage) =
                (crps + skill.crps / 49.0, coverage + skill.coverage[2].fraction / 49.0);
        }
        let all = [
            evidence_in_units_of_20_years(&posterior),
            skill.mse,
            skill.coverage[2].count,
            skill.width,
            skill.crps,
            crps,
            coverage,
        ];
        let cells =
            all.iter().zip([2, 1, 0, 2, 2, 2, 2]).map(|(&value, decimals)| figure(value, decimals));
        rows.push([name.into()].into_iter().chain(cells).chain([reference.into()]).collect());
        results.push(all);
    }
    section.table(
        &[
            "Model",
            "Evidence",
            "MSE",
            "In the band",
            "Width",
            "CRPS",
            "49 cut-offs: CRPS",
            "Coverage",
            "Their reference",
        ],
        rows,
    );

    section.text("Beating the published forecasts:");
    let ([_, mse, inside, _, crps, ..], [.., mean_crps, coverage]) = (results[4], results[2]);
    section
        .row("`basis(2)` + `M12` in 2015: months in the band", inside, 0)
        .reference(25)
        .at_least(23.0);
    section.row("Its MSE", mse, 2).reference(0.929).require("< 1.09", mse < 1.09);
    section.row("Its CRPS", crps, 2).reference(0.509).at_most(0.55);
    section
        .row("`basis(1)` + `M12` over 49 cut-offs: CRPS", mean_crps, 2)
        .reference(0.382)
        .at_most(0.41);
    section.row("Its coverage", coverage, 2).reference(0.89).at_least(0.86);
    Ok(())
}

fn smooth() -> Kernel {
    start(25.0) * rbf(start(5.0)) + annual_cycle()
}

fn trend() -> Kernel {
    start(4.0) * dot_product(fixed(1.0)).with("offset", 0.0) + annual_cycle()
}

fn split(name: &str) -> Result<Data> {
    let Data { x, y } =
        Csv::open("co2_2010_2017")?.filter("split", name)?.data(&["year"], "co2")?;
    Ok(Data { x: x.add_scalar(-2012.5), y })
}

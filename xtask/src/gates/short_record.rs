//! Five years of CO₂, and two forecasts of the next 26 months.

use anyhow::Result;
use gp_benches::data::{Csv, Data};
use gp_benches::models::{annual_cycle, centered, fit_once, start};
use gp_core::kernels::{dot_product, fixed, rbf};

use super::Section;
use super::measures::Skill;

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
    let smooth = Expected {
        evidence: -39.195,
        mse: (9.68, 9.575),
        mse_range: (9.3, 9.9),
        inside: (6, 6.0),
        width: (2.68, 2.68),
        width_tolerance: 0.05,
        crps: 2.164,
    };
    let trend = Expected {
        evidence: -45.836,
        mse: (1.09, 1.097),
        mse_range: (1.05, 1.15),
        inside: (12, 13.0),
        width: (1.58, 1.59),
        width_tolerance: 0.03,
        crps: 0.681,
    };
    for (name, kernel, expected) in [
        ("Smooth", start(25.0) * rbf(start(5.0)), smooth),
        ("Trend", start(4.0) * dot_product(fixed(1.0)).with("offset", 0.0), trend),
    ] {
        let posterior = fit_once(&centered(kernel + annual_cycle(), start(0.1))?, &train)?;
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
    Ok(())
}

fn split(name: &str) -> Result<Data> {
    let Data { x, y } =
        Csv::open("co2_2010_2017")?.filter("split", name)?.data(&["year"], "co2")?;
    Ok(Data { x: x.add_scalar(-2012.5), y })
}

//! Five years of CO₂, and two forecasts of the next 26 months.

use anyhow::Result;
use gp_benches::data::{Csv, Data};
use gp_benches::models::{annual_cycle, centered, fit_once, start};
use gp_core::kernels::{Kernel, dot_product, fixed, rbf};

use super::Section;
use super::measures::Skill;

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
    let assess = |kernel: Kernel| -> Result<(f64, Skill)> {
        let posterior = fit_once(&centered(kernel + annual_cycle(), start(0.1))?, &train)?;
        Ok((posterior.evidence().total(), Skill::of(&posterior, &test)?))
    };

    let (evidence, skill) = assess(start(25.0) * rbf(start(5.0)))?;
    let inside = skill.coverage[2].count;
    section.row("Smooth: evidence", evidence, 3).near(-39.195, 0.01);
    section.row("Smooth: MSE", skill.mse, 1).published(9.68).reference(9.575).between(9.3, 9.9);
    section
        .row("Smooth: months in the 95% band", inside, 0)
        .published(6)
        .reference(6)
        .between(5.0, 7.0);
    section.row("Smooth: its width", skill.width, 2).published(2.68).near(2.68, 0.05);
    section.row("Smooth: CRPS", skill.crps, 2).reference(2.164);

    let (evidence, skill) = assess(start(4.0) * dot_product(fixed(1.0)).with("offset", 0.0))?;
    let inside = skill.coverage[2].count;
    section.row("Trend: evidence", evidence, 3).near(-45.836, 0.01);
    section.row("Trend: MSE", skill.mse, 2).published(1.09).reference(1.097).between(1.05, 1.15);
    section
        .row("Trend: months in the 95% band", inside, 0)
        .published(12)
        .reference(13)
        .between(12.0, 14.0);
    section.row("Trend: its width", skill.width, 2).published(1.58).near(1.59, 0.03);
    section.row("Trend: CRPS", skill.crps, 2).reference(0.681);
    Ok(())
}

fn split(name: &str) -> Result<Data> {
    let Data { x, y } =
        Csv::open("co2_2010_2017")?.filter("split", name)?.data(&["year"], "co2")?;
    Ok(Data { x: x.add_scalar(-2012.5), y })
}

//! Choosing which months of the short CO₂ record to measure.

use anyhow::Result;
use gp_benches::data::{Csv, Data};
use gp_benches::models::centered;
use gp_core::Criterion;
use gp_core::kernels::{dot_product, fixed, rbf};
use statrs::statistics::{self, Median};

use super::Section;
use super::measures::Skill;

const FIRST: usize = 4;
const BUDGET: usize = 32;

pub fn compute(section: &mut Section) -> Result<()> {
    section.text(
        "From *Gaussian Processes and Kernel Methods*, which does not give its split or its starts. The \
         kernel is fixed at `25·(1 + t t′) + 25·RBF(0.25)` with noise 0.25 and t = year − 2013.5. Each \
         of the 30 trials in `co2_active_trials.csv` starts from 4 of the 60 pool months and measures \
         32: the random policy those listed, and the guided one a batch of largest variance. The score \
         is the RMSE on the other 26 months.",
    );
    let (record, trials) = (Csv::open("co2_2010_2017")?, Csv::open("co2_active_trials")?);
    let read = |table: &Csv| {
        table.data(&["year"], "co2").map(|Data { x, y }| Data { x: x.add_scalar(-2013.5), y })
    };
    let (all, pool, test) = (
        read(&record)?,
        read(&record.filter("active_role", "pool")?)?,
        read(&record.filter("active_role", "eval")?)?,
    );
    let gp = centered(25.0 * dot_product(1.0).with("offset", 0.0) + 25.0 * rbf(0.25), fixed(0.25))?;
    let names: Vec<String> = (1..=BUDGET).map(|place| format!("row_{place}")).collect();

    let (mut guided, mut random) = (Vec::new(), Vec::new());
    for listed in trials.matrix(&names.iter().map(String::as_str).collect::<Vec<_>>())?.row_iter() {
        let measure = |count: usize| {
            let measured =
                all.select(|row| listed.iter().take(count).any(|&listed| listed as usize == row));
            gp.condition(&measured.x, &measured.y)
        };
        let mut posterior = measure(FIRST)?;
        let rest = pool.select(|row| !posterior.data().0.as_slice().contains(&pool.x[row]));
        let picks = posterior.suggest(&rest.x, BUDGET - FIRST, Criterion::Variance)?;
        let batch = rest.select(|row| picks.iter().any(|pick| pick.row == row));
        posterior.update(&batch.x, &batch.y)?;
        guided.push(Skill::of(&posterior, &test)?.rmse());
        random.push(Skill::of(&measure(BUDGET)?, &test)?.rmse());
    }
    let wins = guided.iter().zip(&random).filter(|(guided, random)| guided < random).count();
    let [guided, random] = [guided, random].map(|scores| statistics::Data::new(scores).median());
    section.row("Guided: median RMSE", guided, 3).published(0.86).near(0.85, 0.03).reference(0.854);
    section.row("Random: median RMSE", random, 3).published(1.79).near(1.342, 0.005);
    section
        .row("Trials that guiding wins", wins as f64, 0)
        .published(28)
        .reference(29)
        .at_least(28.0);
    Ok(())
}

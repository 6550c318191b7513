//! Eight inputs, with one length scale or one for each.

use anyhow::Result;
use gp_benches::models::fit_once;
use gp_benches::{data, models};
use gp_core::kernels::{Kernel, Param, matern32, matern52, rbf};

use super::Section;
use super::figure::figure;
use super::measures::{Skill, parameter};

pub const ROWS: usize = 1500;

/// A family with a length scale for each input, and its reference figures.
pub struct Family {
    pub name: &'static str,
    kernel: fn([Param; 8]) -> Kernel,
    pub evidence: f64,
    pub least_evidence: f64,
    pub rmse: f64,
    pub greatest_rmse: Option<f64>,
    crps: f64,
}

#[rustfmt::skip]
pub const FAMILIES: [Family; 3] = [
    Family { name: "rbf", kernel: rbf, evidence: -1338.07, least_evidence: -1338.2, rmse: 0.5645, greatest_rmse: None, crps: 0.2959 },
    Family { name: "matern52", kernel: matern52, evidence: -1320.69, least_evidence: -1320.8, rmse: 0.5356, greatest_rmse: None, crps: 0.2791 },
    Family { name: "matern32", kernel: matern32, evidence: -1310.53, least_evidence: -1310.7, rmse: 0.5259, greatest_rmse: Some(0.54), crps: 0.2739 },
];

impl Family {
    pub fn report_evidence(&self, section: &mut Section, label: &str, ours: f64) {
        let row = section.row(format!("{label}: evidence"), ours, 2);
        row.reference(self.evidence).at_least(self.least_evidence);
    }

    pub fn report_skill(&self, section: &mut Section, label: &str, skill: &Skill) {
        let row = section.row(format!("{label}: RMSE"), skill.rmse(), 3).reference(self.rmse);
        if let Some(greatest) = self.greatest_rmse {
            row.at_most(greatest);
        }
        section.row(format!("{label}: CRPS"), skill.crps, 3).reference(self.crps);
    }
}

pub fn compute(section: &mut Section) -> Result<()> {
    section.text(
        "From *Gaussian-Process Regression: A Prior Over Functions*, which names neither its rows \
         nor its kernel. We train on the first 1,500 rows of `california_train.csv`, with inputs \
         standardised on them, and test on all of `california_test.csv`. The variance and the length \
         scales start at 1 and the noise at 0.3, within [10⁻³, 10³]. First, `RBF` with one length scale:",
    );
    let (train, test) = data::standardized_california(ROWS)?;
    let posterior = fit_once(&models::california(rbf)?, &train)?;
    let skill = Skill::of(&posterior, &test)?;
    section.row("Evidence", posterior.evidence().total(), 2).near(-1418.93, 0.05);
    section.row("Length scale", parameter(&posterior, "rbf.length_scale")?, 2).reference(2.117);
    section.row("RMSE", skill.rmse(), 4).published(0.611).near(0.5838, 0.002);
    section.row("CRPS", skill.crps, 4).reference(0.3083);
    section
        .row("90% coverage", skill.coverage[1].fraction, 3)
        .published("0.910")
        .near(0.916, 0.005);
    let mut coverages = vec![coverage_cells("`rbf`, one length scale", &skill)];

    section.text(
        "With a length scale for each input. On these rows scikit-learn's untuned random forest has \
         an RMSE of 0.613, and its two kinds of gradient boosting 0.586 and 0.568.",
    );
    for family in FAMILIES {
        let gp = models::california(|scale| (family.kernel)([scale; 8]))?;
        let (posterior, label) = (fit_once(&gp, &train)?, format!("`{}`", family.name));
        let skill = Skill::of(&posterior, &test)?;
        family.report_evidence(section, &label, posterior.evidence().total());
        family.report_skill(section, &label, &skill);
        coverages.push(coverage_cells(&label, &skill));
    }

    section.text(
        "The errors are not normal: the 90% intervals are about right, the 50% ones too wide.",
    );
    section.table(&["Coverage", "50%", "90%", "95%"], coverages);
    Ok(())
}

fn coverage_cells(label: &str, skill: &Skill) -> Vec<String> {
    let shares = skill.coverage.iter().map(|coverage| figure(coverage.fraction, 3));
    [label.to_owned()].into_iter().chain(shares).collect()
}

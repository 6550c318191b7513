//! With no starts, no bounds and no scaling, a fit must do as well as the tuned references.

use anyhow::Result;
use gp_benches::data::{self, Data};
use gp_benches::models::fit_with_restarts;
use gp_core::{Gp, Mean, Noise};

use super::measures::Skill;
use super::{Section, california, mauna_loa, motorcycle};

pub fn compute(section: &mut Section) -> Result<()> {
    section.text(
        "The fits above again, as a user would first try them: inputs as they are in the file, kernels \
         with no starts or bounds, and the default restarts. The evidence is that of the references' \
         mean, the targets' average. The scores are those of the default mean, an unknown constant.",
    );
    let fit = |kernel: &str, mean, data: &Data| {
        fit_with_restarts(&Gp::new(kernel.parse()?, Noise::fitted())?.with_mean(mean), data)
    };
    let evidence =
        |kernel, data: &Data| fit(kernel, Mean::Average, data).map(|fit| fit.evidence().total());

    let ours = evidence("rbf", &data::motorcycle()?)?;
    section.row("Motorcycle, `rbf`: evidence", ours, 4).near(motorcycle::EVIDENCE, 0.001);

    let kernel = "rbf + rbf * periodic(period=fixed(1)) + rbf";
    let ours = evidence(kernel, &data::mauna_loa()?)?;
    let row = section.row(format!("Mauna Loa, `{kernel}`: evidence"), ours, 3);
    row.reference(mauna_loa::EVIDENCE).at_least(mauna_loa::LEAST_EVIDENCE);

    let (train, test) = data::california(california::ROWS)?;
    for family in california::FAMILIES {
        let label = format!("California, `{}`", family.name);
        family.report_evidence(section, &label, evidence(family.name, &train)?);
        if family.greatest_rmse.is_some() {
            let posterior = fit(family.name, Mean::default(), &train)?;
            family.report_skill(section, &label, &Skill::of(&posterior, &test)?);
        }
    }
    Ok(())
}

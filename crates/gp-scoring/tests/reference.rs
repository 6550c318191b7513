//! Every score against values from 40-digit arithmetic.

mod common;

use common::assert_close;
use gp_scoring::*;
use serde_json::Value;

struct Case(Value);

impl Case {
    /// A field's numbers, flattened.
    fn get(&self, name: &str) -> Vec<f64> {
        fn flatten(value: &Value) -> Vec<f64> {
            match value.as_array() {
                Some(items) => items.iter().flat_map(flatten).collect(),
                None => vec![value.as_f64().unwrap()],
            }
        }
        flatten(&self.0[name])
    }

    #[track_caller]
    fn check(&self, name: &str, score: impl FnOnce() -> Result<Scores>) {
        if let Some(expected) = self.0[name].as_f64() {
            println!("{name} of {}", self.0);
            assert_close(score().unwrap()[0], expected, 1e-10);
        }
    }

    fn check_law(&self, forecast: &dyn Forecast) {
        let y = self.get("y");
        self.check("crps", || crps(&y, forecast));
        self.check("log_score", || log_score(&y, forecast));
        self.check("pit", || pit(&y, forecast));
    }
}

fn cases(name: &str) -> Vec<Case> {
    let path = format!("{}/tests/reference/{name}.json", env!("CARGO_MANIFEST_DIR"));
    let file: Value = serde_json::from_str(&std::fs::read_to_string(path).unwrap()).unwrap();
    let cases: Vec<Case> = file["cases"].as_array().unwrap().iter().cloned().map(Case).collect();
    assert!(!cases.is_empty());
    cases
}

#[test]
fn laws() -> Result<()> {
    for c in cases("normal") {
        c.check_law(&Normal::from_std_dev(&c.get("mean"), &c.get("sd"))?);
    }
    for c in cases("student_t") {
        c.check_law(&StudentT::from_scale(&c.get("df"), &c.get("location"), &c.get("scale"))?);
    }
    for c in cases("log_normal") {
        c.check_law(&LogNormal::from_log_std_dev(&c.get("mean_log"), &c.get("sd_log"))?);
    }
    for c in cases("normal_mixture") {
        let (means, sds, weights) = (c.get("means"), c.get("sds"), c.get("weights"));
        c.check_law(&NormalMixture::from_std_dev(&means, &sds, &weights, means.len())?);
    }
    Ok(())
}

#[test]
fn ensembles() -> Result<()> {
    for c in cases("ensemble") {
        let (y, members) = (c.get("y"), c.get("members"));
        let ensemble = Ensemble::new(&members, members.len())?;
        c.check("crps", || crps(&y, &ensemble));
        c.check("crps_fair", || crps(&y, &ensemble.fair()?));
    }
    for c in cases("multivariate") {
        let (y, members) = (c.get("y"), c.get("members"));
        let ensemble = VectorEnsemble::new(&members, members.len() / y.len(), y.len())?;
        c.check("energy", || energy_score(&y, &ensemble));
        c.check("energy_fair", || energy_score(&y, &ensemble.fair()?));
        c.check("variogram_p05", || variogram_score(&y, &ensemble, 0.5));
        c.check("variogram_p1", || variogram_score(&y, &ensemble, 1.0));
        c.check("variogram_p1", || variogram_score(&y, &ensemble, 1f64.next_up()));
    }
    Ok(())
}

#[test]
fn intervals_quantiles_and_events() {
    for c in cases("interval") {
        let level = 1.0 - c.get("alpha")[0];
        c.check("interval_score", || {
            interval_score(&c.get("y"), &c.get("lower"), &c.get("upper"), level)
        });
    }
    for c in cases("quantile") {
        c.check("quantile_score", || {
            quantile_score(&c.get("y"), &c.get("quantile"), c.get("level")[0])
        });
    }
    for c in cases("brier") {
        let (outcome, probability) = (c.get("outcome"), c.get("probability"));
        c.check("brier", || brier_score(&outcome, &probability));
        c.check("brier", || crps(&outcome, &Event::new(&probability)?));
    }
}

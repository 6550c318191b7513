//! Tallies, splits, comparison and repair.

mod common;

use common::{affine, assert_close, autoregressive, normals};
use gp_scoring::*;
use rand::{RngExt, SeedableRng, rngs::StdRng};

#[test]
fn merged_weighted_parts_equal_the_direct_scores() -> Result<()> {
    let (mut rng, n) = (StdRng::seed_from_u64(1), 30_000);
    let y: Vec<f64> = normals(&mut rng, n).into_iter().map(f64::exp).collect();
    let (mean, sd) = (normals(&mut rng, n), vec![1.5; n]);
    let weights: Vec<f64> = (0..n).map(|case| (case % 4) as f64).collect();
    let keys: Vec<bool> = (0..n).map(|case| case < 100).collect();
    let mut groups = Groups::default();
    for part in [0..7, 7..20_000, 20_000..n] {
        let [y, mean, sd, weights] = [&y, &mean, &sd, &weights].map(|all| &all[part.clone()]);
        let mut later = Groups::default();
        later.add(&keys[part], y, &Normal::from_std_dev(mean, sd)?, Some(weights))?;
        groups.merge(&later)?;
    }
    let (summary, forecast) = (groups.all.summary()?, Normal::from_std_dev(&mean, &sd)?);
    let scores = crps(&y, &forecast)?;
    assert_close(summary.crps, scores.weighted_mean(&weights)?, 1e-12);
    assert_close(
        summary.log_score.unwrap(),
        log_score(&y, &forecast)?.weighted_mean(&weights)?,
        1e-12,
    );
    assert_close(
        summary.rmse.powi(2),
        squared_error(&y, &forecast)?.weighted_mean(&weights)?,
        1e-12,
    );
    assert_close(summary.pit_histogram.iter().sum(), n as f64, 1e-12);
    assert_close(summary.sharpness, sharpness(&forecast)?, 1e-12);
    let first: f64 = (0..100).map(|case| scores[case] * weights[case]).sum();
    assert_close(groups.each[&true].summary()?.crps, first / 150.0, 1e-12);

    let plain = summarize(&y, &forecast)?;
    assert_close(
        plain.coverage_at(0.95).unwrap().count,
        coverage(&y, &forecast, 0.95)?.count,
        1e-15,
    );
    assert_eq!(plain.pit_histogram, pit_histogram(&y, &forecast, 10)?);
    let mut sorted = y;
    sorted.sort_by(f64::total_cmp);
    let gini = sorted.iter().enumerate().map(|(i, y)| y * ((2 * i + 1) as f64 - n as f64));
    assert_close(plain.climatology_crps, gini.sum::<f64>() / (n * n) as f64, 1e-3);
    Ok(())
}

#[cfg(feature = "serde")]
#[test]
fn a_tally_survives_serialisation() -> Result<()> {
    let mut tally = Tally::default();
    tally.add(&[0.1, 0.7], &Ensemble::new(&[0.0, 0.3, 0.5, 0.6], 2)?, None)?;
    let copy: Tally = serde_json::from_str(&serde_json::to_string(&tally).unwrap()).unwrap();
    assert_eq!(copy.summary()?, tally.summary()?);
    Ok(())
}

#[test]
fn splits_add_up_and_find_the_miscalibration() -> Result<()> {
    let mut rng = StdRng::seed_from_u64(2);
    let (y, draws) = (normals(&mut rng, 5000), normals(&mut rng, 5000 * 20));
    for (shift, lost) in [(0.0, 0.0..0.02), (1.5, 0.4..0.7)] {
        let members = affine(&draws, 1.0, shift);
        let ensemble = Ensemble::new(&members, 20)?;
        let split = crps_split(&y, &ensemble)?;
        assert_close(split.reliability + split.potential, crps(&y, &ensemble)?.mean(), 1e-12);
        assert!(lost.contains(&split.reliability), "{split:?}");
    }
    let probability = [0.1, 0.5, 0.8].repeat(2000);
    let outcome: Vec<f64> = probability.iter().map(|&p| f64::from(rng.random_bool(p))).collect();
    let split = reliability(&outcome, &probability, 10)?;
    let brier = brier_score(&outcome, &probability)?.mean();
    assert_close(split.reliability - split.resolution + split.uncertainty, brier, 1e-10);
    assert!(
        split
            .bins
            .iter()
            .all(|bin| (bin.frequency - bin.probability).abs() < 4.0 * bin.standard_error)
    );
    Ok(())
}

#[test]
fn comparison_keeps_its_level_under_serial_correlation() -> Result<()> {
    let (mut rng, n, trials) = (StdRng::seed_from_u64(3), 500, 400);
    let options = CompareOptions { resamples: 400, ..Default::default() };
    for correlation in [0.0, 0.8] {
        let (mut rejected, mut excluded, mut found) = (0, 0, 0);
        for _ in 0..trials {
            let [a, b] =
                [(); 2].map(|()| affine(&autoregressive(&mut rng, n, correlation), 1.0, 9.0));
            let equal = compare(&a, &b, &options)?;
            rejected += u32::from(equal.p_value < 0.05);
            excluded += u32::from(equal.difference_interval.0 * equal.difference_interval.1 > 0.0);
            found += u32::from(compare(&affine(&a, 1.0, -0.8), &b, &options)?.p_value < 0.05);
        }
        // 5% of 400 is 20, with an sd of 4.4. A block bootstrap is known to run somewhat short.
        assert!(
            (7..=33).contains(&rejected) && (7..=48).contains(&excluded),
            "{rejected}, {excluded}"
        );
        assert!(found > 360, "{found}");
    }
    let same = compare(&[1.0, 2.0, 4.0], &[1.0, 2.0, 4.0], &options)?;
    assert_eq!((same.p_value, same.skill), (1.0, Some(0.0)));
    Ok(())
}

#[test]
fn a_repair_holds_on_new_cases() -> Result<()> {
    let (mut rng, n) = (StdRng::seed_from_u64(4), 20_000);
    let (mean, sd, members) = (vec![0.0; n], vec![1.0; n], normals(&mut rng, 30 * n));
    let (held_out, new) =
        (affine(&normals(&mut rng, n), 2.0, 3.0), affine(&normals(&mut rng, n), 2.0, 3.0));
    for forecast in
        [&Normal::from_std_dev(&mean, &sd)? as &dyn Forecast, &Ensemble::new(&members, 30)?]
    {
        let repair = Repair::fit(&held_out, forecast)?;
        assert_close(repair.shift(), 3.0, 0.03);
        assert_close(repair.scale(), 2.0, 0.03);
        let (before, after) =
            (summarize(&new, forecast)?, summarize(&new, &repair.apply(forecast))?);
        assert_eq!(before.verdict, Verdict::Biased);
        assert!(after.crps < 0.5 * before.crps);
        assert_close(after.coverage_at(0.8).unwrap().fraction, 0.8, 0.02);
    }
    Ok(())
}

/// A model's own prediction type, which hands over to [`Normal`].
struct Prediction {
    mean: Vec<f64>,
    sd: Vec<f64>,
}

impl Forecast for Prediction {
    fn cases(&self) -> usize {
        self.mean.len()
    }

    fn cdf(&self, case: usize, x: f64) -> f64 {
        Normal::cdf_of(self.mean[case], self.sd[case], x)
    }

    fn as_normal(&self) -> Result<Option<Normal<'_>>> {
        Normal::from_std_dev(&self.mean, &self.sd).map(Some)
    }
}

#[test]
fn a_downstream_type_gets_the_closed_forms() -> Result<()> {
    let own = Prediction { mean: vec![0.1, 0.2], sd: vec![1.0, 2.0] };
    let normal = Normal::from_std_dev(&own.mean, &own.sd)?;
    assert_eq!(summarize(&[0.5, 3.0], &own)?, summarize(&[0.5, 3.0], &normal)?);
    let repair = Repair::new(0.5, 2.0)?;
    assert_eq!(
        log_score(&[0.5, 3.0], &repair.apply(&own))?,
        log_score(&[0.5, 3.0], &repair.apply(&normal))?
    );
    Ok(())
}

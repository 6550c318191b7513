//! What must hold for all inputs: closed forms equal their integrals, scores are proper, and
//! nothing depends on the units or the threads.

mod common;

use common::{CdfOnly, affine, assert_close, normals};
use gp_scoring::*;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rand::{SeedableRng, rngs::StdRng};
use statrs::distribution::{ContinuousCDF, StudentsT};

fn check_against_quadrature(y: f64, forecast: &dyn Forecast, threshold: f64) {
    let numeric = CdfOnly(forecast);
    let whole = crps(&[y], forecast).unwrap()[0];
    assert_close(whole, crps(&[y], &numeric).unwrap()[0], 1e-8);
    let above = threshold_crps(&[y], forecast, threshold..).unwrap()[0];
    assert_close(above + threshold_crps(&[y], &numeric, ..threshold).unwrap()[0], whole, 1e-8);
}

fn check_moments_and_density(forecast: &dyn Forecast) {
    let ((mean, sd), numeric) =
        (forecast.mean_and_std_dev(0), CdfOnly(forecast).mean_and_std_dev(0));
    assert!((mean - numeric.0).abs() < 1e-6 * sd, "{mean} against {}", numeric.0);
    assert_close(sd, numeric.1, 1e-5);
    let (x, step) = (forecast.quantile(0, 0.3), 1e-6 * sd);
    assert_close(forecast.cdf(0, x), 0.3, 1e-9);
    let slope = (forecast.cdf(0, x + step) - forecast.cdf(0, x - step)) / (2.0 * step);
    assert_close(forecast.log_density(0, x).unwrap().exp(), slope, 1e-5);
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn closed_forms_equal_their_integrals(
        y in -9.0..9.0, mean in -2.0..2.0, sd in 0.05..1.2, df in 0.8..40.0, threshold in -4.0..4.0,
    ) {
        let (means, sds, light_df) = ([mean, 1.0], [sd, 0.3], [df + 6.0]);
        let (mean, sd) = (&means[..1], &sds[..1]);
        for forecast in [
            &Normal::from_std_dev(mean, sd)? as &dyn Forecast,
            &LogNormal::from_log_std_dev(mean, sd)?,
            &StudentT::from_scale(&light_df, mean, sd)?,
            &NormalMixture::from_std_dev(&means, &sds, &[0.6, 0.4], 2)?,
            &Repair::new(0.7, 1.9)?.apply(&LogNormal::from_log_std_dev(mean, sd)?),
        ] {
            check_against_quadrature(y, forecast, threshold);
            check_moments_and_density(forecast);
        }
        check_against_quadrature(y, &StudentT::from_scale(&[df], mean, sd)?, threshold);
        check_against_quadrature(y, &Ensemble::new(&[mean[0], sd[0], 1.0, 1.0, -3.0], 5)?, threshold);
        check_against_quadrature(y, &Event::new(&[sd[0] / 1.2])?, threshold);
    }

    #[test]
    fn scores_follow_a_change_of_units(seed: u64, exponent in -150..150, shift in -1e3..1e3) {
        let mut rng = StdRng::seed_from_u64(seed);
        let (y, members) = (normals(&mut rng, 9), normals(&mut rng, 9 * 4));
        let scores = |scale: f64, shift: f64| -> Result<Vec<(f64, f64)>> {
            let (y, members) = (affine(&y, scale, shift), affine(&members, scale, shift));
            let (mean, sd) = (&members[..9], [0.7 * scale; 9]);
            let vectors = VectorEnsemble::new(&members[..27], 3, 3)?;
            let mut scores = vec![(energy_score(&y, &vectors)?.mean() / scale, 1.0)];
            for forecast in [
                &Normal::from_std_dev(mean, &sd)? as &dyn Forecast,
                &CdfOnly(&Normal::from_std_dev(mean, &sd)?),
                &StudentT::from_scale(&[3.0; 9], mean, &sd)?,
                &NormalMixture::from_std_dev(&members, &[scale; 36], &[0.25; 36], 4)?,
                &Ensemble::new(&members, 4)?,
            ] {
                scores.push((crps(&y, forecast)?.mean() / scale, pit(&y, forecast)?.mean()));
            }
            Ok(scores)
        };
        let scale = 100f64.powi(exponent);
        for (got, expected) in scores(scale, shift * scale)?.into_iter().zip(scores(1.0, 0.0)?) {
            assert_close(got.0, expected.0, 1e-9);
            assert_close(got.1, expected.1, 1e-9);
        }
    }
}

#[test]
fn student_t_cdf_matches_the_incomplete_beta_function() -> Result<()> {
    for df in (-8..40).map(|k| 1.3f64.powi(k)) {
        let oracle = StudentsT::new(0.0, 1.0, df).unwrap();
        for t in
            (-20..25).map(|k| -1.1f64.powi(k)).chain([-3.0, -2.999, -(0.5 * df).sqrt().min(9.0)])
        {
            assert_close(
                StudentT::from_scale(&[df], &[0.0], &[1.0])?.cdf(0, t),
                oracle.cdf(t),
                1e-9,
            );
        }
    }
    Ok(())
}

#[test]
fn ensemble_crps_equals_the_double_sum_at_every_size() -> Result<()> {
    let mut rng = StdRng::seed_from_u64(2);
    for size in (1..=70).chain([127, 128, 129, 1000, 4096, 4097]) {
        let (y, members) = (normals(&mut rng, 11), normals(&mut rng, 11 * size));
        let scores = crps(&y, &Ensemble::new(&members, size)?)?;
        for (case, x) in members.chunks(size).enumerate() {
            let distance = |to: f64| x.iter().map(|x| (x - to).abs()).sum::<f64>() / size as f64;
            let spread = x.iter().map(|&x| distance(x)).sum::<f64>() / size as f64;
            assert_close(scores[case], distance(y[case]) - 0.5 * spread, 1e-11);
        }
    }
    Ok(())
}

#[test]
fn the_true_forecast_has_the_least_expected_score() -> Result<()> {
    let n = 40_000;
    let mut rng = StdRng::seed_from_u64(3);
    let (y, draws) = (normals(&mut rng, n), normals(&mut rng, 4 * n));
    let above_one: Vec<f64> = y.iter().map(|&y| f64::from(y > 1.0)).collect();
    let scores = |mean: f64, sd: f64| -> Result<Vec<f64>> {
        let (means, sds, members) = (vec![mean; n], vec![sd; n], affine(&draws, sd, mean));
        let normal = Normal::from_std_dev(&means, &sds)?;
        let quantile = |level| vec![normal.quantile(0, level); n];
        let levels = [0.1, 0.5, 0.9];
        let quantiles = levels.map(|level| normal.quantile(0, level)).repeat(n);
        let scores = [
            crps(&y, &normal),
            log_score(&y, &normal),
            threshold_crps(&y, &normal, 0.5..),
            quantile_score(&y, &quantile(0.9), 0.9),
            interval_score(&y, &quantile(0.1), &quantile(0.9), 0.8),
            brier_score(&above_one, &vec![1.0 - normal.cdf(0, 1.0); n]),
            crps(&y, &Quantiles::new(&quantiles, &levels)?),
            crps(&y, &Ensemble::new(&members, 4)?.fair()?),
            energy_score(&y, &VectorEnsemble::new(&members, 4, 2)?.fair()?),
        ];
        scores.into_iter().map(|scores| Ok(scores?.mean())).collect()
    };
    let honest = scores(0.0, 1.0)?;
    for (mean, sd) in [(0.3, 1.0), (-0.3, 1.0), (0.0, 0.75), (0.0, 1.3)] {
        for (k, hedged) in scores(mean, sd)?.into_iter().enumerate() {
            assert!(honest[k] < hedged, "score {k} prefers N({mean}, {sd}²)");
        }
    }
    Ok(())
}

#[test]
fn only_the_fair_crps_is_free_of_the_ensemble_size() -> Result<()> {
    let (mut rng, n) = (StdRng::seed_from_u64(4), 100_000);
    let expected = std::f64::consts::PI.sqrt().recip();
    for size in [2, 5, 20] {
        let (y, members) = (normals(&mut rng, n), normals(&mut rng, n * size));
        let ensemble = Ensemble::new(&members, size)?;
        assert_close(crps(&y, &ensemble.fair()?)?.mean(), expected, 0.012);
        assert_close(crps(&y, &ensemble)?.mean(), (1.0 + 1.0 / size as f64) * expected, 0.012);
        assert_close(summarize(&y, &ensemble)?.spread_skill.unwrap(), 1.0, 0.012);
        let covered = coverage(&y, &ensemble, 0.8)?;
        assert_close(covered.expected, 0.8f64.min((size - 1) as f64 / (size + 1) as f64), 1e-12);
        assert!((covered.fraction - covered.expected).abs() < 4.0 * covered.standard_error);
    }
    Ok(())
}

#[test]
fn threads_change_no_result() {
    let mut rng = StdRng::seed_from_u64(5);
    let (y, members) = (normals(&mut rng, 50_001), normals(&mut rng, 50_001 * 7));
    let work = || {
        let ensemble = Ensemble::new(&members, 7).unwrap();
        let scores = crps(&y, &ensemble).unwrap();
        let errors = squared_error(&y, &ensemble).unwrap();
        (summarize(&y, &ensemble), compare(&scores, &errors, &CompareOptions::default()), scores)
    };
    let [one, three] = [1, 3].map(|count| gp_simd::threads::with_count(count, work).unwrap());
    assert!(one == three);
}

//! Ties, missing values, extremes and bad input.

mod common;

use common::{CdfOnly, assert_close};
use gp_scoring::*;

#[test]
fn ties_are_shared() -> Result<()> {
    let ensemble = Ensemble::new(&[0.0, 0.0, 0.0, 2.0], 4)?;
    for (got, expected) in
        rank_histogram(&[0.0], &ensemble)?.into_iter().zip([0.25, 0.25, 0.25, 0.25, 0.0])
    {
        assert_close(got, expected, 1e-14);
    }
    assert_eq!((ensemble.mass(0, 0.0), ensemble.cdf(0, 0.0)), (0.75, 0.75));
    let point = Normal::from_std_dev(&[1.0], &[0.0])?;
    assert_eq!(pit_histogram(&[1.0], &point, 4)?, [0.25; 4]);
    assert_eq!(
        pit_histogram(&[0.0], &Event::new(&[0.25])?, 4)?,
        [1.0 / 3.0, 1.0 / 3.0, 1.0 / 3.0, 0.0]
    );
    Ok(())
}

#[test]
fn an_observation_outside_the_ensemble_is_never_covered() -> Result<()> {
    let covered = coverage(&[9.0], &Ensemble::new(&[0.0, 1.0, 2.0], 3)?, 0.95)?;
    assert_eq!((covered.count, covered.expected), (0.0, 0.5));
    Ok(())
}

#[test]
fn missing_members_are_refused_or_counted() -> Result<()> {
    let members = [0.0, f64::NAN, 4.0];
    assert!(matches!(Ensemble::new(&members, 3), Err(Error::Value { case: 0, .. })));
    let summary = summarize(&[1.0], &Ensemble::omitting_missing(&members, 3)?)?;
    assert_eq!((summary.crps, summary.omitted_members), (1.0, 1));
    assert!(matches!(Ensemble::omitting_missing(&members, 1), Err(Error::Value { case: 1, .. })));
    Ok(())
}

#[test]
fn finite_scores_stay_finite() -> Result<()> {
    assert_close(
        log_score(&[40.0], &Normal::from_std_dev(&[0.0], &[1.0])?)?[0],
        800.918_938_533,
        1e-11,
    );
    // The Cauchy law has no mean, yet its CRPS at the centre is 2 ln 2 / π.
    let t = |df: f64| Ok(crps(&[0.0], &StudentT::from_scale(&[df], &[0.0], &[1.0])?)?[0]);
    assert_close(t(1.0)?, 4f64.ln() / std::f64::consts::PI, 1e-9);
    assert_close(t(1e300)?, 0.233_694_977_255_109, 1e-12);
    assert_eq!(t(0.5)?, f64::INFINITY);
    let narrow = StudentT::from_scale(&[3.0], &[0.0], &[1e-300])?;
    assert_eq!(crps(&[1e10], &narrow)?[0], 1e10);
    assert!(log_score(&[1e10], &narrow)?[0].is_finite());
    assert!(crps(&[1.0], &LogNormal::from_log_std_dev(&[0.0], &[45.0])?)?[0].is_finite());
    let point = Normal::from_std_dev(&[1.0; 2], &[0.0; 2])?;
    assert_close(crps(&[4.0, 1.0], &CdfOnly(&point))?.mean(), 1.5, 1e-12);
    assert_eq!(*threshold_crps(&[4.0, 1.0], &point, 2.0..)?, [2.0, 0.0]);
    assert_eq!(crps(&[1.7e308; 2], &point)?.mean(), 1.7e308);
    Ok(())
}

#[test]
fn errors_name_the_case() -> Result<()> {
    fn case<T>(result: Result<T>) -> Option<usize> {
        if let Err(Error::Value { case, .. }) = result { Some(case) } else { None }
    }
    let good = vec![1.0; 9000];
    let spoilt = |value| [&good[..8765], &[value], &good[8766..]].concat();
    let (negative, missing, infinite) = (spoilt(-1.0), spoilt(f64::NAN), spoilt(f64::INFINITY));
    let normal = Normal::from_std_dev(&good, &good)?;
    let faults = [
        case(Normal::from_std_dev(&good, &negative)),
        case(Normal::from_std_dev(&infinite, &good)),
        case(StudentT::from_scale(&negative, &good, &good)),
        case(LogNormal::from_log_std_dev(&good, &negative)),
        case(NormalMixture::from_std_dev(&good, &good, &spoilt(0.9), 1)),
        case(Event::new(&negative)),
        case(crps(&missing, &normal)),
        case(squared_error(&infinite, &normal)),
        case(summarize(&missing, &normal)),
        case(crps(&good, &normal)?.weighted_mean(&negative)),
        case(interval_score(&good, &good, &negative, 0.9)),
        case(interval_score(&missing, &good, &good, 0.9)),
        case(quantile_score(&good, &infinite, 0.9)),
        case(brier_score(&spoilt(0.5), &good)),
        case(brier_score(&good, &missing)),
        case(compare(&good, &missing, &CompareOptions::default())),
    ];
    assert_eq!(faults, [Some(8765); 16]);
    assert_eq!(case(Quantiles::new(&[0.0, 1.0, 1.0, 0.0], &[0.25, 0.75])), Some(1));
    let point = spoilt(0.0);
    assert_eq!(
        log_score(&good, &Normal::from_std_dev(&good, &point)?),
        Err(Error::NoDensity { case: 8765 })
    );
    Ok(())
}

#[test]
fn bad_shapes_and_settings_are_refused() -> Result<()> {
    let normal = Normal::from_std_dev(&[0.0], &[1.0])?;
    assert!(matches!(Normal::from_std_dev(&[], &[]), Err(Error::Empty)));
    assert!(matches!(Ensemble::new(&[1.0], 0), Err(Error::Empty)));
    assert!(matches!(Tally::default().summary(), Err(Error::Empty)));
    assert!(matches!(crps(&[0.0, 1.0], &normal), Err(Error::Length { found: 2, expected: 1, .. })));
    assert!(matches!(Ensemble::new(&[1.0; 5], 2), Err(Error::Length { .. })));
    assert!(Ensemble::new(&[1.0], 1)?.fair().is_err());
    for level in [0.0, 1.0, 95.0, f64::NAN] {
        assert!(matches!(coverage(&[0.0], &normal, level), Err(Error::Setting { .. })));
        assert!(matches!(Quantiles::new(&[0.0], &[level]), Err(Error::Setting { .. })));
    }
    let mut tally = Tally::default();
    tally.add(&[0.0], &normal, None)?;
    assert_eq!(tally.add(&[0.0], &Ensemble::new(&[1.0], 1)?, None), Err(Error::MixedForecasts));
    Ok(())
}

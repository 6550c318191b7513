//! Held-out forecasts against models that never saw the rows, and noise that varies.

mod common;

use common::{assert_close, fit, gp, grid, normals, observe};
use gp_core::kernels::fixed;
use gp_core::nalgebra::dmatrix;
use gp_core::scoring::Verdict;
use gp_core::{Error, FitOptions, Mean, Noise, Posterior, Rolling, Validation};
use rand::{SeedableRng, rngs::StdRng};

#[test]
fn folds_equal_conditioning_without_them() {
    let x = normals(60, 1, 1).map(|x| (4.0 * x).round());
    let y = observe(&x, 0.3, |x| (x[0] / 2.0).sin());
    let mut known: Vec<f64> = (0..60).map(|row| 0.05 + 0.01 * f64::from(row)).collect();
    known[7] = 0.0;
    for variances in [vec![0.1; 60], known] {
        for mean in [Mean::Zero, Mean::Quadratic] {
            let model = |variances| {
                gp("2 * matern32(length_scale=3)", Noise::PerRow(variances)).with_mean(mean)
            };
            let posterior = model(variances.clone()).condition(&x, &y).unwrap();
            let by_input: Vec<usize> = x.iter().map(|x| x.rem_euclid(3.0) as usize).collect();
            for labels in [(0..60).collect(), (0..60).map(|row| row % 2).collect(), by_input] {
                let forecast = posterior.leave_groups_out(&labels).unwrap().forecast;
                for row in 0..60 {
                    let rest: Vec<usize> =
                        (0..60).filter(|&other| labels[other] != labels[row]).collect();
                    let pick =
                        |values: &[f64]| rest.iter().map(|&row| values[row]).collect::<Vec<_>>();
                    let without = model(pick(&variances))
                        .condition(&x.select_rows(&rest), &pick(&y))
                        .unwrap();
                    let expected = without
                        .predict_latent(&x.rows(row, 1).into())
                        .unwrap()
                        .with_noise_variances(&[variances[row]])
                        .unwrap();
                    assert_close(
                        &[forecast.mean()[row], forecast.std_dev()[row]],
                        &[expected.mean()[0], expected.std_dev()[0]],
                        1e-9,
                    );
                }
            }
        }
    }
}

#[test]
fn an_outlier_is_the_worst_row() {
    let x = grid(100, 0.1);
    let mut y = observe(&x, 0.1, |x| x[0].sin());
    y[37] -= 1.5;
    let (posterior, _) = fit(&gp("rbf", Noise::fitted()), &x, &y);
    for validation in [posterior.leave_one_out().unwrap(), posterior.k_fold(5, 0).unwrap()] {
        let (row, score) = validation.worst(3)[0];
        assert!(row == 37 && score < -5.0);
    }
}

#[test]
fn impossible_folds_are_refused() {
    let posterior = gp("rbf", Noise::fitted())
        .with_mean(Mean::Linear)
        .condition(&dmatrix![0.0; 0.0; 1.0], &[0.0, 1.0, 3.0])
        .unwrap();
    assert_eq!(posterior.leave_one_out().unwrap_err(), Error::FoldTooLarge { row: 2 });
    assert_eq!(
        posterior.k_fold(4, 0).unwrap_err().to_string(),
        "the number of folds must be from 2 to 3, not 4"
    );
    assert!(
        posterior.leave_groups_out(&[1, 1, 1]).is_err()
            && posterior.leave_groups_out(&[1, 2]).is_err()
    );
    for plan in [
        Rolling::along(1),
        Rolling::along(0),
        Rolling::along(0).origins(1).horizon(-1.0),
        Rolling::along(0).origins(1).horizon(f64::NAN),
    ] {
        assert!(matches!(
            posterior.rolling_origin(&plan),
            Err(Error::Count { .. } | Error::Horizon { .. })
        ));
    }
}

#[test]
fn rolling_origins_see_only_the_past() {
    let x = grid(120, 1.0).map(|t| (t * 49.0) % 120.0);
    let y = observe(&x, 0.5, |x| 0.1 * x[0]);
    let model = gp("fixed(1) * matern12(length_scale=fixed(9))", Noise::variance(fixed(0.25)))
        .with_mean(Mean::Linear);
    let posterior = model.condition(&x, &y).unwrap();
    let windows = posterior.rolling_origin(&Rolling::along(0).horizon(25.0)).unwrap();
    assert_eq!(
        windows.iter().map(|window| x[window.rows[0]]).collect::<Vec<_>>(),
        [45.0, 70.0, 95.0]
    );
    let past: Vec<usize> = (0..120).filter(|&row| x[row] < 70.0).collect();
    let earlier = model
        .condition(&x.select_rows(&past), &past.iter().map(|&row| y[row]).collect::<Vec<_>>())
        .unwrap();
    assert_close(
        windows[1].forecast.mean(),
        earlier.predict_observed(&x.select_rows(&windows[1].rows)).unwrap().mean(),
        1e-10,
    );
    assert_eq!(
        Validation::summarize_all(&posterior.rolling_origin(&Rolling::along(0)).unwrap())
            .unwrap()
            .n,
        60
    );
    assert_eq!(posterior.count_outside(&dmatrix![-1.0; 0.0; 119.0; 119.5]), Ok(2));
}

#[test]
fn noise_that_varies_is_found_in_any_units() {
    let (x, queries) =
        (grid(300, 1e4).add_scalar(1.7e9), dmatrix![0.5e6; 1.5e6; 2.5e6].add_scalar(1.7e9));
    let sd = |x: f64| 1e-7 * ((x - 1.7e9) / 1e6).exp();
    let y: Vec<f64> = x
        .iter()
        .zip(&normals(300, 1, 2))
        .map(|(&x, z)| 3e-6 * (x / 3e5).sin() + sd(x) * z)
        .collect();
    let ((posterior, report), (plain, _)) =
        (fit(&gp("rbf", Noise::varying()), &x, &y), fit(&gp("rbf", Noise::fitted()), &x, &y));
    assert!(
        report.converged() && report.evidence.total() > plain.evidence().total() + 100.0,
        "{report}"
    );
    let ratios: Vec<f64> = posterior
        .noise_variances(&queries)
        .unwrap()
        .iter()
        .zip(&queries)
        .map(|(v, &x)| v.sqrt() / sd(x))
        .collect();
    assert_close(&ratios, &[1.0; 3], 0.2);
    let verdict =
        |posterior: &Posterior| posterior.leave_one_out().unwrap().summary().unwrap().verdict;
    assert!(verdict(&posterior) == Verdict::Calibrated && verdict(&plain) != Verdict::Calibrated);
    let uneven = plain.leave_one_out().unwrap().uneven_spread(&x).unwrap();
    assert!(
        uneven.least.range.0 == x.min()
            && uneven.most.range.1 == x.max()
            && uneven.most.spread > 1.5
    );
    assert_eq!(posterior.leave_one_out().unwrap().uneven_spread(&x), None);

    let mut file = Vec::new();
    posterior.save(&mut file).unwrap();
    let loaded = Posterior::load(file.as_slice()).unwrap();
    assert_eq!(
        (loaded.predict_observed(&queries), loaded.evidence()),
        (posterior.predict_observed(&queries), posterior.evidence())
    );
    let (conditioned, (refitted, _)) = (
        posterior.prior().condition(&x, &y).unwrap(),
        posterior.refit(&FitOptions::default().restarts(0)).unwrap(),
    );
    assert_eq!(conditioned.kernel(), posterior.kernel());
    assert_close(
        &[conditioned.evidence().total(), refitted.evidence().total()],
        &[report.evidence.total(); 2],
        0.1,
    );
}

#[test]
fn constant_noise_is_left_alone() {
    let x = normals(200, 2, 3);
    let y = observe(&x, 0.2, |x| x[0] * x[1]);
    let (posterior, _) = fit(&gp("rbf", Noise::varying()), &x, &y);
    assert_close(
        &posterior.noise_variances(&(0.7 * normals(10, 2, 4))).unwrap(),
        &[0.04; 10],
        0.015,
    );
}

#[test]
fn the_bound_lies_just_below_the_evidence_by_monte_carlo() {
    let x = dmatrix![0.0; 0.5; 0.5; 1.0; 1.0; 1.0; 2.0; 2.0; 3.0; 3.0; 3.0; 3.5];
    let y: Vec<f64> = x.iter().zip(&normals(12, 1, 5)).map(|(x, z)| z * (0.2 + 0.3 * x)).collect();
    let (signal, noise) = ("0.1 * rbf(length_scale=2)", "0.5 * matern52(length_scale=2)");
    let bound = gp(signal, Noise::Varying(noise.parse().unwrap()))
        .condition(&x, &y)
        .unwrap()
        .evidence()
        .total();
    // The level of the log noise has a flat prior, so it is summed over a grid.
    let prior = gp(noise, Noise::fitted()).with_mean(Mean::Zero).prior(&x).unwrap();
    let draws = prior.draw(300, &mut StdRng::seed_from_u64(6)).unwrap();
    let mut total = 0.0;
    for (draw, level) in
        draws.column_iter().flat_map(|draw| (-14..8).map(move |step| (draw, 0.4 * f64::from(step))))
    {
        let known = Noise::PerRow(draw.iter().map(|g| (g + level).exp()).collect());
        total +=
            gp(signal, known).condition(&x, &y).unwrap().evidence().total().exp() * 0.4 / 300.0;
    }
    assert!((0.0..0.6).contains(&(total.ln() - bound)), "{bound} against {}", total.ln());
}

#[test]
fn a_true_model_is_seldom_accused() {
    let x = grid(150, 0.1);
    for (kernel, noise) in [
        ("rbf(length_scale=fixed(1))", 0.01),
        ("matern52(length_scale=fixed(3))", 1e-8),
        ("matern12(length_scale=fixed(5))", 0.3),
    ] {
        let model = gp(&format!("fixed(1) * {kernel}"), Noise::variance(fixed(noise)))
            .with_mean(Mean::Zero);
        let functions = model.prior(&x).unwrap().draw(200, &mut StdRng::seed_from_u64(7)).unwrap();
        let mut alarms = [0; 4];
        for y in (functions + normals(150, 200, 8) * f64::sqrt(noise)).column_iter() {
            let posterior = model.condition(&x, y.as_slice()).unwrap();
            let (one, windows) = (
                posterior.leave_one_out().unwrap(),
                posterior.rolling_origin(&Rolling::along(0)).unwrap(),
            );
            let summaries = [
                one.summary(),
                posterior.k_fold(10, 0).unwrap().summary(),
                Validation::summarize_all(&windows),
            ];
            for (alarms, summary) in alarms.iter_mut().zip(summaries) {
                *alarms += usize::from(summary.unwrap().verdict != Verdict::Calibrated);
            }
            alarms[3] += usize::from(one.uneven_spread(&x).is_some());
        }
        assert!(alarms.iter().all(|&alarms| alarms <= 10), "{kernel}: {alarms:?} of 200");
    }
}

#[test]
fn tied_targets_do_not_take_the_noise_to_zero() {
    let x = grid(300, 0.04);
    let y: Vec<f64> = observe(&x, 0.4, |x| x[0].sin()).into_iter().map(|y| y.max(0.0)).collect();
    let (posterior, report) = fit(&gp("matern52", Noise::varying()), &x, &y);
    let forecast = posterior.predict_observed(&x.add_scalar(0.02)).unwrap();
    assert!(forecast.std_dev().iter().all(|sd| (1e-3..2.0).contains(sd)), "{report}");
}

#[test]
fn refits_show_the_overfitting_that_leave_one_out_hides() {
    let x = normals(40, 20, 9);
    let (posterior, _) = fit(
        &gp("matern52", Noise::fitted()).with_mean(Mean::Average),
        &x,
        &observe(&x, 0.3, |x| x[0].sin()),
    );
    let folds = posterior
        .refit_groups_out(&posterior.random_folds(4, 0).unwrap(), &FitOptions::default())
        .unwrap();
    let (honest, flattered) = (
        Validation::summarize_all(&folds).unwrap(),
        posterior.leave_one_out().unwrap().summary().unwrap(),
    );
    assert!(posterior.has_few_rows() && honest.n == 40 && honest.rmse > 2.0 * flattered.rmse);
    assert_eq!((honest.verdict, flattered.verdict), (Verdict::TooNarrow, Verdict::Calibrated));
}

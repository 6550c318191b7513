//! The default search on raw units and on data that trap optimisers.

mod common;

use std::f64::consts::TAU;
use std::ops::ControlFlow;

use common::{assert_close, column, fit, gp, grid, normals, observe};
use gp_core::kernels::{bounded, fixed};
use gp_core::nalgebra::dmatrix;
use gp_core::{Error, FitOptions, Gp, Mean, Noise, Note, Posterior, Stop, scoring, with_threads};

fn value(posterior: &Posterior, name: &str) -> f64 {
    posterior.parameters().iter().find(|parameter| parameter.name == name).unwrap().value
}

#[test]
fn starts_and_bounds_follow_the_data() {
    for (step, size) in [(1000.0, 1.0), (1.0, 1e6), (1.0, 1e-6)] {
        let y = observe(&grid(20, 1.0), 0.0, |x| size * (x[0] / 3.0).sin());
        for kernel in ["rbf", "1 * rbf(length_scale=1)", "matern52"] {
            let (posterior, report) =
                fit(&gp(kernel, Noise::fitted()).with_mean(Mean::Zero), &grid(20, step), &y);
            assert_close(
                &posterior.predict_mean(&dmatrix![4.5 * step]).unwrap(),
                &[0.9975 * size],
                1e-3 * size,
            );
            assert!(report.converged(), "{report}");
        }
    }
}

#[test]
fn restarts_leave_the_all_noise_optimum() {
    let x = grid(40, 5.0 / 39.0);
    let y: Vec<f64> =
        x.iter().zip([0.1, -0.1].iter().cycle()).map(|(x, jolt)| (3.0 * x).sin() + jolt).collect();
    let model = gp("1 * rbf(length_scale=100)", Noise::variance(1.0)).with_mean(Mean::Zero);
    let (posterior, report) = fit(&model, &x, &y);
    assert_close(&[report.evidence.total()], &[4.37], 0.005);
    assert_close(
        &[value(&posterior, "rbf.length_scale"), value(&posterior, "noise.variance")],
        &[0.655, 0.0137],
        1e-3,
    );
    assert_eq!(report.notes, []);
    let (_, trapped) = model.fit(&x, &y, &FitOptions::default().restarts(0)).unwrap();
    assert_close(&[trapped.evidence.total()], &[-43.53], 0.01);
    assert!(trapped.notes.contains(&Note::AllNoise));
}

#[test]
fn constant_targets_give_the_constant_and_a_note() {
    for y in [&[5.0][..], &[5.0; 3], &[0.1; 3], &[0.0; 3], &[0.3, 0.1 + 0.2, 0.3]] {
        for mean in [Mean::Constant, Mean::Average] {
            let (posterior, report) = fit(
                &gp("matern52", Noise::fitted()).with_mean(mean),
                &grid(y.len() as u32, 1.0),
                y,
            );
            let forecast = posterior.predict_observed(&dmatrix![0.5; 40.0]).unwrap();
            assert_close(forecast.mean(), &[y[0]; 2], 1e-12);
            assert!(forecast.std_dev().iter().all(|sd| sd.is_finite() && *sd > 0.0));
            assert!(report.notes.contains(&Note::NoVariation), "{report}");
        }
    }
}

#[test]
fn a_change_of_units_changes_nothing_else() {
    let (x, queries) = (normals(60, 2, 1), normals(20, 2, 2));
    let truth = |x: &[f64]| (2.0 * x[0]).sin() + 0.3 * x[1] * x[1];
    let (y, outcomes) = (observe(&x, 0.1, truth), observe(&queries, 0.1, truth));
    for known in [false, true] {
        let run = |stretch: f64, a: f64, b: f64| {
            let variances = |count| vec![0.01 * a * a; count];
            let convert = |y: &[f64]| y.iter().map(|y| a * y + b).collect::<Vec<_>>();
            let noise = if known { Noise::PerRow(variances(60)) } else { Noise::fitted() };
            let (posterior, _) = fit(&gp("matern52", noise), &(&x * stretch), &convert(&y));
            let latent = posterior.predict_latent(&(&queries * stretch)).unwrap();
            let forecast = latent.with_noise_variances(&variances(20)).unwrap();
            let mut figures = vec![value(&posterior, "matern52.length_scale[0]") / stretch];
            figures.push(scoring::crps(&convert(&outcomes), &forecast).unwrap().mean() / a.abs());
            figures.extend(forecast.mean().iter().map(|mean| (mean - b) / a));
            figures.extend(forecast.std_dev().iter().map(|sd| sd / a.abs()));
            figures.extend(
                scoring::pit(&convert(&outcomes), &forecast)
                    .unwrap()
                    .iter()
                    .map(|u| (u - 0.5) * a.signum()),
            );
            figures
        };
        for (stretch, a, b) in [(1e-6, 1.0, 0.0), (1e6, 1e-6, 3.0), (1.0, -1e6, 1e9)] {
            assert_close(&run(stretch, a, b), &run(1.0, 1.0, 0.0), 1e-5);
        }
    }
}

#[test]
fn fixed_values_bounds_and_priors_hold() {
    let x = grid(50, 0.2);
    let y = observe(&x, 0.1, |x| x[0].sin());
    let (posterior, report) = fit(
        &gp(
            "fixed(0.3) * rbf(length_scale=bounded(auto, 0.1, 0.5))",
            Noise::variance(bounded(0.5, 0.2..=1.0)),
        ),
        &x,
        &y,
    );
    assert_close(
        &posterior.parameters().iter().map(|p| p.value).collect::<Vec<_>>(),
        &[0.3, 0.5, 0.2],
        1e-12,
    );
    let ends: Vec<String> = report.notes.iter().map(Note::to_string).collect();
    assert_eq!(
        ends,
        [
            "rbf.length_scale ended on its upper bound, 5.000e-1",
            "noise.variance ended on its lower bound, 2.000e-1"
        ]
    );

    // At the maximum the evidence's slope cancels the prior's, −(log ℓ − log 0.5) / 0.1².
    let (posterior, _) =
        fit(&gp("rbf(length_scale=log_normal(auto, 0.5, 0.1))", Noise::fitted()), &x, &y);
    let mut function = posterior.prior().evidence_function(&x, &y).unwrap();
    let pull = (value(&posterior, "rbf.length_scale") / 0.5).ln() / 0.01;
    assert!(pull > 5.0);
    assert_close(&function.evaluate(&function.start()).unwrap().1, &[0.0, pull, 0.0], 0.05);
}

#[test]
fn a_period_that_is_left_out_is_found() {
    let x = column(normals(300, 1, 3).iter().map(|z| 1.7e9 + 4e5 * z));
    let phase = |x: f64| TAU * x / 86_400.0;
    let y = observe(&x, 0.3, |x| {
        (x[0] - 1.7e9) / 1e5 + 0.5 * phase(x[0]).sin() + (2.0 * phase(x[0])).cos()
    });
    let (posterior, _) = fit(&gp("rbf + periodic", Noise::fitted()), &x, &y);
    assert_close(
        &[value(&posterior, "periodic.period") / 86_400.0, value(&posterior, "noise.variance")],
        &[1.0, 0.09],
        0.02,
    );
}

#[test]
fn an_ellipse_turns_to_the_data() {
    let (x, azimuth) = (normals(150, 2, 4), 60f64.to_radians());
    let y = observe(&x, 0.05, |x| (3.0 * (x[0] * azimuth.cos() - x[1] * azimuth.sin())).sin());
    let (posterior, _) = fit(&gp("matern52(azimuth=auto)", Noise::fitted()), &x, &y);
    let [first, second] =
        [1, 2].map(|axis| value(&posterior, &format!("matern52.length_scale[axis {axis}]")));
    let along = value(&posterior, "matern52.azimuth") + if first > second { 0.0 } else { 90.0 };
    assert_close(&[along.rem_euclid(180.0)], &[60.0], 1.0);
}

#[test]
fn samples_do_not_hide_structure_at_short_range() {
    let x = grid(1500, 1.0);
    let y = observe(&x, 0.2, |x| 5.0 * (x[0] / 200.0).sin() + (0.7 * x[0]).sin());
    let (posterior, _) = fit(&gp("rbf + rbf", Noise::fitted()), &x, &y);
    assert_close(&[value(&posterior, "noise.variance")], &[0.04], 0.01);
}

#[test]
fn a_simulator_without_noise_is_interpolated() {
    let (x, queries) = (normals(80, 2, 5), 0.5 * normals(20, 2, 6));
    let simulator = |x: &[f64]| x[0].sin() * (0.5 * x[1]).exp();
    for noise in [Noise::fitted(), Noise::variance(fixed(0.0))] {
        let (posterior, report) = fit(&gp("rbf", noise), &x, &observe(&x, 0.0, simulator));
        assert!(report.converged(), "{report}");
        assert_close(
            posterior.predict_latent(&queries).unwrap().mean(),
            &observe(&queries, 0.0, simulator),
            1e-4,
        );
    }
}

#[test]
fn the_result_does_not_depend_on_the_threads() {
    let x = normals(100, 3, 7);
    let y = observe(&x, 0.2, |x| x[0] * x[1]);
    let run = || fit(&gp("matern52", Noise::fitted()), &x, &y).0.kernel().clone();
    assert_eq!(with_threads(1, run).unwrap(), with_threads(4, run).unwrap());
}

#[test]
fn progress_rises_and_can_cancel() {
    let x = normals(500, 2, 8);
    let (y, model) = (observe(&x, 0.2, |x| x[0] * x[1]), gp("matern52", Noise::fitted()));
    let run = |calls: usize| {
        let mut fractions = Vec::new();
        let outcome = model.fit_with_progress(&x, &y, &FitOptions::default(), |progress| {
            fractions.push(progress.fraction);
            if fractions.len() < calls { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        });
        assert!(
            fractions.is_sorted() && fractions.len() <= calls && fractions.last() <= Some(&1.0)
        );
        outcome.unwrap().1
    };
    let (cut, whole) = (run(2), run(usize::MAX));
    assert_eq!((cut.stop, whole.stop), (Stop::Cancelled, Stop::Converged));
    assert!(cut.evaluations < whole.evaluations && cut.evidence.total() < whole.evidence.total());
}

#[test]
fn odd_data_give_a_model_or_a_typed_error() {
    let kernels = [
        "matern12",
        "rbf + periodic",
        "polynomial",
        "spherical * rational_quadratic",
        "constant",
        "fixed(1) * cubic",
    ];
    let sizes = [1e-300, 1e-90, 1e-9, 1.0, 1e9, 1e99];
    let mut fitted = 0;
    for seed in 0..216 {
        let (rows, inputs) = (1 + seed % 11, 1 + seed % 3);
        let x = normals(rows, inputs, seed as u64).map(|x| sizes[seed / 6 % 6] * (2.0 * x).round());
        let y: Vec<f64> = normals(rows, 1, 0).iter().map(|y| y * sizes[seed / 36]).collect();
        let noise = [
            Noise::fitted(),
            Noise::variance(fixed(0.0)),
            Noise::fitted(),
            Noise::PerRow(vec![1.0; rows]),
            Noise::variance(1.0),
        ];
        let mean = [Mean::Zero, Mean::Constant, Mean::Average, Mean::Linear][seed % 7 % 4];
        let model = gp(kernels[seed % 6], noise[seed % 5].clone()).with_mean(mean);
        let outcome = model.fit(&x, &y, &FitOptions::default().restarts(3));
        if let Ok((latent, report)) = outcome
            .and_then(|(posterior, report)| Ok((posterior.predict_latent(&(1.5 * x))?, report)))
        {
            let total = report.evidence.total();
            assert!(
                [latent.mean(), latent.std_dev(), &[total]]
                    .concat()
                    .iter()
                    .all(|value| value.is_finite()),
                "{seed}"
            );
            fitted += 1;
        }
    }
    assert!(fitted > 140, "only {fitted} were fitted");
}

#[test]
fn inputs_that_do_not_matter_do_not_absorb_the_noise() {
    let mut covered = [0.0; 2];
    for seed in 0..8 {
        let x = normals(340, 15, seed);
        let y = observe(&x, 0.3, |x| x[0].sin());
        for (covered, mean) in covered.iter_mut().zip([Mean::Constant, Mean::Average]) {
            let (posterior, report) = fit(
                &gp("matern52", Noise::fitted()).with_mean(mean),
                &x.rows(0, 40).into(),
                &y[..40],
            );
            assert_eq!(report.notes.contains(&Note::Restrained), mean == Mean::Constant);
            let forecast = posterior.predict_observed(&x.rows(40, 300).into()).unwrap();
            *covered += scoring::coverage(&y[40..], &forecast, 0.95).unwrap().fraction / 8.0;
        }
    }
    assert!(covered[0] > 0.85 && covered[0] > covered[1] + 0.05, "{covered:?}");
}

#[test]
fn a_constant_input_keeps_its_start_and_gets_a_note() {
    let x = grid(40, 0.2).insert_column(1, 7.0);
    let (posterior, report) = fit(
        &gp("rbf(length_scale=[1, 3])", Noise::fitted()),
        &x,
        &observe(&x, 0.1, |x| x[0].sin()),
    );
    assert_close(&[value(&posterior, "rbf.length_scale[1]")], &[3.0], 1e-12);
    assert_eq!(report.notes, [Note::ConstantInputs(vec!["x1".into()])]);
}

#[test]
fn too_many_parameters_are_refused_at_once() {
    let (model, y) = (gp("rbf", Noise::fitted()), normals(5, 1, 1));
    let refusal = |model: &Gp, inputs| {
        model.fit(&normals(5, inputs, 0), y.as_slice(), &FitOptions::default()).unwrap_err()
    };
    assert!(matches!(refusal(&model, 1500), Error::Count { found: 1502, .. }));
    assert!(matches!(refusal(&model.with_memory_limit(1 << 20), 200), Error::Memory { .. }));
}

#[test]
fn dense_exact_data_do_not_shrink_the_bands_beyond_them() {
    // Draws from `rbf(length_scale=0.2)`, as sums of random waves.
    let (x, beyond) = (grid(400, 1.0 / 399.0), dmatrix![-0.6; -0.3; 1.3; 1.6]);
    let squares = (0..8).flat_map(|seed| {
        let waves = normals(500, 3, seed) / 500f64.sqrt();
        let draw = |x: &[f64]| {
            let wave = |(frequency, a, b): (f64, f64, f64)| {
                let (sin, cos) = (frequency * 500f64.sqrt() * x[0] / 0.2).sin_cos();
                a * cos + b * sin
            };
            waves.row_iter().map(|row| wave((row[0], row[1], row[2]))).sum()
        };
        let (posterior, _) = fit(&gp("rbf", Noise::fitted()), &x, &observe(&x, 0.0, draw));
        let (forecast, truth) =
            (posterior.predict_latent(&beyond).unwrap(), observe(&beyond, 0.0, draw));
        Vec::from_iter(
            (0..4).map(|i| ((truth[i] - forecast.mean()[i]) / forecast.std_dev()[i]).powi(2)),
        )
    });
    let mean_square = squares.sum::<f64>() / 32.0;
    assert!((0.3..3.0).contains(&mean_square), "{mean_square}");
}

#[test]
fn a_fixed_term_does_not_let_a_noise_free_kernel_shrink() {
    let x = grid(300, 1.0 / 299.0);
    let y = observe(&x, 0.0, |x| (6.0 * x[0]).sin());
    let spread = column(y.clone()).variance();
    for kernel in ["rbf", "rbf + fixed(1e-6)", "rbf + fixed(1)"] {
        let (posterior, _) = fit(&gp(kernel, Noise::fitted()), &x, &y);
        assert!(value(&posterior, "rbf.variance") > 0.99 * spread, "{}", posterior.kernel());
    }
}

//! Vecchia's approximation, against the exact model.

mod common;

use common::*;
use gp_core::kernels::{Points, auto, fixed};
use gp_core::nalgebra::{DMatrix, DVector};
use gp_core::{
    Criterion, Error, FitOptions, Gp, Latent, Marginals, Mean, Noise, Posterior, Rolling, Solver,
    Warp, with_threads,
};
use rand::{SeedableRng, rngs::StdRng};
use statrs::distribution::{ChiSquared, ContinuousCDF};

const SUM: &str =
    "1.3 * matern32(length_scale=[0.8, 1.7]) + 0.2 * matern12(on=[1], length_scale=0.4)";
const MEANS: [Mean; 5] = [Mean::Zero, Mean::Average, Mean::Constant, Mean::Linear, Mean::Quadratic];

fn near(gp: &Gp, neighbours: usize) -> Gp {
    gp.clone().with_solver(Solver::Vecchia { neighbours: Some(neighbours) })
}

/// Positive targets on two inputs. The last five rows repeat the first ones' inputs.
fn survey(rows: usize) -> (DMatrix<f64>, Vec<f64>) {
    let distinct = normals(rows - 5, 2, 1);
    let x = DMatrix::from_fn(rows, 2, |row, input| distinct[(row % (rows - 5), input)]);
    let y = observe(&x, 0.2, |x| 5.0 + (2.0 * x[0]).sin() + 0.4 * x[1]);
    (x, y)
}

/// Every mean, and each kind of noise, warp and kernel.
fn models(rows: usize) -> Vec<Gp> {
    let noisy = |kernel| gp(kernel, Noise::variance(0.05));
    let mut models = Vec::from(MEANS.map(|mean| noisy(SUM).with_mean(mean)));
    models.extend([
        gp(SUM, Noise::PerRow((0..rows).map(|row| 0.02 * (row % 8) as f64).collect())),
        noisy(SUM).with_warp(Warp::log()),
        noisy(SUM).with_warp(Warp::box_cox(0.5).then(Warp::sinh_arcsinh(0.1, 1.1))),
        noisy(SUM).with_mean(Mean::Linear).with_warp(Warp::box_cox(auto())),
        noisy("rbf * periodic(on=[0], period=1.3) + dot_product + 0.1"),
        noisy("(rbf(on=[0]) + spherical) * rational_quadratic(length_scale=[1, 2], azimuth=30)"),
    ]);
    models
}

/// A draw from the model itself.
fn simulate(kernel: &str, x: &DMatrix<f64>, noise_sd: f64) -> Vec<f64> {
    let prior = gp(kernel, Noise::fitted()).with_mean(Mean::Zero).prior(x).unwrap();
    let function = prior.draw(1, &mut StdRng::seed_from_u64(3)).unwrap();
    (function + noise_sd * normals(x.nrows(), 1, 4)).data.into()
}

#[track_caller]
fn assert_same_laws(got: &Marginals, expected: &Marginals) {
    assert_close(got.mean(), expected.mean(), 1e-8);
    assert_close(got.std_dev(), expected.std_dev(), 1e-8);
}

/// The mean Kullback–Leibler divergence of the approximate laws from the exact ones.
fn divergence(approximate: &Marginals, exact: &Marginals) -> f64 {
    let each = |i: usize| {
        let (sd, gap) = (approximate.std_dev()[i], approximate.mean()[i] - exact.mean()[i]);
        let ratio = exact.std_dev()[i] / sd;
        0.5 * (ratio * ratio + (gap / sd).powi(2) - 1.0) - ratio.ln()
    };
    (0..exact.mean().len()).map(each).sum::<f64>() / exact.mean().len() as f64
}

#[test]
fn with_every_earlier_point_it_is_the_exact_model() {
    // 70 distinct inputs span three tiles, and leave the last batch short.
    let ((x, y), queries) = (survey(75), 1.5 * normals(11, 2, 2));
    for model in models(75) {
        let [exact, full] =
            [model.clone(), near(&model, 80)].map(|gp| gp.condition(&x, &y).unwrap());
        assert_close(&[full.evidence().total()], &[exact.evidence().total()], 1e-8);
        let [a, b] = [&full, &exact].map(|model| {
            let mut function = model.prior().evidence_function(&x, &y).unwrap();
            function.evaluate(&function.start()).unwrap().1
        });
        assert_close(&a, &b, 1e-8);
        let [a, b] = [&full, &exact].map(|model| model.predict_latent(&queries).unwrap());
        assert_same_laws(&a, &b);
        let [a, b] = [&full, &exact].map(|model| model.predict_joint(&queries).unwrap());
        assert_close(a.mean(), b.mean(), 1e-8);
        assert_close(a.covariance().as_slice(), b.covariance().as_slice(), 1e-8);
        let [a, b] = [&full, &exact].map(|model| model.leave_one_out().unwrap());
        assert_same_laws(&a.forecast, &b.forecast);
        let [a, b] = [&full, &exact].map(|model| model.k_fold(4, 0).unwrap());
        assert_same_laws(&a.forecast, &b.forecast);
        for (a, b) in full.coefficients().iter().zip(exact.coefficients()) {
            assert_close(&[a.mean, a.std_dev], &[b.mean, b.std_dev], 1e-8);
        }
    }
}

#[test]
fn the_gradient_matches_finite_differences() {
    let (x, y) = survey(300);
    models(300).iter().for_each(|model| assert_gradient(&near(model, 7), &x, &y));
}

#[test]
fn the_information_is_fishers() {
    let (x, noise) = (normals(40, 2, 1), 0.05);
    let (points, model) = (Points::new(&x).unwrap(), gp(SUM, Noise::variance(noise)));
    let kernel = SUM.parse::<gp_core::kernels::Kernel>().unwrap().bind(&points).unwrap();
    let mut derivatives = kernel.derivative_matrices(&points, &points).unwrap();
    derivatives.push(noise * DMatrix::identity(40, 40));
    let covariance = kernel.matrix(&points, &points).unwrap() + &derivatives[5];
    let inverse = covariance.try_inverse().unwrap();
    let expected = DMatrix::from_fn(6, 6, |i, j| {
        0.5 * (&inverse * &derivatives[i] * &inverse * &derivatives[j]).trace()
    });
    let mut function = near(&model, 39).evidence_function(&x, &simulate(SUM, &x, 0.2)).unwrap();
    let information = function.information(&function.start()).unwrap();
    assert_close(information.as_slice(), expected.as_slice(), 1e-8);
}

#[test]
fn the_error_falls_as_the_neighbours_grow() {
    let series = column((0..900).map(|i| 0.083 * f64::from(i)));
    let cases = [
        ("matern32(length_scale=[0.3, 3])", normals(900, 2, 1)),
        ("matern32(length_scale=[3, 0.3], azimuth=40)", normals(900, 2, 1)),
        ("matern32(length_scale=2) + matern12(on=[2], length_scale=0.1)", normals(900, 3, 1)),
        (
            "rbf(length_scale=40) * periodic(length_scale=0.4, period=1) + 0.1 * matern12(length_scale=0.3)",
            series,
        ),
    ];
    for (kernel, all) in cases {
        let (x, queries) = (all.rows(0, 800).into_owned(), all.rows(800, 100).into_owned());
        let model = gp(kernel, Noise::variance(0.01)).with_mean(Mean::Zero);
        let y = simulate(kernel, &x, 0.1);
        let exact = model.condition(&x, &y).unwrap();
        let errors = [2, 8, 32, 128].map(|neighbours| {
            let approximate = near(&model, neighbours).condition(&x, &y).unwrap();
            let [a, b] =
                [&approximate, &exact].map(|model| model.predict_observed(&queries).unwrap());
            // The rise in ½ log det K is the divergence of the approximate prior from the exact one.
            [
                (exact.evidence().complexity - approximate.evidence().complexity) / 800.0,
                divergence(&a, &b),
            ]
        });
        for measure in 0..2 {
            let errors = errors.map(|errors| errors[measure]);
            let falls = errors.is_sorted_by(|a, b| a > b) && errors[3] < errors[0] / 10.0;
            assert!(falls && errors[3] > -1e-12, "{kernel}: {errors:?}");
        }
    }
}

#[test]
fn forecasts_hold_up_across_a_large_gap() {
    // A grid of 50 × 50 with a hole 30 cells wide.
    let cells = (0..2500).map(|cell| [f64::from(cell % 50), f64::from(cell / 50)]);
    let (hole, ring): (Vec<_>, Vec<_>) =
        cells.partition(|cell| (cell[0] - 24.5).hypot(cell[1] - 24.5) < 15.0);
    let [queries, x] =
        [hole, ring].map(|cells| DMatrix::from_fn(cells.len(), 2, |i, j| cells[i][j]));
    let kernel = "1 * matern12(length_scale=40)";
    let (y, model) = (simulate(kernel, &x, 0.05), gp(kernel, Noise::variance(0.0025)));
    let (model, queries) =
        (model.with_mean(Mean::Zero), queries.rows_with_step(0, 100, 6).into_owned());
    let [approximate, exact] = [&near(&model, 30), &model]
        .map(|model| model.condition(&x, &y).unwrap().predict_latent(&queries).unwrap());

    // As many of the nearest points alone would all lie on one side.
    let from_nearest = queries.row_iter().map(|query| {
        let mut rows: Vec<usize> = (0..y.len()).collect();
        rows.sort_by_cached_key(|&row| (x.row(row) - query).norm().to_bits());
        let y: Vec<f64> = rows[..120].iter().map(|&row| y[row]).collect();
        let local = model.condition(&x.select_rows(&rows[..120]), &y).unwrap();
        let latent = local.predict_latent(&DMatrix::from_rows(&[query.into_owned()])).unwrap();
        (latent.mean()[0], latent.std_dev()[0])
    });
    let (mean, sd) = from_nearest.unzip();
    let nearest = Latent::from_warped(mean, sd, Warp::default()).unwrap();
    let [ours, nearest] = [&approximate, &nearest].map(|laws| divergence(laws, &exact));
    assert!(ours < 0.5 * nearest, "{ours} {nearest}");
}

#[test]
fn a_forecast_depends_on_no_other_query() {
    let ((x, y), queries) = (survey(600), 1.5 * normals(300, 2, 2));
    let smooth = gp("rbf(length_scale=1)", Noise::variance(1e-17)).with_mean(Mean::Quadratic);
    for model in [gp(SUM, Noise::fitted()).with_mean(Mean::Quadratic), smooth] {
        let posterior = near(&model, 10).condition(&x, &y).unwrap();
        let whole = posterior.predict_observed(&queries).unwrap();
        let backwards: Vec<usize> = (0..300).rev().collect();
        for rows in [1, 13, 300].into_iter().flat_map(|block| backwards.chunks(block)) {
            let part = posterior.predict_observed(&queries.select_rows(rows)).unwrap();
            for (place, &row) in rows.iter().enumerate() {
                assert_eq!(part.mean()[place], whole.mean()[row]);
                assert_eq!(part.std_dev()[place], whole.std_dev()[row]);
            }
        }
    }
}

#[test]
fn results_do_not_depend_on_the_threads() {
    let ((x, y), queries) = (survey(2500), normals(600, 2, 2));
    let [one, three] = [1, 3].map(|threads| {
        let work = || {
            let posterior = near(&gp(SUM, Noise::fitted()), 10).condition(&x, &y).unwrap();
            let mut function = posterior.prior().evidence_function(&x, &y).unwrap();
            (
                function.evaluate(&function.start()).unwrap(),
                function.information(&function.start()).unwrap(),
                posterior.predict_observed(&queries).unwrap(),
                posterior.draw(&queries, 3, &mut StdRng::seed_from_u64(0)).unwrap(),
                posterior.leave_one_out().unwrap().forecast,
            )
        };
        with_threads(threads, work).unwrap()
    });
    assert!(one == three);
}

#[test]
fn draws_have_the_exact_models_moments() {
    let (x, y) = survey(400);
    let model = gp("matern32(length_scale=1)", Noise::variance(0.04)).with_mean(Mean::Linear);
    // A transect from within the data to far beyond them, with one point twice.
    let queries = DMatrix::from_fn(61, 2, |row, input| (row % 60 * (input + 1)) as f64 / 15.0);
    let exact = model.condition(&x, &y).unwrap().predict_joint(&queries).unwrap();
    let posterior = near(&model, 30).condition(&x, &y).unwrap();
    let mut draws = posterior.draw(&queries, 20_000, &mut StdRng::seed_from_u64(0)).unwrap();
    assert!((draws.row(0) - draws.row(60)).amax() < 1e-4);
    let (mean, sd) = (draws.column_mean(), exact.covariance().diagonal().map(f64::sqrt));
    let bias = (&mean - DVector::from_column_slice(exact.mean())).component_div(&sd);
    draws.column_iter_mut().for_each(|mut draw| draw -= &mean);
    let gap = &draws * draws.transpose() / 20_000.0 - exact.covariance();
    let gap = gap.component_div(&(&sd * sd.transpose()));
    assert!(bias.amax() < 0.2 && gap.amax() < 0.08, "{} {}", bias.amax(), gap.amax());
}

#[test]
fn draws_of_a_smooth_kernel_on_a_fine_grid_stay_smooth_and_in_their_bands() {
    let x = grid(500, 0.02);
    let model = gp("1 * rbf(length_scale=1)", Noise::variance(0.01));
    let posterior = near(&model, 30).condition(&x, &observe(&x, 0.1, |x| x[0].sin())).unwrap();
    let queries = grid(3000, 0.005);
    let draws = posterior.draw(&queries, 20, &mut StdRng::seed_from_u64(0)).unwrap();
    let latent = posterior.predict_latent(&queries).unwrap();
    let scores = draws.map_with_location(|i, _, f| (f - latent.mean()[i]) / latent.std_dev()[i]);
    let draws = draws.map_with_location(|i, _, f| f - latent.mean()[i]);
    let bends = draws.rows(2, 2998) - 2.0 * draws.rows(1, 2998) + draws.rows(0, 2998);
    assert!(scores.amax() < 5.0 && bends.amax() < 1e-3, "{} {}", scores.amax(), bends.amax());
}

#[test]
fn draws_centre_on_the_forecast_where_noise_is_high() {
    let (x, queries) = (normals(3000, 2, 1), normals(300, 2, 2));
    let model = near(&gp("1 * rbf(length_scale=1)", Noise::variance(1.0)), 10);
    let posterior = model.condition(&x, &observe(&x, 1.0, |x| x[0].sin())).unwrap();
    let mean = posterior.draw(&queries, 1000, &mut StdRng::seed_from_u64(0)).unwrap().column_mean();
    let latent = posterior.predict_latent(&queries).unwrap();
    assert!((0..300).all(|i| (mean[i] - latent.mean()[i]).abs() < 0.2 * latent.std_dev()[i]));
}

#[test]
fn a_saved_automatic_model_turns_to_the_approximation_as_it_grows() {
    let (x, mut file) = (grid(5100, 0.01), Vec::new());
    let (y, model) = (
        observe(&x, 0.1, |x| x[0].sin()),
        gp("1 * matern32(length_scale=1)", Noise::variance(0.01)),
    );
    let first = model.with_solver(Solver::Automatic).condition(&x.rows(0, 50).into(), &y[..50]);
    first.unwrap().save(&mut file).unwrap();
    let mut posterior = gp_core::Posterior::load(file.as_slice()).unwrap();
    assert_eq!(posterior.neighbours(), None);
    posterior.update(&x.rows(50, 5050).into(), &y[50..]).unwrap();
    assert_eq!(posterior.neighbours(), Some(30));
}

#[test]
fn a_fit_finds_parameters_that_serve_the_exact_model() {
    let (x, series) = (normals(1200, 3, 1), column((0..1200).map(|i| 0.083 * f64::from(i))));
    let cases = [
        ("matern32", "matern32(length_scale=[0.3, 2, 50])", &x),
        (
            "periodic + matern12",
            "periodic(length_scale=1, period=1.37) + 0.2 * matern12(length_scale=3)",
            &series,
        ),
    ];
    for (kernel, truth, x) in cases {
        let (y, model) = (simulate(truth, x, 0.1), gp(kernel, Noise::fitted()));
        let (posterior, report) = fit(&model.with_solver(Solver::vecchia()), x, &y);
        let handed = posterior.prior().clone().with_solver(Solver::Exact);
        let (best, _) = handed.fit(x, &y, &FitOptions::default().restarts(0)).unwrap();
        let loss = best.evidence().total() - handed.condition(x, &y).unwrap().evidence().total();
        // They lie within the exact model's own 95% likelihood-ratio region.
        let free = posterior.parameters().len() as f64;
        let allowed = 0.5 * ChiSquared::new(free).unwrap().inverse_cdf(0.95);
        assert!(report.converged() && loss < allowed, "{kernel}: {loss}; {report}");
    }
}

#[test]
fn a_warp_is_fitted_as_by_the_exact_model() {
    let x = normals(300, 2, 1);
    let y: Vec<f64> =
        simulate("matern32(length_scale=1)", &x, 0.2).iter().map(|z| z.exp()).collect();
    let model = gp("matern32", Noise::fitted()).with_warp(Warp::box_cox(auto()));
    let [(a, report), (b, _)] = [near(&model, 30), model].map(|model| fit(&model, &x, &y));
    let [a, b] = [a, b].map(|model| model.warp().parameters()[0].value);
    assert!(report.converged() && (a - b).abs() < 0.01, "{a} {b}");
}

#[test]
fn awkward_designs_fit_and_forecast() {
    let design = |rows, point: fn(f64) -> [f64; 2]| {
        DMatrix::from_fn(rows, 2, |row, input| point(row as f64)[input])
    };
    let designs = [
        ("repeats", design(400, |i| [(i % 50.0).sin(), (i % 50.0 * 0.7).cos()])),
        ("near repeats", design(300, |i| [(i % 50.0).sin() + 1e-13 * i, (i % 50.0 * 0.7).cos()])),
        ("a line", design(200, |i| [i / 100.0, i / 50.0])),
        ("a constant input", design(200, |i| [i / 100.0, 1.0])),
        ("a grid", design(225, |i| [i % 15.0 / 7.0, (i / 15.0).floor() / 7.0])),
        ("few rows", design(12, |i| [i / 6.0, (i / 6.0).powi(2) / 2.0])),
        ("one input", design(9, |_| [0.5, 0.5])),
        ("one row", design(1, |_| [0.5, 0.5])),
    ];
    let truth = |x: &[f64]| x[0].sin() + 0.5 * x[1];
    for (name, x) in designs {
        for (kernel, noise, sd) in
            [("matern52", Noise::fitted(), 0.02), ("rbf", Noise::variance(fixed(0.0)), 0.0)]
        {
            let (model, y) = (near(&gp(kernel, noise), 30), observe(&x, sd, truth));
            let (posterior, _) = model.fit(&x, &y, &FitOptions::default().restarts(1)).unwrap();
            let (mean, expected) = (posterior.predict_mean(&x).unwrap(), observe(&x, 0.0, truth));
            let error = (DVector::from(mean) - DVector::from(expected)).amax();
            assert!(error < 1e-4 + 3.0 * sd, "{name}, {kernel}: {error}");
            assert_eq!(
                posterior.draw(&x, 2, &mut StdRng::seed_from_u64(0)).unwrap().nrows(),
                y.len()
            );
        }
    }
}

#[test]
fn held_out_forecasts_are_close_to_the_exact_models() {
    // The second kernel has a huge variance and is far smoother than the noise, and one row lies far out.
    let (mut x, y) = survey(1200);
    x[(7, 0)] = 1e3;
    let strips: Vec<i32> = x.column(0).iter().map(|x| (8.0 * x) as i32).collect();
    for (kernel, mean) in [
        ("matern32(length_scale=1)", Mean::Linear),
        ("1e6 * matern52(length_scale=30)", Mean::Constant),
    ] {
        let model = gp(kernel, Noise::variance(0.04)).with_mean(mean);
        let [a, b] = [near(&model, 30), model].map(|model| {
            let posterior = model.condition(&x, &y).unwrap();
            [posterior.leave_one_out(), posterior.k_fold(3, 0), posterior.leave_groups_out(&strips)]
                .map(|validation| validation.unwrap().forecast)
        });
        let divergences = [0, 1, 2].map(|scheme| divergence(&a[scheme], &b[scheme]));
        assert!(divergences.iter().all(|&divergence| divergence < 0.03), "{divergences:?}");
    }
}

#[test]
fn rolling_origins_are_refitted_with_the_same_solver() {
    let (x, y) = survey(100);
    let plan = Rolling::along(0).origins(1).options(FitOptions::default().restarts(0));
    let model = gp("1 * matern32(length_scale=fixed(2))", Noise::fitted());
    let [a, b] = [near(&model, 99), model]
        .map(|model| model.condition(&x, &y).unwrap().rolling_origin(&plan).unwrap());
    assert_close(a[0].forecast.mean(), b[0].forecast.mean(), 0.01);
}

#[test]
fn a_saved_or_updated_model_forecasts_the_same() {
    let ((x, y), queries) = (survey(300), normals(20, 2, 2));
    let model = gp("matern32 + dot_product", Noise::fitted()).with_warp(Warp::log());
    let (posterior, _) = near(&model, 6).fit(&x, &y, &FitOptions::default().restarts(0)).unwrap();
    let mut file = Vec::new();
    posterior.save(&mut file).unwrap();
    let loaded = Posterior::load(file.as_slice()).unwrap();
    assert_eq!((loaded.neighbours(), loaded.evidence()), (Some(6), posterior.evidence()));
    assert_eq!(loaded.predict_observed(&queries), posterior.predict_observed(&queries));

    let model = near(&gp(SUM, Noise::variance(0.04)), 300);
    let mut grown = model.condition(&x.rows(0, 50).into(), &y[..50]).unwrap();
    grown.update(&x.rows(50, 30).into(), &y[50..80]).unwrap();
    let whole = model.with_solver(Solver::Exact).condition(&x.rows(0, 80).into(), &y[..80]);
    let [a, b] = [grown, whole.unwrap()].map(|model| model.predict_observed(&queries).unwrap());
    assert_same_laws(&a, &b);
}

#[test]
fn the_automatic_solver_follows_the_distinct_inputs_and_the_kernel() {
    let rows = Solver::MOST_EXACT_INPUTS + 1;
    for (kernel, distinct, neighbours) in
        [("rbf", 100, None), ("rbf", rows, Some(30)), ("rbf + matern12", rows, Some(60))]
    {
        let model = gp(kernel, Noise::fitted()).with_solver(Solver::Automatic);
        let x = column((0..rows).map(|row| (row % distinct) as f64));
        assert_eq!(model.condition(&x, x.as_slice()).unwrap().neighbours(), neighbours);
    }
}

#[test]
fn it_refuses_what_it_cannot_do() {
    let ((x, y), model) = (survey(50), gp(SUM, Noise::fitted()));
    let posterior = near(&model, 5).condition(&x, &y).unwrap();
    let refusals = [
        posterior.components(&x).err(),
        posterior.latent_slopes(&x).err(),
        posterior.suggest(&x, 1, Criterion::Variance).err(),
        near(&gp(SUM, Noise::varying()), 5).condition(&x, &y).err(),
    ];
    assert!(refusals.iter().all(|error| matches!(error, Some(Error::NeedsExact { .. }))));
    for neighbours in [0, Solver::MOST_NEIGHBOURS + 1, usize::MAX] {
        assert!(matches!(near(&model, neighbours).condition(&x, &y), Err(Error::Count { .. })));
    }
    let small = near(&model, 5).with_memory_limit(10_000);
    assert!(matches!(small.condition(&x, &y), Err(Error::Memory { .. })));
    let mut rng = StdRng::seed_from_u64(0);
    assert!(matches!(posterior.draw(&x, usize::MAX, &mut rng), Err(Error::Memory { .. })));
    assert!(matches!(posterior.predict_latent(&grid(3, 1.0)), Err(Error::Shape { .. })));
    assert!(posterior.predict_latent(&DMatrix::zeros(0, 2)).unwrap().mean().is_empty());
}

//! The deep presets: their mixtures, their search and their progress.

mod common;

use std::ops::ControlFlow;

use common::{noisy, normal, uniform};
use gp_deep::gp_core::with_threads;
use gp_deep::kernels::fixed;
use gp_deep::nalgebra::{DMatrix, dmatrix};
use gp_deep::{Data, Member, Method, Model, Preset, Queries, Stop, scoring};

fn walk(restarts: usize) -> Preset {
    Preset { restarts: Some(restarts), inducing: Some(10), ..Preset::new(Method::Walk) }
}

#[test]
fn a_searched_mixture_is_the_same_on_any_threads_and_after_loading() {
    let x = uniform(50, 2, 0);
    let data = Data::new(&x, &noisy(&x, 0.1, 1));
    let [one, three] =
        [1, 3].map(|threads| with_threads(threads, || walk(11).fit(&data)).unwrap().unwrap().0);
    let mut bytes = Vec::new();
    one.save(&mut bytes).unwrap();
    let loaded = Model::load(bytes.as_slice()).unwrap();
    for other in [three, loaded] {
        assert!(other.predict_observed(&x).unwrap() == one.predict_observed(&x).unwrap());
    }
    assert!(one.members().len() > 1 && one.members().last().unwrap().network().nodes().len() == 2);
}

#[test]
fn a_mixture_has_the_moments_of_its_weighted_members() {
    let (x, at) = (uniform(60, 2, 0), dmatrix![1.2, 0.5]);
    let preset = Preset { inducing: Some(6), ..Preset::new(Method::Deep) };
    let (model, _) = preset.fit(&Data::new(&x, &noisy(&x, 0.1, 1))).unwrap();
    let (mut mean, mut square, total) =
        (0.0, 0.0, model.members().iter().map(Member::weight).sum::<usize>());
    for member in model.members() {
        let [shift, sd] =
            ["f.target_mean", "f.target_sd"].map(|name| member.parameter(name).unwrap()[0]);
        let (moments, share) =
            (member.moments("f", &at).unwrap(), member.weight() as f64 / total as f64);
        let own = shift + sd * moments.mean[0];
        mean += share * own;
        square += share * (own * own + sd * sd * moments.variance[0]);
    }
    let forecast = model.predict_latent(&at).unwrap();
    assert!((forecast.mean()[0] - mean).abs() < 1e-9);
    assert!((forecast.std_dev()[0].powi(2) - (square - mean * mean)).abs() < 1e-9);
}

#[test]
fn progress_rises_and_can_cancel_in_any_phase() {
    let x = uniform(40, 2, 0);
    let data = Data::new(&x, &noisy(&x, 0.1, 1));
    for end in [0.0, 0.2, 0.86] {
        let mut seen = Vec::new();
        let outcome = walk(15).fit_with_progress(&data, |state| {
            seen.push(state.fraction);
            if state.fraction < end { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        });
        let (model, report) = outcome.unwrap();
        assert!(report.stop == Stop::Cancelled && seen.is_sorted(), "{report} {seen:?}");
        assert!(model.predict_observed(&x).unwrap().std_dev().iter().all(|sd| *sd > 0.0));
    }
}

#[test]
fn tiny_and_constant_data_give_a_model() {
    for (x, y) in
        [(dmatrix![3.0, 1.0], vec![2.0]), (dmatrix![0.0, 1.0; 1.0, 1.0; 2.0, 1.0], vec![5.0; 3])]
    {
        for method in [Method::Flat, Method::Deep, Method::Walk] {
            let preset = Preset { restarts: Some(1), ..Preset::new(method) };
            let forecast = preset.fit(&Data::new(&x, &y)).unwrap().0.predict_observed(&x).unwrap();
            assert!((forecast.mean()[0] - y[0]).abs() < 0.1, "{method:?} {forecast:?}");
        }
    }
}

#[test]
fn precise_targets_and_local_experts_keep_honest_bands() {
    let (x, test, flat) = (uniform(120, 2, 0), uniform(400, 2, 1), Preset::new(Method::Flat));
    for (preset, sd, most) in [
        (flat.clone(), 0.0, 0.006),
        (Preset { noise: fixed(1e-6), ..flat.clone() }, 0.0, 0.006),
        (Preset { noise: 1e-9.into(), ..flat.clone() }, 0.1, 0.13),
        (Preset { experts: Some(4), ..flat.clone() }, 0.1, 0.16),
    ] {
        let (model, _) = preset.fit(&Data::new(&x, &noisy(&x, sd, 2))).unwrap();
        let (y, forecast) = (noisy(&test, sd, 3), model.predict_observed(&test).unwrap());
        let rmse = scoring::squared_error(&y, &forecast).unwrap().mean().sqrt();
        let covered = scoring::coverage(&y, &forecast, 0.95).unwrap().fraction;
        let far = model.predict_latent(&dmatrix![50.0, 50.0]).unwrap().std_dev()[0];
        assert!(rmse < most && covered > 0.88 && far > 0.6, "{preset:?}: {rmse} {covered} {far}");
    }
}

#[test]
fn what_the_points_miss_is_not_counted_twice() {
    let (x, test) = (uniform(2000, 2, 0), uniform(2000, 2, 1));
    let (train, y) = (noisy(&x, 0.02, 2), noisy(&test, 0.02, 3));
    for experts in [1, 3] {
        let (experts, inducing) = (Some(experts), Some(12 / experts));
        let preset = Preset { experts, inducing, ..Preset::new(Method::Flat) };
        let (model, _) = preset.fit(&Data::new(&x, &train)).unwrap();
        let forecast = model.predict_observed(&test).unwrap();
        let each = y.iter().zip(forecast.mean()).zip(forecast.std_dev());
        let z2 = each.map(|((y, mean), sd)| ((y - mean) / sd).powi(2)).sum::<f64>() / 2000.0;
        assert!((0.8..1.25).contains(&z2), "{experts:?}: {z2}");
    }
}

#[test]
fn repeated_rows_do_not_lower_the_noise() {
    let x = uniform(30, 2, 0).select_rows(&Vec::from_iter((0..600).map(|row| row % 30)));
    let y = noisy(&x.rows(0, 30).into(), 0.1, 1).repeat(20);
    let data = Data::new(&x, &y);
    let (model, report) =
        Preset { inducing: Some(20), ..Preset::new(Method::Flat) }.fit(&data).unwrap();
    assert_eq!(model.members()[0].bound(&data).unwrap().total, report.bound);
}

#[test]
fn the_noise_does_not_absorb_the_errors_of_the_inputs() {
    let (x, scores) = (uniform(400, 1, 0), normal(400, 1, 1));
    let sds = DMatrix::from_fn(400, 1, |row, _| [0.002, 0.08][row % 2]);
    let (y, variances) =
        (noisy(&(&x + sds.component_mul(&scores)), 0.05, 2), sds.map(|sd| sd * sd));
    let data = Data::new(Queries::uncertain(&x, &variances), &y);
    let noise = Preset::new(Method::Flat).fit(&data).unwrap().0.target(0).unwrap().noise_variance();
    assert!((0.0018..0.0035).contains(&noise.unwrap()), "{noise:?}");
}

#[test]
fn experts_start_from_scales_that_a_small_sample_would_miss() {
    // About 400 periods of a wave lie in the square, and the sample of a single expert has 400 rows.
    let (x, sd) = (uniform(4000, 2, 0), 0.1);
    let wave = |row: usize| (140.0 * x[(row, 0)]).sin() + (105.0 * x[(row, 1)]).cos();
    let y = normal(4000, 1, 1).map_with_location(|row, _, noise| wave(row) + sd * noise);
    let preset = Preset { experts: Some(2), steps: Some(0), ..Preset::new(Method::Flat) };
    let (model, _) = preset.fit(&Data::new(&x, y.as_slice())).unwrap();
    let scales = model.members()[0].parameter("x.scale").unwrap();
    assert!(scales.iter().all(|scale| (0.01..0.15).contains(scale)), "{scales:?}");
}

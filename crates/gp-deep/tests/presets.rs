//! The deep presets: their mixtures, their search and their progress.

mod common;

use std::ops::ControlFlow;

use common::{noisy, uniform};
use gp_deep::gp_core::with_threads;
use gp_deep::nalgebra::dmatrix;
use gp_deep::{Data, Member, Method, Model, Preset, Stop};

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
    assert_eq!(one.members().iter().map(Member::weight).sum::<usize>(), 8);
    assert_eq!(one.members().last().unwrap().network().nodes().len(), 2);
}

#[test]
fn a_mixture_has_the_moments_of_its_weighted_members() {
    let (x, at) = (uniform(60, 2, 0), dmatrix![1.2, 0.5]);
    let preset = Preset { inducing: Some(6), ..Preset::new(Method::Deep) };
    let (model, _) = preset.fit(&Data::new(&x, &noisy(&x, 0.1, 1))).unwrap();
    let (mut mean, mut square) = (0.0, 0.0);
    for member in model.members() {
        let [shift, sd] =
            ["f.target_mean", "f.target_sd"].map(|name| member.parameter(name).unwrap()[0]);
        let (moments, share) = (member.moments("f", &at).unwrap(), member.weight() as f64 / 8.0);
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

//! Updates, design, components and slopes, each against the slow way of getting the same.

mod common;

use common::{assert_close, fit, gp, grid, normals, observe};
use gp_core::kernels::fixed;
use gp_core::nalgebra::{DMatrix, dmatrix};
use gp_core::{Criterion, Error, FitOptions, Marginals, Mean, Noise, Posterior};

fn figures(posterior: &Posterior, queries: &DMatrix<f64>) -> Vec<f64> {
    let (latent, held_out) =
        (posterior.predict_latent(queries).unwrap(), posterior.leave_one_out().unwrap().forecast);
    let whole = [posterior.evidence().total(), posterior.distinct_inputs() as f64];
    [
        latent.mean(),
        latent.std_dev(),
        &posterior.predict_mean(queries).unwrap(),
        held_out.mean(),
        &whole,
    ]
    .concat()
}

#[test]
fn an_updated_model_equals_a_fresh_one() {
    let (x, queries) = (normals(150, 2, 1).map(|x| (4.0 * x).round() / 4.0), normals(5, 2, 2));
    let y = observe(&x, 0.2, |x| 5.0 + x[0] * x[1].sin());
    for (mean, warp) in
        [(Mean::Zero, "none"), (Mean::Average, "box-cox"), (Mean::Quadratic, "none")]
    {
        let model = gp("matern52 + dot_product", Noise::variance(0.04))
            .with_mean(mean)
            .with_warp(warp.parse().unwrap());
        let mut posterior = model.condition(&x.rows(0, 20).into(), &y[..20]).unwrap();
        for end in [21, 21, 70, 72, 90].into_iter().chain(91..=150) {
            let start = posterior.data().1.len();
            posterior.update(&x.rows_range(start..end).into(), &y[start..end]).unwrap();
            let fresh = posterior.prior().condition(&x.rows(0, end).into(), &y[..end]).unwrap();
            assert_close(&figures(&posterior, &queries), &figures(&fresh, &queries), 1e-9);
        }
        assert!(posterior.distinct_inputs() < 120);
    }
}

#[test]
fn a_refused_update_changes_nothing() {
    let x = grid(8, 1.0);
    let model =
        gp("1 * rbf(length_scale=1)", Noise::variance(fixed(0.0))).with_memory_limit(8 * 11 * 11);
    let mut posterior = model.condition(&x, &observe(&x, 0.0, |x| x[0].sin())).unwrap();
    let before = posterior.predict_latent(&dmatrix![0.5]);
    assert_eq!(
        posterior.update(&dmatrix![3.0], &[9.0]),
        Err(Error::Contradiction { first: 3, second: 8 })
    );
    assert!(matches!(
        posterior.update(&dmatrix![9.0], &[f64::NAN]),
        Err(Error::Target { row: 8, .. })
    ));
    assert!(matches!(
        posterior.update(&grid(4, 0.1).add_scalar(20.0), &[0.0; 4]),
        Err(Error::Memory { .. })
    ));
    assert_eq!(
        posterior.update_with_noise_variances(&dmatrix![9.0], &[0.0], &[1.0]),
        Err(Error::NoiseIsFitted)
    );
    assert_eq!(posterior.predict_latent(&dmatrix![0.5]), before);
    posterior.update(&dmatrix![3.0 + 1e-12], &[3f64.sin()]).unwrap();
    assert!(posterior.jitter() > 0.0);
}

#[test]
fn a_warm_refit_takes_few_steps() {
    let x = normals(220, 3, 3);
    let (y, model) =
        (observe(&x, 0.2, |x| x[0] * x[1] + x[2].sin()), gp("matern52", Noise::fitted()));
    let (mut posterior, _) = fit(&model, &x.rows(0, 200).into(), &y[..200]);
    posterior.update(&x.rows(200, 20).into(), &y[200..]).unwrap();
    let (_, warm) = posterior.refit(&FitOptions::default().restarts(0)).unwrap();
    assert_close(&[warm.evidence.total()], &[fit(&model, &x, &y).1.evidence.total()], 1e-3);
    assert!(warm.evaluations < 10, "{warm}");
}

/// E max(gap + sd ε, 0), by summation.
fn improvement(gap: f64, sd: f64) -> f64 {
    let term = |t: f64| (gap + sd * t).max(0.0) * (-0.5 * t * t).exp();
    (-12_000..12_000).map(|step| term(f64::from(step) * 1e-3)).sum::<f64>() * 1e-3
        / std::f64::consts::TAU.sqrt()
}

#[test]
fn a_batch_equals_picking_and_updating_in_turn() {
    let (x, candidates) = (normals(25, 2, 4), normals(250, 2, 5));
    let y = observe(&x, 0.2, |x| x[0] * x[1]);
    let start = gp("1 * matern52(length_scale=1)", Noise::PerRow(vec![0.04; 25]))
        .with_mean(Mean::Linear)
        .condition(&x, &y)
        .unwrap();
    for criterion in [
        Criterion::Variance,
        Criterion::IntegratedVariance,
        Criterion::Minimize,
        Criterion::Maximize,
    ] {
        let sign = if criterion == Criterion::Minimize { -1.0 } else { 1.0 };
        let mut best =
            start.predict_mean(&x).unwrap().iter().map(|mean| sign * mean).fold(f64::MIN, f64::max);
        let (mut posterior, mut taken) = (start.clone(), Vec::new());
        for pick in start.suggest(&candidates, 6, criterion).unwrap() {
            let joint = posterior.predict_joint(&candidates).unwrap();
            let (mean, covariance) = (joint.mean(), joint.covariance());
            let score = |row: usize| match criterion {
                Criterion::Variance => covariance[(row, row)],
                Criterion::IntegratedVariance => {
                    covariance.column(row).norm_squared() / 250.0 / (covariance[(row, row)] + 0.04)
                }
                _ => improvement(sign * mean[row] - best, covariance[(row, row)].sqrt()).ln(),
            };
            let (row, top) = (0..250)
                .filter(|row| !taken.contains(row))
                .map(|row| (row, score(row)))
                .max_by(|a, b| a.1.total_cmp(&b.1))
                .unwrap();
            assert_eq!(pick.row, row, "{criterion:?}");
            assert_close(&[pick.score], &[top], 1e-5);
            let noise = if matches!(criterion, Criterion::Minimize | Criterion::Maximize) {
                0.0
            } else {
                0.04
            };
            posterior
                .update_with_noise_variances(
                    &candidates.rows(row, 1).into(),
                    &[mean[row]],
                    &[noise],
                )
                .unwrap();
            best = best.max(sign * mean[row]);
            taken.push(row);
        }
    }
}

#[test]
fn a_batch_of_known_and_hopeless_candidates_is_still_whole() {
    let x = grid(12, 0.3);
    let posterior = gp("rbf", Noise::variance(fixed(0.0)))
        .condition(&x, &observe(&x, 0.0, |x| x[0] * x[0]))
        .unwrap();
    let candidates = dmatrix![0.0; 0.0; 0.3; 1.0; 1.0; 2.0; 3.2];
    for criterion in [Criterion::Variance, Criterion::IntegratedVariance, Criterion::Minimize] {
        let picks = posterior.suggest(&candidates, 7, criterion).unwrap();
        let mut rows: Vec<usize> = picks.iter().map(|pick| pick.row).collect();
        rows.sort_unstable();
        assert!(
            rows == [0, 1, 2, 3, 4, 5, 6] && picks.iter().all(|pick| pick.score.is_finite()),
            "{picks:?}"
        );
        let error = posterior.suggest(&candidates, 8, criterion).unwrap_err();
        assert_eq!(error.to_string(), "the size of the batch must be from 1 to 7, not 8");
    }
}

#[test]
fn components_match_a_wide_prior_on_the_coefficients() {
    let (x, queries) = (grid(30, 0.3), grid(5, 2.3));
    let y = observe(&x, 0.1, |x| 2.0 + 0.5 * x[0] + (6.0 * x[0]).sin());
    let terms = "slow: 0.3 * rbf(length_scale=2) + 1 * periodic(length_scale=1, period=1.05)";
    let flat = gp(terms, Noise::variance(0.01)).with_mean(Mean::Linear).condition(&x, &y).unwrap();
    let parts = flat.components(&queries).unwrap();
    assert_eq!(
        parts.iter().map(|part| part.name.as_str()).collect::<Vec<_>>(),
        ["slow", "periodic", "baseline"]
    );
    let sum: Vec<f64> = (0..5).map(|row| parts.iter().map(|part| part.mean[row]).sum()).collect();
    assert_close(&sum, &flat.predict_mean(&queries).unwrap(), 1e-10);

    let all = format!("{terms} + 1e6 * dot_product(sigma0=1, offset=0)");
    let both = DMatrix::from_iterator(35, 1, x.iter().chain(&queries).copied());
    let matrix =
        |text: &str| text.parse::<gp_core::kernels::Kernel>().unwrap().matrix(&both).unwrap();
    let factor = (matrix(&all).view((0, 0), (30, 30)) + DMatrix::<f64>::identity(30, 30) * 0.01)
        .cholesky()
        .unwrap();
    for (part, term) in parts.iter().zip(all.split(" + ").map(matrix)) {
        let cross = term.view((0, 30), (30, 5));
        let covariance = term.view((30, 30), (5, 5)) - cross.tr_mul(&factor.solve(&cross));
        assert_close(&part.std_dev, covariance.diagonal().map(f64::sqrt).as_slice(), 1e-4);
    }
    assert_close(&[flat.coefficients()[0].std_dev], &parts[2].std_dev[..1], 1e-12);
}

#[test]
fn slopes_match_finite_differences() {
    let (x, queries) = (normals(60, 2, 6), normals(100, 2, 7));
    let y: Vec<f64> = x
        .row_iter()
        .zip(&normals(60, 1, 8))
        .map(|(x, z)| (0.3 * x[0] * x[1] + 0.1 * x[0].exp() * z).exp())
        .collect();
    for (mean, noise, warp) in [
        (Mean::Zero, Noise::variance(0.1), "none"),
        (Mean::Quadratic, Noise::varying(), "none"),
        (Mean::Constant, Noise::variance(0.1), "log"),
        (Mean::Linear, Noise::varying(), "box-cox(lambda=0.7), sinh-arcsinh(skew=0.2)"),
    ] {
        let model = gp("matern52(azimuth=30) + 0.01 * polynomial", noise)
            .with_mean(mean)
            .with_warp(warp.parse().unwrap());
        let posterior = model.condition(&x, &y).unwrap();
        for (observed, slopes) in [
            (false, posterior.latent_slopes(&queries)),
            (true, posterior.observed_slopes(&queries)),
        ] {
            let slopes = slopes.unwrap();
            for input in 0..2 {
                let [below, above]: [Marginals; 2] = [-1e-5, 1e-5].map(|step| {
                    let mut moved = queries.clone();
                    moved.column_mut(input).add_scalar_mut(step);
                    if observed {
                        (*posterior.predict_observed(&moved).unwrap()).clone()
                    } else {
                        (*posterior.predict_latent(&moved).unwrap()).clone()
                    }
                });
                let difference = |a: &[f64], b: &[f64]| {
                    a.iter().zip(b).map(|(a, b)| (a - b) / 2e-5).collect::<Vec<_>>()
                };
                assert_close(
                    slopes.mean.column(input).as_slice(),
                    &difference(above.mean(), below.mean()),
                    1e-5,
                );
                assert_close(
                    slopes.std_dev.column(input).as_slice(),
                    &difference(above.std_dev(), below.std_dev()),
                    1e-5,
                );
            }
        }
    }
}

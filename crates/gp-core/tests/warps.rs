//! Warped targets: the evidence with its Jacobian, and forecasts in the data's units.

mod common;

use common::{assert_close, fit, gp, grid, normals, observe};
use gp_core::kernels::auto;
use gp_core::nalgebra::dmatrix;
use gp_core::scoring::{self, Forecast, Verdict};
use gp_core::{Error, Mean, Noise, Observed, Posterior, Warp};
use rand::{SeedableRng, rngs::StdRng};

const CHAINS: [&str; 6] = [
    "log",
    "z-score",
    "box-cox(lambda=0.4)",
    "sinh-arcsinh(skew=0.3, tail=0.8)",
    "box-cox, sinh-arcsinh(skew=-0.2)",
    "log, z-score, sinh-arcsinh",
];

#[test]
fn a_log_model_is_not_just_exponentiated() {
    let forecast = Observed::from_warped(vec![2.0], vec![1.0], Warp::log()).unwrap();
    let (lower, upper) = forecast.interval(0.95).unwrap();
    let got = [
        forecast.quantiles(0.5).unwrap()[0],
        forecast.mean()[0],
        forecast.std_dev()[0].powi(2),
        lower[0],
        upper[0],
    ];
    assert_close(&got, &[7.39, 12.18, 255.02, 1.04, 52.46], 0.005);
}

#[test]
fn the_evidence_is_a_density_of_the_raw_target() {
    // With one row and every number written, it must integrate to 1 over the target.
    for warp in [
        "log",
        "box-cox(lambda=0.1, scale=2)",
        "log, sinh-arcsinh(skew=0.3, tail=1.4, mean=0.2, sd=0.8)",
        "z-score(mean=9, sd=1)",
    ] {
        let model = gp("0.5 * rbf(length_scale=1)", Noise::variance(0.1))
            .with_mean(Mean::Zero)
            .with_warp(warp.parse().unwrap());
        let density =
            |y: f64| model.condition(&dmatrix![0.0], &[y]).unwrap().evidence().total().exp();
        let total: f64 = (-600..400)
            .map(|step| (f64::from(step) / 50.0).exp())
            .map(|y| density(y) * y / 50.0)
            .sum();
        assert_close(&[total], &[1.0], 1e-6);
    }
}

#[test]
fn the_gradient_matches_finite_differences() {
    let x = normals(40, 1, 1).map(|x| (6.0 * x).round());
    let y: Vec<f64> = observe(&x, 0.3, |x| (x[0] / 3.0).sin()).into_iter().map(f64::exp).collect();
    for warp in CHAINS.into_iter().chain(["box-cox(lambda=0.0005)"]) {
        for mean in [Mean::Zero, Mean::Average, Mean::Linear] {
            let model = gp("matern32", Noise::variance(0.1))
                .with_mean(mean)
                .with_warp(warp.parse().unwrap());
            common::assert_gradient(&model, &x, &y);
        }
    }
}

#[test]
fn forecasts_match_monte_carlo() {
    let draws = normals(400_000, 1, 2);
    let bulk_at_zero = ("box-cox(lambda=1.5, scale=2)", -0.3);
    for (warp, centre) in [
        ("log", 0.3),
        ("box-cox(lambda=0.3, scale=2)", 0.3),
        bulk_at_zero,
        ("log, sinh-arcsinh(skew=0.2, tail=1.3, mean=0, sd=1)", 0.3),
    ] {
        let warp: Warp = warp.parse().unwrap();
        let forecast = Observed::from_warped(vec![centre], vec![0.6], warp.clone()).unwrap();
        let sample = draws.map(|t| warp.inverse(centre + 0.6 * t));
        let share =
            |test: &dyn Fn(f64) -> bool| sample.iter().filter(|&&y| test(y)).count() as f64 / 4e5;
        let (upper, ensemble) = (
            forecast.quantiles(0.9).unwrap()[0],
            scoring::Ensemble::new(sample.as_slice(), 400_000).unwrap(),
        );
        let crps = |law: &dyn Forecast| scoring::crps(&[1.7], law).unwrap()[0];
        let got = [
            forecast.mean()[0],
            forecast.std_dev()[0],
            forecast.exceedance(1.7)[0],
            0.9,
            forecast.mass(0, 0.0),
            crps(&forecast),
        ];
        let expected = [
            sample.mean(),
            sample.variance().sqrt(),
            share(&|y| y > 1.7),
            share(&|y| y <= upper),
            share(&|y| y == 0.0),
            crps(&ensemble),
        ];
        assert_close(&got, &expected, 0.01);
        let slope = (forecast.cdf(0, 1.7 + 1e-6) - forecast.cdf(0, 1.7 - 1e-6)) / 2e-6;
        assert_close(&scoring::log_score(&[1.7], &forecast).unwrap(), &[-slope.ln()], 1e-8);
        assert_eq!(forecast.exceedance(-1.0), [1.0]);
    }
}

#[test]
fn quadrature_matches_the_log_normal_even_when_it_is_wide() {
    for sd in [1e-6, 0.5, 3.0] {
        let [exact, numerical] = ["log", "log, sinh-arcsinh(skew=0, tail=1, mean=0, sd=1)"]
            .map(|warp| Observed::from_warped(vec![1.0], vec![sd], warp.parse().unwrap()).unwrap());
        assert_close(
            &[numerical.mean()[0] / exact.mean()[0], numerical.std_dev()[0] / exact.std_dev()[0]],
            &[1.0; 2],
            1e-8,
        );
    }
}

#[test]
fn the_crps_matches_an_adaptive_integral_of_the_cdf() {
    for warp in [
        "z-score(mean=3, sd=2)",
        "box-cox(lambda=0.3, scale=2)",
        "box-cox(lambda=3, scale=2)",
        "sinh-arcsinh(skew=0.5, tail=0.4, mean=1, sd=2)",
        "sinh-arcsinh(skew=-1, tail=4, mean=1, sd=2)",
        "box-cox(lambda=0.8, scale=1), sinh-arcsinh(skew=0.2, tail=1.3, mean=0, sd=1)",
    ] {
        for (mean, sd) in
            [(0.3, 0.0), (0.3, 1e-3), (-0.3, 0.6), (1.0, 1.0), (-4.0, 0.5), (0.0, 3.0)]
        {
            let law = Observed::from_warped(vec![mean], vec![sd], warp.parse().unwrap()).unwrap();
            for y in [-1.0, 0.0, 0.05, 1.7, 2.4, 300.0] {
                let [mut got, mut expected] = [[0.0]; 2];
                law.fill_crps(0, &[y], &mut got);
                law.fill_threshold_crps(0, &[y], f64::NEG_INFINITY..=f64::INFINITY, &mut expected);
                let error = (got[0] - expected[0]).abs();
                assert!(
                    error <= 1e-6 * expected[0] + 1e-12,
                    "{warp}, {mean}, {sd}, {y}: {got:?} {expected:?}"
                );
            }
        }
    }
}

#[test]
fn a_fitted_warp_finds_the_truth_and_calibrates() {
    let x = grid(400, 0.05);
    let y: Vec<f64> =
        observe(&x, 0.5, |x| 4.0 + 1.5 * x[0].sin()).into_iter().map(|z| 1e6 * z.powi(4)).collect();
    let check = |warp: &str| {
        let (posterior, report) =
            fit(&gp("rbf", Noise::fitted()).with_warp(warp.parse().unwrap()), &x, &y);
        assert!(report.converged());
        (posterior.leave_one_out().unwrap().summary().unwrap(), posterior)
    };
    let ((plain, unwarped), (warped, posterior)) = (check("none"), check("box-cox"));
    let lambda = posterior
        .parameters()
        .into_iter()
        .find(|parameter| parameter.name == "box-cox.lambda")
        .unwrap();
    assert_close(&[lambda.value], &[0.25], 0.06);
    assert!(
        warped.verdict == Verdict::Calibrated
            && plain.verdict != Verdict::Calibrated
            && warped.crps < plain.crps
    );
    assert!(posterior.evidence().total() > unwarped.evidence().total() + 100.0);
    assert_close(&[check("z-score").1.evidence().total()], &[unwarped.evidence().total()], 1e-4);

    let mut file = Vec::new();
    posterior.save(&mut file).unwrap();
    assert_eq!(
        Posterior::load(file.as_slice()).unwrap().predict_observed(&x),
        posterior.predict_observed(&x)
    );
    let draws = posterior
        .predict_joint(&dmatrix![3.0])
        .unwrap()
        .draw(20_000, &mut StdRng::seed_from_u64(3))
        .unwrap();
    assert_close(
        &[draws.mean() / posterior.predict_mean(&dmatrix![3.0]).unwrap()[0]],
        &[1.0],
        0.003,
    );
}

#[test]
fn bad_warps_are_refused() {
    let (x, y) = (grid(3, 1.0), [1.0, 0.0, 2.0]);
    let error = gp("rbf", Noise::fitted()).with_warp(Warp::log()).condition(&x, &y).unwrap_err();
    assert_eq!(error, Error::NotPositive { warp: "log", row: 1, value: 0.0 });
    let known = gp("rbf", Noise::PerRow(vec![1.0; 3])).with_warp(Warp::z_score());
    assert_eq!(known.condition(&x, &y).unwrap_err(), Error::KnownNoiseWithWarp);
    for text in [
        "sqrt",
        "",
        "log(base=2)",
        "box-cox(lambda=-1)",
        "box-cox(lambda)",
        "sinh-arcsinh(tail=0)",
        &["log"; 9].join(","),
    ] {
        assert!(text.parse::<Warp>().is_err(), "{text}");
    }
    assert_eq!(Warp::box_cox(auto()).then(Warp::sinh_arcsinh(-0.2, auto())).to_string(), CHAINS[4]);
    assert!(Observed::from_warped(vec![0.0], vec![1.0], Warp::z_score()).is_err());
    CHAINS.into_iter().for_each(|text| assert_eq!(text.parse::<Warp>().unwrap().to_string(), text));
}

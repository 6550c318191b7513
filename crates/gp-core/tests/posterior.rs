//! Conditioning, pooling, predictions and draws at fixed parameters.

mod common;

use common::{assert_close, column, gp, grid, normals, observe};
use gp_core::kernels::fixed;
use gp_core::nalgebra::{DMatrix, DVector, dmatrix};
use gp_core::{Error, Gp, Mean, Noise, Note, with_threads};
use rand::{SeedableRng, rngs::StdRng};

fn unit_rbf(noise: f64) -> Gp {
    gp("1 * rbf(length_scale=1)", Noise::variance(fixed(noise))).with_mean(Mean::Zero)
}

#[test]
fn noise_is_in_a_prediction_only_by_name() {
    let posterior = unit_rbf(0.25).condition(&dmatrix![0.0], &[1.0]).unwrap();
    let latent = posterior.predict_latent(&dmatrix![0.0]).unwrap();
    let observed = posterior.predict_observed(&dmatrix![0.0]).unwrap();
    let got = [latent.mean()[0], latent.std_dev()[0].powi(2), observed.std_dev()[0].powi(2)];
    assert_close(&got, &[0.8, 0.2, 0.45], 1e-15);
    assert_close(
        &observed.interval(0.95).unwrap().1,
        &[0.8 + 1.959_963_984_540_054 * 0.45f64.sqrt()],
        1e-12,
    );
}

#[test]
fn known_noise_is_in_the_targets_units() {
    let model =
        gp("1e4 * rbf(length_scale=1)", Noise::PerRow(vec![100.0; 2])).with_mean(Mean::Average);
    let posterior = model.condition(&dmatrix![0.0; 100.0], &[-100.0, 100.0]).unwrap();
    let latent = posterior.predict_latent(&dmatrix![100.0]).unwrap();
    assert_close(&[latent.mean()[0], latent.std_dev()[0].powi(2)], &[99.01, 99.01], 1e-3);
    assert_eq!(posterior.predict_observed(&dmatrix![100.0]), Err(Error::NoiseUnknown));
    assert_close(
        &[latent.with_noise_variances(&[1.0]).unwrap().std_dev()[0].powi(2)],
        &[100.01],
        1e-3,
    );
}

#[test]
fn repeated_inputs_interpolate_or_name_the_contradiction() {
    let x = dmatrix![0.0; 0.0; 1.0];
    let posterior = unit_rbf(0.0).condition(&x, &[1.0, 1.0, 2.0]).unwrap();
    assert_close(posterior.predict_observed(&x).unwrap().mean(), &[1.0, 1.0, 2.0], 1e-14);
    assert_eq!((posterior.jitter(), posterior.distinct_inputs()), (0.0, 2));

    let (x, y) = (dmatrix![0.0; -0.0], [1.0, 3.0]);
    let latent = unit_rbf(1.0).condition(&x, &y).unwrap().predict_latent(&dmatrix![0.0]).unwrap();
    assert_close(&[latent.mean()[0], latent.std_dev()[0].powi(2)], &[4.0 / 3.0, 1.0 / 3.0], 1e-15);
    assert_eq!(
        unit_rbf(0.0).condition(&x, &y).unwrap_err(),
        Error::Contradiction { first: 0, second: 1 }
    );
}

#[test]
fn jitter_is_reported_when_it_is_needed() {
    let x = grid(60, 0.02);
    let y = observe(&x, 0.0, |x| x[0].sin());
    let posterior = unit_rbf(0.0).condition(&x, &y).unwrap();
    assert!(posterior.jitter() > 0.0 && posterior.jitter() < 1e-12);
    assert_eq!(posterior.notes(), [Note::Jitter(posterior.jitter())]);
    assert_close(posterior.predict_latent(&x).unwrap().mean(), &y, 1e-6);
}

#[test]
fn a_nearly_singular_kernel_has_no_negative_variance() {
    let model =
        gp("1 * polynomial(sigma0=1, offset=0)", Noise::variance(1e-10)).with_mean(Mean::Zero);
    let x = grid(10, 1.0);
    let posterior = model.condition(&x, &observe(&x, 0.0, |x| x[0] * x[0])).unwrap();
    assert_close(posterior.predict_latent(&grid(91, 0.1)).unwrap().std_dev(), &[0.0; 91], 1e-4);
}

/// The restricted evidence of every row apart, by the textbook's formula.
fn plain_evidence(k: &DMatrix<f64>, h: &DMatrix<f64>, y: &[f64]) -> f64 {
    let (inverse, y) = (k.clone().try_inverse().unwrap(), DVector::from_column_slice(y));
    let a = h.transpose() * &inverse * h;
    let p = &inverse - &inverse * h * a.clone().try_inverse().unwrap() * h.transpose() * &inverse;
    let degrees = (y.len() - h.ncols()) as f64;
    -0.5 * (y.dot(&(p * &y))
        + k.determinant().ln()
        + a.determinant().ln()
        + degrees * std::f64::consts::TAU.ln())
}

#[test]
fn pooling_replicates_changes_nothing() {
    let x = normals(30, 2, 1).map(|x| 3.0 * x.round() + 1.0);
    let y = observe(&x, 0.3, |x| x[0].sin() + x[1]);
    let kernel = "2 * matern32(length_scale=[3, 5])";
    let mut known: Vec<f64> = (0..30).map(|row| 0.1 + 0.02 * f64::from(row)).collect();
    known[4] = 0.0;
    for (noise, variances) in
        [(Noise::variance(0.2), vec![0.2; 30]), (Noise::PerRow(known.clone()), known)]
    {
        let posterior = gp(kernel, noise).with_mean(Mean::Linear).condition(&x, &y).unwrap();
        assert!(posterior.distinct_inputs() < 20);
        let k = posterior.kernel().matrix(&x).unwrap() + DMatrix::from_diagonal(&variances.into());
        let expected = plain_evidence(&k, &x.clone().insert_column(0, 1.0), &y);
        assert_close(&[posterior.evidence().total()], &[expected], 1e-9);
    }
}

#[test]
fn cost_follows_the_distinct_inputs() {
    let x = column((0..200_000).map(|row| f64::from(row % 20)));
    let model = gp("matern52", Noise::fitted()).with_memory_limit(1 << 20);
    let (posterior, _) = common::fit(&model, &x, &observe(&x, 0.5, |x| (x[0] / 3.0).sin()));
    assert_close(&[posterior.noise_variance().unwrap()], &[0.25], 0.003);
}

#[test]
fn the_gradient_matches_finite_differences() {
    let x = normals(70, 2, 2).map(|x| (3.0 * x).round());
    let y = observe(&x, 0.3, |x| x[0].sin() + x[1]);
    for mean in [Mean::Zero, Mean::Average, Mean::Constant, Mean::Quadratic] {
        for kernel in
            ["matern32", "matern52(azimuth=20) + periodic(on=0) * rational_quadratic + dot_product"]
        {
            common::assert_gradient(&gp(kernel, Noise::variance(0.1)).with_mean(mean), &x, &y);
        }
    }
}

#[test]
fn shifting_integer_inputs_changes_nothing() {
    let (x, queries) = (grid(20, 1.0), grid(30, 0.75));
    let y = observe(&x, 0.1, |x| x[0].sin());
    let model = gp("2 * matern52(length_scale=3) + periodic(period=6.3)", Noise::variance(0.1))
        .with_mean(Mean::Quadratic);
    let [near, far] = [0.0, 1e9].map(|shift| {
        let posterior = model.condition(&x.add_scalar(shift), &y).unwrap();
        let latent = posterior.predict_latent(&queries.add_scalar(shift)).unwrap();
        [&[posterior.evidence().total()], latent.mean(), latent.std_dev()].concat()
    });
    assert_close(&far, &near, 1e-11);
}

#[test]
fn terms_of_the_mean_that_the_data_cannot_see_are_left_out() {
    let x = DMatrix::from_fn(20, 3, |row, input| [row as f64, 7.0, (row % 2) as f64][input]);
    let y = observe(&x, 0.0, |x| 1.0 + x[0] * x[0] - x[0] * x[2]);
    let model = gp("1 * rbf", Noise::variance(0.1))
        .with_mean(Mean::Quadratic)
        .with_input_names(["t", "c", "odd"]);
    let posterior = model.condition(&x, &y).unwrap();
    assert!(posterior.notes().contains(&Note::DroppedTerms(
        ["c", "t·c", "c·c", "c·odd", "odd·odd"].map(String::from).into()
    )));
    assert_close(&posterior.predict_mean(&dmatrix![100.0, 7.0, 1.0]).unwrap(), &[9901.0], 1e-6);
}

#[test]
fn blocks_and_threads_do_not_change_predictions() {
    let (x, queries) = (normals(750, 3, 3), normals(1000, 3, 4));
    let y = observe(&x, 0.1, |x| x[0] * x[1]);
    let predict = |queries: &DMatrix<f64>| {
        gp("matern52", Noise::fitted()).condition(&x, &y).unwrap().predict_latent(queries).unwrap()
    };
    let [one, three] = [1, 3].map(|threads| with_threads(threads, || predict(&queries)).unwrap());
    assert_close(one.mean(), three.mean(), 1e-11);
    assert_close(one.std_dev(), three.std_dev(), 1e-11);
    assert_close(predict(&queries.rows(990, 7).into()).std_dev(), &one.std_dev()[990..997], 1e-11);
    assert!(predict(&DMatrix::zeros(0, 3)).mean().is_empty());
}

#[test]
fn draws_have_the_joint_law() {
    let (x, queries) = (dmatrix![0.0; 1.0; 2.5], dmatrix![0.0; 0.5; 0.5; 1.0; 4.0]);
    let exact =
        unit_rbf(0.0).condition(&x, &[1.0, 0.0, 2.0]).unwrap().predict_joint(&queries).unwrap();
    let trend = unit_rbf(0.1).with_mean(Mean::Linear).condition(&x, &[1.0, 0.0, 2.0]).unwrap();
    for joint in
        [exact, trend.predict_joint(&queries).unwrap(), unit_rbf(0.1).prior(&queries).unwrap()]
    {
        let mut draws = joint.draw(100_000, &mut StdRng::seed_from_u64(5)).unwrap();
        draws
            .column_iter_mut()
            .for_each(|mut draw| draw -= DVector::from_column_slice(joint.mean()));
        let scale = joint.covariance().max();
        assert_close(draws.column_mean().as_slice(), &[0.0; 5], 0.015 * scale.sqrt());
        assert_close(
            (&draws * draws.transpose() / 1e5).as_slice(),
            joint.covariance().as_slice(),
            0.02 * scale,
        );
    }
}

#[test]
fn bad_input_is_refused_with_its_cause() {
    let (model, x) = (gp("rbf", Noise::fitted()), grid(3, 1.0));
    let posterior = model.condition(&x, &[0.0, 1.0, 0.0]).unwrap();
    let (big, mut late) = (grid(40_000, 1.0), grid(500, 1.0));
    late[321] = f64::INFINITY;
    let errors = [
        (model.condition(&x, &[0.0, f64::NAN, 0.0]).err(), "target at row 1 is NaN"),
        (model.condition(&dmatrix![0.0; f64::NAN], &[0.0, 1.0]).err(), "row 1, column 0"),
        (model.condition(&x, &[0.0]).err(), "number of targets must be 3, not 1"),
        (model.condition(&grid(0, 1.0), &[]).err(), "no rows"),
        (model.condition(&DMatrix::zeros(2, 0), &[0.0, 1.0]).err(), "at least one column"),
        (model.condition(&big, big.as_slice()).err(), "40000 distinct inputs needs 11.921 GiB"),
        (
            model.clone().with_mean(Mean::Quadratic).condition(&grid(2, 1.0), &[0.0, 1.0]).err(),
            "3 coefficients",
        ),
        (
            gp("rbf", Noise::PerRow(vec![1.0])).condition(&x, &[0.0; 3]).err(),
            "noise variances must be 3",
        ),
        (Gp::new("rbf".parse().unwrap(), Noise::PerRow(vec![1.0, -1.0])).err(), "row 1 is -1.0"),
        (Gp::new("rbf".parse().unwrap(), Noise::variance(-1.0)).err(), "must be positive"),
        (posterior.predict_latent(&late).err(), "row 321"),
        (
            posterior.predict_latent(&DMatrix::zeros(1, 2)).err(),
            "number of inputs must be 1, not 2",
        ),
        (posterior.predict_mean(&DMatrix::zeros(1, 0)).err(), "number of inputs must be 1, not 0"),
        (posterior.predict_joint(&grid(1_000_000, 1.0)).err(), "1000000 points needs 7450."),
        (posterior.predict_latent(&x).unwrap().interval(1.0).err(), "between 0 and 1"),
        (model.prior(&x).err(), "no prior"),
    ];
    for (error, cause) in errors {
        assert!(
            error.as_ref().is_some_and(|error| error.to_string().contains(cause)),
            "{cause}: {error:?}"
        );
    }
}

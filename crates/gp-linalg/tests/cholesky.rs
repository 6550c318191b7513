//! Whichever back end is built, against nalgebra's own pure-Rust routines.

use gp_linalg::{
    Cholesky, Error, MAX_JITTER, View, Write, add_symmetric_product, mirror_lower, product,
    smallest_jitter, write_product,
};
use nalgebra::{DMatrix, dmatrix};
use rand::{RngExt, SeedableRng, rngs::StdRng};

fn random(rows: usize, columns: usize) -> DMatrix<f64> {
    let mut rng = StdRng::seed_from_u64((rows * columns) as u64);
    DMatrix::from_fn(rows, columns, |_, _| rng.random_range(-1.0..1.0))
}

#[track_caller]
fn assert_close(got: &DMatrix<f64>, expected: &DMatrix<f64>) {
    let error = (got - expected).norm() / expected.norm();
    assert!(error < 1e-11, "relative error {error:e} at shape {:?}", got.shape());
}

#[test]
fn every_operation_matches_and_ignores_the_upper_triangle() {
    // The largest order is past the point where threads start.
    for order in [1, 2, 7, 33, 130, 701] {
        let root = random(order, order);
        let a = &root * root.transpose() + DMatrix::identity(order, order);
        let oracle = a.clone().cholesky().unwrap();
        let mut lower = a.clone();
        lower.fill_upper_triangle(f64::NAN, 1);
        let factor = Cholesky::new(&lower).unwrap();
        assert_eq!(factor.jitter(), 0.0);
        assert!((factor.log_determinant() - oracle.ln_determinant()).abs() < 1e-9);

        let b = random(order, 5);
        let (mut solved, mut columns, mut rows) = (b.clone(), b.clone(), b.transpose());
        factor.solve(&mut solved).unwrap();
        factor.whiten_columns(&mut columns).unwrap();
        factor.whiten_rows(&mut rows).unwrap();
        assert_close(&solved, &oracle.solve(&b));
        assert_close(&(oracle.l() * &columns), &b);
        assert_close(&rows, &columns.transpose());
        assert_close(&factor.clone().into_lower(), &oracle.l());

        let mut inverse = factor.into_inverse(&mut DMatrix::zeros(0, 0));
        mirror_lower(&mut inverse);
        assert_close(&(&inverse * &a), &DMatrix::identity(order, order));

        assert_close(&product(&a, &b).unwrap(), &(&a * &b));
        add_symmetric_product(&mut lower, -2.0, &b).unwrap();
        mirror_lower(&mut lower);
        assert_close(&lower, &(a - 2.0 * &b * b.transpose()));
    }
}

#[test]
fn jitter_is_relative_and_only_as_large_as_needed() {
    for scale in [1e-12, 1.0, 1e12] {
        let singular = DMatrix::from_element(3, 3, scale);
        assert_eq!(Cholesky::new(&singular).unwrap().jitter(), smallest_jitter(3));
        let indefinite = dmatrix![1.0, 0.0; 1.0 + 1e-9, 1.0] * scale;
        assert!((1e-9..1e-8).contains(&Cholesky::new(&indefinite).unwrap().jitter()));
    }
    assert_eq!(Cholesky::new(&dmatrix![1e20, 0.0; 0.0, 1e-20]).unwrap().jitter(), 0.0);
}

#[test]
fn failures_name_their_cause() {
    let mut a = DMatrix::identity(40, 40);
    a[(25, 3)] = 1.001;
    let error = Error::NotPositiveDefinite { pivot: 25, jitter: MAX_JITTER };
    assert_eq!(Cholesky::new(&a).unwrap_err(), error);
    for (row, column) in [(25, 3), (0, 0), (39, 39)] {
        for bad in [f64::NAN, f64::INFINITY] {
            let mut a = DMatrix::identity(40, 40);
            a[(row, column)] = bad;
            assert_eq!(Cholesky::new(&a).unwrap_err(), Error::NotFinite { row, column });
        }
    }
    assert_eq!(Cholesky::new(&DMatrix::zeros(0, 0)).unwrap_err(), Error::Empty);
    assert!(matches!(Cholesky::new(&random(2, 3)), Err(Error::Shape { .. })));
    let factor = Cholesky::new(&DMatrix::identity(2, 2)).unwrap();
    assert!(matches!(factor.solve(&mut random(3, 1)), Err(Error::Shape { .. })));
    assert!(matches!(product(&random(2, 3), &random(2, 3)), Err(Error::Shape { .. })));
}

#[test]
fn a_changed_factor_equals_a_fresh_one() {
    let root = random(90, 90);
    let mut a = &root * root.transpose() + DMatrix::identity(90, 90);
    let mut factor = Cholesky::new(&a.view((0, 0), (40, 40)).into()).unwrap();
    for (added, capacity) in [(1, 0), (7, 100), (0, 100), (30, 60), (12, 120)] {
        factor.set_capacity(capacity);
        factor.reduce_diagonal(added + 3, 0.4).unwrap();
        a[(added + 3, added + 3)] -= 0.4;
        let (old, new) = (factor.order(), factor.order() + added);
        let (part, b) = (a.view((0, 0), (new, new)).into_owned(), random(new, 2));
        let mut solved = factor.extend(&part.columns(old, added).into(), &b).unwrap();
        let oracle = part.cholesky().unwrap();
        assert_close(&factor.clone().into_lower(), &oracle.l());
        assert_close(&(factor.inverse_factor() * oracle.l()), &DMatrix::identity(new, new));
        assert!((factor.log_determinant() - oracle.ln_determinant()).abs() < 1e-10);
        let (mut rows, mut whole) = (solved.transpose(), b.clone());
        factor.finish_columns(&mut solved).unwrap();
        factor.finish_rows(&mut rows).unwrap();
        factor.solve(&mut whole).unwrap();
        for got in [solved, rows.transpose(), whole] {
            assert_close(&got, &oracle.solve(&b));
        }
    }
    let before = factor.clone().into_lower();
    let repeated = a.column(5).into_owned().insert_row(90, a[(5, 5)] - 1e-3);
    let repeated = DMatrix::from_column_slice(91, 1, repeated.as_slice());
    assert!(matches!(
        factor.extend(&repeated, &random(91, 1)),
        Err(Error::NotPositiveDefinite { pivot: 90, .. })
    ));
    assert!(factor.reduce_diagonal(2, 1e3).is_err() && factor.reduce_diagonal(90, 0.1).is_err());
    assert_eq!(factor.into_lower(), before);
}

#[test]
fn products_of_views_match_those_of_copies() -> Result<(), Error> {
    let a = DMatrix::from_fn(7, 5, |i, j| (3 * i + j * j) as f64 - 9.0);
    let b = DMatrix::from_fn(7, 4, |i, j| (i * j) as f64 - 2.0);
    let (left, right) =
        (View::from(&a).rows(2..6).transposed().rows(1..4), View::from(&b).rows(3..9));
    let mut c = DMatrix::from_element(6, 4, 1.0);
    write_product((&mut c.as_mut_slice()[2..], 6), Write::Add, 0.5, left, right)?;
    let mut expected = DMatrix::from_element(6, 4, 1.0);
    expected.rows_mut(2, 3).gemm_tr(0.5, &a.view((2, 1), (4, 3)), &b.rows(3, 4), 1.0);
    assert_eq!(c, expected);
    assert!(write_product((&mut [0.0; 20], 6), Write::Add, 1.0, left, right).is_err());
    assert!(View::new(a.as_slice(), (7, 5), 6).is_err());
    Ok(())
}

#[test]
fn rows_and_columns_solve_alike_under_a_large_factor() {
    let near = |i: usize, j: usize| 0.9f64.powi(i.abs_diff(j) as i32);
    let factor = Cholesky::new(&DMatrix::from_fn(1501, 1501, near)).unwrap();
    let mut columns = DMatrix::from_fn(1501, 401, |i, j| ((i * j + i) as f64).sin());
    let mut rows = columns.transpose();
    factor.solve(&mut columns).unwrap();
    factor.whiten_rows(&mut rows).and_then(|()| factor.finish_rows(&mut rows)).unwrap();
    assert!((rows.transpose() - columns).amax() < 1e-10);
}

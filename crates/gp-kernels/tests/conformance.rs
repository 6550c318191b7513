//! Every family against its formula written plainly, and the conformance test against faults.

use std::f64::consts::PI;

use gp_kernels::simd::{Lanes, exp, threads};
use gp_kernels::{
    Covariance, Error, Kernel, Points, Profile, Radial, Registry, Role, RowSums, Signature, Slot,
    Tile, matern12, matern32, matern52, periodic, rbf, testing,
};
use nalgebra::{DMatrix, dmatrix};

fn scattered(rows: usize, columns: usize) -> DMatrix<f64> {
    DMatrix::from_fn(rows, columns, |i, j| ((i * i + 3 * j * (i + 1)) as f64).sin())
}

#[test]
fn every_family_and_composition_conforms() {
    let registry = Registry::standard();
    let composed = [
        "2 * matern32(length_scale=1.5) + 0.3",
        "(0.3 + 0.9 * matern32) * (rbf(length_scale=2.5) + lin: 0.2 * dot_product(offset=0))",
        "fixed(2) * 3 * rbf(on=[0]) * periodic(on=[1], period=1.3) * matern12 * polynomial(degree=3)",
        "rbf(length_scale=0.01) * periodic(length_scale=2, period=fixed(1))",
        "matern12(length_scale=[2, 0.7], azimuth=35)",
        "cubic(length_scale=[5, 2, 1], azimuth=200, dip=25, rake=-40)",
        "rational_quadratic(on=[3, 0, 1], dip=10, alpha=gamma(auto, 2, 1))",
    ];
    for text in registry.names().chain(composed) {
        let outcome = testing::check(&registry.parse(text).unwrap(), &registry);
        assert_eq!(outcome, Ok(()), "{text}");
    }
}

#[test]
fn every_family_matches_its_formula() {
    let x = scattered(40, 3);
    for name in Registry::standard().names() {
        let arguments = match name {
            "periodic" => "length_scale=1.7, period=0.6",
            "dot_product" => "sigma0=2, offset=0.5",
            "polynomial" => "sigma0=2, offset=0.5, degree=3",
            "rational_quadratic" => "length_scale=1.7, alpha=0.6",
            _ => "length_scale=1.7",
        };
        let got = format!("{name}({arguments})").parse::<Kernel>().unwrap().matrix(&x).unwrap();
        let expected = DMatrix::from_fn(40, 40, |i, j| {
            let difference = x.row(i) - x.row(j);
            let (r, root3, root5) = (difference.norm() / 1.7, 3f64.sqrt(), 5f64.sqrt());
            let sines = difference.map(|d| (PI * d / 0.6).sin()).norm_squared();
            let dot = 4.0 + x.row(i).add_scalar(-0.5).dot(&x.row(j).add_scalar(-0.5));
            match name {
                "rbf" => (-r * r / 2.0).exp(),
                "matern12" => (-r).exp(),
                "matern32" => (1.0 + root3 * r) * (-root3 * r).exp(),
                "matern52" => (1.0 + root5 * r + 5.0 * r * r / 3.0) * (-root5 * r).exp(),
                "rational_quadratic" => (1.0 + r * r / 1.2).powf(-0.6),
                "periodic" => (-2.0 * sines / 1.7f64.powi(2)).exp(),
                "dot_product" => dot,
                "polynomial" => dot.powi(3),
                "spherical" | "cubic" if r > 1.0 => 0.0,
                "spherical" => 1.0 - 1.5 * r + 0.5 * r.powi(3),
                "cubic" => {
                    1.0 - 7.0 * r * r + 8.75 * r.powi(3) - 3.5 * r.powi(5) + 0.75 * r.powi(7)
                }
                _ => panic!("{name} has no formula here"),
            }
        });
        assert!((got - &expected).norm() < 1e-14 * expected.norm(), "{name}");
    }
}

#[test]
fn the_first_axis_follows_azimuth_and_dip() {
    let (azimuth, dip) = (30f64.to_radians(), 20f64.to_radians());
    let flat = dmatrix![0.0, 0.0; azimuth.sin(), azimuth.cos(); azimuth.cos(), -azimuth.sin()];
    let k = matern12([4.0, 0.5]).with("azimuth", 30.0).matrix(&flat).unwrap();
    assert!((k[(0, 1)].ln() + 0.25).abs() < 1e-14 && (k[(0, 2)].ln() + 2.0).abs() < 1e-14);
    let x =
        dmatrix![0.0, 0.0, 0.0; azimuth.sin() * dip.cos(), azimuth.cos() * dip.cos(), -dip.sin()];
    let kernel =
        matern12([4.0, 0.5, 0.1]).with("azimuth", 30.0).with("dip", 20.0).with("rake", 50.0);
    assert!((kernel.matrix(&x).unwrap()[(0, 1)].ln() + 0.25).abs() < 1e-14);
}

#[test]
fn large_coordinates_keep_their_digits() {
    let x = dmatrix![0.0; 1.0; 5.0];
    for kernel in [rbf(1.0), matern52(0.3), periodic(1.0, 7.3)] {
        let shifted = kernel.matrix(&x.add_scalar(1.7e9)).unwrap();
        assert!((shifted - kernel.matrix(&x).unwrap()).norm() < 1e-14, "{kernel}");
    }
}

#[test]
fn the_periodic_kernel_is_valid_on_two_inputs() {
    let k = periodic(1.0, 1.0).matrix(&dmatrix![0.0, 0.0; 1.0, 0.0; 0.0, 1.0]).unwrap();
    assert_eq!(k, DMatrix::from_element(3, 3, 1.0));
}

#[test]
fn input_derivatives_vanish_at_zero_distance() {
    let points = Points::new(&dmatrix![0.0, 0.0; 0.0, 0.0; 1.0, 1.0]).unwrap();
    for kernel in [matern12(1.0), matern32(1.0), matern52(1.0)] {
        let slopes =
            kernel.bind(&points).unwrap().input_derivative_matrices(&points, &points).unwrap();
        assert!(slopes.iter().all(|slope| slope[(0, 1)] == 0.0 && slope[(0, 2)] > 0.0));
    }
}

#[test]
fn results_do_not_depend_on_the_threads() {
    let (points, w) = (Points::new(&scattered(900, 2)).unwrap(), scattered(900, 900));
    let bound = (2.0 * matern52([1.0, 2.0])).bind(&points).unwrap();
    let v = &w.as_slice()[..900];
    let all = || {
        let (k, product) = (bound.matrix(&points, &points), bound.multiply(&points, &points, v));
        assert!((k.as_ref().unwrap() * w.column(0) - product.as_ref().unwrap()).norm() < 1e-10);
        (k, product, bound.contract(&points, &w), bound.derivative_products(&points, v))
    };
    assert!(threads::with_count(1, all).unwrap() == threads::with_count(3, all).unwrap());
}

/// exp(−r²), with a wrong slope or with a negative lobe.
struct Faulty<const WRONG_SLOPE: bool>;

impl<const WRONG_SLOPE: bool> Profile for Faulty<WRONG_SLOPE> {
    const NAME: &'static str = "faulty";

    fn value_and_slope(r2: f64, _shape: f64) -> (f64, f64) {
        if WRONG_SLOPE { (exp(-r2), -1.001 * exp(-r2)) } else { (1.0 - r2, -1.0) }
    }
}

#[test]
fn the_check_catches_faults() {
    fn failure<P: Profile>() -> String {
        let registry = Registry::standard().with(Radial::<P>::new()).unwrap();
        testing::check(&Radial::<P>::kernel(1.0), &registry).unwrap_err().to_string()
    }
    assert!(failure::<Faulty<true>>().contains("the derivative in faulty.length_scale"));
    assert!(failure::<Faulty<false>>().contains("positive definiteness"));
    let never_binds = testing::check(&rbf([1.0; 9]), &Registry::standard());
    assert!(matches!(never_binds, Err(Error::Parameter { .. })));
}

/// cos(ω (x − x′)) on one input: a family that is no function of distance in general.
struct Wave;

impl Covariance for Wave {
    fn signature(&self) -> Signature {
        Signature { name: "wave", slots: vec![Slot::one("omega", Role::Shape)] }
    }

    fn fill(&self, tile: &Tile<'_>, k: &mut [Lanes]) {
        for (k, &column) in k.iter_mut().zip(tile.columns(0)) {
            *k = ((tile.rows(0) - column) * tile.value(0, 0)).map(f64::cos);
        }
    }

    fn diagonal(&self, _tile: &Tile<'_>) -> Lanes {
        1.0.into()
    }

    fn contract(&self, tile: &Tile<'_>, w: &[Lanes], sums: &mut RowSums<'_>) -> Lanes {
        let mut total = Lanes::ZERO;
        for (w, &column) in w.iter().zip(tile.columns(0)) {
            let (difference, omega) = (tile.rows(0) - column, tile.value(0, 0));
            sums.add_parameter(0, 0, difference.map(|d| -d * (omega * d).sin()) * *w);
            total += (difference * omega).map(f64::cos) * *w;
        }
        total
    }
}

#[test]
fn a_downstream_family_composes_and_conforms() {
    let registry = Registry::standard().with(Wave).unwrap();
    let kernel = registry.parse("2 * wave(omega=3) * rbf + matern12").unwrap();
    assert_eq!(testing::check(&kernel, &registry), Ok(()));
    assert!(matches!(registry.with(Wave), Err(Error::DuplicateKernel { .. })));
}

//! The coordinates that neighbours are looked for in.

use gp_kernels::{Kernel, Points};
use nalgebra::DMatrix;

#[test]
fn each_term_is_a_function_of_distance_in_its_own_coordinates() {
    let x = DMatrix::from_fn(40, 2, |i, j| 1e6 + 3.0 * ((i * i + 7 * j) as f64).sin());
    let text = "rbf(length_scale=[2, 0.7], azimuth=25) + 3 \
                + rbf(on=[1], length_scale=4) * periodic(length_scale=[0.8, 2], period=[1.3, 2])";
    let points = Points::new(&x).unwrap();
    let kernel = text.parse::<Kernel>().unwrap().bind(&points).unwrap();
    let (terms, scaled) = (kernel.terms(), kernel.scaled_inputs(&points).unwrap());
    assert_eq!(scaled.len(), 2, "the constant has no coordinates");
    for ((_, term), z) in [&terms[0], &terms[2]].into_iter().zip(scaled) {
        let expected = DMatrix::from_fn(40, 40, |i, j| {
            (-0.5 * (z.column(i) - z.column(j)).norm_squared()).exp()
        });
        assert!((term.matrix(&points, &points).unwrap() - expected).amax() < 1e-9);
    }
}

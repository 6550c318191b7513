//! One caller's threads must not change another's rounding.

use gp_linalg::Cholesky;
use gp_simd::threads::with_count;
use nalgebra::DMatrix;

fn inverse(order: usize) -> DMatrix<f64> {
    let matrix = DMatrix::from_fn(order, order, |i, j| 1.0 / (1.0 + i.abs_diff(j) as f64));
    Cholesky::new(&matrix).unwrap().into_inverse(&mut DMatrix::default()).lower_triangle()
}

#[test]
fn a_small_job_gives_the_same_bits_beside_a_large_one() {
    let alone = inverse(150);
    std::thread::scope(|scope| {
        let large = scope.spawn(|| with_count(2, || (0..30).for_each(|_| drop(inverse(701)))));
        loop {
            assert!(inverse(150) == alone);
            if large.is_finished() {
                break;
            }
        }
    });
}

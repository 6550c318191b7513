//! Batched factorisations, against nalgebra's.

use gp_linalg::{BatchCholesky, add_batch_gram};
use gp_simd::{BATCH, Batch, Octet};
use nalgebra::{DMatrix, DVector};
use rand::{RngExt, SeedableRng, rngs::StdRng};

fn write(batch: &mut Batch, matrices: &[DMatrix<f64>]) {
    let (rows, columns) = matrices[0].shape();
    batch.reshape(rows, columns);
    for (i, j) in (0..rows).flat_map(|i| (0..columns).map(move |j| (i, j))) {
        batch[i][j] = Octet::from_fn(|lane| matrices[lane][(i, j)]);
    }
}

#[test]
fn each_lane_is_solved_alone() {
    const SINGULAR: usize = 3;
    let (mut rng, mut factor) = (StdRng::seed_from_u64(0), BatchCholesky::default());
    let mut random = |rows, columns| -> [DMatrix<f64>; BATCH] {
        std::array::from_fn(|_| DMatrix::from_fn(rows, columns, |_, _| rng.random::<f64>() - 0.5))
    };
    for n in [2, 4, 7, 33] {
        let (mut a, b) = (random(n, 2 * n).map(|root| &root * root.transpose()), random(5, n));
        a[SINGULAR].fill(1.0);
        let (mut rows, mut gram, mut weights) = (Batch::default(), Batch::default(), Vec::new());
        write(factor.matrices(n), &a);
        write(&mut rows, &b);
        gram.reshape(5, 5);
        factor.factor();
        factor.whiten_rows(&mut rows);
        factor.residual_weights(&mut weights);
        add_batch_gram(&mut gram, &rows, n);
        let lost = std::array::from_fn(|lane| (lane == SINGULAR).then_some(1));
        assert_eq!(factor.lost_pivots(n), lost);
        for lane in (0..BATCH).filter(|&lane| lane != SINGULAR) {
            let inverse = a[lane].clone().try_inverse().unwrap();
            let products = DMatrix::from_fn(5, 5, |i, j| gram[i.max(j)][i.min(j)].0[lane]);
            assert!((products - &b[lane] * &inverse * b[lane].transpose()).amax() < 1e-10);
            let last = DVector::from_fn(n, |i, _| weights[i].0[lane] / factor.pivot(n - 1).0[lane]);
            assert!((last - inverse.column(n - 1)).amax() < 1e-10);
        }
    }
}

//! When work is shared between threads.

use gp_simd::threads::{count_for, map, with_count};

#[test]
fn only_large_outer_jobs_get_threads() {
    with_count(3, || {
        assert_eq!((count_for(1e3), count_for(1e9)), (1, 3));
        let inner = map((0..9).collect(), 1e9, || (), |(), item| (item, count_for(1e9)));
        assert_eq!(inner, (0..9).map(|item| (item, 1)).collect::<Vec<_>>());
        assert_eq!(count_for(1e9), 3);
    })
    .unwrap();
}

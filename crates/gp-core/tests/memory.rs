//! Peak memory, counted by the allocator. One test, as the count is the whole process's.

mod common;

use common::{gp, normals, observe};
use gp_core::{FitOptions, Noise, with_threads};
use peak_alloc::PeakAlloc;

#[global_allocator]
static ALLOCATOR: PeakAlloc = PeakAlloc;

fn peak_of(work: impl FnOnce()) -> f64 {
    ALLOCATOR.reset_peak_usage();
    let before = ALLOCATOR.current_usage();
    work();
    (ALLOCATOR.peak_usage() - before) as f64
}

#[test]
fn memory_follows_neither_the_parameters_nor_the_queries() {
    with_threads(2, || {
        let x = normals(1200, 20, 1);
        let (y, model) = (observe(&x, 0.3, |x| x.iter().sum()), gp("matern52", Noise::fitted()));
        let fit = || model.fit(&x, &y, &FitOptions::default().restarts(1)).unwrap().0;
        // The first run also allocates the back end's buffers, which are of a fixed size.
        let posterior = fit();
        let matrices = peak_of(|| drop(fit())) / (8.0 * 1200.0 * 1200.0);
        assert!(matrices < 2.15, "{matrices} matrices");

        let [few, many] = [9_216, 36_864].map(|count| {
            let queries = normals(count, 20, 2);
            let peak = || {
                (0..2)
                    .map(|_| peak_of(|| drop(posterior.predict_latent(&queries))))
                    .fold(f64::MAX, f64::min)
            };
            with_threads(1, peak).unwrap() - 16.0 * count as f64
        });
        assert!(many < 1.1 * few, "{few} and {many} bytes");
    })
    .unwrap();
}

//! Memory does not grow with the product of the rows and the inducing points.

mod common;

use common::{network, truth, uniform};
use gp_deep::gp_core::with_threads;
use gp_deep::{Data, Queries, Training};
use serde_json::{Value, json};

#[global_allocator]
static MEMORY: peak_alloc::PeakAlloc = peak_alloc::PeakAlloc;

fn peak_of(work: impl FnOnce()) -> usize {
    MEMORY.reset_peak_usage();
    let before = MEMORY.current_usage();
    work();
    MEMORY.peak_usage() - before
}

#[test]
fn the_second_moment_and_predictions_are_streamed() {
    let (x, variances) = (uniform(1000, 2, 0), 0.01 * uniform(1000, 2, 1));
    let data = Data::new(Queries::uncertain(&x, &variances), &truth(&x));
    let network = network(
        json!({ "uncertain": true, "inducing": { "k_means": 100 } }),
        &[("f", "gp", "x", Value::Null)],
        Value::Null,
    );
    let mut model = network.start(&data, &Training::default()).unwrap();
    let work = || {
        // A thread's first product reserves a buffer the size of the CPU's cache, so it is not counted.
        let [_, step] =
            [(); 2].map(|()| peak_of(|| drop(model.train(&data, &Training::default().steps(1)))));
        // An array of rows × points × points would take 80 MB.
        assert!((1 << 20..16 << 20).contains(&step), "{step}");
        let [fewer, more] = [20_000, 120_000]
            .map(|rows| uniform(rows, 2, 2))
            .map(|x| peak_of(|| drop(model.predict_observed(&x).unwrap())));
        // The forecast itself is 16 bytes a query.
        assert!(more < fewer + 100_000 * 40, "{fewer}, {more}");
    };
    with_threads(1, work).unwrap();
}

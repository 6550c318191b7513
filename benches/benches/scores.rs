//! Every score of gp-scoring, on simulated forecasts.

use std::cell::LazyCell;

use criterion::Criterion;
use gp_benches::scores::JOBS;

fn main() {
    let mut criterion = Criterion::default().sample_size(20).configure_from_args();
    for job in JOBS {
        let inputs = LazyCell::new(|| job.draw_inputs());
        criterion.bench_function(job.name, |bencher| {
            let inputs = &*inputs;
            bencher.iter(|| (job.score)(inputs).unwrap());
        });
    }
    criterion.final_summary();
}

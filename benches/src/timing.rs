//! How Rust contestants are timed. `peers/protocol.py` has the same rule, and `peers/gprx` includes
//! this file.

use std::hint::black_box;
use std::time::Instant;

/// The seconds that one call takes, and its result.
pub fn time<R>(work: impl FnOnce() -> R) -> (f64, R) {
    let start = Instant::now();
    let result = black_box(work());
    (start.elapsed().as_secs_f64(), result)
}

/// Repeats `run`, which returns its own seconds, and returns the least. It stops after five runs
/// that fill 0.3 s, or once the runs fill 3 s.
pub fn best<E>(mut run: impl FnMut() -> Result<f64, E>) -> Result<f64, E> {
    let (mut least, mut total, mut runs) = (f64::INFINITY, 0.0, 0);
    while total < 0.3 || (runs < 5 && total < 3.0) {
        let seconds = run()?;
        (least, total, runs) = (least.min(seconds), total + seconds, runs + 1);
    }
    Ok(least)
}

//! Splits cases into blocks for the threads. The split does not depend on the number of threads,
//! so no result does.

use std::ops::Range;

use gp_simd::{LANES, threads};

use crate::{Result, Scores};

/// A block is about 50 µs of work, in whole vectors, and small enough to stay in the cache.
fn block_length(nanoseconds_per_case: f64) -> usize {
    ((50_000.0 / nanoseconds_per_case) as usize).clamp(1, 1024).next_multiple_of(LANES)
}

/// The result of `task` for each block of cases, in order.
pub(crate) fn map<R: Send>(
    cases: usize,
    nanoseconds_per_case: f64,
    task: impl Fn(Range<usize>) -> R + Sync,
) -> Vec<R> {
    let length = block_length(nanoseconds_per_case);
    let blocks = (0..cases).step_by(length).map(|first| first..cases.min(first + length)).collect();
    threads::each(blocks, cases as f64 * nanoseconds_per_case, task)
}

/// One value for each case, written a block at a time by `task`.
pub(crate) fn fill(
    cases: usize,
    nanoseconds_per_case: f64,
    task: impl Fn(Range<usize>, &mut [f64]) -> Result<()> + Sync,
) -> Result<Scores> {
    let length = block_length(nanoseconds_per_case);
    let nanoseconds = cases as f64 * nanoseconds_per_case;
    if threads::count_for(nanoseconds) == 1 {
        // Zeroing a block just before it is written saves a pass over memory.
        let mut values = Vec::with_capacity(cases);
        for first in (0..cases).step_by(length) {
            values.resize(cases.min(first + length), 0.0);
            task(first..values.len(), &mut values[first..])?;
        }
        return Ok(Scores(values));
    }
    let mut values = vec![0.0; cases];
    let blocks = (0..).step_by(length).zip(values.chunks_mut(length)).collect();
    let run = |(first, out): (usize, &mut [f64])| task(first..first + out.len(), out);
    let results = threads::each(blocks, nanoseconds, run);
    results.into_iter().collect::<Result<()>>()?;
    Ok(Scores(values))
}

/// Sets each element of `out` to a formula in the same elements of some slices, with vector
/// instructions: `elementwise!(out, [a = first, b = second], a + b)`. It is true if all the results
/// are finite.
macro_rules! elementwise {
    ($out:expr, [$($name:ident = $values:expr),+], $formula:expr) => {{
        let out: &mut [f64] = $out;
        $(let $name = &$values;)+
        gp_simd::vectorized!({
            $(let $name = &$name[..out.len()];)+
            let mut faults = 0u64;
            for i in 0..out.len() {
                $(let $name = $name[i];)+
                out[i] = $formula;
                faults += u64::from(!out[i].is_finite());
            }
            faults == 0
        })
    }};
}
pub(crate) use elementwise;

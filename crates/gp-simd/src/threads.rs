//! One level of parallelism at a time, and none for small jobs.
//!
//! Work runs on the current rayon pool. Its size is the number of cores, unless
//! `RAYON_NUM_THREADS` or [`with_count`] says otherwise.

use std::cell::Cell;

use rayon::prelude::*;

/// Below this many nanoseconds of work, waking another thread costs more than it saves.
const WORTH_SHARING: f64 = 200_000.0;

thread_local! {
    static INSIDE_SHARED_WORK: Cell<bool> = const { Cell::new(false) };
}

/// How many threads a job should use, given a rough estimate of its time on one.
///
/// It is 1 for a small job, and for any job inside [`map`].
pub fn count_for(nanoseconds: f64) -> usize {
    if nanoseconds < WORTH_SHARING || INSIDE_SHARED_WORK.get() {
        1
    } else {
        rayon::current_num_threads()
    }
}

/// Applies `task` to each item and returns the results in order, on several threads if the whole
/// job of about `nanoseconds` is worth it. Tasks on one thread share a `scratch` value.
pub fn map<T: Send, S, R: Send>(
    items: Vec<T>,
    nanoseconds: f64,
    scratch: impl Fn() -> S + Sync,
    task: impl Fn(&mut S, T) -> R + Sync,
) -> Vec<R> {
    if items.len() < 2 || count_for(nanoseconds) == 1 {
        let mut scratch = scratch();
        return items.into_iter().map(|item| task(&mut scratch, item)).collect();
    }
    items
        .into_par_iter()
        .map_init(&scratch, |scratch, item| serially(|| task(scratch, item)))
        .collect()
}

/// [`map`] for tasks that need no scratch value.
pub fn each<T: Send, R: Send>(
    items: Vec<T>,
    nanoseconds: f64,
    task: impl Fn(T) -> R + Sync,
) -> Vec<R> {
    map(items, nanoseconds, || (), |(), item| task(item))
}

/// Runs `work` on this thread alone, so that its rounding cannot depend on the thread count.
pub fn serially<R>(work: impl FnOnce() -> R) -> R {
    let _serial = Serial::enter();
    work()
}

/// Runs `work` on a pool of `count` threads of its own; 0 means one for each core.
///
/// # Errors
///
/// If the operating system will not start the threads.
pub fn with_count<R: Send>(count: usize, work: impl FnOnce() -> R + Send) -> std::io::Result<R> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(count).build();
    Ok(pool.map_err(std::io::Error::other)?.install(work))
}

/// Keeps this thread serial until it is dropped. It holds the state to go back to.
struct Serial(bool);

impl Serial {
    fn enter() -> Self {
        Self(INSIDE_SHARED_WORK.replace(true))
    }
}

impl Drop for Serial {
    fn drop(&mut self) {
        INSIDE_SHARED_WORK.set(self.0);
    }
}

//! The progress of several trainings, reported as that of one.

use std::ops::ControlFlow;

use crate::Progress;

pub struct Phases<'a> {
    progress: &'a mut dyn FnMut(&Progress) -> ControlFlow<()>,
    fraction: f64,
    pub steps: usize,
    pub is_cancelled: bool,
}

impl<'a> Phases<'a> {
    pub fn new(progress: &'a mut dyn FnMut(&Progress) -> ControlFlow<()>) -> Self {
        Self { progress, fraction: 0.0, steps: 0, is_cancelled: false }
    }

    /// The callback of a phase that ends at this fraction of the whole.
    pub fn next(&mut self, end: f64) -> impl FnMut(&Progress) -> ControlFlow<()> {
        let (start, steps) = (std::mem::replace(&mut self.fraction, end), self.steps);
        move |state| {
            self.steps = steps + state.steps;
            let fraction = start + (end - start) * state.fraction;
            let flow = (self.progress)(&Progress { fraction, steps: self.steps, ..*state });
            self.is_cancelled |= flow.is_break();
            flow
        }
    }
}

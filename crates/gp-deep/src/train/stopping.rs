//! The stopping rule, on the bound's average over windows of steps.

/// The windows in a row that may fail to raise the average by `TOLERANCE` for each row.
const PATIENCE: usize = 2;
const TOLERANCE: f64 = 2e-4;

pub struct Plateau {
    window: usize,
    least_rise: f64,
    /// The steps so far in this window, and the sum of their bounds.
    steps: usize,
    sum: f64,
    best: f64,
    windows_since_best: usize,
}

impl Plateau {
    pub fn new(window: usize, rows: usize) -> Self {
        let least_rise = TOLERANCE * rows as f64;
        Self {
            window,
            least_rise,
            steps: 0,
            sum: 0.0,
            best: f64::NEG_INFINITY,
            windows_since_best: 0,
        }
    }

    /// Takes a step's bound, and says whether the bound has stopped rising.
    pub fn is_reached_by(&mut self, bound: f64) -> bool {
        self.steps += 1;
        self.sum += bound;
        if self.steps == self.window {
            let average = self.sum / self.window as f64;
            let has_risen = average > self.best + self.least_rise;
            self.windows_since_best = if has_risen { 0 } else { self.windows_since_best + 1 };
            self.best = self.best.max(average);
            (self.steps, self.sum) = (0, 0.0);
        }
        self.windows_since_best >= PATIENCE
    }
}

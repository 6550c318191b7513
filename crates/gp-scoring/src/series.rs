//! The mean of a series and its standard error under serial correlation, in bounded memory.

use gp_simd::{BATCH, Octet, vectorized};

/// The series is kept as at most this many sums of consecutive values.
const MOST_BATCHES: usize = 512;

/// A weighted series, in order.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Series {
    /// Σ w², Σ w² x and Σ w² x².
    squares: [f64; 3],
    /// Σ w and Σ w x of each batch.
    batches: Vec<[f64; 2]>,
    /// A full batch has 2 to this power of values.
    doublings: u32,
    /// How many more values the last batch takes.
    room: u64,
}

impl Series {
    pub fn extend(&mut self, mut values: &[f64], mut weights: &[f64]) {
        while !values.is_empty() {
            if self.room == 0 {
                self.open_batch();
            }
            let count = values.len().min(self.room as usize);
            let [w, wx, squares @ ..] = sums(&values[..count], weights, |x, w| {
                [w, w * x, w * w, w * w * x, w * x * (w * x)]
            });
            add(&mut self.squares, &squares);
            if let Some(batch) = self.batches.last_mut() {
                add(batch, &[w, wx]);
            }
            self.room -= count as u64;
            (values, weights) = (&values[count..], &weights[count..]);
        }
    }

    fn open_batch(&mut self) {
        if self.batches.len() >= MOST_BATCHES {
            self.coarsen();
        }
        self.batches.push([0.0; 2]);
        self.room = 1 << self.doublings;
    }

    fn coarsen(&mut self) {
        let join = |pair: &[[f64; 2]]| [0, 1].map(|k| pair.iter().map(|batch| batch[k]).sum());
        self.batches = self.batches.chunks(2).map(join).collect();
        self.doublings += 1;
    }

    /// Continues this series with a later one.
    pub fn append(&mut self, later: &Self) {
        let mut later = later.clone();
        while self.doublings != later.doublings {
            if self.doublings < later.doublings { self.coarsen() } else { later.coarsen() }
        }
        add(&mut self.squares, &later.squares);
        self.batches.extend(later.batches);
        self.room = later.room;
        if self.batches.len() > MOST_BATCHES {
            self.coarsen();
        }
    }

    pub fn weight(&self) -> f64 {
        self.batches.iter().map(|batch| batch[0]).sum()
    }

    pub fn mean(&self) -> f64 {
        self.batches.iter().map(|batch| batch[1]).sum::<f64>() / self.weight()
    }

    /// Kish's (Σ w)² / Σ w²: the number of equal weights that would give as precise a mean.
    pub fn count(&self) -> f64 {
        self.weight().powi(2) / self.squares[0]
    }

    /// Σ w² (x − mean)², or 0 if that is only rounding error.
    fn scatter(&self) -> f64 {
        let (mean, [w, wx, wxx]) = (self.mean(), self.squares);
        let scatter = wxx - 2.0 * mean * wx + mean * mean * w;
        if scatter > 1e-10 * wxx { scatter } else { 0.0 }
    }

    /// The standard error of the mean. It is infinite for a single value.
    pub fn standard_error(&self) -> f64 {
        let count = self.count();
        if count <= 1.0 + 1e-12 {
            return f64::INFINITY;
        }
        (self.scatter() * self.inflation() * count / (count - 1.0)).sqrt() / self.weight()
    }

    /// The factor, from 1 to the count, by which serial correlation multiplies the mean's variance.
    ///
    /// It is the larger of two estimates. Geyer's initial monotone sequence suits any kind of
    /// memory, but falls short on a short series, where a bias-corrected AR(1) fit does better.
    pub fn inflation(&self) -> f64 {
        let (mean, scatter) = (self.mean(), self.scatter());
        let residuals: Vec<f64> = self.batches.iter().map(|[w, wx]| wx - w * mean).collect();
        let n = residuals.len();
        let covariance = |lag: usize| -> f64 {
            residuals.iter().zip(&residuals[lag.min(n)..]).map(|(a, b)| a * b).sum()
        };
        let variance = covariance(0);
        if scatter == 0.0 || variance == 0.0 {
            return 1.0;
        }
        let (mut geyer, mut previous) = (-variance, f64::INFINITY);
        for lag in (0..n).step_by(2) {
            previous = previous.min(covariance(lag) + covariance(lag + 1));
            if previous <= 0.0 {
                break;
            }
            geyer += 2.0 * previous;
        }
        let correlation = covariance(1) / variance;
        let correlation = (correlation + (1.0 + 4.0 * correlation) / n as f64).min(1.0);
        let autoregressive = variance * (1.0 + correlation) / (1.0 - correlation);
        (geyer.max(autoregressive) / scatter).min(self.count()).max(1.0)
    }
}

/// Adds `terms` to `sums`, element by element.
#[inline]
pub(crate) fn add(sums: &mut [f64], terms: &[f64]) {
    sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
}

/// The sums of several `terms` in each value and its weight, with vector instructions.
pub(crate) fn sums<const N: usize>(
    values: &[f64],
    weights: &[f64],
    terms: impl Fn(f64, f64) -> [f64; N],
) -> [f64; N] {
    let ((whole, rest), mut total) = (values.as_chunks::<BATCH>(), [0.0; N]);
    if !whole.is_empty() {
        vectorized!({
            let mut lanes = [Octet::ZERO; N];
            for (x, w) in whole.iter().zip(weights.as_chunks::<BATCH>().0) {
                for i in 0..BATCH {
                    let terms = terms(x[i], w[i]);
                    for k in 0..N {
                        lanes[k].0[i] += terms[k];
                    }
                }
            }
            for k in 0..N {
                total[k] = lanes[k].sum();
            }
        });
    }
    for (&x, &w) in rest.iter().zip(&weights[whole.len() * BATCH..]) {
        add(&mut total, &terms(x, w));
    }
    total
}

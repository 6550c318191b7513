//! The verdict's false-alarm rate and power, by seeded simulation.

use std::fmt;

use gp_scoring::Verdict::{Biased, Calibrated, TooNarrow, TooWide, WrongShape};
use gp_scoring::{Ensemble, Normal, Result, Verdict, summarize};
use rand::{RngExt, SeedableRng, rngs::StdRng};
use rand_distr::{Exp1, StandardNormal};

use super::Section;
use super::figure::figure;

/// The law of the observations. Every forecast is the standard normal, or draws from it.
#[derive(Clone, Copy)]
enum Truth {
    /// A stationary AR(1) series: mean, sd and lag-one correlation.
    Gaussian(f64, f64, f64),
    /// Half white noise, half AR(1) with this correlation: a smooth error seen through noise.
    Noisy(f64),
    /// Student's t with this many degrees of freedom, scaled to variance 1.
    Heavy(u32),
    /// A gamma law of this shape, with mean 0 and variance 1.
    Skewed(u32),
    /// Uniform, with mean 0 and variance 1.
    Flat,
}
use Truth::{Flat, Gaussian, Heavy, Noisy, Skewed};

/// Truth, cases, members (0 for the law itself), the right verdict, and its least rate. A row whose
/// least rate is 0 shows where the power runs out, and is no criterion.
const SCENARIOS: &[(Truth, usize, usize, Verdict, f64)] = &[
    (Gaussian(0.0, 1.0, 0.0), 3, 0, Calibrated, 0.95),
    (Gaussian(0.0, 1.0, 0.0), 10, 0, Calibrated, 0.95),
    (Gaussian(0.0, 1.0, 0.0), 100, 0, Calibrated, 0.95),
    (Gaussian(0.0, 1.0, 0.0), 10_000, 0, Calibrated, 0.95),
    (Gaussian(0.0, 1.0, 0.0), 1_000_000, 0, Calibrated, 0.95),
    (Gaussian(0.0, 1.0, 0.5), 30, 0, Calibrated, 0.95),
    (Gaussian(0.0, 1.0, 0.8), 100, 0, Calibrated, 0.95),
    (Gaussian(0.0, 1.0, 0.9), 30, 0, Calibrated, 0.0),
    (Gaussian(0.0, 1.0, 0.9), 200, 0, Calibrated, 0.95),
    (Gaussian(0.0, 1.0, 0.95), 2000, 0, Calibrated, 0.95),
    (Gaussian(0.0, 1.0, 0.99), 100_000, 0, Calibrated, 0.95),
    (Gaussian(0.0, 1.0, -0.8), 200, 0, Calibrated, 0.95),
    (Noisy(0.95), 1000, 0, Calibrated, 0.95),
    (Gaussian(0.0, 1.0, 0.0), 10, 2, Calibrated, 0.95),
    (Gaussian(0.0, 1.0, 0.0), 1000, 5, Calibrated, 0.95),
    (Gaussian(0.0, 1.0, 0.9), 1000, 50, Calibrated, 0.95),
    (Gaussian(0.0, 2.0, 0.0), 10, 0, TooNarrow, 0.0),
    (Gaussian(0.0, 2.0, 0.0), 50, 0, TooNarrow, 0.9),
    (Gaussian(0.0, 10.0, 0.0), 20, 0, TooNarrow, 0.9),
    (Gaussian(0.0, 1.2, 0.0), 100, 0, TooNarrow, 0.0),
    (Gaussian(0.0, 1.2, 0.0), 500, 0, TooNarrow, 0.9),
    (Gaussian(0.0, 1.05, 0.0), 1_000_000, 0, TooNarrow, 0.9),
    (Gaussian(0.0, 2.0, 0.8), 300, 0, TooNarrow, 0.9),
    (Gaussian(0.0, 2.0, 0.0), 200, 5, TooNarrow, 0.9),
    (Gaussian(0.0, 1.2, 0.0), 1000, 50, TooNarrow, 0.9),
    (Gaussian(0.0, 0.5, 0.0), 50, 0, TooWide, 0.9),
    (Gaussian(0.0, 0.1, 0.0), 20, 0, TooWide, 0.9),
    (Gaussian(0.0, 0.8, 0.0), 500, 0, TooWide, 0.9),
    (Gaussian(0.0, 0.5, 0.8), 300, 0, TooWide, 0.9),
    (Gaussian(0.0, 0.5, 0.0), 200, 5, TooWide, 0.9),
    (Gaussian(1.0, 1.0, 0.0), 50, 0, Biased, 0.9),
    (Gaussian(-5.0, 1.0, 0.0), 10, 0, Biased, 0.9),
    (Gaussian(0.2, 1.0, 0.0), 1000, 0, Biased, 0.9),
    (Gaussian(1.0, 1.0, 0.8), 300, 0, Biased, 0.9),
    (Gaussian(3.0, 1.0, 0.9), 30, 0, Biased, 0.0),
    (Gaussian(-0.5, 1.0, 0.0), 200, 10, Biased, 0.9),
    (Heavy(3), 1000, 0, WrongShape, 0.9),
    (Heavy(5), 200, 0, WrongShape, 0.0),
    (Heavy(5), 2000, 0, WrongShape, 0.9),
    (Heavy(4), 2000, 50, WrongShape, 0.9),
    (Heavy(4), 2000, 10, WrongShape, 0.0),
    (Skewed(1), 200, 0, WrongShape, 0.9),
    (Skewed(4), 1000, 0, WrongShape, 0.9),
    (Skewed(2), 1000, 20, WrongShape, 0.9),
    (Flat, 500, 0, WrongShape, 0.9),
];

const VERDICTS: [Verdict; 5] = [Calibrated, TooNarrow, TooWide, Biased, WrongShape];

pub fn compute(section: &mut Section) -> anyhow::Result<()> {
    section.text(
        "Every forecast is the standard normal, or an ensemble drawn from it, and the observations \
         come from the law in the first column, with mean 0 and variance 1 unless it says otherwise. \
         Each row gives the percentage of seeded samples that got each [verdict](scoring.md#the-verdict). \
         Rows with no criterion show where the tests run out of cases.",
    );
    let mut rows = Vec::new();
    for (seed, &(truth, n, members, expected, least)) in (0u64..).zip(SCENARIOS) {
        // Up to 2,000 samples, and about 10⁸ random numbers.
        let samples = (100_000_000 / (n * (members + 1))).min(2000);
        let seeds = (0..samples as u64).map(|sample| seed << 32 | sample).collect();
        let sample = |seed| judge(truth, n, members, &mut StdRng::seed_from_u64(seed));
        let verdicts = gp_simd::threads::each(seeds, 1e9, sample);
        let verdicts = verdicts.into_iter().collect::<Result<Vec<_>>>()?;
        let rate =
            |of| verdicts.iter().filter(|&&verdict| verdict == of).count() as f64 / samples as f64;

        let ensemble = if members > 0 { format!(", {members} members") } else { String::new() };
        let scenario = format!("{truth}, n = {n}{ensemble}");
        let judgement = if least > 0.0 {
            let criterion = format!("{expected} ≥ {:.0}", 100.0 * least);
            [criterion, section.judge(&scenario, rate(expected) >= least)]
        } else {
            Default::default()
        };
        let rates = VERDICTS.map(|verdict| figure(100.0 * rate(verdict), 1));
        rows.push([&[scenario, samples.to_string()][..], &rates, &judgement].concat());
    }
    let names = VERDICTS.map(|verdict| verdict.to_string());
    let names = names.each_ref().map(String::as_str);
    section.table(
        &[&["Observations", "Samples"][..], &names, &["Criterion", "Result"]].concat(),
        rows,
    );
    Ok(())
}

fn judge(truth: Truth, n: usize, members: usize, rng: &mut StdRng) -> Result<Verdict> {
    let y = truth.draw(n, rng);
    let summary = match members {
        0 => summarize(&y, &Normal::from_std_dev(&vec![0.0; n], &vec![1.0; n])?),
        _ => {
            summarize(&y, &Ensemble::new(&Gaussian(0.0, 1.0, 0.0).draw(n * members, rng), members)?)
        }
    };
    Ok(summary?.verdict)
}

impl Truth {
    fn draw(self, n: usize, rng: &mut StdRng) -> Vec<f64> {
        let normal = |rng: &mut StdRng| rng.sample::<f64, _>(StandardNormal);
        let mut state = normal(rng);
        let mut step = |correlation: f64, rng: &mut StdRng| {
            state = correlation * state + (1.0 - correlation * correlation).sqrt() * normal(rng);
            state
        };
        let next = |_| match self {
            Gaussian(mean, sd, correlation) => mean + sd * step(correlation, rng),
            Noisy(correlation) => (step(correlation, rng) + normal(rng)) / 2f64.sqrt(),
            Heavy(df) => {
                let chi_square: f64 = (0..df).map(|_| normal(rng).powi(2)).sum();
                normal(rng) * (f64::from(df - 2) / chi_square).sqrt()
            }
            Skewed(shape) => {
                let gamma: f64 = (0..shape).map(|_| rng.sample::<f64, _>(Exp1)).sum();
                (gamma - f64::from(shape)) / f64::from(shape).sqrt()
            }
            Flat => 3f64.sqrt() * rng.random_range(-1.0..1.0),
        };
        (0..n).map(next).collect()
    }
}

impl fmt::Display for Truth {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Gaussian(mean, sd, 0.0) => write!(f, "N({mean}, {sd}²)"),
            Gaussian(mean, sd, correlation) => write!(f, "N({mean}, {sd}²), AR(1) {correlation}"),
            Noisy(correlation) => write!(f, "AR(1) {correlation} plus noise"),
            Heavy(df) => write!(f, "t({df})"),
            Skewed(shape) => write!(f, "gamma({shape})"),
            Flat => write!(f, "uniform"),
        }
    }
}

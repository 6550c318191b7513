//! Whether one system's scores are really lower than another's.

use rand::{RngExt, SeedableRng, rngs::StdRng};
use statrs::distribution::{ContinuousCDF, StudentsT};

use crate::error::{Domain, FINITE, LEVEL, NON_NEGATIVE, require};
use crate::series::{Series, add};
use crate::{Error, Result, blocks};

/// 1 − score / reference, from two mean scores. Take the ratio of the means, never the mean of each
/// case's ratio, which is not proper. It is absent unless the reference is positive.
pub fn skill(mean_score: f64, mean_reference: f64) -> Option<f64> {
    (mean_reference > 0.0).then(|| 1.0 - mean_score / mean_reference)
}

/// The settings of [`compare`].
#[derive(Clone, Copy, Debug)]
pub struct CompareOptions<'a> {
    /// How much each case matters. The default is equal weights.
    pub weights: Option<&'a [f64]>,
    /// The level of the intervals. The default is 0.95.
    pub level: f64,
    /// The number of bootstrap resamples, from 100 to 10,000,000. The default is 2,000.
    pub resamples: usize,
    /// The number of consecutive cases in a block. The default follows their serial correlation.
    pub block_length: Option<usize>,
    /// The seed of the bootstrap. The default is 0.
    pub seed: u64,
}

impl Default for CompareOptions<'_> {
    fn default() -> Self {
        Self { weights: None, level: 0.95, resamples: 2000, block_length: None, seed: 0 }
    }
}

/// How a system compares with a reference on the same cases.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Comparison {
    /// The system's mean score.
    pub mean: f64,
    /// The reference's mean score.
    pub reference_mean: f64,
    /// `mean − reference_mean`. It is negative if the system is better.
    pub difference: f64,
    /// The bootstrap interval of the difference.
    pub difference_interval: (f64, f64),
    /// See [`skill`].
    pub skill: Option<f64>,
    /// The bootstrap interval of the skill.
    pub skill_interval: Option<(f64, f64)>,
    /// The block length of the bootstrap.
    pub block_length: usize,
    /// The standard error of the difference, allowing for serial correlation.
    pub standard_error: f64,
    /// The Diebold–Mariano statistic, `difference / standard_error`.
    pub statistic: f64,
    /// Its two-sided p-value, from Student's t on the effective number of cases.
    pub p_value: f64,
}

/// Compares two systems' scores of the same cases, given in their natural order, by the
/// Diebold–Mariano test and a paired circular block bootstrap.
///
/// ```
/// use gp_scoring::{CompareOptions, compare};
///
/// let (new, old) = ([0.4, 0.9, 0.3, 0.7, 0.5, 0.6], [0.9, 1.2, 0.9, 1.0, 1.1, 1.0]);
/// let comparison = compare(&new, &old, &CompareOptions::default())?;
/// assert!(comparison.p_value < 0.01 && comparison.difference_interval.1 < 0.0);
/// # Ok::<(), gp_scoring::Error>(())
/// ```
///
/// # Errors
///
/// Unless both have finite scores for the same two or more cases, or if an option is out of range.
pub fn compare(
    scores: &[f64],
    reference: &[f64],
    options: &CompareOptions<'_>,
) -> Result<Comparison> {
    FINITE.check("the score", scores, scores.len())?;
    FINITE.check("the reference's score", reference, scores.len())?;
    options.weights.map_or(Ok(()), |w| NON_NEGATIVE.check("the weight", w, scores.len()))?;
    LEVEL.check_setting("the level", options.level)?;
    let resamples = Domain(100.0, 1e7, "from 100 to 10,000,000");
    resamples.check_setting("the number of resamples", options.resamples as f64)?;

    // The running sums of w, w · difference and w · reference make any block two look-ups.
    let (mut differences, mut sums) = (Series::default(), [0.0; 3]);
    let mut running = Vec::with_capacity(scores.len() + 1);
    running.push(sums);
    for (case, (score, reference)) in scores.iter().zip(reference).enumerate() {
        let weight = options.weights.map_or(1.0, |weights| weights[case]);
        if weight > 0.0 {
            differences.extend(&[score - reference], &[weight]);
            add(&mut sums, &[weight, weight * (score - reference), weight * reference]);
            running.push(sums);
        }
    }
    let n = running.len() - 1;
    let (name, expected) = ("the number of cases", "at least 2 for a comparison");
    require(n > 1, || Error::Setting { name, value: n as f64, expected })?;

    let (difference, reference_mean) = (sums[1] / sums[0], sums[2] / sums[0]);
    let (inflation, standard_error) = (differences.inflation(), differences.standard_error());
    let statistic = if difference == 0.0 { 0.0 } else { difference / standard_error };
    let freedom = (differences.count() / inflation - 1.0).max(1.0);
    let p_value = StudentsT::new(0.0, 1.0, freedom).map_or(1.0, |t| 2.0 * t.sf(statistic.abs()));

    // The length that is best for AR(1) differences with this inflation, but at least n^⅓.
    let best = (1.5 * n as f64 * (0.5 * (inflation - 1.0 / inflation)).powi(2).max(1.0)).cbrt();
    let block_length = options.block_length.unwrap_or((best as usize).min(n / 4).max(1));
    let lengths = Domain(1.0, (n - 1) as f64, "at least 1, and less than the number of cases");
    lengths.check_setting("the block length", block_length as f64)?;
    let draws = bootstrap(&running, block_length, options);
    let skill_of = |sums: &[f64; 3]| skill(sums[1] + sums[2], sums[2]);
    let skills: Option<Vec<f64>> = draws.iter().map(skill_of).collect();
    let resampled = draws.iter().map(|sums| sums[1] / sums[0]).collect();
    Ok(Comparison {
        mean: reference_mean + difference,
        reference_mean,
        difference,
        difference_interval: central(resampled, options.level),
        skill: skill_of(&sums),
        skill_interval: skills.map(|skills| central(skills, options.level)),
        block_length,
        standard_error,
        statistic,
        p_value,
    })
}

/// The sums of each resample. Each has its own generator, so threads change nothing.
fn bootstrap(
    running: &[[f64; 3]],
    block_length: usize,
    options: &CompareOptions<'_>,
) -> Vec<[f64; 3]> {
    let n = running.len() - 1;
    let mut seeder = StdRng::seed_from_u64(options.seed);
    let seeds: Vec<u64> = (0..options.resamples).map(|_| seeder.random()).collect();
    let resample = |&seed: &u64| {
        let (mut rng, mut sums) = (StdRng::seed_from_u64(seed), [0.0; 3]);
        for taken in (0..n).step_by(block_length) {
            let start = rng.random_range(0..n);
            let end = start + block_length.min(n - taken);
            for (k, sum) in sums.iter_mut().enumerate() {
                *sum +=
                    running[end.min(n)][k] - running[start][k] + running[end.saturating_sub(n)][k];
            }
        }
        sums
    };
    let cost = 10.0 * (n / block_length) as f64;
    blocks::map(seeds.len(), cost, |block| seeds[block].iter().map(resample).collect::<Vec<_>>())
        .concat()
}

/// The central interval of a sample.
fn central(mut sample: Vec<f64>, level: f64) -> (f64, f64) {
    sample.sort_unstable_by(f64::total_cmp);
    let outside = (0.5 * (1.0 - level) * (sample.len() - 1) as f64) as usize;
    (sample[outside], sample[sample.len() - 1 - outside])
}

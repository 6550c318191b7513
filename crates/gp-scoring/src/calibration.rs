//! Whether the observations fall where the forecasts said, and how sharp the forecasts are.

use crate::error::{FINITE, LEVEL, check_bins, require};
use crate::forecast::with_law;
use crate::histogram::Histogram;
use crate::scores::{OBSERVATION, per_case};
use crate::{Ensemble, Error, Forecast, Result, Scores, blocks};

/// The probability integral transform F(y), which is uniform on (0, 1) for calibrated forecasts.
///
/// Where an observation falls at a range of levels (a tie, or a rank in an ensemble), this is the
/// middle of the range, and [`pit_histogram`] shares the case over all of it.
///
/// # Errors
///
/// Unless there is one finite observation for each forecast.
pub fn pit(y: &[f64], forecast: &dyn Forecast) -> Result<Scores> {
    map_levels(y, forecast, |low, high| 0.5 * (low + high))
}

/// The number of observations in each of `bins` equal bins of the PIT, with ties shared. A U shape
/// means too narrow, a hump too wide, and a slope biased.
///
/// # Errors
///
/// As [`pit`], or unless there are from 1 to 1,000,000 bins.
pub fn pit_histogram(y: &[f64], forecast: &dyn Forecast, bins: usize) -> Result<Vec<f64>> {
    check_bins(bins)?;
    FINITE.check(OBSERVATION, y, forecast.cases())?;
    with_law(forecast, |law| {
        let levels = blocks::map(y.len(), law.cost(), |block| {
            let (mut low, mut high) = (vec![0.0; block.len()], vec![0.0; block.len()]);
            law.fill_levels(block.start, &y[block], &mut low, &mut high);
            (low, high)
        });
        let mut histogram = Histogram::even(bins);
        levels.iter().for_each(|(low, high)| histogram.extend(low, high, std::iter::repeat(1.0)));
        Ok(histogram.weights)
    })
}

/// The number of observations at each of the m + 1 ranks among the members, with ties shared.
///
/// ```
/// let ensemble = gp_scoring::Ensemble::new(&[0.0, 0.0, 2.0], 3)?;
/// let third = 1.0 / 3.0;
/// assert_eq!(gp_scoring::rank_histogram(&[0.0], &ensemble)?, [third, third, third, 0.0]);
/// # Ok::<(), gp_scoring::Error>(())
/// ```
///
/// # Errors
///
/// As [`pit`].
pub fn rank_histogram(y: &[f64], ensemble: &Ensemble<'_>) -> Result<Vec<f64>> {
    pit_histogram(y, ensemble, ensemble.size() + 1)
}

fn map_levels(
    y: &[f64],
    forecast: &dyn Forecast,
    value: impl Fn(f64, f64) -> f64 + Sync,
) -> Result<Scores> {
    per_case(y, forecast, |law, first, y, out| {
        let mut low = vec![0.0; y.len()];
        law.fill_levels(first, y, &mut low, out);
        out.iter_mut().zip(low).for_each(|(high, low)| *high = value(low, *high));
        Ok(())
    })
}

/// How often the central interval of one level held the observation.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Coverage {
    /// The level that was asked for.
    pub level: f64,
    /// What calibrated forecasts would cover. It is `level`, unless that is out of reach: the whole
    /// range of m members covers only (m − 1)/(m + 1).
    pub expected: f64,
    /// The number of observations inside. It is whole for continuous laws without weights; a tie or
    /// a rank that straddles an end of the interval counts in part.
    pub count: f64,
    /// The fraction of observations inside.
    pub fraction: f64,
    /// The standard error of `fraction` for calibrated forecasts, √(p (1 − p)/n) with p = `expected`.
    pub standard_error: f64,
}

impl Coverage {
    /// The levels at the ends of the central interval, as far as the forecast reaches.
    pub(crate) fn ends(level: f64, known_levels: Option<&[f64]>) -> (f64, f64) {
        let (low, high) = (0.5 - 0.5 * level, 0.5 + 0.5 * level);
        let reach = known_levels.and_then(|levels| levels.first().zip(levels.last()));
        let within = |end: f64| reach.map_or(end, |(&first, &last)| end.max(first).min(last));
        (within(low), within(high))
    }

    pub(crate) fn new(level: f64, ends: (f64, f64), count: f64, n: f64, effective: f64) -> Self {
        let width = ends.1 - ends.0;
        let expected = if (width - level).abs() < 1e-12 { level } else { width };
        let standard_error = (expected * (1.0 - expected) / effective).sqrt();
        Self { level, expected, count, fraction: count / n, standard_error }
    }
}

/// The coverage of the central interval of `level`. The standard error is for independent cases.
///
/// ```
/// let forecast = gp_scoring::Normal::from_std_dev(&[0.0; 4], &[1.0; 4])?;
/// let covered = gp_scoring::coverage(&[0.3, -1.5, 1.7, 0.9], &forecast, 0.9)?;
/// assert_eq!((covered.count, covered.fraction), (3.0, 0.75));
/// # Ok::<(), gp_scoring::Error>(())
/// ```
///
/// # Errors
///
/// As [`pit`], or if the level is not between 0 and 1.
pub fn coverage(y: &[f64], forecast: &dyn Forecast, level: f64) -> Result<Coverage> {
    LEVEL.check_setting("the level", level)?;
    let (from, to) = Coverage::ends(level, forecast.known_levels().as_deref());
    let inside = map_levels(y, forecast, |low, high| {
        if low < high {
            (high.min(to) - low.max(from)).max(0.0) / (high - low)
        } else {
            f64::from((from <= low) & (low <= to))
        }
    })?;
    let n = y.len() as f64;
    Ok(Coverage::new(level, (from, to), inside.iter().sum(), n, n))
}

/// The mean standard deviation of the forecasts. Among calibrated forecasts, less is better.
///
/// # Errors
///
/// If there are no forecasts.
pub fn sharpness(forecast: &dyn Forecast) -> Result<f64> {
    require(forecast.cases() > 0, || Error::Empty)?;
    with_law(forecast, |law| {
        let std_devs = blocks::fill(law.cases(), law.cost(), |block, out| {
            block.zip(out).for_each(|(case, out)| *out = law.mean_and_std_dev(case).1);
            Ok(())
        })?;
        Ok(std_devs.mean())
    })
}

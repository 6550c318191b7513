//! Hersbach's split of an ensemble's mean CRPS.

use crate::error::{FINITE, require};
use crate::scores::OBSERVATION;
use crate::{Ensemble, Error, Forecast, Result, blocks};

/// The mean empirical CRPS is `reliability + potential`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct CrpsSplit {
    /// What is lost to poor calibration: Σ gᵢ (oᵢ − i/m)².
    pub reliability: f64,
    /// The score that would remain after calibration: Σ gᵢ oᵢ (1 − oᵢ).
    pub potential: f64,
}

/// Splits the mean CRPS. Here gᵢ is the mean gap between the sorted members i and i + 1, and oᵢ the
/// part of that gap above the observation. To split another kind of forecast, pass its quantiles at
/// the levels (i − ½)/m as members.
///
/// # Errors
///
/// Unless there is one finite observation for each case, and no member is missing.
pub fn crps_split(y: &[f64], ensemble: &Ensemble<'_>) -> Result<CrpsSplit> {
    FINITE.check(OBSERVATION, y, ensemble.cases())?;
    let (name, value) = ("the number of missing members", ensemble.missing_members() as f64);
    require(value == 0.0, || Error::Setting { name, value, expected: "0 for this split" })?;
    let (m, n) = (ensemble.size(), y.len() as f64);
    // For each of the m + 1 gaps: its length below and above the observation, and how often the
    // observation lay beyond the members on that side.
    let parts = blocks::map(y.len(), 10.0 * m as f64, |block| {
        let mut gaps = vec![[0.0; 3]; m + 1];
        for case in block {
            let (x, y) = (ensemble.sorted(case), y[case]);
            for (i, gap) in gaps.iter_mut().enumerate() {
                let start = if i == 0 { y.min(x[0]) } else { x[i - 1] };
                let end = if i == m { y.max(x[m - 1]) } else { x[i] };
                let cut = y.clamp(start, end);
                *gap =
                    [gap[0] + (cut - start), gap[1] + (end - cut), gap[2] + f64::from(start < end)];
            }
        }
        gaps
    });
    let mut split = CrpsSplit { reliability: 0.0, potential: 0.0 };
    for i in 0..=m {
        let [below, above, beyond] =
            [0, 1, 2].map(|k| parts.iter().map(|gaps| gaps[i][k]).sum::<f64>() / n);
        let (gap, frequency) = match i {
            _ if below + above == 0.0 => continue,
            0 => (above / beyond, beyond),
            _ if i == m => (below / beyond, 1.0 - beyond),
            _ => (below + above, above / (below + above)),
        };
        split.reliability += gap * (frequency - i as f64 / m as f64).powi(2);
        split.potential += gap * frequency * (1.0 - frequency);
    }
    Ok(split)
}

//! Tests of calibration, and the name of what is wrong.
//!
//! The bins of the level histogram are read as slices of a standard normal z, whatever the kind of
//! forecast. Four functions of z are tested. If one fails, the histogram's divergence from flat is
//! split into what a shift explains, what a change of spread adds, and what is left to the shape.

use std::fmt;

use crate::gaussian;
use crate::histogram::Histogram;
use crate::tilting::{dot, fit, gain, orthonormal, tilt};

/// A test fails beyond this many standard errors: a false alarm in about 1% of samples, for all four.
pub(crate) const THRESHOLD: f64 = 3.0;
/// Below this divergence in nats (a spread off by 1%, or a shift of 0.014 sd), no fault is named.
const NEGLIGIBLE: f64 = 1e-4;

/// What the observations say about the calibration of the forecasts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Verdict {
    /// No fault was found. That does not make the forecasts sharp: climatology is calibrated too.
    Calibrated,
    /// The errors are larger than the forecasts say.
    TooNarrow,
    /// The errors are smaller than the forecasts say.
    TooWide,
    /// The observations fall to one side.
    Biased,
    /// The errors have another skew or other tails, which no shift or scaling would repair.
    WrongShape,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Calibrated => "calibrated",
            Self::TooNarrow => "too narrow",
            Self::TooWide => "too wide",
            Self::Biased => "biased",
            Self::WrongShape => "wrong shape",
        })
    }
}

/// The tests behind a [`Verdict`], in standard errors from calibration. One beyond ±3 has failed.
/// A large fault of one kind also moves the tests after it.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Tests {
    /// Positive if the observations lie above the forecasts.
    pub centre: f64,
    /// Positive if the errors are larger than forecast.
    pub spread: f64,
    /// Positive if the errors have a longer upper tail than forecast.
    pub skew: f64,
    /// Positive if the errors have heavier tails than forecast.
    pub tails: f64,
}

/// Judges a histogram, given the number of independent cases that it is worth for the tests of
/// side (centre, skew) and for those of size (spread, tails). `variance_ratio` is the errors'
/// variance over the forecasts', for an ensemble.
pub(crate) fn judge(
    histogram: &Histogram,
    side_cases: f64,
    size_cases: f64,
    variance_ratio: Option<f64>,
) -> (Verdict, Tests) {
    let expected: Vec<f64> = histogram.edges.windows(2).map(|bin| bin[1] - bin[0]).collect();
    let total: f64 = histogram.weights.iter().sum();
    // A trace of every bin keeps the tilts finite.
    let observed = histogram.weights.iter().zip(&expected);
    let observed: Vec<f64> = observed.map(|(w, p)| (1.0 - 1e-9) * w / total + 1e-9 * p).collect();
    let features = features(&histogram.edges);

    // The signed root of the likelihood ratio is close to normal even for a few cases.
    let (basis, cases) = (orthonormal(&features, &expected), [side_cases, size_cases]);
    let sigmas = [0, 1, 2, 3].map(|k| {
        let mean = dot(&basis[k], &observed);
        let divergence = gain(&observed, &expected, &tilt(&expected, &basis[k], mean));
        (2.0 * cases[k % 2] * divergence.max(0.0)).sqrt().copysign(mean)
    });
    let [centre, spread, skew, tails] = sigmas;
    let tests = Tests { centre, spread, skew, tails };
    if sigmas.iter().all(|sigma| sigma.abs() <= THRESHOLD) {
        return (Verdict::Calibrated, tests);
    }

    let fits = [1, 2, 4].map(|k| fit(&features[..k], &expected, &observed));
    let [shifted, scaled, shaped] = fits.each_ref().map(|fit| gain(&observed, &expected, fit));
    // Each fitted number gains 1/(2n) by chance alone.
    let chance = [0.5 / side_cases, 0.5 / size_cases];
    let bias = shifted - chance[0];
    let scale = scaled - shifted - chance[1];
    let shape = shaped - scaled - chance[0] - chance[1];
    let variance_about_shift = dot(&basis[1], &observed) - dot(&basis[1], &fits[0]);
    // A wrong spread shows at every level. If the outer 5% does not bear out even half of it, the
    // tails are at fault: an ensemble's ranks hide how far out they go, so `shape` falls short.
    let is_outer =
        |bin: &[f64]| bin[0] == 0.0 || bin[1] <= 0.025 || bin[0] >= 0.975 || bin[1] == 1.0;
    let outer: Vec<f64> = histogram.edges.windows(2).map(|bin| f64::from(is_outer(bin))).collect();
    let change = |law: &[f64]| dot(&outer, law) - dot(&outer, &fits[0]);
    let tails_disagree = scale > bias
        && 2.0 * size_cases * shape > THRESHOLD.powi(2)
        && change(&observed) / change(&fits[1]) < 0.5;
    let verdict = if shaped < NEGLIGIBLE {
        Verdict::Calibrated
    } else if shape > bias.max(0.0) + scale.max(0.0) || tails_disagree {
        Verdict::WrongShape
    } else if bias >= scale {
        Verdict::Biased
    } else if variance_about_shift > 0.0 {
        Verdict::TooNarrow
    } else if spread < -centre.abs() {
        // Heavy tails beyond an ensemble's range leave the ranks of a forecast that is too wide, but
        // not the smaller variance that those ranks imply.
        let implied_deficit = -(spread * (2.0 / size_cases).sqrt()).exp_m1();
        let borne_out = variance_ratio.is_none_or(|ratio| 1.0 - ratio > 0.5 * implied_deficit);
        if borne_out { Verdict::TooWide } else { Verdict::WrongShape }
    } else {
        // Errors that are alike but not small.
        Verdict::Biased
    };
    (verdict, tests)
}

/// The means in each bin of z, z², −Φ(z) and −|z|. The last two measure skew and tails once the
/// first two are projected out; they grow slowly, so they need far fewer cases than z³ and z⁴.
fn features(edges: &[f64]) -> [Vec<f64>; 4] {
    let integrals = |&level: &f64| {
        let z = gaussian::quantile(level).clamp(-40.0, 40.0);
        let density = gaussian::density(z);
        let absolute = (gaussian::density(0.0) - density).copysign(z);
        [-density, level - z * density, -0.5 * level * level, -absolute]
    };
    let integrals: Vec<[f64; 4]> = edges.iter().map(integrals).collect();
    let bins = || edges.windows(2).zip(integrals.windows(2));
    [0, 1, 2, 3].map(|k| bins().map(|(u, f)| (f[1][k] - f[0][k]) / (u[1] - u[0])).collect())
}

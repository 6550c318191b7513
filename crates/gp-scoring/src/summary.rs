//! The scores, calibration and verdict of a set of forecasts.

use crate::error::{POSITIVE, require};
use crate::scored::Term;
use crate::verdict::judge;
use crate::{Coverage, Error, Forecast, Result, Tally, Tests, Verdict};

const PIT_BINS: u32 = 10;

/// How good a set of forecasts is, and what is wrong with it. Means are weighted, and standard
/// errors allow for the weights and for serial correlation.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Summary {
    /// The number of cases scored.
    pub n: u64,
    /// The number of cases left out for a missing value.
    pub omitted: u64,
    /// The number of ensemble members left out.
    pub omitted_members: u64,
    /// The number of independent cases of equal weight that would say as much about a bias.
    pub effective_n: f64,
    /// The mean of the forecast's mean less the observation.
    pub bias: f64,
    /// The root mean squared error of the forecast's mean.
    pub rmse: f64,
    /// The mean CRPS; for an ensemble, the empirical one unless it was made fair.
    pub crps: f64,
    /// The standard error of `crps`.
    pub crps_standard_error: f64,
    /// The mean fair CRPS of an ensemble with at least two members in every case.
    pub crps_fair: Option<f64>,
    /// The mean CRPS of always forecasting the distribution of these observations. That forecast
    /// is calibrated, and knows nothing of the single case.
    pub climatology_crps: f64,
    /// The mean log score, if every forecast has a density.
    pub log_score: Option<f64>,
    /// The mean standard deviation of the forecasts.
    pub sharpness: f64,
    /// The mean of (error/sd)², which should be 1. It is absent for ensembles, and if an sd is 0.
    pub mean_z_squared: Option<f64>,
    /// √(mean variance) / RMSE, which should be 1. An ensemble's variance is multiplied by
    /// (m + 1)/m. It is absent if the RMSE is 0.
    pub spread_skill: Option<f64>,
    /// The coverage at the levels 0.05, 0.1, …, 0.95.
    pub coverage: Vec<Coverage>,
    /// The number of observations in each tenth of the PIT, with ties shared. It adds up to `n`.
    pub pit_histogram: Vec<f64>,
    /// For an ensemble, the same at each of the m + 1 ranks.
    pub rank_histogram: Option<Vec<f64>>,
    /// The verdict on calibration.
    pub verdict: Verdict,
    /// The tests behind it.
    pub tests: Tests,
}

/// Scores and judges forecasts, given in their natural order. For weights, groups or more cases
/// than fit in memory, use a [`Tally`].
///
/// # Errors
///
/// Unless there is one finite observation for each forecast.
pub fn summarize(y: &[f64], forecast: &dyn Forecast) -> Result<Summary> {
    let mut tally = Tally::default();
    tally.add(y, forecast, None)?;
    tally.summary()
}

impl Tally {
    /// The summary of the cases so far.
    ///
    /// # Errors
    ///
    /// [`Error::Empty`] if no case has any weight.
    pub fn summary(&self) -> Result<Summary> {
        require(self.crps.weight() > 0.0, || Error::Empty)?;
        // Size is hard to measure on a short series. For AR(1) errors whose side inflates a variance
        // by τ, size inflates it by (τ + 1/τ)/2, which serves as a floor.
        let inflation = self.side.inflation();
        let size_inflation = self.size.inflation().max(0.5 * (inflation + 1.0 / inflation));
        // A fault that lasts, such as a missed season, would pass for endless correlation and excuse
        // itself. So n cases count as at least √n, or half that for side.
        let most = self.side.count().sqrt();
        self.summary_given(inflation.min(2.0 * most), size_inflation.min(most))
    }

    /// The summary, where the forecasts' own model says how their errors are correlated. With ρ the
    /// correlation between n cases, `inflation` is Σρ/n and `size_inflation` is Σρ²/n.
    ///
    /// [`summary`](Self::summary) estimates those from the errors. A fault that lasts then passes
    /// for correlation, so this has more power.
    ///
    /// # Errors
    ///
    /// Those of [`summary`](Self::summary), and an inflation that is not positive.
    pub fn summary_given(&self, inflation: f64, size_inflation: f64) -> Result<Summary> {
        POSITIVE.check_setting("the inflation", inflation)?;
        POSITIVE.check_setting("the inflation of size", size_inflation)?;
        let kind = self.kind.as_ref().ok_or(Error::Empty)?;
        require(self.crps.weight() > 0.0, || Error::Empty)?;
        let (side_cases, size_cases) =
            (self.side.count() / inflation, self.size.count() / size_inflation);
        let mean = |term| self.mean(term).unwrap_or(f64::NAN);
        let ensemble_ratio = kind.ensemble.then(|| mean(Term::SquaredError) / mean(Term::Variance));
        let (verdict, tests) = judge(&self.histogram, side_cases, size_cases, ensemble_ratio);

        let n = self.n as f64;
        let cases_per_weight = n / self.crps.weight();
        let count = |low, high| self.histogram.between(low, high) * cases_per_weight;
        let coverage = |step: u32| {
            let level = f64::from(step) / 20.0;
            let ends = Coverage::ends(level, kind.known_levels.as_deref());
            Coverage::new(level, ends, count(ends.0, ends.1), n, size_cases)
        };
        let tenth = |bin: u32| f64::from(bin) / f64::from(PIT_BINS);
        let ranks = self.histogram.weights.iter().map(|weight| weight * cases_per_weight);
        let rmse = mean(Term::SquaredError).sqrt();
        Ok(Summary {
            n: self.n,
            omitted: self.omitted,
            omitted_members: self.omitted_members,
            effective_n: side_cases,
            bias: mean(Term::Error),
            rmse,
            crps: self.crps.mean(),
            crps_standard_error: self.crps.standard_error(),
            crps_fair: self.mean(Term::FairCrps),
            climatology_crps: self.climatology.crps(),
            log_score: self.mean(Term::LogScore),
            sharpness: mean(Term::StdDev),
            mean_z_squared: self.mean(Term::SquaredZ),
            spread_skill: (rmse > 0.0).then(|| mean(Term::Variance).sqrt() / rmse),
            coverage: (1..20).map(coverage).collect(),
            pit_histogram: (0..PIT_BINS).map(|bin| count(tenth(bin), tenth(bin + 1))).collect(),
            rank_histogram: kind.ensemble.then(|| ranks.collect()),
            verdict,
            tests,
        })
    }
}

impl Summary {
    /// The coverage at one of the levels 0.05, 0.1, …, 0.95. [`coverage`](crate::coverage) takes any.
    pub fn coverage_at(&self, level: f64) -> Option<&Coverage> {
        self.coverage.iter().find(|coverage| (coverage.level - level).abs() < 1e-9)
    }

    /// 1 − CRPS / climatology's CRPS: 1 is perfect, and 0 is no better than ignoring the case. It is
    /// absent if the observations are all equal.
    pub fn skill(&self) -> Option<f64> {
        crate::skill(self.crps, self.climatology_crps)
    }
}

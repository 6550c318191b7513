//! A shift and a scaling of the spread, for forecasts that are biased, too narrow or too wide.

use crate::error::{FINITE, POSITIVE};
use crate::forecast::with_law;
use crate::scores::OBSERVATION;
use crate::{Forecast, Normal, Result};

/// Moves each forecast by `shift` and stretches it about its mean by `scale`.
///
/// Fit it on held-out cases, and judge it on others.
///
/// ```
/// use gp_scoring::{Normal, Repair, crps};
///
/// let repair = Repair::fit(&[3.0, -1.0], &Normal::from_std_dev(&[0.0; 2], &[1.0; 2])?)?;
/// assert_eq!((repair.shift(), repair.scale()), (1.0, 2.0));
///
/// let later = Normal::from_std_dev(&[10.0], &[1.0])?;
/// assert!(crps(&[13.5], &repair.apply(&later))?[0] < crps(&[13.5], &later)?[0]);
/// # Ok::<(), gp_scoring::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Repair {
    shift: f64,
    scale: f64,
}

impl Repair {
    /// A repair with known numbers.
    ///
    /// # Errors
    ///
    /// Unless the shift is finite and the scale positive.
    pub fn new(shift: f64, scale: f64) -> Result<Self> {
        FINITE.check_setting("the shift", shift)?;
        POSITIVE.check_setting("the scale of the repair", scale)?;
        Ok(Self { shift, scale })
    }

    /// The shift that removes the mean error, and the scale that then makes the mean z² 1. For an
    /// ensemble, whose sd is too noisy to divide by, it makes the spread-skill ratio 1.
    ///
    /// # Errors
    ///
    /// Unless there is one finite observation for each forecast, the errors vary, and the forecasts
    /// have a finite spread that is not 0.
    pub fn fit(y: &[f64], forecast: &dyn Forecast) -> Result<Self> {
        FINITE.check(OBSERVATION, y, forecast.cases())?;
        with_law(forecast, |law| {
            let n = y.len() as f64;
            let (means, sds) = moments(law);
            let errors = || y.iter().zip(&means).map(|(y, mean)| y - mean);
            let shift = errors().sum::<f64>() / n;
            let square = if let Some(ensemble) = law.as_ensemble() {
                let variance = |case: usize| sds[case].powi(2) * ensemble.size_factor(case);
                errors().map(|error| (error - shift).powi(2)).sum::<f64>()
                    / (0..y.len()).map(variance).sum::<f64>()
            } else {
                POSITIVE.check("the sd", &sds, y.len())?;
                errors().zip(&sds).map(|(error, sd)| ((error - shift) / sd).powi(2)).sum::<f64>()
                    / n
            };
            Self::new(shift, square.sqrt())
        })
    }

    /// What is added to every forecast, in the units of y.
    pub fn shift(&self) -> f64 {
        self.shift
    }

    /// What every spread is multiplied by.
    pub fn scale(&self) -> f64 {
        self.scale
    }

    /// The repaired forecasts.
    pub fn apply<'a>(&self, forecast: &'a dyn Forecast) -> impl Forecast + use<'a> {
        let normal = forecast.as_normal().ok().flatten();
        let (means, _) = moments(normal.as_ref().map_or(forecast, |normal| normal));
        Repaired { repair: *self, given: forecast, normal, means }
    }
}

/// Every case's mean, and its standard deviation.
fn moments(forecast: &dyn Forecast) -> (Vec<f64>, Vec<f64>) {
    let (mut means, mut std_devs) = (vec![0.0; forecast.cases()], vec![0.0; forecast.cases()]);
    forecast.fill_moments(0, &mut means, &mut std_devs);
    (means, std_devs)
}

struct Repaired<'a> {
    repair: Repair,
    given: &'a dyn Forecast,
    normal: Option<Normal<'a>>,
    means: Vec<f64>,
}

impl Repaired<'_> {
    fn original(&self) -> &dyn Forecast {
        self.normal.as_ref().map_or(self.given, |normal| normal)
    }

    /// The value that stands to the original forecast as x does to the repaired one.
    fn undo(&self, case: usize, x: f64) -> f64 {
        self.means[case] + (x - self.means[case] - self.repair.shift) / self.repair.scale
    }

    fn undo_all(&self, first: usize, y: &[f64]) -> Vec<f64> {
        (first..).zip(y).map(|(case, &y)| self.undo(case, y)).collect()
    }
}

impl Forecast for Repaired<'_> {
    fn cases(&self) -> usize {
        self.means.len()
    }

    fn cdf(&self, case: usize, x: f64) -> f64 {
        self.original().cdf(case, self.undo(case, x))
    }

    fn mass(&self, case: usize, x: f64) -> f64 {
        self.original().mass(case, self.undo(case, x))
    }

    fn quantile(&self, case: usize, level: f64) -> f64 {
        let offset = self.original().quantile(case, level) - self.means[case];
        self.means[case] + self.repair.shift + self.repair.scale * offset
    }

    fn log_density(&self, case: usize, x: f64) -> Option<f64> {
        Some(self.original().log_density(case, self.undo(case, x))? - self.repair.scale.ln())
    }

    fn mean_and_std_dev(&self, case: usize) -> (f64, f64) {
        let (mean, sd) = self.original().mean_and_std_dev(case);
        (mean + self.repair.shift, sd * self.repair.scale)
    }

    fn known_levels(&self) -> Option<Vec<f64>> {
        self.original().known_levels()
    }

    fn fill_crps(&self, first: usize, y: &[f64], out: &mut [f64]) {
        self.original().fill_crps(first, &self.undo_all(first, y), out);
        out.iter_mut().for_each(|crps| *crps *= self.repair.scale);
    }

    fn fill_levels(&self, first: usize, y: &[f64], low: &mut [f64], high: &mut [f64]) {
        self.original().fill_levels(first, &self.undo_all(first, y), low, high);
    }

    fn cost(&self) -> f64 {
        self.original().cost()
    }
}

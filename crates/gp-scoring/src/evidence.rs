//! The evidence for a verdict, in words.

use crate::verdict::THRESHOLD;
use crate::{Summary, Tests, Verdict};

impl Summary {
    /// The evidence for the verdict, in a few sentences.
    pub fn evidence(&self) -> String {
        let Tests { centre, spread, skew, tails } = self.tests;
        let held = |level: f64| {
            let covered = self.coverage_at(level).map(|c| (100.0 * c.expected, 100.0 * c.fraction));
            covered.map_or_else(String::new, |(asked, got)| {
                format!("{asked:.0}% intervals hold {got:.1}%")
            })
        };
        let intervals = format!("The {} of the observations, and the {}", held(0.5), held(0.95));
        let largest = [centre, spread, skew, tails].into_iter().map(f64::abs).fold(0.0, f64::max);
        let away = |sigmas: f64| format!("{:.1} standard errors from calibration", sigmas.abs());
        let finding = match self.verdict {
            Verdict::Calibrated if largest > THRESHOLD => {
                format!("{intervals}. A departure can be detected, but it is too small to matter.")
            }
            Verdict::Calibrated => format!("{intervals}, which is within sampling error."),
            Verdict::TooNarrow | Verdict::TooWide => {
                let ratio =
                    self.mean_z_squared.map(f64::sqrt).or(self.spread_skill.map(f64::recip));
                let ratio = ratio.filter(|ratio| ratio.is_finite());
                let size = ratio
                    .map(|ratio| format!(" The errors are {ratio:.2} times the forecast spread."));
                format!("{intervals} ({}).{}", away(largest), size.unwrap_or_default())
            }
            Verdict::Biased => {
                let half = self.pit_histogram.len() / 2;
                let above = 100.0 * self.pit_histogram[half..].iter().sum::<f64>() / self.n as f64;
                let side = if centre > 0.0 { "low" } else { "high" };
                let share =
                    format!("{above:.1}% of the observations are above the forecast median");
                format!("The forecasts are too {side}: {share} ({}).", away(largest))
            }
            Verdict::WrongShape => {
                let fault = match (skew.abs() > tails.abs().max(2.0), skew > 0.0, tails > -2.0) {
                    (true, true, _) => "a longer upper tail",
                    (true, false, _) => "a longer lower tail",
                    (false, _, true) => "heavier tails",
                    (false, _, false) => "lighter tails",
                };
                format!("The errors have {fault} than forecast ({}). {intervals}.", away(largest))
            }
        };
        finding + &self.caveat()
    }

    fn caveat(&self) -> String {
        let (n, effective) = (self.n, self.effective_n);
        let mut caveat = String::new();
        if effective < 0.5 * n as f64 {
            caveat += &format!(
                " Serial correlation or uneven weights leave these {n} cases worth about \
                 {effective:.0} independent ones."
            );
        }
        if self.verdict == Verdict::Calibrated && effective < 50.0 {
            caveat += " With so few cases, only a large fault would show.";
        }
        caveat
    }
}

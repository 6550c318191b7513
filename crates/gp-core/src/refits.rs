//! Held-out forecasts from models that are fitted again without those rows.

use std::collections::BTreeSet;

use crate::error::{check_count, check_shape};
use crate::training::pick;
use crate::{Error, FitOptions, Marginals, Noise, Observed, Posterior, Result, Validation};

/// The plan of [`Posterior::rolling_origin`]. The last stretch of time is cut into windows, and each
/// is forecast from the rows before it.
#[derive(Clone, Debug)]
pub struct Rolling {
    input: usize,
    origins: usize,
    horizon: Option<f64>,
    options: FitOptions,
}

impl Rolling {
    /// Five windows along this input that cover the later half of its distinct values.
    pub fn along(input: usize) -> Self {
        Self { input, origins: 5, horizon: None, options: FitOptions::default() }
    }

    /// The number of windows.
    #[must_use]
    pub fn origins(self, origins: usize) -> Self {
        Self { origins, ..self }
    }

    /// The length of each window, in the input's units: how far ahead you mean to forecast. There
    /// are fewer windows if they would leave under a quarter of the range to learn from.
    #[must_use]
    pub fn horizon(self, horizon: f64) -> Self {
        Self { horizon: Some(horizon), ..self }
    }

    /// The options of each refit. Its first start is the model's present parameters, which were
    /// fitted on the later rows too, so it takes restarts to be fair.
    #[must_use]
    pub fn options(self, options: FitOptions) -> Self {
        Self { options, ..self }
    }

    /// The last time before each window, given the distinct times in order.
    fn cuts(&self, times: &[f64]) -> Result<Vec<f64>> {
        let (count, later) = (times.len(), times.len() / 2);
        if count < 2 {
            return Err(Error::TooFew {
                what: "rolling an origin",
                least: "2 distinct times",
                found: count,
            });
        }
        let Some(horizon) = self.horizon else {
            check_count("the number of origins", 1, later, self.origins)?;
            return Ok((1..=self.origins)
                .rev()
                .map(|left| times[count - 1 - left * later / self.origins])
                .collect());
        };
        check_count("the number of origins", 1, count, self.origins)?;
        let (first, last) = (times[0], times[count - 1]);
        let cuts = (1..=self.origins).rev().map(|left| last - left as f64 * horizon);
        let cuts: Vec<f64> =
            cuts.filter(|&cut| cut < last && cut >= first + 0.25 * (last - first)).collect();
        if cuts.is_empty() { Err(Error::Horizon { horizon }) } else { Ok(cuts) }
    }
}

impl Posterior {
    /// Tests extrapolation, which [`leave_one_out`](Self::leave_one_out) cannot. It returns one
    /// [`Validation`] for each window that has rows, with its cases in time order;
    /// [`Validation::summarize_all`] scores them together.
    ///
    /// # Errors
    ///
    /// If the plan does not suit the data, and those of [`Gp::fit`](crate::Gp::fit) on the rows before an origin.
    pub fn rolling_origin(&self, plan: &Rolling) -> Result<Vec<Validation>> {
        let (x, y) = self.data();
        check_count("the input to roll along", 0, x.ncols().saturating_sub(1), plan.input)?;
        check_count("the number of inputs", 1, usize::MAX, x.ncols())?;
        let time = |row: usize| x[(row, plan.input)];
        let mut order: Vec<usize> = (0..y.len()).collect();
        order.sort_by(|&a, &b| time(a).total_cmp(&time(b)));
        let mut times: Vec<f64> = order.iter().map(|&row| time(row)).collect();
        times.dedup();
        let mut ends: Vec<usize> = plan
            .cuts(&times)?
            .iter()
            .map(|&cut| order.partition_point(|&row| time(row) <= cut))
            .collect();
        ends.push(y.len());
        ends.dedup();
        ends.windows(2)
            .map(|ends| {
                self.forecast_window(&order[..ends[0]], &order[ends[0]..ends[1]], &plan.options)
            })
            .collect()
    }

    /// Like [`leave_groups_out`](Self::leave_groups_out), but with a whole fit for each label. Where
    /// [`has_few_rows`](Self::has_few_rows), only this shows what the parameters have overfitted.
    ///
    /// # Errors
    ///
    /// If there is not one label for each row, and those of [`Gp::fit`](crate::Gp::fit) on the rows that remain.
    pub fn refit_groups_out<T: Ord>(
        &self,
        labels: &[T],
        options: &FitOptions,
    ) -> Result<Vec<Validation>> {
        check_shape("the number of labels", self.x.nrows(), labels.len())?;
        let fold = |label: &T| {
            let (held, rest): (Vec<usize>, Vec<usize>) =
                (0..labels.len()).partition(|&row| labels[row] == *label);
            self.forecast_window(&rest, &held, options)
        };
        BTreeSet::from_iter(labels).into_iter().map(fold).collect()
    }

    fn forecast_window(
        &self,
        past: &[usize],
        window: &[usize],
        options: &FitOptions,
    ) -> Result<Validation> {
        let (x, y) = self.data();
        let known = match &self.gp.noise {
            Noise::PerRow(variances) => Some(pick(variances, window)),
            _ => None,
        };
        let (model, _) =
            self.gp.for_rows(past).fit(&x.select_rows(past), &pick(y, past), options)?;
        let queries = x.select_rows(window);
        let mut moments = model.moments(&queries)?;
        moments.add_variances(known.map_or_else(|| model.noise_variances(&queries), Ok)?);

        // Windows in time are independent, as each is forecast from all before it. Within one, the mean
        // correlation and its square come from a sample of its rows.
        let sample: Vec<usize> = (0..window.len()).step_by(window.len().div_ceil(256)).collect();
        let joint = model.predict_joint(&queries.select_rows(&sample))?;
        let sd = |place: usize| moments.std_dev[sample[place]].max(f64::MIN_POSITIVE);
        let mut correlation =
            joint.covariance().map_with_location(|i, j, c| (c / sd(i) / sd(j)).clamp(-1.0, 1.0));
        correlation.fill_diagonal(0.0);
        let others = (window.len() - 1) as f64 / (sample.len() * (sample.len() - 1)).max(1) as f64;
        let inflation = Some((
            1.0 + others * correlation.sum().max(0.0),
            1.0 + others * correlation.norm_squared(),
        ));
        let forecast = Observed(Marginals::new(moments, model.warp().clone())?);
        Ok(Validation { rows: window.to_vec(), observed: pick(y, window), forecast, inflation })
    }
}

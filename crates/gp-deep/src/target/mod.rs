//! Predictions of one target, in its own units.

mod samples;

use gp_core::{Latent, Observed, Queries, Warp};
use gp_scoring::Normal;
use nalgebra::DMatrix;

use crate::error::check_count;
use crate::likelihood::{CLASS_VARIANCE, Decoder};
use crate::{Error, LaplaceForecast, Likelihood, Member, Model, Output, Result};

/// One column of a model's targets.
///
/// A mixture's forecast has the mean and the variance of its members' together, under their warp.
/// Queries are a matrix of inputs or [`Queries::uncertain`].
pub struct Target<'m> {
    model: &'m Model,
    number: usize,
    output: &'m Output,
    /// That output's place among the network's.
    place: usize,
    /// Its place among its output's columns, and that output's among all the outputs' columns.
    column: usize,
    columns: std::ops::Range<usize>,
    /// One for each member; none for a categorical target.
    decoders: Vec<Decoder>,
}

impl<'m> Target<'m> {
    pub(crate) fn new(model: &'m Model, number: usize) -> Result<Self> {
        check_count("the target's number", 0, model.network().targets() - 1, number)?;
        let outputs: Vec<_> = model.network().output_widths().collect();
        let (mut place, mut column, mut first) = (0, number, 0);
        for &(output, width) in &outputs {
            let Some(later) = column.checked_sub(output.targets(width)) else { break };
            (place, column, first) = (place + 1, later, first + width);
        }
        let (output, width) = outputs[place];
        let members = model.members.iter().filter(|_| !output.is_categorical());
        let decoders = members.map(|member| Decoder::new(member, place)).collect::<Result<_>>()?;
        Ok(Self { model, number, output, place, column, columns: first..first + width, decoders })
    }

    /// Its warp, with every number written out.
    pub fn warp(&self) -> Warp {
        self.decoders
            .first()
            .map(|decoder| decoder.columns[self.column].warp.clone())
            .unwrap_or_default()
    }

    /// The variance of its noise in the warped target's units, averaged over the members. There is
    /// none for a categorical target or under a PCA.
    pub fn noise_variance(&self) -> Option<f64> {
        let factor = if self.output.likelihood == Likelihood::Laplace { 2.0 } else { 1.0 };
        let share = |(member, decoder): (&Member, &Decoder)| {
            let column = &decoder.columns[self.column];
            member.weight as f64 * (column.noise * column.sd).powi(2) / self.model.total_weight()
        };
        let average: f64 = self.model.members.iter().zip(&self.decoders).map(share).sum();
        self.check_law().ok().map(|()| factor * average)
    }

    /// The function, without noise.
    ///
    /// # Errors
    ///
    /// If the queries do not suit the model, or the target is categorical or under a PCA.
    pub fn predict_latent<'a>(&self, at: impl Into<Queries<'a>>) -> Result<Latent> {
        let (mean, sd) = self.warped_moments(at.into(), 0.0)?;
        Ok(Latent::from_warped(mean, sd, self.warp())?)
    }

    /// New observations under a Gaussian likelihood.
    ///
    /// # Errors
    ///
    /// Those of [`predict_latent`](Self::predict_latent), and for any other likelihood.
    pub fn predict_observed<'a>(&self, at: impl Into<Queries<'a>>) -> Result<Observed> {
        self.require(Likelihood::Gaussian)?;
        let (mean, sd) = self.warped_moments(at.into(), self.noise_variance().unwrap_or(0.0))?;
        Ok(Observed::from_warped(mean, sd, self.warp())?)
    }

    /// New observations under a Laplace likelihood.
    ///
    /// # Errors
    ///
    /// Those of [`predict_latent`](Self::predict_latent), and for any other likelihood.
    pub fn predict_laplace<'a>(&self, at: impl Into<Queries<'a>>) -> Result<LaplaceForecast> {
        self.require(Likelihood::Laplace)?;
        let (mean, std_dev) = self.warped_moments(at.into(), 0.0)?;
        Ok(LaplaceForecast {
            mean,
            std_dev,
            scale: (0.5 * self.noise_variance().unwrap_or(0.0)).sqrt(),
            warp: self.warp(),
        })
    }

    /// The probability of each class, a column for each: in proportion to the chance that only its
    /// own column of the node is positive.
    ///
    /// # Errors
    ///
    /// If the queries do not suit the model, or the target is not categorical.
    pub fn predict_classes<'a>(&self, at: impl Into<Queries<'a>>) -> Result<DMatrix<f64>> {
        self.require(Likelihood::Categorical)?;
        let at = at.into();
        let mut sum = DMatrix::zeros(at.x.nrows(), self.columns.len());
        for member in &self.model.members {
            let moments = member.output_moments(at)?;
            // Dividing by the chance that all are negative leaves each class's own odds.
            let log_odds = DMatrix::from_fn(sum.nrows(), sum.ncols(), |row, class| {
                let place = (row, self.columns.start + class);
                let score = moments.mean[place] / (moments.variance[place] + CLASS_VARIANCE).sqrt();
                let smaller =
                    (0.5 * gp_simd::erfcx(score.abs() / 2f64.sqrt())).ln() - 0.5 * score * score;
                score.signum() * (Normal::cdf_of(0.0, 1.0, score.abs()).ln() - smaller)
            });
            for (mut sum, log_odds) in sum.row_iter_mut().zip(log_odds.row_iter()) {
                let odds = log_odds.add_scalar(-log_odds.max()).map(f64::exp);
                sum += &odds * (member.weight as f64 / (odds.sum() * self.model.total_weight()));
            }
        }
        Ok(sum)
    }

    /// The mean and the sd of the warped function plus noise of this variance.
    fn warped_moments(&self, at: Queries<'_>, noise: f64) -> Result<(Vec<f64>, Vec<f64>)> {
        self.check_law()?;
        // Welford's running mean and sum of squares, over the members.
        let (mut means, mut sums) = (vec![0.0; at.x.nrows()], vec![0.0; at.x.nrows()]);
        let mut total = 0.0;
        for (member, decoder) in self.model.members.iter().zip(&self.decoders) {
            let (column, weight) = (&decoder.columns[self.column], member.weight as f64);
            total += weight;
            let share = weight / total;
            member.stream_moments(
                at,
                self.columns.start + self.column,
                |row, mean, variance| {
                    let gap = column.mean + column.sd * mean - means[row];
                    means[row] += share * gap;
                    sums[row] +=
                        weight * (column.sd.powi(2) * variance + (1.0 - share) * gap * gap);
                },
            )?;
        }
        sums.iter_mut().for_each(|sum| *sum = (*sum / total + noise).sqrt());
        Ok((means, sums))
    }

    fn refuse<T>(&self, problem: &str) -> Result<T> {
        Err(Error::Target { target: self.number, problem: problem.into() })
    }

    fn require(&self, likelihood: Likelihood) -> Result<()> {
        match self.output.likelihood {
            own if own == likelihood => Ok(()),
            Likelihood::Gaussian => self.refuse("has a Gaussian likelihood; use predict_observed"),
            Likelihood::Laplace => self.refuse("has a Laplace likelihood; use predict_laplace"),
            Likelihood::Categorical => self.refuse("is categorical; use predict_classes"),
        }
    }

    fn check_continuous(&self) -> Result<()> {
        if self.output.is_categorical() { self.require(Likelihood::Gaussian) } else { Ok(()) }
    }

    fn check_law(&self) -> Result<()> {
        self.check_continuous()?;
        self.output
            .pca
            .as_ref()
            .map_or(Ok(()), |_| self.refuse("has no closed forecast under a PCA; use measurements"))
    }
}

//! A trained network.

use gp_core::{Latent, Observed, Predictor, Queries, Warp};
use nalgebra::DMatrix;

use crate::inducing::range;
use crate::{Data, Member, Network, Result, Target};

/// A trained network: a mixture of one or more [`Member`]s. It keeps none of its rows.
///
/// Its predictions are of its first target; [`target`](Self::target) gives the others, and more kinds.
#[derive(Clone, Debug)]
pub struct Model {
    pub(crate) members: Vec<Member>,
    pub(crate) input_names: Vec<String>,
    /// The least and the greatest of each input in the training data.
    pub(crate) ranges: Vec<(f64, f64)>,
}

impl Model {
    pub(crate) fn new(members: Vec<Member>, data: &Data<'_>) -> Self {
        let ranges = vec![range(std::iter::empty()); data.inputs.x.ncols()];
        let mut model = Self { members, input_names: data.names.clone(), ranges };
        model.cover(data);
        model
    }

    /// Widens the ranges to hold these data.
    pub(crate) fn cover(&mut self, data: &Data<'_>) {
        for (ends, column) in self.ranges.iter_mut().zip(data.inputs.x.column_iter()) {
            *ends = (ends.0.min(column.min()), ends.1.max(column.max()));
        }
    }

    /// The description of its first member. The others have the same outputs.
    pub fn network(&self) -> &Network {
        &self.members[0].network
    }

    /// Its members, from the highest bound down. A [`Preset`](crate::Preset)'s flat one is last.
    pub fn members(&self) -> &[Member] {
        &self.members
    }

    pub(crate) fn total_weight(&self) -> f64 {
        self.members.iter().map(|member| member.weight as f64).sum()
    }

    /// Its members, to set their parameters.
    pub fn members_mut(&mut self) -> &mut [Member] {
        &mut self.members
    }

    /// The names that the inputs were given, if any.
    pub fn input_names(&self) -> &[String] {
        &self.input_names
    }

    /// The least and the greatest value of each input in the training data.
    pub fn input_ranges(&self) -> &[(f64, f64)] {
        &self.ranges
    }

    /// One column of the targets, counted from 0.
    ///
    /// # Errors
    ///
    /// If there is no such column.
    pub fn target(&self, target: usize) -> Result<Target<'_>> {
        Target::new(self, target)
    }

    /// [`Target::predict_latent`] for the first target.
    ///
    /// # Errors
    ///
    /// Those of that method.
    pub fn predict_latent<'a>(&self, at: impl Into<Queries<'a>>) -> Result<Latent> {
        self.target(0)?.predict_latent(at)
    }

    /// [`Target::predict_observed`] for the first target.
    ///
    /// # Errors
    ///
    /// Those of that method.
    pub fn predict_observed<'a>(&self, at: impl Into<Queries<'a>>) -> Result<Observed> {
        self.target(0)?.predict_observed(at)
    }
}

impl Predictor for Model {
    fn latent(&self, at: Queries<'_>) -> gp_core::Result<Latent> {
        Ok(self.predict_latent(at)?)
    }

    fn observed(&self, at: Queries<'_>) -> gp_core::Result<Observed> {
        Ok(self.predict_observed(at)?)
    }

    fn draws(&self, at: Queries<'_>, count: usize, seed: u64) -> gp_core::Result<DMatrix<f64>> {
        Ok(self.target(0)?.realizations(at, count, seed)?)
    }

    fn count_outside(&self, x: &DMatrix<f64>) -> gp_core::Result<usize> {
        self.members[0].check_queries(x.into())?;
        let read: Vec<usize> =
            self.members[0].setting.roots.iter().flat_map(|root| root.inputs.clone()).collect();
        let outside = |row: &usize| {
            read.iter().any(|&input| {
                !(self.ranges[input].0..=self.ranges[input].1).contains(&x[(*row, input)])
            })
        };
        Ok((0..x.nrows()).filter(outside).count())
    }

    fn warp(&self) -> Warp {
        self.target(0).map(|target| target.warp()).unwrap_or_default()
    }
}

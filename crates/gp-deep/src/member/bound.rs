//! A member's bound on all the rows.

use super::Member;
use crate::engine::{Batch, Objective, Selection};
use crate::tape::Keys;
use crate::{Data, Result};

/// The objective that training raises, with its parts and its gradient.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Bound {
    /// The expected log likelihood, less the KL divergence, plus the log priors.
    pub total: f64,
    /// The KL divergence of all the GP nodes and experts.
    pub kl: f64,
    /// The derivatives of the total in the natural units of each of [`Member::parameters`].
    pub gradient: Vec<(String, Vec<f64>)>,
}

impl Member {
    /// The bound on these data.
    ///
    /// # Errors
    ///
    /// If the data do not suit it, or a kernel matrix is singular.
    pub fn bound(&self, data: &Data<'_>) -> Result<Bound> {
        self.bound_with(&mut Objective::new(self, data)?, data)
    }

    pub(crate) fn bound_with(
        &self,
        objective: &mut Objective<'_>,
        data: &Data<'_>,
    ) -> Result<Bound> {
        let (rows, experts) = match self.selection()? {
            Selection::Local(cells) => {
                let rows = cells.group(data.inputs.x, 0..data.len());
                let shares = cells.shares(&rows);
                (rows, shares)
            }
            _ => (vec![(0..data.len()).collect()], vec![self.whole_experts()]),
        };
        let prior_share = (rows.len() as f64).recip();
        let mut gradient = vec![0.0; self.values.len()];
        let (mut total, mut kl) = (0.0, 0.0);
        for (rows, experts) in rows.iter().zip(&experts) {
            let batch = Batch { rows, scale: 1.0, experts, prior_share, keys: Keys::default() };
            let terms = objective.evaluate(self, &batch, &mut gradient)?;
            total += terms.total();
            kl += terms.kl;
        }
        let groups = self.layout.groups.iter();
        let named = groups.map(|group| (group.name.clone(), gradient[group.places.clone()].into()));
        Ok(Bound { total, kl, gradient: named.collect() })
    }

    /// Every expert, with all of its KL divergence.
    pub(crate) fn whole_experts(&self) -> Vec<(usize, f64)> {
        (0..self.setting.experts().count()).map(|expert| (expert, 1.0)).collect()
    }
}

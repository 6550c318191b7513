//! What a posterior predicts, by whichever solver it has.

use nalgebra::DMatrix;
use rand::Rng;

use crate::marginals::Moments;
use crate::solver::Solved;
use crate::{Joint, Latent, Marginals, Observed, Posterior, Result};

impl Posterior {
    /// The function's posterior mean at the rows of `x`. For an exact model with no warp it costs only
    /// O(n) for each.
    ///
    /// # Errors
    ///
    /// If `x` has the wrong number of columns or a value that is not finite.
    pub fn predict_mean(&self, x: &DMatrix<f64>) -> Result<Vec<f64>> {
        match &self.solved {
            Solved::Exact(solution) if self.warp().is_identity() => solution.mean(self, x),
            _ => Ok(self.predict_latent(x)?.mean().to_vec()),
        }
    }

    /// The function at the rows of `x`, without noise. It works in blocks, so that its memory does
    /// not grow with the rows.
    ///
    /// # Errors
    ///
    /// Those of [`predict_mean`](Self::predict_mean), and a variance too negative for rounding.
    pub fn predict_latent(&self, x: &DMatrix<f64>) -> Result<Latent> {
        Marginals::new(self.moments(x)?, self.warp().clone()).map(Latent)
    }

    /// New observations at the rows of `x`: the function plus noise.
    ///
    /// # Errors
    ///
    /// Those of [`predict_latent`](Self::predict_latent). With noise known row by row it refuses:
    /// use [`Latent::with_noise_variances`].
    pub fn predict_observed(&self, x: &DMatrix<f64>) -> Result<Observed> {
        let noise = self.noise_variances(x)?;
        let mut moments = self.moments(x)?;
        moments.add_variances(noise);
        Marginals::new(moments, self.warp().clone()).map(Observed)
    }

    /// The function at the rows of `x` jointly, for its full covariance and for draws. Under Vecchia's
    /// approximation its variances are close to those of
    /// [`predict_latent`](Self::predict_latent), but not the same.
    ///
    /// # Errors
    ///
    /// Those of [`predict_latent`](Self::predict_latent), and a covariance over the memory limit.
    pub fn predict_joint(&self, x: &DMatrix<f64>) -> Result<Joint> {
        self.check_queries(x)?;
        match &self.solved {
            Solved::Exact(solution) => solution.joint(self, x),
            Solved::Vecchia(approximation) => approximation.joint(self, x),
        }
    }

    /// Joint draws of the function at the rows of `x`, one in each column. Under Vecchia's
    /// approximation they need no covariance matrix, so `x` may have millions of rows.
    ///
    /// # Errors
    ///
    /// Those of [`predict_joint`](Self::predict_joint) and [`Joint::draw`].
    pub fn draw(&self, x: &DMatrix<f64>, draws: usize, rng: &mut impl Rng) -> Result<DMatrix<f64>> {
        self.check_queries(x)?;
        match &self.solved {
            Solved::Exact(solution) => solution.joint(self, x)?.draw(draws, rng),
            Solved::Vecchia(approximation) => approximation.draws(self, x, draws, rng),
        }
    }

    /// The warped function's mean and sd.
    pub(crate) fn moments(&self, x: &DMatrix<f64>) -> Result<Moments> {
        self.check_queries(x)?;
        match &self.solved {
            Solved::Exact(solution) => solution.projector(self).moments(x),
            Solved::Vecchia(approximation) => approximation.moments(self, x),
        }
    }
}

//! Adding rows to a posterior without factoring it afresh.

use gp_kernels::Points;
use nalgebra::DMatrix;

use crate::error::check_shape;
use crate::exact::Solution;
use crate::gp::check_noise_variances;
use crate::solver::Solved;
use crate::training::{Rows, Training};
use crate::trend::{Trend, right_hand_sides};
use crate::{Error, MemoryLimit, Noise, Posterior, Result};

impl Posterior {
    /// Adds rows at the present parameters, in O(n²) for each; [`refit`](Self::refit) optimises
    /// again. Where the noise varies, new rows get the variance that is predicted for them.
    /// Vecchia's approximation is built again on all the rows, and an automatic solver turns to it
    /// once they are many.
    ///
    /// # Errors
    ///
    /// Those of [`Gp::condition`](crate::Gp::condition) on the old rows followed by the new, which
    /// is how they count rows. The model is then as it was. With noise known row by row, use
    /// [`update_with_noise_variances`](Self::update_with_noise_variances).
    pub fn update(&mut self, x: &DMatrix<f64>, y: &[f64]) -> Result<()> {
        let weights = match &self.gp.noise {
            noise @ Noise::Variance(_) => vec![noise.shared_weight(); x.nrows()],
            _ => self.noise_variances(x)?,
        };
        self.add_rows(x, y, &weights)
    }

    /// [`update`](Self::update) for a model whose noise is known row by row.
    ///
    /// # Errors
    ///
    /// Those of [`update`](Self::update), and any other kind of noise.
    pub fn update_with_noise_variances(
        &mut self,
        x: &DMatrix<f64>,
        y: &[f64],
        variances: &[f64],
    ) -> Result<()> {
        let Noise::PerRow(known) = &self.gp.noise else { return Err(Error::NoiseIsFitted) };
        let all = [known, variances].concat();
        check_noise_variances(&all)?;
        self.add_rows(x, y, variances)?;
        self.gp.noise = Noise::PerRow(all);
        Ok(())
    }

    /// Makes room for this many more distinct inputs, so that no update has to move the factor.
    /// Without it, an update that finds no room makes some for a sixteenth more.
    ///
    /// # Errors
    ///
    /// If that is over the memory limit.
    pub fn reserve(&mut self, inputs: usize) -> Result<()> {
        match &mut self.solved {
            Solved::Exact(solution) => solution.reserve(inputs, self.gp.memory),
            Solved::Vecchia(_) => Ok(()),
        }
    }

    fn add_rows(&mut self, x: &DMatrix<f64>, y: &[f64], weights: &[f64]) -> Result<()> {
        check_shape("the number of inputs", self.x.ncols(), x.ncols())?;
        let mut all_x = self.x.clone().insert_rows(self.x.nrows(), x.nrows(), 0.0);
        all_x.rows_mut(self.x.nrows(), x.nrows()).copy_from(x);
        Points::check(&all_x)?;
        let old = &self.training.rows;
        let rows = Rows::new(
            &all_x,
            &[&old.y, y].concat(),
            [&old.weights, weights].concat(),
            &self.used_inputs(),
        )?;
        self.gp.check_size(&self.model.kernel, &rows, x.ncols(), 1)?;
        let training = Training::new(&all_x, rows, self.mean(), &self.model.warp)?;

        if self.extend_solution(&training).is_none() {
            match Solved::new(&self.gp, &self.model, &training, 0.0) {
                Ok(solved) => self.solved = solved,
                Err(error) => {
                    self.solved = Solved::new(&self.gp, &self.model, &self.training, 0.0)?;
                    return Err(error);
                }
            }
        }
        (self.x, self.training) = (all_x, training);
        Ok(())
    }

    /// `None` where factoring afresh is cheaper, or needed for more jitter. The factor may then be
    /// partly changed.
    fn extend_solution(&mut self, training: &Training) -> Option<()> {
        let is_exact = self.gp.neighbours(&self.model.kernel, training.len()).is_none();
        let (Solved::Exact(solution), true) = (&mut self.solved, is_exact) else { return None };
        let (old, noise) = (self.training.len(), self.model.noise.value);
        let (added, pools) = (training.len() - old, &training.targets.pools);
        // A replicate lowers the noise of its pool.
        let drops = (self.training.targets.pools.iter().zip(pools))
            .map(|(old, new)| noise * (old.noise_weight - new.noise_weight));
        let drops: Vec<(usize, f64)> = drops.enumerate().filter(|&(_, drop)| drop > 0.0).collect();
        if drops.len() > 1 + old / 100 || added > old {
            return None;
        }
        if training.len() > solution.factor.capacity() {
            let mut reserve = |inputs| solution.reserve(inputs, self.gp.memory);
            reserve(added + old / 16).or_else(|_| reserve(added)).ok()?;
        }
        let factor = &mut solution.factor;
        drops.into_iter().try_for_each(|(row, drop)| factor.reduce_diagonal(row, drop)).ok()?;
        let (model, targets) = (&self.model, &training.targets);
        let points = Points::new(&training.x.rows(old, added)).ok()?;
        let mut columns = model.kernel.matrix(&training.points, &points).ok()?;
        for (new, pool) in pools[old..].iter().enumerate() {
            columns[(old + new, new)] += noise * pool.noise_weight;
        }
        let whitened = factor.extend(&columns, &right_hand_sides(training, targets)).ok()?;
        solution.trend =
            Trend::new(model, training, targets, factor.log_determinant(), whitened).ok()?;
        solution.weights = solution.trend.whitened.clone();
        factor.finish_columns(&mut solution.weights).ok()
    }
}

impl Solution {
    fn reserve(&mut self, inputs: usize, memory: MemoryLimit) -> Result<()> {
        let capacity = self.factor.order().saturating_add(inputs).max(self.factor.capacity());
        memory.check(&[(capacity, capacity)], || format!("room for {capacity} distinct inputs"))?;
        self.factor.set_capacity(capacity);
        Ok(())
    }
}

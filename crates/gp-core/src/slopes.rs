//! Gradients of the predictive mean and sd in the inputs.

use gp_linalg::product;
use nalgebra::DMatrix;

use crate::error::check_finite;
use crate::exact::{Projection, Solution};
use crate::marginals::Moments;
use crate::{Posterior, Result};

/// Derivatives in the data's units, with a row for each point and a column for each input. At a
/// kink, such as a training point under `matern12` or where the sd is 0, a slope is given as 0.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Slopes {
    /// Of the mean.
    pub mean: DMatrix<f64>,
    /// Of the standard deviation.
    pub std_dev: DMatrix<f64>,
}

/// The warped function's moments, and the slopes of its mean and its variance.
struct WarpedSlopes {
    moments: Moments,
    mean: DMatrix<f64>,
    variance: DMatrix<f64>,
}

impl Posterior {
    /// The slopes of [`predict_latent`](Self::predict_latent)'s mean and sd.
    ///
    /// # Errors
    ///
    /// Its errors, and a kernel with no input derivatives.
    pub fn latent_slopes(&self, x: &DMatrix<f64>) -> Result<Slopes> {
        self.in_data_units(self.warped_slopes(x)?)
    }

    /// The slopes of [`predict_observed`](Self::predict_observed)'s mean and sd.
    ///
    /// # Errors
    ///
    /// Its errors, and a kernel with no input derivatives.
    pub fn observed_slopes(&self, x: &DMatrix<f64>) -> Result<Slopes> {
        let noise = self.noise_variances(x)?;
        let mut warped = self.warped_slopes(x)?;
        if let Some(varying) = &self.varying {
            // The variance is exp(μ + σ²/2) plus the floor.
            let log = varying.log_variance.warped_slopes(x)?;
            warped.variance += (log.mean + 0.5 * log.variance)
                .map_with_location(|row, _, slope| (noise[row] - varying.floor) * slope);
        }
        warped.moments.add_variances(noise);
        self.in_data_units(warped)
    }

    /// The slopes for observations whose noise variances are known, one for each point.
    ///
    /// # Errors
    ///
    /// Those of [`latent_slopes`](Self::latent_slopes) and [`Latent::with_noise_variances`](crate::Latent::with_noise_variances).
    pub fn slopes_with_noise_variances(
        &self,
        x: &DMatrix<f64>,
        variances: &[f64],
    ) -> Result<Slopes> {
        let mut warped = self.warped_slopes(x)?;
        warped.moments.add_known_noise(variances, self.warp())?;
        self.in_data_units(warped)
    }

    fn in_data_units(
        &self,
        WarpedSlopes { moments, mut mean, variance }: WarpedSlopes,
    ) -> Result<Slopes> {
        let mut std_dev = variance;
        for (row, (centre, sd)) in moments.pairs().enumerate() {
            let [of_mean, of_sd] = self.warp().moment_slopes(centre, sd);
            for input in 0..mean.ncols() {
                let a = mean[(row, input)];
                let b = if sd > 0.0 { 0.5 * std_dev[(row, input)] / sd } else { 0.0 };
                mean[(row, input)] = of_mean[0] * a + of_mean[1] * b;
                std_dev[(row, input)] = of_sd[0] * a + of_sd[1] * b;
            }
        }
        check_finite("a slope", mean.iter().chain(&std_dev)).map(|()| Slopes { mean, std_dev })
    }

    fn warped_slopes(&self, x: &DMatrix<f64>) -> Result<WarpedSlopes> {
        let solution = self.solved.exact("the gradient of a forecast")?;
        self.check_queries(x)?;
        let projector = solution.projector(self);
        let (count, inputs, height) = (x.nrows(), x.ncols(), projector.block_height(x.nrows()));
        // A column for each point, so that a block's results are contiguous.
        let mut all = DMatrix::zeros(2 + 2 * inputs, count);
        let outputs = all.as_mut_slice().chunks_mut(height * (2 + 2 * inputs));
        projector.for_each_block(x, outputs, |first, x, projection, output| {
            let (centre, sd) =
                (projection.mean.clone(), projection.variance(first)?.map(f64::sqrt));
            let (mean, variance) = self.block_slopes(solution, x, projection)?;
            for (row, output) in output.chunks_mut(2 + 2 * inputs).enumerate() {
                let (mean, variance) = (mean.row(row), variance.row(row));
                let values = [&centre[row], &sd[row]].into_iter().chain(&mean).chain(&variance);
                output.iter_mut().zip(values).for_each(|(output, value)| *output = *value);
            }
            Ok(())
        })?;
        let moments = Moments {
            mean: all.row(0).iter().copied().collect(),
            std_dev: all.row(1).iter().copied().collect(),
        };
        Ok(WarpedSlopes {
            moments,
            mean: all.rows(2, inputs).transpose(),
            variance: all.rows(2 + inputs, inputs).transpose(),
        })
    }

    /// d mean = dK* α + dH β, and d variance = dk** − 2 (V + G Qᵀ) L⁻¹ dK*ᵀ + 2 G (dH R⁻¹)ᵀ.
    fn block_slopes(
        &self,
        solution: &Solution,
        x: &DMatrix<f64>,
        projection: &mut Projection,
    ) -> Result<(DMatrix<f64>, DMatrix<f64>)> {
        let Projection { points, explained: weights, trend: g, .. } = projection;
        let (kernel, trend, training) = (&self.model.kernel, &solution.trend, &self.training);
        *weights += product(g, &trend.whitened.columns(1, g.ncols()).transpose())?;
        solution.factor.finish_rows(weights)?;
        let own =
            kernel.contract_inputs(points, points, &DMatrix::identity(x.nrows(), x.nrows()))?;
        let mut variance =
            2.0 * (own - kernel.contract_inputs(points, &training.points, weights)?);
        weights
            .column_iter_mut()
            .zip(solution.alpha())
            .for_each(|(mut column, alpha)| column.fill(*alpha));
        let mut mean = kernel.contract_inputs(points, &training.points, weights)?;
        for input in (0..x.ncols()).filter(|_| g.ncols() > 1) {
            let slope = training.basis.design_slope(x, input);
            mean.column_mut(input).gemv(1.0, &slope, &trend.coefficients, 1.0);
            let through_trend = product(&slope, &trend.r_inverse)?.component_mul(g).column_sum();
            variance.column_mut(input).axpy(2.0, &through_trend, 1.0);
        }
        Ok((mean, variance))
    }
}

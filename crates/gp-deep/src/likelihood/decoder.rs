//! From a continuous output's columns back to its targets.

use gp_core::Warp;
use gp_scoring::Normal;
use nalgebra::DMatrix;

use super::Likelihood;
use super::scaling::ColumnScaling;
use crate::{Member, Result};

/// An output at a member's present parameters.
pub struct Decoder {
    pub likelihood: Likelihood,
    pub columns: Vec<ColumnDecoder>,
    /// The centre, and the inverse of the matrix.
    pca: Option<(Vec<f64>, DMatrix<f64>)>,
}

pub struct ColumnDecoder {
    pub warp: Warp,
    pca_warp: Warp,
    pub mean: f64,
    pub sd: f64,
    /// The noise's sd, or its Laplace scale, for the standardised target.
    pub noise: f64,
}

impl ColumnDecoder {
    /// A target in its column's units, where there is no PCA.
    pub fn standardise(&self, y: f64) -> f64 {
        (self.warp.forward(y).0 - self.mean) / self.sd
    }
}

impl Decoder {
    pub fn new(member: &Member, output: usize) -> Result<Self> {
        let scaling = &member.setting.scalings[output];
        let output = &member.network.outputs()[output];
        let values = |name: &str| member.parameter(&format!("{}.{name}", output.node));
        let (means, sds, noises) = (values("target_mean")?, values("target_sd")?, values("noise")?);
        let mut numbers =
            ["warp", "pca_warp"].map(|name| values(name).unwrap_or_default().iter().copied());
        let column = |(place, scaling): (usize, &ColumnScaling)| {
            let mut trained = |which: usize, warp: &Warp| {
                warp.with_values(
                    &numbers[which].by_ref().take(warp.parameters().len()).collect::<Vec<_>>(),
                )
            };
            let noise = if output.likelihood == Likelihood::Laplace {
                noises[place]
            } else {
                noises[place].sqrt()
            };
            ColumnDecoder {
                warp: trained(0, &scaling.warp),
                pca_warp: trained(1, &scaling.pca_warp),
                mean: means[place],
                sd: sds[place],
                noise: if output.noise.value().is_some() { noise / sds[place] } else { noise },
            }
        };
        let columns = scaling.columns.iter().enumerate().map(column).collect();
        let pca = scaling
            .pca
            .as_ref()
            .and_then(|pca| Some((pca.centre.clone(), pca.matrix().try_inverse()?)));
        Ok(Self { likelihood: output.likelihood, columns, pca })
    }

    /// The columns that a target depends on.
    pub fn sources(&self, target: usize) -> std::ops::Range<usize> {
        if self.pca.is_some() { 0..self.columns.len() } else { target..target + 1 }
    }

    /// A target, given the standardised value of each of its [`sources`](Self::sources).
    pub fn decode(&self, target: usize, value: impl Fn(usize) -> f64) -> f64 {
        let unscaled = |column: usize| {
            let ColumnDecoder { pca_warp, mean, sd, .. } = &self.columns[column];
            pca_warp.inverse(mean + sd * value(column))
        };
        self.columns[target].warp.inverse(match &self.pca {
            Some((centre, inverse)) => {
                centre[target]
                    + self
                        .sources(target)
                        .map(|column| inverse[(target, column)] * unscaled(column))
                        .sum::<f64>()
            }
            None => unscaled(target),
        })
    }

    /// The noise of unit size that has the same probability below it as this standard normal score.
    pub fn unit_noise(&self, score: f64) -> f64 {
        match self.likelihood {
            Likelihood::Laplace => {
                -score.signum() * (2.0 * Normal::cdf_of(0.0, 1.0, -score.abs())).ln()
            }
            _ => score,
        }
    }
}

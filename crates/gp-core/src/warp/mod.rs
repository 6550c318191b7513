//! Monotone maps of the target, under which it is closer to a Gaussian process.

mod expectations;
mod formulas;
mod text;

use gp_kernels::{Param, Parameter, auto, bounded};
use nalgebra::{DMatrix, DVector};
use serde::{Deserialize, Serialize};

use crate::{Error, Result};
use formulas::{Default, Kind, NUMBERS};

/// A chain of rising maps. The Gaussian process models z = warp(y), so the kernel's variances and
/// the noise are in z's units. The evidence, predictions and scores are of y.
///
/// It prints and parses as text such as `log, sinh-arcsinh(tail=fixed(1))`.
///
/// ```
/// use gp_core::{Observed, Warp};
///
/// let forecast = Observed::from_warped(vec![2.0], vec![1.0], Warp::log())?;
/// assert!((forecast.quantiles(0.5)?[0] - 7.39).abs() < 0.01 && (forecast.mean()[0] - 12.18).abs() < 0.01);
/// # Ok::<(), gp_core::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Warp {
    steps: Vec<Step>,
}

#[derive(Clone, Debug, PartialEq)]
struct Step {
    kind: Kind,
    params: [Param; NUMBERS],
}

impl Step {
    fn numbers(&self) -> [f64; NUMBERS] {
        self.params.map(|param| param.value().unwrap_or(f64::NAN))
    }

    /// The places of its free numbers, with their default bounds.
    fn free(&self) -> impl Iterator<Item = (usize, (f64, f64))> {
        self.kind.slots().iter().enumerate().filter_map(|(place, slot)| match slot.default {
            Default::Fitted(_, bounds) if !self.params[place].is_fixed() => Some((place, bounds)),
            _ => None,
        })
    }

    fn check_domain(&self, values: &[f64]) -> Result<()> {
        match values.iter().position(|&value| self.kind.needs_positive() && value <= 0.0) {
            Some(row) => {
                Err(Error::NotPositive { warp: self.kind.name(), row, value: values[row] })
            }
            None => Ok(()),
        }
    }
}

impl Warp {
    /// The most steps in a chain.
    pub const MAX_STEPS: usize = 8;

    /// z = (y − mean) / sd, of the training targets.
    pub fn z_score() -> Self {
        Self::step(Kind::ZScore, [auto(); 2])
    }

    /// z = log y, for y > 0.
    pub fn log() -> Self {
        Self::step(Kind::Log, [auto(); 2])
    }

    /// z = ((y/c)^λ − 1) / λ, for y > 0, where c is the targets' geometric mean. λ is fitted within
    /// [0, 3]. The part of a forecast below z = −1/λ is a mass at y = 0.
    pub fn box_cox(lambda: impl Into<Param>) -> Self {
        Self::step(Kind::BoxCox, [lambda.into(), auto()])
    }

    /// z = sinh(tail · asinh v − skew), where v is the z-score of y. A tail below 1 draws heavy
    /// tails in, and a positive skew the upper one. They are fitted within [−3, 3] and [0.2, 5].
    pub fn sinh_arcsinh(skew: impl Into<Param>, tail: impl Into<Param>) -> Self {
        Self::step(Kind::SinhArcsinh, [skew.into(), tail.into()])
    }

    /// This warp and then `next`.
    #[must_use]
    pub fn then(mut self, next: Self) -> Self {
        self.steps.extend(next.steps);
        self
    }

    /// Whether it has no steps.
    pub fn is_identity(&self) -> bool {
        self.steps.is_empty()
    }

    /// z and log dz/dy. Below the domain z is −∞. It needs every number, as a fitted model's has.
    pub fn forward(&self, y: f64) -> (f64, f64) {
        self.steps.iter().fold((y, 0.0), |(u, log_slope), step| {
            if u == f64::NEG_INFINITY || (step.kind.needs_positive() && u <= 0.0) {
                return (f64::NEG_INFINITY, 0.0);
            }
            let image = step.kind.forward(&step.numbers(), u);
            (image.z, log_slope + image.log_slope)
        })
    }

    /// y. It needs every number, as a fitted model's warp has.
    pub fn inverse(&self, z: f64) -> f64 {
        let mut value = [z];
        self.invert(&mut value);
        value[0]
    }

    /// The greatest z whose y is at most this one.
    pub fn edge(&self, y: f64) -> f64 {
        match self.forward(y).0 {
            _ if y == f64::INFINITY => y,
            f64::NEG_INFINITY if y >= self.inverse(self.floor()) => self.floor(),
            z => z,
        }
    }

    /// Turns each z into its y.
    pub(crate) fn invert(&self, values: &mut [f64]) {
        self.steps.iter().rev().for_each(|step| step.kind.invert(&step.numbers(), values));
    }

    fn step(kind: Kind, [first, second]: [Param; 2]) -> Self {
        Self { steps: vec![Step { kind, params: [first, second, auto(), auto()] }] }
    }

    /// The z at and below which y is at its least, or −∞.
    pub(crate) fn floor(&self) -> f64 {
        self.steps.iter().fold(f64::NEG_INFINITY, |floor, step| match step.kind {
            Kind::BoxCox if floor <= 0.0 => -step.numbers()[0].abs().recip(),
            _ if floor == f64::NEG_INFINITY || (step.kind == Kind::Log && floor <= 0.0) => {
                f64::NEG_INFINITY
            }
            kind => kind.forward(&step.numbers(), floor).z,
        })
    }

    /// (a, b) where log y = a + b z, if that is so and y is therefore log-normal.
    pub(crate) fn as_logarithm(&self) -> Option<(f64, f64)> {
        let (first, rest) = self.steps.split_first()?;
        let shift = match (first.kind, first.numbers()) {
            (Kind::Log, _) => 0.0,
            (Kind::BoxCox, [0.0, scale, ..]) => scale.ln(),
            _ => return None,
        };
        rest.iter().try_fold((shift, 1.0), |(a, b), step| {
            let [mean, sd, ..] = step.numbers();
            (step.kind == Kind::ZScore).then_some((a + b * mean, b * sd))
        })
    }

    /// Checks the numbers that are written, and if `whole` that all are.
    ///
    /// # Errors
    ///
    /// If one is outside its domain or missing, or the chain is too long.
    pub fn check(&self, whole: bool) -> Result<()> {
        let refuse = |problem: String| Err(Error::Warp { problem });
        if self.steps.len() > Self::MAX_STEPS {
            return refuse(format!("a chain has at most {} steps", Self::MAX_STEPS));
        }
        for Step { kind, params } in &self.steps {
            for (slot, param) in kind.slots().iter().zip(params) {
                let name = format!("{}.{}", kind.name(), slot.name);
                param.check(&name, slot.role)?;
                let least = param.bounds().map(|bounds| bounds.0).or(param.value());
                if slot.name == "lambda" && least.is_some_and(|lambda| lambda < 0.0) {
                    return refuse(format!(
                        "{name} may not be negative, as forecasts would have no mean"
                    ));
                }
                if whole && param.value().is_none() {
                    return refuse(format!("{name} needs a value"));
                }
            }
        }
        Ok(())
    }

    /// Takes the numbers that were left out from the targets.
    ///
    /// # Errors
    ///
    /// If a target is outside its domain.
    pub fn bind(&self, y: &[f64]) -> Result<Self> {
        let (mut bound, mut values) = (self.clone(), DVector::from_column_slice(y));
        for step in &mut bound.steps {
            step.check_domain(values.as_slice())?;
            for (slot, param) in step.kind.slots().iter().zip(&mut step.params) {
                let typical = match slot.default {
                    Default::Fitted(start, _) => start,
                    Default::Mean => values.mean(),
                    Default::StdDev => {
                        Some(values.variance().sqrt()).filter(|sd| sd.is_normal()).unwrap_or(1.0)
                    }
                    Default::GeometricMean => values.map(f64::ln).mean().exp(),
                };
                *param = param
                    .with_value(Parameter::new(String::new(), slot.role, *param, typical).value);
            }
            values.apply(|value| *value = step.kind.forward(&step.numbers(), *value).z);
        }
        Ok(bound)
    }

    /// The free parameters, in the order of the steps.
    pub fn parameters(&self) -> Vec<Parameter> {
        let parameter = |step: &Step, (place, (low, high)): (usize, (f64, f64))| {
            let (slot, param, value) =
                (&step.kind.slots()[place], step.params[place], step.numbers()[place]);
            let written = if param.bounds().is_some() {
                param
            } else {
                bounded(param, low.min(value)..=high.max(value))
            };
            Parameter::new(format!("{}.{}", step.kind.name(), slot.name), slot.role, written, value)
        };
        self.steps.iter().flat_map(|step| step.free().map(|free| parameter(step, free))).collect()
    }

    /// The same warp with these values for its free parameters.
    #[must_use]
    pub fn with_values(&self, values: &[f64]) -> Self {
        let (mut moved, mut values) = (self.clone(), values.iter());
        for (step, moved) in self.steps.iter().zip(&mut moved.steps) {
            for ((place, _), &value) in step.free().zip(&mut values) {
                moved.params[place] = step.params[place].with_value(value);
            }
        }
        moved
    }

    /// The warp at each target, with its derivatives.
    ///
    /// # Errors
    ///
    /// If a target is outside its domain, or a result overflows.
    pub fn differentiate(&self, y: &[f64]) -> Result<Warped> {
        let free: usize = self.steps.iter().map(|step| step.free().count()).sum();
        let mut z = DMatrix::from_column_slice(y.len(), 1, y).insert_columns(1, free, 0.0);
        let (mut log_slope, mut earlier) = (DMatrix::<f64>::zeros(y.len(), 1 + free), 0);
        let mut bend = vec![0.0; y.len()];
        for step in &self.steps {
            step.check_domain(z.column(0).as_slice())?;
            let (numbers, own) =
                (step.numbers(), step.free().map(|(place, _)| place).collect::<Vec<_>>());
            for ((mut z, mut log_slope), bend) in
                z.row_iter_mut().zip(log_slope.row_iter_mut()).zip(&mut bend)
            {
                let image = step.kind.forward(&numbers, z[0]);
                for column in 1..=earlier {
                    log_slope[column] += image.bend * z[column];
                    z[column] *= image.log_slope.exp();
                }
                for (column, &place) in (earlier + 1..).zip(&own) {
                    log_slope[column] = image.log_slope_slopes[place];
                    z[column] = image.z_slopes[place];
                }
                *bend += image.bend * log_slope[0].exp();
                z[0] = image.z;
                log_slope[0] += image.log_slope;
            }
            earlier += own.len();
        }
        crate::error::check_finite("the warp", z.iter().chain(log_slope.column(0)))?;
        Ok(Warped { z, log_slope, bend })
    }
}

/// A warp at some targets. Each matrix has a row for each target: the value, and then its derivative
/// in the coordinate of each of the warp's [`parameters`](Warp::parameters).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Warped {
    /// z.
    pub z: DMatrix<f64>,
    /// log dz/dy.
    pub log_slope: DMatrix<f64>,
    /// The derivative of log dz/dy in y.
    pub bend: Vec<f64>,
}

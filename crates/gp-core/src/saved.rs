//! The model file: JSON that holds the model and its data with exact floats. Loading factors the
//! covariance again, so the file grows with n and not with n².

use std::collections::BTreeMap;
use std::io::{Read, Write};

use gp_kernels::{KernelSpec, Param, Registry};
use nalgebra::DMatrix;
use serde::{Deserialize, Serialize};

use crate::error::check_shape;
use crate::gp::check_noise_variances;
use crate::posterior::VaryingNoise;
use crate::{
    DEFAULT_MEMORY_LIMIT, Error, Gp, Mean, ModelFile, Noise, Posterior, Result, Solver, Warp,
};

/// The version of the model file that this build writes and reads.
pub const FORMAT_VERSION: u64 = 1;
const FORMAT: &str = "gpreg-model";

/// A model as its file holds it, not yet checked or factored.
///
/// [`Posterior::save`] and [`Posterior::load`] are the short way. Use this type to keep your own
/// labels with a model, or to load with your own kernels or memory limit.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SavedModel {
    format: String,
    version: u64,
    /// Whatever travels with the model and has no effect on it, under a key for each program.
    pub extra: BTreeMap<String, serde_json::Value>,
    kernel: KernelSpec,
    mean: Mean,
    warp: Warp,
    noise: SavedNoise,
    /// Present for Vecchia's approximation.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    neighbours: Option<usize>,
    /// Whether more rows may turn an exact model into one of those.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    automatic: bool,
    jitter: f64,
    input_names: Vec<String>,
    /// One list for each input.
    x: Vec<Vec<f64>>,
    y: Vec<f64>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
enum SavedNoise {
    Variance(Param),
    PerRow(Vec<f64>),
    Varying { variances: Vec<f64>, floor: f64, penalty: f64, log_variance: Box<SavedModel> },
}

impl SavedModel {
    /// Reads a model file.
    ///
    /// # Errors
    ///
    /// If it is cut short, damaged, some other kind of file, or of a later format version.
    pub fn read(reader: impl Read) -> Result<Self> {
        Self::try_from(&ModelFile::read(reader)?)
    }

    /// Writes the model file.
    ///
    /// # Errors
    ///
    /// Those of `writer`.
    pub fn write(&self, writer: impl Write) -> Result<()> {
        ModelFile::write(self, writer)
    }

    /// Checks the model and conditions it on its data.
    ///
    /// # Errors
    ///
    /// If it names a kernel that `registry` lacks, and those of [`Gp::condition`].
    pub fn open(self, registry: &Registry, memory_limit: u64) -> Result<Posterior> {
        for input in &self.x {
            check_shape("the length of each saved input", self.y.len(), input.len())?;
        }
        let x = DMatrix::from_vec(self.y.len(), self.x.len(), self.x.concat());
        self.warp.check(true)?;
        let prior = |noise| -> Result<Gp> {
            let exact = if self.automatic { Solver::Automatic } else { Solver::Exact };
            let solver = self
                .neighbours
                .map_or(exact, |neighbours| Solver::Vecchia { neighbours: Some(neighbours) });
            let gp = Gp::new(registry.build(self.kernel)?, noise)?
                .with_mean(self.mean)
                .with_solver(solver)
                .with_warp(self.warp);
            Ok(gp.with_input_names(self.input_names).with_memory_limit(memory_limit))
        };
        let noise = match self.noise {
            SavedNoise::Variance(param) => Noise::Variance(param),
            SavedNoise::PerRow(variances) => Noise::PerRow(variances),
            SavedNoise::Varying { variances, floor, penalty, log_variance } => {
                if !matches!(log_variance.noise, SavedNoise::PerRow(_))
                    || log_variance.x.len() != x.ncols()
                {
                    return Err(Error::NotAModel {
                        problem: "its model of the noise does not match it".into(),
                    });
                }
                check_noise_variances(&variances).and(check_noise_variances(&[floor]))?;
                let log_variance = log_variance.open(registry, memory_limit)?;
                let gp = prior(Noise::Varying(log_variance.kernel().clone()))?;
                let (mut model, training) = gp.prepare_weighted(&x, &self.y, variances, 1)?;
                model.fix_unit_noise();
                return Ok(Posterior::new(&gp, model, training, x, self.jitter)?
                    .with_varying_noise(VaryingNoise { log_variance, floor, penalty }));
            }
        };
        let gp = prior(noise)?;
        let (model, training) = gp.prepare(&x, &self.y, 1)?;
        Posterior::new(&gp, model, training, x, self.jitter)
    }
}

impl TryFrom<&ModelFile> for SavedModel {
    type Error = Error;

    fn try_from(file: &ModelFile) -> Result<Self> {
        file.parse(FORMAT, FORMAT_VERSION)
    }
}

impl From<&Posterior> for SavedModel {
    fn from(posterior: &Posterior) -> Self {
        let Gp { kernel, noise, mean, warp, input_names, .. } = &posterior.gp;
        let variances = || posterior.training.rows.weights.clone();
        let noise = match (noise, posterior.varying.as_deref()) {
            (Noise::Variance(param), _) => SavedNoise::Variance(*param),
            (_, None) => SavedNoise::PerRow(variances()),
            (_, Some(varying)) => {
                let log_variance = Box::new((&varying.log_variance).into());
                SavedNoise::Varying {
                    variances: variances(),
                    floor: varying.floor,
                    penalty: varying.penalty,
                    log_variance,
                }
            }
        };
        Self {
            format: FORMAT.into(),
            version: FORMAT_VERSION,
            extra: BTreeMap::new(),
            kernel: kernel.into(),
            mean: *mean,
            warp: warp.clone(),
            noise,
            neighbours: posterior.neighbours(),
            automatic: posterior.gp.solver == Solver::Automatic && posterior.neighbours().is_none(),
            jitter: posterior.jitter(),
            input_names: input_names.clone(),
            x: posterior.x.column_iter().map(|input| input.iter().copied().collect()).collect(),
            y: posterior.training.rows.y.clone(),
        }
    }
}

impl Posterior {
    /// Writes the model, with its training data. Loaded by the same build, it predicts identically;
    /// after an [`update`](Self::update), to rounding.
    ///
    /// # Errors
    ///
    /// Those of `writer`.
    pub fn save(&self, writer: impl Write) -> Result<()> {
        SavedModel::from(self).write(writer)
    }

    /// Reads a model that uses the built-in kernels, within the default memory limit.
    ///
    /// # Errors
    ///
    /// Those of [`SavedModel::read`] and [`SavedModel::open`].
    pub fn load(reader: impl Read) -> Result<Self> {
        SavedModel::read(reader)?.open(&Registry::standard(), DEFAULT_MEMORY_LIMIT)
    }
}

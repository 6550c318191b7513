//! Training whose time and memory are measured.

use std::fmt;

use anyhow::Result;
use gp_core::nalgebra::DMatrix;
use gp_deep::nodes::{Gp, Moment};
use gp_deep::{Inducing, Model, Network, Queries, Training};
use rand::{RngExt, SeedableRng, rngs::StdRng};

use super::{Family, isotropic_root, normals, one_node, scattered};
use crate::data::Data;

/// A network, with its rows and its options.
pub struct Workload {
    network: Network,
    rows: Data,
    variances: Option<DMatrix<f64>>,
    training: Training,
}

impl Workload {
    /// One whose inputs are certain.
    pub fn new(network: Network, rows: Data, training: Training) -> Self {
        Self { network, rows, variances: None, training }
    }

    /// Its rows.
    pub fn data(&self) -> gp_deep::Data<'_> {
        gp_deep::Data::new(Queries::uncertain(&self.rows.x, self.variances.as_ref()), &self.rows.y)
    }

    /// The untrained model.
    pub fn start(&self) -> Result<Model> {
        Ok(self.network.start(&self.data(), &self.training)?)
    }

    /// The model after this many more steps.
    pub fn train(&self, mut model: Model, steps: usize) -> Result<Model> {
        model.train(&self.data(), &self.training.clone().steps(steps))?;
        Ok(model)
    }
}

/// sin(x₁/15) + cos(x₂/20), at random points in a square.
fn waves(count: usize, side: f64, rng: &mut StdRng) -> Data {
    let x = scattered(count, [side; 2], rng);
    Data { y: x.row_iter().map(|at| (at[0] / 15.0).sin() + (at[1] / 20.0).cos()).collect(), x }
}

/// One node on 50 experts of 100 points, trained by expert. A step is an epoch.
pub fn many_experts(count: usize) -> Result<Workload> {
    let rng = &mut StdRng::seed_from_u64(0);
    let mut rows = waves(count, 1000.0, rng);
    rows.y.iter_mut().zip(&normals(count, 1, rng)).for_each(|(y, noise)| *y += 0.1 * noise);
    let network = one_node(isotropic_root(50.0, Inducing::experts(50, 100)), Family::Rbf.node(1))?;
    Ok(Workload::new(network, rows, Training::default().by_expert(1000)))
}

/// One node on 1,000 uncertain rows: a cell of the table of costs in geoML's expected-kernel record.
#[derive(Clone, Copy, Debug)]
pub struct UncertainCell {
    family: Family,
    points: usize,
    moment: Moment,
    /// Rows of equal variance share most of the work of an `rbf`'s second moment.
    has_equal_variances: bool,
}

impl UncertainCell {
    /// Both kernels and both sizes, by each moment and with each kind of variances.
    pub fn all() -> Vec<Self> {
        let mut cells = Vec::new();
        for family in [Family::Rbf, Family::Matern32] {
            for points in [100, 300] {
                let readings = [Moment::First, Moment::Second]
                    .into_iter()
                    .flat_map(|moment| [(moment, true), (moment, false)]);
                cells.extend(readings.map(|(moment, has_equal_variances)| Self {
                    family,
                    points,
                    moment,
                    has_equal_variances,
                }));
            }
        }
        cells
    }

    /// Its training.
    pub fn workload(self) -> Result<Workload> {
        let rng = &mut StdRng::seed_from_u64(0);
        let rows = waves(1000, 100.0, rng);
        let variances = rows
            .x
            .map(|_| if self.has_equal_variances { 25.0 } else { rng.random_range(12.5..37.5) });
        let node = Gp { moment: Some(self.moment), ..self.family.node(1) };
        let network = one_node(isotropic_root(20.0, Inducing::KMeans(self.points)), node)?;
        Ok(Workload {
            variances: Some(variances),
            ..Workload::new(network, rows, Training::default())
        })
    }
}

impl fmt::Display for UncertainCell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let moment = if self.moment == Moment::First { "first" } else { "second" };
        let variances = if self.has_equal_variances { "equal" } else { "unequal" };
        write!(f, "`{}`, {} points, {moment} moment, {variances}", self.family.name(), self.points)
    }
}

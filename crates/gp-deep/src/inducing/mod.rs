//! Where the inducing points lie.

mod kmeans;
mod partition;

use serde::{Deserialize, Serialize};

use crate::error::{Refusal, check_count, require};
pub(crate) use kmeans::{Centres, centres};

/// The most inducing points that an expert may have.
pub const MAX_POINTS: usize = 4096;
/// The most experts that a root may have.
pub const MAX_EXPERTS: usize = 1024;

pub(crate) type Point = Vec<f64>;

/// How a root's inducing locations are chosen and shared between local experts. They are not trained.
///
/// Distances are in the inputs' own units under a transform that has one unit, and otherwise in
/// their written scales or their sds. Where there are no more distinct rows than points, those rows are the points.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
#[non_exhaustive]
pub enum Inducing {
    /// One expert, on this many k-means centres: 100 by default.
    KMeans(usize),
    /// A pool of points, split into compact groups of one size. Each then borrows a tenth more from
    /// its neighbours.
    Split {
        /// The points.
        pool: Box<Inducing>,
        /// The groups.
        experts: usize,
    },
    /// A lattice over the data, in blocks whose neighbours share two layers of points.
    Grid {
        /// The distance between points, in the inputs' units.
        spacing: f64,
        /// The points along a block's side, less two.
        block: usize,
    },
    /// Each expert's locations, in the inputs' units.
    Given(Vec<Vec<Vec<f64>>>),
}

impl Default for Inducing {
    fn default() -> Self {
        Self::KMeans(100)
    }
}

impl Inducing {
    /// `experts` overlapping experts of about `points` k-means centres each.
    pub fn experts(experts: usize, points: usize) -> Self {
        match experts {
            1 => Self::KMeans(points),
            _ => Self::Split {
                pool: Box::new(Self::KMeans(experts.saturating_mul(points))),
                experts,
            },
        }
    }

    /// One expert, on the rows of a matrix.
    pub fn at(locations: &nalgebra::DMatrix<f64>) -> Self {
        Self::Given(vec![locations.row_iter().map(|row| row.iter().copied().collect()).collect()])
    }

    /// Its experts, before any data. A grid is taken to have many.
    pub(crate) fn experts_hint(&self) -> usize {
        match self {
            Self::KMeans(_) => 1,
            Self::Split { experts, .. } => *experts,
            Self::Grid { .. } => MAX_EXPERTS,
            Self::Given(experts) => experts.len(),
        }
    }

    pub(crate) fn check(&self, width: usize) -> Result<(), Refusal> {
        self.check_for(width, 1)
    }

    /// Checks points that will be shared between `groups`.
    fn check_for(&self, width: usize, groups: usize) -> Result<(), Refusal> {
        match self {
            Self::KMeans(count) => {
                Ok(check_count("its number of inducing points", 1, groups * MAX_POINTS, *count)?)
            }
            Self::Split { pool, experts } => {
                check_count("its number of experts", 1, MAX_EXPERTS, *experts)?;
                require(
                    !matches!(**pool, Self::Split { .. }),
                    "its pool of inducing points is split twice",
                )?;
                pool.check_for(width, *experts)
            }
            Self::Grid { spacing, block } => {
                require(
                    spacing.is_normal() && *spacing > 0.0 && *block > 0,
                    "its grid needs a positive spacing and block",
                )?;
                let points = block.saturating_add(2).saturating_pow(width as u32);
                Ok(check_count(
                    "the number of points in a block of its grid",
                    1,
                    MAX_POINTS,
                    points,
                )?)
            }
            Self::Given(experts) => {
                let sound = |point: &Point| {
                    point.len() == width && point.iter().all(|value| value.is_finite())
                };
                let whole = !experts.is_empty()
                    && experts.iter().all(|expert| !expert.is_empty() && expert.iter().all(sound));
                require(
                    whole,
                    format!(
                        "each expert needs locations, and each of those {width} finite coordinates"
                    ),
                )
            }
        }
    }

    /// Each expert's locations. Distances are measured after dividing by `units`.
    pub(crate) fn place(
        &self,
        rows: Vec<Point>,
        units: &[f64],
        seed: u64,
    ) -> Result<Vec<Vec<Point>>, Refusal> {
        Ok(match self {
            Self::KMeans(count) => vec![centres(&rows, *count, units, seed)],
            Self::Split { pool, experts } => partition::split(
                &distinct(pool.place(rows, units, seed)?.concat()),
                *experts,
                units,
                seed,
            ),
            Self::Grid { spacing, block } => partition::grid(&rows, *spacing, *block)?,
            Self::Given(experts) => experts.clone(),
        })
    }
}

pub(crate) fn distinct(mut points: Vec<Point>) -> Vec<Point> {
    points.sort_by(|a, b| a.partial_cmp(b).unwrap_or(std::cmp::Ordering::Equal));
    points.dedup();
    points
}

/// The least and the greatest.
pub(crate) fn range(values: impl Iterator<Item = f64>) -> (f64, f64) {
    values.fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), value| {
        (low.min(value), high.max(value))
    })
}

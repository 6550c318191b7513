//! `cargo xtask mixtures`: fits the Matérn kernels' Gaussian mixtures again, and judges gp-deep's tables.
//!
//! A mixture is Σ π exp(−w ρ²), with ρ in practical ranges. The fit seeks the least largest error, by
//! least squares whose weights are raised where the error is large (Lawson's method).

use anyhow::{Result, ensure};
use gp_benches::networks::Family;
use nalgebra::{DMatrix, DVector};

const COMPONENTS: usize = 8;
const ROUNDS: usize = 200;
/// The most trial steps in a round.
const TRIALS: usize = 300;
/// What is added to each of Lawson's weights. Without it the fit stalls early.
const WEIGHT_FLOOR: f64 = 1e-3;
/// A stored table is clearly worse than its refit past this ratio of their errors.
const CLEARLY_WORSE: f64 = 1.5;

/// Each component's w and π.
type Mixture = Vec<(f64, f64)>;

pub struct Table {
    pub family: Family,
    /// The most that its error may be.
    pub limit: f64,
    /// The fit starts from equal weights, with rates from 1 up to this.
    top_rate: f64,
}

pub const TABLES: [Table; 3] = [
    Table { family: Family::Matern12, limit: 1e-3, top_rate: 1e5 },
    Table { family: Family::Matern32, limit: 3e-5, top_rate: 1e3 },
    Table { family: Family::Matern52, limit: 3e-5, top_rate: 1e2 },
];

pub fn run() -> Result<()> {
    let mut faults = Vec::new();
    for Table { family, limit, top_rate } in TABLES {
        let (name, fresh) = (family.name(), fit(family, top_rate));
        let (refitted, kept) =
            (largest_error(family, &fresh), largest_error(family, &stored(family)?));
        println!("// Largest error: {refitted:.2e}. The stored table's: {kept:.2e}.");
        println!("pub const {}: Table = [", name.to_uppercase());
        fresh.iter().for_each(|component| println!("    {component:?},"));
        println!("];\n");
        let checks = [
            (kept <= limit, "is past its limit"),
            (kept <= CLEARLY_WORSE * refitted, "is clearly worse than its refit"),
        ];
        faults.extend(
            checks.iter().filter(|(met, _)| !met).map(|(_, fault)| format!("{name} {fault}")),
        );
    }
    ensure!(faults.is_empty(), "in crates/gp-deep/src/family/tables.rs, {}", faults.join("; "));
    Ok(())
}

/// The mixture that gp-deep uses, with its rates in practical ranges.
pub fn stored(family: Family) -> Result<Mixture> {
    let in_length_scales = gp_deep::mixture(&family.kernel(1.0))?.into_iter();
    Ok(in_length_scales
        .map(|(rate, weight)| (rate / family.unit_scale().powi(2), weight))
        .collect())
}

/// Out to six ranges, on a far finer grid than the fit's.
pub fn largest_error(family: Family, mixture: &[(f64, f64)]) -> f64 {
    let errors = Grid::new(family, 1e-8, 10_000).errors(mixture);
    errors.iter().map(|error| error.abs()).max_by(f64::total_cmp).unwrap_or(f64::NAN)
}

/// Values of ρ², and the kernel there.
struct Grid {
    squares: DVector<f64>,
    kernel: DVector<f64>,
}

impl Grid {
    /// `count` geometric points from `least` to 0.1, and twice as many even ones from there to 6.
    fn new(family: Family, least: f64, count: usize) -> Self {
        let near = (0..count).map(|i| least * (0.1 / least).powf(i as f64 / (count - 1) as f64));
        let far = (1..=2 * count).map(|i| 0.1 + 5.9 * i as f64 / (2 * count) as f64);
        let squares = DVector::from_iterator(3 * count, near.chain(far).map(|rho| rho * rho));
        let mut kernel = squares.clone();
        family.correlate(kernel.as_mut_slice());
        Self { squares, kernel }
    }

    /// Each point's exp(−w ρ²), in a column for each component.
    fn gaussians(&self, mixture: &[(f64, f64)]) -> DMatrix<f64> {
        DMatrix::from_fn(self.squares.len(), mixture.len(), |point, q| {
            (-mixture[q].0 * self.squares[point]).exp()
        })
    }

    fn errors(&self, mixture: &[(f64, f64)]) -> DVector<f64> {
        let weights =
            DVector::from_iterator(mixture.len(), mixture.iter().map(|&(_, weight)| weight));
        self.gaussians(mixture) * weights - &self.kernel
    }

    /// The errors' derivatives in each log w, and then in each logit of π.
    fn jacobian(&self, mixture: &[(f64, f64)]) -> DMatrix<f64> {
        let (gaussians, values) = (self.gaussians(mixture), self.errors(mixture) + &self.kernel);
        DMatrix::from_fn(self.squares.len(), 2 * COMPONENTS, |point, unknown| {
            let q = unknown % COMPONENTS;
            let ((rate, weight), gaussian) = (mixture[q], gaussians[(point, q)]);
            weight
                * if unknown < COMPONENTS {
                    -rate * self.squares[point] * gaussian
                } else {
                    gaussian - values[point]
                }
        })
    }

    /// Lowers Σ (scale · error)² by Levenberg–Marquardt.
    fn descend(&self, mut mixture: Mixture, scales: &DVector<f64>) -> Mixture {
        let residuals = |mixture: &Mixture| self.errors(mixture).component_mul(scales);
        let linearise = |mixture: &Mixture| {
            let jacobian =
                self.jacobian(mixture).map_with_location(|point, _, slope| scales[point] * slope);
            let residuals = residuals(mixture);
            (jacobian.tr_mul(&jacobian), jacobian.tr_mul(&residuals), residuals.norm_squared())
        };
        let ((mut curvature, mut gradient, mut cost), mut damping) = (linearise(&mixture), 1e-3);
        for _ in 0..TRIALS {
            let damped =
                &curvature + DMatrix::identity(2 * COMPONENTS, 2 * COMPONENTS) * (damping * cost);
            let trial = damped.cholesky().map(|factor| moved(&mixture, &-factor.solve(&gradient)));
            match trial.filter(|trial| residuals(trial).norm_squared() < cost) {
                Some(better) => {
                    let before = cost;
                    ((curvature, gradient, cost), mixture) = (linearise(&better), better);
                    damping /= 3.0;
                    if before - cost < 1e-8 * cost {
                        break;
                    }
                }
                None if damping > 1e12 => break,
                None => damping *= 4.0,
            }
        }
        mixture
    }
}

/// After a step in the log rates and the logits.
fn moved(mixture: &Mixture, step: &DVector<f64>) -> Mixture {
    let each = mixture
        .iter()
        .enumerate()
        .map(|(q, (rate, weight))| (rate * step[q].exp(), weight * step[COMPONENTS + q].exp()));
    let total: f64 = each.clone().map(|(_, weight)| weight).sum();
    each.map(|(rate, weight)| (rate, weight / total)).collect()
}

fn fit(family: Family, top_rate: f64) -> Mixture {
    let (grid, count) = (Grid::new(family, 1e-5, 300), COMPONENTS as f64);
    let mut mixture: Mixture =
        (0..COMPONENTS).map(|q| (top_rate.powf(q as f64 / (count - 1.0)), count.recip())).collect();
    let (mut weights, mut best) = (grid.squares.map(|_| 1.0), (f64::INFINITY, Vec::new()));
    for _ in 0..ROUNDS {
        mixture = grid.descend(mixture, &weights.map(f64::sqrt));
        let errors = grid.errors(&mixture).abs();
        let worst = errors.max();
        if worst < best.0 {
            best = (worst, mixture.clone());
        }
        weights.zip_apply(&errors, |weight, error| {
            *weight = *weight * (error / worst).sqrt() + WEIGHT_FLOOR
        });
        weights /= weights.mean();
    }
    best.1.sort_by(|a, b| a.0.total_cmp(&b.0));
    best.1
}

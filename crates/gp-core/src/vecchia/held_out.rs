//! Forecasts of held-out rows, each made as a query's would be, from the neighbours that remain.
//!
//! The mean's coefficients were fitted with the row, so its own pull on them is taken out. With e its
//! error, D the variance of e at known coefficients, and λ D what their uncertainty adds, the error
//! without the row is e / (1 − λ) and has the variance D / (1 − λ). The rest of a fold's pull is left in
//! where the folds are many, and so small. Where they are few, each gets a model of the other rows.

use gp_simd::BATCH;

use super::Approximation;
use super::neighbours::{Choice, Scaled, fill_set};
use super::regressions::{Regressions, map_chunks};
use crate::folds::{Forecasts, Held, Pooled};
use crate::training::pick;
use crate::{Error, Posterior, Result};

const FEW_FOLDS: usize = 16;
/// Past this λ, its own error would be magnified, so the row gets a model of the others too.
const MOST_LEVERAGE: f64 = 0.5;
/// The distinct inputs that the correlation between errors is measured at.
const SAMPLE: usize = 64;

/// The function at a held-out pool.
struct Local {
    mean: f64,
    variance: f64,
    leverage: f64,
    /// The sum of the squares of the other pools' weights.
    squares: f64,
}

impl Approximation {
    /// The forecasts, and Σρ² over the correlations of a leave-one-out error with all of them. Where
    /// errors are of a size, ρ is a neighbour's weight.
    pub fn leave_out(
        &self,
        posterior: &Posterior,
        folds: &[Vec<Held<'_>>],
    ) -> Result<(Forecasts, f64)> {
        let (training, mut forecasts) = (&posterior.training, Vec::new());
        let scaled = Scaled::new(&posterior.model.kernel, &training.points)?;
        if folds.len() <= FEW_FOLDS && !training.design.is_empty() {
            for fold in folds {
                forecasts.extend(posterior.forecast_afresh(fold, fold)?);
            }
        } else {
            let cases: Vec<_> = folds
                .iter()
                .flat_map(|fold| fold.iter().map(move |held| (held, &fold[..])))
                .collect();
            for (local, &(held, fold)) in
                self.locals(posterior, &scaled, &cases)?.iter().zip(&cases)
            {
                if local.leverage > MOST_LEVERAGE {
                    forecasts.extend(posterior.forecast_afresh(std::slice::from_ref(held), fold)?);
                } else {
                    forecasts
                        .extend(held.rows.iter().map(|&row| (row, local.mean, local.variance)));
                }
            }
        }
        let whole = |pool| Held { pool, rows: &[], part: Pooled::default(), rest: Pooled::NONE };
        let sample: Vec<Held<'_>> =
            (0..training.len()).step_by(training.len().div_ceil(SAMPLE)).map(whole).collect();
        let cases: Vec<_> = sample.iter().map(|held| (held, std::slice::from_ref(held))).collect();
        let squares: f64 =
            self.locals(posterior, &scaled, &cases)?.iter().map(|at| at.squares).sum();
        Ok((forecasts, 1.0 + squares / sample.len() as f64))
    }

    /// Each case is a held-out part of a pool, and its whole fold.
    fn locals(
        &self,
        posterior: &Posterior,
        scaled: &Scaled,
        cases: &[(&Held<'_>, &[Held<'_>])],
    ) -> Result<Vec<Local>> {
        let (size, n) = (self.forecast_neighbours() + 1, posterior.training.len() as u32);
        let sites = posterior.sites(&posterior.training.points);
        let scratch = || (Regressions::default(), Choice::default(), vec![0; BATCH * size]);
        let chunks = map_chunks((cases.len(), size), scratch, |scratch, chunk| {
            let ((regressions, choice, sets), mut locals) = (scratch, Vec::new());
            for batch in cases[chunk].chunks(BATCH) {
                let sets = &mut sets[..batch.len() * size];
                for (&(held, fold), set) in batch.iter().zip(sets.chunks_mut(size)) {
                    let remains =
                        |pool| rest(fold, pool).is_none_or(|rest| rest.variance.is_finite());
                    let around =
                        self.index.around((scaled, held.pool as u32), size - 1, remains, choice);
                    fill_set(set, around.chain([n + held.pool as u32]));
                }
                regressions.solve_with_noise(&sites, sets, size, |lane, member| {
                    rest(batch[lane].1, member)
                        .map_or_else(|| sites.noise(member), |rest| rest.variance)
                })?;
                let local = |(lane, &case)| self.local(posterior, regressions, lane, case);
                locals.extend(batch.iter().enumerate().map(local));
            }
            Ok(locals)
        })?;
        Ok(chunks.into_iter().flatten().collect())
    }

    fn local(
        &self,
        posterior: &Posterior,
        regressions: &Regressions,
        lane: usize,
        (held, fold): (&Held<'_>, &[Held<'_>]),
    ) -> Local {
        // The residuals of y − Hβ and of H R⁻¹, with the held-out rows' average as the last member's y.
        let values = &posterior.training.targets.values;
        let (mut error, mut errors, mut squares) = (0.0, vec![0.0; self.basis.ncols()], 0.0);
        for (member, weight) in regressions.terms(lane) {
            let (pool, value) = match member as usize {
                last if last >= values.nrows() => (held.pool, held.part.average),
                pool => (pool, rest(fold, member).map_or(values[pool], |rest| rest.average)),
            };
            error += weight * (self.residual[pool] + (value - values[pool]));
            errors.iter_mut().zip(&self.basis.row(pool)).for_each(|(sum, h)| *sum += weight * h);
            squares += if pool == held.pool { 0.0 } else { (weight * weight).min(1.0) };
        }
        let variance = regressions.variance().0[lane].max(0.0) + held.part.variance;
        let trend: f64 = errors.iter().map(|g| g * g).sum();
        let leverage = if variance > 0.0 { trend / variance } else { 0.0 };
        let mean = held.part.average - error / (1.0 - leverage);
        Local {
            mean,
            variance: variance / (1.0 - leverage) - held.part.variance,
            leverage,
            squares,
        }
    }
}

/// What a fold leaves of a pool, if it holds any of it.
fn rest(fold: &[Held<'_>], pool: u32) -> Option<Pooled> {
    let place = fold.binary_search_by_key(&(pool as usize), |held| held.pool).ok()?;
    Some(fold[place].rest)
}

impl Posterior {
    /// Forecasts some parts of a fold by conditioning on the rows outside it.
    fn forecast_afresh(&self, parts: &[Held<'_>], fold: &[Held<'_>]) -> Result<Forecasts> {
        let ((x, y), mut is_kept) = (self.data(), vec![true; self.x.nrows()]);
        fold.iter().flat_map(|held| held.rows).for_each(|&row| is_kept[row] = false);
        let kept: Vec<usize> = (0..y.len()).filter(|&row| is_kept[row]).collect();
        let rows: Vec<usize> = parts.iter().flat_map(|held| held.rows).copied().collect();
        let model = match self.gp.for_rows(&kept).condition(&x.select_rows(&kept), &pick(y, &kept))
        {
            Ok(model) if model.training.design.ncols() == self.training.design.ncols() => model,
            Ok(_) | Err(Error::TooFewRows { .. }) => {
                return Err(Error::FoldTooLarge { row: rows[0] });
            }
            Err(error) => return Err(error),
        };
        let (moments, offset) =
            (model.moments(&x.select_rows(&rows))?, self.training.targets.offset);
        let forecast = |(row, (mean, sd)): (usize, (f64, f64))| (row, mean - offset, sd * sd);
        Ok(rows.into_iter().zip(moments.pairs()).map(forecast).collect())
    }
}

//! Scores of ensembles of vectors.

use gp_simd::{exp, ln, vectorized};

use crate::columns::{Column, WIDTH, transpose};
use crate::error::{FINITE, POSITIVE, cases_in, require};
use crate::scores::OBSERVATION;
use crate::{Error, Result, Scores, blocks};

/// m members for each case, each a vector of the same dimension.
///
/// ```
/// use gp_scoring::{VectorEnsemble, energy_score};
///
/// let ensemble = VectorEnsemble::new(&[3.0, 4.0, -3.0, -4.0], 2, 2)?;
/// assert!((energy_score(&[0.0, 0.0], &ensemble)?[0] - 2.5).abs() < 1e-14);
/// # Ok::<(), gp_scoring::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct VectorEnsemble<'a> {
    members: &'a [f64],
    size: usize,
    dimension: usize,
    fair: bool,
}

impl<'a> VectorEnsemble<'a> {
    /// `members` has the shape cases × `size` × `dimension`, with the last index running fastest.
    ///
    /// # Errors
    ///
    /// If it is empty, does not have that shape, or is not finite.
    pub fn new(members: &'a [f64], size: usize, dimension: usize) -> Result<Self> {
        let width = size.saturating_mul(dimension);
        FINITE.check_rows("a member", members, cases_in("a member", members, width)?, width)?;
        Ok(Self { members, size, dimension, fair: false })
    }

    /// The same ensemble under the fair energy score, as [`Ensemble::fair`](crate::Ensemble::fair).
    ///
    /// # Errors
    ///
    /// If there is only one member.
    pub fn fair(&self) -> Result<Self> {
        let (name, expected) = ("the number of members", "at least 2 for a fair score");
        require(self.size > 1, || Error::Setting { name, value: 1.0, expected })?;
        Ok(Self { fair: true, ..*self })
    }

    /// Applies `score(y, members)` to a vector of cases at a time. A case has `terms` terms.
    fn scores(
        &self,
        y: &[f64],
        terms: usize,
        score: impl Fn(&[Column], &mut [Column]) -> Column + Sync,
    ) -> Result<Scores> {
        let width = self.size * self.dimension;
        let cases = self.members.len() / width;
        FINITE.check_rows(OBSERVATION, y, cases, self.dimension)?;
        blocks::fill(cases, 0.1 * terms as f64, |block, out| {
            let mut observed = vec![Column::default(); self.dimension];
            let mut members = vec![Column::default(); width];
            vectorized!(for (case, out) in block.step_by(WIDTH).zip(out.chunks_mut(WIDTH)) {
                transpose(&y[case * self.dimension..], &mut observed);
                transpose(&self.members[case * width..], &mut members);
                score(&observed, &mut members).store(out);
            });
            Ok(())
        })
    }
}

/// The energy score, mean ‖xᵢ − y‖ − Σᵢⱼ ‖xᵢ − xⱼ‖ / (2m²): the CRPS with the Euclidean norm. Put the
/// components on comparable scales first.
///
/// # Errors
///
/// Unless `y` holds one finite vector for each case.
pub fn energy_score(y: &[f64], ensemble: &VectorEnsemble<'_>) -> Result<Scores> {
    let VectorEnsemble { size, dimension, fair, .. } = *ensemble;
    let others = (size - usize::from(fair)) as f64;
    ensemble.scores(
        y,
        size * size * dimension,
        #[inline(always)]
        |y, members| {
            // In units of the largest error, the squares neither overflow nor underflow.
            let mut unit = Column([f64::MIN_POSITIVE; WIDTH]);
            for member in members.chunks_exact_mut(dimension) {
                for (x, &y) in member.iter_mut().zip(y) {
                    *x = x.zip(y, |x, y| x - y);
                    unit = unit.zip(*x, |unit, x| if x.abs() > unit { x.abs() } else { unit });
                }
            }
            let inverse = unit.map(f64::recip);
            for x in members.iter_mut() {
                *x = x.zip(inverse, |x, inverse| x * inverse);
            }
            let (mut errors, mut spread) = (Column::default(), Column::default());
            for (i, a) in members.chunks_exact(dimension).enumerate() {
                errors = errors.add(distance(a, std::iter::repeat(&Column::default())));
                for j in 0..i {
                    spread = spread.add(distance(a, members[j * dimension..][..dimension].iter()));
                }
            }
            let score =
                errors.zip(spread, |errors, spread| (errors - spread / others) / size as f64);
            score.zip(unit, |score, unit| score * unit)
        },
    )
}

#[inline(always)]
fn distance<'a>(a: &[Column], b: impl Iterator<Item = &'a Column>) -> Column {
    let mut squares = Column::default();
    for (a, &b) in a.iter().zip(b) {
        squares = squares.add(a.zip(b, |a, b| (a - b) * (a - b)));
    }
    squares.map(f64::sqrt)
}

/// The variogram score of order p: Σᵢⱼ (|yᵢ − yⱼ|ᵖ − mean |xᵢ − xⱼ|ᵖ)² over all ordered pairs of
/// components. It sees wrong correlations better than the energy score. The usual order is ½.
///
/// # Errors
///
/// As [`energy_score`], or if the order is not positive.
pub fn variogram_score(y: &[f64], ensemble: &VectorEnsemble<'_>, order: f64) -> Result<Scores> {
    POSITIVE.check_setting("the order", order)?;
    match order {
        0.5 => variogram(y, ensemble, f64::sqrt),
        1.0 => variogram(y, ensemble, |gap| gap),
        _ => variogram(
            y,
            ensemble,
            #[inline(always)]
            |gap| exp(order * ln(gap)),
        ),
    }
}

fn variogram(
    y: &[f64],
    ensemble: &VectorEnsemble<'_>,
    power: impl Fn(f64) -> f64 + Sync + Copy,
) -> Result<Scores> {
    let VectorEnsemble { size, dimension, .. } = *ensemble;
    ensemble.scores(
        y,
        size * dimension * dimension,
        #[inline(always)]
        |y, members| {
            let mut score = Column::default();
            for i in 0..dimension {
                for j in 0..i {
                    let mut sum = Column::default();
                    for k in 0..size {
                        let x = &members[k * dimension..];
                        sum = sum.add(x[i].zip(x[j], |a, b| (a - b).abs()).map(power));
                    }
                    let seen = y[i].zip(y[j], |a, b| (a - b).abs()).map(power);
                    score = score
                        .add(seen.zip(sum, |seen, sum| 2.0 * (seen - sum / size as f64).powi(2)));
                }
            }
            score
        },
    )
}

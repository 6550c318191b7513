//! Likely periods. The evidence has a narrow peak at each, which no gradient leads to from afar.

use gp_simd::{LANES, Lanes, sin_cos_pi, threads, vectorized};
use nalgebra::{DMatrix, DVector};
use rand::{SeedableRng, rngs::StdRng, seq::index};

/// Frequencies tried within the width of one peak.
const OVERSAMPLING: f64 = 4.0;
const MAX_FREQUENCIES: usize = 1 << 15;
/// A peak is measured against the median of this many frequencies around it.
const BACKGROUND: usize = 128;
const PEAKS: usize = 4;
/// Of more rows than this, the periodogram takes a random sample.
const MOST_ROWS: usize = 1 << 15;

/// Peaks in the periodogram of `y` against `x`, the most likely first. `spacing` is the usual gap
/// between values of `x`.
pub(super) fn candidates(x: &DVector<f64>, y: &DVector<f64>, spacing: f64) -> Vec<f64> {
    if x.len() > MOST_ROWS {
        let rows = index::sample(&mut StdRng::seed_from_u64(0), x.len(), MOST_ROWS).into_vec();
        return candidates(&x.select_rows(&rows), &y.select_rows(&rows), spacing);
    }
    let (origin, extent) = (x.min(), x.max() - x.min());
    if x.len() < 6 || extent == 0.0 {
        return Vec::new();
    }
    let t = x.map(|x| (x - origin) / extent);
    let parabola =
        DMatrix::from_fn(t.len(), 3, |row, power| (t[row] - 0.5).powi(power as i32)).qr().q();
    let residual = y - &parabola * parabola.tr_mul(y);

    let cycles = |bin: f64| 1.0 + bin / OVERSAMPLING;
    let count =
        ((OVERSAMPLING * (0.5 * extent / spacing - 1.0)) as usize).clamp(3, MAX_FREQUENCIES);
    let blocks =
        threads::each((0..count).step_by(LANES).collect(), (count * t.len()) as f64, |first| {
            power(
                t.as_slice(),
                residual.as_slice(),
                &Lanes::from_fn(|i| cycles((first + i) as f64)),
            )
            .0
        });
    let power = &blocks.as_flattened()[..count];

    let peaks =
        (1..count - 1).filter(|&bin| power[bin] > power[bin - 1] && power[bin] >= power[bin + 1]);
    let mut peaks: Vec<(usize, f64)> = peaks
        .map(|bin| {
            let reach = (bin / 2).clamp(16, BACKGROUND / 2);
            let mut around = power[bin.saturating_sub(reach)..count.min(bin + reach)].to_vec();
            let middle = around.len() / 2;
            let background = *around.select_nth_unstable_by(middle, f64::total_cmp).1;
            // Power alone favours the slow wander of a trend; prominence alone, a faint harmonic.
            (bin, power[bin] * (power[bin] / background).powi(2))
        })
        .collect();
    peaks.sort_by(|a, b| b.1.total_cmp(&a.1));
    let period = |&(bin, _): &(usize, f64)| {
        let [below, at, above] = [power[bin - 1], power[bin], power[bin + 1]];
        extent / cycles(bin as f64 + 0.5 * (below - above) / (below - 2.0 * at + above))
    };
    let mut periods: Vec<f64> = peaks.iter().take(PEAKS).map(period).collect();
    // The highest peak may be a harmonic.
    if let Some(&first) = periods.first() {
        periods.extend([2.0 * first, 3.0 * first]);
    }
    periods
}

/// |Σ y exp(2πi f t)|² at each frequency f.
fn power(t: &[f64], y: &[f64], frequencies: &Lanes) -> Lanes {
    vectorized!({
        let (mut sines, mut cosines) = (Lanes::ZERO, Lanes::ZERO);
        for (t, y) in t.iter().zip(y) {
            for i in 0..LANES {
                let (sin, cos) = sin_cos_pi(2.0 * t * frequencies.0[i]);
                sines.0[i] = sin.mul_add(*y, sines.0[i]);
                cosines.0[i] = cos.mul_add(*y, cosines.0[i]);
            }
        }
        sines * sines + cosines * cosines
    })
}

//! A flat model's noise, for forecasts. The bound's best noise holds all that the inducing points miss
//! and the latent variance too, and a forecast then adds that variance again.

use nalgebra::DMatrix;

use crate::inducing::distinct;
use crate::likelihood::Decoder;
use crate::{Data, Member, Result};

/// It reads at most this many rows for each inducing point.
const ROWS_PER_POINT: usize = 50;
/// The noise is tried at this many levels, each lower by a quarter of an octave.
const LEVELS: u8 = 57;

/// Lowers the noise, within its bounds, to where the training rows get the best log score. With n sites
/// and m inducing points, a new site's squared error is taken as (n + m)/(n − m) times theirs, as in
/// Akaike's final prediction error. So few sites keep the bound's noise.
pub fn lower_noise(member: &mut Member, data: &Data<'_>, seed: u64) -> Result<()> {
    let points = member.inducing_locations().iter().map(DMatrix::nrows).sum::<usize>();
    let (sample, decoder) = (data.sample(ROWS_PER_POINT * points, seed), Decoder::new(member, 0)?);
    let x = data.inputs.x.select_rows(&sample);
    let sites = distinct(x.row_iter().map(|site| site.iter().copied().collect()).collect()).len();
    if sites <= points {
        return Ok(());
    }
    let growth = (sites + points) as f64 / (sites - points) as f64;
    let target = &decoder.columns[0];
    let forecast = member.moments("f", &x)?;
    let squared_error =
        |(&row, mean): (&usize, &f64)| (target.standardise(data.y[row]) - mean).powi(2) * growth;
    let errors: Vec<f64> = sample.iter().zip(&forecast.mean).map(squared_error).collect();
    let loss = |share: f64| -> f64 {
        let variances =
            forecast.variance.iter().map(|latent| latent + share * target.noise.powi(2));
        variances.zip(&errors).map(|(variance, error)| variance.ln() + error / variance).sum()
    };
    let shares = (0..LEVELS).map(|level| (f64::from(level) / -4.0).exp2());
    let best = shares.map(|share| (loss(share), share)).min_by(|a, b| a.0.total_cmp(&b.0));
    let place = member.layout.places("f.noise")?.start;
    let (noise, least) = (member.values[place], member.layout.entries[place].bounds.0);
    let lowered = noise * best.map_or(1.0, |(_, share)| share);
    member.set_parameter("f.noise", &[lowered.max(least.min(noise))])
}

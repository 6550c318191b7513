//! A flat model's noise, for forecasts. The bound's best noise holds all that the inducing points miss
//! and the latent variance too, and a forecast then adds that variance again.

use crate::likelihood::Decoder;
use crate::{Data, Member, Result};

const ROWS: usize = 10_000;
/// The noise is tried at this many levels, each lower by a quarter of an octave.
const LEVELS: u8 = 57;

/// Lowers the noise to where the training rows get the best log score. With n rows and m inducing
/// points, a new row's squared error is at most (n + m)/(n − m) times theirs, as in Akaike's final
/// prediction error. So few rows keep the bound's noise.
pub fn lower_noise(member: &mut Member, data: &Data<'_>, seed: u64) -> Result<()> {
    let rows = data.rows_with_a_target().count() as f64;
    let points = member.inducing_locations().iter().map(|own| own.nrows() as f64).sum::<f64>();
    if rows <= points {
        return Ok(());
    }
    let (sample, decoder) = (data.sample(ROWS, seed), Decoder::new(member, 0)?);
    let target = &decoder.columns[0];
    let forecast = member.moments("f", &data.inputs.x.select_rows(&sample))?;
    let squared_error = |(&row, mean): (&usize, &f64)| {
        (target.standardise(data.y[row]) - mean).powi(2) * (rows + points) / (rows - points)
    };
    let errors: Vec<f64> = sample.iter().zip(&forecast.mean).map(squared_error).collect();
    let loss = |share: f64| -> f64 {
        let variances =
            forecast.variance.iter().map(|latent| latent + share * target.noise.powi(2));
        variances.zip(&errors).map(|(variance, error)| variance.ln() + error / variance).sum()
    };
    let shares = (0..LEVELS).map(|level| (f64::from(level) / -4.0).exp2());
    let best = shares.map(|share| (loss(share), share)).min_by(|a, b| a.0.total_cmp(&b.0));
    let noise = member.parameter("f.noise")?[0] * best.map_or(1.0, |(_, share)| share);
    member.set_parameter("f.noise", &[noise])
}

//! Draws of one target, in its own units.

use gp_core::Queries;
use gp_scoring::Normal;
use gp_simd::threads;
use nalgebra::DMatrix;
use rand::RngExt;

use super::Target;
use crate::likelihood::Decoder;
use crate::ops::Chance;
use crate::signal::Column;
use crate::tape::{Keys, Var};
use crate::{Result, cubature};

/// The Gauss–Hermite points for the jitter, and for the noise.
const HERMITE_POINTS: usize = 8;

/// One realization at one row, on the latent scale.
struct Site<'a> {
    decoder: &'a Decoder,
    target: usize,
    row: usize,
    draw: usize,
    /// For each column that the target depends on, its value and the sd of its jitter.
    columns: &'a [(f64, f64)],
}

impl Site<'_> {
    /// The target, given the standard score of the jitter and each column's noise of unit size.
    fn observe(&self, jitter: f64, noise: impl Fn(usize) -> f64) -> f64 {
        let first = self.decoder.sources(self.target).start;
        self.decoder.decode(self.target, |column| {
            let (value, sd) = self.columns[column - first];
            value + sd * jitter + self.decoder.columns[column].noise * noise(column - first)
        })
    }
}

impl Target<'_> {
    /// Joint draws of the function, one in each column, with the full variance that
    /// [`predict_latent`](Self::predict_latent) reports. The same seed gives the same functions at any
    /// queries, for any count, and for all the targets together. An uncertain input is drawn afresh
    /// for each row's number. For the one exception, see [`Moment::Second`](crate::nodes::Moment).
    ///
    /// # Errors
    ///
    /// If the queries do not suit the model, the target is categorical, or the result is over the
    /// memory limit.
    pub fn realizations<'a>(
        &self,
        at: impl Into<Queries<'a>>,
        count: usize,
        seed: u64,
    ) -> Result<DMatrix<f64>> {
        let keys = Keys { seed, ..Keys::default() };
        let plain = |site: &Site<'_>, out: &mut [f64]| out[0] = site.observe(0.0, |_| 0.0);
        self.sample(at.into(), (count, 1), keys, |column| column.rows.draws, plain)
    }

    /// For each realization, the mean of a measurement: the noise and the input jitter are averaged
    /// out in the target's units. The average over realizations is the mean of a new observation.
    /// They come in antithetic pairs, so that this average settles fast.
    ///
    /// # Errors
    ///
    /// Those of [`realizations`](Self::realizations).
    pub fn values<'a>(
        &self,
        at: impl Into<Queries<'a>>,
        count: usize,
        seed: u64,
    ) -> Result<DMatrix<f64>> {
        self.check_continuous()?;
        let (at, decoder) = (at.into(), &self.decoders[0]);
        let mut rule = match decoder.sources(self.column).len() {
            1 => cubature::product_rule(&[
                HERMITE_POINTS,
                at.variances.map_or(1, |_| HERMITE_POINTS),
            ]),
            columns => cubature::even_rule(columns + 1),
        };
        for (node, _) in &mut rule {
            node.iter_mut().rev().skip(1).for_each(|score| *score = decoder.unit_noise(*score));
        }
        let average = |site: &Site<'_>, out: &mut [f64]| {
            let at_node = |node: &[f64]| site.observe(node[node.len() - 1], |column| node[column]);
            out[0] = rule.iter().map(|(node, weight)| weight * at_node(node)).sum();
        };
        let keys = Keys { seed, antithetic: true, ..Keys::default() };
        self.sample(at, (count, 1), keys, |column| column.realization, average)
    }

    /// Samples of a new observation: `each` in neighbouring columns for every realization, with their
    /// jitter and their noise stratified.
    ///
    /// # Errors
    ///
    /// Those of [`realizations`](Self::realizations).
    pub fn measurements<'a>(
        &self,
        at: impl Into<Queries<'a>>,
        count: usize,
        each: usize,
        seed: u64,
    ) -> Result<DMatrix<f64>> {
        let stride = lattice_stride(each);
        let score = |step: usize, shift: f64| {
            let level = (step as f64 / each as f64 + shift).fract();
            Normal::quantile_of(0.0, 1.0, level.max(1e-16))
        };
        let measure = |site: &Site<'_>, out: &mut [f64]| {
            // One shift for the jitter, and one for the noise of each of the outputs' columns.
            let first = self.columns.start + site.decoder.sources(site.target).start;
            let mut rng = Chance::Noise(site.row).generator(seed, site.draw);
            let shifts: Vec<f64> = (0..=first + site.columns.len()).map(|_| rng.random()).collect();
            for (sample, out) in out.iter_mut().enumerate() {
                let noise = |column: usize| {
                    site.decoder
                        .unit_noise(score(sample * stride % each, shifts[1 + first + column]))
                };
                *out = site.observe(score(sample, shifts[0]), noise);
            }
        };
        let keys = Keys { seed, ..Keys::default() };
        self.sample(at.into(), (count, each), keys, |column| column.realization, measure)
    }

    /// Has `fill` write `each` results for every row and realization. The members take turns, as many
    /// as their weights.
    fn sample(
        &self,
        at: Queries<'_>,
        (count, each): (usize, usize),
        keys: Keys,
        part: for<'t> fn(&Column<'t>) -> Var<'t>,
        fill: impl Fn(&Site<'_>, &mut [f64]) + Sync,
    ) -> Result<DMatrix<f64>> {
        self.check_continuous()?;
        let (members, rows, width) =
            (&self.model.members, at.x.nrows(), count.saturating_mul(each));
        members[0]
            .memory
            .check(&[(rows, width), (rows, width)], || format!("{width} draws at {rows} points"))?;
        members[0].check_queries(at)?;
        let mut samples = DMatrix::zeros(rows, width);
        let turns = members.iter().zip(&self.decoders);
        let turns: Vec<_> =
            turns.flat_map(|pair| std::iter::repeat_n(pair, pair.0.weight)).collect();
        let needed = if rows * each == 0 { 0 } else { count };
        for (turn, &(member, decoder)) in turns.iter().enumerate().take(needed) {
            let seed = keys.seed.wrapping_mul(crate::MAX_STARTS as u64).wrapping_add(turn as u64);
            let node = member.network.find(&member.network.outputs()[self.place].node)?;
            let own_count = (count - turn).div_ceil(turns.len());
            let draws = member.draw(node, at, own_count, Keys { seed, ..keys }, part)?;
            let moments = at.variances.map(|_| member.output_moments(at)).transpose()?;
            let jitter = |row, column| match &moments {
                Some(moments) => moments.jitter[(row, self.columns.start + column)].sqrt(),
                None => 0.0,
            };
            let blocks = samples.as_mut_slice().chunks_mut(rows * each).enumerate();
            let own = blocks.skip(turn).step_by(turns.len()).collect();
            let scratch = || (Vec::new(), vec![0.0; each]);
            let cost = 100.0 * (rows * width) as f64;
            threads::map(own, cost, scratch, |(columns, out), (draw, block)| {
                for row in 0..rows {
                    let source = |column: usize| {
                        (draws[column][(row, draw / turns.len())], jitter(row, column))
                    };
                    columns.clear();
                    columns.extend(decoder.sources(self.column).map(source));
                    fill(&Site { decoder, target: self.column, row, draw, columns }, out);
                    for (sample, value) in out.iter().enumerate() {
                        block[row + sample * rows] = *value;
                    }
                }
            });
        }
        match samples.iter().position(|value| !value.is_finite()) {
            Some(place) => Err(gp_core::Error::TooFar { row: place % rows }.into()),
            None => Ok(samples),
        }
    }
}

/// A lattice whose stride is coprime to its size, and near the golden section, covers the square evenly.
fn lattice_stride(size: usize) -> usize {
    fn gcd(a: usize, b: usize) -> usize {
        if b == 0 { a } else { gcd(b, a % b) }
    }
    ((0.618 * size as f64) as usize..).find(|&stride| gcd(stride, size) <= 1).unwrap_or(1)
}

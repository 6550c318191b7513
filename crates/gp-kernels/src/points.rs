//! Input points, laid out for vector code.

use gp_simd::{LANES, Lanes};
use nalgebra::{Dim, Matrix, RawStorage};

use crate::error::{Error, check_shape};

/// The largest input allowed, so that squares and their sums cannot overflow.
pub const MAX_MAGNITUDE: f64 = 1e100;

/// Checked input points.
#[derive(Clone, Debug, Default)]
pub struct Points {
    /// For each block of `LANES` points, each input's values. The last point pads the last block.
    blocks: Vec<Lanes>,
    count: usize,
    inputs: usize,
    names: Vec<String>,
}

impl Points {
    /// Takes one row for each point and one column for each input.
    ///
    /// # Errors
    ///
    /// If a value is not finite, or is past [`MAX_MAGNITUDE`].
    pub fn new<R: Dim, C: Dim, S: RawStorage<f64, R, C>>(
        x: &Matrix<f64, R, C, S>,
    ) -> Result<Self, Error> {
        Self::check(x)?;
        let (count, inputs) = x.shape();
        let mut blocks = Vec::with_capacity(count.div_ceil(LANES) * inputs);
        for first in (0..count).step_by(LANES) {
            for column in 0..inputs {
                blocks.push(Lanes::from_fn(|i| x[((first + i).min(count - 1), column)]));
            }
        }
        Ok(Self { blocks, count, inputs, names: Vec::new() })
    }

    /// Checks `x` as [`new`](Self::new) does, with no copy.
    ///
    /// # Errors
    ///
    /// Those of [`new`](Self::new).
    pub fn check<R: Dim, C: Dim, S: RawStorage<f64, R, C>>(
        x: &Matrix<f64, R, C, S>,
    ) -> Result<(), Error> {
        let Some(place) = x.iter().position(|value| value.is_nan() || value.abs() > MAX_MAGNITUDE)
        else {
            return Ok(());
        };
        let (row, column) = (place % x.nrows(), place / x.nrows());
        Err(Error::Input { row, column, value: x[(row, column)] })
    }

    /// Names the inputs, so that a kernel can select them by name.
    ///
    /// # Errors
    ///
    /// If there is not one name for each input.
    pub fn named(self, names: impl IntoIterator<Item: Into<String>>) -> Result<Self, Error> {
        let names: Vec<String> = names.into_iter().map(Into::into).collect();
        check_shape("the number of input names", self.inputs, names.len())?;
        Ok(Self { names, ..self })
    }

    /// The number of points.
    pub fn len(&self) -> usize {
        self.count
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    /// The number of inputs that each point has.
    pub fn inputs(&self) -> usize {
        self.inputs
    }

    /// Becomes these points of others, in its own memory.
    pub(crate) fn gather<'a>(&mut self, members: impl ExactSizeIterator<Item = (&'a Self, usize)>) {
        self.count = members.len();
        for (place, (source, point)) in members.enumerate() {
            if place == 0 {
                self.inputs = source.inputs;
                self.blocks.resize(self.block_count() * self.inputs, Lanes::ZERO);
            }
            let (lane, block) = (place % LANES, place / LANES * self.inputs);
            let values = &source.blocks[point / LANES * source.inputs..][..source.inputs];
            for (own, value) in self.blocks[block..].iter_mut().zip(values) {
                own.0[lane] = value.0[point % LANES];
                if place + 1 == self.count {
                    own.0[lane..].fill(value.0[point % LANES]);
                }
            }
        }
    }

    pub(crate) fn names(&self) -> &[String] {
        &self.names
    }

    pub(crate) fn block_count(&self) -> usize {
        self.count.div_ceil(LANES)
    }

    pub(crate) fn block(&self, index: usize) -> Block<'_> {
        let inputs = &self.blocks[index * self.inputs..][..self.inputs];
        Block { inputs, len: LANES.min(self.count - index * LANES) }
    }

    /// The mean and the standard deviation of one input.
    pub(crate) fn moments(&self, input: usize) -> (f64, f64) {
        let value = |i: usize| self.blocks[i / LANES * self.inputs + input].0[i % LANES];
        if self.is_empty() {
            return (0.0, 0.0);
        }
        // Measured from the first point, a constant input has a deviation of exactly 0.
        let shifted = (0..self.count).map(|i| value(i) - value(0));
        let mean = shifted.clone().sum::<f64>() / self.count as f64;
        let variance = shifted.map(|x| (x - mean).powi(2)).sum::<f64>() / self.count as f64;
        (value(0) + mean, variance.sqrt())
    }
}

/// Up to `LANES` points.
#[derive(Clone, Copy)]
pub(crate) struct Block<'a> {
    pub inputs: &'a [Lanes],
    pub len: usize,
}

//! What a family of kernels supplies: its parameters, and its mathematics a tile at a time.

use gp_simd::Lanes;

use crate::Error;
use crate::points::Block;

/// The mathematics of a family of kernels. Operators, column selection, fixing, bounds, log
/// transforms, threads, text and serde come with it.
///
/// A [`Tile`] pairs a block of row points, one in each lane, with some column points. Matrices over
/// it are slices with one [`Lanes`] for each column. Wrap the loops in
/// [`vectorized!`](gp_simd::vectorized). For a function of distance, [`Profile`](crate::Profile) is
/// all that you need.
pub trait Covariance: Send + Sync {
    /// Its name and parameters.
    fn signature(&self) -> Signature;

    /// Writes kᵢⱼ.
    fn fill(&self, tile: &Tile<'_>, k: &mut [Lanes]);

    /// k(xᵢ, xᵢ) for the row points.
    fn diagonal(&self, tile: &Tile<'_>) -> Lanes;

    /// Adds Σⱼ wᵢⱼ ∂kᵢⱼ/∂θ to `sums` for each parameter θ, in natural units, and returns Σⱼ wᵢⱼ kᵢⱼ.
    fn contract(&self, tile: &Tile<'_>, w: &[Lanes], sums: &mut RowSums<'_>) -> Lanes;

    /// Adds Σⱼ wᵢⱼ ∂kᵢⱼ/∂xᵢₛ to `sums` for each input s of the row points.
    ///
    /// # Errors
    ///
    /// By default, [`Error::NoInputDerivatives`].
    fn contract_inputs(
        &self,
        _tile: &Tile<'_>,
        _w: &[Lanes],
        _sums: &mut RowSums<'_>,
    ) -> Result<(), Error> {
        Err(Error::NoInputDerivatives { kernel: self.signature().name.into() })
    }

    /// Coordinates of the row points in which the nearest points are the most correlated, and a
    /// distance of 1 is about the kernel's range. Vecchia's approximation looks for neighbours in
    /// them. By default they are the inputs in standard deviations.
    fn scaled_inputs(&self, tile: &Tile<'_>) -> Vec<Lanes> {
        let scale = |(input, &(_, sd)): (usize, &(f64, f64))| {
            tile.centred_rows(input) * if sd > 0.0 { sd.recip() } else { 1.0 }
        };
        tile.layout.moments.iter().enumerate().map(scale).collect()
    }

    /// Checks that it is valid on this many inputs, given which slots have a value.
    ///
    /// # Errors
    ///
    /// The end of a sentence that starts with the kernel's name.
    fn check_inputs(&self, _inputs: usize, _present: &[bool]) -> Result<(), String> {
        Ok(())
    }
}

/// A family's name in text, and its parameters in the order that [`Tile::value`] counts them.
#[derive(Clone, Debug, PartialEq)]
pub struct Signature {
    /// Letters, digits and underscores.
    pub name: &'static str,
    /// The parameters.
    pub slots: Vec<Slot>,
}

/// One named parameter of a family.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Slot {
    pub(crate) name: &'static str,
    pub(crate) role: Role,
    pub(crate) per_input: bool,
    pub(crate) optional: bool,
}

impl Slot {
    /// A single number.
    pub const fn one(name: &'static str, role: Role) -> Self {
        Self { name, role, per_input: false, optional: false }
    }

    /// A number for each input. Users may write one for the inputs to share.
    pub const fn per_input(name: &'static str, role: Role) -> Self {
        Self { per_input: true, ..Self::one(name, role) }
    }

    /// When users leave it out, it is absent and not taken from the data.
    #[must_use]
    pub const fn optional(self) -> Self {
        Self { optional: true, ..self }
    }
}

/// What a parameter measures. That sets its domain, its start and how a fit moves it.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Role {
    /// A variance; positive.
    Variance,
    /// A distance over which correlation decays, in the inputs' units; positive.
    Length,
    /// A distance after which the function repeats; positive.
    Period,
    /// Any other positive quantity in the inputs' units.
    Magnitude,
    /// A positive number without units, near 1.
    Shape,
    /// A number of either sign without units, by default 0. Derivatives are in the number itself.
    Real,
    /// An angle in degrees. Derivatives are per radian.
    Angle,
    /// A position on an input, by default its mean. It is never fitted.
    Centre,
    /// A whole number from 1 to 16, by default 2. It is never fitted.
    Degree,
}

impl Role {
    /// The coordinate that derivatives are taken in: the log of a positive value, radians, or
    /// the value itself.
    pub fn coordinate(self, value: f64) -> f64 {
        if self.is_positive() { value.ln() } else { value / self.slope(value) }
    }

    /// The inverse of [`coordinate`](Self::coordinate).
    pub fn value(self, coordinate: f64) -> f64 {
        if self.is_positive() { coordinate.exp() } else { coordinate * self.slope(coordinate) }
    }

    /// d value / d coordinate.
    pub fn slope(self, value: f64) -> f64 {
        match self {
            Self::Angle => 1f64.to_degrees(),
            _ if self.is_positive() => value,
            _ => 1.0,
        }
    }

    pub(crate) fn is_positive(self) -> bool {
        !matches!(self, Self::Real | Self::Angle | Self::Centre | Self::Degree)
    }

    pub(crate) fn is_fitted(self) -> bool {
        !matches!(self, Self::Centre | Self::Degree)
    }

    pub(crate) fn admits(self, value: f64) -> bool {
        match self {
            Self::Real | Self::Angle | Self::Centre => value.is_finite(),
            Self::Degree => (1.0..=16.0).contains(&value) && value.fract() == 0.0,
            _ => value.is_normal() && value > 0.0,
        }
    }

    pub(crate) fn domain(self) -> &'static str {
        match self {
            Self::Real | Self::Angle | Self::Centre => "finite",
            Self::Degree => "a whole number from 1 to 16",
            _ => "positive and finite",
        }
    }
}

/// Where a leaf's inputs and parameters are among all those of its kernel.
#[derive(Clone, Debug)]
pub(crate) struct Layout {
    pub inputs: Vec<usize>,
    /// Each input's mean and standard deviation, over the points that the kernel was bound to.
    pub moments: Vec<(f64, f64)>,
    /// For each slot, the index of each input's value; empty where an optional slot is absent.
    pub slots: Vec<Vec<usize>>,
}

/// A block of row points, some column points, and the parameters to evaluate them with.
pub struct Tile<'a> {
    pub(crate) rows: Block<'a>,
    pub(crate) columns: Block<'a>,
    pub(crate) values: &'a [f64],
    pub(crate) layout: &'a Layout,
}

impl Tile<'_> {
    /// The number of inputs that this kernel reads.
    #[inline(always)]
    pub fn inputs(&self) -> usize {
        self.layout.inputs.len()
    }

    /// One input of the row points.
    #[inline(always)]
    pub fn rows(&self, input: usize) -> Lanes {
        self.rows.inputs[self.layout.inputs[input]]
    }

    /// The same, less its mean over the points that the kernel was bound to.
    #[inline(always)]
    pub fn centred_rows(&self, input: usize) -> Lanes {
        self.rows(input) - self.layout.moments[input].0
    }

    /// One input of the column points.
    #[inline(always)]
    pub fn columns(&self, input: usize) -> &[f64] {
        &self.columns.inputs[self.layout.inputs[input]].0[..self.columns.len]
    }

    /// A slot's value for one input, or for input 0 if it is a single number. Absent ones are 0.
    #[inline(always)]
    pub fn value(&self, slot: usize, input: usize) -> f64 {
        self.layout.slots[slot].get(input).map_or(0.0, |&index| self.values[index])
    }

    /// Whether an optional slot has a value.
    #[inline(always)]
    pub fn has(&self, slot: usize) -> bool {
        !self.layout.slots[slot].is_empty()
    }
}

/// Running sums of derivatives, one for each row point.
pub struct RowSums<'a> {
    pub(crate) sums: &'a mut [Lanes],
    pub(crate) layout: &'a Layout,
}

impl RowSums<'_> {
    /// Adds to the sum of a parameter, counted as in [`Tile::value`].
    #[inline(always)]
    pub fn add_parameter(&mut self, slot: usize, input: usize, sum: Lanes) {
        if let Some(&index) = self.layout.slots[slot].get(input) {
            self.sums[index] += sum;
        }
    }

    /// Adds to the sum of an input, in [`Covariance::contract_inputs`].
    #[inline(always)]
    pub fn add_input(&mut self, input: usize, sum: Lanes) {
        self.sums[self.layout.inputs[input]] += sum;
    }
}

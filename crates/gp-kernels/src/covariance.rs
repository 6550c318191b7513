//! What a family of kernels supplies: its parameters, and its mathematics a tile at a time.

use gp_simd::Lanes;

use crate::{Error, Role, RowSums, Tile};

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

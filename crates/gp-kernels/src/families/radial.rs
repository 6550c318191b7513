//! Kernels that are a function of scaled distance.

use std::marker::PhantomData;

use gp_simd::{LANES, Lanes, vectorized};

use super::rotation::Ellipsoid;
use crate::{Covariance, Error, Kernel, Role, RowSums, Signature, Slot, Tile, Values};

pub(super) const LENGTH_SCALE: usize = 0;
/// Azimuth, dip and rake.
pub(super) const ANGLES: [usize; 3] = [1, 2, 3];
const SHAPE: usize = 4;

/// A kernel as a function of r², the squared distance in length scales. [`Radial`] adds the rest.
///
/// ```
/// use gp_kernels::{Profile, Radial, Registry, testing};
///
/// struct Cauchy;
///
/// impl Profile for Cauchy {
///     const NAME: &'static str = "cauchy";
///
///     #[inline(always)]
///     fn value_and_slope(r2: f64, _shape: f64) -> (f64, f64) {
///         let k = 1.0 / (1.0 + r2);
///         (k, -k * k)
///     }
/// }
///
/// let registry = Registry::standard().with(Radial::<Cauchy>::new())?;
/// let kernel = registry.parse("2 * cauchy(length_scale=[1, 3]) + rbf(length_scale=fixed(5))")?;
/// testing::check(&kernel, &registry)?;
/// # Ok::<(), gp_kernels::Error>(())
/// ```
pub trait Profile: 'static {
    /// Its name in text.
    const NAME: &'static str;
    /// The most inputs on which it is positive definite.
    const MAX_INPUTS: usize = usize::MAX;
    /// The name of its positive shape parameter, if it has one.
    const SHAPE: Option<&'static str> = None;

    /// k and dk/d(r²). The slope at r = 0 is never used, so it may be infinite. Mark this
    /// `#[inline(always)]` and use the functions of [`simd`](crate::simd), so that it vectorises.
    fn value_and_slope(r2: f64, shape: f64) -> (f64, f64);

    /// dk/d(shape), if it has a shape.
    #[inline(always)]
    fn shape_derivative(_r2: f64, _shape: f64) -> f64 {
        0.0
    }
}

/// The family of a [`Profile`], with one length scale, one for each input, or a rotated ellipsoid.
///
/// With `azimuth`, `dip` or `rake` (degrees), the inputs are east, north and up, and the length
/// scales lie along the rotated axes. The first axis is the one that the azimuth points along,
/// clockwise from north, and that dips below the horizontal. The rake turns the others about it.
pub struct Radial<P>(PhantomData<fn() -> P>);

impl<P: Profile> Radial<P> {
    /// The family, for a [`Registry`](crate::Registry).
    pub fn new() -> Self {
        Self(PhantomData)
    }

    /// A kernel of this family.
    pub fn kernel(length_scale: impl Into<Values>) -> Kernel {
        Kernel::new(Self::new()).with("length_scale", length_scale)
    }

    #[inline(always)]
    fn shape(tile: &Tile<'_>) -> f64 {
        if P::SHAPE.is_some() { tile.value(SHAPE, 0) } else { 0.0 }
    }

    /// Writes gᵢⱼ = wᵢⱼ dk/d(r²), and returns Σⱼ wᵢⱼ kᵢⱼ and Σⱼ wᵢⱼ dk/d(shape).
    #[inline(always)]
    fn weigh_slopes(tile: &Tile<'_>, w: &[Lanes], g: &mut [Lanes]) -> (Lanes, Lanes) {
        add_squared_distances(tile, g);
        let shape = Self::shape(tile);
        let (mut values, mut shapes) = (Lanes::ZERO, Lanes::ZERO);
        for (g, w) in g.iter_mut().zip(w) {
            for i in 0..LANES {
                let r2 = g.0[i];
                let (value, slope) = P::value_and_slope(r2, shape);
                values.0[i] = w.0[i].mul_add(value, values.0[i]);
                if P::SHAPE.is_some() {
                    shapes.0[i] = w.0[i].mul_add(P::shape_derivative(r2, shape), shapes.0[i]);
                }
                g.0[i] = if r2 > 0.0 { w.0[i] * slope } else { 0.0 };
            }
        }
        (values, shapes)
    }
}

impl<P: Profile> Default for Radial<P> {
    fn default() -> Self {
        Self::new()
    }
}

impl<P: Profile> Covariance for Radial<P> {
    fn signature(&self) -> Signature {
        let mut slots = vec![Slot::per_input("length_scale", Role::Length)];
        slots
            .extend(["azimuth", "dip", "rake"].map(|name| Slot::one(name, Role::Angle).optional()));
        slots.extend(P::SHAPE.map(|name| Slot::one(name, Role::Shape)));
        Signature { name: P::NAME, slots }
    }

    fn check_inputs(&self, inputs: usize, present: &[bool]) -> Result<(), String> {
        let [azimuth, dip, rake] = ANGLES.map(|slot| present[slot]);
        let need = match inputs {
            _ if inputs > P::MAX_INPUTS => format!("is valid on at most {} inputs", P::MAX_INPUTS),
            3 => return Ok(()),
            _ if dip || rake => "needs 3 inputs for a dip or a rake".into(),
            _ if azimuth && inputs != 2 => "needs 2 or 3 inputs for an azimuth".into(),
            _ => return Ok(()),
        };
        Err(format!("{need}, and has {inputs}; choose them with `on=[…]`"))
    }

    fn fill(&self, tile: &Tile<'_>, k: &mut [Lanes]) {
        vectorized!({
            k.fill(Lanes::ZERO);
            add_squared_distances(tile, k);
            let shape = Self::shape(tile);
            for k in k {
                for entry in &mut k.0 {
                    *entry = P::value_and_slope(*entry, shape).0;
                }
            }
        });
    }

    fn diagonal(&self, tile: &Tile<'_>) -> Lanes {
        P::value_and_slope(0.0, Self::shape(tile)).0.into()
    }

    fn scaled_inputs(&self, tile: &Tile<'_>) -> Vec<Lanes> {
        let ellipsoid = Ellipsoid::of(tile);
        let along = |axis| match &ellipsoid {
            Some(ellipsoid) => ellipsoid.along(tile, axis),
            None => tile.centred_rows(axis) * tile.value(LENGTH_SCALE, axis).recip(),
        };
        (0..tile.inputs()).map(along).collect()
    }

    /// ∂r²/∂ℓₛ = −2 (xₛ − x′ₛ)² / ℓₛ³.
    fn contract(&self, tile: &Tile<'_>, w: &[Lanes], sums: &mut RowSums<'_>) -> Lanes {
        vectorized!({
            let g = &mut [Lanes::ZERO; LANES][..w.len()];
            let (values, shapes) = Self::weigh_slopes(tile, w, g);
            if P::SHAPE.is_some() {
                sums.add_parameter(SHAPE, 0, shapes);
            }
            if let Some(ellipsoid) = Ellipsoid::of(tile) {
                ellipsoid.contract(tile, g, sums);
                return values;
            }
            for input in 0..tile.inputs() {
                let (rows, mut sum) = (tile.rows(input), Lanes::ZERO);
                for (g, &column) in g.iter().zip(tile.columns(input)) {
                    let difference = rows - column;
                    sum = (difference * *g).mul_add(difference, sum);
                }
                let inverse = tile.value(LENGTH_SCALE, input).recip();
                sums.add_parameter(LENGTH_SCALE, input, sum * inverse * inverse * (-2.0 * inverse));
            }
            values
        })
    }

    /// ∂r²/∂x = 2 A (x − x′), where r² = (x − x′)ᵀ A (x − x′).
    fn contract_inputs(
        &self,
        tile: &Tile<'_>,
        w: &[Lanes],
        sums: &mut RowSums<'_>,
    ) -> Result<(), Error> {
        vectorized!({
            let g = &mut [Lanes::ZERO; LANES][..w.len()];
            Self::weigh_slopes(tile, w, g);
            let metric = Ellipsoid::of(tile).map(|ellipsoid| ellipsoid.metric());
            for input in 0..tile.inputs() {
                let (rows, mut sum) = (tile.rows(input), Lanes::ZERO);
                for (g, &column) in g.iter().zip(tile.columns(input)) {
                    sum = (rows - column).mul_add(*g, sum);
                }
                if let Some(metric) = metric {
                    for other in 0..tile.inputs() {
                        sums.add_input(other, sum * (2.0 * metric[(other, input)]));
                    }
                } else {
                    sums.add_input(input, sum * (2.0 / tile.value(LENGTH_SCALE, input).powi(2)));
                }
            }
        });
        Ok(())
    }
}

/// Subtracts before it scales, so that large coordinates keep their digits.
#[inline(always)]
fn add_squared_distances(tile: &Tile<'_>, r2: &mut [Lanes]) {
    if let Some(ellipsoid) = Ellipsoid::of(tile) {
        return ellipsoid.add_squared_distances(tile, r2);
    }
    for input in 0..tile.inputs() {
        let (rows, inverse) = (tile.rows(input), tile.value(LENGTH_SCALE, input).recip());
        for (r2, &column) in r2.iter_mut().zip(tile.columns(input)) {
            let scaled = (rows - column) * inverse;
            *r2 = scaled.mul_add(scaled, *r2);
        }
    }
}

//! A step of the walkers' covariance with their field, and its products with the step's kernel.
//!
//! With the kernel k, its slopes Sᵢ, each output's loading Pₛ and the carry C, it takes W to
//! W′ᵢₛ = Σₑ Cᵢₑ Wₑₛ + δᵢₛ Pₛ. Along each row it sums Wᵢₛ k, Pₛ k and Σᵢ Wᵢₛ Sᵢ. As separate sums these
//! are bound by their loads, so here each entry is read once.

use std::array::from_fn;

use gp_simd::{BATCH, Octet, vectorized};

use crate::Result;
use crate::tape::{Array, Inputs, Op, Pass, Var};

/// The most coordinates that a walker may have.
pub const MAX_COORDINATES: usize = 10;

/// After k, the inputs come in rows of D: S, P, the D of W and the D of C. The outputs are the D rows
/// of W′, and then those of [`Dots`].
struct Carry<const D: usize>;

type Table<T, const D: usize> = [[T; D]; D];

/// The sums along some rows, or their adjoints.
#[derive(Clone, Copy)]
struct Dots<const D: usize> {
    met: Table<Octet, D>,
    fresh: [Octet; D],
    stein: [Octet; D],
}

impl<const D: usize> Dots<D> {
    const ZERO: Self =
        Self { met: [[Octet::ZERO; D]; D], fresh: [Octet::ZERO; D], stein: [Octet::ZERO; D] };

    fn entries(&mut self) -> impl Iterator<Item = &mut Octet> {
        self.met.iter_mut().flatten().chain(&mut self.fresh).chain(&mut self.stein)
    }
}

/// The wide operands, or their adjoints.
struct Operands<T, const D: usize> {
    kernel: T,
    slopes: [T; D],
    loadings: [T; D],
    with_field: Table<T, D>,
}

impl<T, const D: usize> Operands<T, D> {
    const COUNT: usize = 1 + (2 + D) * D;

    /// Calls `next` for each in the inputs' order.
    #[inline(always)]
    fn new(mut next: impl FnMut() -> T) -> Self {
        let kernel = next();
        let (slopes, loadings) = (from_fn(|_| next()), from_fn(|_| next()));
        Self { kernel, slopes, loadings, with_field: from_fn(|_| from_fn(|_| next())) }
    }
}

/// The first `count` octets of the next array. Equal lengths let bounds checks merge.
#[inline(always)]
fn next<'a>(arrays: &mut impl Iterator<Item = &'a Array>, count: usize) -> &'a [Octet] {
    &arrays.next().map_or(&[][..], Array::octets)[..count]
}

/// An array to add to, or to overwrite.
struct Sink<'a> {
    octets: &'a mut [Octet],
    is_stale: bool,
}

impl<'a> Sink<'a> {
    #[inline(always)]
    fn next(arrays: &mut impl Iterator<Item = &'a mut Array>, count: usize) -> Self {
        let (is_stale, octets) = arrays
            .next()
            .map_or_default(|array| (std::mem::take(&mut array.is_stale), array.octets_mut()));
        Self { octets: &mut octets[..count], is_stale }
    }

    #[inline(always)]
    fn add(&mut self, place: usize, term: Octet) {
        self.octets[place] = if self.is_stale { term } else { self.octets[place] + term };
    }
}

/// A loop to D. The compiler finds the body too long to unroll for a plane, where that pays.
#[inline(always)]
fn unrolled<const D: usize>(mut body: impl FnMut(usize)) {
    if D == 2 {
        body(0);
        return body(1);
    }
    for index in 0..D {
        body(index);
    }
}

/// What an octet of rows keeps from one inducing point to the next.
struct Rows<const D: usize> {
    carry: Table<Octet, D>,
    /// In reverse, their adjoints.
    dots: Dots<D>,
    of_carry: Table<Octet, D>,
}

impl<const D: usize> Rows<D> {
    /// They leave out the octets of padding, which are zero in a stale adjoint too.
    fn all(inputs: Inputs<'_>) -> Vec<Self> {
        let entry = |i, e| inputs.get(Operands::<(), D>::COUNT + i * D + e).octets();
        let rows = |octet: usize| Self {
            carry: from_fn(|i| from_fn(|e| entry(i, e)[octet])),
            dots: Dots::ZERO,
            of_carry: Dots::ZERO.met,
        };
        (0..inputs[0].shape().0.div_ceil(BATCH)).map(rows).collect()
    }

    #[inline(always)]
    fn advance(
        &mut self,
        place: usize,
        Operands { kernel, slopes, loadings, with_field }: &Operands<&[Octet], D>,
        carried: &mut Table<&mut [Octet], D>,
    ) {
        let (Self { carry, dots, .. }, k) = (self, Octet::stream(kernel, place));
        for s in 0..D {
            let (p, mut stein) = (Octet::stream(loadings[s], place), dots.stein[s]);
            let mut w = [Octet::ZERO; D];
            dots.fresh[s] = p.mul_add(k, dots.fresh[s]);
            for i in 0..D {
                w[i] = Octet::stream(with_field[i][s], place);
                dots.met[i][s] = w[i].mul_add(k, dots.met[i][s]);
                stein = w[i].mul_add(Octet::stream(slopes[i], place), stein);
            }
            dots.stein[s] = stein;
            for i in 0..D {
                let mut sum = if i == s { p } else { Octet::ZERO };
                for e in 0..D {
                    sum = carry[i][e].mul_add(w[e], sum);
                }
                carried[i][s][place] = sum;
            }
        }
    }

    /// With the adjoints X of W′, and m, f and d of `met`, `fresh` and `stein`:
    /// W̄ₑₛ = Σᵢ Cᵢₑ Xᵢₛ + mₑₛ k + dₛ Sₑ, P̄ₛ = Xₛₛ + fₛ k, k̄ = Σ mₑₛ Wₑₛ + Σ fₛ Pₛ, S̄ₑ = Σₛ dₛ Wₑₛ, and
    /// C̄ᵢₑ = Σₛ Xᵢₛ · Wₑₛ.
    #[inline(always)]
    fn pull(
        &mut self,
        place: usize,
        Operands { kernel, slopes, loadings, with_field }: &Operands<&[Octet], D>,
        seeds: &Table<&[Octet], D>,
        adjoints: &mut Operands<Sink<'_>, D>,
    ) {
        let Self { carry, dots: Dots { met, fresh, stein }, of_carry } = self;
        let k = Octet::stream(kernel, place);
        let (mut of_kernel, mut of_slopes) = (Octet::ZERO, [Octet::ZERO; D]);
        unrolled::<D>(
            #[inline(always)]
            |s| {
                let mut x = [Octet::ZERO; D];
                for i in 0..D {
                    x[i] = Octet::stream(seeds[i][s], place);
                }
                of_kernel = fresh[s].mul_add(Octet::stream(loadings[s], place), of_kernel);
                adjoints.loadings[s].add(place, fresh[s].mul_add(k, x[s]));
                for e in 0..D {
                    let w = Octet::stream(with_field[e][s], place);
                    of_kernel = met[e][s].mul_add(w, of_kernel);
                    of_slopes[e] = stein[s].mul_add(w, of_slopes[e]);
                    let mut of_w = stein[s].mul_add(Octet::stream(slopes[e], place), met[e][s] * k);
                    for i in 0..D {
                        of_w = carry[i][e].mul_add(x[i], of_w);
                        of_carry[i][e] = w.mul_add(x[i], of_carry[i][e]);
                    }
                    adjoints.with_field[e][s].add(place, of_w);
                }
            },
        );
        adjoints.kernel.add(place, of_kernel);
        for (sink, term) in adjoints.slopes.iter_mut().zip(of_slopes) {
            sink.add(place, term);
        }
    }
}

impl<const D: usize> Op for Carry<D> {
    fn forward(&self, inputs: Inputs<'_>, outputs: &mut [Array]) -> Result<()> {
        let (shape, count) = (inputs[0].shape(), inputs[0].octets().len());
        let ((carried, sums), mut rows) = (outputs.split_at_mut(D * D), Rows::<D>::all(inputs));
        carried.iter_mut().for_each(|out| out.reshape(shape));
        vectorized!({
            let (mut inputs, mut carried) = (inputs.iter(), carried.iter_mut());
            let operands = Operands::new(|| next(&mut inputs, count));
            let mut carried = from_fn(|_| from_fn(|_| Sink::next(&mut carried, count).octets));
            for first in (0..count).step_by(count / shape.1) {
                for (place, rows) in (first..count).zip(&mut rows) {
                    rows.advance(place, &operands, &mut carried);
                }
            }
        });
        sums.iter_mut().for_each(|out| out.reshape((shape.0, 1)));
        for (octet, rows) in rows.iter_mut().enumerate() {
            for (out, sum) in sums.iter_mut().zip(rows.dots.entries()) {
                out.octets_mut()[octet] = *sum;
            }
        }
        Ok(())
    }

    fn reverse(&self, Pass { inputs, seeds, .. }: Pass<'_>, adjoints: &mut [Array]) -> Result<()> {
        let (shape, count) = (inputs[0].shape(), inputs[0].octets().len());
        let ((of_carried, of_sums), mut rows) = (seeds.split_at(D * D), Rows::<D>::all(inputs));
        let (of_operands, of_carry) = adjoints.split_at_mut(Operands::<(), D>::COUNT);
        for (octet, rows) in rows.iter_mut().enumerate() {
            for (entry, seed) in rows.dots.entries().zip(of_sums) {
                *entry = seed.as_ref().map_or(Octet::ZERO, |seed| seed.octets()[octet]);
            }
        }
        let mut zeros = Array::default();
        if of_carried.iter().any(Option::is_none) {
            zeros.reshape(shape);
        }
        vectorized!({
            let (mut inputs, mut adjoints) = (inputs.iter(), of_operands.iter_mut());
            let mut seeds = of_carried.iter().map(|seed| seed.as_ref().unwrap_or(&zeros));
            let operands = Operands::new(|| next(&mut inputs, count));
            let mut adjoints = Operands::new(|| Sink::next(&mut adjoints, count));
            let seeds = from_fn(|_| from_fn(|_| next(&mut seeds, count)));
            for first in (0..count).step_by(count / shape.1) {
                for (place, rows) in (first..count).zip(&mut rows) {
                    rows.pull(place, &operands, &seeds, &mut adjoints);
                }
            }
        });
        of_carry.iter_mut().for_each(Array::settle);
        for (octet, rows) in rows.iter().enumerate() {
            for (out, sum) in of_carry.iter_mut().zip(rows.of_carry.as_flattened()) {
                out.octets_mut()[octet] += *sum;
            }
        }
        Ok(())
    }

    fn takes_stale_adjoints(&self) -> bool {
        true
    }
}

/// Zeros in the shape of its input.
struct Zeros;

impl Op for Zeros {
    fn forward(&self, inputs: Inputs<'_>, outputs: &mut [Array]) -> Result<()> {
        outputs[0].reshape(inputs[0].shape());
        Ok(())
    }

    fn takes_stale_adjoints(&self) -> bool {
        true
    }
}

/// What a step gives. In each table the first index is a coordinate, and the second an output.
pub struct Carried<'t> {
    /// W′.
    pub with_field: Vec<Vec<Var<'t>>>,
    /// Wᵢₛ · k.
    pub met: Vec<Vec<Var<'t>>>,
    /// Pₛ · k.
    pub fresh: Vec<Var<'t>>,
    /// Σᵢ Wᵢₛ · Sᵢ.
    pub stein: Vec<Var<'t>>,
}

/// Records a step, for at most [`MAX_COORDINATES`].
pub fn carry_with_field<'t>(
    kernel: Var<'t>,
    [slopes, loadings]: [&[Var<'t>]; 2],
    [with_field, carry]: [&[Vec<Var<'t>>]; 2],
) -> Carried<'t> {
    let (tape, size) = (kernel.tape, slopes.len());
    if with_field.iter().flatten().all(|entry| entry.is_absent()) {
        let row = |i| (0..size).map(|s| f64::from(i == s) * loadings[s]).collect();
        return Carried {
            with_field: (0..size).map(row).collect(),
            met: with_field.to_vec(),
            fresh: loadings.iter().map(|loading| loading.dot(kernel)).collect(),
            stein: vec![tape.zero(); size],
        };
    }
    let written = |entry: Var<'t>| {
        if entry.is_absent() { tape.apply(Zeros, &[kernel], &[true])[0] } else { entry }
    };
    let with_field: Vec<_> = with_field.concat().into_iter().map(written).collect();
    let inputs = [&[kernel], slopes, loadings, &with_field, &carry.concat()].concat();
    let wide: Vec<bool> = (0..2 * size * (size + 1)).map(|output| output < size * size).collect();
    macro_rules! apply {
        ($($size:literal)*) => {
            match size {
                $($size => tape.apply(Carry::<$size>, &inputs, &wide),)*
                _ => tape.apply(Carry::<MAX_COORDINATES>, &inputs, &wide),
            }
        };
    }
    const { assert!(MAX_COORDINATES == 10, "each smaller size needs its place below") };
    let outputs = apply!(1 2 3 4 5 6 7 8 9);
    let rows: Vec<_> = outputs.chunks(size).map(<[_]>::to_vec).collect();
    Carried {
        with_field: rows[..size].to_vec(),
        met: rows[size..2 * size].to_vec(),
        fresh: rows[2 * size].clone(),
        stein: rows[2 * size + 1].clone(),
    }
}

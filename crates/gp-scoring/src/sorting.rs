//! A bitonic sorting network: fixed exchanges, so every lane is sorted at once and without a branch.
//!
//! It is explicit vector code, since the compiler does not find the minimum and maximum
//! instructions here by itself.

use pulp::{Simd, WithSimd};

use crate::columns::{Column, WIDTH};

/// The network has O(m log² m) exchanges, so beyond this length an ordinary sort takes over.
pub(crate) const LONGEST: usize = 4096;
/// This many columns are worked on in registers.
pub(crate) const GROUP: usize = 16;

/// Sorts each lane. The length must be a multiple of [`GROUP`]; pad with +∞.
pub(crate) fn sort(columns: &mut [Column]) {
    pulp::Arch::new().dispatch(Sort(columns));
}

struct Sort<'a>(&'a mut [Column]);

impl WithSimd for Sort<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let columns = self.0;
        in_registers::<S, true>(simd, columns);
        // Sorted runs are merged in pairs. Places past the end stand for +∞, which never moves.
        let mut run = GROUP;
        while run < columns.len() {
            for pair in columns.chunks_mut(2 * run).filter(|pair| pair.len() > run) {
                let (low, high) = pair.split_at_mut(run);
                exchange_columns(simd, low.iter_mut().rev(), high);
                let mut stride = run / 2;
                while stride >= GROUP {
                    for part in pair.chunks_mut(2 * stride).filter(|part| part.len() > stride) {
                        let (low, high) = part.split_at_mut(stride);
                        exchange_columns(simd, low.iter_mut(), high);
                    }
                    stride /= 2;
                }
                in_registers::<S, false>(simd, pair);
            }
            run *= 2;
        }
    }
}

#[inline(always)]
fn exchange_columns<'a, S: Simd>(
    simd: S,
    low: impl Iterator<Item = &'a mut Column>,
    high: &mut [Column],
) {
    for (low, high) in low.zip(high) {
        for (a, b) in vectors::<S>(low).iter_mut().zip(vectors::<S>(high)) {
            (*a, *b) = (simd.min_f64s(*a, *b), simd.max_f64s(*a, *b));
        }
    }
}

#[inline(always)]
fn vectors<S: Simd>(column: &mut Column) -> &mut [S::f64s] {
    S::as_mut_simd_f64s(&mut column.0).0
}

/// Sorts each group: from scratch if `UNSORTED`, and otherwise as the last steps of a merge.
#[inline(always)]
fn in_registers<S: Simd, const UNSORTED: bool>(simd: S, columns: &mut [Column]) {
    for group in columns.as_chunks_mut::<GROUP>().0 {
        for part in 0..WIDTH / S::F64_LANES {
            let mut x = [simd.splat_f64s(0.0); GROUP];
            for i in 0..GROUP {
                x[i] = vectors::<S>(&mut group[i])[part];
            }
            macro_rules! steps {
                ($($flip:literal),+) => {{ $(step::<S, $flip>(simd, &mut x);)+ }};
            }
            if UNSORTED {
                steps!(1, 3, 1, 7, 2, 1, 15)
            } else {
                steps!(8)
            }
            steps!(4, 2, 1);
            for i in 0..GROUP {
                vectors::<S>(&mut group[i])[part] = x[i];
            }
        }
    }
}

/// Exchanges each place i with place i xor `FLIP`.
#[inline(always)]
fn step<S: Simd, const FLIP: usize>(simd: S, x: &mut [S::f64s; GROUP]) {
    for i in 0..GROUP {
        if i < i ^ FLIP {
            (x[i], x[i ^ FLIP]) =
                (simd.min_f64s(x[i], x[i ^ FLIP]), simd.max_f64s(x[i], x[i ^ FLIP]));
        }
    }
}

//! Short fixed-length vectors with element-wise arithmetic.

use std::ops::{Add, AddAssign, Mul, MulAssign, Sub, SubAssign};

/// The length of [`Lanes`]: four AVX-512 registers, enough to hide the latency of each operation.
pub const LANES: usize = 32;
/// The length of an [`Octet`], and the number of matrices in a [`Batch`](crate::Batch).
pub const BATCH: usize = 8;

/// [`LANES`] numbers that are operated on together. Use it inside [`vectorized!`](crate::vectorized).
#[derive(Clone, Copy, Debug, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
pub struct Lanes(pub [f64; LANES]);

/// Like [`Lanes`], but one AVX-512 register long, so that a small matrix of them fits the cache.
#[derive(Clone, Copy, Debug, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
pub struct Octet(pub [f64; BATCH]);

/// Keeps LLVM from vectorising the caller's loop. It would unroll the lanes and gather across the
/// iterations instead, which is ten times slower.
#[inline(always)]
#[allow(unsafe_code, reason = "the SIMD boundary")]
fn vectorize_along_lanes() {
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    // SAFETY: there is no instruction.
    unsafe {
        std::arch::asm!("", options(nomem, nostack, preserves_flags));
    }
}

macro_rules! operator {
    ($Vector:ident, $LENGTH:ident, $Op:ident, $op:ident, $OpAssign:ident, $op_assign:ident) => {
        impl<T: Into<$Vector>> $OpAssign<T> for $Vector {
            #[inline(always)]
            fn $op_assign(&mut self, other: T) {
                vectorize_along_lanes();
                let other = other.into();
                for i in 0..$LENGTH {
                    self.0[i].$op_assign(other.0[i]);
                }
            }
        }

        impl<T: Into<$Vector>> $Op<T> for $Vector {
            type Output = Self;

            #[inline(always)]
            fn $op(mut self, other: T) -> Self {
                self.$op_assign(other);
                self
            }
        }
    };
}

macro_rules! vector {
    ($Vector:ident, $LENGTH:ident) => {
        impl $Vector {
            /// All zeros.
            pub const ZERO: Self = Self([0.0; $LENGTH]);

            /// The value `lane(i)` in lane i.
            #[inline(always)]
            pub fn from_fn(mut lane: impl FnMut(usize) -> f64) -> Self {
                vectorize_along_lanes();
                let mut lanes = Self::ZERO;
                for i in 0..$LENGTH {
                    lanes.0[i] = lane(i);
                }
                lanes
            }

            /// The start of `values`, padded with zeros if it is short.
            #[inline(always)]
            pub fn load(values: &[f64]) -> Self {
                match values.first_chunk() {
                    Some(whole) => Self(*whole),
                    None => {
                        let mut lanes = Self::ZERO;
                        lanes.0[..values.len()].copy_from_slice(values);
                        lanes
                    }
                }
            }

            /// Writes as many lanes as fit to the start of `values`.
            #[inline(always)]
            pub fn store(&self, values: &mut [f64]) {
                match values.first_chunk_mut() {
                    Some(whole) => *whole = self.0,
                    None => values.copy_from_slice(&self.0[..values.len()]),
                }
            }

            /// Applies `function` to each lane.
            #[inline(always)]
            pub fn map(self, function: impl Fn(f64) -> f64) -> Self {
                Self::from_fn(
                    #[inline(always)]
                    |i| function(self.0[i]),
                )
            }

            /// `self · factor + term`, rounded once.
            #[inline(always)]
            pub fn mul_add(self, factor: impl Into<Self>, term: Self) -> Self {
                let factor = factor.into();
                Self::from_fn(
                    #[inline(always)]
                    |i| self.0[i].mul_add(factor.0[i], term.0[i]),
                )
            }

            /// The sum of the lanes, in the same order on every CPU.
            #[inline(always)]
            pub fn sum(self) -> f64 {
                let mut partial = self.0;
                for width in [16, 8, 4, 2, 1] {
                    for i in 0..if width < $LENGTH { width } else { 0 } {
                        partial[i] += partial[i + width];
                    }
                }
                partial[0]
            }
        }

        impl From<f64> for $Vector {
            #[inline(always)]
            fn from(value: f64) -> Self {
                Self([value; $LENGTH])
            }
        }

        operator!($Vector, $LENGTH, Add, add, AddAssign, add_assign);
        operator!($Vector, $LENGTH, Sub, sub, SubAssign, sub_assign);
        operator!($Vector, $LENGTH, Mul, mul, MulAssign, mul_assign);
    };
}

vector!(Lanes, LANES);
vector!(Octet, BATCH);

impl Octet {
    /// `values[place]`, for a loop that reads more slices in order than the CPU follows by itself.
    /// It also asks for a later one to be brought to the cache.
    #[inline(always)]
    #[allow(unsafe_code, reason = "the SIMD boundary")]
    pub fn stream(values: &[Self], place: usize) -> Self {
        #[cfg(target_arch = "x86_64")]
        // SAFETY: every x86-64 has the instruction, and it is a hint that takes any address.
        unsafe {
            use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
            _mm_prefetch::<_MM_HINT_T0>(values.as_ptr().wrapping_add(place + 8).cast());
        }
        values[place]
    }
}

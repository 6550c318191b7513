//! Plain decimals such as `-12.345`, read with AVX2.
//!
//! This is the fast path for most cells. What it gives is rounded correctly, and what it cannot be
//! sure of it leaves to the general parser.

use std::arch::x86_64::__m256i;
use std::ops::Range;

use pulp::cast;
use pulp::x86::V3;

/// The cells whose digits are divided together.
const BATCH: usize = 64;
/// A cell is read from the vector that ends where it does.
const WIDTH: usize = 32;
/// With no more, both the digits and the power of ten are exact in the arithmetic below.
const MOST_DIGITS: usize = 22;

/// What the digits are divided by, for each number of places. `WIDTH` stands for no decimal mark.
const POWERS: [f64; WIDTH + 1] = {
    let (mut powers, mut places) = ([1.0; WIDTH + 1], 1);
    while places <= MOST_DIGITS {
        powers[places] = 10.0 * powers[places - 1];
        places += 1;
    }
    powers
};

/// Sets each of `values` to its cell of `text` if that is a minus, up to 22 digits and at most one
/// decimal `mark`. Any other becomes NaN, or stays as it is on an older CPU.
pub(super) fn parse(
    text: &[u8],
    mut cells: impl Iterator<Item = Range<usize>>,
    mark: u8,
    values: &mut [f64],
) {
    let Some(simd) = V3::try_new() else { return };
    simd.vectorize(
        #[inline(always)]
        move || {
            let (mut groups, mut powers) = ([[0; BATCH]; 3], [0.0; BATCH]);
            for values in values.chunks_mut(BATCH) {
                let count = values.len().min(BATCH);
                for (i, cell) in (0..count).zip(&mut cells) {
                    ([groups[0][i], groups[1][i], groups[2][i]], powers[i]) =
                        digits(simd, text, cell, mark).unwrap_or(([0; 3], f64::NAN));
                }
                for i in 0..count {
                    values[i] = quotient([groups[0][i], groups[1][i], groups[2][i]], powers[i]);
                }
            }
        },
    );
}

/// A cell's digits as three numbers of eight, and the signed power of ten that divides them.
#[inline(always)]
fn digits(simd: V3, text: &[u8], cell: Range<usize>, mark: u8) -> Option<([i32; 3], f64)> {
    let (avx2, each) = (simd.avx2, |byte: u8| cast::<_, __m256i>([byte; WIDTH]));
    let window: &[u8; WIDTH + 1] = text[..cell.end].last_chunk()?;
    let (bytes, moved) =
        (cast(*window.last_chunk::<WIDTH>()?), cast(*window.first_chunk::<WIDTH>()?));
    let minus = *text.get(cell.start)? == b'-';
    let length = (cell.end - cell.start).wrapping_sub(usize::from(minus));

    let marks = avx2._mm256_movemask_epi8(avx2._mm256_cmpeq_epi8(bytes, each(mark)));
    let has_mark = (marks.leading_zeros() as usize) < length;
    let places = if has_mark { marks.leading_zeros() as usize } else { WIDTH };
    let count = length.wrapping_sub(usize::from(has_mark));
    if !(1..=MOST_DIGITS).contains(&count) {
        return None;
    }
    // The whole part moves up a byte, over the mark, and what comes before it becomes 0.
    let joined = avx2._mm256_blendv_epi8(moved, bytes, last_bytes(places)?);
    let digits =
        avx2._mm256_and_si256(avx2._mm256_sub_epi8(joined, each(b'0')), last_bytes(count)?);
    if avx2._mm256_movemask_epi8(avx2._mm256_adds_epu8(digits, each(0x80 - 10))) != 0 {
        return None;
    }
    let twos = avx2._mm256_maddubs_epi16(digits, cast([[10u8, 1]; 16]));
    let fours = avx2._mm256_madd_epi16(twos, cast([[100i16, 1]; 8]));
    let fours = avx2._mm256_packus_epi32(fours, fours);
    let eights: [i32; 8] = cast(avx2._mm256_madd_epi16(fours, cast([[10_000i16, 1]; 8])));
    let power = f64::from_bits(POWERS[places].to_bits() | u64::from(minus) << 63);
    Some(([eights[1], eights[4], eights[5]], power))
}

/// A vector whose last `count` bytes are set.
#[inline(always)]
fn last_bytes(count: usize) -> Option<__m256i> {
    static STEP: [[u8; WIDTH]; 2] = [[0; WIDTH], [0xff; WIDTH]];
    Some(cast(*STEP.as_flattened()[count..].first_chunk::<WIDTH>()?))
}

/// (10¹⁶ a + 10⁸ b + c) / `power`, or NaN if that is too near the middle of two floats to round.
#[inline(always)]
fn quotient([a, b, c]: [i32; 3], power: f64) -> f64 {
    // The numerator is exactly `high + low`.
    let upper = f64::from(a).mul_add(1e8, f64::from(b));
    let high = upper.mul_add(1e8, f64::from(c));
    let low = upper.mul_add(1e8, -high) + f64::from(c);
    // `rough + rest` is within 10⁻³⁰ of the quotient, relative to its size.
    let inverse = 1.0 / power;
    let rough = high * inverse;
    let rest = (rough.mul_add(-power, high) + low) * inverse;
    let (below, above) = (rough + rough.mul_add(-1e-27, rest), rough + rough.mul_add(1e-27, rest));
    if below == above { below.copysign(power) } else { f64::NAN }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng, rngs::StdRng};

    use super::*;

    /// Reads a cell that follows other digits, as in a table.
    fn read(cell: &str) -> f64 {
        let (text, mut value) = (format!("{}.5,{cell}\n", "9".repeat(32)), [f64::NAN]);
        parse(text.as_bytes(), std::iter::once(35..text.len() - 1), b'.', &mut value);
        value[0]
    }

    #[test]
    fn random_decimals_round_as_the_standard_library_does() {
        let (mut rng, mut declined) = (StdRng::seed_from_u64(0), 0);
        for _ in 0..500_000 {
            let length = rng.random_range(1..=22);
            let mut cell: String = (0..length).map(|_| rng.random_range('0'..='9')).collect();
            let zeros = rng.random_range(0..length) * usize::from(rng.random_bool(0.2));
            cell.replace_range(..zeros, &"0".repeat(zeros));
            cell.insert_str(rng.random_range(0..=length), [".", ".", ""][length % 3]);
            cell.insert_str(0, if rng.random() { "-" } else { "" });
            let (value, expected) = (read(&cell), cell.parse::<f64>().unwrap());
            assert!(value.is_nan() || value.to_bits() == expected.to_bits(), "{cell}");
            declined += usize::from(value.is_nan() && expected.abs() < 1e14);
        }
        assert!(declined == 0 || !V3::is_available(), "{declined}");
    }

    #[test]
    fn ties_and_other_forms_are_left_to_the_general_parser() {
        let ties = ["9007199254740993", "4503599627370496.5", "1125899906842624.125"];
        let others = ["", "-", ".", "-.", "1.2.3", "1-2", "--1", "1e5", "1,5", "1 2", "1/2", "é"];
        for cell in ties.into_iter().chain(others).chain(["12345678901234567890123"]) {
            assert!(read(cell).is_nan(), "{cell}");
        }
        for (cell, nearest) in [("4503599627370496.500001", 1.0), ("4503599627370496.499999", 0.0)]
        {
            assert!(read(cell) == 2f64.powi(52) + nearest || !V3::is_available(), "{cell}");
        }
    }
}

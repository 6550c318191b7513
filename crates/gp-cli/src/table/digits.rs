//! The fast path for cells such as `-12.345`, where most of the time of reading a table goes.
//!
//! A general parser branches on the sign and on each digit, and mispredicts often. This one reads
//! eight digits to a word and several cells to a vector, and leaves to the general one whatever it
//! cannot round correctly.

use std::ops::Range;

use gp_simd::vectorized;

/// The number of cells that are converted together.
pub(super) const BATCH: usize = 64;
const ONES: u64 = u64::MAX / 255;
const ZEROS: u64 = ONES * b'0' as u64;
/// More digits could overflow a `u64`.
const MOST_DIGITS: u64 = 19;

/// Writes the number in each of up to [`BATCH`] cells of `text`, or NaN. It reads the bytes around a
/// cell, so it gives up near the ends of the text.
pub(super) fn plain_decimals(
    text: &[u8],
    cells: impl Iterator<Item = Range<usize>>,
    mark: u8,
    out: &mut [f64],
) {
    let [mut signs, mut lengths, mut heads, mut far, mut middle, mut near] = [[0u64; BATCH]; 6];
    for (i, cell) in (0..BATCH).zip(cells) {
        let around = cell.end.checked_sub(24).and_then(|from| text.get(from..cell.end + 16));
        if let Some(around) = around.and_then(<[u8]>::first_chunk::<40>) {
            let word =
                |at: usize| around[at..].first_chunk().map_or(0, |&word| u64::from_le_bytes(word));
            // A longer cell counts as empty.
            let start = 24usize.checked_sub(cell.len()).unwrap_or(24);
            let sign = usize::from(around[start] == b'-');
            (signs[i], lengths[i]) = (sign as u64, 24usize.saturating_sub(start + sign) as u64);
            (heads[i], far[i], middle[i], near[i]) =
                (word(start + sign), word(0), word(8), word(16));
        }
    }
    let values = vectorized!({
        let mut values = [0.0; BATCH];
        for i in 0..BATCH {
            let size = convert(heads[i], [far[i], middle[i], near[i]], lengths[i], mark);
            values[i] = f64::from_bits(size.to_bits() | signs[i] << 63);
        }
        values
    });
    out.copy_from_slice(&values[..out.len()]);
}

/// The number without its sign, from its first 8 bytes, its last 24 and its length. It has no
/// branch and no table, which would keep it from being vectorised.
#[inline(always)]
fn convert(head: u64, [far, middle, near]: [u64; 3], length: u64, mark: u8) -> f64 {
    let stops = non_digits(head ^ ZEROS);
    let leading_digits = (((stops.wrapping_sub(1) & !stops) >> 7) & ONES).wrapping_mul(ONES) >> 56;
    let whole_length = length.min(leading_digits);
    let whole = eight_digits((head ^ ZEROS) << ((64 - 8 * whole_length) % 64));
    let marked =
        (whole_length == length) | ((head >> (8 * whole_length % 64)) & 0xff == u64::from(mark));

    let places = (length - whole_length).saturating_sub(1);
    let (far, middle, near) = (
        last(far, places.saturating_sub(16)),
        last(middle, places.saturating_sub(8)),
        last(near, places),
    );
    let fraction = eight_digits(far)
        .wrapping_mul(10u64.pow(16))
        .wrapping_add(eight_digits(middle) * 10u64.pow(8) + eight_digits(near));
    let factor = |bit: u32| if places & u64::from(bit) == 0 { 1.0 } else { 10u64.pow(bit) as f64 };
    let power = factor(1) * factor(2) * factor(4) * factor(8) * factor(16);
    let fits = (places <= MOST_DIGITS) & (whole as f64 * power < 1e19);
    let size = divide(whole.wrapping_mul(integer(power)).wrapping_add(fraction), power);
    let digits_only = non_digits(far) | non_digits(middle) | non_digits(near) == 0;
    if (whole_length > 0) & marked & digits_only & fits { size } else { f64::NAN }
}

/// A whole float from 1 to 2⁶⁴, as an integer. `as` would add checks that do not vectorise.
#[inline(always)]
fn integer(value: f64) -> u64 {
    (value.to_bits() << 11 | 1 << 63) >> (1086u64.wrapping_sub(value.to_bits() >> 52) % 64)
}

/// The values of the last `count` digits of a word, with zeros before them.
#[inline(always)]
fn last(word: u64, count: u64) -> u64 {
    let half = 4 * count.min(8);
    (word ^ ZEROS) & !(u64::MAX >> half >> half)
}

/// The top bit of the first byte above 9, and perhaps of later ones.
#[inline(always)]
fn non_digits(values: u64) -> u64 {
    (values.wrapping_add(ONES * (127 - 9)) | values) & (ONES * 128)
}

/// Joins neighbouring digits into pairs, then fours, then eight. The first digit is the lowest byte.
#[inline(always)]
fn eight_digits(values: u64) -> u64 {
    let pairs = (values.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    fours.wrapping_mul(10_000 << 32 | 1) >> 32
}

/// The correctly rounded quotient, or NaN if it is too close to a tie to tell. The remainder of a
/// rounded quotient is exact, so the correction is good to a few units in its own last place.
#[inline(always)]
fn divide(numerator: u64, power: f64) -> f64 {
    let (high, low) = ((numerator & !0x7ff) as f64, (numerator & 0x7ff) as f64);
    let rounded = high + low;
    let quotient = rounded / power;
    let correction = (quotient.mul_add(-power, rounded) + (low - (rounded - high))) / power;
    let least = quotient + (1.0 - 1e-14) * correction;
    if least == quotient + (1.0 + 1e-14) * correction { least } else { f64::NAN }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng, rngs::StdRng};

    fn parse(cell: &str) -> Option<f64> {
        let (padding, mut value) = ("9".repeat(24), [0.0]);
        let text = format!("{padding}{cell}{padding}");
        super::plain_decimals(
            text.as_bytes(),
            std::iter::once(24..24 + cell.len()),
            b'.',
            &mut value,
        );
        Some(value[0]).filter(|value| !value.is_nan())
    }

    #[test]
    fn it_agrees_with_the_standard_parser_to_the_bit() {
        let (mut rng, mut taken) = (StdRng::seed_from_u64(1), 0);
        for _ in 0..300_000 {
            let mut digits = |most| -> String {
                (0..rng.random_range(1..=most)).map(|_| rng.random_range('0'..='9')).collect()
            };
            let cell = format!("{}.{}", digits(9), digits(20));
            for cell in [&cell, &format!("-{cell}"), &cell.replace('.', "")] {
                if let Some(value) = parse(cell) {
                    assert_eq!(value.to_bits(), cell.parse::<f64>().unwrap().to_bits(), "{cell}");
                    taken += 1;
                }
            }
        }
        assert!(taken > 300_000, "{taken}");
    }

    #[test]
    fn it_leaves_the_rest_alone() {
        for cell in [
            "", "-", ".", "1e5", "1.5e3", "1.2.3", "1,5", "1.5 ", "--1", "1.:", "1./", "1.é",
            "2024-01",
        ] {
            assert_eq!(parse(cell), None, "{cell}");
        }
    }
}

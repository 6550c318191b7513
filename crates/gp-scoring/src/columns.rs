//! Work on the members of several cases at once, a case to a vector lane.

/// The number of cases at a time: one AVX-512 register, which keeps 1,000 members near the L1 cache.
pub(crate) const WIDTH: usize = 8;

/// One value for each of [`WIDTH`] cases.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub(crate) struct Column(pub [f64; WIDTH]);

impl Column {
    /// Combines two columns lane by lane.
    #[inline(always)]
    pub fn zip(mut self, other: Self, combine: impl Fn(f64, f64) -> f64) -> Self {
        for lane in 0..WIDTH {
            self.0[lane] = combine(self.0[lane], other.0[lane]);
        }
        self
    }

    /// Applies a function to each lane.
    #[inline(always)]
    pub fn map(self, function: impl Fn(f64) -> f64) -> Self {
        self.zip(
            self,
            #[inline(always)]
            |value, _| function(value),
        )
    }

    #[inline(always)]
    pub fn add(self, other: Self) -> Self {
        self.zip(other, |a, b| a + b)
    }

    /// Writes as many lanes as `out` holds.
    #[inline(always)]
    pub fn store(self, out: &mut [f64]) {
        match out.first_chunk_mut() {
            Some(whole) => *whole = self.0,
            None => out.copy_from_slice(&self.0[..out.len()]),
        }
    }
}

/// Transposes the first rows of `rows`, each as long as `columns`. If there are fewer than
/// [`WIDTH`], the last one is repeated.
// Inlined among AVX-512 code, this loop becomes scatter instructions, which are far slower.
#[inline(never)]
pub(crate) fn transpose(rows: &[f64], columns: &mut [Column]) {
    let length = columns.len();
    let mut lanes = [&rows[..length]; WIDTH];
    for (lane, row) in lanes.iter_mut().enumerate() {
        *row = &rows[(lane * length).min(rows.len() - length)..][..length];
    }
    // Squares of two by two take half the loads and stores.
    let (pairs, last) = columns.as_chunks_mut::<2>();
    for (k, rows) in lanes.as_chunks::<2>().0.iter().enumerate() {
        let squares = rows[0].as_chunks().0.iter().zip(rows[1].as_chunks().0);
        for ([left, right], (&[a, b], &[c, d])) in pairs.iter_mut().zip(squares) {
            left.0.as_chunks_mut().0[k] = [a, c];
            right.0.as_chunks_mut().0[k] = [b, d];
        }
    }
    for column in last {
        for (value, row) in column.0.iter_mut().zip(&lanes) {
            *value = row[length - 1];
        }
    }
}

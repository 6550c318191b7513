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
#[inline(always)]
pub(crate) fn transpose(rows: &[f64], columns: &mut [Column]) {
    let length = columns.len();
    let mut lanes = [&rows[..length]; WIDTH];
    for (lane, row) in lanes.iter_mut().enumerate() {
        *row = &rows[(lane * length).min(rows.len() - length)..][..length];
    }
    for (j, column) in columns.iter_mut().enumerate() {
        for (value, row) in column.0.iter_mut().zip(lanes) {
            *value = row[j];
        }
    }
}

/// Batcher's odd–even merge sort: a fixed list of exchanges, so every lane is sorted without a branch.
#[derive(Clone, Debug)]
pub(crate) struct SortingNetwork {
    size: usize,
    exchanges: Vec<(u16, u16)>,
}

impl SortingNetwork {
    /// The network has O(m log² m) exchanges, so beyond this an ordinary sort takes over.
    pub const LARGEST: usize = 2048;

    pub fn new(size: usize) -> Self {
        let mut network = Self { size, exchanges: Vec::new() };
        network.add_sort(0, size.next_power_of_two());
        network
    }

    /// Depth first, so that consecutive exchanges touch memory that is in the cache.
    fn add_sort(&mut self, start: usize, length: usize) {
        if length > 1 && start < self.size {
            self.add_sort(start, length / 2);
            self.add_sort(start + length / 2, length / 2);
            if start + length / 2 < self.size {
                self.add_merge(start, length, 1);
            }
        }
    }

    /// Merges the sorted halves of every `stride`-th element.
    fn add_merge(&mut self, start: usize, length: usize, stride: usize) {
        if 2 * stride >= length {
            return self.add_exchange(start, start + stride);
        }
        self.add_merge(start, length, 2 * stride);
        self.add_merge(start + stride, length, 2 * stride);
        for i in (start + stride..start + length - stride).step_by(2 * stride) {
            self.add_exchange(i, i + stride);
        }
    }

    /// Places past the end stand for +∞, which never moves.
    fn add_exchange(&mut self, low: usize, high: usize) {
        if high < self.size {
            self.exchanges.push((low as u16, high as u16));
        }
    }

    #[inline(always)]
    pub fn sort(&self, columns: &mut [Column]) {
        for &(low, high) in &self.exchanges {
            let (a, b) = (columns[usize::from(low)], columns[usize::from(high)]);
            columns[usize::from(low)] = a.zip(b, |a, b| if a < b { a } else { b });
            columns[usize::from(high)] = a.zip(b, |a, b| if a > b { a } else { b });
        }
    }
}

//! The sparse stand-in for L⁻¹, by columns. Their products are the entries of the precision.

use nalgebra::DMatrix;

#[derive(Debug)]
pub struct SparseInverse {
    /// Where each column's entries start, and where the last one's end.
    starts: Vec<usize>,
    rows: Vec<u32>,
    values: Vec<f64>,
}

impl SparseInverse {
    /// From each entry's row, column and value.
    pub fn new(order: usize, chunks: Vec<Vec<(u32, u32, f64)>>) -> Self {
        let mut starts = vec![0; order + 1];
        chunks.iter().flatten().for_each(|&(_, column, _)| starts[column as usize + 1] += 1);
        (0..order).for_each(|column| starts[column + 1] += starts[column]);
        let (mut rows, mut values) = (vec![0; starts[order]], vec![0.0; starts[order]]);
        let mut ends = starts.clone();
        for (row, column, value) in chunks.into_iter().flatten() {
            let end = &mut ends[column as usize];
            (rows[*end], values[*end]) = (row, value);
            *end += 1;
        }
        Self { starts, rows, values }
    }

    /// The rows and values of one column.
    pub fn column(&self, column: usize) -> impl Iterator<Item = (usize, f64)> {
        let entries = self.starts[column]..self.starts[column + 1];
        entries.map(|entry| (self.rows[entry] as usize, self.values[entry]))
    }

    /// L⁻ᵀ B.
    pub fn finish(&self, b: &DMatrix<f64>) -> DMatrix<f64> {
        DMatrix::from_fn(b.nrows(), b.ncols(), |i, j| {
            self.column(i).map(|(row, value)| value * b[(row, j)]).sum()
        })
    }

    /// Some columns, in full.
    pub fn select_columns(&self, columns: &[usize]) -> DMatrix<f64> {
        let mut dense = DMatrix::zeros(self.starts.len() - 1, columns.len());
        for (place, &column) in columns.iter().enumerate() {
            self.column(column).for_each(|(row, value)| dense[(row, place)] = value);
        }
        dense
    }

    /// Adds the products of some columns to the lower triangle of `sums`.
    pub fn add_products(&self, columns: &[usize], sums: &mut DMatrix<f64>) {
        let placed = |(place, &column)| self.column(column).map(move |(row, x)| (row, place, x));
        let mut entries: Vec<(usize, usize, f64)> =
            columns.iter().enumerate().flat_map(placed).collect();
        entries.sort_unstable_by_key(|&(row, place, _)| (row, place));
        for row in entries.chunk_by(|a, b| a.0 == b.0) {
            for (first, &(_, j, b)) in row.iter().enumerate() {
                row[first..].iter().for_each(|&(_, i, a)| sums[(i, j)] += a * b);
            }
        }
    }
}

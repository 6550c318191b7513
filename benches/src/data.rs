//! The data sets in `xtask/data`.

use std::path::Path;

use anyhow::{Context, Result};
use gp_cli::table::{Block, Table};
use gp_core::nalgebra::DMatrix;

/// The rows of one file.
#[derive(Clone)]
pub struct Csv(Block);

/// Inputs, with a row for each point, and their targets.
#[derive(Clone)]
pub struct Data {
    /// The inputs.
    pub x: DMatrix<f64>,
    /// The targets.
    pub y: Vec<f64>,
}

impl Csv {
    /// Reads `xtask/data/{name}.csv`.
    pub fn open(name: &str) -> Result<Self> {
        Self::at(&Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("../xtask/data/{name}.csv")))
    }

    /// Reads any file.
    pub fn at(path: &Path) -> Result<Self> {
        Ok(Self(Table::open(path, &[], Default::default())?.read_all()?))
    }

    /// The rows in which a column holds this text.
    pub fn filter(&self, column: &str, text: &str) -> Result<Self> {
        let (column, mut kept) = (self.0.header().column(column)?, self.0.clone());
        kept.retain(|row| self.0.bytes(row, column) == text.as_bytes());
        Ok(Self(kept))
    }

    /// One column.
    pub fn numbers(&self, column: &str) -> Result<Vec<f64>> {
        Ok(self.0.numbers(self.0.header().column(column)?)?)
    }

    /// A column of text, as each row's place among `names`.
    pub fn classes(&self, column: &str, names: &[&str]) -> Result<Vec<f64>> {
        let column = self.0.header().column(column)?;
        let class = |row| {
            let place = names.iter().position(|name| name.as_bytes() == self.0.bytes(row, column));
            Ok(place.with_context(|| format!("row {row} is none of {names:?}"))? as f64)
        };
        (0..self.0.rows()).map(class).collect()
    }

    /// Several columns.
    pub fn matrix(&self, columns: &[&str]) -> Result<DMatrix<f64>> {
        let values = columns.iter().map(|name| self.numbers(name)).collect::<Result<Vec<_>>>()?;
        Ok(DMatrix::from_vec(self.0.rows(), columns.len(), values.concat()))
    }

    /// These inputs and this target.
    pub fn data(&self, inputs: &[&str], target: &str) -> Result<Data> {
        Ok(Data { x: self.matrix(inputs)?, y: self.numbers(target)? })
    }
}

impl Data {
    /// The rows whose positions pass `keep`.
    pub fn select(&self, keep: impl Fn(usize) -> bool) -> Self {
        let rows: Vec<usize> = (0..self.y.len()).filter(|&row| keep(row)).collect();
        Self { x: self.x.select_rows(&rows), y: rows.iter().map(|&row| self.y[row]).collect() }
    }

    /// The same rows, as gp-deep takes them.
    pub fn for_network(&self) -> gp_deep::Data<'_> {
        gp_deep::Data::new(&self.x, &self.y)
    }

    /// `count` queries: its inputs, over and over.
    pub fn queries(&self, count: usize) -> DMatrix<f64> {
        DMatrix::from_fn(count, self.x.ncols(), |row, input| self.x[(row % self.x.nrows(), input)])
    }

    /// Its inputs less `basis`'s means, over `basis`'s population standard deviations.
    pub fn standardized_by(&self, basis: &Self) -> Self {
        let mut x = self.x.clone();
        for (mut column, basis) in x.column_iter_mut().zip(basis.x.column_iter()) {
            column.add_scalar_mut(-basis.mean());
            column.unscale_mut(basis.variance().sqrt());
        }
        Self { x, y: self.y.clone() }
    }
}

/// Acceleration in g against time in ms.
pub fn motorcycle() -> Result<Data> {
    Csv::open("mcycle")?.data(&["time_ms"], "accel_g")
}

/// Monthly CO₂ in ppm against the year, from 1958 to 2001.
pub fn mauna_loa() -> Result<Data> {
    Csv::open("co2_monthly_1958_2001")?.data(&["year"], "co2")
}

/// The first `rows` training rows of California housing, and all the test rows, in raw units.
pub fn california(rows: usize) -> Result<(Data, Data)> {
    let inputs = [
        "med_inc",
        "house_age",
        "ave_rooms",
        "ave_bedrms",
        "population",
        "ave_occup",
        "latitude",
        "longitude",
    ];
    let read = |name| Csv::open(name)?.data(&inputs, "med_house_val");
    Ok((read("california_train")?.select(|row| row < rows), read("california_test")?))
}

/// [`california`], with the inputs standardised on those training rows.
pub fn standardized_california(rows: usize) -> Result<(Data, Data)> {
    let (train, test) = california(rows)?;
    Ok((train.standardized_by(&train), test.standardized_by(&train)))
}

//! Reads the repository's sample data.

use std::error::Error;

use gp_core::nalgebra::DMatrix;

/// The named inputs, with a row for each point, and the target, from `xtask/data`.
pub fn read(
    file: &str,
    inputs: &[&str],
    target: &str,
) -> Result<(DMatrix<f64>, Vec<f64>), Box<dyn Error>> {
    let mut reader =
        csv::Reader::from_path(format!("{}/../../xtask/data/{file}", env!("CARGO_MANIFEST_DIR")))?;
    let header = reader.headers()?.clone();
    let rows: Vec<csv::StringRecord> = reader.records().collect::<Result<_, _>>()?;
    let column = |name: &str| -> Result<Vec<f64>, Box<dyn Error>> {
        let place = header.iter().position(|known| known == name).ok_or("no such column")?;
        rows.iter().map(|row| Ok(row[place].parse()?)).collect()
    };
    let columns: Vec<Vec<f64>> =
        inputs.iter().map(|name| column(name)).collect::<Result<_, _>>()?;
    Ok((DMatrix::from_vec(rows.len(), inputs.len(), columns.concat()), column(target)?))
}

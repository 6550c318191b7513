//! Which columns of a training table a model reads.

use std::collections::BTreeMap;

use super::Args;
use crate::error::{Error, Result};
use crate::model::{Columns, Input};
use crate::table::{Block, Header, Kind};
use crate::text::{list, quote};

const CATEGORIES: &str = "--inputs can name one of text, as a category";

pub fn choose(
    block: &Block,
    args: &Args,
    noise: Option<&str>,
    notes: &mut Vec<String>,
) -> Result<Columns> {
    let (header, names) = (block.header(), block.header().names());
    let target = header.column(&args.target)?;
    let noise = noise.map(|name| header.column(name)).transpose()?;
    if noise == Some(target) {
        return Err(Error::option("--noise", "the target cannot be its own variance"));
    }
    let pair = |(input, sd): &(String, String)| Ok((header.column(input)?, header.column(sd)?));
    let sds: Result<Vec<_>> = args.network.input_sd.iter().map(pair).collect();
    let sds = sds.map_err(|error| Error::option("--input-sd", error))?;
    let columns = if args.inputs.is_empty() {
        let taken: Vec<usize> =
            sds.iter().map(|&(_, sd)| sd).chain(noise).chain([target]).collect();
        default_inputs(block, &taken, notes)?
    } else {
        named_inputs(header, &args.inputs, target)?
    };
    let mut inputs = Vec::new();
    for column in columns {
        let made = Input::of(block, column)?;
        if made[0].level().is_some() {
            let name = quote(&names[column]);
            notes.push(format!("{name} is categorical, with {} levels", made.len()));
        }
        inputs.extend(made);
    }
    let mut input_sds = BTreeMap::new();
    for (input, sd) in sds {
        let place = inputs.iter().position(|other| other.name == names[input]);
        let is_new = |place| input_sds.insert(place, names[sd].clone()).is_none();
        if sd == target || sd == input || !place.is_some_and(is_new) {
            let rule = "must be an input, named once, with a column of its own for its sd";
            return Err(Error::option("--input-sd", format!("{} {rule}", quote(&names[input]))));
        }
    }
    let noise = noise.map(|column| names[column].clone());
    Ok(Columns { target: names[target].clone(), inputs, input_sds, noise })
}

fn named_inputs(header: &Header, asked: &[String], target: usize) -> Result<Vec<usize>> {
    let mut columns = Vec::new();
    for name in asked {
        let column = header.column(name)?;
        if column == target || columns.contains(&column) {
            let problem = format!("{} is the target, or is named twice", quote(name));
            return Err(Error::option("--inputs", problem));
        }
        columns.push(column);
    }
    Ok(columns)
}

/// The columns of numbers or dates that are not `taken`.
fn default_inputs(block: &Block, taken: &[usize], notes: &mut Vec<String>) -> Result<Vec<usize>> {
    let (file, names) = (block.header().file(), block.header().names());
    let (mut kept, mut left_out) = (Vec::new(), Vec::new());
    for (column, name) in names.iter().enumerate().filter(|(column, _)| !taken.contains(column)) {
        if !name.is_empty() && matches!(block.kind(column), Kind::Number | Kind::Date) {
            kept.push(column);
        } else {
            left_out.push(name);
        }
    }
    if kept.is_empty() {
        let problem = format!("{file} has no column of numbers or dates besides the target");
        return Err(Error::Input(problem).advise(CATEGORIES));
    }
    if !left_out.is_empty() {
        let names = list(&left_out);
        notes.push(format!(
            "columns left out for having no name, numbers or dates: {names}; {CATEGORIES}"
        ));
    }
    for &column in &kept {
        let values = block
            .numbers(column)
            .map_err(|error| error.advise("or choose the inputs with --inputs"))?;
        if kept.len() > 1 && are_row_numbers(&values, block) {
            let name = quote(&names[column]);
            notes.push(format!(
                "the input {name} looks like a row number; --inputs can leave it out"
            ));
        }
    }
    Ok(kept)
}

/// Whether values count up from the start by one a row, or by one a line where rows were left out.
fn are_row_numbers(values: &[f64], block: &Block) -> bool {
    let counts = |row: usize| {
        let (step, lines) = (values[row] - values[row - 1], block.line(row) - block.line(row - 1));
        step.fract() == 0.0 && (1.0..=lines as f64).contains(&step)
    };
    values.len() > 4 && values[0] < block.line(0) as f64 && (1..values.len()).all(counts)
}

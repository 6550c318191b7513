//! Which columns of a training table a model reads.

use std::collections::BTreeMap;

use super::Args;
use crate::error::{Error, Result};
use crate::model::{Columns, Input};
use crate::table::{Block, Kind};
use crate::text::{list, quote};

pub fn choose(
    block: &Block,
    args: &Args,
    noise: Option<&str>,
    notes: &mut Vec<String>,
) -> Result<Columns> {
    let (header, names) = (block.header(), block.header().names());
    let (target, noise) =
        (header.column(&args.target)?, noise.map(|name| header.column(name)).transpose()?);
    if noise == Some(target) {
        return Err(Error::option("--noise", "the target cannot be its own variance"));
    }
    let sds = args
        .network
        .input_sd
        .iter()
        .map(|(input, sd)| Ok((header.column(input)?, header.column(sd)?)));
    let sds =
        sds.collect::<Result<Vec<_>>>().map_err(|error| Error::option("--input-sd", error))?;
    let mut inputs: Vec<usize> =
        args.inputs.iter().map(|name| header.column(name)).collect::<Result<_>>()?;
    if let Some(place) = (0..inputs.len())
        .find(|&place| inputs[place] == target || inputs[..place].contains(&inputs[place]))
    {
        return Err(Error::option(
            "--inputs",
            format!("{} is the target, or is named twice", quote(&names[inputs[place]])),
        ));
    }
    if inputs.is_empty() {
        let is_free = |column| {
            column != target && Some(column) != noise && sds.iter().all(|&(_, sd)| sd != column)
        };
        inputs = default_inputs(block, is_free, notes)?;
    }
    if inputs.is_empty() {
        return Err(Error::Input(format!(
            "{} has no column of numbers or dates besides the target",
            header.file()
        )));
    }
    let inputs = inputs.into_iter().map(|column| Input::of(block, column));
    let inputs = inputs.collect::<Result<Vec<_>>>()?;
    for levels in inputs.iter().filter(|inputs| inputs[0].level().is_some()) {
        notes.push(format!(
            "{} is categorical, with {} levels",
            quote(&levels[0].column),
            levels.len()
        ));
    }
    let inputs = inputs.concat();
    let mut input_sds = BTreeMap::new();
    for &(input, sd) in &sds {
        let place = inputs
            .iter()
            .position(|other| other.name == names[input])
            .filter(|_| sd != target && sd != input);
        if place.is_none_or(|place| input_sds.insert(place, names[sd].clone()).is_some()) {
            let problem = format!(
                "{} must be an input, named once, with a column of its own for its sd",
                quote(&names[input])
            );
            return Err(Error::option("--input-sd", problem));
        }
    }
    Ok(Columns {
        target: names[target].clone(),
        inputs,
        input_sds,
        noise: noise.map(|column| names[column].clone()),
    })
}

/// The columns of numbers or dates among those that have no other use.
fn default_inputs(
    block: &Block,
    is_free: impl Fn(usize) -> bool,
    notes: &mut Vec<String>,
) -> Result<Vec<usize>> {
    let names = block.header().names();
    let others = (0..names.len()).filter(|&column| is_free(column));
    let usable = |&column: &usize| {
        !names[column].is_empty() && matches!(block.kind(column), Kind::Number | Kind::Date)
    };
    let (kept, left): (Vec<usize>, Vec<usize>) = others.partition(usable);
    let left: Vec<&String> = left.iter().map(|&column| &names[column]).collect();
    notes.extend((!left.is_empty()).then(|| {
            format!("columns left out for having no name, numbers or dates: {}; --inputs can name one of text, as a category", list(&left))
        }));
    for &column in &kept {
        let advice = |error| Error::Input(format!("{error}; or choose the inputs with --inputs"));
        let values = block.numbers(column).map_err(advice)?;
        if kept.len() > 1
            && values.len() > 4
            && values[0] <= 1.0
            && values.windows(2).all(|pair| pair[1] == pair[0] + 1.0)
        {
            notes.push(format!(
                "the input {} looks like a row number; --inputs can leave it out",
                quote(&names[column])
            ));
        }
    }
    Ok(kept)
}

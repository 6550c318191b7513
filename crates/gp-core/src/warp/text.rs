//! A warp's text: steps such as `box-cox(lambda=0.3)`, with commas between them.

use std::fmt;
use std::str::FromStr;

use gp_kernels::auto;

use super::formulas::{Kind, NUMBERS};
use super::{Step, Warp};
use crate::{Error, Result};

impl fmt::Display for Warp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_identity() {
            return f.write_str("none");
        }
        for (place, Step { kind, params }) in self.steps.iter().enumerate() {
            write!(f, "{}{}", if place == 0 { "" } else { ", " }, kind.name())?;
            let mut separator = "(";
            for (slot, param) in
                kind.slots().iter().zip(params).filter(|(_, param)| **param != auto())
            {
                write!(f, "{separator}{}=", slot.name)?;
                param.fmt(f)?;
                separator = ", ";
            }
            f.write_str(if separator == "(" { "" } else { ")" })?;
        }
        Ok(())
    }
}

impl FromStr for Warp {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let steps = items(text).filter(|&item| item != "none").take(Self::MAX_STEPS + 1).map(step);
        let warp = Self { steps: steps.collect::<Result<_>>()? };
        warp.check(false).map(|()| warp)
    }
}

fn step(text: &str) -> Result<Step> {
    let (name, arguments) =
        text.strip_suffix(')').and_then(|text| text.split_once('(')).unwrap_or((text, ""));
    let unknown = |found: &str, known: Vec<&str>| Error::Warp {
        problem: format!("`{found:.40}` is not one of: {}", known.join(", ")),
    };
    let kind = Kind::ALL.into_iter().find(|kind| kind.name() == name.trim().replace('_', "-"));
    let kind = kind.ok_or_else(|| unknown(name, Kind::ALL.map(Kind::name).into()))?;
    let mut params = [auto(); NUMBERS];
    for argument in items(arguments).filter(|argument| !argument.is_empty()) {
        let (key, value) = argument.split_once('=').unwrap_or((argument, ""));
        let names = || kind.slots().iter().map(|slot| slot.name);
        let place = names().position(|name| name == key.trim());
        let place = place.ok_or_else(|| unknown(key, names().collect()))?;
        params[place] = value.parse()?;
    }
    Ok(Step { kind, params })
}

/// The parts between the commas that are outside all parentheses.
fn items(text: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    let is_separator = move |character| {
        depth += i64::from(character == '(') - i64::from(character == ')');
        character == ',' && depth == 0
    };
    text.split(is_separator).map(str::trim)
}

impl TryFrom<String> for Warp {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl From<Warp> for String {
    fn from(warp: Warp) -> Self {
        warp.to_string()
    }
}

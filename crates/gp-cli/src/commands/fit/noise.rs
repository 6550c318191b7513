//! The text of `--noise`.

use gp_core::Noise;
use gp_core::kernels::{Param, fixed};

use crate::error::{Error, Result};
use crate::text::quote;

/// The noise, and any column that holds it.
pub fn parse(text: &str) -> Result<(Noise, Option<&str>)> {
    let within = |name: &str| {
        text.trim().strip_prefix(name)?.trim_start().strip_prefix('(')?.strip_suffix(')')
    };
    if let Some(column) = within("column") {
        return Ok((Noise::fitted(), Some(column.trim().trim_matches(['"', '\'']))));
    }
    let noise = match (text.trim(), within("varying"), text.parse::<Param>()) {
        ("varying", ..) => Noise::varying(),
        (_, Some(kernel), _) => Noise::Varying(super::parse("--noise", kernel)?),
        // No search can start from a variance of 0.
        (.., Ok(variance)) if variance == 0.0.into() => Noise::variance(fixed(0.0)),
        (.., Ok(variance)) => Noise::variance(variance),
        _ => {
            let forms = "a variance, fixed(V), column(NAME) or varying";
            return Err(Error::option("--noise", format!("{} is not {forms}", quote(text))));
        }
    };
    Ok((noise, None))
}

//! Which columns of a table hold the observations and the forecasts.

use super::Args;
use crate::commands::queries::LAW_COLUMNS;
use crate::error::{Error, Result};
use crate::table::Header;
use crate::text::quote;

/// What each column is for.
pub struct Columns {
    /// Only a rival's table may lack it.
    pub observed: Option<usize>,
    pub law: Law,
    pub weights: Option<usize>,
    pub by: Option<usize>,
}

pub enum Law {
    /// Normal, after the warp in a column if there is one.
    Normal {
        mean: usize,
        sd: usize,
        warp: Option<usize>,
    },
    Ensemble(Vec<usize>),
}

impl Columns {
    pub fn find(header: &Header, args: &Args) -> Result<Self> {
        let optional =
            |name: &Option<String>| name.as_ref().map(|name| header.column(name)).transpose();
        let observed = header.column(&args.observed)?;
        let (weights, by) = (optional(&args.weights)?, optional(&args.by)?);
        let law = if args.members.is_empty() {
            Law::normal(header, args)?
        } else {
            Law::ensemble(header, args)?
        };
        if law.reads(observed) {
            let name = quote(&header.names()[observed]);
            return Err(Error::option("--observed", format!("{name} is part of the forecast")));
        }
        Ok(Self { observed: Some(observed), law, weights, by })
    }

    /// A rival may be of another kind, and need not repeat the observations.
    pub fn find_in_rival(header: &Header, args: &Args) -> Result<Self> {
        let has = |name: &String| !header.matching(name).is_empty();
        let observed = has(&args.observed).then(|| header.column(&args.observed)).transpose()?;
        let law = match Law::ensemble(header, args) {
            Ok(Law::Ensemble(members)) if members.is_empty() => Law::normal(header, args)?,
            Err(_) if has(&args.mean) && has(&args.sd) => Law::normal(header, args)?,
            law => law?,
        };
        Ok(Self { observed, law, weights: None, by: None })
    }
}

impl Law {
    fn normal(header: &Header, args: &Args) -> Result<Self> {
        let advice = "name the forecasts' columns with --mean and --sd, or with --members";
        let column = |name| header.column(name).map_err(|error| error.advise(advice));
        match LAW_COLUMNS.map(|name| header.column(name)) {
            [Ok(mean), Ok(sd), Ok(warp)] if args.mean == "mean" && args.sd == "sd" => {
                Ok(Self::Normal { mean, sd, warp: Some(warp) })
            }
            _ => Ok(Self::Normal { mean: column(&args.mean)?, sd: column(&args.sd)?, warp: None }),
        }
    }

    /// A `*` passes over the columns that have another job, and over a mean and sd beside the members.
    fn ensemble(header: &Header, args: &Args) -> Result<Self> {
        let others =
            [&args.observed, &args.mean, &args.sd].into_iter().chain(&args.weights).chain(&args.by);
        let taken: Vec<usize> = others.flat_map(|name| header.matching(name)).collect();
        let mut members = Vec::new();
        for name in &args.members {
            let mut matching = header.matching(name);
            matching.retain(|column| !taken.contains(column));
            if matching.is_empty() || !name.ends_with('*') {
                matching = vec![header.column(name)?];
            }
            members.extend(matching);
        }
        members.sort_unstable();
        members.dedup();
        Ok(Self::Ensemble(members))
    }

    fn reads(&self, column: usize) -> bool {
        match self {
            &Self::Normal { mean, sd, .. } => column == mean || column == sd,
            Self::Ensemble(members) => members.contains(&column),
        }
    }

    pub fn ensemble_size(&self) -> Option<usize> {
        if let Self::Ensemble(members) = self { Some(members.len()) } else { None }
    }
}

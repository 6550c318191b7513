//! `gpreg update`: adds rows to a model.

use std::path::PathBuf;

use super::fit::{Search, optimize};
use crate::error::{Error, Result};
use crate::model::report::Report;
use crate::model::{Fitted, Model, Rows, needs_exact};
use crate::options::Common;
use crate::output::protect_inputs;

#[derive(clap::Args)]
#[command(mut_arg("restarts", |restarts| restarts.requires("refit")))]
pub struct Args {
    /// The model, from `gpreg fit`
    model: PathBuf,
    /// The rows to add; `-` for standard input
    file: PathBuf,
    /// Also optimise again, from the present parameters
    #[arg(long)]
    refit: bool,
    #[command(flatten)]
    search: Search,
}

pub fn run(args: &Args, common: &Common) -> Result<()> {
    protect_inputs([&args.file], &common.out)?;
    let path = common.out.as_deref().ok_or_else(|| {
        Error::Input("give --out FILE for the new model; it may be the old one".into())
    })?;
    let output = Model::create(path)?;
    let Model { fitted, columns, mut origins } = Model::open(&args.model, common)?;
    let Fitted::Posterior(posterior) = fitted else {
        return Err(needs_exact("update", "a network", "fit it again on all the rows"));
    };
    let mut notes = Vec::new();
    let mut posterior = *posterior;
    let Rows { x, y, noise, origins: later, .. } =
        columns.read_table(&args.file, common, &mut notes)?;
    origins.append(later);
    let explain = |error| origins.explain(error, &columns.target);
    match noise {
        Some(variances) => posterior.update_with_noise_variances(&x, &y, &variances),
        None => posterior.update(&x, &y),
    }
    .map_err(explain)?;
    let mut fit = None;
    if args.refit {
        let (prior, (x, y)) = (posterior.prior().clone(), posterior.data());
        let (x, y) = (x.clone(), y.to_vec());
        // Its factor would be a third matrix beside the search's two.
        drop(posterior);
        (posterior, fit) =
            optimize(&prior, &x, &y, &args.search.options(common)).map_err(explain)?;
    }
    let model = Model { fitted: Fitted::Posterior(Box::new(posterior)), columns, origins };
    model.save(output)?;
    Report::posterior(&model, model.posterior("update", "")?, fit.as_ref(), notes).print(common)
}

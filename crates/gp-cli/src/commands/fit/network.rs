//! `gpreg fit` for networks.

use std::fs::File;
use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};

use gp_core::Noise;
use gp_core::kernels::Kernel;
use gp_deep::{Data, Method, Network, Preset, Progress, Training};

use super::{Args, Bar, MeanName, MethodName};
use crate::error::{Error, Result};
use crate::model::{Rows, check_network};
use crate::options::Common;

/// The largest network file that is read.
const MAX_FILE_BYTES: u64 = 64 << 20;

#[derive(clap::Args)]
#[command(next_help_heading = "Networks")]
pub struct Options {
    /// Inducing points for each expert; by default, chosen from the data
    #[arg(long, value_name = "M", value_parser = clap::value_parser!(u32).range(1..=gp_deep::MAX_POINTS as i64))]
    inducing: Option<u32>,
    /// Local experts that share the space; 1 by default
    #[arg(long, value_name = "J", value_parser = clap::value_parser!(u32).range(1..=gp_deep::MAX_EXPERTS as i64))]
    experts: Option<u32>,
    /// Take exactly this many full-batch steps, from one start unless --restarts says otherwise
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=100_000_000))]
    iterations: Option<u32>,
    /// The column that holds the sd of an uncertain input; predict reads it too
    #[arg(long, value_name = "INPUT=COLUMN", value_delimiter = ',', value_parser = pair)]
    pub input_sd: Vec<(String, String)>,
    /// Any graph of nodes, in JSON, in place of --method
    #[arg(long, value_name = "FILE", conflicts_with_all = ["method", "kernel", "inducing", "experts", "noise", "warp"])]
    pub network: Option<PathBuf>,
}

fn pair(text: &str) -> Result<(String, String), &'static str> {
    let (input, column) = text
        .split_once('=')
        .ok_or("write the input and its column of sds, as in depth=depth_sd")?;
    Ok((input.trim().into(), column.trim().into()))
}

/// A network as the options describe it, before the data are read.
pub enum Design {
    Preset(Box<Preset>),
    Given(Network),
}

impl Design {
    /// None for an exact model. It refuses the options that belong to the other kind.
    pub fn new(
        args: &Args,
        kernel: Option<Kernel>,
        warp: &gp_core::Warp,
        noise: Option<&Noise>,
    ) -> Result<Option<Self>> {
        let Options { inducing, experts, iterations, input_sd, network } = &args.network;
        let method = match (args.method, network) {
            (MethodName::Auto | MethodName::Exact | MethodName::Vecchia, None) => {
                let given = [
                    ("--inducing", inducing.is_some()),
                    ("--experts", experts.is_some()),
                    ("--iterations", iterations.is_some()),
                    ("--input-sd", !input_sd.is_empty()),
                ];
                return refuse_any(&given, "it is for networks; add --method vgp, deep or walk")
                    .map(|()| None);
            }
            (MethodName::Deep, _) => Method::Deep,
            (MethodName::Walk, _) => Method::Walk,
            _ => Method::Flat,
        };
        refuse_any(
            &[("--mean", args.mean != MeanName::Constant)],
            "a network fits a constant mean; use --method exact for another",
        )?;
        refuse_any(
            &[("--no-optimize", args.no_optimize)],
            "a network learns from its rows only by training; write fixed(…) to keep a number",
        )?;
        let Some(&Noise::Variance(noise)) = noise else {
            return Err(Error::option(
                "--noise",
                "a network has one noise variance; use --method exact for noise that is known or varies",
            ));
        };
        let preset = Preset {
            kernel,
            inducing: count(*inducing),
            experts: count(*experts),
            warp: warp.clone(),
            noise,
            ..Preset::new(method)
        };
        network
            .as_deref()
            .map_or(Ok(Self::Preset(Box::new(preset))), |path| read(path).map(Self::Given))
            .map(Some)
    }

    /// Its name in the report.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Given(_) => "network",
            Self::Preset(preset) if preset.method == Method::Deep => "deep",
            Self::Preset(preset) if preset.method == Method::Walk => "walk",
            Self::Preset(_) => "vgp",
        }
    }

    pub fn fit(
        &self,
        rows: &Rows,
        names: Vec<&str>,
        args: &Args,
        common: &Common,
    ) -> gp_deep::Result<(gp_deep::Model, gp_deep::Report)> {
        let data = Data::new(rows.inputs(), &rows.y).with_input_names(names);
        let (steps, restarts) = (count(args.network.iterations), count(args.search.restarts));
        let (seed, memory_limit, bar) = (common.seed, common.memory_limit(), Bar::new());
        let progress = |state: &Progress| {
            bar.show(state.fraction, format!("{} steps, bound {:.3}", state.steps, state.bound))
        };
        match self {
            Self::Preset(preset) => {
                Preset { steps, restarts, seed, memory_limit, ..*preset.clone() }
                    .fit_with_progress(&data, progress)
            }
            Self::Given(network) => {
                let training = match steps {
                    Some(steps) => Training::default().steps(steps),
                    None => Training::suited_to(network, &data),
                };
                let training = training.restarts(restarts.unwrap_or(0)).seed(seed);
                network.fit_with_progress(&data, &training.memory_limit(memory_limit), progress)
            }
        }
    }
}

fn count(option: Option<u32>) -> Option<usize> {
    option.map(|count| count as usize)
}

fn refuse_any(options: &[(&str, bool)], problem: &str) -> Result<()> {
    options
        .iter()
        .find(|(_, given)| *given)
        .map_or(Ok(()), |(option, _)| Err(Error::option(option, problem)))
}

fn read(path: &Path) -> Result<Network> {
    let name = path.display().to_string();
    let file = File::open(path).map_err(|error| Error::io(&name, &error))?;
    let text = encoding_rs_io::DecodeReaderBytesBuilder::new()
        .strip_bom(true)
        .build(file.take(MAX_FILE_BYTES));
    let network = serde_json::from_reader(BufReader::new(text))
        .map_err(|error| Error::option(&name, error))?;
    check_network(&network).map(|()| network).map_err(|error| Error::option(&name, error))
}

//! Each row's expected log likelihood.

use std::f64::consts::TAU;

use gp_core::Warp;
use gp_kernels::Role;

use super::{Likelihood, Output, Scaling};
use crate::Result;
use crate::error::Refusal;
use crate::graph::Graph;
use crate::network::Network;
use crate::ops::{DRAWS, row_of, warp};
use crate::parameters::Entry;
use crate::signal::Signal;
use crate::tape::{Source, Var};

/// What is added to a class's variance, and how far past zero its column must lie.
pub const CLASS_VARIANCE: f64 = 1e-6;
const CLASS_MARGIN: f64 = 1e-3;

/// The sum over the outputs, for each row. It adds the outputs' parameters to the graph.
pub fn log_likelihood<'t>(graph: &mut Graph<'t>, network: &'t Network) -> Result<Var<'t>> {
    let (mut sum, mut first) = (graph.tape.zero(), 0);
    for (output, scaling) in network.outputs().iter().zip(&graph.setting.scalings) {
        graph.node = (network.find(&output.node)?, &output.node);
        let signal = graph.top[graph.node.0].clone();
        sum = sum
            + match output.likelihood {
                Likelihood::Categorical => categorical(graph, &signal, first),
                _ => continuous(graph, output, scaling, &signal, first)
                    .map_err(|refusal| refusal.of(&output.node))?,
            };
        first += output.targets(signal.width());
    }
    Ok(sum)
}

/// The log of the chance that only the observed class's column is positive.
fn categorical<'t>(graph: &Graph<'t>, signal: &Signal<'t>, target: usize) -> Var<'t> {
    let classes = graph.tape.read(Source::Target(target));
    let terms = signal.rows().into_iter().enumerate().map(|(class, side)| {
        let sign =
            classes.map(move |observed| (if observed == class as f64 { 1.0 } else { -1.0 }, 0.0));
        ((sign * side.mean - CLASS_MARGIN) / (side.variance + CLASS_VARIANCE).sqrt())
            .log_normal_cdf()
    });
    graph.tape.read(Source::Presence(target)) * graph.tape.sum(terms)
}

/// Warps each column, and adds its log slope to `log_slopes`.
fn warp_columns<'t>(
    graph: &mut Graph<'t>,
    name: &str,
    warps: Vec<&Warp>,
    values: &mut [Var<'t>],
    log_slopes: &mut [Var<'t>],
) {
    let entry = |parameter: gp_kernels::Parameter| {
        Entry::new(parameter.role, parameter.value, parameter.written.bounds().unwrap_or_default())
    };
    let entries: Vec<Entry> = warps.iter().flat_map(|warp| warp.parameters()).map(entry).collect();
    let mut parameters = if entries.is_empty() { Vec::new() } else { graph.shared(name, entries) };
    for ((each, value), sum) in warps.into_iter().zip(values).zip(log_slopes) {
        let (z, log_slope) =
            warp(each, &parameters.drain(..each.parameters().len()).collect::<Vec<_>>(), *value);
        (*value, *sum) = (z, *sum + log_slope);
    }
}

fn continuous<'t>(
    graph: &mut Graph<'t>,
    output: &Output,
    scaling: &Scaling,
    signal: &Signal<'t>,
    first: usize,
) -> Result<Var<'t>, Refusal> {
    let (tape, width, columns) = (graph.tape, signal.width(), &scaling.columns);
    let mut values: Vec<_> =
        (first..first + width).map(|target| tape.read(Source::Target(target))).collect();
    let mut log_slopes = vec![tape.zero(); width];
    warp_columns(
        graph,
        "warp",
        columns.iter().map(|column| &column.warp).collect(),
        &mut values,
        &mut log_slopes,
    );
    if let Some(pca) = &scaling.pca {
        let along =
            |axis: &Vec<f64>| tape.sum((0..width).map(|k| axis[k] * (values[k] - pca.centre[k])));
        values = pca.axes.iter().map(along).collect();
        log_slopes[0] = log_slopes[0] + pca.matrix().determinant().abs().ln();
    }
    warp_columns(
        graph,
        "pca_warp",
        columns.iter().map(|column| &column.pca_warp).collect(),
        &mut values,
        &mut log_slopes,
    );

    let centre = |mean: f64, sd: f64| {
        Entry::new(Role::Real, mean, (mean - 3.0 * sd, mean + 3.0 * sd)).in_units_of(sd)
    };
    let means =
        graph.shared("target_mean", columns.iter().map(|column| centre(column.mean, column.sd)));
    let sds = graph.shared(
        "target_sd",
        columns
            .iter()
            .map(|column| Entry::positive(column.sd, (column.sd / 100.0, 10.0 * column.sd))),
    );
    let (is_laplace, is_written) =
        (output.likelihood == Likelihood::Laplace, output.noise.value().is_some());
    let default = |sd: f64| {
        let unit = if is_written { sd.powi(if is_laplace { 1 } else { 2 }) } else { 1.0 };
        (output.noise, Entry::positive(0.1 * unit, (1e-6 * unit, 10.0 * unit)))
    };
    let noises = graph
        .written("noise", &columns.iter().map(|column| default(column.sd)).collect::<Vec<_>>())?;

    let term = |(place, side): (usize, crate::signal::Side<'t>)| {
        let (sd, z) = (sds[place], (values[place] - means[place]) / sds[place]);
        let (unit, error) = (if is_written { sd } else { tape.constant(1.0) }, z - side.mean);
        let fit = if is_laplace {
            let (scale, spread) = (noises[place] / unit, (side.variance + 1e-12).sqrt());
            let distance = match signal.is_normal {
                true => spread * (error / spread).mean_distance(),
                false => {
                    (z - side.draws).abs().dot(row_of(tape, vec![(DRAWS as f64).recip(); DRAWS]))
                }
            };
            -1.0 * (2.0 * scale).ln() - distance / scale
        } else {
            let jitter =
                if output.jitter_is_noise { signal.columns[place].jitter } else { tape.zero() };
            let variance = noises[place] / unit.square() + jitter;
            -0.5 * ((TAU * variance).ln() + (error.square() + side.variance - jitter) / variance)
        };
        tape.read(Source::Presence(first + place)) * (fit + log_slopes[place] - sd.ln())
    };
    Ok(tape.sum(signal.rows().into_iter().enumerate().map(term)))
}

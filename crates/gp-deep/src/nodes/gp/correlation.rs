//! A GP node's kernel on the tape: a weighted average of terms of one family.

use gp_kernels::{Kernel, Param, Values, auto};
use statrs::function::gamma::ln_gamma;

use super::{Gp, Structure};
use crate::error::{Refusal, check_count, require};
use crate::family::Family;
use crate::graph::Graph;
use crate::nodes::for_each_column;
use crate::ops::{Difference, Stream, expected_kernel};
use crate::parameters::Entry;
use crate::signal::{Origin, Side, Signal};
use crate::tape::{Tape, Var};

const MAX_STRUCTURES: usize = 8;

pub struct Correlation<'t> {
    pub family: Family,
    pub shape: Var<'t>,
    pub terms: Vec<Term<'t>>,
    /// Whether no two terms read the same column.
    pub is_additive: bool,
}

pub struct Term<'t> {
    pub weight: Var<'t>,
    /// The columns that it reads, each with its length scale.
    pub scales: Vec<(usize, Var<'t>)>,
}

impl<'t> Term<'t> {
    fn scaled(&self, points: &[Var<'t>]) -> Vec<Var<'t>> {
        self.scales.iter().map(|&(column, scale)| points[column] / scale).collect()
    }
}

impl<'t> Correlation<'t> {
    pub fn new(graph: &mut Graph<'t>, node: &Gp, parent: &Signal<'t>) -> Result<Self, Refusal> {
        let (tape, width, strength) = (graph.tape, parent.width(), node.prior_strength);
        let (family, length_scale, alpha) = read_kernel(&node.kernel)?;
        require((1.0..=1e6).contains(&strength), "its prior_strength must be from 1 to 1e6")?;
        let structures = if let Structure::Multiple(count) = node.structure { count } else { 1 };
        check_count("its number of structures", 1, MAX_STRUCTURES, structures)?;
        let isotropic = node.isotropic.unwrap_or(match &length_scale {
            Values::One(param) => {
                param.value().is_some() || matches!(parent.origin, Origin::Walk(_))
            }
            Values::Each(_) => false,
        });
        let written = for_each_column(&length_scale, if isotropic { 1 } else { width })?;

        let (unit, least) = (family.unit_scale(), if structures > 1 { 0.01 } else { 1e-6 });
        let params = (1..=structures).flat_map(|t| {
            written.iter().map(move |&param| {
                // A written length scale sets the unit of its bounds and of its prior.
                let unit = param.value().unwrap_or(unit);
                let start = if t > 1 {
                    param.with_value(param.within_bounds(unit / t as f64))
                } else {
                    param
                };
                (start, Entry::positive(unit / t as f64, (least * unit, 10.0 * unit)))
            })
        });
        let params: Vec<_> = params.collect();
        let prior = |place: usize, scale: Var<'t>| {
            if strength == 1.0 {
                return tape.zero();
            }
            // The gamma density of the practical range, which is 1/t at the mode.
            let (range, t) =
                (params[place].1.start.recip() * scale, (place / written.len() + 1) as f64);
            (strength - 1.0) * (range.ln() - range)
                + (strength * (strength - 1.0).ln() - ln_gamma(strength) + t.ln())
        };
        let scales = graph.written_with_prior("length_scale", &params, prior)?;
        let shape = match family.has_shape() {
            true => graph.written("alpha", &[(alpha, Entry::positive(1.0, (1e-3, 100.0)))])?[0],
            false => tape.zero(),
        };
        let on_all = |scales: &[Var<'t>]| {
            scales.iter().copied().cycle().take(width).enumerate().collect::<Vec<_>>()
        };
        let terms = if node.structure == Structure::Additive {
            let weight = tape.constant((width as f64).recip());
            on_all(&scales).into_iter().map(|scale| Term { weight, scales: vec![scale] }).collect()
        } else {
            let each =
                structure_weights(graph, structures).into_iter().zip(scales.chunks(written.len()));
            each.map(|(weight, scales)| Term { weight, scales: on_all(scales) }).collect()
        };
        Ok(Self { family, shape, terms, is_additive: node.structure == Structure::Additive })
    }

    /// A mixture with every number as written, and the value of its shape.
    pub fn written(tape: &'t Tape, kernel: &Kernel, width: usize) -> Result<(Self, f64), Refusal> {
        let (family, length_scale, alpha) = read_kernel(kernel)?;
        let value = |param: Param| param.value().ok_or("its kernel needs every number written");
        let scales = for_each_column(&length_scale, width)?
            .into_iter()
            .map(|param| value(param).map(|scale| tape.constant(scale)));
        let scales = scales.collect::<Result<Vec<_>, _>>()?.into_iter().enumerate().collect();
        let (shape, terms) = (
            if family.has_shape() { value(alpha)? } else { 0.0 },
            vec![Term { weight: tape.constant(1.0), scales }],
        );
        let correlation = Self { family, shape: tape.constant(shape), terms, is_additive: false };
        correlation.require_mixture("an uncertain input").map(|()| (correlation, shape))
    }

    pub fn require_mixture(&self, reason: &str) -> Result<(), Refusal> {
        let name = self.family.name();
        let problem = format!(
            "{name} is no mixture of Gaussians, so it cannot read {reason}; use a Matérn kernel"
        );
        require(self.family.is_mixture(), problem)
    }

    /// The exact kernel between certain points.
    pub fn plain(&self, x: &[Var<'t>], z: &[Var<'t>]) -> Var<'t> {
        let term = |term: &Term<'t>| {
            term.weight * self.family.plain(self.shape, &term.scaled(x), &term.scaled(z))
        };
        self.shape.tape.sum(self.terms.iter().map(term))
    }

    /// One term's expected kernel without its weight, and then any slopes in the columns that it reads.
    pub fn expected_term(
        &self,
        term: &Term<'t>,
        differences: &[Difference<'t>],
        slopes: bool,
    ) -> Vec<Var<'t>> {
        let columns: Vec<_> =
            term.scales.iter().map(|&(column, scale)| (differences[column], scale)).collect();
        expected_kernel(self.family, self.shape, &columns, slopes)
    }

    /// The expected kernel and, if `slopes`, its slope in each column.
    pub fn expected(
        &self,
        differences: &[Difference<'t>],
        slopes: bool,
    ) -> (Var<'t>, Vec<Var<'t>>) {
        let zero = self.shape.tape.zero();
        let (mut value, mut sums) = (zero, vec![zero; differences.len()]);
        for term in &self.terms {
            let parts = self.expected_term(term, differences, slopes);
            value = value + term.weight * parts[0];
            for (&(column, _), &slope) in term.scales.iter().zip(&parts[1..]) {
                sums[column] = sums[column] + term.weight * slope;
            }
        }
        (value, sums)
    }

    /// The kernel between a side and the inducing locations: expected, unless both are certain.
    pub fn between(&self, side: &[Side<'t>], inducing: &[Side<'t>]) -> Var<'t> {
        let differences: Vec<_> =
            side.iter().zip(inducing).map(|(side, &inducing)| side.minus(inducing)).collect();
        if differences.iter().any(|difference| !difference.variance.is_absent()) {
            return self.expected(&differences, false).0;
        }
        self.plain(&means(side), &means(inducing))
    }

    /// Draws from the prior at points that may differ by draw, given a stream for each term.
    pub fn prior_draws(&self, streams: &[Stream], at: &[Var<'t>]) -> Var<'t> {
        let each = self.terms.iter().zip(streams);
        let draws = each.map(|(term, stream)| {
            term.weight.sqrt() * stream.prior_draws(self.family, self.shape, &term.scaled(at))
        });
        self.shape.tape.sum(draws)
    }
}

pub fn means<'t>(sides: &[Side<'t>]) -> Vec<Var<'t>> {
    sides.iter().map(|side| side.mean).collect()
}

/// The family, and what is written of its length scales and its shape.
fn read_kernel(kernel: &Kernel) -> Result<(Family, Values, Param), Refusal> {
    kernel.check()?;
    let names = Family::ALL.map(Family::name).join(", ");
    let (Some(family), Some((_, values))) = (Family::of(kernel), kernel.as_family()) else {
        return Err(format!(
            "its kernel must be one of {names}, alone; scale, add and select nodes combine GP nodes"
        )
        .into());
    };
    let plain = values.iter().all(|(name, _)| name == "length_scale" || name == "alpha");
    require(plain, "its kernel takes no angles; give its input the rotated transform")?;
    let find = |asked: &str| {
        values
            .iter()
            .find(|(name, _)| name == asked)
            .map_or(auto().into(), |(_, values)| values.clone())
    };
    Ok((family, find("length_scale"), find("alpha").params()[0]))
}

/// They have a Dirichlet prior with the concentrations 1 + 2/t.
fn structure_weights<'t>(graph: &mut Graph<'t>, structures: usize) -> Vec<Var<'t>> {
    if structures == 1 {
        return vec![graph.tape.constant(1.0)];
    }
    let weights = Var::softmax(&graph.shared("logits", vec![Entry::real(0.0, 10.0); structures]));
    let concentrations = (1..=structures).map(|t| 1.0 + 2.0 / t as f64);
    let constant =
        ln_gamma(concentrations.clone().sum()) - concentrations.clone().map(ln_gamma).sum::<f64>();
    let density = graph
        .tape
        .sum(weights.iter().zip(concentrations).map(|(weight, c)| (c - 1.0) * weight.ln()));
    graph.log_prior = graph.log_prior + density + constant;
    weights
}

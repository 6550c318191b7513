//! Which variances set a kernel's overall size, and what they start at.

use super::plan::Plan;
use super::{BoundKernel, Parameter};
use crate::kernel::Node;
use crate::{Error, Kernel, Param, Points, Role, auto};

/// Gives a free variance to each term of a sum that has none, and to the kernel itself if `term`.
pub(super) fn add_missing(kernel: Kernel, term: bool) -> Kernel {
    let Kernel { name, node } = kernel;
    let all =
        |parts: Vec<Kernel>, term| parts.into_iter().map(|part| add_missing(part, term)).collect();
    let unnamed = Kernel::from(match node {
        Node::Sum(terms) => Node::Sum(all(terms, true)),
        Node::Product(factors) => Node::Product(all(factors, false)),
        other => other,
    });
    let scaled = if term && !has_variance(&unnamed) { auto() * unnamed } else { unnamed };
    Kernel { name, ..scaled }
}

fn has_variance(kernel: &Kernel) -> bool {
    match &kernel.node {
        Node::Constant(_) | Node::Sum(_) => true,
        Node::Leaf(_) => false,
        Node::Product(factors) => factors.iter().any(has_variance),
    }
}

/// Sets the typical size of each variance so that each term's mean diagonal would be `target`.
pub(super) fn share(
    plan: &Plan,
    target: f64,
    points: &Points,
    parameters: &mut [Parameter],
    values: &mut [f64],
) -> Result<(), Error> {
    let (variances, factors) = match plan {
        Plan::Leaf(..) => return Ok(()),
        Plan::Sum(terms) => {
            return terms
                .iter()
                .try_for_each(|term| share(term, target, points, parameters, values));
        }
        Plan::Product { variances, factors } => (variances, factors),
    };
    // One variance, or else one factor, carries the target. The others are near 1.
    let carrier = variances.iter().copied().min_by_key(|&index| !parameters[index].is_free());
    let nested = factors.iter().position(|factor| !matches!(factor, Plan::Leaf(..)));
    let nested = nested.filter(|_| carrier.is_none());
    let mut rest: f64 =
        variances.iter().filter(|&&i| Some(i) != carrier).map(|&i| values[i]).product();
    for (_, factor) in factors.iter().enumerate().filter(|&(place, _)| Some(place) != nested) {
        share(factor, 1.0, points, parameters, values)?;
        rest *= mean_diagonal(factor, points, values);
    }
    let typical = target / rest;
    Param::from(typical).check("", Role::Variance).map_err(|_| Error::Overflow)?;
    if let Some(index) = carrier {
        parameters[index].typical = typical;
        values[index] = parameters[index].written.start(typical);
    }
    nested.map_or(Ok(()), |place| share(&factors[place], typical, points, parameters, values))
}

fn mean_diagonal(plan: &Plan, points: &Points, values: &[f64]) -> f64 {
    let block_sum = |index| {
        let block = points.block(index);
        plan.diagonal(block, values).0[..block.len].iter().sum::<f64>()
    };
    let sum: f64 = (0..points.block_count()).map(block_sum).sum();
    if points.is_empty() { 1.0 } else { sum / points.len() as f64 }
}

impl BoundKernel {
    /// The free parameters that, all multiplied by c, multiply the kernel by c; `None` if a term's
    /// size is fixed. They are counted as in [`parameters`](Self::parameters).
    pub fn scale_parameters(&self) -> Option<Vec<usize>> {
        scale_parameters(&self.structure.plan, &self.structure.free)
    }
}

fn scale_parameters(plan: &Plan, free: &[usize]) -> Option<Vec<usize>> {
    let each = |part| scale_parameters(part, free);
    match plan {
        Plan::Leaf(..) => None,
        Plan::Sum(terms) => Some(terms.iter().map(each).collect::<Option<Vec<_>>>()?.concat()),
        Plan::Product { variances, factors } => {
            let own = variances.iter().find_map(|index| free.binary_search(index).ok());
            own.map(|place| vec![place]).or_else(|| factors.iter().find_map(each))
        }
    }
}

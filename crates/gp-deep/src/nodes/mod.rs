//! The kinds of node. Each is plain data with defaults, as in `Gp { outputs: 2, ..Gp::default() }`.
//!
//! A node that has parameters lists their names, which follow its own, as in `hidden.length_scale`.
//! The columns of a signal are taken as independent, and so are a node's parents.

mod affine;
#[cfg(feature = "baselines")]
pub mod baselines;
mod gp;
mod input;
mod joins;
mod nonlinear;
mod walk;

use gp_kernels::{Param, Values};
use serde::{Deserialize, Serialize};

use crate::error::{Refusal, check_shape, require};
use crate::graph::Graph;
use crate::signal::Signal;
pub use affine::{Bias, Linear, Scale, Select};
pub(crate) use gp::{Correlation, Field, Latent};
pub use gp::{Gp, Moment, Structure};
pub(crate) use input::yes;
pub use input::{Input, Transform};
pub use joins::{Add, Combination, Concatenate, Stack};
pub use nonlinear::{Exponential, Mixture, Multiply, ProductOfExperts};
pub use walk::Walk;

/// What a kind of node does: it checks its parents, and records its own signal.
pub(crate) trait Rule {
    fn record<'t>(
        &self,
        graph: &mut Graph<'t>,
        parents: &[&Signal<'t>],
    ) -> Result<Signal<'t>, Refusal>;
}

macro_rules! kinds {
    ($($Kind:ident)*) => {
        /// A node of any kind. Each kind converts to it.
        #[derive(Clone, Debug, Serialize, Deserialize)]
        #[serde(tag = "type", rename_all = "snake_case")]
        #[non_exhaustive]
        #[allow(missing_docs, reason = "each holds the type of its name")]
        pub enum Node {
            $($Kind($Kind),)*
            #[cfg(feature = "baselines")]
            #[serde(skip)]
            Baseline(baselines::Baseline),
        }

        impl Node {
            pub(crate) fn rule(&self) -> &dyn Rule {
                match self {
                    $(Self::$Kind(node) => node,)*
                    #[cfg(feature = "baselines")]
                    Self::Baseline(node) => node,
                }
            }
        }

        $(impl From<$Kind> for Node {
            fn from(node: $Kind) -> Self {
                Self::$Kind(node)
            }
        })*
    };
}

kinds!(Input Gp Walk Linear Select Bias Scale Add Combination Concatenate Stack Multiply Exponential ProductOfExperts Mixture);

fn only<'a, 't>(parents: &[&'a Signal<'t>]) -> Result<&'a Signal<'t>, Refusal> {
    match parents {
        [parent] => Ok(parent),
        _ => Err(format!(
            "it reads one node, not {}; a concatenate node joins several",
            parents.len()
        )
        .into()),
    }
}

fn common_width(parents: &[&Signal<'_>]) -> Result<usize, Refusal> {
    let widths: Vec<usize> = parents.iter().map(|parent| parent.width()).collect();
    require(!widths.is_empty(), "it reads nothing; name its parents")?;
    let problem = format!(
        "its parents have {widths:?} columns; give them the same number, as with a linear node"
    );
    require(widths.iter().all(|&width| width == widths[0]), problem).map(|()| widths[0])
}

/// One parameter for each of `count` columns.
fn for_each_column(values: &Values, count: usize) -> Result<Vec<Param>, Refusal> {
    Ok(match values {
        Values::One(param) => vec![*param; count],
        Values::Each(params) => {
            check_shape("the number of its scales", count, params.len()).map(|()| params.clone())?
        }
    })
}

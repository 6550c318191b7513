//! The sparse variational GP node.

mod correlation;
mod field;
mod moments;

use std::rc::Rc;

use gp_kernels::{Kernel, auto, rbf};
use serde::{Deserialize, Serialize};

use super::{Rule, only};
use crate::error::{Refusal, check_count, require};
use crate::graph::{Draws, Graph};
use crate::network::MAX_WIDTH;
use crate::signal::{Barrier, Column, Origin, Side, Signal};
pub(crate) use correlation::Correlation;
pub(crate) use field::{Field, Latent};
use moments::Reading;

/// A sparse variational Gaussian process of unit prior variance, on its root's inducing points.
///
/// Its outputs share the `length_scale`s, and any `alpha` or structure `logits`. Each expert has a
/// `bias`, and for each output and inducing point a whitened `mean` and a `pseudo_noise`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Gp {
    /// One radial family, `rbf` by default; in the serde form, its text. Length scales are in the
    /// parent's units. They start at a practical range of 1, and lie within 10⁻⁶ to 10 of those.
    #[serde(with = "as_text")]
    pub kernel: Kernel,
    /// Its columns; 1 by default.
    pub outputs: usize,
    /// Whether its inputs share a length scale. By default they do only if they are a walk.
    pub isotropic: Option<bool>,
    /// How the kernel is put together.
    pub structure: Structure,
    /// The shape of the gamma prior on each length scale, whose mode is the default start: 2 by
    /// default, and 1 for none.
    pub prior_strength: f64,
    /// How it reads an uncertain parent. By default that is the second moment of uncertain inputs,
    /// and the first of another GP node.
    pub moment: Option<Moment>,
}

/// How a GP node's kernel is put together.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Structure {
    /// One kernel on all the columns.
    #[default]
    Single,
    /// The average of a kernel on each column.
    Additive,
    /// A weighted average of up to 8 kernels, the t-th starting at 1/t of the length scales.
    Multiple(usize),
}

/// What a GP node takes from the uncertainty of its parent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Moment {
    /// The expected kernel alone.
    First,
    /// Also how its own mean moves with its parent: Girard's second moment for uncertain inputs, and
    /// the conditioned one for another GP node. The conditioned one caps what it explains and its
    /// realizations do not, so they carry 1.2 to 2.3 times the variance that it reports.
    Second,
}

impl Default for Gp {
    fn default() -> Self {
        Self {
            kernel: rbf(auto()),
            outputs: 1,
            isotropic: None,
            structure: Structure::Single,
            prior_strength: 2.0,
            moment: None,
        }
    }
}

impl Gp {
    /// Checks it against its parent, and returns its root and its kernel.
    pub(crate) fn prepare<'t>(
        &self,
        graph: &mut Graph<'t>,
        parent: &Signal<'t>,
    ) -> Result<(usize, Correlation<'t>), Refusal> {
        let root = parent.root.clone().map_err(|barrier| match barrier {
            Barrier::Node(node) => format!("`{node:.60}` keeps no covariance, so it cannot feed a GP; put it above the GP nodes"),
            Barrier::SeveralRoots => "its inputs grow from different roots; read all their columns in one input".into(),
        })?;
        check_count("its number of outputs", 1, MAX_WIDTH, self.outputs)?;
        let correlation = Correlation::new(graph, self, parent)?;
        if parent.columns.iter().any(|column| !column.rows.variance.is_absent()) {
            correlation.require_mixture("an uncertain input")?;
        }
        let most = correlation.family.max_inputs();
        let problem = format!(
            "{} is valid on at most {most} columns; use a Matérn kernel",
            correlation.family.name()
        );
        require(self.structure == Structure::Additive || parent.width() <= most, problem)?;
        Ok((root, correlation))
    }
}

impl Rule for Gp {
    fn record<'t>(
        &self,
        graph: &mut Graph<'t>,
        parents: &[&Signal<'t>],
    ) -> Result<Signal<'t>, Refusal> {
        let parent = only(parents)?;
        let (root, correlation) = self.prepare(graph, parent)?;
        let (rows, inducing) = (parent.rows(), parent.inducing());
        let [gram, cross] = [&inducing, &rows].map(|side| correlation.between(side, &inducing));
        let mut field = Field::new(graph, root, correlation, parent, [gram, cross], self.outputs);
        let (reading, mut columns) = (Reading::new(&field, self.moment), Vec::new());
        for output in 0..self.outputs {
            let Latent { alpha, bias, inverse, noise, gain, .. } = field.outputs[output];
            let moments = reading.moments(&field, output);
            // K₀ − K₀ B⁻¹ K₀ = E − E B⁻¹ E, where B = K₀ + E.
            let among = (-1.0 * (inverse * noise * noise.as_row())).plus_diagonal(noise);
            let [draws, realization, inducing_draws] = match graph.draws {
                Draws::Joint => reading.draws(&field, output),
                Draws::Marginal => [graph.tape.zero(); 3],
            };
            columns.push(Column {
                rows: Side {
                    mean: moments.mean + bias,
                    variance: moments.variance,
                    covariance: gain,
                    draws,
                },
                inducing: Side {
                    mean: gram.dot(alpha.as_row()) + bias,
                    variance: among.diagonal(),
                    covariance: among,
                    draws: inducing_draws,
                },
                explained: moments.explained,
                jitter: moments.jitter,
                realization,
            });
            field.outputs[output].explained = moments.explained;
            graph.check_size()?;
        }
        Ok(Signal { columns, root: Ok(root), is_normal: true, origin: Origin::Gp(Rc::new(field)) })
    }
}

mod as_text {
    use gp_kernels::Kernel;
    use serde::{Deserialize, Deserializer, Serializer, de};

    pub fn serialize<S: Serializer>(kernel: &Kernel, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(kernel)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Kernel, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
    }
}

//! The expected kernel of a leaf, through each node that can feed one and in each of several experts.

use anyhow::Result;
use gp_benches::networks::{Family, isotropic_root, scattered};
use gp_deep::nodes::baselines::Baseline;
use gp_deep::nodes::{Add, Bias, Combination, Concatenate, Gp, Linear, Node, Scale, Select};
use gp_deep::{Data, Inducing, Member, Network, Output, Training};
use nalgebra::DMatrix;
use rand::{SeedableRng, rngs::StdRng};

use super::for_each;
use super::sampling::{Law, averaged_kernel};
use super::statistics::largest;
use super::weights::randomise;
use crate::gates::Section;

const DRAWS: usize = 200_000;
const ROWS: usize = 20;
const LEAF_RANGE: f64 = 0.6;
const WEIGHTS: [f64; 2] = [0.6, -0.8];
const SHIFT: f64 = 0.7;
const VARIANCE: f64 = 0.5;
const SHARES: [f64; 2] = [0.3, 0.7];

/// Draws of each column of a node.
type Columns = Vec<DMatrix<f64>>;

/// What stands between the leaf and its sources: the root `x`, and the unrelated GPs `a` and `b`.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Operation {
    Direct,
    Linear,
    Select,
    Bias,
    Scale,
    Add,
    Combination,
    Concatenate,
}

impl Operation {
    fn reads(self) -> &'static [&'static str] {
        match self {
            Self::Add | Self::Combination => &["a", "b"],
            Self::Concatenate => &["a", "x"],
            _ => &["a"],
        }
    }

    fn node(self) -> Option<Node> {
        Some(match self {
            Self::Direct => return None,
            Self::Linear => Linear::default().into(),
            Self::Select => Select { columns: vec![1] }.into(),
            Self::Bias => Bias { shift: SHIFT.into() }.into(),
            Self::Scale => Scale { variance: VARIANCE.into() }.into(),
            Self::Add => Add {}.into(),
            Self::Combination => Combination {}.into(),
            Self::Concatenate => Concatenate {}.into(),
        })
    }

    /// The same operation, on draws of its parents' columns side by side.
    fn apply(self, c: Columns) -> Columns {
        match self {
            Self::Direct | Self::Concatenate => c,
            Self::Linear => vec![WEIGHTS[0] * &c[0] + WEIGHTS[1] * &c[1]],
            Self::Select => vec![c[1].clone()],
            Self::Bias => c.iter().map(|column| column.add_scalar(SHIFT)).collect(),
            Self::Scale => c.iter().map(|column| VARIANCE.sqrt() * column).collect(),
            Self::Add => vec![&c[0] + &c[2], &c[1] + &c[3]],
            Self::Combination => {
                (0..2).map(|k| SHARES[0] * &c[k] + SHARES[1] * &c[2 + k]).collect()
            }
        }
    }

    /// An untrained network around it. The same random state gives both rules the same parameters.
    fn member(
        self,
        x: &DMatrix<f64>,
        inducing: &Inducing,
        gp: fn(Gp) -> Node,
        mut rng: StdRng,
    ) -> Result<Member> {
        let hidden = self.reads().iter().filter(|&&name| name != "x");
        let nodes = Network::builder().input("x", isotropic_root(40.0, inducing.clone()));
        let nodes = hidden
            .clone()
            .fold(nodes, |nodes, name| nodes.node(name, &["x"], gp(Family::Rbf.node(2))));
        let leaf = gp(Family::Rbf.node(1));
        let nodes = match self.node() {
            Some(node) => {
                nodes.node("operation", self.reads(), node).node("f", &["operation"], leaf)
            }
            None => nodes.node("f", &["a"], leaf),
        };
        let (network, data) =
            (nodes.output(Output::gaussian("f")).build()?, Data::new(x, x.column(0).as_slice()));
        let mut member = network.start(&data, &Training::default())?.members()[0].clone();
        for name in hidden {
            randomise(&mut member, name, 0.05, &mut rng)?;
        }
        member.set_parameter("f.length_scale", &Family::Rbf.length_scales(&[LEAF_RANGE]))?;
        match self {
            Self::Linear => member.set_parameter("operation.weights", &WEIGHTS)?,
            Self::Combination => member.set_parameter("operation.logits", &SHARES.map(f64::ln))?,
            _ => {}
        }
        Ok(member)
    }

    /// The largest errors of the leaf's kernels in one expert, under the joint and the marginal rule.
    fn errors(self, inducing: &Inducing, expert: usize) -> Result<[f64; 2]> {
        let rng = || StdRng::seed_from_u64(1);
        let x = scattered(60, [100.0; 2], &mut StdRng::seed_from_u64(0));
        let joint = self.member(&x, inducing, Node::from, rng())?;
        let marginal = self.member(&x, inducing, |gp| Baseline::MarginalGp(gp).into(), rng())?;
        let (at, mut laws) = (x.rows(0, ROWS).into_owned(), Vec::new());
        for parent in self.reads() {
            laws.extend(joint.expert_signal(parent, expert, &at)?.iter().map(Law::of_signal));
        }
        // Each inducing location against the rows and the earlier inducing locations.
        let locations = ROWS..ROWS + joint.inducing_locations()[expert].nrows();
        let pairs: Vec<_> = locations.flat_map(|j| (0..j).map(move |i| (i, j))).collect();
        let rng = &mut StdRng::seed_from_u64(2);
        let sampled = averaged_kernel(Family::Rbf, &pairs, DRAWS, |count| {
            let columns = self.apply(laws.iter().map(|law| law.draw(count, rng)).collect());
            columns.into_iter().map(|column| column / LEAF_RANGE).collect()
        });
        let error = |member: &Member| {
            let [cross, gram] = member.expert_kernels("f", expert, &at)?;
            let ours = |&(i, j): &(usize, usize)| match i {
                ..ROWS => cross[(i, j - ROWS)],
                _ => gram[(i - ROWS, j - ROWS)],
            };
            anyhow::Ok(largest(
                pairs.iter().zip(&sampled).map(|(pair, average)| ours(pair) - average),
            ))
        };
        Ok([error(&joint)?, error(&marginal)?])
    }
}

pub fn compute(section: &mut Section) -> Result<()> {
    section.text(
        "Untrained `rbf` networks on 30 k-means centres of 60 random points. The hidden GPs have two \
         outputs, standard normal whitened means and a pseudo-noise of 0.05, and the leaf's ranges are \
         0.6. We draw the hidden GPs 200,000 times, at 20 points and the inducing locations, apply the \
         operation to the draws, and average the leaf's exact kernel. Each figure is the largest error \
         of the leaf's own kernel, between the points and the inducing locations and among those. \
         `Linear` has one output and the sums have unrelated parents, as only then are their rules exact.",
    );
    use Operation::*;
    let (one, three) = (Inducing::KMeans(30), Inducing::experts(3, 10));
    let mut cases = vec![("A GP on a GP".to_owned(), Direct, &one, 0)];
    for operation in [Linear, Select, Bias, Scale, Add, Combination, Concatenate] {
        cases.push((format!("Through `{operation:?}`"), operation, &one, 0));
    }
    cases.extend((0..3).map(|expert| {
        (format!("A GP on a GP, expert {} of 3", expert + 1), Direct, &three, expert)
    }));
    let errors =
        for_each(&cases, |(_, operation, inducing, expert)| operation.errors(inducing, *expert))?;
    for ((name, ..), [joint, marginal]) in cases.iter().zip(errors) {
        section.row(format!("{name}: joint"), joint, 4).below(0.005);
        section.row(format!("{name}: marginal"), marginal, 2).above(0.05);
    }
    Ok(())
}

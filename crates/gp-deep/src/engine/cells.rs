//! Which experts matter where. An expert's cell is all that lies nearest to the middle of its points.

use std::ops::Range;

use nalgebra::DMatrix;

use super::{Evaluator, Selection};
use crate::graph::Variances;
use crate::nodes::Input;
use crate::setting::Root;
use crate::{Error, Member, Result};

/// The share of the weight that a cell's experts hold, at each of its own expert's locations.
const HELD: f64 = 0.99;
/// The most experts in a cell. Under a long, rough kernel it would otherwise take nearly all.
const MOST: usize = 12;

pub struct Cells {
    root: (Root, Input),
    /// Each cell's experts in rising order, and their average weights there.
    pub experts: Vec<Vec<usize>>,
    weights: Vec<Vec<f64>>,
}

impl Cells {
    pub fn new(member: &Member) -> Result<Self> {
        let ([root], Some((_, input))) = (&member.setting.roots[..], member.network.roots().next())
        else {
            return Err(Error::Network {
                problem: "has several roots, and working by expert needs one".into(),
            });
        };
        let evaluator = Evaluator::new(member, (Variances::None, None), None, |graph, _| {
            Ok(graph
                .weights
                .clone()
                .into_iter()
                .map(|weight| graph.sum_over_experts(0, weight))
                .collect())
        })?;
        let mut cells =
            Self { root: (root.clone(), input.clone()), experts: Vec::new(), weights: Vec::new() };
        for (home, points) in root.experts.iter().enumerate() {
            let place = |input: usize| root.inputs.iter().position(|&read| read == input);
            let x = DMatrix::from_fn(points.len(), member.inputs, |point, input| {
                place(input).map_or(0.0, |axis| points[point][axis])
            });
            let each = (0..root.experts.len())
                .map(|expert| evaluator.columns((&x).into(), Selection::One(expert)));
            let (experts, weights) =
                holders(home, &each.collect::<Result<Vec<_>>>()?).into_iter().unzip();
            cells.experts.push(experts);
            cells.weights.push(weights);
        }
        Ok(cells)
    }

    /// Each cell's experts, with the share of each one's weight that lies on that cell's `rows`. An
    /// empty cell counts as one row, so that an expert with no data still learns that it knows nothing.
    pub fn shares(&self, rows: &[Vec<usize>]) -> Vec<Vec<(usize, f64)>> {
        let mass = |cell: usize| {
            let rows = rows[cell].len().max(1) as f64;
            self.experts[cell]
                .iter()
                .zip(&self.weights[cell])
                .map(move |(&expert, weight)| (expert, weight * rows))
        };
        let mut totals = vec![0.0; rows.len()];
        (0..rows.len()).flat_map(mass).for_each(|(expert, mass)| totals[expert] += mass);
        (0..rows.len())
            .map(|cell| mass(cell).map(|(expert, mass)| (expert, mass / totals[expert])).collect())
            .collect()
    }

    /// These rows of `x`, in a list for each cell.
    pub fn group(&self, x: &DMatrix<f64>, rows: Range<usize>) -> Vec<Vec<usize>> {
        self.root.0.group(&self.root.1, x, rows)
    }
}

/// `raw` has each expert's weights, a row for each location and a column for each blend.
fn holders(home: usize, raw: &[DMatrix<f64>]) -> Vec<(usize, f64)> {
    let total = raw[1..].iter().fold(raw[0].clone(), |sum, weights| sum + weights);
    let shares: Vec<_> =
        raw.iter().map(|weights| weights.component_div(&total).column_mean()).collect();
    let mut kept: Vec<bool> = (0..raw.len()).map(|expert| expert == home).collect();
    for at_location in DMatrix::from_columns(&shares).row_iter() {
        let (mut order, mut held) = ((0..raw.len()).collect::<Vec<_>>(), 0.0);
        order.sort_by(|&a, &b| at_location[b].total_cmp(&at_location[a]));
        for expert in order {
            kept[expert] |= held < HELD;
            held += at_location[expert];
        }
    }
    let average = |expert: usize| (expert, shares[expert].mean());
    let mut holders: Vec<_> = (0..raw.len()).filter(|&expert| kept[expert]).map(average).collect();
    holders.sort_by(|a, b| (b.0 == home).cmp(&(a.0 == home)).then(b.1.total_cmp(&a.1)));
    holders.truncate(MOST);
    holders.sort_by_key(|&(expert, _)| expert);
    holders
}

//! What a network takes from its data before training, and never trains.

use std::ops::Range;

use gp_core::Queries;
use gp_kernels::{Column, MAX_MAGNITUDE, Param, Values};
use nalgebra::DMatrix;
use serde::{Deserialize, Serialize};

use crate::data::{Data, mean_and_sd};
use crate::error::{Refusal, check_count, require};
use crate::inducing::{Centres, MAX_EXPERTS, MAX_POINTS, Point};
use crate::likelihood::Scaling;
use crate::network::{MAX_WIDTH, Network};
use crate::nodes::{Input, Transform};
use crate::{Error, Result};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Setting {
    pub roots: Vec<Root>,
    /// One for each output.
    pub scalings: Vec<Scaling>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Root {
    /// Its place among the nodes.
    pub node: usize,
    /// The inputs that it reads, with the mean and the sd of each.
    pub inputs: Vec<usize>,
    pub centre: Vec<f64>,
    pub spread: Vec<f64>,
    /// Each expert's inducing locations, in the inputs' units.
    pub experts: Vec<Vec<Point>>,
}

impl Root {
    fn new(node: usize, input: &Input, data: &Data<'_>, seed: u64) -> Result<Self, Refusal> {
        let x = data.inputs.x;
        let find = |column: &Column| match column.find(&data.names, x.ncols())[..] {
            [input] => Ok(input),
            _ => Err(format!(
                "it reads `{:.60}`, but the inputs run from 0 to {} and are named {:?}",
                column.to_string(),
                x.ncols() as i64 - 1,
                data.names
            )),
        };
        let inputs = input.columns.iter().map(find).collect::<Result<Vec<_>, _>>()?;
        let (centre, spread) =
            inputs.iter().map(|&input| mean_and_sd(x.column(input).as_slice())).unzip();
        let mut root = Self { node, inputs, centre, spread, experts: Vec::new() };
        let rows: Vec<Point> =
            x.row_iter().map(|row| root.inputs.iter().map(|&input| row[input]).collect()).collect();
        root.experts = input.inducing.place(rows, &root.units(input), seed)?;
        root.check(input, x.ncols()).map(|()| root)
    }

    /// What to divide each input by, to measure distances before any training.
    pub fn units(&self, input: &Input) -> Vec<f64> {
        match &input.transform {
            Transform::PerInput(Values::Each(scales)) if scales.len() == self.spread.len() => {
                let unit = |(scale, &sd): (&Param, &f64)| scale.value().unwrap_or(sd);
                scales.iter().zip(&self.spread).map(unit).collect()
            }
            Transform::Standard | Transform::PerInput(_) => self.spread.clone(),
            _ => vec![1.0; self.spread.len()],
        }
    }

    /// These rows of `x`, in a list for each expert: those nearest to the middle of its points.
    pub fn group(&self, input: &Input, x: &DMatrix<f64>, rows: Range<usize>) -> Vec<Vec<usize>> {
        let middle = |points: &Vec<Point>| {
            let mean = |axis| points.iter().map(|point| point[axis] / points.len() as f64).sum();
            (0..self.inputs.len()).map(mean).collect()
        };
        let middles: Vec<Point> = self.experts.iter().map(middle).collect();
        let point = |row| self.inputs.iter().map(|&input| x[(row, input)]).collect();
        let points: Vec<Point> = rows.clone().map(point).collect();
        let mut groups = vec![Vec::new(); middles.len()];
        rows.zip(Centres::new(&points, &self.units(input)).nearest(&middles))
            .for_each(|(row, (expert, _))| groups[expert].push(row));
        groups
    }

    pub fn locations(&self) -> impl Iterator<Item = &Point> {
        self.experts.iter().flatten()
    }

    /// The sides of the box around the inducing locations, or the input's sd where that has none.
    pub fn extents(&self) -> Vec<f64> {
        let extent = |(axis, &sd): (usize, &f64)| {
            let (low, high) = crate::inducing::range(self.locations().map(|point| point[axis]));
            if high > low { high - low } else { sd }
        };
        self.spread.iter().enumerate().map(extent).collect()
    }

    fn check(&self, input: &Input, inputs: usize) -> Result<(), Refusal> {
        let width = input.columns.len();
        check_count("its number of experts", 1, MAX_EXPERTS, self.experts.len())?;
        for expert in &self.experts {
            check_count("an expert's number of inducing points", 1, MAX_POINTS, expert.len())?;
        }
        let sound = |values: &Vec<f64>| {
            values.len() == width && values.iter().all(|value| value.abs() <= MAX_MAGNITUDE)
        };
        require(
            self.locations().all(sound),
            format!("each inducing location needs {width} finite coordinates"),
        )?;
        let whole = sound(&self.centre) && sound(&self.spread) && self.inputs.len() == width;
        require(
            whole && self.inputs.iter().all(|&input| input < inputs),
            "its inputs do not match the model's",
        )
    }
}

impl Setting {
    pub fn new(network: &Network, data: &Data<'_>, seed: u64) -> Result<Self> {
        data.check(network.targets())?;
        let root = |(node, input)| {
            Root::new(node, input, data, seed)
                .map_err(|refusal| refusal.of(&network.nodes()[node].name))
        };
        let roots = network.roots().map(root).collect::<Result<_>>()?;
        let (mut scalings, mut first) = (Vec::new(), 0);
        for (output, width) in network.output_widths() {
            scalings.push(Scaling::new(output, width, &data.y, first)?);
            first += output.targets(width);
        }
        Ok(Self { roots, scalings })
    }

    /// One that serves to check a graph.
    pub fn placeholder(network: &Network) -> Result<Self> {
        let root = |(node, input): (usize, &Input)| {
            let (width, refuse) =
                (input.columns.len(), |refusal: Refusal| refusal.of(&network.nodes()[node].name));
            check_count("its number of columns", 1, MAX_WIDTH, width)
                .map_err(|error| refuse(error.into()))?;
            input.inducing.check(width).map_err(refuse)?;
            let (centre, spread) = (vec![0.0; width], vec![1.0; width]);
            Ok(Root {
                node,
                inputs: (0..width).collect(),
                experts: vec![vec![centre.clone()]],
                centre,
                spread,
            })
        };
        Ok(Self { roots: network.roots().map(root).collect::<Result<_>>()?, scalings: Vec::new() })
    }

    /// Checks one that was read from a file.
    pub fn check(&self, network: &Network, inputs: usize) -> Result<()> {
        let same_roots =
            network.roots().map(|(node, _)| node).eq(self.roots.iter().map(|root| root.node));
        let mut outputs = network.output_widths().zip(&self.scalings);
        if !same_roots
            || self.scalings.len() != network.outputs().len()
            || !outputs.all(|((output, width), scaling)| scaling.suits(output, width))
        {
            return Err(gp_core::Error::NotAModel {
                problem: "its parts do not match its network".into(),
            }
            .into());
        }
        let mut roots = network.roots().zip(&self.roots);
        roots.try_for_each(|((node, input), root)| {
            root.check(input, inputs).map_err(|refusal| refusal.of(&network.nodes()[node].name))
        })
    }

    /// Refuses variances that a root would ignore.
    pub fn check_variances(&self, network: &Network, at: Queries<'_>) -> Result<()> {
        let Some(variances) = at.variances else { return Ok(()) };
        let ignores = |input: &Input, root: &Root| {
            !input.uncertain
                && root
                    .inputs
                    .iter()
                    .any(|&input| variances.column(input).iter().any(|&value| value > 0.0))
        };
        match network.roots().zip(&self.roots).find(|((_, input), root)| ignores(input, root)) {
            Some(((node, _), _)) => Err(Error::Node {
                node: network.nodes()[node].name.clone(),
                problem: "its inputs come with variances, so mark it as uncertain".into(),
            }),
            None => Ok(()),
        }
    }

    /// The number of a root's first expert, counted over all the roots.
    pub fn first_expert(&self, root: usize) -> usize {
        self.roots[..root].iter().map(|root| root.experts.len()).sum()
    }

    /// Each expert's root, and its number there.
    pub fn experts(&self) -> impl Iterator<Item = (usize, usize)> {
        self.roots
            .iter()
            .enumerate()
            .flat_map(|(number, root)| (0..root.experts.len()).map(move |expert| (number, expert)))
    }
}

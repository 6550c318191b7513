//! Checks a kernel against its inputs, and takes from them what was left out.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use nalgebra::DMatrix;

use super::plan::Plan;
use super::{BoundKernel, Parameter, Structure, variances};
use crate::kernel::{Leaf, Node};
use crate::tile::Layout;
use crate::{Column, Error, Kernel, Param, Points, Role, Slot, Values, auto};

impl Kernel {
    /// Checks it against `points` and takes from them each value that was left out. A term with no
    /// variance written keeps a variance of 1.
    ///
    /// # Errors
    ///
    /// Those of [`check`](Self::check); an unknown column; a list whose length is not the number of
    /// inputs; a family that is not valid on that many.
    pub fn bind(&self, points: &Points) -> Result<BoundKernel, Error> {
        self.check()?;
        bind(self.clone(), points, 1.0)
    }

    /// Like [`bind`](Self::bind), for a model of targets with this variance: each term with no
    /// variance written gets a free one.
    ///
    /// # Errors
    ///
    /// Those of [`bind`](Self::bind), and a variance that is not positive.
    pub fn bind_to_targets(&self, points: &Points, variance: f64) -> Result<BoundKernel, Error> {
        self.check()?;
        Param::from(variance).check("the targets' variance", Role::Variance)?;
        let scaled = variances::add_missing(self.clone(), true);
        scaled.check()?;
        bind(scaled, points, variance)
    }

    /// The matrix k(xᵢ, xⱼ) over the rows of `x`.
    ///
    /// # Errors
    ///
    /// Those of [`Points::new`], [`bind`](Self::bind) and [`BoundKernel::matrix`].
    pub fn matrix(&self, x: &DMatrix<f64>) -> Result<DMatrix<f64>, Error> {
        let points = Points::new(x)?;
        self.bind(&points)?.matrix(&points, &points)
    }
}

fn bind(mut kernel: Kernel, points: &Points, variance: f64) -> Result<BoundKernel, Error> {
    let mut binder = Binder {
        points,
        moments: (0..points.inputs()).map(|input| points.moments(input)).collect(),
        parameters: Vec::new(),
        labels: HashMap::new(),
        used_inputs: BTreeSet::new(),
    };
    let (plan, terms) = match &mut kernel {
        Kernel { name: None, node: Node::Sum(terms) } => {
            let terms = terms.iter_mut().map(|term| binder.plan(term, ""));
            let (plans, labels) = terms.collect::<Result<(_, _), _>>()?;
            (Plan::Sum(plans), labels)
        }
        whole => binder.plan(whole, "").map(|(plan, label)| (plan, vec![label]))?,
    };
    let Binder { mut parameters, used_inputs, .. } = binder;
    let mut values: Vec<f64> = parameters.iter().map(|parameter| parameter.value).collect();
    variances::share(&plan, variance, points, &mut parameters, &mut values)?;
    let free = (0..parameters.len()).filter(|&index| parameters[index].is_free()).collect();
    let (inputs, used_inputs) = (points.inputs(), used_inputs.into_iter().collect());
    let structure =
        Arc::new(Structure { kernel, plan, terms, parameters, free, inputs, used_inputs });
    Ok(BoundKernel { structure, values })
}

struct Binder<'a> {
    points: &'a Points,
    /// Each input's mean and standard deviation.
    moments: Vec<(f64, f64)>,
    parameters: Vec<Parameter>,
    /// How often each label has been given out.
    labels: HashMap<String, usize>,
    used_inputs: BTreeSet<usize>,
}

impl Binder<'_> {
    /// The plan, and the label that a variance in front of it goes by. `scope` is empty or ends in
    /// a dot.
    fn plan(&mut self, kernel: &mut Kernel, scope: &str) -> Result<(Plan, String), Error> {
        let own = kernel.name.as_ref().map(|name| self.label(format!("{scope}{name}")));
        let inner = own.as_ref().map_or(scope.into(), |label| format!("{label}."));
        let factors = match &mut kernel.node {
            Node::Leaf(leaf) => {
                let label =
                    own.unwrap_or_else(|| self.label(format!("{scope}{}", leaf.signature.name)));
                return Ok((self.leaf(leaf, &label)?, label));
            }
            Node::Sum(terms) => {
                let label = own.unwrap_or_else(|| self.label(format!("{scope}sum")));
                let terms = terms.iter_mut().map(|term| Ok(self.plan(term, &inner)?.0));
                return Ok((Plan::Sum(terms.collect::<Result<_, Error>>()?), label));
            }
            Node::Product(factors) => factors.as_mut_slice(),
            Node::Constant(_) => std::slice::from_mut(kernel),
        };
        let (mut variances, mut plans, mut label) = (Vec::new(), Vec::new(), own);
        for factor in factors {
            if let Node::Constant(variance) = factor.node {
                variances.push(self.push(String::new(), Role::Variance, variance, 1.0, &[]));
            } else {
                let (plan, factor_label) = self.plan(factor, &inner)?;
                plans.push(plan);
                label.get_or_insert(factor_label);
            }
        }
        let label = label.unwrap_or_else(|| self.label(format!("{scope}constant")));
        for &index in &variances {
            self.parameters[index].name = self.label(format!("{label}.variance"));
        }
        Ok((Plan::Product { variances, factors: plans }, label))
    }

    fn leaf(&mut self, leaf: &mut Leaf, label: &str) -> Result<Plan, Error> {
        let (family, slots) = (leaf.signature.name, leaf.signature.slots.clone());
        let inputs: Vec<usize> = match &leaf.on {
            Some(columns) => columns
                .iter()
                .map(|column| self.find(column))
                .collect::<Result<Vec<_>, _>>()?
                .concat(),
            None => (0..self.points.inputs()).collect(),
        };
        if inputs.is_empty() || BTreeSet::from_iter(&inputs).len() < inputs.len() {
            return Err(Error::structure(family, "must read at least one column, and each once"));
        }
        self.used_inputs.extend(&inputs);
        let present: Vec<bool> =
            slots.iter().map(|slot| !slot.optional || leaf.get(slot.name).is_some()).collect();
        let valid = leaf.covariance.check_inputs(inputs.len(), &present);
        valid.map_err(|problem| Error::structure(family, problem))?;
        let rotated = slots.iter().zip(&present).any(|(slot, &on)| on && slot.role == Role::Angle);

        let moments = inputs.iter().map(|&input| self.moments[input]).collect();
        let mut layout = Layout { slots: vec![Vec::new(); slots.len()], inputs, moments };
        for (place, slot) in slots.iter().enumerate().filter(|&(place, _)| present[place]) {
            let count = layout.inputs.len();
            let values = match leaf.get(slot.name).cloned().unwrap_or(auto().into()) {
                Values::One(param) if slot.per_input && param.value.is_none() && count > 1 => {
                    Values::Each(vec![param; count])
                }
                values => values,
            };
            layout.slots[place] = self.slot(slot, &values, label, &layout.inputs, rotated)?;
            leaf.set(slot.name, values);
        }
        Ok(Plan::Leaf(Arc::clone(&leaf.covariance), layout))
    }

    /// Adds a slot's parameters, and returns each input's place among the values.
    fn slot(
        &mut self,
        slot: &Slot,
        values: &Values,
        label: &str,
        inputs: &[usize],
        rotated: bool,
    ) -> Result<Vec<usize>, Error> {
        let (name, role, count) = (format!("{label}.{}", slot.name), slot.role, inputs.len());
        let params = match values {
            Values::One(param) => {
                let index =
                    self.push(name, role, *param, self.typical(role, inputs, count), inputs);
                return Ok(vec![index; if slot.per_input { count } else { 1 }]);
            }
            Values::Each(params) if params.len() == count => params,
            Values::Each(params) => {
                let problem = format!("has {} values for {count} inputs", params.len());
                return Err(Error::Parameter { name, problem });
            }
        };
        let each = params.iter().enumerate().map(|(place, param)| {
            let (tag, inputs) = if rotated && role == Role::Length {
                (format!("axis {}", place + 1), inputs)
            } else {
                (self.input_name(inputs[place]), &inputs[place..=place])
            };
            self.push(
                format!("{name}[{tag}]"),
                role,
                *param,
                self.typical(role, inputs, count),
                inputs,
            )
        });
        let places: Vec<usize> = each.collect();
        places.iter().for_each(|&place| self.parameters[place].group = places[0]);
        Ok(places)
    }

    /// The size that `inputs` suggest for a parameter of a leaf that reads `count` inputs.
    fn typical(&self, role: Role, inputs: &[usize], count: usize) -> f64 {
        let variance = inputs.iter().map(|&input| self.moments[input].1.powi(2)).sum::<f64>();
        let spread = Some((variance / inputs.len() as f64).sqrt()).filter(|sd| sd.is_normal());
        match role {
            // Distances between points grow as the root of the number of inputs.
            Role::Length | Role::Magnitude => spread.unwrap_or(1.0) * (count as f64).sqrt(),
            Role::Period => spread.unwrap_or(1.0),
            Role::Variance | Role::Shape => 1.0,
            Role::Real | Role::Angle => 0.0,
            Role::Centre => self.moments[inputs[0]].0,
            Role::Degree => 2.0,
        }
    }

    fn push(
        &mut self,
        name: String,
        role: Role,
        written: Param,
        typical: f64,
        inputs: &[usize],
    ) -> usize {
        let (inputs, group) = (inputs.to_vec(), self.parameters.len());
        self.parameters.push(Parameter {
            inputs,
            group,
            ..Parameter::new(name, role, written, typical)
        });
        group
    }

    /// `wanted` the first time, then `wanted#2` and so on.
    fn label(&mut self, wanted: String) -> String {
        let count = self.labels.entry(wanted.clone()).and_modify(|count| *count += 1).or_insert(1);
        if *count == 1 { wanted } else { format!("{wanted}#{count}") }
    }

    fn input_name(&self, input: usize) -> String {
        self.points.names().get(input).cloned().unwrap_or_else(|| input.to_string())
    }

    fn find(&self, column: &Column) -> Result<Vec<usize>, Error> {
        let found = column.find(self.points.names(), self.points.inputs());
        Some(found).filter(|found| !found.is_empty()).ok_or_else(|| {
            let known: Vec<String> =
                (0..self.points.inputs()).map(|i| self.input_name(i)).collect();
            Error::UnknownColumn { column: column.to_string(), known: known.join(", ") }
        })
    }
}

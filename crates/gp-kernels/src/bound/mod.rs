//! A kernel that has met its data.

mod batches;
mod binder;
mod derivatives;
mod matrices;
mod parameter;
mod plan;
mod scaling;
mod variances;

use std::fmt;
use std::sync::Arc;

use crate::error::{Error, check_shape};
use crate::{Kernel, Points};
pub use batches::PointSets;
pub use parameter::Parameter;
use plan::Plan;

/// A checked kernel for points with a set number of inputs, with a value for every parameter.
///
/// Derivatives are in the coordinates of its free [`parameters`](Self::parameters), in their order:
/// the natural log of each, or radians for an angle. Large jobs use threads, and the results do not
/// depend on how many.
#[derive(Clone)]
pub struct BoundKernel {
    structure: Arc<Structure>,
    /// Every parameter's value, in the order of the text.
    values: Vec<f64>,
}

#[derive(Clone)]
struct Structure {
    kernel: Kernel,
    plan: Plan,
    /// The label of each term of the outer sum, or of the whole if it is no sum.
    terms: Vec<String>,
    parameters: Vec<Parameter>,
    /// The places of the free parameters among all.
    free: Vec<usize>,
    inputs: usize,
    used_inputs: Vec<usize>,
}

impl BoundKernel {
    /// The kernel with every value written out.
    pub fn kernel(&self) -> Kernel {
        let (mut kernel, mut values) = (self.structure.kernel.clone(), self.values.iter());
        kernel.each_param(&mut |param| param.value = values.next().copied());
        kernel
    }

    /// Every number in the kernel, fixed ones too, in the order of its text.
    pub fn all_parameters(&self) -> impl Iterator<Item = Parameter> {
        let parameters = self.structure.parameters.iter().zip(&self.values);
        parameters.map(|(parameter, &value)| Parameter { value, ..parameter.clone() })
    }

    /// The free parameters.
    pub fn parameters(&self) -> Vec<Parameter> {
        self.all_parameters().filter(Parameter::is_free).collect()
    }

    /// The coordinates of the free parameters.
    pub fn coordinates(&self) -> Vec<f64> {
        let Structure { parameters, free, .. } = &*self.structure;
        free.iter().map(|&index| parameters[index].role.coordinate(self.values[index])).collect()
    }

    /// The same kernel at other coordinates, each kept within the bounds that it was given.
    ///
    /// # Errors
    ///
    /// If there is not one for each free parameter, or one gives a value outside its domain.
    pub fn at(&self, coordinates: &[f64]) -> Result<Self, Error> {
        let Structure { parameters, free, .. } = &*self.structure;
        check_shape("the number of coordinates", free.len(), coordinates.len())?;
        let mut moved = self.clone();
        for (&index, &coordinate) in free.iter().zip(coordinates) {
            moved.values[index] = parameters[index].value_at(coordinate)?;
        }
        Ok(moved)
    }

    /// The terms of its outer sum, each with its label; or itself, if it is no sum or has a name.
    /// A term computes only its own part, but keeps the whole's parameters and text.
    pub fn terms(&self) -> Vec<(String, Self)> {
        let plans = match &self.structure.plan {
            Plan::Sum(plans) if self.structure.terms.len() > 1 => plans,
            whole => std::slice::from_ref(whole),
        };
        let term = |plan: &Plan| {
            let structure = Arc::new(Structure { plan: plan.clone(), ..(*self.structure).clone() });
            Self { structure, values: self.values.clone() }
        };
        self.structure.terms.iter().cloned().zip(plans.iter().map(term)).collect()
    }

    /// The inputs that any of its leaves reads, in rising order.
    pub fn used_inputs(&self) -> &[usize] {
        &self.structure.used_inputs
    }

    /// The number of its leaves: the kernels that its sums and products are made of.
    pub fn leaves(&self) -> usize {
        self.structure.plan.size().0
    }

    fn check_points(&self, points: &Points) -> Result<(), Error> {
        check_shape("the number of inputs", self.structure.inputs, points.inputs())
    }

    /// A rough time for this many entries, to decide on threads.
    fn nanoseconds(&self, entries: usize) -> f64 {
        let (leaves, inputs) = self.structure.plan.size();
        entries as f64 * (0.2 + 0.4 * leaves as f64 + 0.04 * inputs as f64)
    }
}

impl fmt::Debug for BoundKernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "BoundKernel({})", self.kernel())
    }
}

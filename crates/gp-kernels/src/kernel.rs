//! The description of a kernel: a tree of sums, products, variances and leaves.

use std::fmt;
use std::ops::{Add, Mul};
use std::sync::Arc;

use crate::{Column, Covariance, Error, Param, Role, Signature, Values};

/// How deeply sums and products may nest.
pub const MAX_DEPTH: usize = 32;
/// How many leaves, variances, sums and products a kernel may have.
pub const MAX_PARTS: usize = 1024;

/// A covariance function, built with `+` and `*` or parsed from the text that it prints as.
///
/// Building never fails: [`check`](Self::check) and [`bind`](Self::bind) report what is wrong.
/// `{:.4}` prints it to four significant digits.
#[derive(Clone, Debug, PartialEq)]
pub struct Kernel {
    pub(crate) name: Option<String>,
    pub(crate) node: Node,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Node {
    Constant(Param),
    Leaf(Leaf),
    Sum(Vec<Kernel>),
    Product(Vec<Kernel>),
}

#[derive(Clone)]
pub(crate) struct Leaf {
    pub covariance: Arc<dyn Covariance>,
    pub signature: Signature,
    /// In the signature's order, with unknown names last.
    pub values: Vec<(String, Values)>,
    pub on: Option<Vec<Column>>,
}

/// k(x, x′) = `variance`. A number times a kernel is short for this.
pub fn constant(variance: impl Into<Param>) -> Kernel {
    Node::Constant(variance.into()).into()
}

impl Kernel {
    /// A kernel of any family, with every parameter left to the data.
    pub fn new(covariance: impl Covariance + 'static) -> Self {
        Self::shared(Arc::new(covariance))
    }

    pub(crate) fn shared(covariance: Arc<dyn Covariance>) -> Self {
        let signature = covariance.signature();
        Node::Leaf(Leaf { covariance, signature, values: Vec::new(), on: None }).into()
    }

    /// Sets a parameter by name, in each leaf.
    ///
    /// ```
    /// let ellipse = gp_kernels::spherical([120.0, 40.0]).with("azimuth", 30.0);
    /// assert_eq!(ellipse.to_string(), "spherical(length_scale=[120, 40], azimuth=30)");
    /// ```
    #[must_use]
    pub fn with(mut self, parameter: &str, values: impl Into<Values>) -> Self {
        let values = values.into();
        self.each_leaf(&mut |leaf| leaf.set(parameter, values.clone()));
        self
    }

    /// Reads only these columns, in each leaf that has no selection of its own.
    #[must_use]
    pub fn on(mut self, columns: impl IntoIterator<Item: Into<Column>>) -> Self {
        let columns: Vec<Column> = columns.into_iter().map(Into::into).collect();
        self.each_leaf(&mut |leaf| {
            leaf.on.get_or_insert_with(|| columns.clone());
        });
        self
    }

    /// Names it, for reports and the names of its parameters.
    #[must_use]
    pub fn named(self, name: impl Into<String>) -> Self {
        Self { name: Some(name.into()), ..self }
    }

    /// Its family's name and the parameters written for it, if it is one family on all the columns.
    pub fn as_family(&self) -> Option<(&'static str, &[(String, Values)])> {
        match &self.node {
            Node::Leaf(leaf) if leaf.on.is_none() => Some((leaf.signature.name, &leaf.values)),
            _ => None,
        }
    }

    /// Checks all that does not depend on the data.
    ///
    /// # Errors
    ///
    /// If a parameter is unknown or outside its domain, or the kernel is past [`MAX_DEPTH`] or
    /// [`MAX_PARTS`].
    pub fn check(&self) -> Result<(), Error> {
        let mut pending = vec![(self, 0)];
        for _ in 0..MAX_PARTS {
            let Some((kernel, depth)) = pending.pop() else { break };
            match &kernel.node {
                _ if depth > MAX_DEPTH => return Err(too_deep()),
                Node::Constant(variance) => variance.check("variance", Role::Variance)?,
                Node::Leaf(leaf) => leaf.check()?,
                Node::Sum(parts) | Node::Product(parts) => {
                    pending.extend(parts.iter().rev().map(|part| (part, depth + 1)));
                }
            }
        }
        if pending.is_empty() {
            Ok(())
        } else {
            Err(Error::TooLarge { what: "number of parts in the kernel", limit: MAX_PARTS })
        }
    }

    fn each_leaf(&mut self, visit: &mut impl FnMut(&mut Leaf)) {
        match &mut self.node {
            Node::Constant(_) => {}
            Node::Leaf(leaf) => visit(leaf),
            Node::Sum(parts) | Node::Product(parts) => {
                parts.iter_mut().for_each(|part| part.each_leaf(visit));
            }
        }
    }

    /// Visits every parameter in the order of the text.
    pub(crate) fn each_param(&mut self, visit: &mut impl FnMut(&mut Param)) {
        match &mut self.node {
            Node::Constant(variance) => visit(variance),
            Node::Leaf(leaf) => {
                leaf.values.iter_mut().flat_map(|(_, values)| values.params_mut()).for_each(visit);
            }
            Node::Sum(parts) | Node::Product(parts) => {
                parts.iter_mut().for_each(|part| part.each_param(visit));
            }
        }
    }
}

pub(crate) fn too_deep() -> Error {
    Error::TooLarge { what: "nesting of the kernel", limit: MAX_DEPTH }
}

impl Leaf {
    pub fn set(&mut self, parameter: &str, values: Values) {
        self.values.retain(|(name, _)| name != parameter);
        self.values.push((parameter.into(), values));
        let slots = &self.signature.slots;
        let position = |name: &str| slots.iter().position(|slot| slot.name == name);
        self.values.sort_by_key(|(name, _)| position(name).unwrap_or(usize::MAX));
    }

    pub fn get(&self, parameter: &str) -> Option<&Values> {
        self.values.iter().find(|(name, _)| name == parameter).map(|(_, values)| values)
    }

    fn check(&self) -> Result<(), Error> {
        let Signature { name: kernel, slots } = &self.signature;
        if self.on.as_ref().is_some_and(Vec::is_empty) {
            return Err(Error::structure(kernel, "must read at least one column"));
        }
        for (name, values) in &self.values {
            let Some(slot) = slots.iter().find(|slot| slot.name == name) else {
                let known = slots.iter().map(|slot| slot.name).collect::<Vec<_>>().join(", ");
                let (kernel, name) = (kernel.to_string(), name.clone());
                return Err(Error::UnknownParameter { kernel, name, known });
            };
            let name = format!("{kernel}.{name}");
            if matches!(values, Values::Each(_)) && !slot.per_input {
                return Err(Error::Parameter { name, problem: "is one number, not a list".into() });
            }
            values.params().iter().try_for_each(|param| param.check(&name, slot.role))?;
        }
        Ok(())
    }
}

impl PartialEq for Leaf {
    fn eq(&self, other: &Self) -> bool {
        (&self.signature, &self.values, &self.on) == (&other.signature, &other.values, &other.on)
    }
}

impl fmt::Debug for Leaf {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl From<Node> for Kernel {
    fn from(node: Node) -> Self {
        Self { name: None, node }
    }
}

/// Nested sums and products are flattened, unless they have a name to keep.
macro_rules! operator {
    ($Op:ident, $op:ident, $Variant:ident) => {
        impl $Op for Kernel {
            type Output = Self;

            fn $op(self, other: Self) -> Self {
                let [mut left, right] = [self, other].map(|kernel| match kernel {
                    Self { name: None, node: Node::$Variant(parts) } => parts,
                    whole => vec![whole],
                });
                left.extend(right);
                Node::$Variant(left).into()
            }
        }
    };
}

operator!(Add, add, Sum);
operator!(Mul, mul, Product);

impl Mul<Kernel> for Param {
    type Output = Kernel;

    fn mul(self, kernel: Kernel) -> Kernel {
        constant(self) * kernel
    }
}

impl Mul<Kernel> for f64 {
    type Output = Kernel;

    fn mul(self, kernel: Kernel) -> Kernel {
        constant(self) * kernel
    }
}

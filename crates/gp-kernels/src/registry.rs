//! The families that text and serde forms may name.

use std::ops::{Add, Mul};
use std::str::FromStr;
use std::sync::Arc;

use crate::kernel::{Node, too_deep};
use crate::{
    Covariance, Error, Kernel, KernelSpec, MAX_DEPTH, Values, auto, constant, families, parse,
};

/// Names that the text form gives another meaning.
const RESERVED: [&str; 8] =
    ["sum", "product", "constant", "auto", "fixed", "bounded", "log_normal", "gamma"];

/// The families that a kernel's text or serde form may name.
#[derive(Clone)]
pub struct Registry {
    families: Vec<Arc<dyn Covariance>>,
}

impl Registry {
    /// The built-in families.
    pub fn standard() -> Self {
        Self { families: families::all() }
    }

    /// Adds a family.
    ///
    /// # Errors
    ///
    /// If its name is taken.
    pub fn with(mut self, covariance: impl Covariance + 'static) -> Result<Self, Error> {
        let name = covariance.signature().name;
        if RESERVED.contains(&name) || self.names().any(|known| known == name) {
            return Err(Error::DuplicateKernel { name: name.into() });
        }
        self.families.push(Arc::new(covariance));
        Ok(self)
    }

    /// The names of its families.
    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        self.families.iter().map(|family| family.signature().name)
    }

    /// Reads a kernel's text.
    ///
    /// # Errors
    ///
    /// If the text is malformed or too long, and those of [`build`](Self::build).
    pub fn parse(&self, text: &str) -> Result<Kernel, Error> {
        self.build(parse::kernel(text)?)
    }

    /// Makes a checked kernel from its serde form.
    ///
    /// # Errors
    ///
    /// If it names an unknown family, and those of [`Kernel::check`].
    pub fn build(&self, spec: KernelSpec) -> Result<Kernel, Error> {
        let kernel = self.assemble(spec, 0)?;
        kernel.check()?;
        Ok(kernel)
    }

    fn assemble(&self, spec: KernelSpec, depth: usize) -> Result<Kernel, Error> {
        let KernelSpec { family, name, terms, on, mut values } = spec;
        let refuse = |problem: &str| Error::structure(&family, problem);
        let mut kernel = match family.as_str() {
            _ if depth > MAX_DEPTH => return Err(too_deep()),
            "sum" | "product" => {
                let combine = if family == "sum" { Kernel::add } else { Kernel::mul };
                let parts = terms.into_iter().map(|term| self.assemble(term, depth + 1));
                let parts = parts.collect::<Result<Vec<_>, _>>()?;
                parts.into_iter().reduce(combine).ok_or_else(|| refuse("has no terms"))?
            }
            _ if !terms.is_empty() => return Err(refuse("cannot have terms")),
            "constant" => match values.remove("variance") {
                None => constant(auto()),
                Some(Values::One(variance)) => constant(variance),
                Some(Values::Each(_)) => return Err(refuse("takes one variance, not a list")),
            },
            _ => self.leaf(&family)?,
        };
        for (parameter, values) in values {
            let Node::Leaf(leaf) = &mut kernel.node else {
                return Err(refuse(&format!("has no parameter `{parameter}`")));
            };
            leaf.set(&parameter, values);
            // At once, so that a long list of unknown names is refused at its first.
            kernel.check()?;
        }
        if let Some(columns) = on {
            kernel = kernel.on(columns);
        }
        Ok(Kernel { name: name.or(kernel.name), node: kernel.node })
    }

    fn leaf(&self, name: &str) -> Result<Kernel, Error> {
        match self.names().position(|known| known == name) {
            Some(index) => Ok(Kernel::shared(Arc::clone(&self.families[index]))),
            None => {
                let known = ["constant"].into_iter().chain(self.names()).collect::<Vec<_>>();
                Err(Error::UnknownKernel { name: name.into(), known: known.join(", ") })
            }
        }
    }
}

impl FromStr for Kernel {
    type Err = Error;

    /// Reads text that names only the built-in families.
    fn from_str(text: &str) -> Result<Self, Error> {
        Registry::standard().parse(text)
    }
}

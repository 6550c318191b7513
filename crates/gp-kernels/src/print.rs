//! Kernels as text that parses back to the same kernel.

use std::fmt::{Display, Formatter, Result};

use crate::kernel::{Leaf, Node};
use crate::parse::is_identifier;
use crate::{Column, Kernel, Param, Prior, Values};

impl Display for Kernel {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        if let Some(name) = &self.name {
            write_name(f, name)?;
            f.write_str(": ")?;
        }
        match &self.node {
            Node::Constant(variance) => variance.fmt(f),
            Node::Leaf(leaf) => leaf.fmt(f),
            Node::Sum(_) if self.name.is_some() => enclose(f, &Self { name: None, ..self.clone() }),
            Node::Sum(terms) => join(f, terms, " + ", Self::fmt),
            Node::Product(factors) => join(f, factors, " * ", |factor, f| {
                let loose = factor.name.is_some() || matches!(factor.node, Node::Sum(_));
                if loose { enclose(f, factor) } else { factor.fmt(f) }
            }),
        }
    }
}

impl Display for Leaf {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        f.write_str(self.signature.name)?;
        let mut separator = "(";
        if let Some(columns) = &self.on {
            f.write_str("(on=[")?;
            join(f, columns, ", ", Column::fmt)?;
            f.write_str("]")?;
            separator = ", ";
        }
        for (name, values) in &self.values {
            write!(f, "{separator}{name}=")?;
            match values {
                Values::One(param) => param.fmt(f)?,
                Values::Each(params) => {
                    f.write_str("[")?;
                    join(f, params, ", ", Param::fmt)?;
                    f.write_str("]")?;
                }
            }
            separator = ", ";
        }
        if separator == "(" { Ok(()) } else { f.write_str(")") }
    }
}

impl Display for Column {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        match self {
            Self::Index(index) => write!(f, "{index}"),
            Self::Name(name) => write_name(f, name),
        }
    }
}

impl Display for Param {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        let number = |value: f64| number(value, f.precision());
        let mut text = self.value.map_or("auto".into(), number);
        if let Some((low, high)) = self.bounds {
            text = format!("bounded({text}, {}, {})", number(low), number(high));
        }
        if let Some(prior) = self.prior {
            let law = match prior {
                Prior::LogNormal { .. } => "log_normal",
                Prior::Gamma { .. } => "gamma",
            };
            let [first, second] = prior.numbers().map(number);
            text = format!("{law}({text}, {first}, {second})");
        }
        if self.fixed { write!(f, "fixed({text})") } else { f.write_str(&text) }
    }
}

/// The shortest text that reads back as `value`, after rounding to any significant `digits`.
fn number(value: f64, digits: Option<usize>) -> String {
    let round = |digits: usize| format!("{value:.*e}", digits.saturating_sub(1)).parse().ok();
    let rounded: f64 = digits.and_then(round).unwrap_or(value);
    if rounded == 0.0 || (1e-4..1e10).contains(&rounded.abs()) {
        rounded.to_string()
    } else {
        format!("{rounded:e}")
    }
}

fn write_name(f: &mut Formatter<'_>, name: &str) -> Result {
    if is_identifier(name) {
        f.write_str(name)
    } else {
        write!(f, "\"{}\"", name.replace('"', "\"\""))
    }
}

fn enclose(f: &mut Formatter<'_>, kernel: &Kernel) -> Result {
    f.write_str("(")?;
    kernel.fmt(f)?;
    f.write_str(")")
}

fn join<T>(
    f: &mut Formatter<'_>,
    items: &[T],
    separator: &str,
    write: impl Fn(&T, &mut Formatter<'_>) -> Result,
) -> Result {
    items.iter().enumerate().try_for_each(|(index, item)| {
        f.write_str(if index == 0 { "" } else { separator })?;
        write(item, f)
    })
}

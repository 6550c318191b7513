//! How a kernel names the inputs that it reads.

use serde::{Deserialize, Serialize};

/// An input column, by position from 0 or by name.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged, expecting = "a column's position or name")]
pub enum Column {
    /// Its position.
    Index(usize),
    /// One of the names given to [`Points::named`](crate::Points::named).
    Name(String),
}

impl Column {
    /// The places that it stands for, among `count` inputs with these names. A name matches itself,
    /// or else itself in another case, or else each level of a category, named `name=level`.
    pub fn find(&self, names: &[String], count: usize) -> Vec<usize> {
        let asked = match self {
            Self::Index(index) => return Vec::from_iter((*index < count).then_some(*index)),
            Self::Name(asked) => asked,
        };
        let (folded, prefix) = (asked.to_lowercase(), format!("{}=", asked.to_lowercase()));
        let exact = names.iter().position(|name| name == asked);
        let levels =
            (0..names.len()).filter(|&place| names[place].to_lowercase().starts_with(&prefix));
        let whole = exact.or_else(|| names.iter().position(|name| name.to_lowercase() == folded));
        whole.map_or_else(|| levels.collect(), |place| vec![place])
    }
}

impl From<usize> for Column {
    fn from(index: usize) -> Self {
        Self::Index(index)
    }
}

impl From<&str> for Column {
    fn from(name: &str) -> Self {
        Self::Name(name.into())
    }
}

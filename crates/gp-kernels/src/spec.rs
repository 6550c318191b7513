//! The serde form of a kernel.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::kernel::Node;
use crate::{Column, Kernel, Param, Prior, Registry, Values};

/// A kernel as plain, unchecked data, for [`Registry::build`]. [`Kernel`] serialises as this:
///
/// ```
/// let json = r#"{"type": "product", "terms": [
///     {"type": "constant", "variance": {"value": 2.0, "fixed": true}},
///     {"type": "rbf", "on": [0, 2], "length_scale": [1.0, 3.0]}]}"#;
/// let kernel: gp_kernels::Kernel = serde_json::from_str(json)?;
/// assert_eq!(kernel.to_string(), "fixed(2) * rbf(on=[0, 2], length_scale=[1, 3])");
/// # Ok::<(), serde_json::Error>(())
/// ```
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct KernelSpec {
    #[serde(rename = "type")]
    pub(crate) family: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) name: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) terms: Vec<KernelSpec>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) on: Option<Vec<Column>>,
    #[serde(flatten)]
    pub(crate) values: BTreeMap<String, Values>,
}

impl KernelSpec {
    pub(crate) fn composite(family: &str, terms: Vec<Self>) -> Self {
        Self { family: family.into(), terms, ..Self::default() }
    }

    pub(crate) fn constant(variance: Param) -> Self {
        let values = [("variance".into(), variance.into())].into();
        Self { family: "constant".into(), values, ..Self::default() }
    }
}

impl From<&Kernel> for KernelSpec {
    fn from(kernel: &Kernel) -> Self {
        let all = |parts: &[Kernel]| parts.iter().map(Self::from).collect();
        let spec = match &kernel.node {
            Node::Constant(variance) => Self::constant(*variance),
            Node::Sum(terms) => Self::composite("sum", all(terms)),
            Node::Product(factors) => Self::composite("product", all(factors)),
            Node::Leaf(leaf) => Self {
                family: leaf.signature.name.into(),
                on: leaf.on.clone(),
                values: leaf.values.iter().cloned().collect(),
                ..Self::default()
            },
        };
        Self { name: kernel.name.clone(), ..spec }
    }
}

impl Serialize for Kernel {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        KernelSpec::from(self).serialize(serializer)
    }
}

/// Knows the built-in families. For others, read a [`KernelSpec`] and use your own [`Registry`].
impl<'de> Deserialize<'de> for Kernel {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Registry::standard()
            .build(KernelSpec::deserialize(deserializer)?)
            .map_err(de::Error::custom)
    }
}

/// A free parameter is a bare number; any other is a map of its fields.
#[derive(Serialize, Deserialize)]
#[serde(untagged, expecting = "a number, or a map of value, fixed, bounds and prior")]
enum ParamSpec {
    Free(f64),
    Full(#[serde(with = "ParamFields")] Param),
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Param", deny_unknown_fields)]
struct ParamFields {
    #[serde(skip_serializing_if = "Option::is_none")]
    value: Option<f64>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    fixed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    bounds: Option<(f64, f64)>,
    #[serde(skip_serializing_if = "Option::is_none")]
    prior: Option<Prior>,
}

impl Serialize for Param {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let free = self.value.filter(|&value| *self == value.into());
        free.map_or(ParamSpec::Full(*self), ParamSpec::Free).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Param {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(match ParamSpec::deserialize(deserializer)? {
            ParamSpec::Free(value) => value.into(),
            ParamSpec::Full(param) => param,
        })
    }
}

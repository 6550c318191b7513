//! The model file: JSON that holds each member's network, inducing points and parameters, exactly.

use std::collections::BTreeMap;
use std::io::{Read, Write};

use gp_core::{DEFAULT_MEMORY_LIMIT, MemoryLimit, ModelFile};
use serde::{Deserialize, Serialize};

use crate::error::{check_count, check_shape};
use crate::member::MAX_NUGGET;
use crate::setting::Setting;
use crate::{MAX_STARTS, Member, Model, Network, Result};

/// The version of the network's model file that this build writes and reads.
pub const FORMAT_VERSION: u64 = 1;

/// A model as its file holds it, not yet checked.
///
/// [`Model::save`] and [`Model::load`] are the short way. Use this type to keep your own labels with
/// a model, or to load with your own memory limit.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SavedModel {
    format: String,
    version: u64,
    /// Whatever travels with the model and has no effect on it, under a key for each program.
    pub extra: BTreeMap<String, serde_json::Value>,
    input_names: Vec<String>,
    input_ranges: Vec<(f64, f64)>,
    members: Vec<SavedMember>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct SavedMember {
    network: Network,
    weight: usize,
    setting: Setting,
    nugget: f64,
    by_expert: bool,
    parameters: BTreeMap<String, Vec<f64>>,
}

impl SavedModel {
    /// The name of its format, as [`ModelFile::format`] gives it.
    pub const FORMAT: &str = "gpreg-network";

    /// Writes the model file.
    ///
    /// # Errors
    ///
    /// Those of `writer`.
    pub fn write(&self, writer: impl Write) -> Result<()> {
        Ok(ModelFile::write(self, writer)?)
    }

    /// Checks the model.
    ///
    /// # Errors
    ///
    /// If its parts do not match, or a number is outside its domain.
    pub fn open(self, memory_limit: u64) -> Result<Model> {
        let Self { input_names, input_ranges: ranges, members, .. } = self;
        let total = members.iter().fold(0, |sum, member| member.weight.saturating_add(sum));
        check_count("the sum of the members' weights", 1, MAX_STARTS, total)?;
        let laws = |member: &SavedMember| -> Vec<_> {
            let outputs = member.network.output_widths();
            outputs
                .map(|(output, width)| (output.likelihood, output.pca.is_some(), width))
                .collect()
        };
        let refuse = |problem: &str| Err(gp_core::Error::NotAModel { problem: problem.into() });
        if members.iter().any(|member| laws(member) != laws(&members[0])) {
            refuse("its members have different outputs")?;
        }
        if !input_names.is_empty() {
            check_shape("the number of input names", ranges.len(), input_names.len())?;
        }
        let member = |SavedMember { network, weight, setting, nugget, by_expert, parameters }| {
            setting.check(&network, ranges.len())?;
            if !(nugget > 0.0 && nugget <= MAX_NUGGET && weight > 0) {
                refuse("a member's nugget or weight is out of range")?;
            }
            let mut member =
                Member::blank(&network, setting, ranges.len(), MemoryLimit(memory_limit))?;
            (member.values, member.nugget) = (vec![0.0; member.layout.entries.len()], nugget);
            member.weight = weight;
            member.set_by_expert(by_expert);
            check_shape(
                "the number of groups of parameters",
                member.layout.groups.len(),
                parameters.len(),
            )?;
            for (name, values) in parameters {
                check_shape(
                    "the number of values in a group",
                    member.parameter(&name)?.len(),
                    values.len(),
                )?;
                member.set_parameter(&name, &values)?;
            }
            Ok(member)
        };
        Ok(Model {
            members: members.into_iter().map(member).collect::<Result<_>>()?,
            input_names,
            ranges,
        })
    }
}

impl TryFrom<&ModelFile> for SavedModel {
    type Error = crate::Error;

    fn try_from(file: &ModelFile) -> Result<Self> {
        Ok(file.parse(Self::FORMAT, FORMAT_VERSION)?)
    }
}

impl From<&Model> for SavedModel {
    fn from(model: &Model) -> Self {
        let member = |member: &Member| SavedMember {
            network: member.network.clone(),
            weight: member.weight,
            setting: (*member.setting).clone(),
            nugget: member.nugget,
            by_expert: member.by_expert,
            parameters: member
                .parameters()
                .map(|(name, values)| (name.into(), values.into()))
                .collect(),
        };
        Self {
            format: Self::FORMAT.into(),
            version: FORMAT_VERSION,
            extra: BTreeMap::new(),
            input_names: model.input_names.clone(),
            input_ranges: model.ranges.clone(),
            members: model.members.iter().map(member).collect(),
        }
    }
}

impl Model {
    /// Writes the model. Loaded by the same build, it predicts identically.
    ///
    /// # Errors
    ///
    /// Those of `writer`.
    pub fn save(&self, writer: impl Write) -> Result<()> {
        SavedModel::from(self).write(writer)
    }

    /// Reads a model, with the default memory limit.
    ///
    /// # Errors
    ///
    /// If the file is cut short, damaged, of another kind, or of a later format version.
    pub fn load(reader: impl Read) -> Result<Self> {
        SavedModel::try_from(&ModelFile::read(reader)?)?.open(DEFAULT_MEMORY_LIMIT)
    }
}

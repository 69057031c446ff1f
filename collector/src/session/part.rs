//! The static descriptions that many sessions share, and the dimensions that they give.

use std::sync::LazyLock;

use hushbeat_schemas::{
    Ending, ExitStartup, FieldDoc, LlmConfig, StartupState, System, VisualGenConfig, fields_of,
};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::document::{Document, canonical_text};
use super::state::Pipeline;

/// Begins the name of each setting's dimension.
pub(crate) const SETTING_PREFIX: &str = "setting.";

/// Stands for a setting that was reported as null, which is not the same as unknown.
const UNSET: &str = "unset";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum PartKind {
    System,
    Llm,
    VisualGen,
    Exit,
}

/// The first 64 bits of a hash of the part.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct PartId(pub(crate) i64);

/// In JSON it is hexadecimal, because many tools round a number this long.
impl Serialize for PartId {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_str(&format_args!("{:016x}", self.0))
    }
}

impl<'de> Deserialize<'de> for PartId {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let bits = u64::from_str_radix(&String::deserialize(from)?, 16);
        Ok(Self(bits.map_err(serde::de::Error::custom)?.cast_signed()))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Part {
    pub(crate) kind: PartKind,
    /// As the API shows it.
    pub(crate) document: Document,
}

/// A field of a part that is a dimension.
pub(crate) struct PartField {
    pub(crate) dimension: String,
    pub(crate) description: String,
    pub(crate) values: Vec<String>,
    /// A JSON pointer into the document. `None` for the parallel layout, which is derived.
    pointer: Option<String>,
}

impl Part {
    pub(super) fn id(&self) -> PartId {
        let hash = Sha256::new().chain_update(self.kind.key()).chain_update(self.document.text());
        let bytes = hash.finalize();
        PartId(i64::from_be_bytes(std::array::from_fn(|at| bytes[at])))
    }

    /// Each dimension in which the part has a value, with that value as canonical JSON.
    pub(crate) fn facts(&self) -> Vec<(String, String)> {
        let values = self.values().into_iter();
        values.map(|(name, value)| (name, canonical_text(value))).collect()
    }

    pub(super) fn values(&self) -> Vec<(String, Value)> {
        let document = self.document.to_value();
        let fields = self.kind.fields().iter().filter_map(|field| {
            let value = match &field.pointer {
                Some(pointer) => document.pointer(pointer)?.clone(),
                None => self.kind.parallel_layout(&document)?.into(),
            };
            (!value.is_null()).then(|| (field.dimension.clone(), value))
        });
        let settings = document["settings"].as_object().into_iter().flatten();
        let settings = settings.map(|(path, value)| {
            let value = if value.is_null() { UNSET.into() } else { value.clone() };
            (format!("{SETTING_PREFIX}{path}"), value)
        });
        fields.chain(settings).collect()
    }
}

impl PartKind {
    pub(crate) const ALL: [Self; 4] = [Self::System, Self::Llm, Self::VisualGen, Self::Exit];

    /// Its key in a session's JSON.
    pub(crate) fn key(self) -> &'static str {
        ["system", "llm", "visualGen", "exit"][self as usize]
    }

    /// Read off the declarations, so a field added there becomes a dimension by itself.
    pub(crate) fn fields(self) -> &'static [PartField] {
        static FIELDS: LazyLock<[Vec<PartField>; 4]> =
            LazyLock::new(|| PartKind::ALL.map(PartKind::read_fields));
        &FIELDS[self as usize]
    }

    fn declared(self) -> Vec<FieldDoc> {
        match self {
            Self::System => fields_of::<System>(),
            Self::Llm => [fields_of::<LlmConfig>(), fields_of::<StartupState>()].concat(),
            Self::VisualGen => fields_of::<VisualGenConfig>(),
            Self::Exit => [fields_of::<Ending>(), fields_of::<ExitStartup>()].concat(),
        }
    }

    fn read_fields(self) -> Vec<PartField> {
        let other_runtime = match self {
            Self::Llm => Self::VisualGen.declared(),
            Self::VisualGen => Self::Llm.declared(),
            Self::System | Self::Exit => Vec::new(),
        };
        // Settings have dimensions of their own, and their metadata none.
        let is_dimension = |field: &FieldDoc| {
            !field.name.starts_with("llmApiConfig")
                && ![Pipeline::LOAD_FIELD, Pipeline::WARMUP_FIELD].contains(&field.name.as_str())
        };
        let named = |field: FieldDoc| {
            let name = field.name.replace("Json", "");
            let is_shared = other_runtime.iter().any(|other| other.name == field.name);
            PartField {
                pointer: Some(format!("/{}", name.replace('.', "/"))),
                dimension: if is_shared { format!("{}.{name}", self.key()) } else { name },
                description: field.description,
                values: field.values,
            }
        };
        let layout = (!self.parallel_sizes().is_empty()).then(|| PartField {
            dimension: format!("{}.parallelLayout", self.key()),
            description: "The parallel sizes above 1, as in `tp8 pp2`, or `single`.".to_owned(),
            values: Vec::new(),
            pointer: None,
        });
        let declared = self.declared().into_iter().filter(is_dimension);
        declared.map(named).chain(layout).collect()
    }

    fn parallel_sizes(self) -> &'static [(&'static str, &'static str)] {
        match self {
            Self::Llm => &[
                ("tp", "tensorParallelSize"),
                ("pp", "pipelineParallelSize"),
                ("cp", "contextParallelSize"),
                ("ep", "moeExpertParallelSize"),
            ],
            Self::VisualGen => &[
                ("tp", "tensorParallelSize"),
                ("cfg", "cfgSize"),
                ("ulysses", "ulyssesSize"),
                ("ring", "ringSize"),
                ("row", "attn2dRowSize"),
                ("col", "attn2dColSize"),
                ("vae", "parallelVaeSize"),
            ],
            Self::System | Self::Exit => &[],
        }
    }

    /// Unknown unless the tensor-parallel size is known.
    fn parallel_layout(self, config: &Value) -> Option<String> {
        config["tensorParallelSize"].as_u64()?;
        let sizes = self.parallel_sizes().iter().filter_map(|(short, field)| {
            let size = config[field].as_u64().filter(|size| *size > 1)?;
            Some(format!("{short}{size}"))
        });
        let layout = sizes.collect::<Vec<_>>().join(" ");
        Some(if layout.is_empty() { "single".to_owned() } else { layout })
    }
}

//! Parts: the system, configurations and ending of a session. Each is stored once for all the
//! sessions that have the same, and its fields are dimensions.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use hushbeat_schemas::{
    Ending, ExitStartup, FieldDoc, Hardware, LlmConfig, StartupState, System, VisualGenConfig,
    fields_of,
};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::details::{self, LABEL_PREFIX, METRIC_PREFIX};
use super::document::{Document, Members, canonical};
use super::part_id::PartId;
use super::state::Pipeline;

/// Begins the name of each setting's dimension.
pub(crate) const SETTING_PREFIX: &str = "setting.";

/// The dimension that names the model of either runtime.
pub(crate) const MODEL: &str = "model";

const GPU_MEMORY: &str = "gpuMemoryMB";

/// Stands for a setting that was reported as null, which is not the same as unknown.
const UNSET: &str = "\"unset\"";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum PartKind {
    System,
    Llm,
    VisualGen,
    Exit,
    Details,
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
    /// As JSON Schema names it.
    pub(crate) json_type: String,
    /// Its dotted path in the document. `None` for the parallel layout, which is derived.
    path: Option<String>,
}

impl Part {
    pub(super) fn id(&self) -> PartId {
        let hash = Sha256::new().chain_update(self.kind.key()).chain_update(self.document.text());
        let bytes = hash.finalize();
        PartId(i64::from_be_bytes(std::array::from_fn(|at| bytes[at])))
    }

    /// The document, with null for a GPU's memory that is unknown.
    pub(super) fn to_value(&self) -> Value {
        let mut value = self.document.to_value();
        if self.kind == PartKind::System && lacks_gpu_memory(&Members::of(self.document.text())) {
            value[GPU_MEMORY] = Value::Null;
        }
        value
    }

    pub(crate) fn operator_labels(&self) -> BTreeMap<String, String> {
        let labels = Members::of(self.document.text()).get(details::LABELS);
        labels.and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default()
    }

    /// Visits each dimension in which the part has a value, with that value as canonical JSON.
    pub(crate) fn for_each_fact(&self, mut visit: impl FnMut(&str, &str)) {
        let document = Members::of(self.document.text());
        let mut visit_known = |dimension: &str, json: Option<&str>| {
            if let Some(json) = json.filter(|json| *json != "null") {
                visit(dimension, &canonical(json));
            }
        };
        // The fields of an inner object come together.
        let mut inner = ("", Members::default());
        for PartField { dimension, path, .. } in self.kind.fields() {
            let Some(path) = path else {
                visit_known(dimension, self.kind.parallel_layout(&document).as_deref());
                continue;
            };
            if path == GPU_MEMORY && lacks_gpu_memory(&document) {
                continue;
            }
            let Some((object, name)) = path.split_once('.') else {
                visit_known(dimension, document.get(path));
                continue;
            };
            if inner.0 != object {
                inner = (object, document.get(object).map(Members::of).unwrap_or_default());
            }
            visit_known(dimension, inner.1.get(name));
        }
        visit_known(MODEL, self.kind.model_field().and_then(|field| document.get(field)));

        if self.kind == PartKind::System {
            let implied = details::implied_by(&document);
            Members::of(implied.text())
                .iter()
                .for_each(|(name, json)| visit_known(name, Some(json)));
        }

        let listed = [
            ("settings", SETTING_PREFIX),
            (details::METRICS, METRIC_PREFIX),
            (details::LABELS, LABEL_PREFIX),
        ];
        for (member, prefix) in listed {
            let mut dimension = prefix.to_owned();
            for (name, json) in document.get(member).map(Members::of).unwrap_or_default().iter() {
                dimension.replace_range(prefix.len().., name);
                visit_known(&dimension, Some(if json == "null" { UNSET } else { json }));
            }
        }
    }
}

/// No GPU has 0 MiB: the driver would not say, as in a MIG container or on the GB10. This is decided
/// on reading, so that it holds for what an earlier release stored.
fn lacks_gpu_memory(system: &Members) -> bool {
    system.get(GPU_MEMORY) == Some("0") && system.get("gpuCount") != Some("0")
}

impl PartKind {
    pub(crate) const ALL: [Self; 5] =
        [Self::System, Self::Llm, Self::VisualGen, Self::Exit, Self::Details];

    /// Where two parts have a value in one dimension, the earlier gives it.
    pub(crate) const PRECEDENCE: [Self; 5] =
        [Self::Details, Self::System, Self::VisualGen, Self::Llm, Self::Exit];

    /// Its key in a session's JSON.
    pub(crate) fn key(self) -> &'static str {
        ["system", "llm", "visualGen", "exit", "details"][self as usize]
    }

    /// Read off the declarations, so a field added there becomes a dimension by itself.
    pub(crate) fn fields(self) -> &'static [PartField] {
        static FIELDS: LazyLock<[Vec<PartField>; 5]> =
            LazyLock::new(|| PartKind::ALL.map(PartKind::read_fields));
        &FIELDS[self as usize]
    }

    fn declared(self) -> Vec<FieldDoc> {
        match self {
            Self::System => fields_of::<System>(),
            Self::Llm => [fields_of::<LlmConfig>(), fields_of::<StartupState>()].concat(),
            Self::VisualGen => fields_of::<VisualGenConfig>(),
            Self::Details => fields_of::<Hardware>(),
            Self::Exit => [fields_of::<Ending>(), fields_of::<ExitStartup>()].concat(),
        }
    }

    fn read_fields(self) -> Vec<PartField> {
        let other_runtime = match self {
            Self::Llm => Self::VisualGen.declared(),
            Self::VisualGen => Self::Llm.declared(),
            Self::System | Self::Exit | Self::Details => Vec::new(),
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
                path: Some(name.clone()),
                dimension: if is_shared { format!("{}.{name}", self.key()) } else { name },
                description: field.description,
                values: field.values,
                json_type: field.kind,
            }
        };
        let layout = (!self.parallel_sizes().is_empty()).then(|| PartField {
            dimension: format!("{}.parallelLayout", self.key()),
            description: "The parallel sizes above 1, as in `tp8 pp2`, or `single`.".to_owned(),
            values: Vec::new(),
            json_type: "string".to_owned(),
            path: None,
        });
        let declared = self.declared().into_iter().filter(is_dimension);
        declared.map(named).chain(layout).collect()
    }

    fn model_field(self) -> Option<&'static str> {
        match self {
            Self::Llm => Some("architectureClassName"),
            Self::VisualGen => Some("modelId"),
            Self::System | Self::Exit | Self::Details => None,
        }
    }

    fn parallel_sizes(self) -> &'static [(&'static str, &'static str)] {
        match self {
            Self::Llm => &[
                ("tp", "tensorParallelSize"),
                ("pp", "pipelineParallelSize"),
                ("cp", "contextParallelSize"),
                ("dp", "features.data_parallel_size"),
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
            Self::System | Self::Exit | Self::Details => &[],
        }
    }

    /// As JSON. Unknown unless the tensor-parallel size is known.
    fn parallel_layout(self, config: &Members) -> Option<String> {
        let size = |path: &str| {
            let json = match path.split_once('.') {
                Some((object, name)) => Members::of(config.get(object)?).get(name),
                None => config.get(path),
            };
            json?.parse::<u64>().ok()
        };
        size("tensorParallelSize")?;
        let sizes = self.parallel_sizes().iter().filter_map(|(short, field)| {
            let size = size(field).filter(|size| *size > 1)?;
            Some(format!("{short}{size}"))
        });
        let layout = sizes.collect::<Vec<_>>().join(" ");
        Some(format!("\"{}\"", if layout.is_empty() { "single" } else { &layout }))
    }
}

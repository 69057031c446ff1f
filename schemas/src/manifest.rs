//! Manifests: each product's reviewed list of the names and settings that it may report.

mod changes;

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::changes::ManifestChanges;
use crate::limits::{DECLARED_METRICS, EXTRA_PARAM_KEYS, LONG_TEXT_CHARS, SHORT_TEXT_CHARS};
use crate::{Metric, OTHER, OperatorLabel, Setting, SettingKind};

/// One product's reviewed allowlist. The client applies it, and the collector applies it again.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Manifest {
    /// The product's name in the collector: letters, digits, `.`, `_` and `-`.
    pub name: String,
    /// The id in the product's envelopes. It names the product, not an installation.
    pub client_id: String,
    /// Public LLM architectures.
    #[serde(default)]
    pub architectures: BTreeSet<String>,
    /// Public VisualGen models.
    #[serde(default)]
    pub model_ids: BTreeSet<String>,
    /// Built-in VisualGen pipelines.
    #[serde(default)]
    pub pipelines: BTreeSet<String>,
    /// Keys of a request's extra parameters whose use is counted.
    #[serde(default)]
    pub extra_param_keys: BTreeSet<String>,
    /// Settings, by dotted path.
    #[serde(default)]
    pub settings: BTreeMap<String, Setting>,
    /// Metrics of the product's own, by name.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub metrics: BTreeMap<String, Metric>,
}

/// Why some text is not a manifest.
#[derive(Debug, thiserror::Error)]
#[error("invalid manifest: {0}")]
pub struct ManifestError(String);

impl Manifest {
    /// Reads and checks a manifest. A byte-order mark is ignored.
    pub fn from_json(text: &str) -> Result<Self, ManifestError> {
        let text = text.trim_start_matches('\u{feff}');
        if text.trim().is_empty() {
            return Err(ManifestError(
                "it is empty; it needs at least `name` and `clientId`".into(),
            ));
        }
        let manifest: Self =
            serde_json::from_str(text).map_err(|error| ManifestError(error.to_string()))?;
        manifest.check().map_err(ManifestError)?;
        Ok(manifest)
    }

    /// The manifest as it is committed: sorted, with one line for each name and each setting, so
    /// that a change is easy to review.
    pub fn to_json(&self) -> String {
        fn compact(value: &impl Serialize) -> String {
            serde_json::to_string(value).unwrap_or_default()
        }
        fn block(open: char, lines: impl Iterator<Item = String>, close: char) -> String {
            match lines.map(|line| format!("\n    {line}")).collect::<Vec<_>>().join(",") {
                none if none.is_empty() => format!("{open}{close}"),
                lines => format!("{open}{lines}\n  {close}"),
            }
        }
        fn entries(map: &BTreeMap<String, impl Serialize>) -> String {
            let line = |(key, value)| format!("{}: {}", compact(key), compact(value));
            block('{', map.iter().map(line), '}')
        }
        let mut members =
            vec![("name", compact(&self.name)), ("clientId", compact(&self.client_id))];
        members.extend(
            self.lists().map(|(key, list, _)| (key, block('[', list.iter().map(compact), ']'))),
        );
        members.push(("settings", entries(&self.settings)));
        // A collector that knows no metrics refuses the key.
        if !self.metrics.is_empty() {
            members.push(("metrics", entries(&self.metrics)));
        }
        let members: Vec<_> =
            members.iter().map(|(key, value)| format!("  \"{key}\": {value}")).collect();
        format!("{{\n{}\n}}\n", members.join(",\n"))
    }

    /// Each list of names, with its key and the length that its names may have.
    fn lists(&self) -> [(&'static str, &BTreeSet<String>, usize); 4] {
        [
            ("architectures", &self.architectures, LONG_TEXT_CHARS),
            ("modelIds", &self.model_ids, LONG_TEXT_CHARS),
            ("pipelines", &self.pipelines, LONG_TEXT_CHARS),
            ("extraParamKeys", &self.extra_param_keys, SHORT_TEXT_CHARS),
        ]
    }

    fn check(&self) -> Result<(), String> {
        for (key, word) in [("name", &self.name), ("clientId", &self.client_id)] {
            check_text(key, word, SHORT_TEXT_CHARS)?;
            // A name is also a folder's, so it may not be `..`.
            if word == OTHER
                || word.starts_with('.')
                || !word.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
            {
                return Err(format!(
                    "`{key}` must be letters, digits, `.`, `_` and `-`, with no `.` first, and not `other`"
                ));
            }
        }
        if self.extra_param_keys.len() > EXTRA_PARAM_KEYS {
            return Err(format!("`extraParamKeys` takes at most {EXTRA_PARAM_KEYS} keys"));
        }
        for (key, list, max_chars) in self.lists() {
            list.iter().try_for_each(|name| check_text(key, name, max_chars))?;
        }
        if self.metrics.len() > DECLARED_METRICS {
            return Err(format!("`metrics` takes at most {DECLARED_METRICS} metrics"));
        }
        for (name, metric) in &self.metrics {
            metric.check(name).map_err(|cause| format!("metric {name:?}: {cause}"))?;
        }
        self.settings.iter().try_for_each(|(path, setting)| check_setting(path, setting))
    }
}

fn check_text(key: &str, text: &str, max_chars: usize) -> Result<(), String> {
    if (1..=max_chars).contains(&text.chars().count()) && !text.contains(char::is_control) {
        return Ok(());
    }
    Err(format!("`{key}` takes text of 1 to {max_chars} printable characters, not {text:?}"))
}

fn check_setting(path: &str, setting: &Setting) -> Result<(), String> {
    check_text("settings", path, LONG_TEXT_CHARS)?;
    if setting.kinds.is_empty() {
        return Err(format!("setting `{path}` needs at least one of `kinds`"));
    }
    if setting.kinds.contains(&SettingKind::Enum) == setting.values.is_empty() {
        return Err(format!(
            "setting `{path}` must have both the kind `enum` and `values`, or neither"
        ));
    }
    setting.values.iter().try_for_each(|value| match value {
        Value::String(text) if text.is_empty() => Ok(()),
        Value::String(text) => check_text(path, text, LONG_TEXT_CHARS),
        value if value.is_i64() || value.is_u64() => Ok(()),
        _ => Err(format!("the `values` of setting `{path}` must be strings or integers")),
    })
}

/// All that a collector keeps: its products' manifests, and the operators' labels that it lists.
#[derive(Clone, Debug, Default)]
pub struct Manifests {
    products: Vec<Manifest>,
    labels: BTreeSet<OperatorLabel>,
}

impl Manifests {
    /// Those of diffusers, the hushbeat engine, and the engines that the sidecar knows.
    pub fn built_in() -> Self {
        let files = [
            include_str!("../manifests/diffusers.json"),
            include_str!("../manifests/hushbeat-engine.json"),
            include_str!("../manifests/llama.cpp.json"),
            include_str!("../manifests/sglang.json"),
            include_str!("../manifests/tensorrt-llm.json"),
            include_str!("../manifests/tgi.json"),
            include_str!("../manifests/vllm.json"),
        ];
        let parse = |file| Manifest::from_json(file).expect("built-in manifests are tested");
        Self { products: files.map(parse).into(), labels: BTreeSet::new() }
    }

    /// Lists an operator's label, so that it is kept.
    pub fn list_label(&mut self, label: OperatorLabel) {
        self.labels.insert(label);
    }

    /// The operators' labels that are kept, in order.
    pub fn labels(&self) -> &BTreeSet<OperatorLabel> {
        &self.labels
    }

    /// Adds a manifest, in place of any with its name or its `clientId`.
    pub fn insert(&mut self, manifest: Manifest) {
        self.products
            .retain(|known| known.name != manifest.name && known.client_id != manifest.client_id);
        self.products.push(manifest);
    }

    /// The manifest of the product that sends `client_id`.
    pub fn by_client_id(&self, client_id: &str) -> Option<&Manifest> {
        self.iter().find(|manifest| manifest.client_id == client_id)
    }

    /// The manifest of the product called `name`.
    pub fn by_name(&self, name: &str) -> Option<&Manifest> {
        self.iter().find(|manifest| manifest.name == name)
    }

    /// Every manifest.
    pub fn iter(&self) -> impl Iterator<Item = &Manifest> {
        self.products.iter()
    }
}

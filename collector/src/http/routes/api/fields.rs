//! The dictionary: every field that can be collected, and every dimension.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use axum::Json;
use axum::extract::State;
use hushbeat_schemas::{FieldDoc, Manifest, Manifests, OTHER, SettingKind, dictionary};
use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;

use super::BadQuery;
use super::query_string::Query;
use crate::analytics::{Dimension, Group, Phase};
use crate::http::error::ApiError;

#[derive(Serialize, ToSchema)]
pub(super) struct Dictionary {
    /// Each field of the wire: its `name`, `description`, `type`, `values` and `events`.
    #[schema(value_type = Vec<Object>)]
    fields: &'static [FieldDoc],
    dimensions: Vec<DimensionEntry>,
    /// The values of `latency`'s `phase`.
    phases: Vec<&'static str>,
    /// The values of `usage`'s `of`.
    usage: Vec<String>,
}

/// What sessions can be filtered and grouped by.
#[derive(Serialize, ToSchema)]
struct DimensionEntry {
    name: String,
    /// `session`, `system`, `llm`, `visualGen`, `exit` or `setting`.
    group: &'static str,
    description: String,
    /// Empty if they are not a closed set.
    values: Vec<Value>,
    /// For a setting, the products whose manifests list it.
    products: Vec<String>,
}

impl DimensionEntry {
    fn new(dimension: Dimension) -> Self {
        Self {
            name: dimension.name,
            group: dimension.group,
            description: dimension.description,
            values: dimension.values.into_iter().map(Value::from).collect(),
            products: Vec::new(),
        }
    }

    fn allow(&mut self, values: impl IntoIterator<Item = Value>) {
        for value in values {
            if !self.values.contains(&value) {
                self.values.push(value);
            }
        }
    }
}

/// Get the dictionary of fields and dimensions
#[utoipa::path(
    get, path = "/api/v1/fields", tag = "data",
    responses((status = OK, body = Dictionary, description = "With this collector's manifests"), BadQuery),
)]
pub(super) async fn fields(
    State(manifests): State<Arc<Manifests>>,
    query: Query,
) -> Result<Json<Dictionary>, ApiError> {
    static FIELDS: LazyLock<Vec<FieldDoc>> = LazyLock::new(dictionary);
    query.finish()?;
    let fixed = Dimension::fixed().iter().map(|dimension| {
        let mut entry = DimensionEntry::new(dimension.clone());
        let listed = manifests.iter().flat_map(|manifest| listed(manifest, &dimension.name));
        let listed: Vec<&str> = listed.map(String::as_str).collect();
        if !listed.is_empty() {
            entry.allow(listed.into_iter().chain([OTHER]).map(Value::from));
        }
        entry
    });
    Ok(Json(Dictionary {
        fields: &FIELDS,
        dimensions: fixed.chain(settings(&manifests)).collect(),
        phases: Phase::all().iter().map(|phase| phase.name).collect(),
        usage: Group::all().iter().map(Group::name).collect(),
    }))
}

/// The values that a manifest allows in a dimension.
fn listed<'m>(manifest: &'m Manifest, dimension: &str) -> Vec<&'m String> {
    match dimension {
        "product" => vec![&manifest.name],
        "architectureClassName" => manifest.architectures.iter().collect(),
        "modelId" => manifest.model_ids.iter().collect(),
        "pipelineClassName" | "resolvedPipelineClass" => manifest.pipelines.iter().collect(),
        _ => Vec::new(),
    }
}

fn settings(manifests: &Manifests) -> impl Iterator<Item = DimensionEntry> {
    let mut entries = BTreeMap::new();
    for manifest in manifests.iter() {
        for (path, setting) in &manifest.settings {
            let entry = entries.entry(path);
            let entry = entry.or_insert_with(|| DimensionEntry::new(Dimension::setting(path)));
            entry.products.push(manifest.name.clone());
            entry.allow(setting.values.iter().cloned());
            if setting.kinds.contains(&SettingKind::Boolean) {
                entry.allow([false.into(), true.into()]);
            }
        }
    }
    entries.into_values()
}

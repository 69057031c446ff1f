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
use crate::analytics::{Counted, Dimension, Phase};
use crate::http::error::ApiError;
use crate::http::scope::Scope;
use crate::session::METRIC_PREFIX;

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
    /// What the products' manifests declare.
    metrics: Vec<MetricEntry>,
}

/// A counter or a histogram is a value of `usage`'s `of`, and a peak or a choice a dimension.
#[derive(Serialize, ToSchema)]
struct MetricEntry {
    name: String,
    product: String,
    /// `counter`, `histogram`, `peak` or `choice`.
    kind: &'static str,
    description: String,
    /// Its labels, or its buckets.
    values: Vec<String>,
    /// The product's version from which it is no longer recorded.
    #[schema(required)]
    expires: Option<String>,
}

impl MetricEntry {
    fn all_of(manifest: &Manifest) -> impl Iterator<Item = Self> {
        manifest.metrics.iter().map(|(name, metric)| Self {
            name: format!("{METRIC_PREFIX}{name}"),
            product: manifest.name.clone(),
            kind: metric.kind.label(),
            description: metric.description.clone(),
            values: metric.words(),
            expires: metric.expires.clone(),
        })
    }
}

/// What sessions can be filtered and grouped by.
#[derive(Serialize, ToSchema)]
struct DimensionEntry {
    name: String,
    /// `session`, `system`, `llm`, `visualGen`, `exit`, `details`, `setting`, `metric` or `label`.
    group: &'static str,
    description: String,
    /// Empty if they are not a closed set.
    values: Vec<Value>,
    /// For a setting or a metric, the products whose manifests list it.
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
    scope: Scope,
    query: Query,
) -> Result<Json<Dictionary>, ApiError> {
    static FIELDS: LazyLock<Vec<FieldDoc>> = LazyLock::new(dictionary);
    query.finish()?;
    let manifests = visible(&manifests, &scope);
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
        dimensions: fixed.chain(of_manifests(&manifests)).collect(),
        phases: Phase::all().iter().map(|phase| phase.name).collect(),
        usage: Counted::all(&manifests).iter().map(Counted::name).collect(),
        metrics: manifests.iter().flat_map(MetricEntry::all_of).collect(),
    }))
}

fn visible(manifests: &Manifests, scope: &Scope) -> Manifests {
    let mut visible = Manifests::default();
    let products = manifests.iter().filter(|manifest| scope.covers_product(&manifest.name));
    products.for_each(|manifest| visible.insert(manifest.clone()));
    let labels = manifests.labels().iter().filter(|label| scope.covers_label(label));
    labels.for_each(|label| visible.list_label(label.clone()));
    visible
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

/// Products that list one name share its entry.
fn of_manifests(manifests: &Manifests) -> impl Iterator<Item = DimensionEntry> {
    let mut entries = BTreeMap::new();
    let mut add = |dimension: Dimension, product: Option<&String>, values: Vec<Value>| {
        let own = Vec::from_iter(dimension.values.iter().map(|value| Value::from(value.as_str())));
        let entry = entries.entry(dimension.name.clone());
        let entry = entry.or_insert_with(|| DimensionEntry::new(dimension));
        entry.products.extend(product.cloned());
        entry.allow(own.into_iter().chain(values));
    };
    for manifest in manifests.iter() {
        for (path, setting) in &manifest.settings {
            let mut values = setting.values.clone();
            if setting.kinds.contains(&SettingKind::Boolean) {
                values.extend([false.into(), Value::from(true)]);
            }
            add(Dimension::setting(path), Some(&manifest.name), values);
        }
        for dimension in manifest.metrics.iter().filter_map(|(name, m)| Dimension::metric(name, m))
        {
            add(dimension, Some(&manifest.name), Vec::new());
        }
    }
    manifests.labels().iter().for_each(|label| add(Dimension::label(label), None, Vec::new()));
    entries.into_values()
}

//! The JSON Schemas that are committed under `json/`.

use schemars::schema_for;
use serde_json::Value;

use crate::{Envelope, Event, Manifest};

/// Each JSON Schema by name: the whole envelope, each event's parameters, and the manifest.
pub fn json_schemas() -> Vec<(&'static str, Value)> {
    let others = [("envelope", schema_for!(Envelope)), ("manifest", schema_for!(Manifest))];
    let sorted = |(name, schema)| {
        let mut schema = Value::from(schema);
        schema.sort_all_objects();
        (name, schema)
    };
    Event::schemas().into_iter().chain(others).map(sorted).collect()
}

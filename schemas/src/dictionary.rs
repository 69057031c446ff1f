//! The dictionary of every field that can be collected, read off the JSON Schemas.

use schemars::{JsonSchema, SchemaGenerator};
use serde::Serialize;
use serde_json::Value;

use crate::{Envelope, Event};

/// What one field means, and what it can hold.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct FieldDoc {
    /// The wire name. A field inside another has a dotted path, such as `featuresJson.lora`.
    pub name: String,
    /// What it means.
    pub description: String,
    /// `boolean`, `integer`, `number`, `string`, `array`, or `object` for a map of labels.
    #[serde(rename = "type")]
    pub kind: String,
    /// The values that are kept, or a map's labels. Empty if they are not a closed set.
    pub values: Vec<String>,
    /// The events that carry it, or `envelope`.
    pub events: Vec<&'static str>,
}

/// Every field of the envelope and of each event, once. The envelope's constants are left out.
pub fn dictionary() -> Vec<FieldDoc> {
    let mut envelope = fields_of::<Envelope>();
    envelope.retain(|field| field.name != "events");
    let events =
        Event::schemas().into_iter().map(|(name, schema)| (name, fields_in(schema.as_value())));

    let mut all: Vec<FieldDoc> = Vec::new();
    for (event, fields) in [("envelope", envelope)].into_iter().chain(events) {
        for field in fields {
            // `hushbeat_usage` repeats whole groups of schema 0.8, under a prefix.
            let is_same = |known: &&mut FieldDoc| {
                known.description == field.description
                    && (field.name == known.name
                        || field.name.ends_with(&format!(".{}", known.name)))
            };
            match all.iter_mut().find(is_same) {
                Some(known) if known.events.contains(&event) => {}
                Some(known) => known.events.push(event),
                None => all.push(FieldDoc { events: vec![event], ..field }),
            }
        }
    }
    all
}

/// The fields of one group or event, sorted by name, with no `events`.
pub fn fields_of<T: JsonSchema>() -> Vec<FieldDoc> {
    fields_in(T::json_schema(&mut SchemaGenerator::default()).as_value())
}

fn fields_in(object: &Value) -> Vec<FieldDoc> {
    let mut fields = Vec::new();
    for (name, property) in object["properties"].as_object().into_iter().flatten() {
        let schema = property.get("contentSchema").unwrap_or(property);
        if schema.get("properties").is_some() {
            let nest =
                |inner: FieldDoc| FieldDoc { name: format!("{name}.{}", inner.name), ..inner };
            fields.extend(fields_in(schema).into_iter().map(nest));
        } else if let Some(kind) = schema["type"].as_str() {
            fields.push(FieldDoc {
                name: name.clone(),
                description: property["description"].as_str().unwrap_or_default().to_owned(),
                kind: kind.to_owned(),
                values: closed_values(schema),
                events: Vec::new(),
            });
        }
    }
    fields.sort_by(|a, b| a.name.cmp(&b.name));
    fields
}

fn closed_values(schema: &Value) -> Vec<String> {
    let lists = ["/enum", "/examples", "/propertyNames/enum", "/items/enum"];
    let values = lists.iter().filter_map(|list| schema.pointer(list)?.as_array()).flatten();
    values.filter_map(Value::as_str).filter(|value| !value.is_empty()).map(str::to_owned).collect()
}

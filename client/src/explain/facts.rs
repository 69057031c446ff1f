//! Every value in a report, with what the dictionary says that it means.

use std::borrow::Cow;
use std::collections::BTreeMap;

use hushbeat_schemas::{
    Envelope, ExitReport, FieldDoc, LlmHeartbeat, LlmInitial, Manifest, Usage, VisualGenHeartbeat,
    VisualGenInitial, fields_of,
};
use serde_json::Value;

use super::wording::{self, escaped, plain};
use crate::sample;

/// The envelope's fields that a report's heading gives, or whose parts are explained one by one.
const IN_HEADING: [&str; 4] = ["sentTs", "sessionId", "events", sample::MARK];

pub(super) struct Fact {
    pub(super) subject: String,
    pub(super) value: String,
    /// Its name in the report, without the groups that it lies in.
    pub(super) field: String,
    /// The value of a count of requests or tokens, whose rise is worth saying.
    pub(super) total: Option<u64>,
}

/// Each field's description, by its dotted path.
type Fields = BTreeMap<String, String>;

pub(super) struct Dictionary {
    envelope: Fields,
    /// The envelope's JSON Schema, which has its constants.
    schema: Value,
    events: BTreeMap<&'static str, Fields>,
}

impl Dictionary {
    pub(super) fn new() -> Self {
        let by_path = |fields: Vec<FieldDoc>| {
            Fields::from_iter(fields.into_iter().map(|field| (field.name, field.description)))
        };
        let events = [
            ("trtllm_initial_report", fields_of::<LlmInitial>()),
            ("trtllm_heartbeat", fields_of::<LlmHeartbeat>()),
            ("trtllm_visual_gen_initial_report", fields_of::<VisualGenInitial>()),
            ("trtllm_visual_gen_heartbeat", fields_of::<VisualGenHeartbeat>()),
            ("trtllm_exit_report", fields_of::<ExitReport>()),
            ("hushbeat_usage", fields_of::<Usage>()),
            ("hushbeat_check", Vec::new()),
        ];
        Self {
            envelope: by_path(fields_of::<Envelope>()),
            schema: schemars::schema_for!(Envelope).into(),
            events: events.into_iter().map(|(name, fields)| (name, by_path(fields))).collect(),
        }
    }

    pub(super) fn facts(&self, report: &Value, manifest: Option<&Manifest>) -> Vec<Fact> {
        let mut found = Found { facts: Vec::new(), manifest };
        for (name, value) in members(report) {
            let is_constant = self.schema["properties"][name].get("const") == Some(value);
            if !is_constant && !IN_HEADING.contains(&name.as_str()) {
                found.add(&self.envelope, name, value);
            }
        }
        for event in report["events"].as_array().into_iter().flatten() {
            let fields = event["name"].as_str().and_then(|name| self.events.get(name));
            let Some(fields) = fields.filter(|_| event["parameters"].is_object()) else {
                found.add(&Fields::new(), "events", event);
                continue;
            };
            for (name, value) in members(event) {
                match name.as_str() {
                    "parameters" => members(value).for_each(|(n, v)| found.add(fields, n, v)),
                    "name" => {}
                    "ts" if *value == report["sentTs"] => {}
                    _ => found.add(&Fields::new(), name, value),
                }
            }
        }
        found.facts
    }
}

struct Found<'m> {
    facts: Vec<Fact>,
    manifest: Option<&'m Manifest>,
}

impl Found<'_> {
    fn add(&mut self, fields: &Fields, path: &str, value: &Value) {
        let name = path.rsplit('.').next().unwrap_or(path);
        // Schema 0.8 has JSON inside some of its strings.
        let inner = value.as_str().filter(|_| name.ends_with("Json"));
        let inner = inner.and_then(|text| serde_json::from_str(text).ok());
        let value = &*inner.map_or(Cow::Borrowed(value), Cow::Owned);
        let group = format!("{path}.");
        let is_group =
            fields.range(group.clone()..).next().is_some_and(|f| f.0.starts_with(&group));
        match fields.get(path) {
            None if is_group && value.is_object() => {
                members(value).for_each(|(n, v)| self.add(fields, &format!("{group}{n}"), v));
            }
            None => {
                let subject = format!("{}, which this release does not know", escaped(path));
                self.push(format!("The field {subject}"), value.to_string(), name, None);
            }
            Some(_) if name == "llmApiConfigJson" && value.is_object() => {
                for (setting, value) in members(value) {
                    self.push(
                        format!("The setting {}", escaped(setting)),
                        plain(value),
                        name,
                        None,
                    );
                }
            }
            Some(_) if path == "metrics" && value.is_object() => {
                members(value).for_each(|(metric, value)| self.add_declared(metric, value));
            }
            Some(description) => {
                let is_total = name == "requests" || name.ends_with("Tokens");
                let total = value.as_u64().filter(|_| is_total);
                let words = wording::value(path, value) + &wording::gloss(description, value);
                self.push(wording::subject(description), words, name, total);
            }
        }
    }

    fn add_declared(&mut self, name: &str, value: &Value) {
        let declared = self.manifest.and_then(|manifest| manifest.metrics.get(name));
        let meaning =
            declared.map(|metric| format!(" ({})", wording::subject(&metric.description)));
        let subject = format!("The metric {}{}", escaped(name), meaning.unwrap_or_default());
        self.push(subject, plain(value), "metrics", value.as_u64());
    }

    fn push(&mut self, subject: String, value: String, field: &str, total: Option<u64>) {
        self.facts.push(Fact { subject, value: escaped(&value), field: escaped(field), total });
    }
}

fn members(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

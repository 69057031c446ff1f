//! What a new manifest changes, in words that a reviewer can approve.

use std::collections::BTreeSet;
use std::fmt;

use serde_json::Value;

use crate::{Manifest, Metric, MetricKind, Setting, SettingKind};

/// The differences between two manifests of one product. It displays as a report for review.
#[derive(Debug, Default)]
pub struct ManifestChanges {
    breaking: Vec<String>,
    collected: Vec<String>,
    other: Vec<String>,
}

impl ManifestChanges {
    /// Returns whether data that was collected under the old manifest would mean something else.
    pub fn is_breaking(&self) -> bool {
        !self.breaking.is_empty()
    }

    fn compare_names(&mut self, noun: &str, old: &BTreeSet<String>, new: &BTreeSet<String>) {
        self.collected
            .extend(new.difference(old).map(|name| format!("The {noun} `{name}`, by name.")));
        self.other.extend(
            old.difference(new).map(|name| format!("The {noun} `{name}` is no longer named.")),
        );
    }

    fn compare_setting(&mut self, path: &str, old: Option<&Setting>, new: &Setting) {
        let Some(old) = old else {
            return self
                .collected
                .push(format!("The setting `{path}`: {}.", describe_setting(new)));
        };
        let permits_more = !new.kinds.is_subset(&old.kinds)
            || new.values.iter().any(|value| !old.values.contains(value))
            || new.list_depth != old.list_depth;
        let (was, is) = (describe_setting(old), describe_setting(new));
        let line = format!("The setting `{path}` is now {is}. It was {was}.");
        if permits_more {
            self.collected.push(line);
        } else if was != is {
            self.other.push(line);
        }
    }

    fn compare_metric(&mut self, name: &str, old: Option<&Metric>, new: &Metric) {
        let Some(old) = old else {
            let (form, meaning) = (describe_metric(new), &new.description);
            return self.collected.push(format!("The metric `{name}`, {form}: {meaning}"));
        };
        if (old.kind, old.edge_values(), old.labels.is_empty())
            != (new.kind, new.edge_values(), new.labels.is_empty())
        {
            let (was, is) = (describe_metric(old), describe_metric(new));
            return self.breaking.push(format!(
                "The metric `{name}` was {was}, and is now {is}. Let it expire, and use a new name."
            ));
        }
        let [old_labels, new_labels] = [old, new].map(|metric| BTreeSet::from_iter(&metric.labels));
        for label in new_labels.difference(&old_labels) {
            self.collected
                .push(format!("The label `{label}` of `{name}`, which was part of `other`."));
        }
        for label in old_labels.difference(&new_labels) {
            self.breaking.push(format!(
                "The label `{label}` of `{name}` is gone, so older releases' would become `other`."
            ));
        }
        if old.expires != new.expires {
            let until = new.expires.as_ref().map_or("for good".into(), |v| format!("until {v}"));
            let release = |metric: &Metric| crate::Version::new(metric.expires.as_ref()?).release();
            let is_longer =
                new.expires.is_none() || old.expires.is_some() && release(new) > release(old);
            let section = if is_longer { &mut self.collected } else { &mut self.other };
            section.push(format!("The metric `{name}` is now recorded {until}."));
        }
        if old.description != new.description {
            self.other
                .push(format!("The metric `{name}` is now described as: {}", new.description));
        }
    }
}

impl Manifest {
    /// What has changed since `old`.
    pub fn changes_since(&self, old: &Self) -> ManifestChanges {
        let mut changes = ManifestChanges::default();
        for (key, was, is) in
            [("name", &old.name, &self.name), ("clientId", &old.client_id, &self.client_id)]
        {
            if was != is {
                let effect = "Old releases and new ones would count as two products.";
                changes.breaking.push(format!("`{key}` was `{was}`, and is now `{is}`. {effect}"));
            }
        }
        changes.compare_names("architecture", &old.architectures, &self.architectures);
        changes.compare_names("model", &old.model_ids, &self.model_ids);
        changes.compare_names("pipeline", &old.pipelines, &self.pipelines);
        changes.compare_names("extra parameter", &old.extra_param_keys, &self.extra_param_keys);
        for (path, setting) in &self.settings {
            changes.compare_setting(path, old.settings.get(path), setting);
        }
        for path in old.settings.keys().filter(|path| !self.settings.contains_key(*path)) {
            changes.other.push(format!("The setting `{path}` is no longer collected."));
        }
        for (name, metric) in &self.metrics {
            changes.compare_metric(name, old.metrics.get(name), metric);
        }
        for name in old.metrics.keys().filter(|name| !self.metrics.contains_key(*name)) {
            changes.breaking.push(format!(
                "The metric `{name}` is gone, which hides its history and frees its name for \
                 another meaning. Give it `expires` instead."
            ));
        }
        changes
    }
}

impl fmt::Display for ManifestChanges {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sections = [
            ("Would change what old data means:", &self.breaking),
            ("Newly collected:", &self.collected),
            ("Other changes:", &self.other),
        ];
        let sections = sections.iter().filter(|(_, lines)| !lines.is_empty());
        let mut sections: Vec<_> =
            sections.map(|(title, lines)| format!("{title}\n- {}", lines.join("\n- "))).collect();
        if self.collected.is_empty() && self.breaking.is_empty() {
            sections.insert(0, "Nothing new is collected.".to_owned());
        }
        f.write_str(&sections.join("\n\n"))
    }
}

fn describe_setting(setting: &Setting) -> String {
    let kinds = setting.kinds.iter().map(|kind| match kind {
        SettingKind::Boolean => "true or false".to_owned(),
        SettingKind::Integer => "an exact whole number".to_owned(),
        SettingKind::Number => "an exact number".to_owned(),
        SettingKind::Enum => {
            format!("one of {}", list(setting.values.iter().map(Value::to_string)))
        }
    });
    let one = kinds.collect::<Vec<_>>().join(", or ");
    let all = if setting.list_depth > 0 { format!("a list, each item {one}") } else { one };
    if setting.nullable { format!("{all}, or unset") } else { all }
}

fn describe_metric(metric: &Metric) -> String {
    let edges = list(metric.edge_values().iter().map(f64::to_string));
    let labels = list(metric.words().iter().map(|word| format!("`{word}`")));
    match metric.kind {
        MetricKind::Counter if metric.labels.is_empty() => "a count".to_owned(),
        MetricKind::Counter => format!("a count for each of {labels}"),
        MetricKind::Histogram => format!("a histogram with the edges {edges}"),
        MetricKind::Peak => format!("the highest value, as a bucket with the edges {edges}"),
        MetricKind::Choice => format!("one of {labels}"),
    }
}

fn list(items: impl Iterator<Item = String>) -> String {
    items.collect::<Vec<_>>().join(", ")
}

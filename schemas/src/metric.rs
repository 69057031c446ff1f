//! A metric that a product's manifest declares.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Number;

use crate::limits::{METRIC_DESCRIPTION_CHARS, METRIC_LABELS, METRIC_WORD_CHARS};
use crate::{OTHER, Version};

/// How a declared metric is recorded and reported.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum MetricKind {
    /// A total, or with `labels` a total for each.
    Counter,
    /// A count of samples for each bucket of `edges`.
    Histogram,
    /// The bucket of `edges` that holds the highest sample.
    Peak,
    /// The one of `labels` that was chosen last.
    Choice,
}

impl MetricKind {
    /// Its name in a manifest.
    pub fn label(self) -> &'static str {
        ["counter", "histogram", "peak", "choice"][self as usize]
    }

    /// Whether it adds up across sessions and days. If not, it describes its session.
    pub fn is_additive(self) -> bool {
        matches!(self, Self::Counter | Self::Histogram)
    }
}

/// What a manifest says of one metric of the product's own.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Metric {
    /// How it is recorded and reported.
    pub kind: MetricKind,
    /// The closed set of a counter's or a choice's labels. Any other is `other`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub labels: Vec<String>,
    /// The inclusive upper edges of a histogram's or a peak's buckets, in rising order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(with = "Vec<f64>")]
    pub edges: Vec<Number>,
    /// The product's version from which the client no longer records it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expires: Option<String>,
    /// What it measures, for the operators who send it.
    pub description: String,
}

impl Metric {
    /// The edges, as numbers to compare with.
    pub fn edge_values(&self) -> Vec<f64> {
        self.edges.iter().filter_map(Number::as_f64).collect()
    }

    /// The position among [`words`](Self::words) of the bucket that holds `value`, unless that is
    /// not a number. It takes [`edge_values`](Self::edge_values), which a caller may keep.
    #[inline]
    pub fn bucket_of(edges: &[f64], value: f64) -> Option<usize> {
        (!value.is_nan()).then(|| edges.iter().filter(|edge| **edge < value).count())
    }

    /// Every word that it can report, in order: its buckets, or its labels and `other`. A counter
    /// without labels has none.
    pub fn words(&self) -> Vec<String> {
        let edges = self.edge_values();
        if let Some(last) = edges.last() {
            return edges
                .iter()
                .map(|edge| format!("le_{edge}"))
                .chain([format!("gt_{last}")])
                .collect();
        }
        let other = (!self.labels.is_empty()).then(|| OTHER.to_owned());
        self.labels.iter().cloned().chain(other).collect()
    }

    /// Whether a release no longer records it. A pre-release counts as its release, and a version
    /// that is not known as the latest.
    pub fn has_expired_in(&self, version: &Version) -> bool {
        self.expires.as_deref().is_some_and(|expires| {
            version.release().is_none_or(|release| Some(release) >= Version::new(expires).release())
        })
    }

    /// The cause, if it cannot be declared so.
    pub(crate) fn check(&self, name: &str) -> Result<(), String> {
        let is_name = name.starts_with(|c: char| c.is_ascii_lowercase())
            && is_word(name, |c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '_');
        if !is_name {
            return Err(format!(
                "its name must be up to {METRIC_WORD_CHARS} small letters, digits and `_`, with a letter first"
            ));
        }
        let description = self.description.trim();
        if !(1..=METRIC_DESCRIPTION_CHARS).contains(&description.chars().count())
            || description.contains(char::is_control)
        {
            return Err(format!(
                "its `description` must be one line of 1 to {METRIC_DESCRIPTION_CHARS} characters"
            ));
        }
        if self.expires.as_deref().is_some_and(|version| Version::new(version).release().is_none())
        {
            return Err("`expires` must be a version of the product, such as \"2.0.0\"".into());
        }
        match (self.kind, self.labels.is_empty(), self.edges.is_empty()) {
            (MetricKind::Counter, _, true) | (MetricKind::Choice, false, true) => {
                self.check_labels()
            }
            (MetricKind::Histogram | MetricKind::Peak, true, false) => self.check_edges(),
            (MetricKind::Counter, ..) => Err("a counter has no `edges`".into()),
            (MetricKind::Choice, ..) => Err("a choice needs `labels`, and has no `edges`".into()),
            (kind, ..) => Err(format!("a {} needs `edges`, and has no `labels`", kind.label())),
        }
    }

    fn check_labels(&self) -> Result<(), String> {
        let distinct: BTreeSet<_> = self.labels.iter().collect();
        if distinct.len() != self.labels.len() || distinct.len() > METRIC_LABELS {
            return Err(format!("it takes up to {METRIC_LABELS} `labels`, each once"));
        }
        let is_label = |label: &str| {
            label != OTHER && is_word(label, |c| c.is_ascii_alphanumeric() || "._-/".contains(c))
        };
        self.labels.iter().find(|label| !is_label(label)).map_or(Ok(()), |label| {
            Err(format!(
                "a label must be up to {METRIC_WORD_CHARS} letters, digits, `.`, `_`, `-` and `/`, \
                 and not `other`, which is implied: {label:?}"
            ))
        })
    }

    fn check_edges(&self) -> Result<(), String> {
        if self.edges.len() > METRIC_LABELS || !self.edge_values().is_sorted_by(|a, b| a < b) {
            return Err(format!("it takes up to {METRIC_LABELS} `edges`, each above the last"));
        }
        match self.words().iter().all(|bucket| bucket.len() <= METRIC_WORD_CHARS) {
            true => Ok(()),
            false => Err("an edge has too many digits to name a bucket".into()),
        }
    }
}

fn is_word(text: &str, permits: impl Fn(char) -> bool) -> bool {
    (1..=METRIC_WORD_CHARS).contains(&text.len()) && text.chars().all(permits)
}

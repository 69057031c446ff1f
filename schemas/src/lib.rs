//! The wire format of hushbeat: types, vocabularies, buckets, manifests and validation.
//!
//! Each field is declared once, under `events`, with its wire name, type and meaning. That one
//! declaration writes it, validates it, and describes it in the JSON Schemas and the dictionary.
//! No type here holds free text: a string is a member of a [`Vocabulary`] or a [`Manifest`], or
//! is cut down to a safe shape when it is built.
//!
//! This library is internal, except for the types that `hushbeat-client` re-exports.

#[macro_use]
mod declare;
#[macro_use]
mod vocabulary;

mod bins;
mod counts;
mod dictionary;
mod envelope;
mod events;
mod json_schema;
mod labels;
pub mod limits;
mod manifest;
mod metric;
mod metric_values;
mod number;
mod settings;
mod text;
mod violation;

pub use bins::{Bins, LlmScale, Percentile, Scale, VisualGenScale};
pub use counts::Counts;
pub use dictionary::{FieldDoc, dictionary, fields_of};
pub use envelope::{Envelope, Parsed};
pub use events::*;
pub use json_schema::json_schemas;
pub use labels::{LabelError, OperatorLabel, OperatorLabels};
pub use manifest::{Manifest, ManifestChanges, ManifestError, Manifests};
pub use metric::{Metric, MetricKind};
pub use metric_values::{DroppedCount, MetricValue, MetricValues};
pub use number::{Seconds, TokenTotal};
pub use settings::{Capture, Setting, SettingKind, Settings};
pub use text::*;
pub use violation::{Note, NoteReason, Rule, Violation};
pub use vocabulary::*;

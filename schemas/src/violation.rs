//! What validation has to say: why an envelope is refused, and what was dropped from it.
//!
//! Both name declared fields only. Neither ever holds what was sent.

use std::fmt;

use crate::Version;
use crate::limits::{EVENTS_PER_ENVELOPE, JSON_DEPTH};

/// Why an envelope is refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct Violation {
    /// The dotted path of the field, within its event if it has one. Empty for the whole body.
    pub field: String,
    /// The rule that it breaks.
    pub rule: Rule,
    /// The event that holds the field.
    pub event: Option<&'static str>,
    /// The name of the sender's manifest, if the body got that far and there is one.
    pub product: Option<String>,
    /// The sender's product version, if the body got that far.
    pub version: Version,
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.field.as_str() {
            "" => f.write_str("the envelope")?,
            field => write!(f, "`{field}`")?,
        }
        if let Some(event) = self.event {
            write!(f, " in {event}")?;
        }
        write!(f, " {}", self.rule)
    }
}

/// A rule of the schema, worded to follow the name of the field that breaks it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum Rule {
    #[error("is not JSON")]
    NotJson,
    #[error("must be nested less than {JSON_DEPTH} deep")]
    TooDeep,
    #[error("must be a supported schema version: 0.7 or 0.8")]
    UnsupportedSchema,
    #[error("is missing")]
    Missing,
    #[error("must be {0}")]
    WrongType(&'static str),
    #[error("must be from 0 to {0}")]
    OutOfRange(u64),
    #[error("must have at most {0} characters")]
    TooLong(usize),
    #[error("must be a string that holds JSON")]
    NotJsonText,
    #[error("must hold from 1 to {EVENTS_PER_ENVELOPE} events")]
    EventCount,
}

impl Rule {
    /// A stable name to count refusals under.
    pub fn code(self) -> &'static str {
        match self {
            Self::NotJson => "not_json",
            Self::TooDeep => "too_deep",
            Self::UnsupportedSchema => "unsupported_schema",
            Self::Missing => "missing_field",
            Self::WrongType(_) => "wrong_type",
            Self::OutOfRange(_) => "out_of_range",
            Self::TooLong(_) => "too_long",
            Self::NotJsonText => "bad_embedded_json",
            Self::EventCount => "event_count",
        }
    }
}

/// Something that was dropped from an accepted envelope, or replaced in it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Note {
    /// What happened.
    pub reason: NoteReason,
    /// The nearest declared field, or the event for an unknown parameter.
    pub field: String,
    /// How often it happened in this envelope.
    pub count: u32,
}

vocabulary! {
    /// Why part of an accepted envelope was not kept as sent.
    pub enum NoteReason {
        /// A field that the schema lacks was dropped.
        UnknownField = "unknown_field",
        /// An event that the schema lacks was dropped.
        UnknownEvent = "unknown_event",
        /// A label that its histogram or list lacks was dropped.
        UnknownLabel = "unknown_label",
        /// A value outside its vocabulary or shape became `other` or `unknown`.
        UnknownValue = "unknown_value",
        /// The product's manifest does not permit a name, a setting or a setting's value.
        NotInManifest = "not_in_manifest",
        /// No manifest has the envelope's `clientId`.
        UnknownProduct = "unknown_product",
    }
}

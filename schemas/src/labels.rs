//! An operator's labels: the one place where text of a sender's choosing is sent.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use schemars::{Schema, json_schema};
use serde::Serialize;

use crate::declare::{Field, Json, Object, Reader, text_schema};
use crate::limits::{LABEL_KEY_CHARS, LABEL_VALUE_CHARS, OPERATOR_LABELS};
use crate::{NoteReason, Rule};

/// One `key=value` pair.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct OperatorLabel {
    key: String,
    value: String,
}

/// Why some text is not a label, or not a list of them. It repeats none of the text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LabelError {
    /// There is no `=`.
    #[error("a label is written KEY=VALUE")]
    NotAPair,
    /// The key's shape is wrong.
    #[error(
        "a label's key is up to {LABEL_KEY_CHARS} small letters, digits and `_`, with a letter first"
    )]
    Key,
    /// The value's shape is wrong.
    #[error(
        "a label's value is 1 to {LABEL_VALUE_CHARS} letters, digits, `.`, `_`, `-`, `/` and `:`"
    )]
    Value,
    /// There are too many, or one comes twice.
    #[error("there may be up to {OPERATOR_LABELS} labels, each key once")]
    Count,
}

impl OperatorLabel {
    /// What comes before the `=`.
    pub fn key(&self) -> &str {
        &self.key
    }

    /// What comes after it.
    pub fn value(&self) -> &str {
        &self.value
    }
}

impl FromStr for OperatorLabel {
    type Err = LabelError;

    fn from_str(pair: &str) -> Result<Self, LabelError> {
        let (key, value) = pair.split_once('=').ok_or(LabelError::NotAPair)?;
        let (key, value) = (key.trim(), value.trim());
        let is_key = key.len() <= LABEL_KEY_CHARS
            && key.starts_with(|c: char| c.is_ascii_lowercase())
            && key.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '_');
        let is_value = (1..=LABEL_VALUE_CHARS).contains(&value.len())
            && value.chars().all(|c| c.is_ascii_alphanumeric() || "._-/:".contains(c));
        match (is_key, is_value) {
            (false, _) => Err(LabelError::Key),
            (_, false) => Err(LabelError::Value),
            _ => Ok(Self { key: key.to_owned(), value: value.to_owned() }),
        }
    }
}

/// A session's labels. Those that a collector has parsed are only the pairs that it lists.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct OperatorLabels(BTreeMap<String, String>);

impl OperatorLabels {
    /// Each key and value, in order of key.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(key, value)| (key.as_str(), value.as_str()))
    }

    /// Whether there is none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl FromStr for OperatorLabels {
    type Err = LabelError;

    /// Reads `team=search,cluster=eu1`.
    fn from_str(list: &str) -> Result<Self, LabelError> {
        let mut labels = BTreeMap::new();
        for pair in list.split(',').filter(|pair| !pair.trim().is_empty()) {
            let OperatorLabel { key, value } = pair.parse()?;
            if labels.insert(key, value).is_some() || labels.len() > OPERATOR_LABELS {
                return Err(LabelError::Count);
            }
        }
        Ok(Self(labels))
    }
}

impl fmt::Display for OperatorLabels {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let pairs: Vec<_> = self.iter().map(|(key, value)| format!("{key}={value}")).collect();
        f.write_str(&pairs.join(","))
    }
}

impl Field for OperatorLabels {
    fn read(value: &Json<'_>, reader: &mut Reader<'_>) -> Result<Self, Rule> {
        let mut labels = BTreeMap::new();
        for (key, value) in Object::of(value)?.entries() {
            let value = value.as_str().ok_or(Rule::WrongType("an object of strings"))?;
            let label = OperatorLabel { key: key.to_owned(), value: value.to_owned() };
            let is_listed = reader.labels.is_some_and(|l| l.contains(&label));
            if is_listed && labels.len() < OPERATOR_LABELS {
                labels.insert(label.key, label.value);
            } else {
                reader.note(NoteReason::UnknownLabel);
            }
        }
        Ok(Self(labels))
    }

    fn schema() -> Schema {
        json_schema!({
            "type": "object",
            "maxProperties": OPERATOR_LABELS,
            "propertyNames": text_schema(LABEL_KEY_CHARS),
            "additionalProperties": text_schema(LABEL_VALUE_CHARS),
        })
    }
}

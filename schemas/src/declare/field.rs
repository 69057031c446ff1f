//! What a type must do to be a field, and how the plain types and collections do it.

use std::collections::{BTreeMap, BTreeSet};

use schemars::{Schema, json_schema};
use serde::Serialize;
use serde_json::Value;

use super::{Json, Object, Reader};
use crate::{NoteReason, Rule};

pub(crate) trait Field: Default + PartialEq + Serialize {
    /// Validates `value`, and keeps only what is safe to store.
    fn read(value: &Json<'_>, reader: &mut Reader<'_>) -> Result<Self, Rule>;

    fn schema() -> Schema;

    /// The value as the collector's API shows it.
    fn plain(&self) -> Value {
        serde_json::to_value(self).unwrap_or_default()
    }
}

/// A key of a map or a member of a set. An unknown one is dropped, not replaced.
pub(crate) trait Label: Ord + Serialize + Sized {
    fn recognize(text: &str, reader: &Reader<'_>) -> Option<Self>;
    fn text(&self) -> &str;
    fn label_schema() -> Schema;
}

pub(crate) fn read_text<'v>(value: &'v Json<'_>, max_chars: usize) -> Result<&'v str, Rule> {
    let text = value.as_str().ok_or(Rule::WrongType("a string"))?;
    if text.len() > max_chars && text.chars().count() > max_chars {
        return Err(Rule::TooLong(max_chars));
    }
    Ok(text)
}

pub(crate) fn text_schema(max_chars: usize) -> Schema {
    json_schema!({"type": "string", "maxLength": max_chars})
}

/// The wire says "unknown" with an empty string, the API with null.
pub(crate) fn plain_text(text: &str) -> Value {
    if text.is_empty() { Value::Null } else { text.into() }
}

impl Field for bool {
    fn read(value: &Json<'_>, _: &mut Reader<'_>) -> Result<Self, Rule> {
        value.as_bool().ok_or(Rule::WrongType("true or false"))
    }

    fn schema() -> Schema {
        json_schema!({"type": "boolean"})
    }
}

impl<T: Field> Field for Option<T> {
    fn read(value: &Json<'_>, reader: &mut Reader<'_>) -> Result<Self, Rule> {
        if value.is_null() { Ok(None) } else { T::read(value, reader).map(Some) }
    }

    fn schema() -> Schema {
        T::schema()
    }

    fn plain(&self) -> Value {
        self.as_ref().map_or(Value::Null, T::plain)
    }
}

impl<L: Label, T: Field> Field for BTreeMap<L, T> {
    fn read(value: &Json<'_>, reader: &mut Reader<'_>) -> Result<Self, Rule> {
        let mut map = Self::new();
        for (text, value) in Object::of(value)?.entries() {
            match L::recognize(text, reader) {
                Some(label) => drop(map.insert(label, T::read(value, reader)?)),
                None => reader.note(NoteReason::UnknownLabel),
            }
        }
        Ok(map)
    }

    fn schema() -> Schema {
        json_schema!({
            "type": "object",
            "propertyNames": L::label_schema(),
            "additionalProperties": T::schema(),
        })
    }

    fn plain(&self) -> Value {
        self.iter().map(|(label, value)| (label.text(), value.plain())).collect()
    }
}

impl<L: Label> Field for BTreeSet<L> {
    fn read(value: &Json<'_>, reader: &mut Reader<'_>) -> Result<Self, Rule> {
        let expected = Rule::WrongType("an array of strings");
        let mut set = Self::new();
        for item in value.as_array().ok_or(expected)? {
            match L::recognize(item.as_str().ok_or(expected)?, reader) {
                Some(label) => drop(set.insert(label)),
                None => reader.note(NoteReason::UnknownLabel),
            }
        }
        Ok(set)
    }

    fn schema() -> Schema {
        json_schema!({"type": "array", "items": L::label_schema()})
    }
}

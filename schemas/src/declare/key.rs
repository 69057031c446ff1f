//! A field under a name of its own: whether it may be missing, and whether it is JSON in a string.

use schemars::json_schema;
use serde::ser::{Error as _, SerializeMap};
use serde_json::{Map, Value};

use super::{Field, Json, Object, Place, Reader, Shape, read_text};
use crate::Rule;

#[derive(Clone, Copy)]
pub(crate) struct Key {
    name: &'static str,
    form: Form,
}

#[derive(Clone, Copy, PartialEq)]
enum Form {
    Required,
    Defaulted,
    Optional,
    JsonText { max_chars: Option<usize>, may_be_empty: bool },
}

pub(crate) const fn required(name: &'static str) -> Key {
    Key { name, form: Form::Required }
}

/// May be missing, and is always written.
pub(crate) const fn defaulted(name: &'static str) -> Key {
    Key { name, form: Form::Defaulted }
}

/// May be missing, and is left out when it is empty, false or `None`.
pub(crate) const fn optional(name: &'static str) -> Key {
    Key { name, form: Form::Optional }
}

/// Required, and written as JSON text inside a string. An empty string says nothing, as `{}` does.
pub(crate) const fn json_text(name: &'static str, max_chars: Option<usize>) -> Key {
    Key { name, form: Form::JsonText { max_chars, may_be_empty: true } }
}

/// Like [`json_text`], but never empty: that would be read as totals of zero.
pub(crate) const fn json_totals(name: &'static str, max_chars: Option<usize>) -> Key {
    Key { name, form: Form::JsonText { max_chars, may_be_empty: false } }
}

impl Key {
    fn is_required(self) -> bool {
        matches!(self.form, Form::Required | Form::JsonText { .. })
    }

    fn leaves_out<T: Field>(self, value: &T) -> bool {
        self.form == Form::Optional && *value == T::default()
    }
}

impl<T: Field> Place<T> for Key {
    fn is_in(&self, object: &Object<'_>) -> bool {
        object.has(self.name)
    }

    fn read(self, object: &mut Object<'_>, reader: &mut Reader<'_>) -> Result<T, Rule> {
        reader.within(self.name, |reader| match (object.claim(self.name), self.form) {
            (None, _) if self.is_required() => Err(Rule::Missing),
            (None, _) => Ok(T::default()),
            (Some(value), Form::JsonText { max_chars, may_be_empty }) => {
                let text = read_text(value, max_chars.unwrap_or(usize::MAX))?;
                if text.is_empty() && may_be_empty {
                    return Ok(T::default());
                }
                let inner: Json<'_> = serde_json::from_str(text).map_err(|_| Rule::NotJsonText)?;
                T::read(&inner, reader)
            }
            (Some(value), _) => T::read(value, reader),
        })
    }

    fn write<M: SerializeMap>(self, value: &T, map: &mut M) -> Result<(), M::Error> {
        match self.form {
            _ if self.leaves_out(value) => Ok(()),
            Form::JsonText { .. } => {
                let text = serde_json::to_string(value).map_err(M::Error::custom)?;
                map.serialize_entry(self.name, &text)
            }
            _ => map.serialize_entry(self.name, value),
        }
    }

    fn plain(self, value: &T, map: &mut Map<String, Value>) {
        if !self.leaves_out(value) {
            map.insert(self.name.trim_end_matches("Json").to_owned(), value.plain());
        }
    }

    fn describe(self, doc: &str, shape: &mut Shape) {
        let mut schema = T::schema();
        if let Form::JsonText { max_chars, .. } = self.form {
            schema = json_schema!({
                "type": "string",
                "contentMediaType": "application/json",
                "contentSchema": schema,
            });
            if let Some(max_chars) = max_chars {
                schema.insert("maxLength".into(), max_chars.into());
            }
        }
        schema.insert("description".into(), doc.trim().into());
        shape.add(self.name, schema, self.is_required());
    }
}

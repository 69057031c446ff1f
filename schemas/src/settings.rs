//! Settings: what a manifest permits at a dotted path, and the values that passed.

use std::collections::{BTreeMap, BTreeSet};

use schemars::{JsonSchema, Schema, json_schema};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::declare::{Field, Json, Object, Reader};
use crate::limits::{SETTING_LIST_ITEMS, SETTINGS_JSON_BYTES};
use crate::{Manifest, NoteReason, Rule};

/// A kind of value that cannot hold free text.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum SettingKind {
    /// True or false.
    Boolean,
    /// A whole number, of either sign.
    Integer,
    /// Any finite number.
    Number,
    /// One of the setting's `values`.
    Enum,
}

/// What a manifest permits at one path.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Setting {
    /// The kinds that the value, or each item of its list, may have.
    pub kinds: BTreeSet<SettingKind>,
    /// The strings and integers that the kind `enum` permits.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub values: Vec<Value>,
    /// Whether the value may be null.
    #[serde(default, skip_serializing_if = "is_default")]
    pub nullable: bool,
    /// 0 for a single value, 1 for a list, 2 for a list of lists.
    #[serde(default, skip_serializing_if = "is_default")]
    pub list_depth: u8,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Setting {
    /// What may be kept of `value`. One bad item drops a whole list.
    fn admit(&self, value: &Value, depth: u8, was_cut: &mut bool) -> Option<Value> {
        if depth == 0 {
            return self.admit_scalar(value);
        }
        let items = value.as_array()?.iter().map(|item| self.admit(item, depth - 1, was_cut));
        let mut items = items.collect::<Option<Vec<_>>>()?;
        *was_cut |= items.len() > SETTING_LIST_ITEMS;
        items.truncate(SETTING_LIST_ITEMS);
        Some(items.into())
    }

    fn admit_scalar(&self, value: &Value) -> Option<Value> {
        self.kinds.iter().find_map(|kind| match kind {
            SettingKind::Boolean => value.is_boolean().then(|| value.clone()),
            SettingKind::Integer => (value.is_i64() || value.is_u64()).then(|| value.clone()),
            // As a float, so that `1` and `1.0` are one value in a breakdown.
            SettingKind::Number => value.as_f64().map(Value::from),
            SettingKind::Enum => self.values.iter().find(|listed| *listed == value).cloned(),
        })
    }
}

/// What became of a value that was offered to [`Settings::insert`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Capture {
    /// It is kept whole.
    Kept,
    /// It is kept, with a list cut short.
    Truncated,
    /// The manifest lists the path, but does not permit the value.
    Refused,
    /// The manifest does not list the path.
    Unlisted,
}

/// Settings by dotted path. It holds only what a manifest permitted.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Settings(BTreeMap<String, Value>);

impl Settings {
    /// Keeps what `manifest` permits of `value` at `path`.
    pub fn insert(&mut self, manifest: &Manifest, path: &str, value: &Value) -> Capture {
        let Some(setting) = manifest.settings.get(path) else {
            return Capture::Unlisted;
        };
        let mut was_cut = false;
        let kept = match value {
            Value::Null => setting.nullable.then_some(Value::Null),
            value => setting.admit(value, setting.list_depth, &mut was_cut),
        };
        let Some(kept) = kept else {
            return Capture::Refused;
        };
        self.0.insert(path.to_owned(), kept);
        if was_cut { Capture::Truncated } else { Capture::Kept }
    }

    /// Keeps the longest run of leading paths whose JSON fits [`SETTINGS_JSON_BYTES`], and says
    /// whether that dropped any.
    pub fn truncate_to_limit(&mut self) -> bool {
        let mut bytes = "{".len();
        self.0.retain(|path, value| {
            bytes += Value::from(path.as_str()).to_string().len() + value.to_string().len();
            bytes += ":,".len();
            bytes <= SETTINGS_JSON_BYTES
        });
        bytes > SETTINGS_JSON_BYTES
    }

    /// The value at `path`.
    pub fn get(&self, path: &str) -> Option<&Value> {
        self.0.get(path)
    }

    /// Each path and value, in bytewise order of path.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.0.iter().map(|(path, value)| (path.as_str(), value))
    }

    /// The number of settings.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether there is none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl Field for Settings {
    fn read(value: &Json<'_>, reader: &mut Reader<'_>) -> Result<Self, Rule> {
        let mut settings = Self::default();
        for (path, value) in Object::of(value)?.entries() {
            match reader.manifest.map(|manifest| settings.insert(manifest, path, &value.into())) {
                Some(Capture::Kept | Capture::Truncated) => {}
                // The manifest has this path, so naming it repeats nothing of the sender's.
                Some(Capture::Refused) => {
                    reader.note_at(NoteReason::NotInManifest, format!("setting.{path}"));
                }
                Some(Capture::Unlisted) | None => reader.note(NoteReason::NotInManifest),
            }
        }
        Ok(settings)
    }

    fn schema() -> Schema {
        json_schema!({
            "type": "object",
            "additionalProperties": {"type": ["boolean", "number", "string", "array", "null"]},
        })
    }
}

//! Allowlisted JSON, kept as text: the merge compares it, and only a reader parses it.

use std::borrow::{Borrow, Cow};
use std::collections::BTreeMap;

use serde::ser::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;
use serde_json::value::RawValue;

/// No report holds a larger document, and parsing one can take a hundred times its size.
const DOCUMENT_BYTES: usize = 256 * 1024;

/// Compact and with sorted keys, so that equal values have equal text.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Document(String);

impl Document {
    pub(super) fn new(mut value: Value) -> Self {
        value.sort_all_objects();
        Self::of_sorted(&value)
    }

    /// For a value that writes its keys in bytewise order by itself.
    pub(super) fn of_sorted(value: &impl Serialize) -> Self {
        Self(serde_json::to_string(value).unwrap_or_default())
    }

    /// From the `text` of a document.
    pub(crate) fn stored(text: String) -> Self {
        Self(text)
    }

    pub(crate) fn text(&self) -> &str {
        &self.0
    }

    pub(crate) fn to_value(&self) -> Value {
        serde_json::from_str(self.text()).unwrap_or_default()
    }
}

/// Within JSON it is itself, and within a record a string.
impl Serialize for Document {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        if !to.is_human_readable() {
            return to.serialize_str(&self.0);
        }
        serde_json::from_str::<&RawValue>(&self.0).map_err(S::Error::custom)?.serialize(to)
    }
}

impl<'de> Deserialize<'de> for Document {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        match from.is_human_readable() {
            true => {
                let json = Box::<RawValue>::deserialize(from)?;
                let value = Some(json.get()).filter(|json| json.len() <= DOCUMENT_BYTES);
                let value = value.and_then(|json| serde_json::from_str(json).ok());
                value.map(Self::new).ok_or_else(|| serde::de::Error::custom("too large"))
            }
            false => String::deserialize(from).map(Self),
        }
    }
}

/// An object's members, each still as JSON. It is many times cheaper to make than a `Value`.
#[derive(Default)]
pub(crate) struct Members<'a>(BTreeMap<Name<'a>, &'a RawValue>);

#[derive(PartialEq, Eq, PartialOrd, Ord, Deserialize)]
struct Name<'a>(#[serde(borrow)] Cow<'a, str>);

impl Borrow<str> for Name<'_> {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl<'a> Members<'a> {
    /// Anything but an object has none.
    pub(crate) fn of(json: &'a str) -> Self {
        Self(serde_json::from_str(json).unwrap_or_default())
    }

    pub(crate) fn get(&self, name: &str) -> Option<&'a str> {
        self.0.get(name).map(|value| value.get())
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (&str, &'a str)> {
        self.0.iter().map(|(name, value)| (&*name.0, value.get()))
    }
}

/// The `canonical_text` of a piece of a document, in which only a fraction can differ from it.
pub(crate) fn canonical(json: &str) -> Cow<'_, str> {
    let is_plain = json.starts_with(['"', 't', 'f']) || json.bytes().all(|b| b.is_ascii_digit());
    match is_plain {
        true => json.into(),
        false => canonical_text(serde_json::from_str(json).unwrap_or_default()).into(),
    }
}

/// Writes `40.0` as `40`, at any depth: JSON tools do not keep the two apart.
fn normalize_numbers(value: &mut Value) {
    const EXACT_INTEGERS: f64 = (1_u64 << 53) as f64;
    match value {
        Value::Number(number) if number.is_f64() => {
            let whole = |float: &f64| float.fract() == 0.0 && float.abs() <= EXACT_INTEGERS;
            if let Some(float) = number.as_f64().filter(whole) {
                *value = Value::from(float as i64);
            }
        }
        Value::Array(items) => items.iter_mut().for_each(normalize_numbers),
        Value::Object(members) => members.values_mut().for_each(normalize_numbers),
        _ => {}
    }
}

/// The one text that stands for `value` in a dimension.
pub(crate) fn canonical_text(mut value: Value) -> String {
    normalize_numbers(&mut value);
    value.sort_all_objects();
    value.to_string()
}

//! Allowlisted JSON, kept as text: the merge compares it, and only a reader parses it.

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

/// Compact and with sorted keys, so that equal values have equal text.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Document(Box<RawValue>);

impl Document {
    pub(super) fn new(mut value: Value) -> Self {
        value.sort_all_objects();
        Self(serde_json::value::to_raw_value(&value).unwrap_or_default())
    }

    pub(crate) fn text(&self) -> &str {
        self.0.get()
    }

    pub(crate) fn to_value(&self) -> Value {
        serde_json::from_str(self.text()).unwrap_or_default()
    }
}

impl Ord for Document {
    fn cmp(&self, other: &Self) -> Ordering {
        self.text().cmp(other.text())
    }
}

impl PartialOrd for Document {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Document {
    fn eq(&self, other: &Self) -> bool {
        self.text() == other.text()
    }
}

impl Eq for Document {}

/// Writes `40.0` as `40`, at any depth: JSON tools do not keep the two apart.
pub(crate) fn normalize_numbers(value: &mut Value) {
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

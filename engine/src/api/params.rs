//! Reads a request's parameters one by one, so that each refusal names its parameter.

use std::fmt::Display;
use std::ops::RangeInclusive;

use axum::body::Body;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::{ApiError, read_body};

/// Several times the longest prompt of any model that runs on a CPU.
const MAX_JSON_BYTES: usize = 2 << 20;

/// The members of a JSON body. Null counts as absent, and members nobody takes are ignored.
#[derive(Clone, Debug, Default)]
pub(crate) struct Params(pub Map<String, Value>);

impl Params {
    /// Reads a JSON object, whatever the `Content-Type` says.
    pub(crate) async fn read(body: Body) -> Result<Self, ApiError> {
        Self::parse(&read_body(body, MAX_JSON_BYTES).await?)
    }

    pub(crate) fn parse(bytes: &[u8]) -> Result<Self, ApiError> {
        let json = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
        serde_json::from_slice(json).map(Self).map_err(|error| {
            ApiError::bad_request(format!("the body is not a JSON object: {error}"))
        })
    }

    pub(crate) fn optional<T: DeserializeOwned>(
        &mut self,
        name: &str,
    ) -> Result<Option<T>, ApiError> {
        let value = self.0.remove(name).unwrap_or_default();
        serde_path_to_error::deserialize(value).map_err(|error| {
            let cause = in_plain_words(error.inner());
            match error.path().iter().next() {
                Some(_) => ApiError::invalid(name, format!("at {}: {cause}", error.path())),
                None => ApiError::invalid(name, format!("is not usable: {cause}")),
            }
        })
    }

    pub(crate) fn required<T: DeserializeOwned>(&mut self, name: &str) -> Result<T, ApiError> {
        self.optional(name)?.ok_or_else(|| ApiError::invalid(name, "is required"))
    }

    /// Refuses a choice that would change the reply's shape, rather than ignore it.
    pub(crate) fn only<T: DeserializeOwned + PartialEq + Display>(
        &mut self,
        name: &str,
        supported: T,
    ) -> Result<(), ApiError> {
        match self.optional::<T>(name)? {
            Some(value) if value != supported => {
                Err(ApiError::invalid(name, format!("can only be {supported} here")))
            }
            _ => Ok(()),
        }
    }

    /// Refuses a feature that the engine lacks, unless it is absent or has one of the `neutral`
    /// values. Ignoring it would give a reply that looks right and is not what was asked for.
    pub(crate) fn unsupported(&self, name: &str, neutral: &[Value]) -> Result<(), ApiError> {
        let given = self.0.get(name).unwrap_or(&Value::Null);
        let is_same = |value: &Value| {
            given == value || (given.is_number() && given.as_f64() == value.as_f64())
        };
        if given.is_null() || neutral.iter().any(is_same) {
            return Ok(());
        }
        let other_way =
            neutral.first().map(|value| format!(", or give {value}")).unwrap_or_default();
        let rule = format!("is not supported by this engine; leave it out{other_way}");
        Err(ApiError::invalid(name, rule))
    }

    pub(crate) fn within<T: DeserializeOwned + PartialOrd + Display>(
        &mut self,
        name: &str,
        range: RangeInclusive<T>,
    ) -> Result<Option<T>, ApiError> {
        match self.optional(name)? {
            Some(value) if !range.contains(&value) => {
                let (least, most) = range.into_inner();
                let rule = format!("must be from {least} to {most}, not {value}");
                Err(ApiError::invalid(name, rule))
            }
            value => Ok(value),
        }
    }
}

/// serde's message, without the names of Rust's types.
pub(crate) fn in_plain_words(error: &serde_json::Error) -> String {
    let message = error.to_string();
    let Some((found, expected)) = message.rsplit_once(", expected ") else {
        return message;
    };
    let expected = match expected {
        "u32" | "u64" | "usize" => "a whole number, zero or more",
        "i32" | "i64" => "a whole number",
        "f32" | "f64" => "a number",
        "a boolean" => "true or false",
        "a sequence" => "a list",
        _ if expected.starts_with("a nonzero u") => "a whole number above zero",
        _ if expected.starts_with("struct ") => "an object",
        _ => expected,
    };
    format!("{found}, expected {expected}")
}

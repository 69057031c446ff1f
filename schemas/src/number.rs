//! The bounded numbers of the wire.

use std::time::Duration;

use schemars::{Schema, json_schema};
use serde::Serialize;

use crate::Rule;
use crate::declare::{Field, Json, Reader};
use crate::limits::TOKEN_TOTAL;

/// Reads a whole number from 0 to `max`. As in JSON Schema, `5.0` is one.
pub(crate) fn read_whole(value: &Json<'_>, max: u64) -> Result<u64, Rule> {
    let number = value.as_f64().filter(|number| number.fract() == 0.0);
    let number = number.ok_or(Rule::WrongType("a whole number"))?;
    // Every bound is below 2^53, so the comparison is exact.
    if (0.0..=max as f64).contains(&number) {
        Ok(number as u64)
    } else {
        Err(Rule::OutOfRange(max))
    }
}

pub(crate) fn whole_schema(max: u64) -> Schema {
    json_schema!({"type": "integer", "minimum": 0, "maximum": max})
}

impl Field for u32 {
    fn read(value: &Json<'_>, _: &mut Reader<'_>) -> Result<Self, Rule> {
        read_whole(value, Self::MAX.into()).map(|number| number as Self)
    }

    fn schema() -> Schema {
        whole_schema(Self::MAX.into())
    }
}

/// A number of tokens, which stops at [`TOKEN_TOTAL`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct TokenTotal(u64);

impl TokenTotal {
    /// The number.
    pub fn get(self) -> u64 {
        self.0
    }
}

impl From<u64> for TokenTotal {
    fn from(tokens: u64) -> Self {
        Self(tokens.min(TOKEN_TOTAL))
    }
}

impl Field for TokenTotal {
    fn read(value: &Json<'_>, _: &mut Reader<'_>) -> Result<Self, Rule> {
        read_whole(value, TOKEN_TOTAL).map(Self)
    }

    fn schema() -> Schema {
        whole_schema(TOKEN_TOTAL)
    }
}

/// A finite duration, from 0 to 4294967295 seconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd, Serialize)]
pub struct Seconds(f64);

impl Seconds {
    const MAX: f64 = u32::MAX as f64;

    /// The number of seconds.
    pub fn get(self) -> f64 {
        self.0
    }
}

impl From<f64> for Seconds {
    /// Clamps to the range. Not a number is zero.
    fn from(seconds: f64) -> Self {
        Self(if seconds > 0.0 { seconds.min(Self::MAX) } else { 0.0 })
    }
}

impl From<Duration> for Seconds {
    /// Keeps milliseconds: more digits would only make a session easier to recognize.
    fn from(duration: Duration) -> Self {
        Self::from(duration.as_millis() as f64 / 1000.0)
    }
}

impl Field for Seconds {
    fn read(value: &Json<'_>, _: &mut Reader<'_>) -> Result<Self, Rule> {
        match value.as_f64() {
            Some(seconds) if (0.0..=Self::MAX).contains(&seconds) => Ok(seconds.into()),
            Some(_) => Err(Rule::OutOfRange(u32::MAX.into())),
            None => Err(Rule::WrongType("a number")),
        }
    }

    fn schema() -> Schema {
        json_schema!({"type": "number", "minimum": 0, "maximum": u32::MAX})
    }
}

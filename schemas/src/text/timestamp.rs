//! Instants, as the wire spells them.

use std::fmt;
use std::str::FromStr;
use std::time::{SystemTime, UNIX_EPOCH};

use schemars::{Schema, json_schema};
use serde::{Serialize, Serializer};

use crate::Rule;
use crate::declare::{Field, Json, Reader};

/// An instant in UTC, to the millisecond: `2026-11-02T08:15:30.123Z`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Timestamp(jiff::Timestamp);

const NOT_A_TIMESTAMP: Rule = Rule::WrongType("a time such as 2026-11-02T08:15:30.123Z");

impl Timestamp {
    /// The instant this long after 1970 began. One before 1970 or after 9999 is clamped, so that
    /// a wrong clock costs no report.
    pub fn from_unix_millis(millis: i64) -> Self {
        let millis = millis.clamp(0, jiff::Timestamp::MAX.as_second() * 1000);
        Self(jiff::Timestamp::from_millisecond(millis).unwrap_or_default())
    }

    /// Milliseconds since 1970 began.
    pub fn unix_millis(self) -> i64 {
        self.0.as_millisecond()
    }
}

impl From<SystemTime> for Timestamp {
    fn from(time: SystemTime) -> Self {
        let millis = time
            .duration_since(UNIX_EPOCH)
            .unwrap_or_default()
            .as_millis();
        Self::from_unix_millis(millis.try_into().unwrap_or(i64::MAX))
    }
}

impl FromStr for Timestamp {
    type Err = Rule;

    fn from_str(text: &str) -> Result<Self, Rule> {
        let instant: jiff::Timestamp = text.parse().map_err(|_| NOT_A_TIMESTAMP)?;
        Ok(Self::from_unix_millis(instant.as_millisecond()))
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.3}", self.0)
    }
}

impl Serialize for Timestamp {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_str(self)
    }
}

deserialize_stored!(Timestamp);

impl Field for Timestamp {
    fn read(value: &Json<'_>, _: &mut Reader<'_>) -> Result<Self, Rule> {
        value.as_str().ok_or(NOT_A_TIMESTAMP)?.parse()
    }

    fn schema() -> Schema {
        json_schema!({
            "type": "string",
            "format": "date-time",
            "pattern": r"^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z$",
        })
    }
}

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
        let millis = time.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis();
        Self::from_unix_millis(millis.try_into().unwrap_or(i64::MAX))
    }
}

impl FromStr for Timestamp {
    type Err = Rule;

    fn from_str(text: &str) -> Result<Self, Rule> {
        // jiff's instants end a day before the year 9999 does, and so before a stuck clock's.
        let is_past_the_end = || {
            let civil = text.strip_suffix('Z').and_then(|text| text.parse().ok());
            civil.is_some_and(|civil: jiff::civil::DateTime| civil.year() == 9999)
        };
        match text.parse::<jiff::Timestamp>() {
            Ok(instant) => Ok(Self::from_unix_millis(instant.as_millisecond())),
            Err(_) if is_past_the_end() => Ok(Self::from_unix_millis(i64::MAX)),
            Err(_) => Err(NOT_A_TIMESTAMP),
        }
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

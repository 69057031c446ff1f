//! The checksum of an exported line, which is blind to spacing and to the order of keys.
//!
//! It hashes the line as `session::canonical_text` would write it. That takes a `Value`, which can
//! be a hundred times the size of its text, so this goes from text to text.

use std::fmt;
use std::ops::Range;

use serde::de::{DeserializeSeed, Deserializer, Error, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::session::{canonical_text, hex};

const CHECKSUM_BYTES: usize = 8;

/// The key that is left out at each depth, from the outermost.
const OMITTED_KEYS: [&str; 2] = ["sessionId", "checksum"];

/// The largest object of a real line is a history, and a century has fewer days.
const OBJECT_MEMBERS: usize = 40_000;

/// `None` for what no collector has written.
pub(crate) fn checksum(line: &[u8]) -> Option<String> {
    let mut text = Vec::with_capacity(line.len());
    let canonical = Canonical { out: &mut text, depth: 0 };
    canonical.deserialize(&mut serde_json::Deserializer::from_slice(line)).ok()?;
    Some(hex(&Sha256::digest(text)[..CHECKSUM_BYTES]))
}

/// Appends the canonical text of the value that it visits.
struct Canonical<'a> {
    out: &'a mut Vec<u8>,
    depth: usize,
}

impl Canonical<'_> {
    fn inner(&mut self) -> Canonical<'_> {
        Canonical { out: self.out, depth: self.depth + 1 }
    }

    fn write<E: Error>(&mut self, scalar: impl serde::Serialize) -> Result<(), E> {
        serde_json::to_writer(&mut *self.out, &scalar).map_err(E::custom)
    }

    /// Ends an array or an object, each of whose items was written with a comma after it.
    fn close(self, bracket: u8) {
        self.out.pop_if(|last| *last == b',');
        self.out.push(bracket);
    }
}

impl<'de> DeserializeSeed<'de> for Canonical<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, from: D) -> Result<(), D::Error> {
        from.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Canonical<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("JSON")
    }

    fn visit_unit<E: Error>(mut self) -> Result<(), E> {
        self.write(())
    }

    fn visit_bool<E: Error>(mut self, value: bool) -> Result<(), E> {
        self.write(value)
    }

    fn visit_i64<E: Error>(mut self, value: i64) -> Result<(), E> {
        self.write(value)
    }

    fn visit_u64<E: Error>(mut self, value: u64) -> Result<(), E> {
        self.write(value)
    }

    fn visit_f64<E: Error>(self, value: f64) -> Result<(), E> {
        self.out.extend_from_slice(canonical_text(Value::from(value)).as_bytes());
        Ok(())
    }

    fn visit_str<E: Error>(mut self, value: &str) -> Result<(), E> {
        self.write(value)
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<(), A::Error> {
        self.out.push(b'[');
        while items.next_element_seed(self.inner())?.is_some() {
            self.out.push(b',');
        }
        self.close(b']');
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut object: A) -> Result<(), A::Error> {
        self.out.push(b'{');
        let start = self.out.len();
        let mut members: Vec<(String, Range<usize>)> = Vec::new();
        while let Some(key) = object.next_key::<String>()? {
            if OMITTED_KEYS.get(self.depth) == Some(&key.as_str()) {
                object.next_value::<IgnoredAny>()?;
                continue;
            }
            if members.len() == OBJECT_MEMBERS {
                return Err(A::Error::custom("too many members"));
            }
            let from = self.out.len() - start;
            self.write(&key)?;
            self.out.push(b':');
            object.next_value_seed(self.inner())?;
            self.out.push(b',');
            members.push((key, from..self.out.len() - start));
        }
        if !members.is_sorted_by_key(|(key, _)| key) {
            members.sort_by(|(a, _), (b, _)| a.cmp(b));
            let unsorted = self.out.split_off(start);
            members.into_iter().for_each(|(_, span)| self.out.extend_from_slice(&unsorted[span]));
        }
        self.close(b'}');
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_is_the_hash_of_the_canonical_text() {
        for line in [
            r#"{}"#,
            r#"{"b": [1.0, -2, 0.5, 1e300, [], {}], "a": {"z": null, "\u00e9": true, "y": ","}}"#,
            r#"{"10": 1, "9": {"": "\n\"", "a b": 18446744073709551615, "a": [{"y": 1, "x": 2}]}}"#,
        ] {
            let canonical = canonical_text(serde_json::from_str(line).unwrap());
            let want = hex(&Sha256::digest(canonical)[..CHECKSUM_BYTES]);
            assert_eq!(checksum(line.as_bytes()), Some(want), "{line}");
        }
    }

    #[test]
    fn an_object_larger_than_any_history_has_none() {
        let line = |members| format!("{{{}\"a\":0}}", "\"a\":0,".repeat(members - 1));
        assert!(checksum(line(OBJECT_MEMBERS).as_bytes()).is_some());
        assert!(checksum(line(OBJECT_MEMBERS + 1).as_bytes()).is_none());
    }
}

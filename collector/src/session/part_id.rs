//! The id by which a session names a part: a system, configuration or ending that it shares.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// The first 64 bits of a hash of the part.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct PartId(pub(crate) i64);

/// In JSON it is hexadecimal, because many tools round a number this long.
impl Serialize for PartId {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        match to.is_human_readable() {
            true => to.collect_str(&format_args!("{:016x}", self.0)),
            false => self.0.to_le_bytes().serialize(to),
        }
    }
}

impl<'de> Deserialize<'de> for PartId {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        if !from.is_human_readable() {
            return Deserialize::deserialize(from).map(i64::from_le_bytes).map(Self);
        }
        let bits = u64::from_str_radix(&String::deserialize(from)?, 16);
        Ok(Self(bits.map_err(serde::de::Error::custom)?.cast_signed()))
    }
}

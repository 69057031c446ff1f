//! The two identifiers: of a process, and of the deployment that it belongs to.

use std::fmt;
use std::str::FromStr;

use schemars::{Schema, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use serde_json::Value;
use uuid::Uuid;

use crate::declare::{Field, Json, Reader, plain_text, read_text, text_schema};
use crate::limits::SHORT_TEXT_CHARS;
use crate::{Digest, Rule};

/// A random id for one process. It is never stored on the sender's machine.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SessionId(Uuid);

impl SessionId {
    /// The id with these bytes.
    pub fn from_bytes(bytes: [u8; 16]) -> Self {
        Self(Uuid::from_bytes(bytes))
    }

    /// The id's bytes.
    pub fn as_bytes(&self) -> &[u8; 16] {
        self.0.as_bytes()
    }
}

impl From<Uuid> for SessionId {
    fn from(uuid: Uuid) -> Self {
        Self(uuid)
    }
}

impl FromStr for SessionId {
    type Err = Rule;

    /// Takes either case, with or without hyphens.
    fn from_str(text: &str) -> Result<Self, Rule> {
        Uuid::try_parse(text).map(Self).map_err(|_| NOT_A_SESSION_ID)
    }
}

const NOT_A_SESSION_ID: Rule = Rule::WrongType("32 hexadecimal digits");

impl fmt::Display for SessionId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.simple().fmt(f)
    }
}

impl Serialize for SessionId {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for SessionId {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        String::deserialize(from)?.parse().map_err(de::Error::custom)
    }
}

impl Field for SessionId {
    fn read(value: &Json<'_>, _: &mut Reader<'_>) -> Result<Self, Rule> {
        value.as_str().filter(|text| text.len() == 32).ok_or(NOT_A_SESSION_ID)?.parse()
    }

    fn schema() -> Schema {
        json_schema!({"type": "string", "pattern": "^[0-9a-f]{32}$"})
    }
}

/// What joins the processes of one deployment.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum DeploymentId {
    /// The process stands alone.
    #[default]
    None,
    /// A UUID, which says nothing of its owner.
    Uuid(Uuid),
    /// The digest of any other text. The text can be guessed from it, so a collector must store
    /// only a keyed hash.
    Opaque(Digest),
}

impl DeploymentId {
    /// The id that `text` gives. The text itself is kept only if it is a UUID.
    pub fn new(text: &str) -> Self {
        match text {
            "" => Self::None,
            _ => Uuid::try_parse(text)
                .map_or_else(|_| Self::Opaque(Digest::of(text.as_bytes())), Self::Uuid),
        }
    }
}

impl fmt::Display for DeploymentId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::None => Ok(()),
            Self::Uuid(uuid) => uuid.hyphenated().fmt(f),
            Self::Opaque(digest) => digest.fmt(f),
        }
    }
}

impl Serialize for DeploymentId {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_str(self)
    }
}

impl Field for DeploymentId {
    fn read(value: &Json<'_>, _: &mut Reader<'_>) -> Result<Self, Rule> {
        read_text(value, SHORT_TEXT_CHARS).map(Self::new)
    }

    fn schema() -> Schema {
        text_schema(SHORT_TEXT_CHARS)
    }

    fn plain(&self) -> Value {
        plain_text(&self.to_string())
    }
}

//! Names that exist only if a product's manifest lists them.

use schemars::Schema;
use serde::Serialize;
use serde_json::Value;

use super::OTHER;
use crate::declare::{Field, Json, Label, Reader, plain_text, read_text, text_schema};
use crate::limits::{LONG_TEXT_CHARS, SHORT_TEXT_CHARS};
use crate::{Manifest, NoteReason, Rule};

macro_rules! listed_names {
    ($($(#[doc = $doc:literal])+ pub struct $name:ident in $list:ident, else $unlisted:expr;)+) => {$(
        $(#[doc = $doc])+
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
        pub struct $name(String);

        text_accessors!($name);

        impl $name {
            /// `name` if the manifest lists exactly that, or else the default.
            pub fn new(manifest: &Manifest, name: &str) -> Self {
                manifest.$list.get(name).cloned().map_or_else(Self::default, Self)
            }

            /// `other`: there was a name, and it is not listed.
            pub fn other() -> Self {
                Self(OTHER.to_owned())
            }
        }

        impl Default for $name {
            fn default() -> Self {
                Self($unlisted.to_owned())
            }
        }

        impl Field for $name {
            fn read(value: &Json<'_>, reader: &mut Reader<'_>) -> Result<Self, Rule> {
                let name = read_text(value, LONG_TEXT_CHARS)?;
                let is_listed = reader.manifest.is_some_and(|manifest| manifest.$list.contains(name));
                if is_listed || matches!(name, "" | OTHER) {
                    return Ok(Self(name.to_owned()));
                }
                reader.note(NoteReason::NotInManifest);
                Ok(Self::other())
            }

            fn schema() -> Schema {
                text_schema(LONG_TEXT_CHARS)
            }

            fn plain(&self) -> Value {
                plain_text(&self.0)
            }
        }
    )+};
}

listed_names! {
    /// A public LLM architecture. A sender leaves any other empty.
    pub struct Architecture in architectures, else "";

    /// A public model's id. A local path or a fine-tune is `other`.
    pub struct ModelId in model_ids, else OTHER;

    /// A built-in pipeline's class. Any other is `other`.
    pub struct Pipeline in pipelines, else OTHER;
}

/// A reviewed key of a request's extra parameters.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct ExtraKey(String);

impl ExtraKey {
    /// `key`, if the manifest lists exactly that.
    pub fn new(manifest: &Manifest, key: &str) -> Option<Self> {
        manifest.extra_param_keys.get(key).cloned().map(Self)
    }

    /// The key, as it is sent.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl Label for ExtraKey {
    fn recognize(text: &str, reader: &Reader<'_>) -> Option<Self> {
        Self::new(reader.manifest?, text)
    }

    fn text(&self) -> &str {
        &self.0
    }

    fn label_schema() -> Schema {
        text_schema(SHORT_TEXT_CHARS)
    }
}

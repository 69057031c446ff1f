//! The strings of the wire that are not labels. Each is made safe when it is built.

/// Gives a newtype over `String` its accessors.
macro_rules! text_accessors {
    ($name:ident) => {
        impl $name {
            /// The text, as it is sent.
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(&self.0)
            }
        }
    };
}

/// Declares a string that `$cut` cuts down to a safe shape. What has no such shape is `other`.
macro_rules! shaped_text {
    ($(#[doc = $doc:literal])+ pub struct $name:ident, at most $max_chars:ident, cut by $cut:ident;) => {
        $(#[doc = $doc])+
        #[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize)]
        pub struct $name(String);

        text_accessors!($name);

        const _: () = {
            use $crate::declare::{Field, Json, Reader, plain_text, read_text, text_schema};
            use $crate::limits::$max_chars;
            use $crate::text::OTHER;

            impl $name {
                /// Keeps the safe part of `text`. Empty and `unknown` stay; all else is `other`.
                pub fn new(text: &str) -> Self {
                    Self(match text.trim() {
                        kept @ ("" | "unknown") => kept.to_owned(),
                        text => $cut(text).unwrap_or_else(|| OTHER.to_owned()),
                    })
                }
            }

            impl Field for $name {
                fn read(value: &Json<'_>, reader: &mut Reader<'_>) -> Result<Self, $crate::Rule> {
                    let text = read_text(value, $max_chars)?;
                    let kept = Self::new(text);
                    if kept.0 == OTHER && text != OTHER {
                        reader.note($crate::NoteReason::UnknownValue);
                    }
                    Ok(kept)
                }

                fn schema() -> schemars::Schema {
                    text_schema($max_chars)
                }

                fn plain(&self) -> serde_json::Value {
                    plain_text(&self.0)
                }
            }
        };
    };
}

mod accelerator;
mod digest;
mod gpu_name;
mod ids;
mod listed;
mod platform;
mod timestamp;
mod version;

pub use accelerator::{ComputeCapability, CudaVersion};
pub use digest::{ArchitectureHash, Digest};
pub use gpu_name::GpuName;
pub use ids::{DeploymentId, SessionId};
pub use listed::{Architecture, ExtraKey, ModelId, Pipeline};
pub use platform::Platform;
pub use timestamp::Timestamp;
pub use version::Version;

/// What stands in for text that cannot be kept.
pub const OTHER: &str = "other";

/// Compiles one of this module's fixed patterns.
fn pattern(source: &str) -> regex_lite::Regex {
    regex_lite::Regex::new(source).expect("the pattern is a tested constant")
}

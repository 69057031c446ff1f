//! Closed sets of labels, and the `vocabulary!` macro that declares one.

use std::fmt::Debug;
use std::hash::Hash;

use schemars::{Schema, json_schema};
use serde::Serialize;

use crate::declare::{Json, Label, Reader, read_text, text_schema};
use crate::limits::SHORT_TEXT_CHARS;
use crate::{NoteReason, Rule};

/// A closed set of labels. No member can hold text.
pub trait Vocabulary: Copy + Debug + Ord + Hash + Serialize + Send + Sync + 'static {
    /// Every member, in the order of its declaration.
    const ALL: &'static [Self];

    /// Other spellings of members. One that ends in `*` is a prefix.
    const ALIASES: &'static [(&'static str, Self)];

    /// The member's name on the wire.
    fn label(self) -> &'static str;

    /// The member's position in [`Self::ALL`]. It may change between releases: store labels.
    fn index(self) -> usize;

    /// The member with exactly this label.
    fn from_label(label: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|member| member.label() == label)
    }

    /// The member with this label or alias, in any letter case.
    fn from_spelling(text: &str) -> Option<Self> {
        Self::from_label(text).or_else(|| {
            let labels = Self::ALL.iter().map(|member| (member.label(), *member));
            let mut spellings = labels.chain(Self::ALIASES.iter().copied());
            spellings.find(|(spelling, _)| is_spelled(text, spelling)).map(|(_, member)| member)
        })
    }
}

impl<V: Vocabulary> Label for V {
    fn recognize(text: &str, _: &Reader<'_>) -> Option<Self> {
        V::from_label(text)
    }

    fn text(&self) -> &str {
        self.label()
    }

    fn label_schema() -> Schema {
        json_schema!({"type": "string", "enum": labels::<V>(None)})
    }
}

fn labels<V: Vocabulary>(except: Option<V>) -> Vec<&'static str> {
    V::ALL.iter().filter(|member| Some(**member) != except).map(|member| member.label()).collect()
}

/// What the schema says of a field that holds a vocabulary.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Spelling {
    /// One of the labels.
    Exact,
    /// One of the labels but the fallback, which only a collector gives.
    ExactNoFallback,
    /// Any short string. Letter case is ignored, and aliases apply.
    Open,
}

/// A vocabulary that can be a field's whole value, because it has a member for all else.
pub(crate) trait Choice: Vocabulary {
    const FALLBACK: Self;
    const SPELLING: Spelling;

    fn choose(text: &str) -> Option<Self> {
        match Self::SPELLING {
            Spelling::Open => Self::from_spelling(text),
            Spelling::Exact | Spelling::ExactNoFallback => Self::from_label(text),
        }
    }

    fn read_choice(value: &Json<'_>, reader: &mut Reader<'_>) -> Result<Self, Rule> {
        Ok(Self::choose(read_text(value, SHORT_TEXT_CHARS)?).unwrap_or_else(|| {
            reader.note(NoteReason::UnknownValue);
            Self::FALLBACK
        }))
    }

    fn choice_schema() -> Schema {
        match Self::SPELLING {
            Spelling::Exact => Self::label_schema(),
            Spelling::ExactNoFallback => {
                json_schema!({"type": "string", "enum": labels(Some(Self::FALLBACK))})
            }
            Spelling::Open => {
                let mut schema = text_schema(SHORT_TEXT_CHARS);
                schema.insert("examples".into(), labels::<Self>(None).into());
                schema
            }
        }
    }
}

fn is_spelled(text: &str, spelling: &str) -> bool {
    match spelling.strip_suffix('*') {
        Some(prefix) => {
            text.get(..prefix.len()).is_some_and(|head| head.eq_ignore_ascii_case(prefix))
        }
        None => text.eq_ignore_ascii_case(spelling),
    }
}

/// Declares vocabularies. Each member is `Name = "label"`, with any aliases after a `|`.
///
/// A trailing `default A, fallback B, spelling C;` also makes it a [`Choice`].
macro_rules! vocabulary {
    ($(
        $(#[doc = $doc:literal])+
        pub enum $name:ident $members:tt
        $(default $default:ident, fallback $fallback:ident, spelling $spelling:ident;)?
    )+) => {$(
        vocabulary!(@members [$($doc)+] $name $members);
        vocabulary!(@choice $name $($default $fallback $spelling)?);
    )+};

    (@members [$($doc:literal)+] $name:ident {
        $($(#[doc = $member_doc:literal])* $member:ident = $label:literal $(| $alias:literal)*,)+
    }) => {
        $(#[doc = $doc])+
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum $name {$(
            $(#[doc = $member_doc])*
            #[doc = concat!(" Sent as `\"", $label, "\"`.")]
            $member,
        )+}

        impl $crate::Vocabulary for $name {
            const ALL: &'static [Self] = &[$(Self::$member),+];
            const ALIASES: &'static [(&'static str, Self)] = &[$($(($alias, Self::$member),)*)+];

            fn label(self) -> &'static str {
                match self { $(Self::$member => $label,)+ }
            }

            #[inline]
            fn index(self) -> usize {
                self as usize
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str($crate::Vocabulary::label(*self))
            }
        }

        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
                to.serialize_str($crate::Vocabulary::label(*self))
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                $crate::Vocabulary::from_label(&String::deserialize(from)?)
                    .ok_or_else(|| serde::de::Error::custom(concat!("unknown ", stringify!($name))))
            }
        }
    };

    (@choice $name:ident) => {};
    (@choice $name:ident $default:ident $fallback:ident $spelling:ident) => {
        const _: () = {
            use $crate::declare::{Field, Json, Reader, plain_text};
            use $crate::vocabulary::{Choice, Spelling};

            impl $name {
                #[doc = concat!("The member that `text` names, or else [`Self::", stringify!($fallback), "`].")]
                pub fn from_text(text: &str) -> Self {
                    Self::choose(text).unwrap_or(Self::FALLBACK)
                }
            }

            impl Default for $name {
                fn default() -> Self {
                    Self::$default
                }
            }

            impl Choice for $name {
                const FALLBACK: Self = Self::$fallback;
                const SPELLING: Spelling = Spelling::$spelling;
            }

            impl Field for $name {
                fn read(value: &Json<'_>, reader: &mut Reader<'_>) -> Result<Self, $crate::Rule> {
                    Self::read_choice(value, reader)
                }

                fn schema() -> schemars::Schema {
                    Self::choice_schema()
                }

                fn plain(&self) -> serde_json::Value {
                    plain_text($crate::Vocabulary::label(*self))
                }
            }
        };
    };
}

mod buckets;
mod capture;
mod hardware;
mod llm;
mod process;
mod visual_gen;

pub use buckets::*;
pub use capture::*;
pub use hardware::*;
pub use llm::*;
pub use process::*;
pub use visual_gen::*;

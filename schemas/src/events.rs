//! The events, and the one declaration of each of their fields.

mod common;
mod exit;
mod llm;
mod usage;
mod visual_gen;

pub use common::*;
pub use exit::*;
pub use llm::*;
use schemars::Schema;
use serde::{Serialize, Serializer};
pub use usage::*;
pub use visual_gen::*;

use crate::Rule;
use crate::declare::{Field, Json, Reader};

macro_rules! events {
    ($($name:literal => $variant:ident($type:ident),)+) => {
        /// One report in an envelope. It serializes as its parameters.
        #[derive(Clone, Debug, PartialEq)]
        #[allow(clippy::large_enum_variant, reason = "an envelope holds a few events, briefly")]
        pub enum Event {
            $(#[doc = concat!("`", $name, "`.")] $variant($type),)+
        }

        impl Event {
            /// The event's name on the wire.
            pub fn name(&self) -> &'static str {
                match self { $(Self::$variant(_) => $name,)+ }
            }

            /// Reads the parameters of the event called `name`, or gives `None` if there is none.
            pub(crate) fn read(
                name: &str,
                parameters: &Json<'_>,
                reader: &mut Reader<'_>,
            ) -> Result<Option<Self>, Rule> {
                let event = match name {
                    $($name => {
                        reader.event = Some($name);
                        Self::$variant($type::read(parameters, reader)?)
                    })+
                    _ => return Ok(None),
                };
                reader.event = None;
                Ok(Some(event))
            }

            /// Each event's name, with the schema of its parameters.
            pub(crate) fn schemas() -> Vec<(&'static str, Schema)> {
                vec![$(($name, schemars::schema_for!($type))),+]
            }
        }

        impl Serialize for Event {
            fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
                match self { $(Self::$variant(parameters) => parameters.serialize(to),)+ }
            }
        }
    };
}

events! {
    "trtllm_initial_report" => LlmInitial(LlmInitial),
    "trtllm_heartbeat" => LlmHeartbeat(LlmHeartbeat),
    "trtllm_visual_gen_initial_report" => VisualGenInitial(VisualGenInitial),
    "trtllm_visual_gen_heartbeat" => VisualGenHeartbeat(VisualGenHeartbeat),
    "trtllm_exit_report" => Exit(ExitReport),
    "hushbeat_usage" => Usage(Usage),
}

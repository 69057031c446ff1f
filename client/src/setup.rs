//! What a host says of its models.

mod llm;
mod llm_draft;
mod visual;

pub use self::llm::{LlmFeature, LlmSetup};
pub(crate) use self::llm_draft::LlmDraft;
pub use self::visual::VisualSetup;

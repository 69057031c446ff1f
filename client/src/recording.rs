//! The guards that a host holds around its work.

mod attempt;
mod llm_load;
mod llm_request;
mod tokens;
mod visual_load;
mod visual_request;

pub use self::attempt::Instance;
pub use self::llm_load::LlmLoad;
pub use self::llm_request::LlmRequest;
pub use self::tokens::Tokens;
pub use self::visual_load::VisualLoad;
pub use self::visual_request::VisualRequest;

//! `hushbeat._native`: the Rust client, with arguments that are read so that nothing raises.

mod accelerators;
mod arguments;
mod config;
mod declared;
mod exit;
mod guard;
mod llm_load;
mod llm_request;
mod load;
mod lookup;
mod manifest;
mod session;
mod visual_load;
mod visual_request;

// The GIL is what keeps Python from changing the environment while a session reads it.
#[pyo3::pymodule(gil_used = true)]
mod _native {
    #[pymodule_export]
    use crate::config::{Config, save_level_for_all, turn_off_all, turn_on_all};
    #[pymodule_export]
    use crate::exit::{close_all, close_at_exit};
    #[pymodule_export]
    use crate::llm_load::LlmLoad;
    #[pymodule_export]
    use crate::llm_request::LlmRequest;
    #[pymodule_export]
    use crate::manifest::{
        built_in_manifest, compare_manifests, format_manifest, regenerate_manifest,
    };
    #[pymodule_export]
    use crate::session::Session;
    #[pymodule_export]
    use crate::visual_load::VisualLoad;
    #[pymodule_export]
    use crate::visual_request::VisualRequest;
}

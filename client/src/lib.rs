//! Privacy-first usage telemetry for inference engines.
//!
//! `main` owns a [`Session`]. Its [`Recorder`] goes wherever work is done, and gives a guard for
//! each model load and each request. Nothing returns an error, and nothing needs an `if enabled`.
//!
//! ```
//! use hushbeat_client::{Config, FinishReason, LlmEndpoint, Recorder, Session, Tokens};
//!
//! // The product's reviewed allowlist. A host commits it as a file, for `include_str!`.
//! const MANIFEST: &str =
//!     r#"{"name": "my-engine", "clientId": "my-engine", "architectures": ["LlamaForCausalLM"]}"#;
//!
//! fn serve(recorder: &Recorder) {
//!     let mut load = recorder.llm_load();
//!     load.architecture("LlamaForCausalLM");
//!     let _model = load.succeed();
//!
//!     let mut request = recorder.llm_request(LlmEndpoint::ChatCompletions);
//!     request.queued();
//!     request.succeed(Tokens::new(12, 40), FinishReason::Stop);
//! }
//!
//! // With no endpoint of the host's own, it reports only where HUSHBEAT_ENDPOINT says.
//! let config = Config::new(MANIFEST, "1.0.0").args(std::env::args_os());
//! # let config = config.args(["--no-telemetry"]); // As a test, it must send nowhere.
//! let session = Session::start(config.clone());
//! serve(&session.recorder());
//! session.close(0);
//!
//! let envelope = Session::preview(config, serve);
//! assert!(envelope.contains(r#""generatedTokens":40"#));
//! ```
//!
//! # No free text
//!
//! What is recorded is a number or a member of a closed enum. A name is looked up in the
//! manifest, and what is sent is the manifest's entry or `other`. So this compiles:
//!
//! ```
//! # use hushbeat_client::*;
//! let recorder = Recorder::default();
//! recorder.llm_request(LlmEndpoint::Completions).fail(ErrorKind::Capacity);
//! recorder.visual_request(VisualEndpoint::Videos).fail(ErrorKind::Capacity);
//! recorder.llm_load().fail(ModelComponent::Weights);
//! recorder.llm_load().setup(|setup| setup.dtype = Dtype::Auto);
//! recorder.visual_load().setup(|setup| setup.transformers = vec![QuantizationAlgo::Fp8]);
//! ```
//!
//! And none of its lines does with a route, an error message or a path in it:
//!
//! ```compile_fail,E0277
//! # use hushbeat_client::*;
//! # let recorder = Recorder::default();
//! recorder.llm_request("/tenants/acme").fail(ErrorKind::Capacity);
//! ```
//! ```compile_fail,E0277
//! # use hushbeat_client::*;
//! # let recorder = Recorder::default();
//! recorder.visual_request(VisualEndpoint::Videos).fail("out of memory".into());
//! ```
//! ```compile_fail,E0277
//! # use hushbeat_client::*;
//! # let recorder = Recorder::default();
//! recorder.llm_load().fail("/models/acme".into());
//! ```
//! ```compile_fail,E0277
//! # use hushbeat_client::*;
//! # let recorder = Recorder::default();
//! recorder.llm_load().setup(|setup| setup.dtype = "acme4".into());
//! ```
//! ```compile_fail,E0277
//! # use hushbeat_client::*;
//! # let recorder = Recorder::default();
//! recorder.visual_load().setup(|setup| setup.transformers = vec!["acme4".into()]);
//! ```
//!
//! # Features
//!
//! `send`, on by default, is all the code that sends. Without it the API is the same and every
//! session is off.
//!
//! # Stability
//!
//! A later release may add members to any enum, fields to any struct, and methods to any type. An
//! enum's order and its members' numbers are not promised, but each member's label is.
//!
//! The API names three other crates, all at version 1: `serde` and `schemars` for a host's settings,
//! and `serde_json` for its [config file](Config::config_file) and for settings as JSON. Of `hushbeat-schemas`, only what is
//! re-exported here is stable.

#![cfg_attr(not(feature = "send"), allow(dead_code, reason = "the reporter is what reads it"))]

mod check;
mod child_record;
mod compose;
mod config;
mod consent;
mod destination;
mod ending;
mod environment;
mod explain;
mod handover;
mod level;
mod lifecycle;
mod notice;
mod observation;
mod off;
mod recorder;
mod recording;
#[cfg(feature = "send")]
mod reporter;
mod sample;
mod session;
mod settings;
mod setup;
#[doc(hidden)]
pub mod sidecar;
mod state;
mod status;
mod system;
mod threads;
mod totals;
#[cfg(feature = "send")]
mod transport;

pub use hushbeat_schemas::{
    AcceleratorRuntime, AttentionBackend, AttentionDtype, Backend, CacheBackend, CheckpointFormat,
    Component, DisaggRole, Dtype, ErrorKind, FinishReason, IngressPoint, LaunchMode, Level,
    LifecyclePhase, LlmCheckpointFormat, LlmEndpoint, LlmMeasure, LlmPhase, LoadFormat,
    ManifestChanges, ManifestError, Modality, ModelComponent, QuantizationAlgo, ReferenceKind,
    ReportingSource, SparseAttention, SplitDim, VisualEndpoint, VisualPhase,
};

pub use self::check::Check;
pub use self::config::{Config, Lookup};
pub use self::consent::{save_level_for_all, turn_off_all, turn_on_all};
// For the reference engine's downloads. It is not a stable API.
#[doc(hidden)]
pub use self::destination::proxy::proxy_url;
pub use self::ending::Cause;
pub use self::recorder::Recorder;
pub use self::recording::{Instance, LlmLoad, LlmRequest, Tokens, VisualLoad, VisualRequest};
pub use self::session::Session;
pub use self::settings::{compare_manifests, regenerate_manifest, regenerate_manifest_from_schema};
pub use self::setup::{LlmFeature, LlmSetup, VisualSetup};
pub use self::status::Status;
pub use self::system::Accelerators;
pub use self::totals::{Choice, Counter, Histogram, LlmResult, Peak, VisualShape};

//! The smallest host: a product of its own, one model and one request.
//!
//! ```sh
//! hushbeat-collector serve --manifest client/examples/embed.manifest.json &
//! cargo run -p hushbeat-client --example embed
//! ```

use hushbeat_client::{Config, FinishReason, LlmEndpoint, Session, Tokens};

#[derive(serde::Serialize, schemars::JsonSchema)]
struct Settings {
    max_batch_size: u32,
    prefix_cache: bool,
    /// A string, so no manifest can list it.
    model_path: String,
}

fn main() -> std::process::ExitCode {
    let settings =
        Settings { max_batch_size: 8, prefix_cache: true, model_path: "/srv/mine".into() };
    let config = Config::new(include_str!("embed.manifest.json"), env!("CARGO_PKG_VERSION"));
    let session =
        Session::start(config.endpoint("http://127.0.0.1:8787").args(std::env::args_os()));

    let mut load = session.recorder().llm_load();
    load.architecture("LlamaForCausalLM");
    load.settings(&settings);
    let _model = load.succeed();

    let request = session.recorder().llm_request(LlmEndpoint::ChatCompletions);
    request.succeed(Tokens::new(12, 40), FinishReason::Stop);

    session.close(0)
}

#[test]
fn the_committed_manifest_is_fresh() {
    let committed = include_str!("embed.manifest.json");
    let fresh = hushbeat_client::regenerate_manifest::<Settings>(committed).unwrap();
    assert!(committed == fresh, "review this, and commit it:\n{fresh}");
}

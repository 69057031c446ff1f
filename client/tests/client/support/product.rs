//! The product that test hosts are.

use std::time::Duration;

use hushbeat_client::{Config, Instance, Modality, Recorder, Session};

use super::pause;

pub(crate) const MANIFEST: &str = include_str!("../../fixtures/manifest.json");

#[derive(serde::Serialize, schemars::JsonSchema)]
pub(crate) struct Settings {
    pub(crate) max_batch_size: u32,
}

pub(crate) fn config() -> Config {
    Config::new(MANIFEST, "1.2.3")
}

pub(crate) fn beating_fast() -> Config {
    config().interval(Duration::from_millis(20))
}

pub(crate) fn load_llm(recorder: &Recorder) -> Instance {
    let mut load = recorder.llm_load();
    load.architecture("LlamaForCausalLM");
    load.settings(&Settings { max_batch_size: 8 });
    load.succeed()
}

pub(crate) fn load_pipeline(recorder: &Recorder) -> Instance {
    let mut load = recorder.visual_load();
    load.identity("open/painter", "PainterPipeline", "PainterPipeline");
    load.setup(|setup| setup.modality = Modality::Image);
    load.succeed()
}

/// A whole host: it loads an LLM, does `work`, serves until the test says, and exits cleanly.
pub(crate) fn serve_with(config: Config, work: impl FnOnce(&Recorder)) {
    let session = Session::start(config);
    let _model = load_llm(&session.recorder());
    work(&session.recorder());
    pause();
    session.close(0);
}

pub(crate) fn serve(config: Config) {
    serve_with(config, |_| {});
}

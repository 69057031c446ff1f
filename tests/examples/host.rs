//! A host with a language model and an image pipeline, which ends in a failure.
//!
//! It uses only the first release's API, so that `tests/suites/compatibility` can build it on any.

use std::process::ExitCode;

use hushbeat_client::{
    Cause, Config, ErrorKind, FinishReason, LlmEndpoint, Modality, Session, Tokens, VisualEndpoint,
    VisualPhase, VisualShape,
};

fn main() -> ExitCode {
    let session = Session::start(Config::new(include_str!("host.manifest.json"), "1.2.3"));
    let recorder = session.recorder();

    let mut load = recorder.llm_load();
    load.architecture("LlamaForCausalLM");
    load.setup(|setup| setup.tensor_parallel_size = 2);
    let _model = load.succeed();
    for generated in [40, 2] {
        let mut request = recorder.llm_request(LlmEndpoint::ChatCompletions);
        request.first_token();
        request.succeed(Tokens::new(12, generated), FinishReason::Stop);
    }
    recorder.llm_request(LlmEndpoint::Completions).fail(ErrorKind::Capacity);

    let mut load = recorder.visual_load();
    load.identity("open/painter", "PainterPipeline", "PainterPipeline");
    load.setup(|setup| setup.modality = Modality::Image);
    let _pipeline = load.succeed();
    let mut request = recorder.visual_request(VisualEndpoint::ImageGenerations);
    request.queued(Modality::Image);
    request.resolved(VisualShape::default().size(512, 512).steps(20));
    request.timing(VisualPhase::Denoise, 1.5);
    request.succeed();

    recorder.note_cause(Cause::exception());
    session.close(3)
}

//! The log on standard error. No level of it holds a prompt, a reply or a file.

use std::io::{self, IsTerminal};

use tracing_subscriber::EnvFilter;
use tracing_subscriber::filter::LevelFilter;

pub(crate) fn start() {
    let filter =
        EnvFilter::builder().with_default_directive(LevelFilter::INFO.into()).from_env_lossy();
    // The tokenizer logs the text that it works on, and the audio decoders what a file holds.
    let filter = ["tokenizers=off", "symphonia=off"]
        .into_iter()
        .flat_map(str::parse)
        .fold(filter, EnvFilter::add_directive);
    tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_writer(io::stderr)
        .with_ansi(io::stderr().is_terminal())
        .with_target(false)
        .log_internal_errors(false)
        .init();
    // A panic's message may quote a prompt. Its place in the source may not.
    std::panic::set_hook(Box::new(|panic| match panic.location() {
        Some(location) => tracing::error!("panic at {location}"),
        None => tracing::error!("panic"),
    }));
}

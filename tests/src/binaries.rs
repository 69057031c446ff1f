//! Builds the programs under test, and makes commands that run them in a known environment.

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::OnceLock;

use anyhow::{Context, Result, anyhow, ensure};
use hushbeat_test_support::{Server, collector, remove_variables};
use serde_json::Value;

/// A folder of programs to use as they are, such as `target/release`.
const PREBUILT: &str = "HUSHBEAT_TEST_BINARIES";

/// Variables that turn telemetry off.
pub const OPT_OUTS: [&str; 4] =
    ["HUSHBEAT_DISABLED", "DO_NOT_TRACK", "TRTLLM_NO_USAGE_STATS", "TELEMETRY_DISABLED"];

/// The root of the repository.
pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("this crate is a workspace member")
}

/// The folder that holds the programs, which are built on first use.
pub fn folder() -> Result<&'static Path> {
    static FOLDER: OnceLock<Result<PathBuf>> = OnceLock::new();
    let folder =
        FOLDER.get_or_init(|| env::var_os(PREBUILT).map_or_else(build, |dir| Ok(dir.into())));
    folder.as_deref().map_err(|error| anyhow!("{error:#}"))
}

fn build() -> Result<PathBuf> {
    let mut cargo = Command::new(env!("CARGO"));
    // Asking for an example turns on the features that `cargo test --workspace` does, so that
    // the demo and the tests share one build of the dependencies.
    cargo.args(["build", "--workspace", "--bin=hushbeat-collector", "--bin=hushbeat-engine"]);
    cargo.args(["--bin=hushbeat", "--example=embed", "--message-format=json-render-diagnostics"]);
    if !cfg!(debug_assertions) {
        cargo.arg("--release");
    }
    // Cargo set these for this process. Build scripts that watch them would run again.
    remove_variables(&mut cargo, |name| {
        name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_")
    });
    let output = cargo.current_dir(repository()).stderr(Stdio::inherit()).output();
    let output = output.context("cannot run cargo")?;
    ensure!(output.status.success(), "the build failed");

    let messages = serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Value>();
    let mut collector =
        messages.flatten().filter(|message| message["target"]["name"] == "hushbeat-collector");
    let folder = collector
        .find_map(|message| Some(Path::new(message["executable"].as_str()?).parent()?.to_owned()));
    folder.context("cargo did not say where it put the collector")
}

/// A command for `program` that reports to nothing but what it is told, and obeys opt-outs.
pub fn command_obeying_opt_outs(program: &str) -> Result<Command> {
    let mut command = Command::new(folder()?.join(program));
    remove_variables(&mut command, |name| {
        name.starts_with("HUSHBEAT_") && !OPT_OUTS.contains(&name)
    });
    // Reports go to loopback alone, so there is no fleet for a CI run to skew.
    command.env("HUSHBEAT_FORCE", "1");
    let no_proxy = env::var("NO_PROXY").or_else(|_| env::var("no_proxy")).unwrap_or_default();
    let no_proxy = format!("127.0.0.1,{no_proxy}");
    command.env("NO_PROXY", &no_proxy).env("no_proxy", no_proxy);
    Ok(command)
}

/// The same for a test, which the developer's own opt-outs must not fail.
pub fn command(program: &str) -> Result<Command> {
    let mut command = command_obeying_opt_outs(program)?;
    remove_variables(&mut command, |name| OPT_OUTS.contains(&name));
    // Opt-out files are under the home folder, and so is the model cache, which must stay.
    if env::var_os("HF_HOME").is_none() {
        let cache = env::var_os("XDG_CACHE_HOME").map(PathBuf::from);
        let cache = cache.or_else(|| Some(env::home_dir()?.join(".cache")));
        command.env("HF_HOME", cache.context("there is no home folder")?.join("huggingface"));
    }
    command.env("HOME", folder()?.join("no-home")).env_remove("XDG_CONFIG_HOME");
    Ok(command)
}

/// A command for one of the collector's subcommands, on the URL `database`.
pub fn collector(database: &str, subcommand: &str) -> Result<Command> {
    let mut command = collector::command(folder()?.join("hushbeat-collector"), database);
    command.arg(subcommand);
    Ok(command)
}

/// Starts a collector on the URL `database`, with more arguments to `serve`.
pub fn serve(database: &str, args: &[&str]) -> Result<Server> {
    collector::start(collector(database, "serve")?.args(args))
}

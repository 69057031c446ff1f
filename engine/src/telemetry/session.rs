//! The process's session: consent, who is reporting, and how it ended.

use std::env;
use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use hushbeat_client::{Cause, Component, Config, DisaggRole, IngressPoint, LifecyclePhase};
use serde_json::Value;

use super::{MANIFEST, Telemetry};
use crate::cli::Role;
use crate::config::ConfigFile;

/// A collector on this machine, so that by default nothing leaves it.
const DEFAULT_ENDPOINT: &str = "http://127.0.0.1:8787";

pub(crate) struct Session(hushbeat_client::Session);

impl Session {
    /// `file` need not be valid: its opt-out holds anyway.
    pub(crate) fn serve(role: Option<Role>, file: Option<&ConfigFile>) -> Self {
        Self::start(serve_config(role, file), LifecyclePhase::ConfigValidation)
    }

    pub(crate) fn coordinator() -> Self {
        let config =
            client_config(None).ingress(IngressPoint::Disaggregated).role(DisaggRole::Coordinator);
        Self::start(config, LifecyclePhase::ConfigValidation)
    }

    /// The session of a command line that did not parse, if it was meant to start a server and
    /// nothing in it may have been meant to opt out.
    pub(crate) fn bad_usage() -> Option<Self> {
        let args: Vec<_> =
            env::args_os().skip(1).map(OsString::into_string).collect::<Result<_, _>>().ok()?;
        let ingress = match args.iter().find(|arg| !arg.starts_with('-'))?.as_str() {
            "serve" => IngressPoint::CliServe,
            "disagg" => IngressPoint::Disaggregated,
            _ => return None,
        };
        let mut files = Vec::new();
        let mut args = args.iter();
        while let Some(arg) = args.next() {
            if arg == "--config" {
                files.push(args.next()?.as_str());
            } else if let Some(path) = arg.strip_prefix("--config=") {
                files.push(path);
            } else if may_opt_out(arg) {
                return None;
            }
        }
        let file = match files[..] {
            [] => None,
            // Opening a pipe could block, and the usage error must not wait for that.
            [path] if Path::new(path).is_file() => Some(ConfigFile::read(Path::new(path))),
            _ => return None,
        };
        let config = client_config(file.as_ref()).ingress(ingress);
        Some(Self::start(config, LifecyclePhase::CliParsing))
    }

    fn start(config: Config, phase: LifecyclePhase) -> Self {
        let session = hushbeat_client::Session::start(config);
        session.recorder().enter(phase);
        Self(session)
    }

    pub(crate) fn telemetry(&self) -> Telemetry {
        Telemetry { recorder: self.0.recorder() }
    }

    pub(crate) fn note_signal(&self, number: u8) {
        self.0.recorder().note_cause(Cause::signal(number.into()));
    }

    /// Waits half a second at most for the terminal report.
    pub(crate) fn close(self, exit_code: u8) -> ExitCode {
        self.0.close(exit_code)
    }
}

/// A misspelt `--no-telemetry` or `--config`, or a config file given without its flag.
fn may_opt_out(arg: &str) -> bool {
    let arg = arg.to_lowercase();
    let flag = arg.trim_start_matches('-');
    let is_near = flag.starts_with("no") || flag.starts_with("conf") || flag.contains("tele");
    (flag != arg && is_near && arg != "--telemetry")
        || arg.ends_with(".yaml")
        || arg.ends_with(".yml")
}

pub(super) fn client_config(file: Option<&ConfigFile>) -> Config {
    let config = Config::new(MANIFEST, env!("CARGO_PKG_VERSION"))
        .endpoint(DEFAULT_ENDPOINT)
        .component(Component::Server)
        .args(env::args_os());
    match file {
        Some(file) => config.config_file(file.tree().filter(|tree| !hides_opt_out(tree))),
        None => config,
    }
}

/// Whether the file is no mapping, or has a misspelt or unindented `telemetry_config`.
fn hides_opt_out(tree: &Value) -> bool {
    let is_stray = |(key, value): (&String, &Value)| {
        let entry = format!("{key} {value}").to_lowercase();
        key != "telemetry_config" && (entry.contains("tele") || entry.contains("disable"))
    };
    match tree {
        Value::Object(entries) => entries.iter().any(is_stray),
        other => !other.is_null(),
    }
}

pub(super) fn serve_config(role: Option<Role>, file: Option<&ConfigFile>) -> Config {
    let config = client_config(file).ingress(IngressPoint::CliServe);
    match role {
        None => config,
        Some(Role::Context) => config.role(DisaggRole::Context),
        Some(Role::Generation) => config.role(DisaggRole::Generation),
    }
}

//! The `telemetry` subcommands. Only `check` sends anything.

use std::path::Path;

use anyhow::{Context, Result};
use hushbeat_client::{Instance, Recorder, Session};

use super::session::{client_config, serve_config};
use super::{MANIFEST, Telemetry};
use crate::cli::{Role, TelemetryCommand};
use crate::config::{Config, ConfigFile};
use crate::source::{ModelKind, ModelSource};

/// Returns what the command prints, and whether that is a success.
pub(crate) fn run_command(command: &TelemetryCommand) -> Result<(String, bool)> {
    let unsaved = "cannot save your choice; HUSHBEAT_DISABLED=1 opts out without a file";
    let output = match command {
        TelemetryCommand::Check { config } => {
            let check = client_config(config.as_deref().map(ConfigFile::read).as_ref()).check();
            return Ok((check.to_string(), check.is_ok()));
        }
        TelemetryCommand::Status { config } => {
            let file = config.as_deref().map(ConfigFile::read);
            client_config(file.as_ref()).status().to_string()
        }
        TelemetryCommand::Preview { models, config, role } => {
            preview(models, config.as_deref(), *role)?
        }
        TelemetryCommand::On => {
            client_config(None).turn_on().context("cannot save your choice")?.to_string()
        }
        TelemetryCommand::Off => client_config(None).turn_off().context(unsaved)?.to_string(),
        TelemetryCommand::Manifest => MANIFEST.trim_end().to_owned(),
    };
    Ok((output, true))
}

fn preview(models: &[String], config: Option<&Path>, role: Option<Role>) -> Result<String> {
    let file = config.map(ConfigFile::read);
    let client = serve_config(role, file.as_ref());
    let config = ConfigFile::validate_or_default(file)?;
    let mut loaded = Ok(Vec::new());
    let envelope = Session::preview(client, |recorder: &Recorder| {
        let telemetry = Telemetry { recorder: recorder.clone() };
        loaded = describe(&telemetry, models, &config);
    });
    loaded.map(|_| envelope)
}

/// Records the loads that `serve` would make, from config files alone.
fn describe(telemetry: &Telemetry, models: &[String], config: &Config) -> Result<Vec<Instance>> {
    if models.is_empty() {
        return Ok(vec![telemetry.unnamed_llm_load(config).succeed()]);
    }
    let instance = |(source, kind): (ModelSource, ModelKind)| match kind {
        ModelKind::Language | ModelKind::Speech => {
            Ok(telemetry.llm_load(&source, config).succeed())
        }
        ModelKind::Diffusion => telemetry.visual_preview(&source, &config.visual_gen),
    };
    ModelSource::identify(models)?.into_iter().map(instance).collect()
}

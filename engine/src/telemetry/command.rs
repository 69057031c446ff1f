//! The `telemetry` subcommands. Only `check` sends anything.

use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result};
use hushbeat_client::{Instance, Level, Recorder, Session};

use super::session::{client_config, serve_config};
use super::{MANIFEST, Telemetry};
use crate::cli::{self, Role, TelemetryCommand};
use crate::config::{Config, ConfigFile};
use crate::source::{ModelKind, ModelSource};

/// Prints the command's answer, and returns whether that is a success.
pub(crate) fn run_command(command: &TelemetryCommand) -> Result<bool> {
    let mut is_success = true;
    let unsaved = "cannot save your choice; HUSHBEAT_DISABLED=1 opts out without a file";
    let output = match command {
        TelemetryCommand::Check { config } => {
            let check = client_config(config.as_deref().map(ConfigFile::read).as_ref()).check();
            is_success = check.is_ok();
            check.to_string()
        }
        TelemetryCommand::Explain { file } => {
            client_config(None).explain(file, io::stdout())?;
            return Ok(true);
        }
        TelemetryCommand::Level { level } => {
            let saved = client_config(None).save_level(match level {
                cli::Level::Full => Level::Full,
                cli::Level::Coarse => Level::Coarse,
                cli::Level::Inventory => Level::Inventory,
            });
            saved.context("cannot save your choice; HUSHBEAT_LEVEL needs no file")?.to_string()
        }
        TelemetryCommand::Status { config } => {
            let file = config.as_deref().map(ConfigFile::read);
            client_config(file.as_ref()).status().to_string()
        }
        TelemetryCommand::Preview { models, config, role, sample } => {
            preview(models, config.as_deref(), *role, *sample)?
        }
        TelemetryCommand::On => {
            client_config(None).turn_on().context("cannot save your choice")?.to_string()
        }
        TelemetryCommand::Off => client_config(None).turn_off().context(unsaved)?.to_string(),
        TelemetryCommand::Manifest => MANIFEST.trim_end().to_owned(),
    };
    // The reader may be `head`.
    let _ = writeln!(io::stdout(), "{output}");
    Ok(is_success)
}

fn preview(
    models: &[String],
    config: Option<&Path>,
    role: Option<Role>,
    with_sample: bool,
) -> Result<String> {
    let file = config.map(ConfigFile::read);
    let client = serve_config(role, file.as_ref());
    let config = ConfigFile::validate_or_default(file)?;
    let mut loaded = Ok(Vec::new());
    let preview = if with_sample { Session::preview_with_sample } else { Session::preview };
    let envelope = preview(client, |recorder: &Recorder| {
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

//! Asking for the NVIDIA GPUs, on a thread that can be abandoned.

use std::process::Command;
use std::time::Duration;
use std::{env, io};

use super::accelerators::Accelerators;
use super::{nvidia_smi, nvml};
use crate::{Config, threads};

/// How long the first report waits for the driver, which may have GPUs to wake.
pub(crate) const PROBE_PATIENCE: Duration = Duration::from_secs(3);

pub(crate) struct Probe {
    source: Source,
    /// `CUDA_VISIBLE_DEVICES`.
    mask: Option<String>,
}

enum Source {
    Nvml,
    /// `None` if it is not installed.
    NvidiaSmi(Option<Box<Command>>),
}

impl Probe {
    /// Reads the environment, so it belongs on the host's thread.
    pub(crate) fn new(config: &Config) -> Self {
        let mask = env::var_os("CUDA_VISIBLE_DEVICES");
        let nvidia_smi = || nvidia_smi::command().map(Box::new);
        let source = match config.foreign_lookup {
            Some(_) => Source::NvidiaSmi(nvidia_smi()),
            // The driver's libraries would triple a sidecar's peak memory, and stay loaded.
            None if config.observation.is_some() => {
                nvidia_smi().map_or(Source::Nvml, |command| Source::NvidiaSmi(Some(command)))
            }
            None => Source::Nvml,
        };
        Self { source, mask: mask.map(|mask| mask.to_string_lossy().into_owned()) }
    }

    /// `found` is dropped if the probe fails.
    pub(crate) fn start(self, found: impl FnOnce(Accelerators) + Send + 'static) {
        let unknown = |error: io::Error| tracing::debug!(%error, "the GPUs are unknown");
        let work = move || self.run().map_or_else(unknown, found);
        threads::spawn("hushbeat-gpus", work).map_or_else(unknown, drop);
    }

    fn run(self) -> io::Result<Accelerators> {
        let mask = self.mask.as_deref();
        match self.source {
            Source::Nvml => nvml::probe(mask).map_err(io::Error::other),
            Source::NvidiaSmi(command) => {
                nvidia_smi::probe(*command.ok_or(io::ErrorKind::NotFound)?, mask)
            }
        }
    }
}

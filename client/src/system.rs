//! Coarse facts about the machine.

mod nvidia_smi;
mod nvml;
mod os;
mod probe;
mod visibility;

use std::env;

use hushbeat_schemas::{CpuArchitecture, GpuName, Platform, System, Version};

pub(crate) use self::probe::{PROBE_PATIENCE, Probe};
use crate::Config;

/// The accelerators that a process uses: how many, and what the first one is.
///
/// See [`Recorder::accelerators`](crate::Recorder::accelerators).
#[derive(Clone, Debug, Default)]
pub struct Accelerators {
    count: u32,
    name: GpuName,
    /// 0 is unknown.
    memory_mib: u32,
}

impl Accelerators {
    /// Describes them. A name that is not made of vendors' words and model numbers is `other`.
    pub fn new(count: u32, name: Option<&str>, memory_mib: Option<u32>) -> Self {
        let name = GpuName::new(name.unwrap_or_default());
        Self { count, name, memory_mib: memory_mib.unwrap_or(0) }
    }
}

/// What is known without asking a driver.
///
/// It is made on the host's thread. Cutting its strings down takes locks, and a child that was
/// forked while the reporter held one would wait for ever.
pub(crate) struct Machine {
    without_gpus: System,
    cuda_version: Version,
}

impl Machine {
    pub(crate) fn new(config: &Config) -> Self {
        Self {
            without_gpus: System {
                version: config.version.clone(),
                platform: platform(),
                python_version: config.python_version.clone(),
                cpu_architecture: cpu_architecture(),
                cpu_count: os::cpu_count().unwrap_or(0),
                ..System::default()
            },
            cuda_version: config.cuda_version.clone().unwrap_or_else(|| Version::new("unknown")),
        }
    }

    pub(crate) fn with(&self, gpus: Option<&Accelerators>) -> System {
        let mut system = self.without_gpus.clone();
        if let Some(gpus) = gpus.filter(|gpus| gpus.count > 0) {
            system.gpu_count = gpus.count;
            system.gpu_name = gpus.name.clone();
            system.gpu_memory_mb = gpus.memory_mib;
            system.cuda_version = self.cuda_version.clone();
        }
        system
    }
}

pub(crate) fn cpu_architecture() -> CpuArchitecture {
    CpuArchitecture::from_text(env::consts::ARCH)
}

/// `Platform` keeps no more of the kernel's release than its major and minor version.
fn platform() -> Platform {
    let name = match env::consts::OS {
        "linux" => "Linux",
        "macos" => "Darwin",
        "windows" => "Windows",
        "freebsd" => "FreeBSD",
        other => other,
    };
    let kernel = os::kernel_release().map(|release| format!("-{release}"));
    let libc = os::libc_name().map(|libc| format!("-with-{libc}"));
    Platform::new(&format!("{name}{}{}", kernel.unwrap_or_default(), libc.unwrap_or_default()))
}

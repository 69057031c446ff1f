//! Coarse facts about the machine.

mod accelerators;
mod nvidia_smi;
mod nvml;
mod os;
mod probe;
mod visibility;

use std::env;

use hushbeat_schemas::{
    AcceleratorRuntime, AcceleratorVendor, CpuArchitecture, CudaVersion, Hardware, Platform,
    System, Version,
};

pub use self::accelerators::Accelerators;
pub(crate) use self::probe::{PROBE_PATIENCE, Probe};
use crate::Config;

/// What is known without asking a driver.
///
/// It is made on the host's thread. Cutting its strings down takes locks, and a child that was
/// forked while the reporter held one would wait for ever.
pub(crate) struct Machine {
    without_gpus: System,
    cuda_version: CudaVersion,
    /// What `cuda_version` names.
    runtime: Option<(AcceleratorRuntime, Version)>,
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
            cuda_version: config
                .cuda_version
                .clone()
                .unwrap_or_else(|| CudaVersion::new("unknown")),
            runtime: config.cuda_version.as_ref().and_then(CudaVersion::runtime),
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

    pub(crate) fn hardware(&self, gpus: Option<&Accelerators>) -> Hardware {
        let Some(gpus) = gpus.filter(|gpus| gpus.count > 0) else {
            return Hardware::default();
        };
        let mut hardware = gpus.hardware.clone();
        if let Some(built_for) = &self.runtime
            && hardware.runtime_version == Version::default()
            && [AcceleratorRuntime::Unset, built_for.0].contains(&hardware.runtime)
        {
            (hardware.runtime, hardware.runtime_version) = built_for.clone();
        }
        Hardware { vendor: AcceleratorVendor::of(&gpus.name, hardware.runtime), ..hardware }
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

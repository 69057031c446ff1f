//! Coarse facts about the machine.

mod nvidia_smi;
mod nvml;
mod os;
mod probe;
mod visibility;

use std::env;

use hushbeat_schemas::{
    AcceleratorRuntime, AcceleratorVendor, ComputeCapability, CpuArchitecture, CudaVersion,
    GpuName, Hardware, Platform, System, Version,
};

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
    hardware: Hardware,
}

impl Accelerators {
    /// Describes them. A name that is not made of vendors' words and model numbers is `other`.
    pub fn new(count: u32, name: Option<&str>, memory_mib: Option<u32>) -> Self {
        let name = GpuName::new(name.unwrap_or_default());
        Self { count, name, memory_mib: memory_mib.unwrap_or(0), hardware: Hardware::default() }
    }

    /// Names the software that drives them, with its version if that is known.
    #[must_use]
    pub fn runtime(mut self, runtime: AcceleratorRuntime, version: Option<&str>) -> Self {
        // ROCm's versions go on with a build's number, which no version here may have.
        let series: Vec<_> = version.unwrap_or_default().split('.').take(2).collect();
        self.hardware.runtime = runtime;
        self.hardware.runtime_version = Version::new(&series.join("."));
        self
    }

    /// Gives the driver's version, such as `570.86.15`. Only its major version is sent.
    #[must_use]
    pub fn driver(mut self, version: &str) -> Self {
        let major = version.split('.').next().and_then(|major| major.trim().parse::<u16>().ok());
        self.hardware.driver_major = major.unwrap_or(0).into();
        self
    }

    /// Gives the first one's compute capability, such as `9.0`, or AMD's `gfx942`.
    #[must_use]
    pub fn compute_capability(mut self, capability: &str) -> Self {
        self.hardware.compute_capability = ComputeCapability::new(capability);
        self
    }
}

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

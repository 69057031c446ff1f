//! Coarse facts about the machine, found without a subprocess.

mod gpu;
mod os;

use std::time::Duration;
use std::{env, thread};

use hushbeat_schemas::{CpuArchitecture, Platform, System, Version};

pub(crate) use self::gpu::Gpus;

/// How long the first report waits for the driver, which may have GPUs to wake.
pub(crate) const PROBE_PATIENCE: Duration = Duration::from_secs(3);

/// Asks the driver on a thread that can be abandoned. `found` is dropped if the probe fails.
pub(crate) fn probe_gpus(found: impl FnOnce(Gpus) + Send + 'static) {
    let probe = move || match gpu::probe() {
        Ok(gpus) => found(gpus),
        Err(error) => tracing::debug!(%error, "the GPUs are unknown"),
    };
    if let Err(error) = thread::Builder::new().name("hushbeat-gpus".into()).spawn(probe) {
        tracing::debug!(%error, "the GPUs are unknown");
    }
}

pub(crate) fn cpu_architecture() -> CpuArchitecture {
    CpuArchitecture::from_text(env::consts::ARCH)
}

pub(crate) fn describe(version: &Version, cuda: Option<&Version>, gpus: Option<&Gpus>) -> System {
    let mut system = System {
        version: version.clone(),
        platform: platform(),
        cpu_architecture: cpu_architecture(),
        cpu_count: os::cpu_count().unwrap_or(0),
        ..System::default()
    };
    if let Some(gpus) = gpus.filter(|gpus| gpus.count > 0) {
        system.gpu_count = gpus.count;
        system.gpu_name = gpus.name.clone();
        system.gpu_memory_mb = gpus.memory_mib;
        system.cuda_version = cuda.cloned().unwrap_or_else(|| Version::new("unknown"));
    }
    system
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

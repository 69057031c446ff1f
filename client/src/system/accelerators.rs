//! The accelerators that a process uses.

use hushbeat_schemas::{AcceleratorRuntime, ComputeCapability, GpuName, Hardware, Version};

/// The accelerators that a process uses: how many, and what the first one is.
///
/// See [`Recorder::accelerators`](crate::Recorder::accelerators).
#[derive(Clone, Debug, Default)]
pub struct Accelerators {
    pub(super) count: u32,
    pub(super) name: GpuName,
    /// 0 is unknown.
    pub(super) memory_mib: u32,
    pub(super) hardware: Hardware,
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

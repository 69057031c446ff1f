//! The groups of fields that do not belong to one runtime.

use crate::declare::{optional, required};
use crate::{
    AcceleratorRuntime, AcceleratorVendor, ComputeCapability, CpuArchitecture, CudaVersion,
    DeploymentId, DisaggRole, GpuName, IngressPoint, ModelSize, Platform, StartupStateStatus,
    Version,
};

fields! {
    /// The software and the machine.
    pub struct System {
        /// The engine's version, without any local suffix.
        required("trtllmVersion") => version: Version,
        /// The operating system, its kernel's major and minor version, and its C library.
        required("platform") => platform: Platform,
        /// Python's version. Empty for an engine without it.
        required("pythonVersion") => python_version: Version,
        /// The machine's instruction set.
        required("cpuArchitecture") => cpu_architecture: CpuArchitecture,
        /// Logical processors.
        required("cpuCount") => cpu_count: u32,
        /// GPUs that the process can see.
        required("gpuCount") => gpu_count: u32,
        /// The product name of the first GPU.
        required("gpuName") => gpu_name: GpuName,
        /// The memory of the first GPU, in MiB, rounded down.
        required("gpuMemoryMB") => gpu_memory_mb: u32,
        /// The CUDA version that the framework was built for, not the driver's.
        required("cudaVersion") => cuda_version: CudaVersion,
    }

    /// What decides a test matrix, beyond what schema 0.8 has.
    pub struct Hardware {
        /// Who makes the accelerator.
        optional("acceleratorVendor") => vendor: AcceleratorVendor,
        /// The software through which the framework drives the accelerator.
        optional("acceleratorRuntime") => runtime: AcceleratorRuntime,
        /// The version of that software.
        optional("acceleratorRuntimeVersion") => runtime_version: Version,
        /// The major version of the accelerator's driver.
        optional("driverMajorVersion") => driver_major: u32,
        /// The first GPU's compute capability, or AMD's name for its architecture.
        optional("computeCapability") => compute_capability: ComputeCapability,
        /// The first model's parameters, as a bucket.
        optional("modelSize") => model_size: ModelSize,
    }

    /// How the process was started, and with which others it serves.
    pub struct Origin {
        /// How the engine was started.
        required("ingressPoint") => ingress_point: IngressPoint,
        /// The process's part in disaggregated serving.
        required("disaggRole") => disagg_role: DisaggRole,
        /// Joins the processes of one deployment. Anything but a UUID is stored as a keyed hash.
        required("deploymentId") => deployment_id: DeploymentId,
    }

    /// What a sender remembers of earlier starts. The hushbeat client keeps no such record.
    pub struct StartupState {
        /// Failed starts of the same launch in a row before this one, rounded down to 0, 1, 2, 3,
        /// 10, 30, 100, 300 or 1000.
        required("priorStartupFailures") => prior_failures: u32,
        /// Whether the sender could read its count of failed starts.
        required("startupStateStatus") => status: StartupStateStatus,
    }
}

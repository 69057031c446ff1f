//! The GPUs that this process can see, from NVML, which creates no CUDA context.

use nvml_wrapper::error::NvmlError;
use nvml_wrapper::{Device, Nvml};

use super::accelerators::Accelerators;
use super::visibility::{Gpu, mig_instance, visible};

/// Loads the driver's library and asks it. A sick driver may block this for ever.
pub(super) fn probe(mask: Option<&str>) -> Result<Accelerators, NvmlError> {
    let nvml = Nvml::init()?;
    if let Some(uuid) = mig_instance(mask) {
        return Ok(visible(nvml.device_by_uuid(uuid).into_iter().map(describe).collect(), None));
    }
    // A container may be told of devices that it cannot open. CUDA skips those.
    let installed = (0..nvml.device_count()?).filter_map(|index| nvml.device_by_index(index).ok());
    Ok(visible(installed.map(describe).collect(), mask))
}

/// NVML refuses to tell the memory of a GPU that is split by MIG, or that shares the CPU's.
fn describe(device: Device<'_>) -> Gpu {
    let capability = device.cuda_compute_capability().ok();
    Gpu {
        driver: device.nvml().sys_driver_version().ok(),
        compute_capability: capability.map(|of| format!("{}.{}", of.major, of.minor)),
        uuid: device.uuid().unwrap_or_default(),
        name: device.name().ok(),
        memory_mib: device
            .memory_info()
            .ok()
            .and_then(|memory| (memory.total >> 20).try_into().ok()),
    }
}

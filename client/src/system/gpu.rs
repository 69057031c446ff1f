//! The GPUs that this process can see, from NVML, which creates no CUDA context.

use std::env;

use hushbeat_schemas::GpuName;
use nvml_wrapper::error::NvmlError;
use nvml_wrapper::{Device, Nvml};

/// How many GPUs are visible, and what the first one is.
#[derive(Clone, Debug, Default)]
pub(crate) struct Gpus {
    pub(super) count: u32,
    pub(super) name: GpuName,
    pub(super) memory_mib: u32,
}

/// Loads the driver's library and asks it. A sick driver may block this for ever.
pub(super) fn probe() -> Result<Gpus, NvmlError> {
    let nvml = Nvml::init()?;
    // A container may be told of devices that it cannot open. CUDA skips those.
    let installed = (0..nvml.device_count()?).filter_map(|index| nvml.device_by_index(index).ok());
    let mut visible: Vec<Device<'_>> = installed.collect();
    if let Some(mask) = env::var_os("CUDA_VISIBLE_DEVICES") {
        visible = apply_mask(&nvml, visible, &mask.to_string_lossy());
    }
    let Some(first) = visible.first() else {
        return Ok(Gpus::default());
    };
    let memory_mib = first.memory_info().map_or(0, |memory| memory.total >> 20);
    Ok(Gpus {
        count: visible.len().try_into().unwrap_or(u32::MAX),
        name: GpuName::new(&first.name().unwrap_or_default()),
        memory_mib: memory_mib.try_into().unwrap_or(u32::MAX),
    })
}

/// CUDA's rules: the first entry decides between indexes and UUIDs, the list ends at an entry
/// that names no device that way, and a repeat hides them all.
fn apply_mask<'a>(nvml: &'a Nvml, installed: Vec<Device<'a>>, mask: &str) -> Vec<Device<'a>> {
    if mask.starts_with("MIG-") {
        // A process gets one MIG instance, however many are listed.
        let first = mask.split(',').next().unwrap_or(mask);
        return nvml.device_by_uuid(first.trim()).into_iter().collect();
    }
    let uuids: Vec<String> = installed.iter().map(|gpu| gpu.uuid().unwrap_or_default()).collect();
    let mut unclaimed: Vec<Option<Device<'a>>> = installed.into_iter().map(Some).collect();
    let position = if mask.starts_with("GPU-") { position_by_uuid } else { position_by_index };
    mask.split(',')
        .map_while(|entry| position(entry.trim(), &uuids))
        .map(|index| unclaimed[index].take())
        .collect::<Option<_>>()
        .unwrap_or_default()
}

/// An entry may be the start of a UUID, if only one starts so.
fn position_by_uuid(entry: &str, uuids: &[String]) -> Option<usize> {
    let mut matches = (0..uuids.len()).filter(|&index| uuids[index].starts_with(entry));
    matches.next().filter(|_| entry.starts_with("GPU-") && matches.next().is_none())
}

fn position_by_index(entry: &str, uuids: &[String]) -> Option<usize> {
    let digits = entry.split(|c: char| !c.is_ascii_digit()).next()?;
    digits.parse().ok().filter(|&index| index < uuids.len())
}

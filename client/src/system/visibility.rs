//! Which of the installed GPUs `CUDA_VISIBLE_DEVICES` lets a process see.

use hushbeat_schemas::AcceleratorRuntime;

use super::accelerators::Accelerators;

/// One GPU, as its driver describes it.
#[derive(Default)]
pub(super) struct Gpu {
    pub(super) uuid: String,
    pub(super) name: Option<String>,
    pub(super) memory_mib: Option<u32>,
    pub(super) driver: Option<String>,
    pub(super) compute_capability: Option<String>,
}

/// The MIG instance that `mask` selects, if it does. A process gets one, however many are listed.
pub(super) fn mig_instance(mask: Option<&str>) -> Option<&str> {
    mask.filter(|mask| mask.starts_with("MIG-"))?.split(',').next().map(str::trim)
}

pub(super) fn visible(installed: Vec<Gpu>, mask: Option<&str>) -> Accelerators {
    let visible = match mask {
        Some(mask) => apply_mask(installed, mask),
        None => installed,
    };
    visible.first().map_or_else(Accelerators::default, |first| {
        let count = visible.len().try_into().unwrap_or(u32::MAX);
        Accelerators::new(count, first.name.as_deref(), first.memory_mib)
            .runtime(AcceleratorRuntime::Cuda, None)
            .driver(first.driver.as_deref().unwrap_or_default())
            .compute_capability(first.compute_capability.as_deref().unwrap_or_default())
    })
}

/// CUDA's rules: the first entry decides between indexes and UUIDs, the list ends at an entry
/// that names no device that way, and a repeat hides them all.
fn apply_mask(installed: Vec<Gpu>, mask: &str) -> Vec<Gpu> {
    let uuids: Vec<String> = installed.iter().map(|gpu| gpu.uuid.clone()).collect();
    let mut unclaimed: Vec<Option<Gpu>> = installed.into_iter().map(Some).collect();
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

//! The accelerators that a host states.

use std::collections::BTreeMap;

use hushbeat_client::{AcceleratorRuntime, Accelerators};
use pyo3::prelude::*;

use crate::arguments::{Args, Bad, Kwargs, Mode, choose, count, text};

/// `None` without a count.
pub(crate) fn read(
    mode: Mode,
    args: Args,
    kwargs: Option<Kwargs>,
) -> PyResult<Option<Accelerators>> {
    let (mut number, mut memory_mib, mut runtime) = (None, None, AcceleratorRuntime::Unset);
    let mut texts = BTreeMap::new();
    mode.read(&["count", "name", "memory_mib"], args, kwargs, |name, value| {
        match name {
            "count" => number = Some(count(value)?),
            "memory_mib" => memory_mib = Some(count(value)?),
            "runtime" => choose(&mut runtime, value, AcceleratorRuntime::Other)?,
            "name" | "runtime_version" | "driver" | "compute_capability" => {
                texts.insert(name.to_owned(), text(value)?.to_owned());
            }
            _ => return Err(Bad::Name),
        }
        Ok(())
    })?;
    let stated = |name| texts.get(name).map(String::as_str);
    Ok(number.map(|number| {
        Accelerators::new(number, stated("name"), memory_mib)
            .runtime(runtime, stated("runtime_version"))
            .driver(stated("driver").unwrap_or_default())
            .compute_capability(stated("compute_capability").unwrap_or_default())
    }))
}

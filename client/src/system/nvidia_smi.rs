//! The GPUs that this process can see, from `nvidia-smi`, for a host that NVML must stay out of.

use std::io::{self, Read};
use std::process::{Command, Stdio};
use std::{env, path};

use super::accelerators::Accelerators;
use super::visibility::{Gpu, mig_instance, visible};

/// Some hundred GPUs' worth.
const MAX_OUTPUT_BYTES: u64 = 64 << 10;

/// The command with its path and its environment fixed, so that running it reads neither.
pub(super) fn command() -> Option<Command> {
    let name = format!("nvidia-smi{}", env::consts::EXE_SUFFIX);
    let folders = env::var_os("PATH")?;
    let program = env::split_paths(&folders).map(|folder| folder.join(&name)).find(|p| p.is_file());
    let mut command = Command::new(path::absolute(program?).ok()?);
    command
        .args([
            "--query-gpu=uuid,memory.total,driver_version,compute_cap,name",
            "--format=csv,noheader,nounits",
        ])
        .env_clear()
        .envs(env::vars_os())
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    Some(command)
}

/// A sick driver may block this for ever.
pub(super) fn probe(mut command: Command, mask: Option<&str>) -> io::Result<Accelerators> {
    let mut child = command.spawn()?;
    let mut output = String::new();
    let read =
        child.stdout.take().map(|out| out.take(MAX_OUTPUT_BYTES).read_to_string(&mut output));
    // The host may have reaped it already, so only its output says how it went.
    let _ = child.wait();
    read.transpose()?;
    let mut installed: Vec<Gpu> = output.lines().filter_map(parse_line).collect();
    if installed.is_empty() {
        return Err(io::Error::other("nvidia-smi lists no GPU"));
    }
    Ok(match mig_instance(mask) {
        // It lists whole GPUs, whose memory is not the instance's.
        Some(_) => visible(vec![Gpu { memory_mib: None, ..installed.swap_remove(0) }], None),
        None => visible(installed, mask),
    })
}

fn parse_line(line: &str) -> Option<Gpu> {
    // Where the driver refuses a value, the line has `[N/A]` or the like in its place.
    let mut values =
        line.splitn(5, ", ").map(|value| (!value.starts_with('[')).then(|| value.to_owned()));
    Some(Gpu {
        uuid: values.next()?.filter(|uuid| uuid.starts_with("GPU-"))?,
        memory_mib: values.next()?.and_then(|memory| memory.parse().ok()),
        driver: values.next()?,
        compute_capability: values.next()?,
        name: values.next()?,
    })
}

//! The client's own threads.

use std::io;
use std::thread::{Builder, JoinHandle};

/// Rust's default. Stating it spares `spawn` a look at the environment.
const STACK_BYTES: usize = 2 << 20;

pub(crate) fn spawn<T: Send + 'static>(
    name: &str,
    work: impl FnOnce() -> T + Send + 'static,
) -> io::Result<JoinHandle<T>> {
    Builder::new().name(name.to_owned()).stack_size(STACK_BYTES).spawn(work)
}

/// Runs `work` on a thread with a runtime that the host never sees.
#[cfg(feature = "send")]
pub(crate) fn spawn_async<T: Send + 'static>(
    name: &str,
    work: impl AsyncFnOnce() -> T + Send + 'static,
) -> io::Result<JoinHandle<T>> {
    use std::mem::ManuallyDrop;

    // Building one reads the environment, so that happens on the caller's thread. Dropping it here,
    // should the thread not start, would panic inside a runtime of the host's.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let runtime = ManuallyDrop::new(runtime);
    spawn(name, move || ManuallyDrop::into_inner(runtime).block_on(work()))
}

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

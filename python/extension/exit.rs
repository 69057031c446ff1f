//! Closing the sessions that are still open when the interpreter ends.

use std::sync::Arc;
use std::thread;

use pyo3::prelude::*;

use crate::session::{Session, Shared};

/// Closes them together, so that many take no longer than one.
#[pyfunction]
pub(crate) fn close_all(py: Python<'_>, sessions: Vec<Bound<Session>>, exit_code: Option<u32>) {
    let sessions = ready_to_close(&sessions);
    py.detach(|| finish(&sessions, exit_code));
}

/// Closes them when C's `exit` is called, which alone knows the exit code: to Python's own exit
/// handlers, `sys.exit(3)` looks like a return. Returns whether this C library can do that.
#[pyfunction]
pub(crate) fn close_at_exit(sessions: Vec<Bound<Session>>) -> bool {
    on_exit::register(ready_to_close(&sessions))
}

fn ready_to_close(sessions: &[Bound<Session>]) -> Vec<Arc<Shared>> {
    let shared = sessions.iter().map(|session| Arc::clone(&session.get().0));
    // One that is off, or a parent process's, has nothing to send.
    shared
        .filter(|shared| shared.client.id().is_some())
        .inspect(|shared| shared.client.reread_opt_outs())
        .collect()
}

fn finish(sessions: &[Arc<Shared>], exit_code: Option<u32>) {
    let Some((last, others)) = sessions.split_last() else {
        return;
    };
    thread::scope(|scope| {
        for shared in others {
            // Stating a size spares `spawn` a look at the environment, now that the GIL is gone.
            let thread = thread::Builder::new().stack_size(256 << 10);
            let _ = thread.spawn_scoped(scope, || shared.client.finish(exit_code));
        }
        last.client.finish(exit_code);
    });
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[expect(unsafe_code, reason = "neither Rust nor Python wraps on_exit")]
mod on_exit {
    use std::ffi::{c_int, c_void};
    use std::sync::Arc;

    use crate::session::Shared;

    unsafe extern "C" {
        fn on_exit(handler: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
    }

    pub(super) fn register(sessions: Vec<Arc<Shared>>) -> bool {
        // SAFETY: the sessions are leaked, and Python never unloads an extension module.
        unsafe { on_exit(close, Box::into_raw(Box::new(sessions)).cast()) == 0 }
    }

    extern "C" fn close(status: c_int, sessions: *mut c_void) {
        // SAFETY: it is what `register` leaked.
        let sessions = unsafe { &*sessions.cast::<Vec<Arc<Shared>>>() };
        // A parent sees only the lowest byte.
        super::finish(sessions, Some((status as u8).into()));
    }
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
mod on_exit {
    pub(super) fn register(_: Vec<std::sync::Arc<crate::session::Shared>>) -> bool {
        false
    }
}

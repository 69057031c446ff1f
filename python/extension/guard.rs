//! What the guards share: a place for the Rust guard, and how a `with` block's exception ends it.

use std::sync::{Mutex, PoisonError};

use hushbeat_client::ErrorKind;
use pyo3::exceptions::{PyBaseException, PyException, PyMemoryError};
use pyo3::prelude::*;

use crate::arguments::{Bad, Value, word};

/// Holds a Rust guard until it ends. If Python collects it first, the guard is discarded.
///
/// The lock is taken only under the GIL, and no Python code runs while it is held. So it is never
/// waited for, and never held at a fork.
pub(crate) struct Slot<G> {
    guard: Mutex<Option<G>>,
    discard: fn(G),
}

impl<G> Slot<G> {
    pub(crate) fn new(guard: Option<G>, discard: fn(G)) -> Self {
        Self { guard: Mutex::new(guard), discard }
    }

    pub(crate) fn with<T>(&self, act: impl FnOnce(&mut G) -> T) -> Option<T> {
        self.guard.lock().unwrap_or_else(PoisonError::into_inner).as_mut().map(act)
    }

    /// `None` once it has ended, so that only the first ending counts.
    pub(crate) fn take(&self) -> Option<G> {
        self.replace(None)
    }

    pub(crate) fn replace(&self, guard: Option<G>) -> Option<G> {
        std::mem::replace(&mut self.guard.lock().unwrap_or_else(PoisonError::into_inner), guard)
    }
}

impl<G> Drop for Slot<G> {
    fn drop(&mut self) {
        self.take().map(self.discard);
    }
}

/// How a `with` block was left.
pub(crate) enum BlockEnd {
    Returned,
    Failed(ErrorKind),
    /// By a cancelled task, a closed generator, Ctrl-C or an exit.
    Interrupted,
}

impl BlockEnd {
    pub(crate) fn of(exception: Value) -> Self {
        if exception.is_none() {
            Self::Returned
        } else if exception.is_instance_of::<PyException>() {
            Self::Failed(classify(exception))
        } else {
            Self::Interrupted
        }
    }
}

/// Reads a kind of error, or an exception. Whatever it is given, the request has failed.
pub(crate) fn read_error(error: &mut Option<ErrorKind>, value: Value) -> Result<(), Bad> {
    *error = Some(ErrorKind::Unclassified);
    let is_exception = value.is_instance_of::<PyBaseException>();
    *error = Some(if is_exception { classify(value) } else { word(value)? });
    Ok(())
}

/// By name, which needs no import of PyTorch, nor of asyncio, whose timeout was its own in 3.10.
fn classify(exception: Value) -> ErrorKind {
    let classes = exception.get_type().mro();
    let is_a = |wanted: &str| {
        classes.iter().any(|class| {
            class.getattr("__name__").is_ok_and(|name| name.eq(wanted).unwrap_or(false))
        })
    };
    if exception.is_instance_of::<PyMemoryError>() || is_a("OutOfMemoryError") {
        ErrorKind::Capacity
    } else if is_a("TimeoutError") {
        ErrorKind::Timeout
    } else {
        ErrorKind::Unclassified
    }
}

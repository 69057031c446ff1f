//! A value split into a fixed number of parts, so that threads write to it without waiting.

use std::cell::Cell;
use std::{array, process, thread};

// Nothing spins here: a lock is only ever tried. With no sleeper to wake, releasing one is a plain
// store, which halves what the standard mutex costs.
use spin::mutex::{SpinMutex, SpinMutexGuard};

/// A part is held for some nanoseconds a request, so eight serve far more than eight threads.
pub(crate) const SHARDS: usize = 8;

thread_local! {
    /// The part that this thread last found free. It is a hint, and any value is right.
    static PREFERRED: Cell<usize> = const { Cell::new(0) };
}

#[inline]
pub(crate) fn preferred() -> usize {
    PREFERRED.get() % SHARDS
}

/// Keeps its neighbours out of its cache lines, which processors fetch in pairs.
#[repr(align(128))]
#[derive(Default)]
pub(crate) struct Padded<T>(pub(crate) T);

pub(crate) struct Shards<T> {
    parts: [Box<Padded<SpinMutex<T>>>; SHARDS],
    owner_pid: u32,
}

impl<T: Default> Default for Shards<T> {
    fn default() -> Self {
        Self { parts: array::from_fn(|_| Box::default()), owner_pid: process::id() }
    }
}

impl<T> Shards<T> {
    /// Changes whichever part is free.
    #[inline]
    pub(crate) fn update(&self, change: impl FnOnce(&mut T)) {
        if let Some(mut part) = self.try_part(preferred()).or_else(|| self.any_part()) {
            change(&mut part);
        }
    }

    pub(crate) fn for_each(&self, mut read: impl FnMut(&T)) {
        for part in &self.parts {
            loop {
                match part.0.try_lock() {
                    Some(part) => break read(&part),
                    None => thread::yield_now(),
                }
            }
        }
    }

    #[inline]
    fn try_part(&self, index: usize) -> Option<SpinMutexGuard<'_, T>> {
        self.parts[index].0.try_lock()
    }

    #[cold]
    fn any_part(&self) -> Option<SpinMutexGuard<'_, T>> {
        loop {
            for _ in 0..SHARDS {
                PREFERRED.set(preferred() + 1);
                if let Some(part) = self.try_part(preferred()) {
                    return Some(part);
                }
            }
            // A forked child has the locks, but not the threads that would release them.
            if process::id() != self.owner_pid {
                return None;
            }
            thread::yield_now();
        }
    }
}

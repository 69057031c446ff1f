//! The guard around one image or video request.

use std::{fmt, thread};

use hushbeat_schemas::{
    ErrorKind, Modality, Scale, VisualEndpoint, VisualGenScale, VisualPhase, Vocabulary,
};

use crate::state::Handle;
use crate::totals::{ExtraKeys, VisualShape, VisualTotals};

/// One image or video request, whatever its batch.
///
/// Dropped after it was [queued](Self::queued), its caller gave up, which counts as a timeout.
/// Dropped in a panic, it counts as an unclassified error.
#[must_use = "dropping a request counts as its caller giving up"]
pub struct VisualRequest(Option<Open>);

struct Open {
    handle: Handle,
    is_queued: bool,
    shape: Option<VisualShape>,
    extra_keys: ExtraKeys,
    latency_bins: [Option<u16>; VisualPhase::ALL.len()],
}

impl VisualRequest {
    #[inline]
    pub(crate) fn begin(handle: Option<&Handle>, endpoint: Option<VisualEndpoint>) -> Self {
        Self(handle.map(|handle| Open::begin(handle, endpoint)))
    }

    /// Marks it as accepted by a pipeline of this modality. From here on it counts as a request,
    /// however it ends.
    #[inline]
    pub fn queued(&mut self, modality: Modality) {
        if let Some(open) = &mut self.0 {
            open.queue(modality);
        }
    }

    /// Gives the shape that the pipeline resolved, which may not be the one requested.
    #[inline]
    pub fn resolved(&mut self, shape: VisualShape) {
        if let Some(open) = &mut self.0 {
            open.shape = Some(shape);
        }
    }

    /// Notes that the caller gave this extra parameter. It counts only if the manifest lists it.
    #[inline]
    pub fn extra_key(&mut self, key: &str) {
        if let Some(open) = &mut self.0 {
            open.extra_keys.insert(&open.handle.0.extra_keys, key);
        }
    }

    /// Says how long a phase took. A time that is not finite and above zero is ignored.
    #[inline]
    pub fn timing(&mut self, phase: VisualPhase, seconds: f64) {
        if let Some(open) = &mut self.0 {
            open.latency_bins[phase.index()] = VisualGenScale::index_of(seconds);
        }
    }

    /// Ends it in success, which counts its shape and its timings.
    #[inline]
    pub fn succeed(mut self) {
        if let Some(open) = self.0.take() {
            open.succeed();
        }
    }

    /// Ends it in an error, which counts its shape but not its timings.
    ///
    /// A refusal, before it was [queued](Self::queued), and a timeout count only the error.
    #[inline]
    pub fn fail(mut self, error: ErrorKind) {
        if let Some(open) = self.0.take() {
            open.fail(error);
        }
    }

    /// Lets go of it without saying how it ended, as a garbage collector must.
    pub fn discard(mut self) {
        self.0 = None;
    }
}

impl Drop for VisualRequest {
    #[inline]
    fn drop(&mut self) {
        if let Some(open) = self.0.take() {
            open.abandon();
        }
    }
}

impl fmt::Debug for VisualRequest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("VisualRequest").finish_non_exhaustive()
    }
}

impl Open {
    #[inline]
    fn begin(handle: &Handle, endpoint: Option<VisualEndpoint>) -> Self {
        let open = Self {
            handle: Handle::clone(handle),
            is_queued: false,
            shape: None,
            extra_keys: ExtraKeys::default(),
            latency_bins: Default::default(),
        };
        if let Some(endpoint) = endpoint {
            open.update(|totals| totals.endpoints.add(endpoint, 1));
        }
        open
    }

    #[inline]
    fn update(&self, change: impl FnOnce(&mut VisualTotals)) {
        self.handle.0.tally.visual.update(change);
    }

    #[inline]
    fn queue(&mut self, modality: Modality) {
        if !self.is_queued {
            self.is_queued = true;
            self.update(|totals| totals.modalities.add(modality, 1));
        }
    }

    #[inline]
    fn succeed(mut self) {
        self.queue(Modality::Unknown);
        self.update(|totals| {
            totals.add_answer(self.shape, self.extra_keys);
            totals.add_latencies(self.latency_bins);
        });
    }

    fn fail(self, error: ErrorKind) {
        self.update(|totals| {
            totals.errors.add(error, 1);
            if self.is_queued && error != ErrorKind::Timeout {
                totals.add_answer(self.shape, self.extra_keys);
            }
        });
    }

    #[cold]
    fn abandon(self) {
        if thread::panicking() {
            self.fail(ErrorKind::Unclassified);
        } else if self.is_queued {
            self.fail(ErrorKind::Timeout);
        }
    }
}

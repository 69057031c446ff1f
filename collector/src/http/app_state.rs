//! What every handler shares.

use std::ops::Deref;
use std::sync::{Arc, PoisonError, RwLock};

use axum::extract::FromRef;
use hushbeat_schemas::Manifests;
use tokio::sync::{Mutex, Semaphore};

use crate::http::error::Refusal;
use crate::http::limits;
use crate::http::metrics::Metrics;
use crate::store::{Note, Store};

/// One `Arc`, since axum clones it for each request.
#[derive(Clone)]
pub(crate) struct AppState(Arc<Shared>);

pub(crate) struct Shared {
    pub(crate) store: Store,
    manifests: RwLock<Arc<Manifests>>,
    pub(crate) metrics: Metrics,
    pub(crate) large_bodies: Semaphore,
    pub(crate) probe: Mutex<()>,
    /// The store holds a synthetic fleet, so pages say so and no report is taken.
    pub(super) is_demo: bool,
}

impl AppState {
    pub(crate) fn new(store: Store, manifests: Manifests) -> Self {
        Self::of(store, manifests, false)
    }

    pub(crate) fn demo(store: Store, manifests: Manifests) -> Self {
        Self::of(store, manifests, true)
    }

    fn of(store: Store, manifests: Manifests, is_demo: bool) -> Self {
        Self(Arc::new(Shared {
            store,
            manifests: RwLock::new(Arc::new(manifests)),
            metrics: Metrics::new(),
            large_bodies: Semaphore::new(limits::LARGE_BODIES),
            probe: Mutex::new(()),
            is_demo,
        }))
    }

    /// Those in force now. A request keeps to the ones that it began with.
    pub(crate) fn manifests(&self) -> Arc<Manifests> {
        Arc::clone(&self.manifests.read().unwrap_or_else(PoisonError::into_inner))
    }

    pub(crate) fn replace_manifests(&self, manifests: Manifests) {
        *self.manifests.write().unwrap_or_else(PoisonError::into_inner) = Arc::new(manifests);
    }

    /// Counts a refused report, in the metrics and for `/quality`.
    pub(super) fn count_refusal(&self, Refusal { reason, product, version, field }: Refusal) {
        self.metrics.refused(reason);
        self.store.note(Note { refused: true, reason, product, version, field }, 1);
    }
}

impl Deref for AppState {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.0
    }
}

impl FromRef<AppState> for Store {
    fn from_ref(state: &AppState) -> Self {
        state.store.clone()
    }
}

impl FromRef<AppState> for Arc<Manifests> {
    fn from_ref(state: &AppState) -> Self {
        state.manifests()
    }
}

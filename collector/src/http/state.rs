//! What every handler shares.

use std::ops::Deref;
use std::sync::Arc;

use axum::extract::FromRef;
use hushbeat_schemas::Manifests;
use tokio::sync::{Mutex, Semaphore};

use crate::http::access::Tokens;
use crate::http::limits;
use crate::http::metrics::Metrics;
use crate::store::Store;

/// One `Arc`, since axum clones it for each request.
#[derive(Clone)]
pub(crate) struct AppState(Arc<Shared>);

pub(crate) struct Shared {
    pub(crate) store: Store,
    pub(crate) manifests: Arc<Manifests>,
    pub(crate) tokens: Tokens,
    pub(crate) metrics: Metrics,
    pub(crate) large_bodies: Semaphore,
    pub(crate) queries: Arc<Semaphore>,
    pub(crate) probe: Mutex<()>,
}

impl AppState {
    pub(crate) fn new(store: Store, manifests: Manifests, tokens: Tokens) -> Self {
        Self(Arc::new(Shared {
            store,
            manifests: Arc::new(manifests),
            tokens,
            metrics: Metrics::new(),
            large_bodies: Semaphore::new(limits::LARGE_BODIES),
            queries: Arc::new(Semaphore::new(limits::QUERIES)),
            probe: Mutex::new(()),
        }))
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
        state.manifests.clone()
    }
}

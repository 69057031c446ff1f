//! Decodes uploads a few at a time, off the threads that serve HTTP.

use std::sync::Arc;

use tokio::sync::Semaphore;

use super::ApiError;

/// A small file can decode to hundreds of megabytes, so only this many do at once.
const AT_ONCE: usize = 2;

pub(crate) struct Decoders(Arc<Semaphore>);

impl Default for Decoders {
    fn default() -> Self {
        Self(Arc::new(Semaphore::new(AT_ONCE)))
    }
}

impl Decoders {
    pub(crate) async fn run<T: Send + 'static>(
        &self,
        decode: impl FnOnce() -> Result<T, ApiError> + Send + 'static,
    ) -> Result<T, ApiError> {
        let turn = Arc::clone(&self.0).acquire_owned().await;
        let decoding = tokio::task::spawn_blocking(move || {
            let _held = turn;
            decode()
        });
        decoding.await.map_err(|error| ApiError::internal("cannot decode an upload", error))?
    }
}

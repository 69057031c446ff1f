//! What every handler shares.

/// Cheap to clone: axum does so for each request.
#[derive(Clone)]
pub(crate) struct AppState {}

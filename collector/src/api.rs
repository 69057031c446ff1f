//! The `/api/v1` routes.

use utoipa_axum::router::OpenApiRouter;

use crate::state::AppState;

/// Every route under `/api/v1`. The caller checks tokens and limits.
pub(crate) fn routes() -> OpenApiRouter<AppState> {
    OpenApiRouter::new()
}

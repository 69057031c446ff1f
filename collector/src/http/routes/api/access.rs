//! What the caller's token may see.

use std::collections::{BTreeMap, BTreeSet};

use axum::Json;
use serde::Serialize;
use utoipa::ToSchema;

use super::BadQuery;
use super::query_string::Query;
use crate::analytics::{Filter, Order, Scan, Sort};
use crate::http::error::ApiError;
use crate::http::scope::Scope;

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Access {
    /// Each dimension, with the values of which a session must have one. Every answer keeps to them.
    limits: BTreeMap<String, BTreeSet<String>>,
    /// It sees no single session or deployment.
    aggregates_only: bool,
    /// The day of the newest report within the limits.
    #[schema(required, format = Date)]
    last_report_day: Option<String>,
}

/// Say what the caller may see
#[utoipa::path(
    get, path = "/api/v1/access", tag = "data",
    responses((status = OK, body = Access, description = "The limits of its token"), BadQuery),
)]
pub(super) async fn access(
    scope: Scope,
    scan: Scan,
    query: Query,
) -> Result<Json<Access>, ApiError> {
    query.finish()?;
    let newest_first = Order { sort: Some(Sort::LAST_SEEN), ascending: false };
    let page = scan.page(&scope.narrow(Filter::default())?, newest_first, None, 1).await?;
    Ok(Json(Access {
        limits: scope.limits().clone(),
        aggregates_only: scope.is_aggregates_only(),
        last_report_day: page.sessions.first().map(|newest| newest.last_day().to_string()),
    }))
}

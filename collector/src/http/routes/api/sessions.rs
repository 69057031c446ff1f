//! Sessions: the list, one by its id, and its history.

use std::collections::BTreeMap;

use axum::Json;
use axum::extract::rejection::PathRejection;
use axum::extract::{Path, State};
use hushbeat_schemas::SessionId;
use serde::Serialize;
use utoipa::{IntoParams, ToSchema};

use super::histograms::{Bin, Histogram};
use super::parameters::{Filters, SortBy};
use super::query_string::Query;
use super::{BadQuery, NoSession};
use crate::analytics::{Cursor, Order, Scan, Sort};
use crate::http::error::ApiError;
use crate::http::scope::Scope;
use crate::session::{Amounts, Day, Runtime, Session, SessionView, phases, tagged_bins};
use crate::store::{Store, read_whole};

pub(super) const NO_SESSION: ApiError = ApiError::NotFound("there is no such session");

/// axum's own refusal would repeat the path.
pub(super) type IdPath = Result<Path<String>, PathRejection>;

#[derive(IntoParams)]
#[into_params(parameter_in = Path)]
#[expect(dead_code, reason = "it only describes the parameter")]
pub(super) struct Id {
    /// The session's id, in either case, with or without hyphens.
    #[param(example = "0b0f3c5e6f1d4a579c1e2f6d8a9b7c40")]
    id: String,
}

pub(super) fn session_id(path: IdPath) -> Result<String, ApiError> {
    let id = path.ok().and_then(|Path(text)| text.parse::<SessionId>().ok());
    id.map(|id| id.to_string()).ok_or(NO_SESSION)
}

/// A session outside the caller's limits looks like one that does not exist.
async fn find(
    store: &Store,
    scope: Scope,
    scan: Scan,
    path: IdPath,
    query: Query,
) -> Result<Session, ApiError> {
    scope.needs_single_sessions()?;
    query.finish()?;
    let ids = [session_id(path)?];
    let mut whole = scan.read(async move |snapshot| read_whole(snapshot, &ids).await).await?;
    if !whole.damaged.is_empty() {
        store.database.mark_damaged(&whole.damaged).await?;
        return Err(ApiError::DamagedSession);
    }
    whole.sessions.pop().filter(|session| scope.covers_session(session)).ok_or(NO_SESSION)
}

#[derive(Serialize, ToSchema)]
pub(super) struct SessionPage {
    sessions: Vec<SessionView>,
    /// Sessions on all pages.
    total: i64,
    /// The `cursor` of the next page, if there is one.
    #[schema(required)]
    next: Option<String>,
}

/// List sessions
#[utoipa::path(
    get, path = "/api/v1/sessions", tag = "sessions",
    params(
        ("limit" = Option<u32>, Query, minimum = 1, maximum = 1000, description = "50 if absent."),
        ("cursor" = Option<String>, Query, pattern = "^-?[0-9]{1,18}_[0-9a-f]{32}$", description = "The `next` of the page before."),
        ("search" = Option<String>, Query, pattern = "^[0-9a-fA-F-]{0,32}$", description = "How the id begins."),
        ("order" = Option<String>, Query, pattern = "^(asc|desc)$", description = "`desc` if absent."),
        SortBy, Filters,
    ),
    responses((status = OK, body = SessionPage, description = "A page, last seen first"), BadQuery),
)]
pub(super) async fn list_sessions(
    State(store): State<Store>,
    scope: Scope,
    scan: Scan,
    mut query: Query,
) -> Result<Json<SessionPage>, ApiError> {
    scope.needs_single_sessions()?;
    let limit = query.limit(1..=1000, 50)?;
    let cursor = query.one("cursor", "the `next` of an earlier page", Cursor::parse)?;
    let sorts = Sort::ALL.map(|sort| (sort.name(), sort));
    let order = Order {
        sort: Some(query.choice("sort", sorts, Some(Sort::LAST_SEEN))?),
        ascending: query.choice("order", [("asc", true), ("desc", false)], Some(false))?,
    };
    let prefix = query.one("search", "the start of an id, in hexadecimal digits", id_prefix)?;
    let mut filter = query.filter()?;
    filter.id_prefix = prefix;

    let page = scan.page(&filter, order, cursor, limit).await?;
    let liveness = store.liveness();
    Ok(Json(SessionPage {
        sessions: page.sessions.iter().map(|s| s.view(liveness)).collect(),
        total: page.total,
        next: page.next.map(|cursor| cursor.to_string()),
    }))
}

fn id_prefix(text: &str) -> Option<String> {
    let digits = text.trim().replace('-', "").to_ascii_lowercase();
    (digits.len() <= 32 && digits.bytes().all(|digit| digit.is_ascii_hexdigit())).then_some(digits)
}

/// Get a session
#[utoipa::path(
    get, path = "/api/v1/sessions/{id}", tag = "sessions", params(Id),
    responses((status = OK, body = SessionView, description = "Its latest snapshot"), BadQuery, NoSession),
)]
pub(super) async fn get_session(
    State(store): State<Store>,
    scope: Scope,
    scan: Scan,
    path: IdPath,
    query: Query,
) -> Result<Json<SessionView>, ApiError> {
    Ok(Json(find(&store, scope, scan, path, query).await?.view(store.liveness())))
}

#[derive(Serialize, ToSchema)]
pub(super) struct SessionHistory {
    /// The days on which it reported, each with its increase.
    days: Vec<SessionDay>,
    /// Its latency histograms since it began, by phase.
    bins: BTreeMap<String, Vec<Bin>>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct SessionDay {
    #[schema(format = Date)]
    day: String,
    #[serde(flatten)]
    increase: Amounts,
    /// The increase also holds that of days without a report.
    spans_gap: bool,
    /// The day is not over.
    partial: bool,
}

/// Get a session's days and bins
#[utoipa::path(
    get, path = "/api/v1/sessions/{id}/history", tag = "sessions", params(Id),
    responses((status = OK, body = SessionHistory, description = "Oldest first"), BadQuery, NoSession),
)]
pub(super) async fn session_history(
    State(store): State<Store>,
    scope: Scope,
    scan: Scan,
    path: IdPath,
    query: Query,
) -> Result<Json<SessionHistory>, ApiError> {
    let session = find(&store, scope, scan, path, query).await?;
    let today = Day::of(store.liveness().now_ms);
    let days = session.history.increases().into_iter().map(|day| SessionDay {
        day: day.day.to_string(),
        increase: day.increase,
        spans_gap: day.spans_gap,
        partial: day.day >= today,
    });
    let mut bins = BTreeMap::new();
    for runtime in [Runtime::Llm, Runtime::VisualGen] {
        let Some(kept) = session.usage().bins(runtime) else { continue };
        for phase in phases(kept) {
            bins.insert(phase.clone(), Histogram::new(runtime, &tagged_bins(kept, phase)).bins);
        }
    }
    let days = days.collect();
    Ok(Json(SessionHistory { days, bins }))
}

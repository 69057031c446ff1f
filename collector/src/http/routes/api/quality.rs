//! What the collector refused or dropped.

use axum::Json;
use axum::extract::State;
use serde::Serialize;
use utoipa::ToSchema;

use super::BadQuery;
use super::parameters::DayRange;
use super::query_string::Query;
use crate::analytics::Scan;
use crate::http::error::ApiError;
use crate::http::scope::Scope;
use crate::store::{Store, damaged_numbers, note_counts};

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Quality {
    /// Whole reports that were turned away.
    refused: i64,
    /// Fields, labels and values that accepted reports lost.
    dropped: i64,
    /// Sessions whose stored rows cannot be read, whatever the filters. No aggregate has them.
    damaged_sessions: usize,
    /// The 1000 most frequent causes.
    rows: Vec<QualityRow>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct QualityRow {
    /// `refused` or `dropped`.
    outcome: &'static str,
    reason: String,
    #[schema(required)]
    product: Option<String>,
    #[schema(required)]
    version: Option<String>,
    /// A known field, or the known field that an unknown one was in.
    #[schema(required)]
    field: Option<String>,
    count: i64,
    #[schema(format = Date)]
    last_day: String,
}

/// Count what was refused or dropped
#[utoipa::path(
    get, path = "/api/v1/quality", tag = "data",
    params(
        DayRange,
        ("product" = Option<Vec<String>>, Query, description = "Any of these products."),
        ("version" = Option<Vec<String>>, Query, description = "Any of these versions."),
    ),
    responses((status = OK, body = Quality, description = "By reason, version and field"), BadQuery),
)]
pub(super) async fn quality(
    State(store): State<Store>,
    scope: Scope,
    scan: Scan,
    mut query: Query,
) -> Result<Json<Quality>, ApiError> {
    let (days, products, versions) = (query.days()?, query.all("product")?, query.all("version")?);
    query.finish()?;
    if !scope.covers_refusals() {
        return Err(ApiError::Limited("sources or labels, which a refused report does not have"));
    }
    let products = scope.narrow_products(products)?;
    store.flush_notes().await;
    let counts = scan.read(async move |snapshot| {
        let notes = note_counts(snapshot, days, &products, &versions).await?;
        Ok((notes, damaged_numbers(snapshot).await?.len()))
    });
    let (counts, damaged_sessions) = counts.await?;
    let rows = counts.rows.into_iter().map(|row| QualityRow {
        outcome: if row.refused { "refused" } else { "dropped" },
        reason: row.reason,
        product: row.product,
        version: row.version,
        field: row.field,
        count: row.times,
        last_day: row.last_day.to_string(),
    });
    Ok(Json(Quality {
        refused: counts.refused,
        dropped: counts.dropped,
        damaged_sessions,
        rows: rows.collect(),
    }))
}

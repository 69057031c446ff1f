//! Whether a release is worse than another, and what needs attention.

use axum::Json;
use axum::extract::State;
use serde::Serialize;
use utoipa::ToSchema;

use super::BadQuery;
use super::parameters::Filters;
use super::query_string::Query;
use crate::analytics::Scan;
use crate::http::error::ApiError;
use crate::http::scope::Scope;
use crate::store::Store;
use crate::verdicts::{self, Choice, Comparison, Finding};

/// Judge a release against another, on the same models and GPUs
///
/// Without `baseline` and `candidate`, it takes the two newest versions that are in real use. One
/// `version` is the candidate, and several are those to choose among.
#[utoipa::path(
    get, path = "/api/v1/compare", tag = "aggregates",
    params(
        ("baseline" = Option<String>, Query, description = "The version to compare with."),
        ("candidate" = Option<String>, Query, description = "The version to judge."),
        Filters,
    ),
    responses((status = OK, body = Comparison, description = "The verdict and its evidence"), BadQuery),
)]
pub(super) async fn compare(
    State(store): State<Store>,
    scan: Scan,
    mut query: Query,
) -> Result<Json<Comparison>, ApiError> {
    let mut version = |name| query.one(name, "a version", |text| Some(text.trim().to_owned()));
    let [baseline, candidate] = [version("baseline")?, version("candidate")?]
        .map(|version| version.filter(|version| !version.is_empty()));
    let mut filter = query.filter()?;
    let product = match filter.take("product").as_slice() {
        [] => None,
        [only] => Some(only.clone()),
        several => {
            filter = filter.and("product", several);
            None
        }
    };
    let choice = Choice { product, baseline, candidate };
    Ok(Json(verdicts::compare(&store, scan, filter, choice).await?))
}

#[derive(Serialize, ToSchema)]
pub(super) struct Findings {
    /// The most serious first.
    findings: Vec<Finding>,
}

/// List what needs attention
///
/// Without `from` and `to`, it looks at the 30 days that end with the newest report.
#[utoipa::path(
    get, path = "/api/v1/findings", tag = "aggregates", params(Filters),
    responses((status = OK, body = Findings, description = "What holds now"), BadQuery),
)]
pub(super) async fn findings(
    State(store): State<Store>,
    scope: Scope,
    scan: Scan,
    query: Query,
) -> Result<Json<Findings>, ApiError> {
    let mut findings = verdicts::findings(&store, scan, query.filter()?).await?;
    findings.retain(|finding| scope.covers_refusals() || !finding.is_about_refusals());
    Ok(Json(Findings { findings }))
}

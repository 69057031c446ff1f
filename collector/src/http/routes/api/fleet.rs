//! `/metrics/fleet`: gathers the fleet's counters, gauges and findings for Prometheus.

mod exposition;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use axum::extract::State;
use axum::http::header;
use axum::response::IntoResponse;
use prometheus_client::encoding::prometheus_text::CONTENT_TYPE;

use self::exposition::{Fleet, OpenFindings};
use super::BadQuery;
use super::query_string::{Query, bad_query};
use crate::analytics::{Filter, Scan};
use crate::http::app_state::AppState;
use crate::http::error::ApiError;
use crate::session::{LABEL_PREFIX, SeriesKey};
use crate::store::{Store, StoreError};
use crate::verdicts::{self, FindingKind};

/// For each stored session, how long the gauges and the findings are kept. Their queries cost in
/// proportion to the sessions, so each takes the same small share of a core at any size.
const GAUGES_KEPT: Duration = Duration::from_micros(25);
const FINDINGS_KEPT: Duration = Duration::from_micros(900);

/// Nor are they kept longer than for this many, whatever that costs.
const MOST_SESSIONS: u32 = 2_000_000;

/// The fleet's sessions, usage and findings, for Prometheus
///
/// The filters `product`, `version`, `source` and `label.KEY` choose among the series.
#[utoipa::path(get, path = "/metrics/fleet", tag = "operations", responses(
    (status = OK, description = "Prometheus's text format", body = str, content_type = "text/plain"),
    BadQuery,
))]
pub(super) async fn fleet(
    State(state): State<AppState>,
    query: Query,
) -> Result<impl IntoResponse, ApiError> {
    let filter = query.filter()?;
    let of_series = |name: &str| value_in(&SeriesKey::default(), name).is_some();
    if !filter.terms.iter().all(|(dimension, _)| of_series(&dimension.name))
        || !(Filter { terms: Vec::new(), ..filter.clone() }).selects_all()
    {
        return Err(bad_query("this route takes only `product`, `version`, `source` and labels"));
    }
    let mut fleet = gather(&state).await?;
    fleet.retain(|key| {
        filter.terms.iter().all(|(dimension, wanted)| {
            wanted.iter().any(|value| value_in(key, &dimension.name) == Some(value))
        })
    });
    Ok(([(header::CONTENT_TYPE, CONTENT_TYPE)], fleet.render()))
}

/// Empty if it is unknown, as in a filter. `None` if no series has such a dimension.
fn value_in<'k>(key: &'k SeriesKey, dimension: &str) -> Option<&'k str> {
    let value = match dimension {
        "product" => Some(&key.product),
        "version" => key.version.as_ref(),
        "source" => key.source.as_ref(),
        _ => key.labels.get(dimension.strip_prefix(LABEL_PREFIX)?),
    };
    Some(value.map_or("", String::as_str))
}

async fn gather(state: &AppState) -> Result<Fleet, StoreError> {
    let store = &state.store;
    let counters = store.fleet_counters().await?;
    let counters = Vec::from_iter(counters.iter().map(|(key, sums)| (key.clone(), sums.clone())));
    let known = Vec::from_iter(counters.iter().map(|(key, _)| key.clone()));
    let mut label_keys = BTreeSet::from_iter(known.iter().flat_map(|of| of.labels.keys().cloned()));
    label_keys.extend(state.manifests().labels().iter().map(|label| label.key().to_owned()));

    let sessions = store.sessions_at_most().await?.min(MOST_SESSIONS);
    let live = Scan::alone(store).live_by_series(known, label_keys);
    let (live, findings) = tokio::try_join!(
        store.cached("live sessions", GAUGES_KEPT * sessions, live),
        store.cached("open findings", FINDINGS_KEPT * sessions, open_findings(store.clone())),
    )?;
    Ok(Fleet { counters, live: live.unwrap_or_default(), findings: findings.unwrap_or_default() })
}

/// Every kind has a count under the empty key, so that "none" differs from "not looked for".
async fn open_findings(store: Store) -> Result<OpenFindings, StoreError> {
    let of_nothing = |kind: FindingKind| ((SeriesKey::default(), kind.label()), 0);
    let mut counts = BTreeMap::from(FindingKind::ALL.map(of_nothing));
    for finding in verdicts::findings(&store, Scan::alone(&store), Filter::default()).await? {
        let (product, version) = finding.product_and_version();
        let key = SeriesKey {
            product: product.unwrap_or_default().to_owned(),
            version: version.map(str::to_owned),
            ..SeriesKey::default()
        };
        *counts.entry((key, finding.kind.label())).or_default() += 1;
    }
    Ok(counts)
}

//! What distorts the figures: one session that sets them, and values that no manifest lists.

use futures_util::future::try_join_all;
use serde_json::Value;

use super::finding::{Finding, Kind};
use super::window::Window;
use crate::analytics::{Batch, Dimension, Largest, Moments, Summary};
use crate::store::StoreError;
use crate::verdicts::contrast::FEWEST_DEPLOYMENTS;
use crate::verdicts::significance;
use crate::verdicts::wording::{counted, percent};

/// Among fewer sessions, or in a smaller total, one may well have most of it.
const FEWEST_SESSIONS: u64 = 10;
const LEAST_TOTAL: u64 = 1000;

/// The dimensions in which an unlisted value becomes `other`, each with its noun and its cure.
const UNLISTED: [(&str, &str, &str); 3] = [
    ("product", "product", "The collector needs its manifest."),
    ("model", "model", "A new manifest is due."),
    ("gpuName", "GPU", "A newer collector may know it."),
];

/// New models spread over weeks, so a week is compared with those before it.
const UNLISTED_DAYS: i64 = 7;
const UNLISTED_SHARE: f64 = 0.05;
const UNLISTED_GROWTH: f64 = 1.5;
const UNLISTED_P: f64 = 0.003;

pub(super) async fn find(window: &Window<'_>) -> Result<Vec<Finding>, StoreError> {
    let (plausible, implausible) = (window.whole().plausible(), window.whole().implausible());
    let sides = window.split(UNLISTED_DAYS).map(|side| side.plausible());
    let dimensions = UNLISTED.map(|(name, ..)| [Dimension::built_in(name).clone()]);
    let batch = Batch::new(window.store);
    let (largest, left_out) =
        (batch.scan().largest(&plausible), batch.scan().summary(&implausible));
    let mut breakdowns = Vec::new();
    for by in &dimensions {
        breakdowns.extend(sides.each_ref().map(|side| batch.scan().breakdown(side, by)));
    }
    let (largest, left_out, breakdowns, ()) =
        tokio::join!(largest, left_out, try_join_all(breakdowns), batch.run());

    let mut findings = Vec::from_iter(dominant(window, largest?, left_out?.totals.sessions as u64));
    for ((dimension, noun, cure), sides) in UNLISTED.into_iter().zip(breakdowns?.chunks(2)) {
        let sides = [&sides[0], &sides[1]].map(|rows| unlisted(rows));
        let [before, after] = sides.map(|side| side.sum / side.count);
        if sides[1].sum >= FEWEST_DEPLOYMENTS as f64
            && after >= UNLISTED_SHARE
            && after >= UNLISTED_GROWTH * before
            && significance::of_events(&[sides]) <= UNLISTED_P
        {
            let summary = format!(
                "Deployments whose {noun} is kept as \"other\" grew from {} to {} in the week to {} \
                 ({} of {}). {cure}",
                percent(before),
                percent(after),
                window.last,
                sides[1].sum,
                sides[1].count,
            );
            let link = window.link("", &[(dimension, "other")]);
            findings.push(Finding::new(Kind::UnlistedGrowing, &[dimension], summary, link));
        }
    }
    Ok(findings)
}

fn dominant(window: &Window, amounts: [Largest; 3], implausible: u64) -> Vec<Finding> {
    let mut findings = Vec::new();
    if implausible > 0 {
        let sessions = counted(implausible, "session");
        let summary = format!(
            "{sessions} reported usage that cannot be true for so short a life. The pages and the \
             verdicts leave that out, and unfiltered API calls and exports do not."
        );
        findings.push(Finding::new(
            Kind::ImplausibleSessions,
            &[],
            summary,
            window.link("data", &[]),
        ));
    }
    // Sessions cannot be sorted by tokens, and the one with most tokens is among the busiest.
    let figures = [("request", "requests"), ("error", "errors"), ("generated token", "requests")];
    for (Largest { sessions, total, largest }, (noun, sort)) in amounts.into_iter().zip(figures) {
        if sessions.max(amounts[0].sessions) >= FEWEST_SESSIONS
            && total >= LEAST_TOTAL
            && largest > total / 2
        {
            let (share, all) = (percent(largest as f64 / total as f64), counted(total, noun));
            let summary = format!("One session has {share} of all {all} since {}.", window.first);
            let link = window.link("sessions", &[("view.sort", sort)]);
            findings.push(Finding::new(
                Kind::DominantSession,
                &[&noun.replace(' ', "_")],
                summary,
                link,
            ));
        }
    }
    findings
}

/// The deployments that named a value, as events if it was unlisted.
fn unlisted(rows: &[(Vec<Value>, Summary)]) -> Moments {
    let mut all = Moments::default();
    for (key, summary) in rows.iter().filter(|(key, _)| !key[0].is_null()) {
        let count = summary.totals.deployments as f64;
        let sum = if key[0] == "other" { count } else { 0.0 };
        all = all.plus(Moments { count, sum, squares: sum });
    }
    all
}

//! Reports that the collector refuses, or that no longer come.

use std::collections::BTreeMap;

use super::finding::{Finding, Kind};
use super::window::{RECENT_DAYS, Window};
use crate::analytics::{Batch, Dimension, Scan};
use crate::session::{Day, Days};
use crate::store::{StoreError, note_counts};
use crate::verdicts::wording::counted;

/// Fewer refusals for one reason are somebody trying the address out.
const FEWEST_REFUSALS: i64 = 10;

/// Fewer sessions come and go without meaning anything.
const FEWEST_SESSIONS: i64 = 5;

pub(super) async fn refused(window: &Window<'_>, last: Day) -> Result<Vec<Finding>, StoreError> {
    let first = Day(last.0 + 1 - RECENT_DAYS);
    let (days, mut filter) = (Days { from: Some(first), to: Some(last) }, window.filter.clone());
    let (products, versions) = (filter.take("product"), filter.take("version"));
    window.store.flush_notes().await;
    let notes = Scan::alone(window.store)
        .read(async move |snapshot| note_counts(snapshot, days, &products, &versions).await);
    let mut by_reason = BTreeMap::<_, i64>::new();
    for note in notes.await?.rows.into_iter().filter(|note| note.refused) {
        *by_reason.entry(note.reason).or_default() += note.times;
    }
    let recent = Window { first, last, filter: window.filter.clone(), store: window.store };
    let frequent = by_reason.into_iter().filter(|(_, times)| *times >= FEWEST_REFUSALS);
    let finding = |(reason, times): (String, i64)| {
        let reports = counted(times as u64, "report");
        let summary = format!("{reports} were refused as {reason} since {first}, and are lost.");
        Finding::new(Kind::ReportsRefused, &[&reason], summary, recent.link("data", &[]))
    };
    Ok(frequent.map(finding).collect())
}

/// A product of which nothing is live: it has sent nothing for over a day, or most of its recent
/// sessions went silent.
pub(super) async fn stopped(window: &Window<'_>, today: Day) -> Result<Vec<Finding>, StoreError> {
    let since = Day(today.0 + 1 - RECENT_DAYS);
    let filters = [window.whole(), window.over(since, today)];
    let (batch, by) = (Batch::new(window.store), [Dimension::built_in("product").clone()]);
    let [all, recent] = filters.each_ref().map(|filter| batch.scan().breakdown(filter, &by));
    let (all, recent, ()) = tokio::join!(all, recent, batch.run());
    let (mut all, recent, mut findings) = (all?, recent?, Vec::new());
    all.retain(|(_, summary)| summary.live == 0 && summary.totals.sessions >= FEWEST_SESSIONS);
    for (key, summary) in all {
        let product = key[0].as_str().unwrap_or_default();
        let sessions = |count: i64| counted(count as u64, "session");
        let evidence = match recent.iter().find(|(recent, _)| *recent == key) {
            None => format!(
                "none has come since before {since}, after {} from {} on",
                sessions(summary.totals.sessions),
                window.first,
            ),
            Some((_, of)) if of.silent >= FEWEST_SESSIONS && of.silent > of.exited => {
                format!("{} stopped reporting since {since}, and none is live", sessions(of.silent))
            }
            Some(_) => continue,
        };
        let summary = format!("Reports from {product} no longer arrive: {evidence}.");
        let link = window.link("sessions", &[("product", product)]);
        findings.push(Finding::new(Kind::ReportsStopped, &[product], summary, link));
    }
    findings.sort_by(|a, b| a.id.cmp(&b.id));
    Ok(findings)
}

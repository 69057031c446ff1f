//! Reports of days before a session's last, which a file or another collector's slow clock brings.
//!
//! Each stored day includes the days before it. So a report that its own day already includes
//! changes nothing, and one that the next day includes changes no later day.

use std::ops::Range;

use super::StoreError;
use super::connection::Connection;
use super::days::{self, DayRow, Edge};
use crate::session::{Day, Session};

/// Gives each stored session those of its earlier days that a merge with the incoming one needs.
pub(super) async fn load_affected_days(
    transaction: &mut Connection,
    pairs: impl Iterator<Item = (&mut Session, &Session)>,
) -> Result<(), StoreError> {
    let mut pairs = Vec::from_iter(pairs.filter(|pair| !own_days(pair).is_empty()));
    if pairs.is_empty() {
        return Ok(());
    }
    let rows = days::read(transaction, &ranges(&pairs, own_days)).await?;
    restore(&mut pairs, &rows);

    pairs.retain(|(stored, incoming)| {
        let mut earlier = incoming.history.days().filter(|(day, _)| *day < stored.last_day());
        !earlier.all(|(day, usage)| stored.history.on(day).is_some_and(|held| held.includes(usage)))
    });
    let earlier_days = |pair: &Pair| Day::BASELINE.0..own_days(pair).start;
    let rows = days::read_edges(transaction, &ranges(&pairs, earlier_days), Edge::Last).await?;
    restore(&mut pairs, &rows);

    let later_days = |pair: &Pair| own_days(pair).end..pair.0.last_day().0;
    let rows = days::read_edges(transaction, &ranges(&pairs, later_days), Edge::First).await?;
    let mut is_settled = vec![false; pairs.len()];
    for row in rows {
        is_settled[row.session] =
            row.usage().is_ok_and(|next| next.includes(pairs[row.session].1.usage()));
    }
    let mut is_settled = is_settled.into_iter();
    pairs.retain(|_| is_settled.next() == Some(false));
    let rows = days::read(transaction, &ranges(&pairs, later_days)).await?;
    restore(&mut pairs, &rows);
    Ok(())
}

/// A stored session, and what has come for it.
type Pair<'a, 'b> = (&'a mut Session, &'b Session);

/// The days of the incoming session that lie before the stored one's last.
fn own_days((stored, incoming): &Pair) -> Range<i64> {
    let first = incoming.history.first_day().unwrap_or(incoming.last_day());
    first.0..(incoming.last_day().0 + 1).min(stored.last_day().0)
}

fn ranges<'b>(
    pairs: &[Pair<'_, 'b>],
    days: impl Fn(&Pair) -> Range<i64>,
) -> Vec<(&'b str, Range<i64>)> {
    pairs.iter().map(|pair| (pair.1.id.as_str(), days(pair))).collect()
}

/// A row that cannot be read counts as missing, so that a backup's copy of it takes its place.
fn restore(pairs: &mut [Pair], rows: &[DayRow]) {
    for row in rows {
        if let Ok(usage) = row.usage() {
            pairs[row.session].0.history.restore(row.day, usage);
        }
    }
}

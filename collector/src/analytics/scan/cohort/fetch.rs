//! Fetches a cohort's history and facts: from its segments, or else from its sessions' rows.

use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;

use super::{Cohort, Context, Facts, History};
use crate::analytics::scan::source::{Origin, RowRef, Rows, Source};
use crate::analytics::segment::{self, Keys, Kind};
use crate::session::Day;
use crate::store::days::{self, Edge};
use crate::store::{PARTITION_SLOTS, Param, Slot, StoreError};

/// Rows of history in a daily frame: from segments, and decoded from the `days` table.
const STORED_DAYS: i64 = if cfg!(test) { 16 } else { 65_536 };
const DECODED_DAYS: i64 = if cfg!(test) { 8 } else { 2048 };

impl<'s> Cohort<'s> {
    /// Cuts `days` into ranges whose history fits in a frame.
    pub(super) fn windows(&self, days: Range<i64>) -> Result<Vec<Range<i64>>, StoreError> {
        let (of, wanted) = ((self.context.partition, Kind::History), days.clone());
        let (counts, limit) = self.context.snapshot.read(async |from| match &self.uncompacted {
            Some(sessions) => {
                let ids = Param::all(sessions.iter().map(|(_, session)| &session.id));
                Ok((days::count_by_day(from, ids, wanted).await?, DECODED_DAYS))
            }
            None => {
                let headers = segment::headers(from, of, wanted.start, wanted).await?;
                Ok((headers.iter().map(|one| (one.day, one.rows as i64)).collect(), STORED_DAYS))
            }
        })?;
        let (mut windows, mut start, mut held) = (Vec::new(), days.start, 0);
        for of_day in counts.chunk_by(|a, b| a.0 == b.0) {
            let (day, rows) = (of_day[0].0, of_day.iter().map(|(_, rows)| rows).sum::<i64>());
            if held > 0 && held + rows > limit {
                windows.push(start..day);
                (start, held) = (day, 0);
            }
            held += rows;
        }
        windows.push(start..days.end);
        Ok(windows)
    }

    /// Has at least the last row within `days` of each session that reported after them.
    pub(super) fn latest_within(&self, days: Range<i64>) -> Result<History, StoreError> {
        self.history(days, Some(Edge::Last))
    }

    /// Every row within `days` or, with an edge, at least those at that edge.
    pub(super) fn history(
        &self,
        days: Range<i64>,
        edge: Option<Edge>,
    ) -> Result<History, StoreError> {
        let Context { snapshot, partition, .. } = self.context;
        if days.is_empty() {
            return Ok(Vec::new());
        }
        let Some(sessions) = &self.uncompacted else {
            let (of, needed_from) =
                ((partition, Kind::History), edge.map_or(days.start, |_| days.end));
            let found = snapshot
                .read(async |from| segment::with_keys(from, of, needed_from, days).await)?;
            let source = |(header, keys): (segment::Header, _)| {
                (header.day, Source::new(keys, Origin::Stored(header.id)))
            };
            return Ok(found.into_iter().map(source).collect());
        };
        let wanted = sessions.iter().map(|(_, session)| {
            let has_earlier_days = Day::of(session.state.first_seen_ms) < session.last_day();
            let end =
                if has_earlier_days { days.end.min(session.last_day().0) } else { days.start };
            (session.id.as_str(), days.start..end)
        });
        let wanted = Vec::from_iter(wanted);
        let mut by_day = BTreeMap::<i64, (Keys, Vec<_>)>::new();
        for row in snapshot.read(async |from| match edge {
            Some(edge) => days::read_edges(from, &wanted, edge).await,
            None => days::read(from, &wanted).await,
        })? {
            let (slot, session) = &sessions[row.session];
            if let Some(usage) =
                snapshot.unless_damaged(row.usage().map_err(|_| session.id.clone()))
            {
                let (keys, usages) = by_day.entry(row.day.0).or_default();
                keys.slots.push(*slot);
                usages.push(*usage);
            }
        }
        let source = |(day, (keys, usages))| (day, Source::new(keys, Origin::History(usages)));
        Ok(by_day.into_iter().map(source).collect())
    }

    pub(super) fn facts_of(&self, slots: &[Slot]) -> Result<Rows<'s>, StoreError> {
        let (sources, by_slot) = match self.facts.get() {
            Some(facts) => facts,
            None => {
                let facts = self.find_facts()?;
                self.facts.get_or_init(|| facts)
            }
        };
        let refs = slots.iter().map(|slot| by_slot[usize::from(*slot)]).collect();
        Ok(Rows::new(self.context.snapshot, sources.clone(), refs))
    }

    fn find_facts(&self) -> Result<Facts, StoreError> {
        let Context { snapshot, partition, .. } = self.context;
        let mut oldest_first = Vec::new();
        if let Some(sessions) = &self.uncompacted {
            let slots = sessions.iter().map(|(slot, _)| *slot).collect();
            oldest_first.push((slots, Origin::Facts(sessions.clone())));
        } else {
            let of = (partition, Kind::Facts);
            let found =
                snapshot.read(async |from| segment::with_keys(from, of, 0, days::ALL).await)?;
            let found = found.into_iter().rev();
            oldest_first
                .extend(found.map(|(header, keys)| (keys.slots, Origin::Stored(header.id))));
        }
        let (mut sources, mut by_slot) = (Vec::new(), vec![RowRef::NONE; PARTITION_SLOTS]);
        for (source, (slots, origin)) in (0..).zip(oldest_first) {
            for (row, slot) in (0..).zip(slots) {
                by_slot[usize::from(slot)] = RowRef { source, row };
            }
            sources.push(Source::new(Keys::default(), origin));
        }
        Ok((Rc::new(sources), by_slot))
    }
}

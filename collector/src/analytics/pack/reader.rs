//! Every session as it stood at one moment, a pack at a time, in memory that does not grow.

use std::collections::VecDeque;
use std::sync::Arc;

use foldhash::HashMap;

use super::build::Builder;
use super::{Cache, Column, LOOSE, Pack, Piece, SLOTS, Span, Stale};
use crate::store::connection::Connection;
use crate::store::rows::{self, Member};
use crate::store::sql::{Param, Row, Sql};
use crate::store::{Database, StoreError};

/// Sessions whose packs one statement fetches.
const FETCHED_SLOTS: usize = 2 * SLOTS;

pub(crate) struct Packs<'a> {
    cache: &'a Cache,
    pub(crate) snapshot: Connection,
    columns: Vec<Column>,
    span: Span,
    /// Loose sessions come first, since each makes a slot of a stored pack stale.
    loose: Option<Loose>,
    /// Without their columns, newest first.
    waiting: VecDeque<Pack>,
    fetched: VecDeque<Pack>,
}

#[derive(Default)]
struct Loose {
    found: VecDeque<Member>,
    last_found: Option<Member>,
    /// Each stored pack's position in `waiting`.
    positions: HashMap<i64, usize>,
}

impl<'a> Packs<'a> {
    /// It may leave out sessions that did not report in `span`.
    pub(crate) async fn open(
        database: &'a Database,
        mut columns: Vec<Column>,
        span: Span,
    ) -> Result<Self, StoreError> {
        columns.sort_by_cached_key(Column::name);
        columns.dedup_by_key(|column| column.name());
        let mut snapshot = database.begin_snapshot().await?;
        let select = "SELECT id, slots, stale FROM packs WHERE last_day >= ? AND first_day <= ? \
                      ORDER BY last_day DESC, made_ms DESC";
        let select = Sql::new(select, [span.first.into(), span.last.into()]);
        let read = |row: &mut Row| {
            let (id, slots) = (row.take()?, row.take::<i64>()? as usize);
            let stale = Stale(row.take::<Option<_>>()?.unwrap_or_default());
            Ok(Pack { id, slots, stale, pieces: Default::default() })
        };
        let waiting = VecDeque::from(snapshot.fetch_as(select, read).await?);
        let positions = waiting.iter().zip(0..).map(|(pack, at)| (pack.id, at)).collect();
        let loose = Some(Loose { positions, ..Loose::default() });
        Ok(Self {
            cache: &database.columns,
            snapshot,
            columns,
            span,
            loose,
            waiting,
            fetched: VecDeque::new(),
        })
    }

    pub(crate) async fn next(&mut self) -> Result<Option<Pack>, StoreError> {
        // With every column cached, nothing else here would let a report have the thread.
        tokio::task::yield_now().await;
        if let Some(pack) = self.pack_some_loose().await? {
            return Ok(Some(pack));
        }
        if self.fetched.is_empty() {
            let (mut packs, mut slots) = (Vec::new(), 0);
            while slots < FETCHED_SLOTS
                && let Some(pack) = self.waiting.pop_front()
            {
                if pack.stale.count() < pack.slots {
                    slots += pack.slots;
                    packs.push(pack);
                }
            }
            self.fill(&mut packs, self.columns.clone()).await?;
            self.fetched = packs.into();
        }
        Ok(self.fetched.pop_front())
    }

    /// For a query that wants the ids of few packs: they are the widest column.
    pub(crate) async fn add_ids(&mut self, pack: &mut Pack) -> Result<(), StoreError> {
        if pack.pieces(&Column::Ids).is_empty() {
            self.fill(std::slice::from_mut(pack), vec![Column::Ids]).await?;
        }
        Ok(())
    }

    async fn fill(
        &mut self,
        packs: &mut [Pack],
        mut columns: Vec<Column>,
    ) -> Result<(), StoreError> {
        columns.retain(|column| {
            let cached = packs.iter().map(|pack| self.cache.get(pack.id, column, self.span));
            let Some(cached) = cached.collect::<Option<Vec<_>>>() else {
                return true;
            };
            for (pack, pieces) in packs.iter_mut().zip(cached) {
                pack.pieces.insert(column.name(), pieces);
            }
            false
        });
        if columns.is_empty() {
            return Ok(());
        }
        let mut found = fetch(&mut self.snapshot, packs, &columns, self.span).await?;
        for pack in packs {
            for column in &columns {
                let pieces = Arc::from(found.remove(&(pack.id, column.name())).unwrap_or_default());
                self.cache.keep(pack.id, column, self.span, &pieces);
                pack.pieces.insert(column.name(), pieces);
            }
        }
        Ok(())
    }

    async fn pack_some_loose(&mut self) -> Result<Option<Pack>, StoreError> {
        let Some(loose) = &mut self.loose else {
            return Ok(None);
        };
        if loose.found.is_empty() {
            let after = loose.last_found.as_ref();
            loose.found = rows::members(&mut self.snapshot, &[LOOSE], after, SLOTS).await?.into();
            loose.last_found = loose.found.back().cloned();
        }
        if loose.found.is_empty() {
            self.loose = None;
            return Ok(None);
        }
        let some = Vec::from_iter(loose.found.drain(..loose.found.len().min(rows::WHOLE_SESSIONS)));
        let mut builder = Builder::of(self.columns.iter().cloned().chain([Column::Ids]));
        for stored in builder.add(&mut self.snapshot, &some, &self.span.earlier_days()).await? {
            if let Some(place) = stored.place
                && let Some(&position) = loose.positions.get(&place.pack())
            {
                self.waiting[position].stale.add(place.slot());
            }
        }
        Ok(Some(builder.finish()?))
    }
}

/// By pack and column.
async fn fetch(
    snapshot: &mut Connection,
    packs: &[Pack],
    columns: &[Column],
    span: Span,
) -> Result<HashMap<(i64, String), Vec<Piece>>, StoreError> {
    let select = "SELECT pack, name, first_day, until_day, data FROM pack_columns WHERE pack";
    let mut select = Sql::any_of(select, packs.iter().map(|pack| pack.id.into()).collect(), "");
    let names = columns.iter().map(|column| column.name().into()).collect();
    select.append(Sql::any_of("AND name", names, ""));
    let days = span.needs().into_iter().flat_map(|(a, b)| [a, b]).map(Param::from);
    let is_needed = "AND (first_day <= ? AND until_day > ? OR first_day <= ? AND until_day > ?)";
    select.append(Sql::new(is_needed, Vec::from_iter(days)));
    let mut found = HashMap::<_, Vec<_>>::default();
    for mut row in snapshot.fetch(select).await? {
        let pieces = found.entry((row.take()?, row.take()?)).or_default();
        pieces.push(Piece { first_day: row.take()?, until_day: row.take()?, data: row.take()? });
    }
    Ok(found)
}

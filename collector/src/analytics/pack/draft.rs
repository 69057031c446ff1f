//! One new pack: drafted from a snapshot, and then stored with its sessions moved into it.
//!
//! Reports go on meanwhile, and other collectors may draft the same sessions. So a session moves
//! only if its revision is still the one that was drafted.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::build::Builder;
use super::{Pack, Place, SLOTS, Stale};
use crate::session::Day;
use crate::store::connection::Connection;
use crate::store::rows::{self, EarlierDays};
use crate::store::sql::{Param, Sql};
use crate::store::{Database, StoreError};

/// Sessions with long histories close a pack early, so that building one takes little memory.
const PACK_BYTES: usize = 4 << 20;

/// A pack that is not yet stored.
pub(crate) struct Draft {
    pub(super) pack: Pack,
    /// By id: its slot, and the revision that the slot holds.
    members: BTreeMap<String, (usize, i64)>,
    first_day: Day,
    last_day: Day,
    is_small: bool,
}

impl Database {
    pub(crate) async fn adopt(&self, draft: &Draft) -> Result<(), StoreError> {
        let storing = self.write(|| async {
            let mut transaction = self.begin_write().await?;
            draft.store(&mut transaction, self.now_ms()).await?;
            transaction.commit().await
        });
        storing.await
    }

    pub(crate) async fn draft(&self, sources: &[i64]) -> Result<Option<Draft>, StoreError> {
        let mut snapshot = self.begin_snapshot().await?;
        let mut candidates = rows::members(&mut snapshot, sources, None, SLOTS).await?;
        // A pack of one day's sessions is passed over by the most queries.
        if let Some(middle) = candidates.get(SLOTS / 2).map(|member| member.last_day) {
            candidates.retain(|member| member.last_day <= middle);
        }
        let (mut builder, mut members) = (Builder::of_all_columns(), BTreeMap::new());
        let (mut first_day, mut last_day) = (Day(i64::MAX), Day::FIRST);
        for some in candidates.chunks(rows::WHOLE_SESSIONS) {
            for stored in builder.add(&mut snapshot, some, &[EarlierDays::All]).await? {
                let (session, slot) = (stored.session, members.len());
                for (day, _) in session.history.days().filter(|(day, _)| *day != Day::BASELINE) {
                    (first_day, last_day) = (first_day.min(day), last_day.max(day));
                }
                members.insert(session.id, (slot, stored.revision));
            }
            if builder.bytes >= PACK_BYTES {
                break;
            }
        }
        snapshot.commit().await?;
        let is_small = builder.slots < SLOTS / 2 && builder.bytes < PACK_BYTES / 2;
        let draft = Draft { pack: builder.finish()?, members, first_day, last_day, is_small };
        Ok(Some(draft).filter(|draft| !draft.members.is_empty()))
    }
}

impl Draft {
    async fn store(&self, transaction: &mut Connection, now_ms: i64) -> Result<(), StoreError> {
        let id = rand::random_range(1..i64::MAX / SLOTS as i64);
        let (moving, left) = self.lock_unchanged(transaction).await?;
        if moving.is_empty() {
            return Ok(());
        }
        let mut stale = Stale::default();
        let changed = self.members.iter().filter(|(id, _)| !moving.contains_key(*id));
        changed.for_each(|(_, (slot, _))| stale.add(*slot));

        let moving = Vec::from_iter(moving);
        for some in moving.chunks(rows::WHOLE_SESSIONS) {
            transaction.execute(move_to(id, some)).await?;
        }
        mark_stale(transaction, left).await?;

        let row = vec![
            id.into(),
            now_ms.into(),
            (self.pack.slots as i64).into(),
            self.is_small.into(),
            self.first_day.0.into(),
            self.last_day.0.into(),
            Param::Bytes(Some(stale.0).filter(|bits| !bits.is_empty())),
        ];
        let table = "packs (id, made_ms, slots, is_small, first_day, last_day, stale)";
        transaction.insert(table, vec![row], "").await?;
        let mut rows = Vec::new();
        for (name, pieces) in &self.pack.pieces {
            rows.extend(pieces.iter().map(|piece| {
                let (first, until) = (piece.first_day.into(), piece.until_day.into());
                vec![id.into(), name.as_str().into(), first, until, piece.data.clone().into()]
            }));
        }
        let table = "pack_columns (pack, name, first_day, until_day, data)";
        transaction.insert(table, rows, "").await.map(drop)
    }

    /// The slots of the members that are as they were packed, and the places that those leave.
    async fn lock_unchanged(
        &self,
        transaction: &mut Connection,
    ) -> Result<(HashMap<String, usize>, Vec<Place>), StoreError> {
        let (mut unchanged, mut left) = (HashMap::default(), Vec::new());
        let locking = format!("ORDER BY id {}", transaction.dialect().for_update());
        for ids in Vec::from_iter(self.members.keys()).chunks(256) {
            let select = "SELECT id, revision, place FROM sessions WHERE id";
            let ids = ids.iter().map(|id| id.as_str().into()).collect();
            for mut row in transaction.fetch(Sql::any_of(select, ids, &locking)).await? {
                let (id, revision): (String, i64) = (row.take()?, row.take()?);
                if let Some(&(slot, packed)) = self.members.get(&id)
                    && packed == revision
                {
                    unchanged.insert(id, slot);
                    left.extend(row.take::<Option<_>>()?.map(Place));
                }
            }
        }
        Ok((unchanged, left))
    }
}

/// One statement for several sessions, of the few lengths that `Sql::any_of` makes.
fn move_to(pack: i64, sessions: &[(String, usize)]) -> Sql {
    let update = "UPDATE sessions SET revision = revision + 1, pack = ?, place = CASE id";
    let mut update = Sql::new(update, [pack.into()]);
    for (id, slot) in sessions.iter().cycle().take(sessions.len().next_power_of_two()) {
        let place = Place::new(pack, *slot).0;
        update
            .append(Sql::new("WHEN ? THEN CAST(? AS BIGINT)", [id.as_str().into(), place.into()]));
    }
    let ids = sessions.iter().map(|(id, _)| id.as_str().into()).collect();
    update.append(Sql::any_of("END WHERE id", ids, ""));
    update
}

/// Takes these copies of sessions out of every answer.
pub(crate) async fn mark_stale(
    transaction: &mut Connection,
    places: Vec<Place>,
) -> Result<(), StoreError> {
    let mut by_pack = BTreeMap::<i64, Vec<usize>>::new();
    for place in places {
        by_pack.entry(place.pack()).or_default().push(place.slot());
    }
    if by_pack.is_empty() {
        return Ok(());
    }
    let locking = format!("ORDER BY id {}", transaction.dialect().for_update());
    let ids = by_pack.keys().map(|id| Param::from(*id)).collect();
    let select = Sql::any_of("SELECT id, stale FROM packs WHERE id", ids, &locking);
    for mut row in transaction.fetch(select).await? {
        let id: i64 = row.take()?;
        let mut stale = Stale(row.take::<Option<_>>()?.unwrap_or_default());
        by_pack.remove(&id).into_iter().flatten().for_each(|slot| stale.add(slot));
        let update = "UPDATE packs SET stale = ? WHERE id = ?";
        transaction.execute(Sql::new(update, [stale.0.into(), id.into()])).await?;
    }
    Ok(())
}

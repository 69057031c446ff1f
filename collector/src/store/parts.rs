//! The `parts` that sessions share.

use std::collections::{BTreeMap, BTreeSet};

use super::connection::Connection;
use super::sql::{Row, Sql};
use super::{Database, StoreError};
use crate::session::{Day, Document, Part, PartId, Session};

pub(crate) type Parts = BTreeMap<PartId, Part>;

/// Stores the parts that sessions have just taken up, and marks them as used today.
pub(crate) async fn save(
    transaction: &mut Connection,
    mut parts: Parts,
    today: Day,
) -> Result<(), StoreError> {
    if parts.is_empty() {
        return Ok(());
    }
    let select = any_of("SELECT id, used_day FROM parts", parts.keys());
    for mut row in transaction.fetch(select).await? {
        let id = PartId(row.take()?);
        if Day(row.take()?) >= today {
            parts.remove(&id);
        }
    }
    let row = |(id, part): (PartId, Part)| {
        let kind = serde_json::to_string(&part.kind)?;
        Ok(vec![id.0.into(), today.0.into(), kind.into(), part.document.text().into()])
    };
    let rows = parts.into_iter().map(row).collect::<Result<_, StoreError>>()?;
    let mark = "ON CONFLICT (id) DO UPDATE SET used_day = excluded.used_day";
    transaction.insert("parts (id, used_day, kind, document)", rows, mark).await.map(drop)
}

/// Gives each session the parts that it names.
pub(crate) async fn load(
    connection: &mut Connection,
    sessions: &mut [Session],
) -> Result<(), StoreError> {
    load_where(connection, &mut Vec::from_iter(sessions), |_| true).await
}

pub(crate) async fn load_where(
    connection: &mut Connection,
    sessions: &mut [&mut Session],
    is_wanted: impl Fn(PartId) -> bool,
) -> Result<(), StoreError> {
    let named = sessions.iter().flat_map(|session| session.state.part_ids());
    let ids: BTreeSet<PartId> = named.flatten().filter(|id| is_wanted(*id)).collect();
    if ids.is_empty() {
        return Ok(());
    }
    let select = any_of("SELECT id, kind, document FROM parts", &ids);
    let parts = Parts::from_iter(connection.fetch_as(select, read).await?);
    for session in sessions {
        let ids = session.state.part_ids().into_iter().flatten();
        let found = ids.filter_map(|id| Some((id, parts.get(&id)?.clone())));
        session.parts = found.collect();
    }
    Ok(())
}

/// The next `limit` parts that no session has taken up since `idle_since`.
pub(crate) async fn idle(
    database: &Database,
    idle_since: Day,
    after: PartId,
    limit: usize,
) -> Result<BTreeSet<PartId>, StoreError> {
    let select =
        format!("SELECT id FROM parts WHERE used_day < ? AND id > ? ORDER BY id LIMIT {limit}");
    let select = Sql::new(select, [idle_since.0.into(), after.0.into()]);
    Ok(BTreeSet::from_iter(database.query(select, |row| row.take().map(PartId)).await?))
}

/// Removes the parts among `ids` that have still not been taken up since `idle_since`.
pub(crate) async fn remove(
    transaction: &mut Connection,
    ids: &[PartId],
    idle_since: Day,
) -> Result<(), StoreError> {
    let mut delete = any_of("DELETE FROM parts", ids);
    delete.append(Sql::new("AND used_day < ?", [idle_since.0.into()]));
    transaction.execute(delete).await.map(drop)
}

fn any_of<'a>(statement: &str, ids: impl IntoIterator<Item = &'a PartId>) -> Sql {
    let ids = ids.into_iter().map(|id| id.0.into()).collect();
    Sql::any_of(&format!("{statement} WHERE id"), ids, "")
}

fn read(row: &mut Row) -> Result<(PartId, Part), StoreError> {
    let id = PartId(row.take()?);
    let (kind, document) =
        (serde_json::from_str(&row.take::<String>()?)?, Document::stored(row.take()?));
    Ok((id, Part { kind, document }))
}

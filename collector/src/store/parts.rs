//! The `parts` that sessions share.

use std::collections::{BTreeMap, BTreeSet};

use super::connection::Connection;
use super::sql::{Row, Sql};
use super::{Store, StoreError};
use crate::session::{Day, Document, METRIC_PREFIX, Part, PartId, PartKind, Session};

pub(crate) type Parts = BTreeMap<PartId, Part>;

const PARTS_PER_STATEMENT: usize = 256;

/// Stores the parts that sessions have just begun to use, and marks them as used today.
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
    let mark = "ON CONFLICT (id) DO UPDATE SET used_day = excluded.used_day, kind = excluded.kind, \
                document = excluded.document";
    transaction.insert("parts (id, used_day, kind, document)", rows, mark).await.map(drop)
}

/// Those of `ids` that are there and can be read. What a missing one says is unknown.
pub(crate) async fn read(
    connection: &mut Connection,
    ids: BTreeSet<PartId>,
) -> Result<Parts, StoreError> {
    let mut parts = Parts::new();
    for ids in Vec::from_iter(ids).chunks(PARTS_PER_STATEMENT) {
        let rows = connection.fetch(any_of("SELECT id, kind, document FROM parts", ids)).await?;
        parts.extend(rows.into_iter().filter_map(|mut row| read_row(&mut row).ok()));
    }
    Ok(parts)
}

/// Gives each session the parts that it names.
pub(crate) async fn load(
    connection: &mut Connection,
    sessions: &mut [Session],
) -> Result<(), StoreError> {
    let named = sessions.iter().flat_map(|session| session.state.part_ids()).flatten();
    let parts = read(connection, named.collect()).await?;
    for session in sessions {
        let ids = session.state.part_ids().into_iter().flatten();
        session.parts = ids.filter_map(|id| Some((id, parts.get(&id)?.clone()))).collect();
    }
    Ok(())
}

impl Store {
    /// The dimension of each declared peak and choice that any session has.
    pub(crate) async fn metric_dimensions(&self) -> Result<BTreeSet<String>, StoreError> {
        let select = "SELECT id, kind, document FROM parts WHERE kind = ?";
        let select = Sql::new(select, [serde_json::to_string(&PartKind::Details)?.into()]);
        let mut names = BTreeSet::new();
        for (_, part) in
            self.database.query(select, |row| Ok(read_row(row).ok())).await?.iter().flatten()
        {
            part.for_each_fact(|name, _| {
                names.extend(name.starts_with(METRIC_PREFIX).then(|| name.to_owned()));
            });
        }
        Ok(names)
    }

    /// The next `limit` parts that no session has begun to use since `idle_since`.
    pub(crate) async fn idle_parts(
        &self,
        idle_since: Day,
        after: PartId,
        limit: usize,
    ) -> Result<BTreeSet<PartId>, StoreError> {
        let select =
            format!("SELECT id FROM parts WHERE used_day < ? AND id > ? ORDER BY id LIMIT {limit}");
        let select = Sql::new(select, [idle_since.0.into(), after.0.into()]);
        Ok(BTreeSet::from_iter(self.database.query(select, |row| row.take().map(PartId)).await?))
    }

    /// Removes those of `ids` that have still been idle since `idle_since`.
    pub(crate) async fn remove_parts(
        &self,
        ids: &[PartId],
        idle_since: Day,
    ) -> Result<(), StoreError> {
        let database = &self.database;
        for ids in ids.chunks(PARTS_PER_STATEMENT) {
            let removing = database.write(|| async {
                let mut transaction = database.begin_write().await?;
                let mut delete = any_of("DELETE FROM parts", ids);
                delete.append(Sql::new("AND used_day < ?", [idle_since.0.into()]));
                transaction.execute(delete).await?;
                transaction.commit().await
            });
            removing.await?;
        }
        Ok(())
    }
}

fn any_of<'a>(statement: &str, ids: impl IntoIterator<Item = &'a PartId>) -> Sql {
    let ids = ids.into_iter().map(|id| id.0.into()).collect();
    Sql::any_of(&format!("{statement} WHERE id"), ids, "")
}

fn read_row(row: &mut Row) -> Result<(PartId, Part), StoreError> {
    let (id, kind) = (PartId(row.take()?), serde_json::from_str(&row.take::<String>()?)?);
    let document: String = row.take()?;
    serde_json::from_str::<serde::de::IgnoredAny>(&document)?;
    Ok((id, Part { kind, document: Document::stored(document) }))
}

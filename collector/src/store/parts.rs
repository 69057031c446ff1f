//! The `parts` that sessions share, and the `facts` by which they are filtered and grouped.

use std::collections::{BTreeMap, BTreeSet};

use super::StoreError;
use super::connection::Connection;
use super::sql::{Param, Row, Sql};
use crate::session::{Day, Part, PartId, PartKind, Session};

pub(super) type Parts = BTreeMap<PartId, Part>;

/// The column of `sessions` that names a part of this kind.
pub(super) fn column(kind: PartKind) -> &'static str {
    match kind {
        PartKind::System => "system_part",
        PartKind::Llm => "llm_part",
        PartKind::VisualGen => "visual_gen_part",
        PartKind::Exit => "exit_part",
    }
}

/// Stores the parts that sessions have just taken up, and marks them as used today.
pub(super) async fn save(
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
    let (mut part_rows, mut fact_rows) = (Vec::new(), Vec::new());
    for (id, part) in &parts {
        let (kind, document) = (serde_json::to_string(&part.kind)?, part.document.text());
        part_rows.push(vec![id.0.into(), today.0.into(), kind.into(), document.into()]);
        let row = |(name, value): (String, String)| vec![name.into(), id.0.into(), value.into()];
        fact_rows.extend(part.facts().into_iter().map(row));
    }
    let table = "parts (id, used_day, kind, document)";
    let mark = "ON CONFLICT (id) DO UPDATE SET used_day = excluded.used_day";
    transaction.insert(table, part_rows, mark).await?;
    let table = "facts (dimension, part, value)";
    let keep = "ON CONFLICT (dimension, part) DO NOTHING";
    transaction.insert(table, fact_rows, keep).await.map(drop)
}

/// Gives each session the parts that it names.
pub(super) async fn load(
    connection: &mut Connection,
    sessions: &mut [Session],
) -> Result<(), StoreError> {
    let named = sessions.iter().flat_map(|session| session.state.part_ids());
    let ids: BTreeSet<PartId> = named.flatten().collect();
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

/// Up to `limit` parts that no session names, and that none has taken up since `idle_since`.
pub(super) async fn unused(
    connection: &mut Connection,
    idle_since: Day,
    limit: usize,
) -> Result<Vec<PartId>, StoreError> {
    let named = PartKind::ALL.map(|kind| format!("EXCEPT SELECT {} FROM sessions", column(kind)));
    let select = format!(
        "SELECT id FROM parts WHERE used_day < {} {} LIMIT {limit}",
        idle_since.0,
        named.join(" ")
    );
    let id = |row: &mut Row| row.take().map(PartId);
    connection.fetch_as(Sql::new(select, []), id).await
}

/// Removes the parts among `ids` that have still not been taken up since `idle_since`.
pub(super) async fn remove(
    transaction: &mut Connection,
    ids: &[PartId],
    idle_since: Day,
) -> Result<(), StoreError> {
    let mut delete = any_of("DELETE FROM parts", ids);
    delete.text += "AND used_day < ? RETURNING id, kind, document";
    delete.params.push(idle_since.0.into());
    for (id, part) in transaction.fetch_as(delete, read).await? {
        // Facts are keyed by dimension first, so naming theirs spares a scan of them all.
        let names: Vec<Param> = part.facts().into_iter().map(|f| f.0.into()).collect();
        if !names.is_empty() {
            let mut delete =
                Sql::any_of("DELETE FROM facts WHERE dimension", names, "AND part = ?");
            delete.params.push(id.0.into());
            transaction.execute(delete).await?;
        }
    }
    Ok(())
}

fn any_of<'a>(statement: &str, ids: impl IntoIterator<Item = &'a PartId>) -> Sql {
    let ids = ids.into_iter().map(|id| id.0.into()).collect();
    Sql::any_of(&format!("{statement} WHERE id"), ids, "")
}

fn read(row: &mut Row) -> Result<(PartId, Part), StoreError> {
    let id = PartId(row.take()?);
    let (kind, document) = (row.take_json()?, row.take_json()?);
    Ok((id, Part { kind, document }))
}

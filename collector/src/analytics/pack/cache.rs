//! The columns that queries have lately read. A dashboard's page asks for the same ones a dozen
//! times, and a pack's columns never change, so nothing here can be out of date.

use std::sync::Arc;

use quick_cache::Weighter;

use super::{Column, Piece, Span};

/// What the totals of a month of some hundred thousand sessions need.
const CACHED_BYTES: u64 = 24 << 20;

const USUAL_COLUMN_BYTES: u64 = 4096;

/// A pack, the name of a column, and for one with history the days that chose its pieces.
type Key = (i64, String, Option<[(i64, i64); 2]>);

pub(crate) struct Cache(quick_cache::sync::Cache<Key, Arc<[Piece]>, Bytes>);

#[derive(Clone)]
struct Bytes;

impl Weighter<Key, Arc<[Piece]>> for Bytes {
    fn weight(&self, _: &Key, pieces: &Arc<[Piece]>) -> u64 {
        const BOOKKEEPING: usize = 256;
        pieces.iter().fold(BOOKKEEPING, |bytes, piece| bytes + piece.data.len()) as u64
    }
}

impl Default for Cache {
    fn default() -> Self {
        let items = (CACHED_BYTES / USUAL_COLUMN_BYTES) as usize;
        Self(quick_cache::sync::Cache::with_weighter(items, CACHED_BYTES, Bytes))
    }
}

impl Cache {
    pub(super) fn get(&self, pack: i64, column: &Column, span: Span) -> Option<Arc<[Piece]>> {
        self.0.get(&key(pack, column, span)?)
    }

    pub(super) fn keep(&self, pack: i64, column: &Column, span: Span, pieces: &Arc<[Piece]>) {
        if let Some(key) = key(pack, column, span) {
            self.0.insert(key, pieces.clone());
        }
    }
}

/// `None` for the wide columns that a page reads only once.
fn key(pack: i64, column: &Column, span: Span) -> Option<Key> {
    let is_shared =
        !matches!(column, Column::Ids | Column::Parts | Column::Counts(_) | Column::Bins(_));
    is_shared.then(|| (pack, column.name(), column.has_history().then(|| span.needs())))
}

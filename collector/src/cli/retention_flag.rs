//! The `--retention` setting, and the guard against one that was meant as months.

use std::fmt;
use std::time::Duration;

use anyhow::ensure;

use super::duration;
use crate::store::Store;

pub(super) const DEFAULT: &str = "400d";

#[derive(Clone)]
pub(crate) struct Retention {
    /// As the operator wrote it.
    text: String,
    pub(super) duration: Duration,
}

impl Retention {
    pub(super) fn parse(text: &str) -> Result<Self, &'static str> {
        Ok(Self { text: text.trim().to_owned(), duration: duration::parse(text)? })
    }

    /// The one that the database was last served with, or else the default.
    pub(super) async fn of(store: &Store) -> anyhow::Result<Self> {
        let last = store.last_retention().await?;
        Self::parse(last.as_deref().unwrap_or(DEFAULT)).map_err(anyhow::Error::msg)
    }

    /// As the operator wrote it, but with `min` for a bare `m`.
    pub(super) fn unambiguous(&self) -> String {
        duration::readings(&self.text).map_or_else(|| self.text.clone(), |[minutes, _]| minutes)
    }

    /// Whatever is older than this moment is erased.
    pub(super) fn cutoff_ms(&self, store: &Store) -> i64 {
        store.now().as_millisecond() - self.duration.as_millis() as i64
    }

    /// Records this as the database's retention, unless it looks like a slip that would erase data.
    pub(super) async fn adopt(&self, store: &Store) -> anyhow::Result<()> {
        if Self::of(store).await?.duration == self.duration {
            return Ok(());
        }
        if let Some([minutes, months]) = duration::readings(&self.text) {
            ensure!(
                !store.has_earlier_days_before(self.cutoff_ms(store)).await?,
                "--retention {self} counts minutes, and would erase this database's earlier days; \
                 write {minutes} if that is meant, or {months} for months",
            );
        }
        // A full disk must not stop the start, since retention is what frees it.
        if let Err(cause) = store.set_last_retention(&self.text).await {
            tracing::warn!(%cause, "cannot record the retention");
        }
        Ok(())
    }
}

impl fmt::Display for Retention {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.text)
    }
}

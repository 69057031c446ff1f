//! The `import` command: one thread reads and validates while the store commits.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Context;
use hushbeat_schemas::Manifests;
use tokio::sync::mpsc;

use super::args::ImportArgs;
use super::progress::Progress;
use super::retention_flag::Retention;
use crate::store::{Store, StoreOptions};
use crate::transfer::{self, Completeness, Entry, Imported, Incomplete};

/// Records in a transaction: enough to hide the commit, few enough not to hold up a running `serve`.
const BATCH_RECORDS: usize = 500;

/// Bytes of input in a transaction. One exported session may hold years of history.
const BATCH_BYTES: usize = 4 * 1024 * 1024;

const NO_MANIFEST: &str = "has reports of an unknown product, which are kept as `other` without \
                           their models and settings; --manifest adds a product";

const OTHER_SECRET: &str = "has another hashing secret than this database, which keeps its own; \
                            the same private deployment or architecture may now count twice";

const OTHER_WEEK: &str = "has other figures for a published week than this database, which keeps \
                          its own; showing both would spend that week's privacy budget twice";

const UNMARKED: &str = "does not mark its end, being from the API or from release 0.1.0, so its \
                        completeness cannot be checked";

pub(super) async fn run(args: ImportArgs) -> anyhow::Result<ExitCode> {
    let manifests = Arc::new(args.manifests.load()?);
    let store = Store::open(&args.database.url()?, StoreOptions::default()).await?;
    let _ = writeln!(io::stderr(), "importing into {}", args.database.location()?);
    let retention = Retention::of(&store).await?;
    let mut import =
        Import { store, manifests, retention, backups: Completeness::default(), is_clean: true };
    for path in &args.files {
        match open(path) {
            Ok((source, size)) => {
                import.load(source, Progress::new(path, size)).await.with_context(|| {
                    format!(
                        "the import of {} stopped part way, and is safe to repeat",
                        path.display()
                    )
                })?;
            }
            Err(cause) => {
                let _ = writeln!(io::stderr(), "{}: cannot read: {cause}", path.display());
                import.is_clean = false;
            }
        }
    }
    if let Err(cause) = import.backups.finish() {
        let _ = writeln!(io::stderr(), "error: {}", incomplete(&cause));
        import.is_clean = false;
    }
    let store = import.store;
    let compacting = async {
        store.recheck_damaged().await.and(store.compact().await)?;
        store.fleet_counters().await
    };
    compacting
        .await
        .context("the import is stored, but not yet compacted; `serve` will do that")?;
    store.close().await;
    Ok(if import.is_clean { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// A file or standard input, and its size if that is known.
fn open(path: &Path) -> io::Result<(Box<dyn Read + Send>, Option<u64>)> {
    if path == Path::new("-") {
        return Ok((Box::new(io::stdin()), None));
    }
    let file = File::open(path)?;
    let metadata = file.metadata()?;
    if metadata.is_dir() {
        return Err(io::Error::other("it is a folder; name the files in it"));
    }
    Ok((Box::new(file), metadata.is_file().then_some(metadata.len())))
}

fn incomplete(cause: &Incomplete) -> String {
    format!("the backup is incomplete: {cause}; what it has is restored")
}

struct Import {
    store: Store,
    manifests: Arc<Manifests>,
    retention: Retention,
    backups: Completeness,
    /// Nothing was refused or missing so far.
    is_clean: bool,
}

impl Import {
    /// Stores a source's good records, and tells the operator of the rest.
    async fn load(
        &mut self,
        source: Box<dyn Read + Send>,
        mut progress: Progress,
    ) -> anyhow::Result<()> {
        let (sender, mut batches) = mpsc::channel(1);
        let (manifests, source) = (self.manifests.clone(), progress.bar.wrap_read(source));
        let reader = std::thread::spawn({
            let progress = progress.clone();
            move || read(source, &manifests, &progress, &sender)
        });
        let (mut imported, mut is_empty) = (Imported::default(), true);
        while let Some(batch) = batches.recv().await {
            is_empty = false;
            self.follow_backups(&batch, &progress);
            transfer::load(&self.store, batch, &mut imported).await?;
            progress.show(imported.records);
        }
        let bad = reader.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        self.is_clean &= bad == 0;
        progress.bar.finish_and_clear();

        if is_empty && bad == 0 {
            progress.warn("is empty");
        }
        if self.backups.take_has_unmarked_lines() {
            progress.say(format_args!("note: {} {UNMARKED}", progress.name));
        }
        if imported.secret_differs {
            progress.warn(OTHER_SECRET);
        }
        if imported.week_differs {
            progress.warn(OTHER_WEEK);
        }
        if imported.oldest_ms.is_some_and(|oldest| oldest < self.retention.cutoff_ms(&self.store)) {
            progress.warn(format_args!(
                "has data older than the retention of {}, which `serve` will erase; give it a \
                 longer --retention to keep that",
                self.retention
            ));
        }
        let (deleted, damaged) = (imported.of_deleted_sessions, imported.of_damaged_sessions);
        let stored = imported.records - deleted - damaged;
        let mut summary = format!("{}: {stored} imported, {bad} refused", progress.name);
        if damaged > 0 {
            summary += &format!(", {damaged} of damaged sessions left out");
            self.is_clean = false;
        }
        if deleted > 0 {
            summary += &format!(", {deleted} of deleted sessions left out");
        }
        let _ = writeln!(io::stdout(), "{summary}");
        Ok(())
    }

    fn follow_backups(&mut self, batch: &[Entry], progress: &Progress) {
        for entry in batch {
            if let Entry::Backup(line) = entry
                && let Err(cause) = self.backups.add(line)
            {
                progress.say(format_args!("{}: {}", progress.name, incomplete(&cause)));
                self.is_clean = false;
            }
        }
    }
}

/// Sends the good records in batches, prints the bad ones, and counts those.
fn read(
    source: impl Read,
    manifests: &Manifests,
    progress: &Progress,
    batches: &mpsc::Sender<Vec<Entry>>,
) -> u64 {
    let (mut bad, mut warned) = (0, false);
    let (mut batch, mut batch_bytes) = (Vec::new(), 0);
    for (line, record) in transfer::records(source, manifests) {
        match record {
            Ok(record) => {
                if record.lacks_manifest && !std::mem::replace(&mut warned, true) {
                    progress.warn(NO_MANIFEST);
                }
                batch.push(record.entry);
                batch_bytes += record.bytes;
            }
            Err(cause) => {
                bad += 1;
                progress.say(format_args!("{}:{line}: {cause}", progress.name));
            }
        }
        if batch.len() == BATCH_RECORDS || batch_bytes >= BATCH_BYTES {
            batch_bytes = 0;
            if batches.blocking_send(std::mem::take(&mut batch)).is_err() {
                break;
            }
        }
    }
    if !batch.is_empty() {
        let _ = batches.blocking_send(batch);
    }
    bad
}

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
use crate::store::{Store, StoreOptions};
use crate::transfer::{self, Entry};

/// Records in a transaction: enough to hide the commit, few enough not to hold up a running `serve`.
const BATCH_RECORDS: usize = 500;

const NO_MANIFEST: &str = "has reports of an unknown product, which are kept as `other` without \
                           their models and settings; --manifest adds a product";

const OTHER_SECRET: &str = "has another hashing secret than this database, which keeps its own; \
                            the same private deployment or architecture may now count twice";

pub(super) async fn run(args: ImportArgs) -> anyhow::Result<ExitCode> {
    let manifests = Arc::new(args.manifests.load()?);
    let store = Store::open(&args.database.url()?, StoreOptions::default()).await?;
    let mut clean = true;
    for path in &args.files {
        match open(path) {
            Ok((source, size)) => {
                let progress = Progress::new(path, size);
                clean &= load(&store, &manifests, source, progress).await.with_context(|| {
                    format!(
                        "the import of {} stopped part way, and is safe to repeat",
                        path.display()
                    )
                })?;
            }
            Err(cause) => {
                let _ = writeln!(io::stderr(), "{}: cannot read: {cause}", path.display());
                clean = false;
            }
        }
    }
    store.pack().await.context("the import is stored, but not yet packed; `serve` will do that")?;
    store.close().await;
    Ok(if clean { ExitCode::SUCCESS } else { ExitCode::FAILURE })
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

/// Stores a source's good records, and says whether all were good.
async fn load(
    store: &Store,
    manifests: &Arc<Manifests>,
    source: Box<dyn Read + Send>,
    mut progress: Progress,
) -> anyhow::Result<bool> {
    let (sender, mut batches) = mpsc::channel(1);
    let (manifests, source) = (manifests.clone(), progress.bar.wrap_read(source));
    let reader = std::thread::spawn({
        let progress = progress.clone();
        move || read(source, &manifests, &progress, &sender)
    });
    let (mut good, mut deleted, mut secret_differs) = (0, 0, false);
    while let Some(batch) = batches.recv().await {
        good += batch.len() as u64;
        let imported = transfer::load(store, batch).await?;
        deleted += imported.of_deleted_sessions;
        secret_differs |= imported.secret_differs;
        progress.show(good);
    }
    let bad = reader.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
    progress.bar.finish_and_clear();

    let name = &progress.name;
    if secret_differs {
        progress.warn(OTHER_SECRET);
    }
    let mut summary = format!("{name}: {} imported, {bad} refused", good - deleted);
    if deleted > 0 {
        summary += &format!(", {deleted} of deleted sessions left out");
    }
    let _ = writeln!(io::stdout(), "{summary}");
    Ok(bad == 0)
}

/// Sends the good records in batches, prints the bad ones, and counts those.
fn read(
    source: impl Read,
    manifests: &Manifests,
    progress: &Progress,
    batches: &mpsc::Sender<Vec<Entry>>,
) -> u64 {
    let (mut bad, mut warned) = (0, false);
    let mut batch = Vec::new();
    for (line, record) in transfer::records(source, manifests) {
        match record {
            Ok(record) => {
                if record.lacks_manifest && !std::mem::replace(&mut warned, true) {
                    progress.warn(NO_MANIFEST);
                }
                batch.push(record.entry);
            }
            Err(cause) => {
                bad += 1;
                progress.say(format_args!("{}:{line}: {cause}", progress.name));
            }
        }
        if batch.len() == BATCH_RECORDS
            && batches.blocking_send(std::mem::take(&mut batch)).is_err()
        {
            break;
        }
    }
    if !batch.is_empty() {
        let _ = batches.blocking_send(batch);
    }
    bad
}
